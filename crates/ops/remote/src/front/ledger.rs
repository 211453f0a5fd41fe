//! What a client is owed, should the VM end before it has said it.

use hsx_protocol::v1::{DeliveryWarning, SubscribeReply};
use hsx_protocol::{Event, EventKind, unix_time};

/// Enough for an event's number, and for all of the reply to a subscription.
const HEAD_BYTES: usize = 1024;

#[derive(Debug, Default, PartialEq)]
pub struct Ledger {
    pub unanswered: usize,
    /// On a stream, the newest event that its client knows of.
    last_seq: Option<u64>,
    /// Of the line that is coming from the VM.
    head: Vec<u8>,
}

impl Ledger {
    pub fn note_asked(&mut self, bytes: &[u8]) {
        self.unanswered += memchr::memchr_iter(b'\n', bytes).count();
    }

    pub fn note_told(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let end = memchr::memchr(b'\n', bytes);
            let (line, rest) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
            // Blanks come before a long step's reply.
            let line = if self.head.is_empty() { line.trim_ascii_start() } else { line };
            self.head.extend(&line[..line.len().min(HEAD_BYTES - self.head.len())]);
            if end.is_some() {
                self.note_line();
            }
            bytes = rest;
        }
    }

    fn note_line(&mut self) {
        let seq = match self.head.strip_prefix(b"{\"seq\":") {
            Some(rest) => {
                let digits = rest.split(|byte| !byte.is_ascii_digit()).next().unwrap_or_default();
                str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok())
            }
            None => {
                self.unanswered = self.unanswered.saturating_sub(1);
                let subscribed = memchr::memmem::find(&self.head, b"\"events\":{\"token\"");
                let reply = subscribed.and_then(|_| serde_json::from_slice(&self.head).ok());
                reply.map(|reply: SubscribeReply| reply.events.cursor)
            }
        };
        self.last_seq = self.last_seq.max(seq);
        self.head.clear();
    }

    /// Then nothing more can be said on the connection.
    pub fn is_mid_line(&self) -> bool {
        !self.head.is_empty()
    }

    /// The last line of a stream.
    pub fn farewell(&self) -> Option<Vec<u8>> {
        let warning =
            DeliveryWarning { reason: DeliveryWarning::VM_LOST.into(), ..Default::default() };
        let mut line = Vec::new();
        Event::new(self.last_seq? + 1, unix_time(), None, EventKind::Delivery(warning))
            .write_line(&mut line);
        line.push(b'\n');
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TOLD: &str = concat!(
        r#"{"version":1,"status":"ok","events":{"token":"t","cursor":7}}"#,
        "\n  ",
        r#"{"version":1,"status":"ok","result":{"events":[{"seq":99}]}}"#,
        "\n",
        r#"{"seq":12,"ts":1.5,"pid":1,"type":"stdout","data":{"text":"a"}}"#,
        "\n ",
    );

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_does_not_matter_where_reads_end(size in 1..TOLD.len()) {
            let mut ledger = Ledger::default();
            ledger.note_asked(b"a\nb\nc\n");
            TOLD.as_bytes().chunks(size).for_each(|piece| ledger.note_told(piece));
            prop_assert_eq!(ledger, Ledger { unanswered: 1, last_seq: Some(12), head: Vec::new() });
        }
    }
}
