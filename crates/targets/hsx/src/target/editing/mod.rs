//! Forcing a return, restarting a frame, and jumping to a line.
//!
//! Each is worked out on the side, and is then one [`Input::Redirect`]. So a refusal changes
//! nothing, and replay does exactly the same.

mod entry;
mod flow;
mod jumping;

use hsx_engine::{FramePart, FrameRef, JumpPart};
use hsx_image::isa::Reg;
use hsx_protocol::{Error, ErrorCode, EventKind, Format, Location, Pid, Result, StopReason};
use hsx_runtime::{Input, Redirection, Task};

use super::HsxTarget;
use crate::debugged::Debugged;
use crate::expr::{Expr, Scalar, Type, compile, show};
use crate::frames::{Frame, RegisterSet};

fn refuse(why: impl std::fmt::Display) -> Error {
    ErrorCode::Refused.because(why)
}

/// What a frame is made to give back.
#[derive(Default)]
struct Returned {
    /// For R0, and then R1.
    words: Vec<u32>,
    shown: Option<String>,
    remark: Option<String>,
}

fn returned(task: &Task, debugged: &Debugged, index: usize, text: &str) -> Result<Returned> {
    let (info, site) = (&debugged.info, debugged.frame(task, index)?.site);
    let function = info.function_at(site);
    let name = function.map_or("this function", |function| &function.name);
    let declared = function.and_then(|function| function.return_type_id);
    let Some(mut ty) = info.types.returned(declared) else {
        let is_structure = info.types.of(declared, None, 0).is_aggregate();
        let remark = || format!("The structure that {name} returns is not filled in.");
        return match (text, is_structure) {
            ("", _) => Ok(Returned { remark: is_structure.then(remark), ..Returned::default() }),
            (_, true) => Err(refuse(format!("{name} returns a structure, which cannot be given"))),
            (_, false) => Err(refuse(format!("{name} returns nothing, so it takes no value"))),
        };
    };
    // An optimiser drops a result that no caller needs, and then a caller may keep something in R0.
    let call = debugged.frame(task, index + 1)?.site;
    let clobbered = RegisterSet::clobbered_by_call(&task.image.code, call);
    if declared.is_some() && !clobbered.intersects(RegisterSet::of([Reg::R0])) {
        return match text {
            "" => Ok(Returned::default()),
            _ => Err(refuse(format!("the code of {name} gives no result, so it takes no value"))),
        };
    }
    let value = match (text, declared) {
        ("", None) => return Ok(Returned::default()),
        // Its caller is going to use whatever is there.
        ("", Some(_)) => Expr::constant(0, Type::INT),
        _ => compile(text, info, debugged.scope(task, index)?)?.expr,
    };
    if declared.is_none() && value.ty.scalar().is_float() {
        ty = Type::Number(Scalar::Float(2));
    }
    let scalar = ty.scalar();
    let number = value
        .converted(scalar)
        .evaluate(task.into())
        .map_err(|why| ErrorCode::BadExpression.because(why))?;
    let bits = if scalar.is_float() { scalar.encode(number) } else { number as u64 };
    Ok(Returned {
        words: [bits as u32, (bits >> 32) as u32][..scalar.bytes().div_ceil(4).into()].into(),
        shown: show(number, &ty, Format::Natural, &task.memory, info).ok(),
        remark: None,
    })
}

impl HsxTarget {
    /// A faulted task can be edited, and then runs again.
    fn editable(&self, pid: Pid) -> Result<(&Task, &Debugged)> {
        let (task, debugged) = self.task(pid)?;
        self.require_stopped(pid)?;
        match task.exit_code() {
            Some(_) => Err(ErrorCode::Ended.because(format!("task {pid} has ended"))),
            None => Ok((task, debugged)),
        }
    }

    fn caller_of(&self, frame: FrameRef) -> Result<Option<Frame>> {
        let (task, debugged) = self.editable(frame.pid)?;
        debugged.frame(task, frame.index)?;
        Ok(debugged.frames(task).nth(frame.index + 1))
    }

    /// Makes the edit, and tells of it as of a step.
    fn redirect(&mut self, pid: Pid, to: Redirection, returned: Returned) -> Result<()> {
        self.write(Input::Redirect(pid, to.into()))?;
        if let Some((task, debugged)) = self.executive.task(pid).zip(self.debugged.get_mut(&pid)) {
            debugged.containers.clear();
            debugged.shared.last_stop = None;
            self.history.homeless.extend(debugged.probes.uproot(task, &debugged.info));
            // It has been shown here, so a breakpoint here waits for the next pass.
            debugged.probes.pass((task.cpu.steps, task.cpu.pc));
        }
        self.events.push((Some(pid), EventKind::Resumed));
        self.events
            .extend(returned.remark.map(|message| (Some(pid), EventKind::Notice { message })));
        self.announce_stop(pid, StopReason::Step { returned: returned.shown });
        Ok(())
    }
}

impl FramePart for HsxTarget {
    fn restart_frame(&mut self, frame: FrameRef) -> Result<()> {
        let caller = self.caller_of(frame)?;
        let then = caller.map(|caller| self.task_at_call(frame.pid, &caller)).transpose();
        let then = then.map_err(|why| refuse(format!("its arguments are not known, as {why}")))?;
        let (task, debugged) = self.task(frame.pid)?;
        let start = entry::restarted(task, debugged, frame.index, then.as_ref());
        self.redirect(frame.pid, start, Returned::default())
    }

    /// The registers become what they were at the call, which is right whichever the callee saves.
    fn force_return(&mut self, frame: FrameRef, values: &str) -> Result<()> {
        let outermost = || refuse("the outermost frame has no caller to return to");
        let caller = self.caller_of(frame)?.ok_or_else(outermost)?;
        let (task, debugged) = self.task(frame.pid)?;
        let mut returned = returned(task, debugged, frame.index, values)?;
        let (mut regs, mut flags) =
            (entry::saved_registers(task, debugged, frame.index), task.cpu.flags);
        match self.task_at_call(frame.pid, &caller) {
            Ok(then) => (regs, flags) = (then.cpu.regs, then.cpu.flags),
            Err(why) => {
                let remark = format!(
                    "Only the registers that each function saves first are put back, as {why}."
                );
                returned.remark =
                    Some(returned.remark.map_or(remark.clone(), |it| it + " " + &remark));
            }
        }
        (regs[Reg::FRAME], regs[Reg::SP_COPY]) = (caller.frame_pointer, caller.sp);
        regs.0[..returned.words.len()].copy_from_slice(&returned.words);
        let Frame { depth, pc, sp, .. } = caller;
        let back = Redirection { depth, pc, sp, regs, flags, stack: Vec::new() };
        self.redirect(frame.pid, back, returned)
    }
}

impl JumpPart for HsxTarget {
    fn jump(&mut self, pid: Pid, to: &Location) -> Result<()> {
        let (task, debugged) = self.editable(pid)?;
        let there = jumping::plan(task, debugged, to)?;
        self.redirect(pid, there, Returned::default())
    }
}
