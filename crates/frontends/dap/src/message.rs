//! The envelopes of requests, responses and events.

use hsxdbg::{Error, ErrorCode, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Request {
    pub seq: u64,
    pub command: String,
    /// An error if the message had a `seq` to answer to, but made no other sense.
    pub arguments: Result<Value>,
    pub is_cancelled: bool,
}

pub fn invalid(why: impl std::fmt::Display) -> Error {
    ErrorCode::InvalidArgument.because(why)
}

impl Request {
    /// `None` for a message that needs no answer, and an error for one that cannot be given any.
    pub fn parse(body: &[u8]) -> Result<Option<Self>> {
        let malformed = |why: String| ErrorCode::Malformed.because(why);
        let (seq, command, arguments) = match serde_json::from_slice::<Value>(body) {
            Ok(message) if matches!(message["type"].as_str(), Some("response" | "event")) => {
                return Ok(None);
            }
            Ok(mut message) => {
                let command = message["command"].as_str().map(str::to_owned);
                let arguments = match message.get_mut("arguments").map(Value::take) {
                    _ if message["type"] != "request" || command.is_none() => Err(malformed(
                        "a request needs the type \"request\", a seq and a command".into(),
                    )),
                    None | Some(Value::Null) => Ok(json!({})),
                    Some(arguments @ Value::Object(_)) => Ok(arguments),
                    Some(_) => Err(invalid("the arguments have to be an object")),
                };
                (message["seq"].as_u64(), command, arguments)
            }
            Err(why) => (
                salvage(body, "seq"),
                salvage(body, "command"),
                Err(malformed(match why.to_string().starts_with("recursion limit") {
                    true => "a message is over the limit of 127 levels of nesting".into(),
                    false => format!("a message is not JSON: {why}"),
                })),
            ),
        };
        match (seq, arguments) {
            (Some(seq), arguments) => Ok(Some(Self {
                seq,
                command: command.unwrap_or_default(),
                arguments,
                is_cancelled: false,
            })),
            (None, arguments) => {
                Err(arguments.err().unwrap_or_else(|| malformed("a request has no seq".into())))
            }
        }
    }
}

/// A field's value from JSON that is broken elsewhere, so that its sender need not wait for ever.
fn salvage<T: DeserializeOwned>(body: &[u8], field: &str) -> Option<T> {
    let text = String::from_utf8_lossy(body);
    let rest = text.split_once(&format!("\"{field}\""))?.1.trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
}

/// An error names the key that is wrong.
pub fn decode<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(invalid)
}

/// A number for each cause, which never changes.
fn error_id(code: ErrorCode) -> u32 {
    use ErrorCode::*;
    const NUMBERED: [ErrorCode; 19] = [
        UnknownCommand,
        InvalidArgument,
        UnknownPid,
        NotFound,
        BadExpression,
        StaleHandle,
        Running,
        Ended,
        LoadFailed,
        Refused,
        Unsupported,
        Locked,
        ReadOnly,
        SessionRequired,
        Unauthorized,
        Malformed,
        Timeout,
        Uncertain,
        Disconnected,
    ];
    NUMBERED.iter().position(|known| *known == code).map_or(1000, |index| 1001 + index as u32)
}

/// Messages that are ready to be sent, numbered and in order.
#[derive(Default)]
pub struct Outbox {
    ready: Vec<Value>,
    /// These go after the response that is being made.
    events: Vec<(&'static str, Value)>,
    last_seq: u64,
}

impl Outbox {
    pub fn event(&mut self, name: &'static str, body: Value) {
        self.events.push((name, body));
    }

    /// Programs often print a little at a time, and each event costs a client a redraw.
    pub fn output(&mut self, category: &str, text: &str) {
        const JOINED_BYTES: usize = 16 << 10;
        if let Some(("output", last)) = self.events.last_mut()
            && last["category"] == category
            && last["source"].is_null()
            && let Value::String(earlier) = &mut last["output"]
            && earlier.len() < JOINED_BYTES
        {
            return earlier.push_str(text);
        }
        self.event("output", json!({"category": category, "output": text}));
    }

    /// A line of the debugger's own.
    pub fn say(&mut self, line: impl std::fmt::Display) {
        self.output("console", &format!("{line}\n"));
    }

    pub fn respond(&mut self, request: &Request, outcome: Result<Value>) {
        let (body, message) = match outcome {
            Ok(body) => (body, None),
            Err(Error { code, message, .. }) => {
                let body = json!({"error": {"id": error_id(code), "format": message}});
                match code {
                    _ if request.is_cancelled => (body, Some("cancelled".into())),
                    ErrorCode::Running => (body, Some("notStopped".into())),
                    _ => (body, Some(message)),
                }
            }
        };
        let envelope = json!({"request_seq": request.seq, "command": request.command, "success": message.is_none(), "message": message});
        self.push("response", envelope, body);
    }

    pub fn release_events(&mut self) {
        for (name, body) in std::mem::take(&mut self.events) {
            self.push("event", json!({"event": name}), body);
        }
    }

    pub fn take(&mut self) -> Vec<Value> {
        self.release_events();
        std::mem::take(&mut self.ready)
    }

    fn push(&mut self, kind: &str, mut message: Value, body: Value) {
        self.last_seq += 1;
        (message["seq"], message["type"], message["body"]) =
            (self.last_seq.into(), kind.into(), body);
        omit_nulls(&mut message);
        self.ready.push(message);
    }
}

/// The protocol leaves an optional field out, and only `dataId` may be null.
fn omit_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, field| !field.is_null() || key == "dataId");
            fields.values_mut().for_each(omit_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(omit_nulls),
        _ => {}
    }
}
