//! The connection that carries events: reading, acking, and taking up where a lost one left off.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use hsx_protocol::v1::{self, Command, Overflow};
use hsx_protocol::wire::feature;
use hsx_protocol::{Error, ErrorCode, Event, EventKind, EventTypes, Result};
use serde::Deserialize;
use serde_json::json;

use super::Inner;
use super::exchange::Nature;
use super::link::Link;
use super::session::{Standing, Ticket};
use crate::{build, gap_event, lock};

/// An ack goes out after this many events, or this many bytes of them: well within the window.
const PACED_ACKS: (usize, usize) = (256, 128 << 10);
const VERSION_1_ACKS: (usize, usize) = (16, usize::MAX);
/// After this long without an event, an executive with only version 1 is asked what it has not told.
const VERSION_1_SILENCE: Duration = Duration::from_millis(500);

/// A subscription, and what its reader has to be told first.
pub struct Offer {
    link: Link,
    ticket: Ticket,
    is_paced: bool,
    /// The event after which it starts, unless it takes up where the last one left off.
    starts_after: Option<u64>,
    news: Vec<Result<Event>>,
}

#[derive(Default)]
pub struct Stream {
    current: Option<Offer>,
    is_broken: bool,
    ready: VecDeque<Result<Event>>,
    unacked: (usize, usize),
}

/// All that is read of an event of a later version. A reply to an ack does not have it.
#[derive(Deserialize)]
struct Numbered {
    seq: u64,
}

/// A line's number, and its event if that means anything here.
fn read_event(line: &[u8]) -> Option<(u64, Option<Event>)> {
    match Event::from_line(line) {
        Ok(event) => Some((event.seq, Some(event))),
        Err(_) => serde_json::from_slice(line).ok().map(|Numbered { seq }| (seq, None)),
    }
}

impl Inner {
    fn filters(&self, standing: &Standing, since_seq: Option<u64>) -> v1::Filters {
        // Version 1 cannot change a subscription, so it gets all that there is.
        if !standing.has(feature::PACING) {
            return v1::Filters { since_seq, ..Default::default() };
        }
        let types = lock(&self.event_types).unwrap_or_default();
        let categories = Some(types.iter().map(|kind| kind.name().to_owned()).collect());
        v1::Filters {
            categories,
            attached: self.options.only_attached.then_some(true),
            since_seq,
            pid: None,
        }
    }

    /// Subscribes on a new connection, and leaves that for the reader, which may be another thread.
    pub fn offer_stream(
        &self,
        standing: &Standing,
        since_seq: Option<u64>,
        loss: Option<Error>,
    ) -> Result<()> {
        if lock(&self.event_types).is_none() {
            return Ok(());
        }
        let (ticket, is_paced) = (standing.ticket.clone(), standing.has(feature::PACING));
        let overflow = is_paced.then_some(if self.options.is_lossless {
            Overflow::Lossless
        } else {
            Overflow::Gaps
        });
        let mut link = self.new_link()?;
        let mut subscribe = |since_seq| {
            let subscribe =
                v1::Subscribe { filters: Some(self.filters(standing, since_seq)), overflow };
            self.exchange_on(&mut link, &ticket, subscribe.to_json())?
                .decode::<v1::SubscribeReply>()
        };
        let starts_after = match subscribe(since_seq) {
            Err(error) if error.code == ErrorCode::Evicted => Some(subscribe(None)?.events.cursor),
            reply => Some(reply?.events.cursor).filter(|_| since_seq.is_none()),
        };
        let is_first = !self.has_subscribed.swap(true, Ordering::Relaxed);
        starts_after
            .filter(|_| is_first)
            .into_iter()
            .for_each(|seq| self.received.store(seq, Ordering::Relaxed));
        let gap = starts_after.filter(|_| !is_first).map(|seq| Ok(gap_event(seq, None)));

        let mut offered = lock(&self.offered);
        let (earlier_start, mut news) =
            offered.take().map_or((None, Vec::new()), |unread| (unread.starts_after, unread.news));
        news.extend(gap.into_iter().chain(loss.map(Err)));
        *offered = Some(Offer {
            link,
            ticket,
            is_paced,
            starts_after: starts_after.or(earlier_start),
            news,
        });
        Ok(())
    }

    pub fn add_event_types(&self, types: EventTypes) -> Result<()> {
        let standing = lock(&self.standing);
        let earlier = *lock(&self.event_types);
        let wanted = earlier.unwrap_or(EventTypes::DEBUGGING).union(types);
        *lock(&self.event_types) = Some(wanted);
        if earlier.is_none() {
            return self
                .offer_stream(&standing, None, None)
                .inspect_err(|_| *lock(&self.event_types) = None);
        }
        if earlier == Some(wanted) || !standing.has(feature::PACING) {
            return Ok(());
        }
        let refilter = v1::Refilter { filters: self.filters(&standing, None) };
        drop(standing);
        match self.exchange(refilter.to_json(), Nature::Reads)?.error() {
            // It has been cut off, and the next subscription gets the new filter.
            Some(error) if error.code == ErrorCode::SessionRequired => Ok(()),
            error => error.map_or(Ok(()), Err),
        }
    }

