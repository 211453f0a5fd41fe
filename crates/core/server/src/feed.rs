//! One subscriber's queue, and what happens when it falls behind.
//!
//! An event passes through `waiting`, perhaps `spared`, and then is sent. When too many wait, the
//! oldest either becomes part of a gap or, if it must not be lost, is spared.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use hsx_protocol::v1::{Backlog, DeliveryWarning, Overflow};
use hsx_protocol::{Event, EventKind, unix_time};

use crate::connection::{Connection, ConnectionId};
use crate::filter::Filter;
use crate::history::{Events, Logged};
use crate::sessions::Tasks;

/// Of the waiting events, and of those that are sent and not acked.
const MAX_BYTES: usize = 1 << 20;
/// A subscriber that has this much which cannot be dropped is cut off.
const MAX_SPARED: usize = 16_384;
const MAX_SPARED_BYTES: usize = 16 << 20;
/// How long a subscriber may leave its events without any ack before it counts as slow.
const GRACE: Duration = Duration::from_secs(1);
const BETWEEN_WARNINGS: Duration = Duration::from_millis(500);

enum Spared {
    Event(Rc<Logged>),
    Gap { first: u64, last: u64, count: u64 },
}

/// What has been sent and not acked.
enum Unacked {
    /// Version 1: acks hold nothing back, so only the numbers are kept. The oldest are just counted.
    Numbers { newest: VecDeque<u64>, older: u64 },
    /// With `overflow`: a full window holds back the rest, and is sent again on a new stream.
    Window(Events),
}

pub enum Verdict {
    Fine,
    Slow,
    CutOff,
}

pub struct Feed {
    pub token: String,
    pub filter: Filter,
    pub overflow: Option<Overflow>,
    pub stream: Option<ConnectionId>,
    limit: usize,
    waiting: Events,
    spared: VecDeque<Spared>,
    spared_weight: usize,
    unacked: Unacked,
    /// In lossless mode: the numbers and weights of its own tasks' events that it has not acked.
    owed: VecDeque<(u64, usize)>,
    owed_weight: usize,
    pub holds_its_tasks: bool,
    pub last_taken: u64,
    pub last_ack: u64,
    high_water: u64,
    drops: u64,
    /// Since when it has had events pending and acked none.
    silent_since: Instant,
    warned_at: Option<Instant>,
}

impl Feed {
    pub fn new(filter: Filter, overflow: Option<Overflow>, limit: usize, start: u64) -> Self {
        let (waiting, spared, spared_weight, owed, owed_weight, high_water, drops) =
            Default::default();
        let unacked = match overflow {
            Some(_) => Unacked::Window(Events::default()),
            None => Unacked::Numbers { newest: VecDeque::new(), older: 0 },
        };
        Self {
            token: uuid::Uuid::new_v4().to_string(),
            filter,
            overflow,
            stream: None,
            limit,
            waiting,
            spared,
            spared_weight,
            unacked,
            owed,
            owed_weight,
            holds_its_tasks: false,
            last_taken: 0,
            last_ack: start,
            high_water,
            drops,
            silent_since: Instant::now(),
            warned_at: None,
        }
    }

    fn pending(&self) -> u64 {
        let sent = match &self.unacked {
            Unacked::Numbers { newest, older } => newest.len() as u64 + older,
            Unacked::Window(events) => events.len() as u64,
        };
        sent + (self.waiting.len() + self.spared.len()) as u64
    }

    pub fn backlog(&self) -> Backlog {
        Backlog { pending: self.pending(), high_water: self.high_water, drops: self.drops }
    }

    fn is_owed(&self, event: &Event, tasks: &Tasks) -> bool {
        self.overflow == Some(Overflow::Lossless)
            && event.pid.is_some_and(|pid| tasks.locked.contains(&pid))
    }

    pub fn take(&mut self, logged: Rc<Logged>, tasks: &Tasks) {
        if self.pending() == 0 {
            self.silent_since = Instant::now();
        }
        self.last_taken = logged.event.seq;
        if self.is_owed(&logged.event, tasks) {
            self.owed.push_back((logged.event.seq, logged.weight()));
            self.owed_weight += logged.weight();
            self.holds_its_tasks |= self.owed.len() >= self.limit || self.owed_weight >= MAX_BYTES;
        }
        self.waiting.push(logged);
        self.high_water = self.high_water.max(self.pending());
    }

    /// Events from the history, which do not count against the limit.
    pub fn replay(&mut self, events: Vec<Rc<Logged>>, tasks: &Tasks) {
        events.into_iter().for_each(|logged| self.take(logged, tasks));
        while let Some(logged) = self.waiting.pop() {
            self.spare(logged);
        }
    }

    fn spare(&mut self, logged: Rc<Logged>) {
        self.spared_weight += logged.weight();
        self.spared.push_back(Spared::Event(logged));
    }

