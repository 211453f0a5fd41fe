//! What one Lua's thread and the engine's share, and how each waits for the other.

mod control;
mod reloading;
mod streams;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use hsx_engine::{BreakpointNews, TargetEvent};
use hsx_lua_vm::Interrupter;
use hsx_protocol::{BreakpointId, EventKind, Pid, Place, Stop, StopReason, Timeline};

use crate::code::Catalog;
use crate::host::Common;
use crate::inspect::Parked;
use crate::lock;
use crate::point::Point;
use crate::sampler::Sampler;
pub use control::FOR_A_JOB;
use streams::Streams;

/// With this many events that the engine has not taken, or bytes in them, the program waits.
const FULL_EVENTS: usize = 256;
const FULL_BYTES: usize = 256 << 10;

/// Work for a parked Lua's own thread.
pub type Job = Box<dyn FnOnce(&mut Parked) + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A host's Lua also runs without having been resumed.
    Running {
        is_resumed: bool,
    },
    /// Clients have been told so. It may have yet to park, but it begins no line before it has.
    Stopped,
    Exited(u32),
    /// It has been terminated, or closed by its host.
    Gone,
}

impl Default for Phase {
    fn default() -> Self {
        Self::Running { is_resumed: false }
    }
}

impl Phase {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Exited(_) | Self::Gone)
    }
}

#[derive(Default)]
pub struct Shared {
    pub phase: Phase,
    /// Whether a client may stop it.
    pub is_debugged: bool,
    /// It is to stop at its next line.
    pub stop_wanted: Option<StopReason>,
    pub is_parked: bool,
    /// Where it last parked.
    pub place: Place,
    pub job: Option<Job>,
    /// A job is waiting or under way.
    pub is_working: bool,
    pub is_terminated: bool,
    /// Like that, but only until its host says that the call is over.
    pub is_interrupted: bool,
    /// From a step's start to the next stop. A host can clear it, to end the step.
    pub is_stepping: bool,
    /// It replays in search of a point in its history, and must not go on beyond the present.
    pub is_travelling: bool,
    /// Work for its next line, and whether it is to wait there afterwards.
    pub visits: Vec<Job>,
    pub is_held: bool,
    /// Since the last input or resume.
    has_asked_for_input: bool,
    pub points: BTreeMap<BreakpointId, Arc<Point>>,
    /// The session has yet to see the points as they are.
    pub has_new_points: bool,
    /// It rises whenever frames may have changed.
    pub version: u64,
    events: Vec<TargetEvent>,
    event_bytes: usize,
    news: Vec<BreakpointNews>,
}

pub struct Link {
    pub pid: Pid,
    pub name: String,
    pub common: Arc<Common>,
    pub catalog: Mutex<Catalog>,
    pub streams: Streams,
    /// That of a recorded script, as it was at its last stop.
    pub timeline: Mutex<Option<Timeline>>,
    pub sampler: Mutex<Option<Sampler>>,
    /// Whether any client hears of it.
    pub is_followed: AtomicBool,
    pub interrupter: OnceLock<Interrupter>,
    shared: Mutex<Shared>,
    changed: Condvar,
}

pub type Guard<'a> = MutexGuard<'a, Shared>;

impl Link {
    pub fn new(common: Arc<Common>, name: String, is_debugged: bool) -> Self {
        let shared = Shared { is_debugged, ..Shared::default() };
        let (catalog, streams, sampler, interrupter, changed) = Default::default();
        Self {
            pid: common.new_pid(None),
            name,
            common,
            catalog,
            streams,
            timeline: Mutex::default(),
            sampler,
            is_followed: is_debugged.into(),
            interrupter,
            shared: shared.into(),
            changed,
        }
    }

