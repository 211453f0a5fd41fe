//! Tools that change the program's code, or where it stands.

use hsxdbg::{FrameEdit, Motion, Pid, Result, Trigger};
use schemars::JsonSchema;
use serde::Deserialize;

use super::breakpoints::spec_at;
use super::{Call, Tool, deadline, invalid};
use crate::report::Report;
use crate::session::Program;

/// Takes up the edits that have been saved to the sources, and answers like run, with what has changed in `output`. Lua swaps
/// the changed functions in and keeps its state. HSX rebuilds and stops at its entry. Breakpoints follow their lines, and a
/// syntax error changes nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reload {
    /// Needed only with several programs.
    session: Option<u32>,
    /// Only this source.
    file: Option<String>,
}

impl Tool for Reload {
    const NAME: &str = "reload";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (_, session) = call.sessions.find(self.session)?;
        let has_restarted = session.with(|program| {
            let reload = program.debuggee.reload(self.file.as_deref())?;
            reload.to_string().lines().for_each(|line| program.transcript.remark(line));
            Ok(reload.has_restarted)
        })?;
        match has_restarted {
            true => call.await_report(&session, deadline(None)?),
            false => session.with(|program| Ok(program.report())),
        }
    }
}

/// Moves a stopped Lua or HSX program without running it, and answers like run. What it has changed outside its frames stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFrame {
    /// Needed only with several programs.
    session: Option<u32>,
    /// `restart` starts the frame's function again, `return` ends it with `value`, and `jump` moves HSX's innermost frame to `location`.
    kind: Kind,
    /// For `return`: an expression in that frame, or in Lua a list of them.
    value: Option<String>,
    /// For `jump`: FILE:LINE, or a line of the current file.
    location: Option<String>,
    /// Its index in the stack, if not the innermost.
    frame: Option<usize>,
    /// A task or coroutine, if not the one that has stopped.
    task: Option<Pid>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Restart,
    Return,
    Jump,
}

impl EditFrame {
    fn edit(&self, program: &Program) -> Result<FrameEdit> {
        let frame = program.frame(self.task, self.frame)?.handle;
        match (self.kind, self.value.clone(), &self.location) {
            (Kind::Restart, None, None) => Ok(FrameEdit::Restart(frame)),
            (Kind::Return, values, None) => {
                Ok(FrameEdit::Return { frame, values: values.unwrap_or_default() })
            }
            (Kind::Jump, None, Some(text))
                if self.frame.unwrap_or(0) == 0
                    && let Trigger::Code(location) = spec_at(program, text, None)?.trigger =>
            {
                Ok(FrameEdit::Jump(location))
            }
            _ => Err(invalid(
                "`value` goes with `return`, and `jump` takes a `location` and no `frame`",
            )),
        }
    }
}

impl Tool for EditFrame {
    const NAME: &str = "edit_frame";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (_, session) = call.sessions.find(self.session)?;
        call.repeat(&session, deadline(None)?, None, |program, _| {
            let motion = Motion::Edit(self.edit(program)?);
            program.shows_machine = false;
            program.debuggee.resume(program.task(self.task), &motion, false)
        })
    }
}
