//! Messages as frames, and their signatures. What passes through is kept as bytes.

use std::collections::{HashSet, VecDeque};
use std::time::SystemTime;

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

pub const PROTOCOL_VERSION: &str = "5.5";
/// By custom, this answer to a prompt is the end of the input.
pub const END_OF_INPUT: &str = "\x04";
const DELIMITER: &[u8] = b"<IDS|MSG>";
const REMEMBERED_SIGNATURES: usize = 65_536;

pub fn json_bytes(value: &Value) -> Bytes {
    value.to_string().into()
}

/// Half of a surrogate pair, which a Rust string cannot hold, becomes U+FFFD.
pub fn read_json(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|_| {
        let (mut mended, mut at) = (bytes.to_vec(), 0);
        let unit = |at: usize| {
            let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
            u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
        };
        while at < bytes.len() {
            at += match (unit(at), bytes[at]) {
                (Some(0xD800..0xDC00), _) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => 12,
                (Some(0xD800..0xE000), _) => {
                    mended[at..at + 6].copy_from_slice(b"\\ufffd");
                    6
                }
                (_, b'\\') => 2,
                _ => 1,
            };
        }
        serde_json::from_slice(&mended)
    })
}

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "msg_id")]
    _id: IgnoredAny,
    msg_type: String,
    subshell_id: Option<String>,
}

/// One that has been received, and whose signature holds.
#[derive(Debug)]
pub struct Message {
    pub identities: Vec<Bytes>,
    pub kind: String,
    pub subshell: Option<String>,
    /// The header, the parent's header, the metadata, the content, and then any buffers.
    pub parts: Vec<Bytes>,
}

impl Message {
    pub fn header(&self) -> &Bytes {
        &self.parts[0]
    }

    pub fn parent(&self) -> Value {
        read_json(&self.parts[1]).unwrap_or_default()
    }

    pub fn content(&self) -> Value {
        read_json(&self.parts[3]).unwrap_or_default()
    }
}

/// One to be sent.
pub struct Draft {
    pub kind: String,
    pub metadata: Bytes,
    pub content: Bytes,
    pub buffers: Vec<Bytes>,
}

impl Draft {
    pub fn new(kind: &str, content: &Value) -> Self {
        Self {
            kind: kind.into(),
            metadata: "{}".into(),
            content: json_bytes(content),
            buffers: Vec::new(),
        }
    }
}

enum Key {
    None,
    Sha256(Hmac<sha2::Sha256>),
    Sha512(Hmac<sha2::Sha512>),
}

fn digest<M: Mac + Clone>(key: &M, parts: &[Bytes]) -> M {
    parts.iter().take(4).fold(key.clone(), |mac, part| mac.chain_update(part))
}

pub struct Session {
    key: Key,
    id: String,
    sent: u64,
    seen: HashSet<Vec<u8>>,
    seen_in_order: VecDeque<Vec<u8>>,
}

impl Session {
    pub fn new(key: &str, scheme: Option<&str>) -> anyhow::Result<Self> {
        let key = match scheme.unwrap_or("hmac-sha256") {
            _ if key.is_empty() => Key::None,
            "hmac-sha256" => Key::Sha256(Hmac::new_from_slice(key.as_bytes())?),
            "hmac-sha512" => Key::Sha512(Hmac::new_from_slice(key.as_bytes())?),
            other => anyhow::bail!(
                "the signature scheme has to be hmac-sha256 or hmac-sha512, and not '{other}'"
            ),
        };
        let (seen, seen_in_order) = Default::default();
        Ok(Self { key, id: uuid::Uuid::new_v4().to_string(), sent: 0, seen, seen_in_order })
    }

    /// An error says why it has to be dropped.
    pub fn read(&mut self, mut frames: Vec<Bytes>) -> Result<Message, &'static str> {
        let delimiter = frames.iter().position(|frame| frame == DELIMITER);
        let delimiter =
            delimiter.filter(|at| at + 6 <= frames.len()).ok_or("it lacks some of its parts")?;
        let parts = frames.split_off(delimiter + 2);
        self.check(&frames[delimiter + 1], &parts)?;
        frames.truncate(delimiter);

