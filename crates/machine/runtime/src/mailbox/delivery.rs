//! One mailbox: who gets which message in plain, fan-out and tapped use.

use std::collections::BTreeMap;

use hsx_image::metadata::mailbox_mode::{FANOUT, FANOUT_BLOCK};
use serde::{Deserialize, Serialize};

use super::queue::HEADER_BYTES;
use super::recent::Recent;
use super::{Address, Endpoint, Failure, MailboxId, Message, Queue};
use crate::{Micros, Pid};

const DEFAULT_CAPACITY: u16 = 64;
const SECOND: Micros = 1_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mailbox {
    pub id: MailboxId,
    pub address: Address,
    /// In bytes.
    pub capacity: u16,
    pub mode: u16,
    pub queue: Queue,
    #[serde(skip)]
    pub recent: Recent,
    /// First come, first served.
    pub waiters: Vec<Pid>,
    ports: BTreeMap<Endpoint, Port>,
    /// In fan-out, the number of the next message for the host.
    host_cursor: u64,
}

/// What making room for a message has cost.
#[derive(Default)]
pub(crate) struct Losses {
    /// With their numbers.
    pub dropped: Vec<(u64, Message)>,
    pub limited_taps: Vec<Endpoint>,
}

/// What the mailbox knows about one handle.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Port {
    /// In fan-out, the number of the next message for it.
    cursor: u64,
    is_sender: bool,
    has_missed: bool,
    tap: Option<Tap>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Tap {
    copies: Queue,
    has_missed: bool,
    second_started: Micros,
    copies_this_second: u32,
}

impl Port {
    /// Whether a fan-out mailbox keeps messages for it.
    fn is_reader(&self) -> bool {
        !self.is_sender && self.tap.is_none()
    }
}

impl Tap {
    /// Tells whether the rate allowed it.
    fn copy(&mut self, message: &Message, capacity: usize, now: Micros, rate: Option<u32>) -> bool {
        if now.saturating_sub(self.second_started) >= SECOND {
            (self.second_started, self.copies_this_second) = (now, 0);
        }
        self.copies_this_second = self.copies_this_second.saturating_add(1);
        if rate.is_some_and(|rate| self.copies_this_second > rate) {
            self.has_missed = true;
            return false;
        }
        self.has_missed |= !self.copies.shrink_to(capacity - message.cost()).is_empty();
        self.copies.push(message.clone());
        true
    }
}

fn flag_overrun(mut message: Message, has_missed: &mut bool) -> Message {
    if std::mem::take(has_missed) {
        message.flags |= Message::OVERRUN;
    }
    message
}

impl Mailbox {
    pub(super) fn new(id: MailboxId, address: Address) -> Self {
        let (queue, recent, waiters, ports) = Default::default();
        Self {
            id,
            address,
            capacity: DEFAULT_CAPACITY,
            mode: 0,
            queue,
            recent,
            waiters,
            ports,
            host_cursor: 0,
        }
    }

    /// Each handle that taps it, with the copies that it has yet to read.
    pub fn taps(&self) -> impl Iterator<Item = (Endpoint, &Queue)> {
        self.ports
            .iter()
            .filter_map(|(endpoint, port)| Some((*endpoint, &port.tap.as_ref()?.copies)))
    }

    /// How many handles a fan-out mailbox keeps its messages for.
    pub fn reader_count(&self) -> usize {
        self.ports.values().filter(|port| port.is_reader()).count()
    }

    /// The longest payload that fits now.
    pub fn room(&self) -> usize {
        usize::from(self.capacity).saturating_sub(self.queue.bytes_used() + HEADER_BYTES)
    }

    pub fn is_fanout(&self) -> bool {
        self.mode & FANOUT != 0
    }

    /// 0 leaves a setting alone.
    pub(super) fn configure(&mut self, capacity: u16, mode: u16) {
        if capacity != 0 {
            self.capacity = capacity;
            self.drop_down_to(capacity.into());
        }
        if mode != 0 {
            self.mode = mode;
            for port in self.ports.values_mut() {
                *port = Port { cursor: self.queue.end(), tap: port.tap.take(), ..Port::default() };
            }
            self.free_what_all_have_read();
        }
    }

