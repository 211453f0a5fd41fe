//! Changing a program while it runs: its code, and its frames.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Handle, Location};

/// What [`crate::Motion::Edit`] does to a stopped task. One that is refused changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub enum FrameEdit<F = Handle> {
    /// Drops the frames that this one has called, and starts its function again.
    Restart(F),
    /// Ends this frame and those that it has called, and stops in its caller.
    Return {
        frame: F,
        /// What it gives back: an expression in that frame, or in Lua a list of them. Empty means nothing.
        #[serde(default)]
        values: String,
    },
    /// Goes on at another place of the innermost function, and runs nothing in between.
    Jump(Location),
}

impl<F> FrameEdit<F> {
    /// The same with its frame named another way.
    #[doc(hidden)]
    pub fn with_frame<G, E>(
        self,
        rename: impl FnOnce(F) -> Result<G, E>,
    ) -> Result<FrameEdit<G>, E> {
        Ok(match self {
            Self::Restart(frame) => FrameEdit::Restart(rename(frame)?),
            Self::Return { frame, values } => FrameEdit::Return { frame: rename(frame)?, values },
            Self::Jump(location) => FrameEdit::Jump(location),
        })
    }
}

/// What a reload has done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Reload {
    /// Those that had changed.
    pub files: Vec<String>,
    pub changes: Vec<CodeChange>,
    /// The program has started afresh, as HSX's do. A stop follows, as after `debug.restart`.
    pub has_restarted: bool,
    /// The program is not at a line, so the swap happens before its next. A notice then reports it.
    pub is_pending: bool,
}

/// What has become of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct CodeChange {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub outcome: ChangeOutcome,
    /// A clause that explains the outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// What a reload has done with a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub enum ChangeOutcome {
    Swapped,
    Added,
    Removed,
    /// New calls run the new code, but a frame that is under way ends with the old.
    Waiting,
    /// It could not be swapped, and keeps its old code.
    Refused,
    /// An outcome of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// `swapped  area at shapes.lua:3`, and why.
impl fmt::Display for CodeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = match self.outcome {
            ChangeOutcome::Swapped => "swapped",
            ChangeOutcome::Added => "added",
            ChangeOutcome::Removed => "removed",
            ChangeOutcome::Waiting => "waiting",
            ChangeOutcome::Refused => "refused",
            ChangeOutcome::Other => "changed",
        };
        write!(f, "{outcome}  {} at {}:{}", self.function, self.file, self.line)?;
        self.why.iter().try_for_each(|why| write!(f, ": {why}"))
    }
}

/// A sentence, and then a line for each change.
impl fmt::Display for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has = |outcome| self.changes.iter().any(|change| change.outcome == outcome);
        match self.files.join(", ").as_str() {
            "" if self.has_restarted => f.write_str("No source has changed. Started afresh."),
            "" => f.write_str("No source has changed."),
            files if self.has_restarted => write!(f, "Reloaded {files}, and started afresh."),
            files if self.is_pending => write!(f, "Will reload {files} before the next line runs."),
            files if self.changes.is_empty() => {
                write!(f, "Reloaded {files}. No function has changed.")
            }
            // A place with room for one line shows only this one.
            files if has(ChangeOutcome::Refused) => {
                write!(f, "Reloaded {files}, but not all of it.")
            }
            files if has(ChangeOutcome::Waiting) => {
                write!(f, "Reloaded {files}, but old code is still under way.")
            }
            files => write!(f, "Reloaded {files}."),
        }?;
        self.changes.iter().try_for_each(|change| write!(f, "\n  {change}"))
    }
}