    pub fn lock(&self) -> Guard<'_> {
        lock(&self.shared)
    }

    /// After a change that the other side may be waiting for.
    pub fn notify(&self) {
        self.changed.notify_all();
    }

    pub fn wait_while<'a>(
        &self,
        shared: Guard<'a>,
        patience: Duration,
        is_early: impl FnMut(&mut Shared) -> bool,
    ) -> Guard<'a> {
        self.changed
            .wait_timeout_while(shared, patience, is_early)
            .unwrap_or_else(PoisonError::into_inner)
            .0
    }

    /// Queues an event at once. Output joins the output before it.
    pub fn push(&self, shared: &mut Shared, kind: EventKind) {
        use EventKind::{Log, Stderr, Stdout};
        if shared.phase == Phase::Gone {
            return;
        }
        if shared.events.is_empty() {
            self.common.wake();
        }
        if let Stdout { text } | Stderr { text } | Log { message: text, .. } = &kind {
            shared.event_bytes += text.len();
        }
        match (shared.events.last_mut(), kind) {
            (Some((_, Stdout { text: earlier })), Stdout { text })
            | (Some((_, Stderr { text: earlier })), Stderr { text })
                if earlier.len() + text.len() <= streams::EVENT_BYTES =>
            {
                *earlier += &text
            }
            (_, kind) => shared.events.push((Some(self.pid), kind)),
        }
    }

    /// For Lua's thread. The event follows the program's output so far, and a client that is behind holds it up.
    pub fn emit(&self, kind: EventKind) {
        self.flush_output();
        self.push(&mut self.wait_for_room(), kind);
    }

    fn wait_for_room(&self) -> Guard<'_> {
        self.wait_while(self.lock(), Duration::MAX, |shared| {
            (shared.events.len() >= FULL_EVENTS || shared.event_bytes >= FULL_BYTES)
                && shared.stop_wanted.is_none()
                && !shared.is_working
                && shared.phase != Phase::Gone
                && self.is_followed.load(Ordering::Relaxed)
        })
    }

    pub fn tell(&self, news: BreakpointNews) {
        self.lock().news.push(news);
        self.common.wake();
    }

    pub fn take(&self) -> (Vec<TargetEvent>, Vec<BreakpointNews>) {
        let mut shared = self.lock();
        if std::mem::take(&mut shared.event_bytes) >= FULL_BYTES
            || shared.events.len() >= FULL_EVENTS
        {
            self.notify();
        }
        (std::mem::take(&mut shared.events), std::mem::take(&mut shared.news))
    }

    /// Ends the resume that is under way, if there is one, and tells whether there was.
    pub fn announce_stop(
        &self,
        shared: &mut Shared,
        reason: StopReason,
        pid: Pid,
        place: Place,
    ) -> bool {
        let was_running = matches!(shared.phase, Phase::Running { .. });
        if was_running {
            self.push(shared, EventKind::Stopped(Stop { reason, pid, place }));
            shared.phase = Phase::Stopped;
        }
        shared.version += 1;
        self.notify();
        was_running
    }

    /// When a host drops the state or its debugger.
    pub fn announce_closing(&self) {
        self.flush_output();
        let mut shared = self.lock();
        if !shared.phase.is_over() && !shared.is_terminated {
            let message =
                format!("The host has let task {} go, without saying how it ended.", self.pid);
            self.push(&mut shared, EventKind::Notice { message });
        }
        drop(shared);
        self.announce_end(Some(0), Phase::Gone);
    }

    /// Without a code it has been terminated.
    pub fn announce_end(&self, exit_code: Option<u32>, phase: Phase) {
        let mut shared = self.lock();
        // Its host may be quicker to tell of the error that has ended it.
        let (exit_code, phase) =
            if shared.is_terminated { (None, Phase::Gone) } else { (exit_code, phase) };
        if !matches!(shared.phase, Phase::Exited(_)) || exit_code.is_none() {
            self.push(&mut shared, EventKind::TaskEnded { name: self.name.clone(), exit_code });
        }
        let reason =
            exit_code.map_or(StopReason::Terminated, |exit_code| StopReason::Exited { exit_code });
        self.announce_stop(&mut shared, reason, self.pid, Place::default());
        if shared.phase != Phase::Gone {
            (shared.phase, shared.stop_wanted) = (phase, None);
        }
    }
}
