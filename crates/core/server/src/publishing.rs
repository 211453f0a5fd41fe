//! From the target's events to the subscribers' streams, and what is due when.

use std::time::{Duration, Instant};

use hsx_engine::{Audience, Demand, Owner, ROUTINE_EVENTS};
use hsx_protocol::{Event, EventKind, Pid, unix_time};

use crate::connection::ConnectionId;
use crate::feed::Verdict;
use crate::journal::{Level, Note};
use crate::service::Service;
use crate::sessions::Session;

/// A host stands still while its session lasts, so a client that has lost its stream gets only this
/// long to come back.
const GRACE: Duration = Duration::from_millis(500);

/// What the log says of an event, if anything.
fn noteworthy(event: &Event) -> Option<Note> {
    let pid = event.pid.unwrap_or(0);
    let note = match &event.kind {
        EventKind::TaskState(change) => match change.reason.as_deref()? {
            reason @ ("loaded" | "killed" | "returned") => {
                Note::new(Level::Info, format!("task {pid} {reason}"))
            }
            _ => return None,
        },
        EventKind::VmError(fault) => Note::new(
            Level::Warning,
            format!("task {pid} faulted with {} at {:#06x}", fault.error, fault.pc),
        ),
        EventKind::DebugBreak(stop) => {
            Note::new(Level::Debug, format!("task {pid} stopped at {:#06x}", stop.pc))
        }
        EventKind::Warning { message } => Note::new(Level::Warning, message),
        _ => return None,
    };
    Some(note.with("pid", event.pid).with("event", serde_json::to_value(event).ok()?))
}

impl Service<'_> {
    /// Numbers an event, and queues it for those who take it.
    pub fn announce(&mut self, ts: f64, pid: Option<Pid>, kind: EventKind) {
        let logged = self.history.record(ts, pid, kind);
        self.sessions.visit_subscribers(|Session { feed, tasks, .. }| {
            if let Some(feed) =
                feed.as_mut().filter(|feed| feed.filter.admits(&logged.event, tasks))
            {
                feed.take(logged.clone(), tasks);
            }
        });
        self.steps.values_mut().for_each(|step| step.witness(&logged));
        noteworthy(&logged.event).into_iter().for_each(|note| self.log(note));
    }

    /// Passes on what has happened in the target, and answers the steps that are over.
    pub fn publish(&mut self) {
        loop {
            let events = self.engine.take_events(self.target);
            if events.is_empty() {
                break;
            }
            let (ts, mut killed) = (unix_time(), Vec::new());
            for (pid, kind) in events {
                killed.extend(
                    pid.filter(|_| matches!(kind, EventKind::TaskEnded { exit_code: None, .. })),
                );
                self.announce(ts, pid, kind);
            }
            killed.into_iter().for_each(|pid| self.forget_task(pid));
        }
        let omitted = self.target.node().map(|node| node.tasks_with_omitted_events());
        if let Some(pids) = omitted.filter(|pids| !pids.is_empty()) {
            self.history.note_omission(ROUTINE_EVENTS, pids);
        }
        self.answer_finished_steps();
    }

    /// Tells the machine which events are wanted, and which tasks have to wait for their subscribers.
    pub fn state_demand(&mut self) {
        let mut demand = Demand::default();
        self.sessions.visit_subscribers(|Session { feed, tasks, .. }| {
            let Some(feed) = feed else { return };
            demand.events = demand.events.union(feed.filter.types);
            demand.held.extend(tasks.locked.iter().filter(|_| feed.holds_its_tasks));
        });
        demand.held.sort_unstable();
        if let Some(node) = self.target.node() {
            node.set_demand(demand);
        } else if let Some(part) = self.target.concurrent() {
            let mut audience = Audience { held: demand.held, ..Audience::default() };
            for Session { tasks, is_observer, .. } in self.sessions.iter() {
                audience.followed.extend(&tasks.attached);
                audience.debugged.extend(tasks.attached.iter().filter(|_| !is_observer));
            }
            part.set_audience(&audience);
        }
    }

    /// Events go first, so that whoever hears of a reply can already read the events that it caused.
    pub fn send(&mut self) {
        self.sessions.visit_subscribers(|Session { feed, tasks, .. }| {
            let Some(feed) = feed else { return };
            if let Some(stream) = feed.stream.and_then(|id| self.connections.get_mut(&id)) {
                feed.send(stream);
            }
            feed.shed(tasks);
        });
        for id in self.unflushed.drain(..) {
            self.connections.get_mut(&id).into_iter().for_each(|connection| connection.flush());
        }
    }

    /// Ends a session's subscription, and tells whether it had one.
    pub fn end_feed(&mut self, session: Owner) -> bool {
        let Some(mut feed) =
            self.sessions.get_mut(Some(session)).ok().and_then(|session| session.feed.take())
        else {
            return false;
        };
        if let Some(stream) = feed.stream.and_then(|id| self.connections.get_mut(&id)) {
            feed.send(stream);
            stream.close_soon();
        }
        true
    }

    pub fn connection_closed(&mut self, id: ConnectionId, was_stream: bool) {
        let is_host = self.target.concurrent().is_some();
        let lose_stream = |session: &mut Session| {
            if is_host && session.feed.as_ref().is_some_and(|feed| feed.stream == Some(id)) {
                session.given_up_at = Some(Instant::now() + GRACE);
            }
            // One that acks pace waits for its client to come back.
            session.feed.take_if(|feed| {
                feed.stream.take_if(|stream| *stream == id).is_some() && feed.overflow.is_none()
            });
        };
        if was_stream {
            self.sessions.visit_subscribers(lose_stream);
        }
        self.cancel_steps_of(id);
    }

    /// Does what has become due, and gives the time of the next such thing.
    pub fn keep_time(&mut self, now: Instant) -> Option<Instant> {
        self.refresh_stepping_sessions();
        let (expired, mut cut_off) = (self.sessions.expired(now), Vec::new());
        self.sessions.visit_subscribers(|session| {
            let Some(feed) = &mut session.feed else { return };
            match feed.judge(now) {
                Verdict::Fine => {}
                Verdict::Slow => feed
                    .take(feed.reproach("slow_consumer", self.history.next_seq()), &session.tasks),
                Verdict::CutOff => cut_off.push(session.number),
            }
        });
        cut_off.into_iter().for_each(|session| self.cut_off(session));
        expired.into_iter().for_each(|session| self.close_session(session, "expired"));

        self.save_values_if_due(now);
        let mut due = self.sessions.first_expiry().into_iter().chain(self.values_due).min();
        self.sessions.visit_subscribers(|session| {
            due = due.into_iter().chain(session.feed.as_ref().and_then(|feed| feed.due())).min();
        });
        due
    }

    fn cut_off(&mut self, number: Owner) {
        let Ok(session) = self.sessions.get_mut(Some(number)) else { return };
        let (tag, Some(mut feed)) = (session.tag(), session.feed.take()) else { return };
        // A paced client resumes from the last event that it got, which must not seem to be this one.
        if let Some(stream) = feed.stream.and_then(|id| self.connections.get_mut(&id)) {
            if feed.overflow.is_none() {
                feed.send(stream);
                stream.outbox.extend(
                    [feed.reproach("slow_consumer_drop", self.history.next_seq()).line(), b"\n"]
                        .concat(),
                );
                stream.flush();
            }
            stream.close_soon();
        }
        self.has_released = true;
        self.log(
            Note::new(Level::Warning, "a subscriber fell too far behind, and was cut off")
                .by(Some(tag)),
        );
    }
}
