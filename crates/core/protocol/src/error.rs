//! Why a request failed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The outcome of a request.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// For people; its wording may change.
    #[serde(rename = "error")]
    pub message: String,
    /// For programs.
    pub code: ErrorCode,
}

/// The kind of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// There is no such command.
    UnknownCommand,
    /// An argument is missing, malformed or out of range.
    InvalidArgument,
    /// There is no such task.
    UnknownPid,
    /// There is no such breakpoint, symbol, line, file or value.
    NotFound,
    /// An expression cannot be parsed, or has no value here.
    BadExpression,
    /// The handle belongs to an earlier stop.
    StaleHandle,
    /// The task has to be stopped for this.
    Running,
    /// The task has ended.
    Ended,
    /// A program, its symbols or a script cannot be loaded.
    LoadFailed,
    /// The target understood the request and declined it.
    Refused,
    /// The target lacks this capability.
    Unsupported,
    /// Another session holds the task's lock.
    Locked,
    /// The session is an observer, or its token is read-only.
    ReadOnly,
    /// The request needs a session, or its session has ended.
    SessionRequired,
    /// The port needs a token, and none was given or a wrong one.
    Unauthorized,
    /// The history no longer reaches back that far.
    Evicted,
    /// The line is not a request of this protocol.
    Malformed,
    /// The store cannot be used.
    StoreFailed,
    /// No reply came in time. The request may or may not take effect.
    Timeout,
    /// The connection was lost after a change had been asked for. It may or may not have been made,
    /// and it is not asked for again.
    Uncertain,
    /// The engine cannot be reached.
    Disconnected,
    /// The caller gave up on a long job.
    Cancelled,
    /// A code of a later version.
    #[serde(other)]
    Other,
}

impl ErrorCode {
    /// An error with this code.
    pub fn because(self, message: impl std::fmt::Display) -> Error {
        Error { message: message.to_string(), code: self }
    }
}
