//! Opening a request's line, and sealing its reply.

use hsx_protocol::v1::{self, Body, Field};
use hsx_protocol::wire::{ReplyEnvelope, Status, VERSION};
use hsx_protocol::{Error, ErrorCode, Result};
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

pub fn open(line: &[u8]) -> Result<Object> {
    let malformed = |why: &str| ErrorCode::Malformed.because(why);
    let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let Value::Object(request) =
        serde_json::from_slice(text).map_err(|_| malformed("invalid_json"))?
    else {
        return Err(malformed("invalid_request: a request is a JSON object"));
    };
    match request
        .get("version")
        .filter(|version| !version.is_null() && u32::read(version).ok() != Some(VERSION))
    {
        Some(_) => Err(ErrorCode::Unsupported
            .because(format!("unsupported_version:{}", v1::word(&request, "version")))),
        None => Ok(request),
    }
}

/// The additions to a reply that its session has negotiated.
#[derive(Default)]
pub struct Manner {
    pub id: Option<Value>,
    pub with_codes: bool,
    pub last_event: Option<u64>,
    /// Of the lock that has refused the request.
    pub holder: Option<String>,
}

impl Manner {
    pub fn seal(self, outcome: Result<Body>, outbox: &mut Vec<u8>) {
        let Self { id, with_codes, last_event, holder } = self;
        let error = outcome.as_ref().err();
        let envelope = ReplyEnvelope {
            version: VERSION,
            status: if error.is_some() { Status::Error } else { Status::Ok },
            error: error.map(without_trigger_words),
            code: error.map(|error| error.code).filter(|_| with_codes),
            holder: holder.filter(|_| with_codes),
            id,
            last_event,
        };
        serde_json::to_writer(&mut *outbox, &envelope).expect("it is plain data");
        // The two objects become one.
        if let Ok(Body(fields)) = outcome
            && let [b'{', rest @ ..] = &fields[..]
            && rest != b"}"
        {
            outbox.pop();
            outbox.push(b',');
            outbox.extend(rest);
        }
        outbox.push(b'\n');
    }
}

/// Existing clients search an error for these words, and then switch a feature off for good or
/// open a new session. A file's name or a symbol must not set that off.
fn without_trigger_words(error: &Error) -> String {
    const WORDS: [&str; 4] = ["unknown_cmd", "unsupported", "session_required", "requires 'pid'"];
    let is_a_command = |start: &str| {
        let (cmd, op) = start.trim_end().split_once(' ').unwrap_or((start.trim_end(), ""));
        v1::entries().any(|entry| {
            entry.about.spellings().any(|known| known.0 == cmd && (op.is_empty() || known.1 == op))
        })
    };
    let mut text = error.message.clone();
    let is_meant = matches!(
        error.code,
        ErrorCode::UnknownCommand | ErrorCode::SessionRequired | ErrorCode::Unsupported
    ) || error.code == ErrorCode::InvalidArgument
        && text.strip_suffix(WORDS[3]).is_some_and(is_a_command);
    for word in WORDS.into_iter().filter(|_| !is_meant) {
        let starts: Vec<usize> =
            text.to_ascii_lowercase().rmatch_indices(word).map(|(start, _)| start).collect();
        starts.into_iter().for_each(|start| text.insert(start + 2, '-'));
    }
    text
}
