//! Messages in order, counted in bytes.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Moment, Pid};

/// What a message costs beyond its payload.
pub(super) const HEADER_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    #[serde(serialize_with = "as_bytes", deserialize_with = "from_bytes")]
    pub payload: Arc<[u8]>,
    pub flags: u16,
    pub channel: u16,
    pub sender: Pid,
    /// Just before the instruction or the input that sent it.
    pub sent: Moment,
}

fn as_bytes<S: Serializer>(payload: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(payload)
}

fn from_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
    serde_bytes::deserialize::<Vec<u8>, D>(deserializer).map(Arc::from)
}

impl Message {
    pub const STDOUT: u16 = 1;
    pub const STDERR: u16 = 2;
    /// The receiver has missed an earlier message.
    pub const OVERRUN: u16 = 8;

    pub fn new(sender: Pid, payload: &[u8]) -> Self {
        Self { payload: payload.into(), flags: 0, channel: 0, sender, sent: Moment::default() }
    }

    pub(crate) fn cost(&self) -> usize {
        self.payload.len() + HEADER_BYTES
    }
}

/// Messages are numbered from 0 in the order pushed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    messages: VecDeque<Message>,
    head: u64,
    bytes: usize,
}

impl Queue {
    /// Oldest first.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = &Message> {
        self.messages.iter()
    }

    pub fn bytes_used(&self) -> usize {
        self.bytes
    }

    /// The number of the oldest message.
    pub fn head(&self) -> u64 {
        self.head
    }

    /// The number that the next message will get.
    pub fn end(&self) -> u64 {
        self.head + self.messages.len() as u64
    }

    pub(super) fn is_consistent(&self) -> bool {
        self.head < crate::timeline::MAX_COUNT
            && self.bytes == self.messages.iter().map(Message::cost).sum::<usize>()
    }

    pub(super) fn get(&self, number: u64) -> Option<&Message> {
        self.messages.get(number.checked_sub(self.head)? as usize)
    }

    pub(super) fn push(&mut self, message: Message) {
        self.bytes += message.cost();
        self.messages.push_back(message);
    }

    pub(super) fn pop(&mut self) -> Option<Message> {
        let message = self.messages.pop_front()?;
        self.head += 1;
        self.bytes -= message.cost();
        Some(message)
    }

    /// Drops the oldest messages until at most `bytes` are used, and gives them with their numbers.
    pub(super) fn shrink_to(&mut self, bytes: usize) -> Vec<(u64, Message)> {
        let mut dropped = Vec::new();
        while self.bytes > bytes {
            dropped.extend(Some(self.head).zip(self.pop()));
        }
        dropped
    }
}
