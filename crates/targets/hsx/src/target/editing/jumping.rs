//! Whether a task can go on at another place of its function, and with which registers.

use hsx_image::isa::{Instruction, Opcode, Reg};
use hsx_protocol::{Location, Result};
use hsx_runtime::{Redirection, Task, TaskState};

use super::{flow, refuse};
use crate::debugged::Debugged;
use crate::frames::RegisterSet;
use crate::info::ProgramInfo;

pub fn plan(task: &Task, debugged: &Debugged, to: &Location) -> Result<Redirection> {
    let (info, cpu, here) = (&debugged.info, &task.cpu, debugged.frame(task, 0)?);
    let function = info.function_at(here.site);
    let start_of = |pc| info.function_at(pc).map(|function| function.code.start);
    let mut places = info.stops_for(to)?.into_iter();
    let pc = places.find(|&pc| start_of(pc) == start_of(here.site)).ok_or_else(|| {
        let name = function.map_or("this function", |function| &function.name);
        refuse(format!("{to} is not in {name}, and a jump cannot leave its frame"))
    })?;
    if info.starts.binary_search(&pc).is_err() {
        return Err(refuse(format!("{to} is in the middle of an instruction")));
    }

    let mut regs = cpu.regs;
    if let Some(function) = function.filter(|_| info.is_compiled(pc)) {
        if !has_bare_frame(info, here.site) {
            return Err(refuse(
                "the frame is being set up or taken down here; step to a line first",
            ));
        }
        if info.lines.statement_at(pc).is_none() || !has_bare_frame(info, pc) {
            return Err(refuse(format!("the frame is being set up or taken down at {to}")));
        }
        let returns_value =
            function.return_type_id.is_some_and(|id| info.types.returned(Some(id)).is_some());
        let known = flow::constants_at(&info.image.code, function, pc, &regs);
        let in_use = flow::needed_at(&info.image.code, here.site, returns_value);
        let mut written = flow::written_before(&info.image.code, function, pc.max(here.site));
        if let TaskState::Ended(_) = task.state {
            // The fault has left its code there.
            written = written.union(RegisterSet::of([Reg::R0]));
        }
        for register in flow::needed_at(&info.image.code, pc, returns_value) {
            let missing = || {
                refuse(format!(
                    "{to} needs a value that earlier lines compute, as optimised code and the middle of a statement do"
                ))
            };
            let register = register.ok_or_else(missing)?;
            // It has held one thing since the prologue, such as a structure's address.
            let is_kept = in_use.contains(&Some(register))
                && !written.intersects(RegisterSet::of([register]));
            let value = known[register as usize].or(is_kept.then_some(regs[register]));
            regs[register] = value.ok_or_else(missing)?;
        }
    } else {
        let caller = debugged.frames(task).nth(1);
        let base = caller.map_or(task.stack_top, |caller| caller.sp - 4);
        let words = (i64::from(base) - i64::from(cpu.sp)) / 4;
        if !flow::unwinds_from(info, pc, words, caller.is_some()) {
            return Err(refuse(format!(
                "the code at {to} does not match what this frame has on the stack, so it would not return properly"
            )));
        }
    }
    Ok(Redirection { depth: here.depth, pc, sp: cpu.sp, regs, flags: cpu.flags, stack: Vec::new() })
}

/// In compiled code: whether the frame is whole, and no argument of a call lies on top of it.
fn has_bare_frame(info: &ProgramInfo, pc: u32) -> bool {
    let Some(start) = info.lines.start_of_stretch(pc) else { return false };
    let before = info.lines.within(start..pc).iter();
    let opcodes = before.filter_map(|row| Instruction::fetch(&info.image.code, row.pc).ok());
    let pushed = opcodes.map(|it| match it.opcode {
        Opcode::Push => 1,
        Opcode::Pop => -1,
        _ => 0,
    });
    pushed.sum::<i32>() == 0
}
