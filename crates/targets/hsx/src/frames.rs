//! A task's call frames, from the machine's own record of its CALLs.

use std::collections::HashSet;

use hsx_image::isa::{Instruction, Opcode, Reg, written_by_service};
use hsx_runtime::{Ending, Task, TaskState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The instruction that it is at or in: a caller's CALL, a waiting task's SVC, a fault's cause.
    pub site: u32,
    /// Where it will go on.
    pub pc: u32,
    pub sp: u32,
    pub frame_pointer: u32,
    /// The call depth at which it runs.
    pub depth: u64,
}

/// Innermost first. `brk` is the address of a BRK that the task has just stopped on.
pub fn unwind(task: &Task, brk: Option<u32>) -> impl Iterator<Item = Frame> {
    let cpu = &task.cpu;
    let site = match task.state {
        TaskState::Ended(Ending::Faulted { at, .. }) => at,
        TaskState::Sleeping { .. } | TaskState::Receiving(_) | TaskState::Ended(Ending::Exited) => {
            cpu.pc.wrapping_sub(4)
        }
        TaskState::Ready | TaskState::Ended(Ending::Returned) => brk.unwrap_or(cpu.pc),
    };
    let depth = cpu.calls.depth();
    let top = Frame { site, pc: cpu.pc, sp: cpu.sp, frame_pointer: cpu.regs[Reg::FRAME], depth };

    let mut inner_sp = cpu.sp;
    let callers =
        cpu.calls.records().iter().rev().zip((0..depth).rev()).filter_map(move |(call, depth)| {
            let (site, slot) = (u32::from(call.site), u32::from(call.slot));
            // A return address that was popped off belongs to no frame.
            (slot >= inner_sp).then(|| {
                inner_sp = slot + 4;
                Frame { site, pc: site + 4, sp: inner_sp, frame_pointer: call.frame_pointer, depth }
            })
        });
    [top].into_iter().chain(callers)
}

/// A set of general registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u16);

impl RegisterSet {
    pub const ALL: Self = Self(u16::MAX);

    pub fn of(registers: impl IntoIterator<Item = Reg>) -> Self {
        Self(registers.into_iter().fold(0, |bits, register| bits | 1 << register as u8))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// What one instruction can write.
    pub fn written_by(instruction: &Instruction) -> Self {
        let implied = match instruction.opcode {
            Opcode::Push | Opcode::Pop | Opcode::Call | Opcode::Ret => Self::of([Reg::SP_COPY]),
            Opcode::Svc => Self(written_by_service(instruction.field)),
            _ => Self::default(),
        };
        implied.union(Self::of(instruction.destination()))
    }

    /// What the call at `site` can have written by now. No convention says which registers a
    /// routine saves, so this follows all the code that it can reach.
    pub fn clobbered_by_call(code: &[u8], site: u32) -> Self {
        let Some(callee) = Instruction::fetch(code, site).ok().and_then(|call| call.target(site))
        else {
            return Self::ALL;
        };
        let (mut written, mut seen, mut pending) = (Self::default(), HashSet::new(), vec![callee]);
        while let Some(pc) = pending.pop() {
            let Some(it) = Instruction::fetch(code, pc).ok().filter(|_| seen.insert(pc)) else {
                continue;
            };
            let calls_through_register = it.opcode == Opcode::Call && it.rs1 != Reg::R0;
            let rewrites_return =
                it.opcode == Opcode::St && (it.rs1, it.imm()) == (Reg::SP_COPY, 0);
            if calls_through_register || rewrites_return {
                return Self::ALL;
            }
            written = written.union(Self::written_by(&it));
            pending.extend(it.target(pc));
            pending
                .extend((!matches!(it.opcode, Opcode::Jmp | Opcode::Ret)).then(|| pc + it.size()));
        }
        written
    }
}
