//! What a target tells its clients unasked.

use serde::{Deserialize, Serialize};

use crate::{BreakpointId, Observation, Pid, Stop};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Counts from 1 across the whole engine.
    pub seq: u64,
    /// Absent if it concerns every task.
    pub pid: Option<Pid>,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// Handles into the task have expired.
    Resumed,
    Stopped(Stop),
    /// `exit_code` is absent if the task was terminated.
    TaskEnded {
        name: String,
        exit_code: Option<u32>,
    },
    Stdout {
        text: String,
    },
    Stderr {
        text: String,
    },
    /// From a breakpoint whose action is to log.
    Log {
        id: BreakpointId,
        message: String,
    },
    /// From a data trigger whose action is to report.
    Watch(Observation),
    /// Something that the user should know of.
    Notice {
        message: String,
    },
    /// Something that the user may want to mend.
    Warning {
        message: String,
    },
}