    pub fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        let (start, mut stream) = (Instant::now(), lock(&self.stream));
        loop {
            if let Some(offer) = lock(&self.offered).take() {
                self.take_up(&mut stream, offer);
            }
            if let Some(ready) = stream.ready.pop_front() {
                return ready.map(Some);
            }
            let Stream { current: Some(Offer { link, .. }), is_broken: false, .. } = &mut *stream
            else {
                self.mend(&stream)?;
                continue;
            };
            let received = self.received.load(Ordering::Relaxed);
            let is_owed = received < self.promised.load(Ordering::Relaxed);
            let patience = if is_owed { timeout.max(self.options.timeout) } else { timeout };
            let (left, has_debug) =
                (patience.saturating_sub(start.elapsed()), self.has_debug.load(Ordering::Relaxed));
            let line =
                match link.read_line(if has_debug { left } else { left.min(VERSION_1_SILENCE) }) {
                    Ok(Some(line)) => line,
                    Ok(None) if !has_debug && left > VERSION_1_SILENCE => {
                        self.untold_return(received)
                            .into_iter()
                            .for_each(|event| self.interpret(&mut stream, event));
                        continue;
                    }
                    Ok(None) => return Ok(None),
                    Err(_) => {
                        stream.is_broken = true;
                        continue;
                    }
                };
            let length = line.len();
            let Some((seq, event)) = read_event(line).filter(|(seq, _)| *seq > received) else {
                continue;
            };
            self.received.store(seq, Ordering::Relaxed);
            self.acknowledge(&mut stream, seq, length);
            let Some(event) = event else { continue };
            if let (EventKind::TaskEnded { exit_code: None, .. }, Some(pid)) =
                (&event.kind, event.pid)
            {
                self.note_attachment(pid, false);
            }
            if has_debug {
                return Ok(Some(event));
            }
            self.interpret(&mut stream, event);
        }
    }

    /// Queues an event of version 1, and after it the `debug.*` events that it amounts to.
    fn interpret(&self, stream: &mut Stream, event: Event) {
        let Event { seq, ts, pid, .. } = event;
        if pid.is_some_and(|pid| !self.is_followed(pid)) {
            return;
        }
        let meanings = self.meanings_of(&event).into_iter().map(|(kind, data)| {
            build(json!({"seq": seq, "ts": ts, "pid": pid, "type": kind, "data": data}))
        });
        stream.ready.extend([Ok(event)].into_iter().chain(meanings));
    }

    fn take_up(&self, stream: &mut Stream, mut offer: Offer) {
        offer.starts_after.into_iter().for_each(|seq| self.received.store(seq, Ordering::Relaxed));
        stream.ready.extend(offer.news.drain(..));
        (stream.current, stream.is_broken, stream.unacked) = (Some(offer), false, (0, 0));
    }

    /// Brings about an offer.
    fn mend(&self, stream: &Stream) -> Result<()> {
        let Some(broken) = &stream.current else {
            return self.add_event_types(EventTypes::default());
        };
        let ticket = self.ticket()?;
        let standing = lock(&self.standing);
        if standing.ticket != broken.ticket && lock(&self.offered).is_some() {
            return Ok(());
        }
        self.is_broken.store(true, Ordering::Relaxed);
        let mut attempts = self.options.delays();
        let outcome = loop {
            match (
                self.offer_stream(&standing, Some(self.received.load(Ordering::Relaxed)), None),
                attempts.next(),
            ) {
                // Something takes connections and drops them, as a proxy without its server does.
                (Err(error), Some(delay))
                    if error.code == ErrorCode::Disconnected
                        && self.state() == super::ConnectionState::Connected =>
                {
                    self.back_off(delay)
                }
                (outcome, _) => break outcome,
            }
        };
        drop(standing);
        match outcome {
            Err(error) if error.code == ErrorCode::SessionRequired => {
                self.ticket().and_then(|_| self.renew_session(&ticket))
            }
            outcome => outcome,
        }
    }

    fn acknowledge(&self, stream: &mut Stream, seq: u64, length: usize) {
        let Some(Offer { link, ticket, is_paced, .. }) = &mut stream.current else { return };
        let (events, bytes) = if *is_paced { PACED_ACKS } else { VERSION_1_ACKS };
        stream.unacked = (stream.unacked.0 + 1, stream.unacked.1 + length);
        if stream.unacked.0 < events && stream.unacked.1 < bytes {
            return;
        }
        stream.unacked = (0, 0);
        let ack = v1::Acknowledge { seq }.to_json();
        // A lost ack is made up for by the next, and a lost connection shows when it is read.
        if *is_paced {
            let _ = self.stamp(ticket, ack).map(|(line, _)| link.send(&line));
        } else {
            let _ = self.exchange_as(ticket, ack, Nature::Reads);
        }
    }
}
