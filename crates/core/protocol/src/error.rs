//! Why a request failed.

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// For people; its wording may change.
    #[serde(rename = "error")]
    pub message: String,
    /// For programs.
    pub code: ErrorCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The engine cannot be reached. Every other code leaves the session usable.
    Disconnected,
}

impl ErrorCode {
    /// An error with this code.
    pub fn because(self, message: impl std::fmt::Display) -> Error {
        Error { message: message.to_string(), code: self }
    }
}