    pub fn acknowledge(&mut self, seq: u64) {
        let before = self.pending();
        match &mut self.unacked {
            Unacked::Numbers { newest, older } => {
                while newest.pop_front_if(|sent| *sent <= seq).is_some() {
                    *older = 0;
                }
            }
            Unacked::Window(events) => while events.pop_if(|event| event.seq <= seq).is_some() {},
        }
        while let Some((_, weight)) = self.owed.pop_front_if(|(owed, _)| *owed <= seq) {
            self.owed_weight -= weight;
        }
        self.holds_its_tasks &=
            self.owed.len() > self.limit / 2 || self.owed_weight > MAX_BYTES / 2;
        if self.pending() < before || seq.min(self.last_taken) > self.last_ack {
            self.silent_since = Instant::now();
        }
        self.last_ack = self.last_ack.max(seq);
    }

    /// Makes ready to send again all that follows `seq`. Tells whether it still has that.
    pub fn rewind(&mut self, seq: u64) -> bool {
        if self.overflow.is_none() || seq < self.last_ack {
            return false;
        }
        self.acknowledge(seq);
        if let Unacked::Window(events) = &mut self.unacked {
            let events = std::mem::take(events);
            self.spared_weight += events.weight;
            events
                .after(0)
                .rev()
                .for_each(|logged| self.spared.push_front(Spared::Event(logged.clone())));
        }
        true
    }

    fn next_to_send(&mut self) -> Option<Rc<Logged>> {
        if matches!(&self.unacked, Unacked::Window(sent) if sent.len() >= self.limit || sent.weight >= MAX_BYTES)
        {
            return None;
        }
        match self.spared.pop_front() {
            Some(Spared::Event(logged)) => {
                self.spared_weight -= logged.weight();
                Some(logged)
            }
            // It takes the number of the last event that it stands for, so that numbers keep rising.
            Some(Spared::Gap { first, last, count }) => {
                let gap = DeliveryWarning {
                    dropped_seq: Some(first),
                    count: Some(count),
                    ..self.warning(DeliveryWarning::GAP)
                };
                Some(Logged::new(Event {
                    seq: last,
                    ts: unix_time(),
                    pid: None,
                    kind: EventKind::Delivery(gap),
                }))
            }
            None => self.waiting.pop(),
        }
    }

    /// Sends as much as the stream takes.
    pub fn send(&mut self, stream: &mut Connection) {
        loop {
            while stream.has_room()
                && let Some(logged) = self.next_to_send()
            {
                stream.outbox.extend(logged.line());
                stream.outbox.push(b'\n');
                match &mut self.unacked {
                    Unacked::Window(events) => events.push(logged),
                    Unacked::Numbers { newest, older } => {
                        *older +=
                            u64::from(newest.len() == MAX_SPARED && newest.pop_front().is_some());
                        newest.push_back(logged.event.seq);
                    }
                }
            }
            let was_full = !stream.has_room();
            stream.flush();
            if !was_full || !stream.has_room() {
                return;
            }
        }
    }

    /// Brings what the stream has not taken within the limit.
    pub fn shed(&mut self, tasks: &Tasks) {
        while self.waiting.len() > self.limit || self.waiting.weight > MAX_BYTES {
            let Some(oldest) = self.waiting.pop() else { break };
            if oldest.event.kind.is_vital() || self.is_owed(&oldest.event, tasks) {
                self.spare(oldest);
                continue;
            }
            let seq = oldest.event.seq;
            self.drops += 1;
            match self.spared.back_mut() {
                Some(Spared::Gap { last, count, .. }) => (*last, *count) = (seq, *count + 1),
                _ => self.spared.push_back(Spared::Gap { first: seq, last: seq, count: 1 }),
            }
        }
    }

    /// When a version 1 subscriber that goes on like this has to be judged.
    pub fn due(&self) -> Option<Instant> {
        let is_behind =
            self.overflow.is_none() && self.pending() >= (2 * self.limit as u64).max(64);
        // It is warned again only once there is more to warn of.
        let has_news = self.waiting.len() > 0
            || self.warned_at.is_none_or(|at| at < self.silent_since)
            || self.is_far_behind();
        let next_warning = self.warned_at.map_or(self.silent_since, |at| at + BETWEEN_WARNINGS);
        (is_behind && has_news).then(|| next_warning.max(self.silent_since + GRACE))
    }

    fn is_far_behind(&self) -> bool {
        self.pending() >= (4 * self.limit as u64).max(256)
    }

    pub fn judge(&mut self, now: Instant) -> Verdict {
        let is_due = self.due().is_some_and(|due| due <= now);
        if self.spared.len() > MAX_SPARED
            || self.spared_weight > MAX_SPARED_BYTES
            || is_due && self.is_far_behind()
        {
            return Verdict::CutOff;
        }
        self.warned_at = if is_due { Some(now) } else { self.warned_at };
        if is_due { Verdict::Slow } else { Verdict::Fine }
    }

    fn warning(&self, reason: &str) -> DeliveryWarning {
        DeliveryWarning {
            subscription: self.token.clone(),
            reason: reason.into(),
            drops: self.drops,
            ..Default::default()
        }
    }

    pub fn reproach(&self, reason: &str, seq: u64) -> Rc<Logged> {
        let warning = DeliveryWarning {
            pending: Some(self.pending()),
            high_water: Some(self.high_water),
            ..self.warning(reason)
        };
        Logged::new(Event { seq, ts: unix_time(), pid: None, kind: EventKind::Delivery(warning) })
    }
}
