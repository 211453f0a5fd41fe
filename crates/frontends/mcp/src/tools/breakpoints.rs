//! Setting and clearing breakpoints.

use hsx_debuggee::syntax;
use hsxdbg::{Action, BreakpointSpec, DataAccess, Location, Pid, Result, Trigger};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Tool, invalid};
use crate::session::Program;
use crate::views::BreakpointView;

/// Sets one breakpoint: give exactly one of `location`, `watch` and `errors`. With `log` it never stops, and writes to the
/// output instead, which traces a whole loop in one run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetBreakpoint {
    /// Needed only with several programs.
    session: Option<u32>,
    /// FILE:LINE, where any end of the path will do, or a line of the current file, a function's name, or 0xADDRESS.
    location: Option<String>,
    /// An expression. The program stops after whatever writes it (HSX) or changes its value (Lua).
    watch: Option<String>,
    /// For a script: stop where an error is raised. `all` includes those that will be caught.
    errors: Option<Errors>,
    /// An expression that has to be true.
    condition: Option<String>,
    /// Which hits count: N or >=N for the Nth and later, ==N for only that, %N for every Nth.
    hits: Option<String>,
    /// A message with {expression} in it.
    log: Option<String>,
    /// Limits it to one task or coroutine.
    task: Option<Pid>,
    /// The frame whose names `watch` uses, if not 0.
    frame: Option<usize>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Errors {
    Uncaught,
    All,
}

/// A bare number is a line of the file that the task has stopped in.
pub fn spec_at(program: &Program, text: &str, task: Option<Pid>) -> Result<BreakpointSpec> {
    let location = match text.trim().parse() {
        Ok(line) => {
            let place = program.frame(task, None)?.place;
            Location::Line {
                file: place
                    .path
                    .or(place.file)
                    .ok_or_else(|| invalid("there is no current file; give FILE:LINE"))?,
                line,
            }
        }
        Err(_) => syntax::location(text),
    };
    // An address means nothing in another task's program.
    let pid = task.or(matches!(location, Location::Address(_)).then(|| program.task(None)));
    let mut spec = BreakpointSpec::at(location);
    spec.pid = pid;
    Ok(spec)
}

impl Tool for SetBreakpoint {
    const NAME: &str = "set_breakpoint";
    type Reply = BreakpointView;

    fn run(self, call: &Call) -> Result<BreakpointView> {
        call.with(self.session, |program| {
            let (mut spec, frame) = match (self.location, self.watch, self.errors) {
                (Some(text), None, None) => (spec_at(program, &text, self.task)?, None),
                (None, Some(expression), None) => (
                    BreakpointSpec::watching(expression, DataAccess::Write),
                    Some(program.frame(self.task, self.frame)?.handle),
                ),
                (None, None, Some(errors)) => {
                    (BreakpointSpec::new(Trigger::Errors { caught: errors == Errors::All }), None)
                }
                _ => {
                    return Err(invalid(
                        "exactly one of `location`, `watch` and `errors` is needed",
                    ));
                }
            };
            (spec.pid, spec.condition) = (spec.pid.or(self.task), self.condition);
            spec.hit_filter = self.hits.map(|text| text.parse()).transpose()?;
            spec.action = self.log.map_or(Action::Stop, Action::Log);
            Ok((&program.client()?.add_breakpoint(spec, frame)?).into())
        })
    }
}

/// Removes a breakpoint, or without `id` all of them. status lists them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClearBreakpoint {
    /// Needed only with several programs.
    session: Option<u32>,
    /// As set_breakpoint or status gave it.
    id: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct Cleared {
    /// How many were removed.
    cleared: usize,
}

impl Tool for ClearBreakpoint {
    const NAME: &str = "clear_breakpoint";
    type Reply = Cleared;

    fn run(self, call: &Call) -> Result<Cleared> {
        call.with(self.session, |program| {
            let client = program.client()?;
            let ids = match self.id {
                Some(id) => vec![id],
                None => client.breakpoints()?.iter().map(|breakpoint| breakpoint.id).collect(),
            };
            ids.iter()
                .try_for_each(|&id| client.remove_breakpoint(id))
                .map(|()| Cleared { cleared: ids.len() })
        })
    }
}
