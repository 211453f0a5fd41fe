//! The Lua states of one process, as their owner sees them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use hsx_engine::Wake;
use hsx_lua_vm::{Console, Listening, Presence, Vm};
use hsx_protocol::{BreakpointId, Pid, StopReason};
use hsx_support::files::folder_of;

use crate::link::{Link, Phase};
use crate::point::Point;
use crate::session::Session;
use crate::{LuaTarget, lock};

/// What all of a host's states share.
pub struct Common {
    pub listening: Listening,
    /// Set if the one state is a script's, which has the process to itself.
    pub script: Option<PathBuf>,
    /// Set if that script is recorded: the bytes that its history may take.
    pub history_budget: Option<usize>,
    pub wake: OnceLock<Wake>,
    last_pid: AtomicU32,
    /// Of each coroutine that has a pid.
    pub leaders: Mutex<HashMap<Pid, Pid>>,
}

impl Common {
    /// Where else than in the working folder a file may be.
    pub fn folder(&self) -> &Path {
        self.script.as_deref().map_or(Path::new(""), folder_of)
    }

    pub fn wake(&self) {
        self.wake.get().into_iter().for_each(|wake| wake());
    }

    pub fn new_pid(&self, leader: Option<Pid>) -> Pid {
        let pid = self.last_pid.fetch_add(1, Ordering::Relaxed) + 1;
        lock(&self.leaders).extend(leader.map(|leader| (pid, leader)));
        pid
    }
}

#[derive(Default)]
pub struct Roster {
    pub links: BTreeMap<Pid, Arc<Link>>,
    pub points: BTreeMap<BreakpointId, Arc<Point>>,
    /// Sessions choose what to debug. Otherwise one client debugs everything, for as long as it is there.
    pub needs_attaching: bool,
    /// How many threads wait for a client, and how many clients have come.
    pub waiting: usize,
    pub arrivals: u64,
}

#[derive(Clone)]
pub struct Host {
    pub(crate) common: Arc<Common>,
    roster: Arc<(Mutex<Roster>, Condvar)>,
}

impl Host {
    /// If it `is_shared`, a state is debugged only while a session has attached it.
    pub fn new(listening: Listening, is_shared: bool) -> (Self, LuaTarget) {
        Self::with_script(listening, is_shared, None, None)
    }

    pub(crate) fn with_script(
        listening: Listening,
        is_shared: bool,
        script: Option<PathBuf>,
        history_budget: Option<usize>,
    ) -> (Self, LuaTarget) {
        let (wake, last_pid, leaders) = Default::default();
        let common =
            Arc::new(Common { listening, script, history_budget, wake, last_pid, leaders });
        let roster = Roster { needs_attaching: is_shared, ..Roster::default() };
        let host = Self { common, roster: Arc::new((roster.into(), Condvar::new())) };
        (host.clone(), LuaTarget::new(host))
    }

    pub(crate) fn roster(&self) -> MutexGuard<'_, Roster> {
        lock(&self.roster.0)
    }

    pub(crate) fn new_link(&self, name: &str) -> Arc<Link> {
        Arc::new(Link::new(self.common.clone(), name.into(), !self.roster().needs_attaching))
    }

    pub fn add(&self, vm: &Vm, name: &str) -> Result<State, String> {
        self.install(vm, self.new_link(name))
    }

    pub(crate) fn install(&self, vm: &Vm, link: Arc<Link>) -> Result<State, String> {
        let interrupter = vm.install(Box::new(Session::new(link.clone())), link.clone())?;
        link.interrupter.get_or_init(|| interrupter);
        let mut roster = self.roster();
        let mut shared = link.lock();
        shared.points.extend(
            roster
                .points
                .iter()
                .filter(|(_, point)| point.is_for(link.pid))
                .map(|(&id, point)| (id, point.clone())),
        );
        shared.has_new_points = true;
        let has_points = !shared.points.is_empty();
        drop(shared);
        roster.links.insert(link.pid, link.clone());
        drop(roster);
        if has_points {
            link.ring();
        }
        Ok(State(link))
    }

    /// Tells clients that every state has ended, as it has for them.
    pub fn close(&self) {
        let links: Vec<_> = self.roster().links.values().cloned().collect();
        links.iter().for_each(|link| link.announce_closing());
        links.iter().filter(|link| link.lock().is_debugged).for_each(|link| _ = link.ring());
    }

    /// Until a client attaches a state, which then stops at its next line. Tells whether one did in time.
    pub fn wait_for_client(&self, timeout: Duration) -> bool {
        let mut roster = self.roster();
        if roster.links.values().any(|link| link.lock().is_debugged) && roster.arrivals > 0
            || !roster.needs_attaching
        {
            return true;
        }
        let before = roster.arrivals;
        roster.waiting += 1;
        let waited =
            self.roster.1.wait_timeout_while(roster, timeout, |roster| roster.arrivals == before);
        let (mut roster, _) = waited.unwrap_or_else(PoisonError::into_inner);
        roster.waiting -= 1;
        roster.arrivals != before
    }

    /// When a client pauses a state. Tells whether that ends a wait, in which case the state is sure to stop.
    pub(crate) fn note_arrival(&self, link: &Link) -> bool {
        let mut roster = self.roster();
        let is_awaited = roster.waiting > 0 && matches!(link.lock().phase, Phase::Running { .. });
        if is_awaited {
            State::stop_at_next_line(link);
        }
        roster.arrivals += 1;
        self.roster.1.notify_all();
        is_awaited
    }
}

/// One of a host's Lua states.
#[derive(Clone)]
pub struct State(Arc<Link>);

impl State {
    pub fn pid(&self) -> Pid {
        self.0.pid
    }

    /// If it is debugged, it stops at its next line with [`StopReason::Entry`].
    pub fn stop_on_entry(&self) {
        Self::stop_at_next_line(&self.0);
    }

    fn stop_at_next_line(link: &Link) {
        let mut shared = link.lock();
        if shared.is_debugged && shared.stop_wanted.is_none() {
            shared.stop_wanted = Some(StopReason::Entry);
            drop(shared);
            link.ring();
        }
    }

    pub fn add_source(&self, chunk_name: &[u8], text: &[u8]) {
        self.0.loaded(chunk_name, text);
    }

    /// After the host has set a hook of its own, which displaces the debugger's.
    pub fn rearm(&self) {
        let mut shared = self.0.lock();
        shared.has_new_points = true;
        let is_needed = shared.is_debugged || shared.is_terminated;
        drop(shared);
        if is_needed {
            self.0.ring();
        }
    }

    /// It is debugged no further.
    pub fn report_exit(&self, code: u32) {
        self.0.flush_output();
        self.0.announce_end(Some(code), Phase::Exited(code));
        self.rearm();
    }

    /// From any thread. Calls into the state fail until it is [settled](State::settle).
    /// Tells whether a native function has to return first.
    pub fn interrupt(&self) -> bool {
        self.0.interrupt() == Presence::Native
    }

    pub fn settle(&self) {
        if std::mem::take(&mut self.0.lock().is_interrupted) {
            self.0.ring();
        }
    }

    /// Between two calls, so that a step does not lead from one into the next.
    pub fn end_step(&self) {
        let mut shared = self.0.lock();
        if std::mem::take(&mut shared.is_stepping) {
            shared.stop_wanted.take_if(|reason| matches!(reason, StopReason::Step { .. }));
            drop(shared);
            self.0.ring();
        }
    }

    pub fn is_terminated(&self) -> bool {
        self.0.lock().is_terminated
    }
}
