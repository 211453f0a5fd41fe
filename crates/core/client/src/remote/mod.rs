//! A session with an executive, over TCP.
//!
//! Requests travel on connections of their own, and each caller reads its own reply. Events come on
//! one more connection. The only thread is the one for keepalives.

mod dial;
mod exchange;
mod link;
mod options;
mod session;
mod stream;
mod upload;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::time::Duration;

use hsx_protocol::v1::{self, Access, Command};
use hsx_protocol::wire::{DebugReply, feature};
use hsx_protocol::*;
use serde_json::{Map, Value};

use crate::fallback::Fallback;
use crate::lock;
use exchange::{Answer, Nature, garbled, observers_only_read, out_of_reach};
use link::Link;
pub use options::{ConnectionState, Options};
use session::Standing;
use stream::{Offer, Stream};

/// A session with an executive. [`Client::remote`](crate::Client::remote) gives it.
///
/// After a lost connection it connects again, repeats a request that only reads, and goes on with
/// the event after the last one that it had. A request that changes something is never sent twice:
/// if its reply is lost, the error is [`ErrorCode::Uncertain`].
///
/// If the session itself has ended, a new one is opened, without locks. Subscribers then get a gap.
#[derive(Clone)]
pub struct Remote(Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) options: Options,
    state: Mutex<ConnectionState>,
    state_changed: Condvar,
    has_connected: AtomicBool,
    /// A connection has been lost since the last new one.
    is_broken: AtomicBool,
    idle: Mutex<Vec<Link>>,
    last_id: AtomicU64,

    standing: Mutex<Standing>,
    has_debug: AtomicBool,
    /// The keepalive thread ends when this is dropped.
    keeps_alive: Mutex<Option<mpsc::Sender<()>>>,

    /// `None` until somebody wants events.
    event_types: Mutex<Option<EventTypes>>,
    has_subscribed: AtomicBool,
    offered: Mutex<Option<Offer>>,
    stream: Mutex<Stream>,
    /// The newest event that has been read, and the newest that a reply has said is coming.
    received: AtomicU64,
    promised: AtomicU64,
    renewals: AtomicU64,

    /// Each file that has been uploaded, with a hash of what it held.
    sent: Mutex<BTreeMap<PathBuf, u64>>,

    pub(crate) fallback: Mutex<Fallback>,
    /// Taken by the thread that holds the clock.
    pub(crate) clock_turn: Mutex<()>,
}

impl Inner {
    fn state(&self) -> ConnectionState {
        lock(&self.state).clone()
    }

    fn set_state(&self, new: ConnectionState) {
        let mut state = lock(&self.state);
        if *state != new && *state != ConnectionState::Closed {
            *state = new;
            (self.options.on_state)(&state);
            self.state_changed.notify_all();
        }
    }

    /// Before another attempt to connect, unless the session is closed meanwhile.
    fn back_off(&self, delay: Duration) {
        let is_open = |state: &mut ConnectionState| *state != ConnectionState::Closed;
        drop(self.state_changed.wait_timeout_while(lock(&self.state), delay, is_open));
    }

    fn ask(&self, mut request: Map<String, Value>, access: Access, runs: bool) -> Result<Answer> {
        // An executive with only version 1 would not hold an observer to its word.
        if self.options.is_observer
            && matches!(access, Access::Shared | Access::Write)
            && !self.has(feature::OBSERVER)
        {
            return Err(observers_only_read());
        }
        self.send_files_of(&mut request)?;
        let nature = match access {
            Access::Read | Access::LockedRead => Nature::Reads,
            _ if runs => Nature::Runs,
            _ => Nature::Changes,
        };
        self.exchange(request, nature)
    }

    fn raw(&self, request: Map<String, Value>) -> Result<Answer> {
        let routed = v1::route(&v1::word(&request, "cmd"), &request).ok();
        let (access, runs) =
            routed.map_or((Access::Shared, false), |routed| (routed.access(), routed.runs()));
        self.ask(request, access, runs)
    }

    pub(crate) fn request<C: Command>(&self, command: C) -> Result<C::Reply> {
        self.raw(command.to_json())?.decode()
    }

    pub(crate) fn attached(&self) -> Vec<Pid> {
        lock(&self.standing).described.attached.clone()
    }

    pub(crate) fn is_followed(&self, pid: Pid) -> bool {
        !self.options.only_attached || self.attached().contains(&pid)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("options", self.options()).finish_non_exhaustive()
    }
}

