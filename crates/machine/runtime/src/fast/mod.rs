//! The fast path: code translated into linked blocks of simple operations.
//!
//! It runs only *quiet* instructions, those that touch nothing but their task's registers and
//! memory. It never faults and never reports. Before anything else (a service, a BRK, a fault, the
//! final RET, a trap) it stops, with the processor exactly as the reference interpreter would
//! have left it, and lets that interpreter take over. Debugging therefore costs nothing here, and
//! has nothing to get wrong.

mod blocks;
mod bus;
mod core;
mod execute;
mod flags;
mod op;
mod translate;

use crate::cpu::{Cpu, Memory};
use crate::monitor::Traps;

use self::core::Core;
pub(crate) use blocks::Blocks;
pub(crate) use bus::UndoLog;
use bus::{Bus, Undo, Watch};
use execute::{Exit, execute};
use op::Kind;

/// Asked at a marked address whether to stop there.
type Concern<'a> = &'a dyn Fn(&Cpu, &Memory) -> bool;

/// One stretch of quiet execution.
pub(crate) struct QuietRun<'a> {
    pub code: &'a [u8],
    pub blocks: &'a mut Blocks,
    pub cpu: &'a mut Cpu,
    pub memory: &'a mut Memory,
    pub traps: Option<&'a Traps>,
    /// A RET at this depth or below is declined.
    pub return_floor: u64,
    pub is_concerned: Concern<'a>,
}

impl QuietRun<'_> {
    /// Runs up to `budget` instructions and gives their number. Fewer means that the next one is
    /// not quiet.
    pub fn run(self, budget: u64, undo: Option<&mut UndoLog>) -> u64 {
        if self.traps.is_some_and(|traps| traps.every_instruction) {
            return 0;
        }
        self.blocks.prepare(self.code, self.traps.map(|traps| &traps.marks));
        // Each pairing gets its own copy of the loop, so that none pays for another's checks.
        match (self.traps.and_then(|traps| traps.memory.as_ref()), undo) {
            (None, None) => self.run_on(budget, (), &mut ()),
            (Some(watched), None) => self.run_on(budget, watched, &mut ()),
            (watched, Some(undo)) => self.run_on(budget, watched, undo),
        }
    }

    fn run_on(self, budget: u64, watch: impl Watch, undo: &mut impl Undo) -> u64 {
        let Self { code, blocks, cpu, memory, traps, return_floor, is_concerned } = self;
        let floor = return_floor.max(traps.map_or(0, |traps| traps.return_floor));
        let return_floor = cpu.calls.records_at(floor);
        let first_step = cpu.steps;
        let last_step = first_step.saturating_add(budget);

        while cpu.steps < last_step {
            let Some(entry) = blocks.enter(code, cpu.pc, last_step - cpu.steps) else { break };
            // The processor is moved into the loop's own state, which saves it a pointer.
            let bus = Bus { memory: &mut *memory, watch, undo: &mut *undo };
            let core = Core { cpu: std::mem::take(cpu), bus, blocks, return_floor };
            let exit;
            (*cpu, exit) = execute(core, entry, last_step, is_concerned);
            match exit {
                Exit::Declined(op) if blocks.ops()[op].kind == Kind::Unlinked => {
                    blocks.link(code, op, last_step - cpu.steps);
                }
                Exit::Declined(_) => break,
                Exit::OutOfFuel(_) | Exit::Jumped(_) => {}
            }
        }
        cpu.steps - first_step
    }
}
