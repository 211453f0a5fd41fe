//! Tools that go through a program's history.

use std::ops::ControlFlow;
use std::time::Instant;

use hsx_debuggee::{syntax, words};
use hsxdbg::{ErrorCode, Format, Motion, Pid, Result, Travel};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Tool, deadline, invalid, page};
use crate::report::Report;
use crate::session::Program;
use crate::views::{PlaceView, clipped};

const MAX_VALUE: usize = 200;

/// Runs an HSX program or a recorded Lua script backwards, and answers like run. It also works after a fault or the end.
/// Breakpoints and watchpoints stop it. run and step then replay forwards.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reverse {
    /// Needed only with several programs.
    session: Option<u32>,
    /// `continue` (the default) goes to the last breakpoint, `over` to the start of the line before, `into` also into calls, `out`
    /// to the function's call, and `write` to just before the last write to `expression`. For HSX, `instruction` goes back by one, and
    /// `send` to where the last message that the task received was sent.
    kind: Option<Kind>,
    /// For `write`, which it implies: a variable, a register or *ADDRESS.
    expression: Option<String>,
    /// How many steps, if not 1. Only the last is reported.
    count: Option<u32>,
    /// A task, if not the one that has stopped.
    task: Option<Pid>,
    /// How long to wait for the stop: 10 unless given, and at most 300. The search then goes on.
    timeout_seconds: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Continue,
    Over,
    Into,
    Out,
    Instruction,
    Write,
    Send,
}

impl Program {
    fn travel(&mut self, task: Option<Pid>, travel: Travel) -> Result<()> {
        self.shows_machine = travel == Travel::Instruction;
        self.debuggee.resume(self.task(task), &Motion::Travel(travel), false)
    }
}

impl Reverse {
    fn once(&self, program: &mut Program, task: Option<Pid>) -> Result<()> {
        let frame = || program.frame(task, None).map(|frame| frame.handle);
        let travel = match (self.kind, self.expression.clone()) {
            (None | Some(Kind::Write), Some(expression)) => {
                Travel::Write { frame: frame()?, expression, format: Format::Natural }
            }
            (Some(Kind::Write), None) | (_, Some(_)) => {
                return Err(invalid("`expression` and the kind `write` go together"));
            }
            (None | Some(Kind::Continue), _) => Travel::Continue,
            (Some(Kind::Over), _) => Travel::Over,
            (Some(Kind::Into), _) => Travel::Into,
            (Some(Kind::Out), _) => Travel::Out(frame()?),
            (Some(Kind::Instruction), _) => Travel::Instruction,
            (Some(Kind::Send), _) => Travel::Send,
        };
        program.travel(task, travel)
    }
}

impl Tool for Reverse {
    const NAME: &str = "reverse";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (deadline, (_, session)) =
            (deadline(self.timeout_seconds)?, call.sessions.find(self.session)?);
        call.repeat(&session, deadline, self.count, |program, is_first| {
            self.once(program, self.task.filter(|_| is_first))
        })
    }
}

/// Jumps to a point of a program's history, in either direction and past any breakpoint, and answers like run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Goto {
    /// Needed only with several programs.
    session: Option<u32>,
    /// A number, as history and stops in the past give it.
    position: Option<u64>,
    /// Or else `start`, `end`, or a bookmark's name.
    to: Option<String>,
    /// How long to wait for the stop: 10 unless given, and at most 300.
    timeout_seconds: Option<f64>,
}

impl Tool for Goto {
    const NAME: &str = "goto";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (deadline, (_, session)) =
            (deadline(self.timeout_seconds)?, call.sessions.find(self.session)?);
        let travel = match (self.position, &self.to) {
            (Some(position), None) => Travel::Position(position),
            (None, Some(name)) => syntax::destination(name),
            _ => return Err(invalid("give either `position` or `to`")),
        };
        call.repeat(&session, deadline, None, |program, _| program.travel(None, travel.clone()))
    }
}

/// Names the point where a program with a history stands, for goto, and tells how far its history reaches.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bookmark {
    /// Needed only with several programs.
    session: Option<u32>,
    /// Without one, nothing is added.
    name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Extent {
    start: u64,
    position: u64,
    end: u64,
    /// Each as NAME at POSITION.
    bookmarks: Vec<String>,
}

impl Tool for Bookmark {
    const NAME: &str = "bookmark";
    type Reply = Extent;

    fn run(self, call: &Call) -> Result<Extent> {
        call.with(self.session, |program| {
            let client = program.client()?;
            self.name.iter().try_for_each(|name| {
                client.set_bookmark(program.task(None), syntax::bookmark_name(name)?)
            })?;
            let timeline = client.timeline()?;
            let bookmarks = timeline
                .bookmarks
                .iter()
                .map(|it| format!("{} at {}", it.name, it.position))
                .collect();
            Ok(Extent {
                start: timeline.start,
                position: timeline.position,
                end: timeline.end,
                bookmarks,
            })
        })
    }
}

/// Lists the values that an HSX variable, register or *ADDRESS has had, with when and where each was written. Nothing moves.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Needed only with several programs.
    session: Option<u32>,
    /// A variable, a register, *ADDRESS or a formula.
    expression: String,
    /// How many of the last changes: 50 unless given, and at most 100.
    count: Option<usize>,
    /// A task, if not the one that has stopped.
    task: Option<Pid>,
    /// The frame in which names are looked up, if not the innermost.
    frame: Option<usize>,
    /// How long to search: 10 unless given, and at most 300.
    timeout_seconds: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Values {
    /// Before the first of the changes.
    initial: String,
    /// Earliest first.
    changes: Vec<Change>,
    has_earlier_changes: bool,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    value: String,
    /// Just after the write.
    position: u64,
    time: String,
    task: Pid,
    #[serde(flatten)]
    place: PlaceView,
}

impl Tool for History {
    const NAME: &str = "history";
    const ONLY_READS: bool = true;
    type Reply = Values;

    fn run(self, call: &Call) -> Result<Values> {
        let deadline = deadline(self.timeout_seconds)?;
        let (client, frame) = call.with(self.session, |program| {
            Ok((program.client()?.clone(), program.frame(self.task, self.frame)?))
        })?;
        let go_on = |_| {
            if Instant::now() < deadline && !(call.is_cancelled)() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let found = client.value_history(frame.handle, &self.expression, Format::Natural, page(None, self.count).count, go_on).map_err(|why| match why.code {
            ErrorCode::Cancelled => why.code.because("the search was not over in time; give a larger `timeout_seconds` or a smaller `count`."),
            _ => why,
        })?;
        let change = |it: hsxdbg::ValueChange| Change {
            value: clipped(&it.value, MAX_VALUE),
            position: it.position,
            time: words::time(it.time_us),
            task: it.pid,
            place: (&it.by.unwrap_or_default()).into(),
        };
        let changes = found.changes.into_iter().map(change).collect();
        Ok(Values {
            initial: clipped(&found.initial, MAX_VALUE),
            changes,
            has_earlier_changes: found.has_more,
        })
    }
}
