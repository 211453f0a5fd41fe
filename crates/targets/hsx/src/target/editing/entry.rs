//! How a task was when one of its frames was entered.

use std::time::{Duration, Instant};

use hsx_image::isa::{Instruction, Opcode, Reg};
use hsx_protocol::Pid;
use hsx_runtime::cpu::{AccessKind, Cpu, Memory, Registers, Step};
use hsx_runtime::timeline::Replayed;
use hsx_runtime::{Redirection, Task};

use crate::debugged::Debugged;
use crate::expr::{Expr, Operand};
use crate::frames::{Frame, RegisterSet};
use crate::info::ProgramInfo;
use crate::probes::{Attention, Probes, Subject};
use crate::search::{CHUNK, Found, Search};
use crate::target::HsxTarget;

/// Every client waits meanwhile.
const FOR_THE_SEARCH: Duration = Duration::from_secs(2);
/// The largest frame is pushed word by word.
const MAX_PROLOGUE_STEPS: usize = 1 << 15;

impl HsxTarget {
    /// The task just after the call that `caller` is in. An error is a clause that says why not.
    pub(super) fn task_at_call(&mut self, pid: Pid, caller: &Frame) -> Result<Task, &'static str> {
        const DIVERGED: &str = "history does not lead here";
        if !self.history.is_kept() {
            return Err("no history is kept");
        }
        self.record();
        let attention = Attention { below: caller.depth + 1, marks: Vec::new() };
        let debugged = &self.debugged[&pid];
        let subject = Subject::stopping(&debugged.info, &Probes::default(), attention);
        let (timeline, start) = (self.history.timeline(), Instant::now());
        let subjects = [(debugged.loaded_by, subject)].into();
        let mut search = Search::new(subjects, self.executive.moment(), timeline.start());
        let moment = loop {
            match search.next(timeline) {
                Found::Sighting(call) => break call.after,
                Found::NothingYet if start.elapsed() < FOR_THE_SEARCH => {}
                Found::NothingYet => return Err("the call was too long ago"),
                Found::NothingMore => return Err("history does not reach back to the call"),
                Found::Divergence(_) => return Err(DIVERGED),
            }
        };
        let mut then = timeline.restore(moment);
        loop {
            match timeline.seek(&mut then, moment, CHUNK) {
                Replayed::Arrived => break,
                Replayed::Diverged => return Err(DIVERGED),
                _ => {}
            }
        }
        then.task(pid).filter(|task| task.cpu.sp + 4 == caller.sp).cloned().ok_or(DIVERGED)
    }
}

/// Without history: the registers, with those put back that the prologues of the frames up to
/// `outermost` have saved on the stack.
pub fn saved_registers(task: &Task, debugged: &Debugged, outermost: usize) -> Registers {
    let mut regs = task.cpu.regs;
    let frames = Vec::from_iter(debugged.frames(task).take(outermost + 2));
    for (frame, caller) in frames.iter().zip(&frames[1..]) {
        let Some(function) = debugged.info.function_at(frame.site) else { continue };
        let (mut pc, mut slot) = (function.code.start, caller.sp - 4);
        let (mut written, is_c) = (RegisterSet::default(), function.return_type_id.is_some());
        while pc < frame.site
            && let Ok(it) = Instruction::fetch(&task.image.code, pc)
        {
            let saved = match it.opcode {
                Opcode::Push => {
                    slot = slot.saturating_sub(4);
                    Some((it.rs1, slot))
                }
                // C keeps the base of an aligned frame there.
                Opcode::St if is_c && (it.rs1, it.rs2) == (Reg::FRAME, Reg::R11) => {
                    Some((Reg::R11, frame.frame_pointer.wrapping_add_signed(it.imm().into())))
                }
                _ if is_c && pc < function.body => None,
                Opcode::Mov | Opcode::Ldi | Opcode::Ldi32 => None,
                _ => break,
            };
            if let Some((register, at)) = saved
                && at >= frame.sp
                && !written.intersects(RegisterSet::of([register]))
            {
                regs[register] = task.memory.load(at, 4).unwrap_or(regs[register]);
            }
            written = written.union(RegisterSet::written_by(&it));
            pc += it.size();
        }
    }
    regs
}

/// A frame as it was at its first line. `then` is the task at its call, unless it is the outermost.
pub fn restarted(
    task: &Task,
    debugged: &Debugged,
    index: usize,
    then: Option<&Task>,
) -> Redirection {
    let (stack_limit, mut memory) = (task.cpu.stack_limit, task.memory.clone());
    let mut cpu = then.map_or_else(
        || Cpu { pc: task.image.entry, sp: task.stack_top, stack_limit, ..Cpu::default() },
        |then| then.cpu.clone(),
    );
    let base = cpu.sp;
    if let Some(past_it) = past_prologue(cpu.clone(), &mut memory, &debugged.info) {
        cpu = past_it;
    }
    let mut stack = memory.read(cpu.sp as u16, (base - cpu.sp) as usize).to_vec();

    // Arguments in the caller's frame, as structures are, may have been changed since.
    let above = locals_in_memory(task, debugged, index)
        .filter(|bytes| bytes.start >= base && bytes.end <= task.stack_top);
    for (bytes, then) in above.filter_map(|bytes| Some((bytes, then?))) {
        let end = cpu.sp + stack.len() as u32;
        stack.extend(task.memory.read(end as u16, bytes.end.saturating_sub(end) as usize));
        stack[(bytes.start - cpu.sp) as usize..][..bytes.len()]
            .copy_from_slice(then.memory.read(bytes.start as u16, bytes.len()));
    }
    let Cpu { pc, sp, regs, flags, .. } = cpu;
    Redirection { depth: cpu.calls.depth(), pc, sp, regs, flags, stack }
}

fn locals_in_memory(
    task: &Task,
    debugged: &Debugged,
    index: usize,
) -> impl Iterator<Item = std::ops::Range<u32>> {
    let (info, scopes) = (&debugged.info, debugged.scope(task, index).into_iter());
    let locals = scopes.flat_map(move |scope| {
        scope.locals(info).into_iter().filter_map(move |local| scope.local(info, local).ok())
    });
    locals.filter_map(|meaning| {
        let Expr { operand: Operand::Memory(place), ty } = meaning.expr else { return None };
        let address = place.evaluate(task.into()).ok()? as u32;
        Some(address..address.saturating_add(ty.size()))
    })
}

/// Runs a prologue, so that the parameters can be seen. It gives up on one that does more than make a frame.
fn past_prologue(mut cpu: Cpu, memory: &mut Memory, info: &ProgramInfo) -> Option<Cpu> {
    info.function_at(cpu.pc).filter(|function| cpu.pc < function.body)?;
    let (depth, base) = (cpu.calls.depth(), cpu.sp);
    for _ in 0..MAX_PROLOGUE_STEPS {
        if cpu.calls.depth() == depth && info.lines.statement_at(cpu.pc).is_some() {
            return Some(cpu).filter(|cpu| cpu.sp <= base);
        }
        let Step::Retired(access) = cpu.step(&info.image.code, memory) else { return None };
        let is_outside = |bytes: &std::ops::Range<u32>| bytes.start < cpu.sp || bytes.end > base;
        if access.is_some_and(|it| it.kind == AccessKind::Write && is_outside(&it.bytes)) {
            return None;
        }
    }
    None
}