impl Remote {
    pub(crate) fn connect(mut options: Options) -> Result<Self> {
        let first = Link::connect(&options).map_err(|why| out_of_reach(&options, why))?;
        options.is_observer |= first.is_read_only();
        let inner = Arc::new(Inner {
            event_types: Mutex::new(options.wants_events.then_some(EventTypes::DEBUGGING)),
            options,
            state: Mutex::new(ConnectionState::Disconnected),
            state_changed: Condvar::new(),
            has_connected: Default::default(),
            is_broken: Default::default(),
            idle: vec![first].into(),
            last_id: Default::default(),
            standing: Default::default(),
            has_debug: Default::default(),
            keeps_alive: Default::default(),
            has_subscribed: Default::default(),
            offered: Default::default(),
            stream: Default::default(),
            received: Default::default(),
            promised: Default::default(),
            renewals: Default::default(),
            sent: Default::default(),
            fallback: Default::default(),
            clock_turn: Default::default(),
        });
        inner.set_state(ConnectionState::Connected);
        let unreachable = |error: Error| match error.code {
            ErrorCode::Uncertain => ErrorCode::Disconnected.because(format!(
                "{} closed the connection without an answer",
                inner.options.address()
            )),
            _ => error,
        };
        let standing = inner.open_session(Vec::new()).map_err(unreachable)?;
        inner.has_debug.store(standing.has(feature::DEBUG), Ordering::Relaxed);
        *lock(&inner.standing) = standing;
        inner.offer_stream(&lock(&inner.standing), None, None)?;
        inner.has_connected.store(true, Ordering::Relaxed);
        inner
            .start_keepalive()
            .map_err(|why| ErrorCode::Refused.because(format!("cannot start a thread: {why}")))?;
        Ok(Self(inner))
    }

    /// Those that it has connected with.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// How the connection stands now.
    pub fn state(&self) -> ConnectionState {
        self.0.state()
    }

    /// As it was granted, with the tasks that are attached now.
    pub fn session(&self) -> v1::Session {
        lock(&self.0.standing).described.clone()
    }

    /// How often its session has ended, and been replaced by one that is attached to nothing.
    pub fn renewals(&self) -> u64 {
        self.0.renewals.load(Ordering::Relaxed)
    }

    /// In words, what this executive lacks. It is empty for `hsx execd` with its store.
    pub fn missing(&self) -> Vec<&'static str> {
        let lacks = [
            (
                feature::DEBUG,
                "line breakpoints, conditions, watchpoints, line steps, variables, expressions and sources",
            ),
            (feature::PACING, "lossless events"),
            (feature::OBSERVER, "observers that the executive holds to reading"),
            (feature::STORE, "a store for breakpoints, settings and traces"),
        ];
        lacks
            .into_iter()
            .filter(|(feature, _)| !self.0.has(feature))
            .map(|(_, what)| what)
            .collect()
    }

    /// Locks and pauses a task, or fails with [`ErrorCode::Locked`] and the holder's name. An
    /// observer only follows it. Breakpoints without a pid apply to the attached tasks.
    ///
    /// If the task was running, its pause is told by an [`EventKind::Stopped`] like any other.
    pub fn attach(&self, pid: Pid) -> Result<()> {
        self.0.without_clock(|| self.0.attach(pid))
    }

    /// Takes this session's breakpoints off a task, or off all, and frees its lock. The task runs on,
    /// unless it was paused when it was attached.
    pub fn detach(&self, pid: Option<Pid>) -> Result<()> {
        self.0.without_clock(|| self.0.detach(pid))
    }

    /// Makes any request of [`v1`].
    pub fn request<C: Command>(&self, command: C) -> Result<C::Reply> {
        self.0.request(command)
    }

    /// Makes a request from its JSON. Gives the reply as it came, and beside it the error that it holds, if any.
    pub fn request_json(
        &self,
        request: Map<String, Value>,
    ) -> Result<(Map<String, Value>, Option<Error>)> {
        let answer = self.0.raw(request)?;
        Ok((serde_json::from_slice(&answer.line).map_err(garbled)?, answer.error()))
    }

    /// Detaches and ends the session, for every clone. Dropping the last clone does the same.
    pub fn close(&self) {
        self.0.close();
    }
}

impl Transport for Remote {
    fn call(&self, request: Request) -> Result<Reply> {
        let inner = &self.0;
        if !inner.has_debug.load(Ordering::Relaxed) {
            return inner.without_clock(|| inner.translate(request));
        }
        let Ok(Value::Object(object)) = serde_json::to_value(&request) else {
            unreachable!("a request is an object")
        };
        let runs_code =
            matches!(request, Request::Evaluate { .. }) && lock(&inner.standing).can_run_code;
        let access = if request.only_reads() && !runs_code { Access::Read } else { Access::Write };
        let reply = inner.ask(object, access, false)?.decode::<DebugReply>()?.result;
        match (&request, &reply) {
            (Request::Load { .. }, Reply::Task(task)) => inner.note_attachment(task.pid, true),
            (Request::Terminate { pid }, _) => inner.note_attachment(*pid, false),
            _ => {}
        }
        Ok(reply)
    }

    fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        self.0.next_event(timeout)
    }

    fn promised_event(&self) -> u64 {
        self.0.promised.load(Ordering::Relaxed)
    }

    fn add_event_types(&self, types: EventTypes) -> Result<()> {
        self.0.add_event_types(types)
    }

    fn reports_changes(&self, pid: Option<Pid>) -> bool {
        self.0.has_debug.load(Ordering::Relaxed) && pid.is_none_or(|pid| self.0.is_followed(pid))
    }
}
