//! What surrounds a request or a reply on a socket.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, ErrorCode, Reply};

pub const VERSION: u32 = 1;
pub const DEFAULT_PORT: u16 = 9998;
pub const DEFAULT_VM_PORT: u16 = 9999;
/// Of a request, without its line end.
pub const MAX_LINE_BYTES: usize = 4 << 20;

/// What a session can negotiate.
pub mod feature {
    /// They gate nothing.
    pub const VERSION_1: [&str; 6] = ["events", "stack", "disasm", "symbols", "memory", "watch"];
    /// A request's `id` comes back in its reply, with `last_event`.
    pub const REQUEST_IDS: &str = "request_ids";
    /// Errors have a `code`.
    pub const ERROR_CODES: &str = "error_codes";
    /// The `debug.*` requests and events, and `session.attach`.
    pub const DEBUG: &str = "debug";
    /// `overflow` in `events.subscribe`, and `events.filter`.
    pub const PACING: &str = "pacing";
    /// `observer` in `session.open`.
    pub const OBSERVER: &str = "observer";
    /// It is granted only while the store works.
    pub const STORE: &str = "store";
    pub const ADDITIONS: [&str; 6] = [REQUEST_IDS, ERROR_CODES, DEBUG, PACING, OBSERVER, STORE];
}

/// The fields that any request may have.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RequestEnvelope {
    pub cmd: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// With the feature `request_ids`: a number or a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Error,
}

/// The fields that any reply may have.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReplyEnvelope {
    /// The VM RPC has none.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub version: u32,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<ErrorCode>,
    /// The session that holds the lock which has refused this, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    /// The newest event that the session's subscription had taken when this was answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_event: Option<u64>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// The line that refuses a request, for whoever stands before an executive.
pub fn refusal(error: &Error) -> String {
    let reply = serde_json::json!({"version": VERSION, "status": "error", "error": error.message, "code": error.code});
    format!("{reply}\n")
}

/// The reply to a `debug.*` request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DebugReply {
    pub result: Reply,
}