        let is_object = |part: &Bytes| {
            part.trim_ascii_start().starts_with(b"{")
                && serde_json::from_slice::<IgnoredAny>(part).is_ok()
                && str::from_utf8(part).is_ok()
        };
        if !parts[..4].iter().all(is_object) {
            return Err("one of its parts is not a JSON object");
        }
        let header: Header = serde_json::from_slice(&parts[0])
            .map_err(|_| "its header lacks a msg_id or a msg_type")?;
        Ok(Message {
            identities: frames,
            kind: header.msg_type,
            subshell: header.subshell_id,
            parts,
        })
    }

    fn check(&mut self, signature: &[u8], parts: &[Bytes]) -> Result<(), &'static str> {
        let signature = hex::decode(signature).unwrap_or_default();
        match &self.key {
            Key::None => return Ok(()),
            Key::Sha256(key) => digest(key, parts).verify_slice(&signature),
            Key::Sha512(key) => digest(key, parts).verify_slice(&signature),
        }
        .map_err(|_| "its signature is wrong")?;
        if !self.seen.insert(signature.clone()) {
            return Err("it has come before");
        }
        self.seen_in_order.push_back(signature);
        if self.seen.len() > REMEMBERED_SIGNATURES {
            self.seen_in_order.pop_front().map(|oldest| self.seen.remove(&oldest));
        }
        Ok(())
    }

    /// Gives its id, and its frames. The `route` is a client's identities, or a topic.
    pub fn write(
        &mut self,
        route: &[Bytes],
        parent: Option<&Bytes>,
        draft: Draft,
    ) -> (String, Vec<Bytes>) {
        self.sent += 1;
        let id = format!("{}_{}", self.id, self.sent);
        let header = json!({
            "msg_id": id,
            "msg_type": draft.kind,
            "session": self.id,
            "username": "kernel",
            "date": now(),
            "version": PROTOCOL_VERSION,
        });
        let parts = [
            json_bytes(&header),
            parent.cloned().unwrap_or("{}".into()),
            draft.metadata,
            draft.content,
        ];
        let signature = match &self.key {
            Key::None => String::new(),
            Key::Sha256(key) => hex::encode(digest(key, &parts).finalize().into_bytes()),
            Key::Sha512(key) => hex::encode(digest(key, &parts).finalize().into_bytes()),
        };
        (id, [route, &[DELIMITER.into(), signature.into()], &parts, &draft.buffers].concat())
    }
}

pub fn now() -> String {
    humantime::format_rfc3339_micros(SystemTime::now()).to_string()
}

/// Without waiting, and without copying.
pub fn receive(socket: &zmq::Socket) -> Option<Vec<Bytes>> {
    struct Frame(zmq::Message);
    impl AsRef<[u8]> for Frame {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    let mut frames = Vec::new();
    loop {
        let frame = match socket.recv_msg(zmq::DONTWAIT) {
            Err(zmq::Error::EINTR) => continue,
            frame => frame.ok()?,
        };
        let is_last = !frame.get_more();
        // A small frame shares a buffer of kilobytes, which a kept header must not hold on to.
        frames.push(if frame.len() < 8192 {
            Bytes::copy_from_slice(&frame)
        } else {
            Bytes::from_owner(Frame(frame))
        });
        if is_last {
            return Some(frames);
        }
    }
}

/// Without waiting.
pub fn send(socket: &zmq::Socket, frames: Vec<Bytes>) -> zmq::Result<()> {
    let last = frames.len() - 1;
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        let flags = zmq::DONTWAIT | if index < last { zmq::SNDMORE } else { 0 };
        // Only the first can be interrupted, and a large one is handed over as it is.
        if index > 0 && frame.len() > 8192 {
            return socket.send(Vec::from(frame), flags);
        }
        let mut tries = std::iter::repeat_with(|| socket.send(&frame[..], flags));
        tries.find(|outcome| *outcome != Err(zmq::Error::EINTR)).unwrap_or(Ok(()))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_message_is_taken_once_and_only_as_it_was_signed(text: String, part in 2..7usize, at: prop::sample::Index, flip in 1..32u8) {
            let mut session = Session::new("key", None).unwrap();
            let (_, frames) = session.write(&["client".into()], None, Draft::new("kind", &json!({"text": text})));
            let (mut forged, mut bytes) = (frames.clone(), frames[part].to_vec());
            *at.get_mut(&mut bytes) ^= flip;
            forged[part] = bytes.into();
            prop_assert!(session.read(forged).is_err() && session.read(frames[..part].into()).is_err());
            prop_assert_eq!(&session.read(frames.clone()).unwrap().content()["text"], &text);
            prop_assert_eq!(session.read(frames).unwrap_err(), "it has come before");
        }

        #[test]
        fn any_utf_16_is_read(units in prop::collection::vec(prop::sample::select(&[0x5Cu16, 0x75, 0xD83D, 0xDE00][..]), 0..8)) {
            let escape = |&unit: &u16| if unit == 0x5C { r"\\".into() } else { format!("\\u{unit:04x}") };
            let json = format!("\"{}\"", String::from_iter(units.iter().map(escape)));
            prop_assert_eq!(read_json(json.as_bytes()).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
