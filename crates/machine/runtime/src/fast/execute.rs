//! The inner loop, as threaded code.
//!
//! Each routine is a small function that ends by calling the next, with the remaining operations
//! and the flags as its arguments. The optimiser turns those calls into jumps, which keeps that
//! state in host registers. One large `match` would spill it, at a quarter more host instructions.

use std::ops::ControlFlow::Break;

use seq_macro::seq;

use super::Concern;
use super::blocks::Entry;
use super::bus::{Undo, Watch};
use super::core::{Core, Turn};
use super::flags::Flags;
use super::op::{Op, Routine};
use crate::cpu::Cpu;

/// Rust does not promise to turn the calls into jumps. A chain of them therefore ends after this
/// many instructions, so that the stack would hold it either way.
const CHAIN_FUEL: u64 = if cfg!(debug_assertions) { 100 } else { 2000 };

/// With one payload type it is passed in registers, which spares every routine a stack frame.
#[derive(Clone, Copy)]
pub enum Exit {
    /// This operation has not run.
    Declined(usize),
    /// A branch led to this operation, whose block is longer than the fuel that was left.
    OutOfFuel(usize),
    /// A block ran to its end and went to an address that has no block yet.
    Jumped(usize),
}

struct Thread<'a, W, U> {
    core: Core<'a, W, U>,
    ops: &'a [Op],
    is_concerned: Concern<'a>,
    /// What will be left of this chain's instructions at the end of the current block.
    fuel: i64,
    /// The step count at which the fuel would be 0.
    horizon: u64,
    /// How the last chain ended.
    exit: Exit,
}

/// Runs from a block's entry up to step `last_step` at most, and leaves the processor exact.
pub fn execute<'a, W: Watch, U: Undo>(
    core: Core<'a, W, U>,
    entry: Entry,
    last_step: u64,
    is_concerned: Concern<'a>,
) -> (Cpu, Exit) {
    let (ops, horizon, mut at) = (core.blocks.ops(), core.cpu.steps, entry.op());
    let mut thread = Thread {
        core,
        ops,
        is_concerned,
        fuel: -entry.length(),
        horizon,
        exit: Exit::OutOfFuel(at),
    };
    while let Some(flags) = Flags::unpack(thread.core.cpu.flags) {
        let more = (last_step - thread.horizon).min(CHAIN_FUEL);
        (thread.fuel, thread.horizon) = (thread.fuel + more as i64, thread.horizon + more);
        if thread.fuel < 0 {
            return (thread.core.cpu, thread.exit);
        }
        thread.dispatch(&ops[at..], flags);
        match thread.exit {
            Exit::OutOfFuel(next) => at = next,
            exit => return (thread.core.cpu, exit),
        }
    }
    (thread.core.cpu, Exit::Declined(at))
}

impl<W: Watch, U: Undo> Thread<'_, W, U> {
    const ROUTINES: [fn(&mut Self, &[Op], Flags); Routine::COUNT] = seq!(N in 0..623 {
        [#(Self::routine::<{ Routine::part(N, false) }, { Routine::part(N, true) }, { Routine::length(N) }>,)*]
    });

    #[inline(always)]
    fn dispatch(&mut self, ops: &[Op], flags: Flags) {
        match ops.first() {
            Some(op) => Self::ROUTINES[op.routine as usize](self, ops, flags),
            None => self.leave_before(ops, flags),
        }
    }

    fn routine<const FIRST: usize, const SECOND: usize, const LENGTH: usize>(
        &mut self,
        ops: &[Op],
        mut flags: Flags,
    ) {
        // Never true, as a block is followed by a spare operation. It settles every bound below.
        if ops.len() <= LENGTH {
            return self.leave_before(ops, flags);
        }
        if let Break(turn) = self.core.perform::<FIRST>(&ops[0], &mut flags) {
            return self.turn(turn, ops, flags);
        }
        if LENGTH == 2
            && let Break(turn) = self.core.perform::<SECOND>(&ops[1], &mut flags)
        {
            return self.turn(turn, &ops[1..], flags);
        }
        self.dispatch(&ops[LENGTH..], flags);
    }

    /// `ops` starts with the operation that turned.
    #[inline(always)]
    fn turn(&mut self, turn: Turn, ops: &[Op], flags: Flags) {
        match turn {
            Turn::Enter { at, cost } => {
                self.fuel -= cost;
                if self.fuel < 0 {
                    return self.leave(Exit::OutOfFuel(at), flags);
                }
                self.dispatch(if at < self.ops.len() { &self.ops[at..] } else { &[] }, flags);
            }
            Turn::Ask => {
                self.leave_before(ops, flags);
                if !(self.is_concerned)(&self.core.cpu, self.core.bus.memory) {
                    self.dispatch(&ops[1..], flags);
                }
            }
            Turn::Decline => self.leave_before(ops, flags),
            Turn::Jump(pc) => self.leave(Exit::Jumped(pc as usize), flags),
        }
    }

    #[inline(always)]
    fn leave_before(&mut self, ops: &[Op], flags: Flags) {
        self.leave(Exit::Declined(self.ops.len() - ops.len()), flags);
    }

    /// Brings the processor up to date.
    #[cold]
    #[inline(never)]
    fn leave(&mut self, exit: Exit, flags: Flags) {
        let (pc, unrun) = match exit {
            Exit::Declined(op) | Exit::OutOfFuel(op) => self.core.blocks.origin(op),
            Exit::Jumped(pc) => (pc as u32, 0),
        };
        let cpu = &mut self.core.cpu;
        (cpu.pc, cpu.flags, cpu.steps) =
            (pc, flags.pack(), self.horizon - (self.fuel + unrun) as u64);
        self.exit = exit;
    }
}
