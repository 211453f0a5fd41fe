//! The loop on the target's thread: answer requests, let the target run, pass its events on.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TryRecvError};
use std::time::{Duration, Instant};

use hsx_protocol::{Event, EventKind, Reply, Request, Result};

use crate::event_queue::EventQueue;
use crate::handles::Handles;
use crate::{Activity, BreakpointTable, Connector, Target, TargetEvent};

/// All that crosses to the target's thread.
pub(crate) enum Mail {
    Subscribe(Subscriber),
    Call(Box<Request>, SyncSender<Result<Reply>>),
    /// An event queue has drained or closed.
    Wake,
}

/// Waits like `recv_timeout`, but stays awake for a moment first. Requests come in bursts, and
/// waking a thread takes longer than answering one.
pub(crate) fn receive<T>(
    channel: &Receiver<T>,
    patience: Duration,
) -> std::result::Result<T, RecvTimeoutError> {
    const AWAKE: Duration = Duration::from_micros(100);
    let start = Instant::now();
    loop {
        match channel.try_recv() {
            Ok(message) => return Ok(message),
            Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
            Err(TryRecvError::Empty) if patience.is_zero() => {
                return Err(RecvTimeoutError::Timeout);
            }
            Err(TryRecvError::Empty) if start.elapsed() < AWAKE => std::thread::yield_now(),
            Err(TryRecvError::Empty) => {
                return channel.recv_timeout(patience.saturating_sub(AWAKE));
            }
        }
    }
}

/// The engine's end of a queue. However the engine ends, a waiting client learns of it.
pub(crate) struct Subscriber(pub Arc<EventQueue>);

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// It borrows the target for each call instead of owning it, so that an interpreter which cannot
/// run in slices can call [`Engine::attend`] from inside its own hook.
pub struct Engine {
    inbox: Receiver<Mail>,
    subscribers: Vec<Subscriber>,
    last_seq: u64,
    pub(crate) handles: Handles,
    pub(crate) breakpoints: BreakpointTable,
}

impl Engine {
    pub fn new() -> (Self, Connector) {
        let (sender, inbox) = mpsc::channel();
        let (subscribers, handles, breakpoints) = Default::default();
        (Self { inbox, subscribers, last_seq: 0, handles, breakpoints }, Connector::new(sender))
    }

    /// Runs the target in slices until no client is left and none can come.
    pub fn serve(&mut self, target: &mut dyn Target) {
        let mut patience = Duration::ZERO;
        while self.attend(target, patience) {
            let is_held = self.subscribers.iter().any(|subscriber| subscriber.0.holds_target());
            let activity =
                if is_held { Activity::Idle } else { target.advance(&mut self.breakpoints) };
            self.breakpoints.clear_retired(target);
            self.publish(target.take_events());
            patience = match activity {
                Activity::Busy => Duration::ZERO,
                Activity::Waiting(duration) => duration,
                Activity::Idle => Duration::MAX,
            };
        }
    }

    /// Waits up to `patience` for mail, and deals with one piece. Tells whether more can come.
    pub fn attend(&mut self, target: &mut dyn Target, patience: Duration) -> bool {
        match receive(&self.inbox, patience) {
            Ok(Mail::Subscribe(subscriber)) => self.subscribers.push(subscriber),
            Ok(Mail::Call(request, reply_to)) => {
                let reply = self.answer(target, *request);
                self.publish(target.take_events());
                // A client that has gone needs no reply.
                let _ = reply_to.send(reply);
            }
            Ok(Mail::Wake) => self.subscribers.retain(|subscriber| !subscriber.0.is_closed()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return false,
        }
        true
    }

    pub(crate) fn publish(&mut self, happened: Vec<TargetEvent>) {
        if happened.is_empty() {
            return;
        }
        let mut events = Vec::with_capacity(happened.len());
        for (pid, kind) in happened {
            if matches!(kind, EventKind::Resumed | EventKind::TaskEnded { .. }) {
                self.handles.expire(pid);
            }
            self.last_seq += 1;
            events.push(Event { seq: self.last_seq, pid, kind });
        }
        self.subscribers.iter().for_each(|subscriber| subscriber.0.extend(&events));
    }
}
