//! What a supervisor is asked, and what it answers.

use hsxdbg::{Error, ErrorCode, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::status::{Component, Status};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "cmd", rename_all = "snake_case")]
pub enum Request {
    /// Gives the [`Status`].
    Status,
    /// Gives what it has [`Done`].
    Change { verb: Verb, components: Vec<Component>, window: Option<Window> },
    /// Gives the newest [`Line`]s. Without sources, they are of all.
    Logs { sources: Vec<String>, lines: usize },
    /// The same, and from then on each new one on a line of its own.
    Follow { sources: Vec<String>, lines: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Start,
    Stop,
    Restart,
}

/// A terminal for the shell, on the display of whoever asks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    pub command: Vec<String>,
    pub environment: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Done {
    /// In the order in which it happened.
    pub steps: Vec<Step>,
    #[serde(flatten)]
    pub status: Status,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub component: Component,
    /// `started`, `stopped`, `killed`, `already running` or `not running`.
    pub outcome: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub time: String,
    /// A component, or `manager`.
    pub source: String,
    pub text: String,
    /// Nobody has asked for what it tells, so a prompt shows it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_alert: bool,
}

impl Line {
    pub fn is_among(&self, sources: &[String]) -> bool {
        sources.is_empty() || sources.contains(&self.source)
    }
}

/// With its line end.
pub fn seal(outcome: Result<Value>) -> Vec<u8> {
    let reply = match outcome {
        Ok(result) => json!({"status": "ok", "result": result}).to_string(),
        Err(error) => hsx_cli::error_line(&error),
    };
    (reply + "\n").into()
}

pub fn open<T: DeserializeOwned>(reply: &[u8]) -> Result<T> {
    let garbled =
        |why| ErrorCode::Malformed.because(format!("the supervisor's reply makes no sense: {why}"));
    let mut reply: Value = serde_json::from_slice(reply).map_err(garbled)?;
    match reply.get_mut("result") {
        Some(result) => serde_json::from_value(result.take()).map_err(garbled),
        None => Err(serde_json::from_value::<Error>(reply).map_err(garbled)?),
    }
}
