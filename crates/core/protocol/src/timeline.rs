//! A run's history, and the ways through it.
//!
//! A *position* counts the instructions that all tasks have begun.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Bytes, Format, Handle, Pid, Place, Profile};

/// Where [`crate::Motion::Travel`] goes. All tasks go with it, and all that they share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Travel<F = Handle> {
    /// Back to a breakpoint, or to just before what a watchpoint sees. So do the next five, if they pass one.
    Continue,
    /// Back to the start of a line, in a callee if there is one.
    Into,
    /// Back to the start of a line of this frame or a caller.
    Over,
    /// Back to the call that made this frame.
    Out(F),
    Instruction,
    /// Back by one instruction, counting a whole call as one.
    InstructionOver,
    /// Back to just before the last write to what the expression means now.
    Write {
        frame: F,
        expression: String,
        #[serde(default)]
        format: Format,
    },
    /// Back to just before the sending of the last message that the task received.
    Send,
    Position(u64),
    Bookmark(String),
    Start,
    /// The present.
    End,
}

impl<F> Travel<F> {
    /// The same with its frame named another way.
    #[doc(hidden)]
    pub fn with_frame<G, E>(self, rename: impl FnOnce(F) -> Result<G, E>) -> Result<Travel<G>, E> {
        Ok(match self {
            Self::Continue => Travel::Continue,
            Self::Into => Travel::Into,
            Self::Over => Travel::Over,
            Self::Out(frame) => Travel::Out(rename(frame)?),
            Self::Instruction => Travel::Instruction,
            Self::InstructionOver => Travel::InstructionOver,
            Self::Write { frame, expression, format } => {
                Travel::Write { frame: rename(frame)?, expression, format }
            }
            Self::Send => Travel::Send,
            Self::Position(position) => Travel::Position(position),
            Self::Bookmark(name) => Travel::Bookmark(name),
            Self::Start => Travel::Start,
            Self::End => Travel::End,
        })
    }
}

/// How far history reaches, and where in it the program stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Timeline {
    /// The first and the last position that can be reached.
    pub start: u64,
    pub end: u64,
    pub position: u64,
    /// Virtual time there.
    pub time_us: u64,
    /// If so, running replays, and an edit starts a new future.
    pub is_in_past: bool,
    /// The memory that history takes, and may take.
    pub bytes: usize,
    pub budget: usize,
    /// Earliest first.
    pub bookmarks: Vec<Bookmark>,
}

/// A named position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Bookmark {
    pub name: String,
    pub position: u64,
}

/// How an expression has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct ValueHistory {
    /// What it was before the first of the changes.
    pub initial: String,
    /// Earliest first.
    pub changes: Vec<ValueChange>,
    /// Whether the limit has left earlier changes out.
    pub has_more: bool,
}

/// One change of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct ValueChange {
    pub value: String,
    /// The first at which it has that value.
    pub position: u64,
    pub time_us: u64,
    pub pid: Pid,
    /// The code that did it. Without any, it was a client.
    pub by: Option<Place>,
}

/// How far something long has come, in units of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl Progress {
    /// From 0 to 100.
    pub fn percent(self) -> u64 {
        (100 * u128::from(self.done) / u128::from(self.total.max(1))).min(100) as u64
    }
}

/// A long job gets on only while its client asks with `debug.work`, so to stop asking cancels it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[doc(hidden)]
pub enum Work {
    Unfinished {
        job: u64,
        progress: Progress,
    },
    ValueHistory(ValueHistory),
    Profile(Box<Profile>),
    /// The whole file.
    Recording(Bytes),
}