    pub(super) fn attach(&mut self, endpoint: Endpoint) {
        self.ports.insert(endpoint, Port { cursor: self.queue.end(), ..Port::default() });
    }

    pub(super) fn detach(&mut self, endpoint: Endpoint) {
        self.ports.remove(&endpoint);
        self.free_what_all_have_read();
    }

    pub(super) fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.ports.keys()
    }

    pub(super) fn set_tap(&mut self, endpoint: Endpoint, on: bool) {
        if let Some(port) = self.ports.get_mut(&endpoint) {
            port.tap = on.then(|| port.tap.take().unwrap_or_default());
        }
        self.free_what_all_have_read();
    }

    /// `from` is `None` for the host, which has no handle.
    pub(super) fn send(
        &mut self,
        from: Option<Endpoint>,
        message: Message,
        now: Micros,
        tap_rate: Option<u32>,
    ) -> Result<Losses, Failure> {
        let mut losses = Losses::default();
        if let Some(port) = from.and_then(|endpoint| self.ports.get_mut(&endpoint)) {
            port.is_sender = true;
        }
        self.free_what_all_have_read();
        if message.payload.is_empty() {
            return Ok(losses);
        }
        let capacity = usize::from(self.capacity);
        let others_may_use = capacity.checked_sub(message.cost()).ok_or(Failure::TooLarge)?;
        if self.is_fanout() && self.mode & FANOUT_BLOCK == 0 {
            losses.dropped = self.drop_down_to(others_may_use);
        } else if self.queue.bytes_used() > others_may_use {
            return Err(Failure::WouldBlock);
        }
        for (endpoint, port) in &mut self.ports {
            if port.tap.as_mut().is_some_and(|tap| !tap.copy(&message, capacity, now, tap_rate)) {
                losses.limited_taps.push(*endpoint);
            }
        }
        self.recent.note(&message);
        self.queue.push(message);
        Ok(losses)
    }

    pub(crate) fn take_for_host(&mut self) -> Option<Message> {
        if !self.is_fanout() {
            return self.queue.pop();
        }
        let number = self.host_cursor.max(self.queue.head());
        let message = self.queue.get(number)?.clone();
        self.host_cursor = number + 1;
        while self.reader_count() == 0 && self.queue.head() <= number && self.queue.pop().is_some()
        {
        }
        Some(message)
    }

    pub(super) fn receive(&mut self, endpoint: Endpoint) -> Option<Message> {
        let is_fanout = self.is_fanout();
        let port = self.ports.get_mut(&endpoint)?;
        if let Some(tap) = &mut port.tap {
            return Some(flag_overrun(tap.copies.pop()?, &mut tap.has_missed));
        }
        let number = port.cursor.max(self.queue.head());
        let message = if is_fanout { self.queue.get(number)?.clone() } else { self.queue.pop()? };
        (port.cursor, port.is_sender) = (number + 1, false);
        let message = flag_overrun(message, &mut port.has_missed);
        self.free_what_all_have_read();
        Some(message)
    }

    /// The message in the main queue that `endpoint` would get next.
    pub fn next_for(&self, endpoint: Endpoint) -> Option<&Message> {
        let cursor = if self.is_fanout() { self.ports.get(&endpoint)?.cursor } else { 0 };
        self.queue.get(cursor.max(self.queue.head()))
    }

    fn drop_down_to(&mut self, bytes: usize) -> Vec<(u64, Message)> {
        let dropped = self.queue.shrink_to(bytes);
        if !dropped.is_empty() && self.is_fanout() {
            for port in self.ports.values_mut().filter(|port| port.is_reader()) {
                port.has_missed |= port.cursor < self.queue.head();
            }
        }
        dropped
    }

    fn free_what_all_have_read(&mut self) {
        if !self.is_fanout() {
            return;
        }
        let readers = self.ports.values().filter(|port| port.is_reader());
        let slowest = readers.map(|port| port.cursor).min().unwrap_or(0);
        while self.queue.head() < slowest && self.queue.pop().is_some() {}
    }
}
