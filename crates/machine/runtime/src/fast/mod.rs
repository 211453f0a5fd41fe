//! The fast path: code translated into linked blocks of simple operations.
//!
//! It runs only *quiet* instructions, those that touch nothing but their task's registers and
//! memory. It never faults and never reports. Before anything else (a service, a BRK, a fault, the
//! final RET, a trap) it stops, with the processor exactly as the reference interpreter would
//! have left it, and lets that interpreter take over. Debugging therefore costs nothing here, and
//! has nothing to get wrong.

mod blocks;
mod bus;
mod execute;
mod flags;
mod op;
mod translate;

use crate::cpu::{Cpu, Memory};
use crate::monitor::Traps;

pub(crate) use blocks::Blocks;
pub(crate) use bus::UndoLog;
use bus::{Bus, Undo, Watch};
use execute::{Exit, execute};
use op::Op;

/// One stretch of quiet execution.
pub(crate) struct QuietRun<'a, F> {
    pub code: &'a [u8],
    pub blocks: &'a mut Blocks,
    pub cpu: &'a mut Cpu,
    pub memory: &'a mut Memory,
    pub traps: Option<&'a Traps>,
    /// A RET at this depth or below is declined.
    pub return_floor: u64,
    /// Asked at a marked address whether to stop there.
    pub is_concerned: F,
}

impl<F: Fn(&Cpu, &Memory) -> bool> QuietRun<'_, F> {
    /// Runs up to `budget` instructions and gives their number. Fewer means that the next one is
    /// not quiet.
    pub fn run(self, budget: u64, undo: Option<&mut UndoLog>) -> u64 {
        if self.traps.is_some_and(|traps| traps.every_instruction) {
            return 0;
        }
        self.blocks.prepare(self.code, self.traps.map(|traps| &traps.marks));
        // Each pairing gets its own copy of the loop, so that none pays for another's checks.
        match (self.traps.and_then(|traps| traps.memory.as_ref()), undo) {
            (None, None) => self.run_on(budget, (), ()),
            (None, Some(undo)) => self.run_on(budget, (), undo),
            (Some(watched), None) => self.run_on(budget, watched, ()),
            (Some(watched), Some(undo)) => self.run_on(budget, watched, undo),
        }
    }

    fn run_on(self, budget: u64, watch: impl Watch, undo: impl Undo) -> u64 {
        let Self { code, blocks, cpu, memory, traps, return_floor, is_concerned } = self;
        let floor = return_floor.max(traps.map_or(0, |traps| traps.return_floor));
        let floor = cpu.calls.records_at(floor);
        let mut bus = Bus { memory, watch, undo };
        let first_step = cpu.steps;
        let last_step = first_step + budget.min(i64::MAX as u64 / 2);

        while cpu.steps < last_step {
            let remaining = last_step - cpu.steps;
            let Some(entry) = blocks.enter(code, cpu.pc, remaining) else { break };
            // Fuel is what will be left of the budget at the end of the current block.
            let mut fuel = remaining as i64 - entry.length();
            let mut at = entry.op();
            loop {
                let exit = execute(blocks, at, &mut fuel, cpu, &mut bus, floor);
                let (pc, unrun) = match exit {
                    Exit::Declined(op) | Exit::OutOfFuel(op) => blocks.origin(op),
                    Exit::Jumped(pc) => (pc, 0),
                };
                cpu.pc = pc;
                cpu.steps = last_step - (fuel + unrun) as u64;

                let Exit::Declined(op) = exit else { break };
                match blocks.ops()[op] {
                    Op::Mark if !is_concerned(cpu, bus.memory) => at = op + 1,
                    Op::Unlinked { branch } => {
                        blocks.link(code, branch as usize, op, last_step - cpu.steps);
                        break;
                    }
                    _ => return cpu.steps - first_step,
                }
            }
        }
        cpu.steps - first_step
    }
}
