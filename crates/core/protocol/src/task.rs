//! Tasks, the places where they are, and the ways that they run and stop.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BreakpointId, FrameEdit, Handle, Location, Observation, Travel};

/// Names a task: an HSX task, a Lua state or one of its coroutines.
pub type Pid = u32;

/// A position in a program. Each field is there if it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Place {
    /// As the debug information names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The address of the instruction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<u32>,
    /// Where the file was found on the target's machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// In a backtrace: a tail call has led here, so the function that made it has no frame.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tail_call: bool,
}

/// `main at app.c:12`, or as much of that as is known.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, &self.file, self.address) {
            (Some(function), None, None) => return write!(f, "{function} (no source)"),
            (Some(function), ..) => write!(f, "{function} at ")?,
            _ => {}
        }
        match (&self.file, self.line, self.address) {
            (Some(file), Some(line), _) => write!(f, "{file}:{line}"),
            (_, _, Some(address)) => write!(f, "{address:#06x}"),
            _ => f.write_str("an unknown place"),
        }
    }
}

/// Something that runs and stops: an HSX task, a script or a coroutine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Task {
    pub pid: Pid,
    /// For a coroutine, the task that it is part of. It runs, stops and is locked with that task,
    /// whose pid its events carry. It is listed only while they are stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<Pid>,
    pub name: String,
    /// The file that it was loaded from.
    pub program: String,
    #[serde(flatten)]
    pub state: TaskState,
    #[serde(flatten)]
    pub place: Place,
    /// Whether it is held, as opposed to running or free to run.
    pub is_stopped: bool,
    /// Instructions retired, on a target that counts them.
    pub steps: Option<u64>,
    pub priority: Option<u8>,
    pub quantum: Option<u32>,
}

/// What a task is doing, or will go on doing once the program is resumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskState {
    Ready,
    #[serde(rename = "waiting_mbx")]
    Waiting {
        mailbox: String,
        /// Absent if it waits for ever.
        remaining_ms: Option<u64>,
    },
    Sleeping {
        remaining_ms: u64,
    },
    /// A coroutine that has yielded.
    Suspended,
    /// It has resumed a coroutine, which has not yet yielded.
    Resuming,
    Returned {
        exit_code: u32,
    },
    Faulted {
        fault: String,
    },
    /// A state of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// How far a resumed task goes, unless something stops it first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Motion<F = Handle> {
    Continue,
    /// To the next line, in a callee if there is one.
    Into,
    /// To the next line of this frame or a caller.
    Over,
    /// Like `Over`, but not to an earlier line: it runs a loop to its end.
    Onward,
    /// Until this frame has returned.
    Out(F),
    /// Until the location is reached, or this frame has returned. Only with `in_callees` does it
    /// count in a deeper frame.
    Until {
        frame: F,
        location: Location,
        in_callees: bool,
    },
    Instruction,
    /// One instruction, counting a whole call as one.
    InstructionOver,
    /// Through history, with [`Capability::Timeline`]. Only this task is resumed, and the stop may be another's.
    Travel(Travel<F>),
    /// Changes its frames, with [`Capability::Frames`] or [`Capability::Jump`]. The stop is a step's.
    Edit(FrameEdit<F>),
}

impl<F> Motion<F> {
    /// The same motion with its frame named another way.
    #[doc(hidden)]
    pub fn with_frame<G, E>(self, rename: impl FnOnce(F) -> Result<G, E>) -> Result<Motion<G>, E> {
        Ok(match self {
            Self::Continue => Motion::Continue,
            Self::Into => Motion::Into,
            Self::Over => Motion::Over,
            Self::Onward => Motion::Onward,
            Self::Out(frame) => Motion::Out(rename(frame)?),
            Self::Until { frame, location, in_callees } => {
                Motion::Until { frame: rename(frame)?, location, in_callees }
            }
            Self::Instruction => Motion::Instruction,
            Self::InstructionOver => Motion::InstructionOver,
            Self::Travel(travel) => Motion::Travel(travel.with_frame(rename)?),
            Self::Edit(edit) => Motion::Edit(edit.with_frame(rename)?),
        })
    }
}

