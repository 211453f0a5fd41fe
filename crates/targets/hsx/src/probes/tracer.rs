//! From each instruction of a traced task to its record.

use hsx_image::isa;
use hsx_protocol::v1::{MemoryAccess, MemoryOp, RegisterSet, TraceStep};
use hsx_runtime::Task;
use hsx_runtime::cpu::{Access, AccessKind};

#[derive(Debug, Default)]
pub struct Tracer {
    /// The PC and the step count before the instruction that is under way.
    begun: Option<(u32, u64)>,
    /// The registers and then the flags, as of the last record.
    recorded: Option<[u32; 17]>,
}

impl Tracer {
    pub fn before(&mut self, task: &Task) {
        self.begun = Some((task.cpu.pc, task.cpu.steps));
    }

    /// The record of the instruction that has just retired, if one has.
    pub fn after(&mut self, task: &Task, access: Option<&Access>) -> Option<TraceStep> {
        let cpu = &task.cpu;
        let (pc, _) = self.begun.take_if(|(_, steps)| *steps != cpu.steps)?;
        let opcode = isa::word_at(&task.image.code, pc)?;
        let now =
            std::array::from_fn(|index| cpu.regs.0.get(index).copied().unwrap_or(cpu.flags.into()));
        let earlier = self.recorded.replace(now);
        let differs = |index: &usize| earlier.is_none_or(|earlier| earlier[*index] != now[*index]);
        let changed = (0..now.len()).filter(differs).fold(0, |bits, index| bits | 1 << index);
        // A service's buffers are not the instruction's own access.
        let own = access.filter(|_| !isa::is_service_at(&task.image.code, pc));
        Some(TraceStep {
            pc,
            next_pc: cpu.pc,
            opcode,
            flags: cpu.flags.into(),
            regs: cpu.regs.0,
            steps: cpu.steps,
            changed_regs: (changed != 0).then_some(RegisterSet(changed)),
            mem_access: own.map(|Access { kind, bytes, .. }| MemoryAccess {
                op: if *kind == AccessKind::Read { MemoryOp::Read } else { MemoryOp::Write },
                address: bytes.start,
                width: bytes.len() as u32,
                value: task.memory.load(bytes.start, bytes.len()),
            }),
        })
    }
}
