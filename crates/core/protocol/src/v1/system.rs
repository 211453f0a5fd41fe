//! The executive as a process: its log, and its end.

use serde_json::{Map, Value};

use super::Done;
use super::declare::{commands, objects};

commands! {
    /// Answers `pong`.
    Ping ["ping"] Read -> Pong {}
    /// Gives the last 512 entries of the log, oldest first. Every request is one, but a keepalive and a `debug.*` request that only looks.
    ReadLog ["dmesg"] Read -> LogReply {
        /// Only the newest so many.
        limit: Option<usize>,
        /// A session's id or number.
        filter_session: Option<String>,
    }
    /// Empties the log.
    ClearLog ["dmesg.clear"] Shared -> LogReply {}
    /// `vm` kills every task. `exec` closes every session and connection, removes all breakpoints and stops the clock.
    Restart ["restart"] Shared -> RestartReply {
        /// Both, unless some are named.
        targets: Option<Vec<String>>,
    }
    /// Closes every connection and ends the executive. A VM in a process of its own runs on.
    Shutdown ["shutdown"] Shared -> Done {}
}

objects! {
    Pong { reply: String, }
    LogEntry {
        seq: u64,
        ts: f64,
        level: String,
        message: String,
        /// Instructions that all tasks had run by then.
        clock_steps: u64,
        session_id?: Option<String>,
        session_number?: Option<u64>,
        command?: Option<String>,
        /// Absent if the request was longer than 1 KiB.
        command_args?: Option<Map<String, Value>>,
        /// Whatever else belongs to it, such as a `pid`, an `error` or an `event`.
        #[serde(flatten)]
        details: Map<String, Value>,
    }
    LogReply { logs: Vec<LogEntry>, cleared?: Option<usize>, }
    Restarted { vm?: Option<String>, exec?: Option<String>, }
    RestartReply { restart: Restarted, }
}