/// The end of a resume. Each resume has exactly one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Stop {
    #[serde(flatten)]
    pub reason: StopReason,
    pub pid: Pid,
    /// Empty if the task has exited.
    #[serde(flatten)]
    pub place: Place,
}

/// Why a task has stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// Nothing has run yet.
    Entry,
    /// The motion is complete.
    Step {
        /// What the frame gave back, after [`Motion::Out`] or a forced return.
        #[serde(skip_serializing_if = "Option::is_none")]
        returned: Option<String>,
    },
    Breakpoint {
        breakpoints: Vec<BreakpointId>,
    },
    Watchpoint {
        watchpoints: Vec<Observation>,
    },
    Pause,
    /// The program asked for the debugger.
    Brk {
        code: u8,
    },
    /// The task cannot go on, or has raised an error. It stays as it is for inspection.
    Fault {
        fault: String,
        message: String,
    },
    /// Every task that is left waits for something that cannot happen.
    Deadlock {
        waiting: Vec<Wait>,
    },
    /// The last task has ended, or the one that was being stepped.
    Exited {
        exit_code: u32,
    },
    /// The same, by request.
    Terminated,
    /// There is no going further back.
    HistoryStart,
    /// It is back in the present, or at the end of a recording.
    HistoryEnd,
    /// At the position or the bookmark that was asked for.
    Arrived,
    /// What happens next is this write. Its `id` is 0.
    Write {
        write: Box<Observation>,
    },
    /// History has no write to it, so nothing has moved.
    NoWrite {
        expression: String,
    },
    /// What happens next is the sending of a message that `receiver` gets.
    Send {
        receiver: Pid,
        /// A client sends it, and the stop is the receiver's.
        is_from_outside: bool,
    },
    /// A reason of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// A task that waits in a deadlock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Wait {
    pub pid: Pid,
    pub name: String,
    pub mailbox: String,
    #[serde(flatten)]
    pub place: Place,
}

/// An optional part of a target.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Capability {
    /// Registers, memory, disassembly and traces.
    Machine,
    /// Watchpoints and watch expressions.
    Watches,
    /// Mailboxes, values, commands and scheduling.
    Executive,
    /// Loading programs and symbols, and restarting.
    Loader,
    /// Stopping where an error is raised: [`crate::Trigger::Errors`].
    Errors,
    /// The program's standard input comes from its client.
    Input,
    /// It runs by itself, shared by sessions: the clock and all of [`crate::v1`].
    Node,
    /// Going back. With `Machine` also by instruction, the history of values, and recordings.
    Timeline,
    /// Profiles and line coverage.
    Profiler,
    /// Taking up changed sources.
    Reload,
    /// Restarting a frame, and forcing a return.
    Frames,
    /// Going on at another line.
    Jump,
    /// A part of a later version.
    #[serde(other)]
    Other,
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::{DataAccess, Event, EventKind};

    #[test]
    fn what_a_later_version_sends_is_still_read() {
        let data = json!({"reason": "signal", "number": 11, "pid": 1, "line": 7});
        let event = json!({"seq": 1, "ts": 0.0, "pid": 1, "type": "debug.stopped", "data": data});
        let EventKind::Stopped(stop) = from_value::<Event>(event).unwrap().kind else { panic!() };
        assert_eq!((stop.reason, stop.place.line), (StopReason::Other, Some(7)));

        let task =
            json!({"pid": 1, "name": "a", "program": "a", "state": "frozen", "is_stopped": true});
        assert_eq!(from_value::<Task>(task).unwrap().state, TaskState::Other);

        let seen = json!({"id": 1, "expression": "a", "access": "free", "old": "1", "new": "2"});
        assert_eq!(from_value::<Observation>(seen).unwrap().access, DataAccess::Change);
    }
}
