//! Tools that let the program run, and wait for its stop.

use std::time::Instant;

use hsx_debuggee::Halt;
use hsxdbg::{Motion, Pid, Result, StopReason};
use schemars::JsonSchema;
use serde::Deserialize;

use super::breakpoints::spec_at;
use super::{Call, Tool, deadline, invalid};
use crate::report::Report;
use crate::session::{Program, Session};

const MAX_STEPS: u32 = 10_000;

/// Continues until the program stops, ends or wants input, and answers with the place, source, stack, variables and new
/// output. If it is running already, this only waits.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// Needed only with several programs.
    session: Option<u32>,
    /// Also stop at this location, this once: FILE:LINE, a line of the current file, or a function's name.
    until: Option<String>,
    /// Text for a script's standard input. End each line with a newline.
    input: Option<String>,
    /// End the script's input after that.
    close_input: Option<bool>,
    /// How long to wait for the stop: 10 unless given, and at most 300. The program then runs on.
    timeout_seconds: Option<f64>,
}

impl Run {
    fn set_off(&self, program: &mut Program) -> Result<()> {
        let (client, pid) = (program.client()?.clone(), program.task(None));
        if let Some(text) = &self.until {
            let mut spec = spec_at(program, text, None)?;
            spec.temporary = true;
            let earlier = program.destination.replace(client.add_breakpoint(spec, None)?.id);
            // It may have been cleared.
            let _ = earlier.map(|id| client.remove_breakpoint(id));
        }
        if let Some(text) = self.input.as_ref().filter(|text| !text.is_empty()) {
            client.input(pid, text.as_bytes())?;
            program.wants_input = false;
        }
        if self.close_input == Some(true) {
            client.close_input(pid)?;
            program.wants_input = false;
        }
        if program.debuggee.halt().is_none()
            || program.debuggee.is_observer()
            || program.has_unseen_stop()
        {
            return Ok(());
        }
        program.shows_machine = false;
        program.debuggee.resume(pid, &Motion::Continue, false)
    }
}

impl Tool for Run {
    const NAME: &str = "run";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (deadline, (_, session)) =
            (deadline(self.timeout_seconds)?, call.sessions.find(self.session)?);
        session.with(|program| {
            if program.debuggee.has_ended() && program.has_unseen_stop() {
                Ok(())
            } else {
                self.set_off(program)
            }
        })?;
        call.await_report(&session, deadline)
    }
}

/// Steps the stopped program, and answers like run. A breakpoint or an error ends it early.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Needed only with several programs.
    session: Option<u32>,
    /// `over` (the default) goes to the next line, `into` also enters calls, `out` finishes the function and tells what it
    /// returned, and `instruction` runs one HSX instruction.
    kind: Option<Kind>,
    /// How many steps, if not 1. Only the last is reported.
    count: Option<u32>,
    /// A task or coroutine, if not the one that has stopped.
    task: Option<Pid>,
    /// How long to wait for the stop: 10 unless given, and at most 300. The program then runs on.
    timeout_seconds: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Over,
    Into,
    Out,
    Instruction,
}

impl Step {
    fn once(&self, program: &mut Program, task: Option<Pid>) -> Result<()> {
        let motion = match self.kind.unwrap_or(Kind::Over) {
            Kind::Over => Motion::Over,
            Kind::Into => Motion::Into,
            Kind::Out => Motion::Out(program.frame(task, None)?.handle),
            Kind::Instruction => Motion::Instruction,
        };
        program.shows_machine = motion == Motion::Instruction;
        program.debuggee.resume(program.task(task), &motion, false)
    }
}

impl Tool for Step {
    const NAME: &str = "step";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (deadline, (_, session)) =
            (deadline(self.timeout_seconds)?, call.sessions.find(self.session)?);
        call.repeat(&session, deadline, self.count, |program, is_first| {
            self.once(program, self.task.filter(|_| is_first))
        })
    }
}

impl Call<'_> {
    /// Makes a motion `count` times, or until something else stops the program. `once` is told whether it is the first.
    pub(super) fn repeat(
        &self,
        session: &Session,
        deadline: Instant,
        count: Option<u32>,
        once: impl Fn(&mut Program, bool) -> Result<()>,
    ) -> Result<Report> {
        let count @ 1..=MAX_STEPS = count.unwrap_or(1) else {
            return Err(invalid(format!("`count` is from 1 to {MAX_STEPS}")));
        };
        if let Some(unseen) =
            session.with(|program| Ok(program.has_unseen_stop().then(|| program.report())))?
        {
            return Ok(unseen);
        }
        session.with(|program| once(program, true))?;
        for taken in 1..count {
            session.wait(deadline, self.is_cancelled);
            let goes_on = session.with(|program| {
                if !matches!(
                    program.debuggee.halt(),
                    Some(Halt { reason: StopReason::Step { .. }, .. })
                ) {
                    return Ok(false);
                }
                if Instant::now() >= deadline || (self.is_cancelled)() {
                    program
                        .transcript
                        .remark(&format!("the time was up after {taken} of {count} steps"));
                    return Ok(false);
                }
                once(program, false).map(|()| true)
            })?;
            if !goes_on {
                break;
            }
        }
        self.await_report(session, deadline)
    }
}

/// Stops a running program wherever it is, and answers like run. For one that is stopped, it tells of that stop again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    /// Needed only with several programs.
    session: Option<u32>,
}

impl Tool for Pause {
    const NAME: &str = "pause";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (_, session) = call.sessions.find(self.session)?;
        session.with(|program| {
            program.debuggee.pause(program.task(None)).map(|()| program.wants_input = false)
        })?;
        call.await_report(&session, deadline(None)?)
    }
}
