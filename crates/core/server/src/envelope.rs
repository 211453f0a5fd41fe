//! Opening a request's line, and sealing its reply.

use hsx_protocol::v1::{self, Body, Field};
use hsx_protocol::wire::{ReplyEnvelope, Status, VERSION};
use hsx_protocol::{Error, ErrorCode, Result};
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

/// A value takes some thirty times its text in memory, and a list or an object far more.
const MAX_VALUES: usize = 250_000;
const MAX_CONTAINERS: usize = 32_768;

fn has_too_many_values(text: &[u8]) -> bool {
    let (mut values, mut containers, mut is_in_string) = (0, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b',', false) => values += 1,
            (b'[' | b'{', false) => containers += 1,
            _ => {}
        }
    }
    values > MAX_VALUES || containers > MAX_CONTAINERS
}

pub fn open(line: &[u8]) -> Result<Object> {
    let malformed = |why: &str| ErrorCode::Malformed.because(why);
    let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if text.len() > MAX_CONTAINERS && has_too_many_values(text) {
        return Err(malformed(&format!(
            "invalid_request: the limit is {MAX_VALUES} values, in {MAX_CONTAINERS} lists and objects"
        )));
    }
    let unparsable = |why: serde_json::Error| match why.to_string().starts_with("recursion limit") {
        true => malformed("invalid_request: the limit is 127 levels of nesting"),
        false => malformed("invalid_json"),
    };
    let Value::Object(request) = serde_json::from_slice(text).map_err(unparsable)? else {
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
    pub is_vm_rpc: bool,
}

impl Manner {
    pub fn seal(self, outcome: Result<Body>, outbox: &mut Vec<u8>) {
        let Self { id, with_codes, last_event, holder, is_vm_rpc } = self;
        let error = outcome.as_ref().err();
        let envelope = ReplyEnvelope {
            version: if is_vm_rpc { 0 } else { VERSION },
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
