//! What the engine's thread does to a Lua: pausing, resuming, ending, and asking it while it is parked.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use hsx_engine::FrameRef;
use hsx_lua_vm::{Interrupter, Presence};
use hsx_protocol::{Error, ErrorCode, EventKind, Motion, Pid, Place, Result, StopReason};

use super::{Link, Phase};
use crate::inspect::Parked;

/// For a host that runs Lua now and then, or a native function, to get to a line.
pub(super) const FOR_A_LINE: Duration = Duration::from_millis(100);
/// For a thread that is running Lua code to get a turn.
pub(super) const FOR_A_TURN: Duration = Duration::from_secs(2);
const BETWEEN_RINGS: Duration = Duration::from_millis(3);
/// Below a client's usual timeout.
pub const FOR_A_JOB: Duration = Duration::from_secs(4);
/// For a reload or a frame's edit, which cannot be given up half way.
pub(super) const FOR_A_CHANGE: Duration = Duration::from_secs(50);

impl Link {
    /// Makes the session look at what has changed, before the program's next line.
    pub fn ring(&self) -> Presence {
        self.notify();
        self.interrupter.get().map_or(Presence::Idle, Interrupter::ring)
    }

    /// Like [`Link::ring`], where the session is not about to look anyway.
    pub fn summon(&self) {
        let shared = self.lock();
        let is_needless = shared.is_parked || matches!(shared.phase, Phase::Exited(_));
        drop(shared);
        if !is_needless && !self.interrupter.get().is_some_and(Interrupter::is_ringing) {
            self.ring();
        }
    }

    fn not_stopped(&self, phase: Phase) -> Error {
        let pid = self.pid;
        match phase {
            Phase::Running { .. } => ErrorCode::Running.because(format!("task {pid} is running")),
            Phase::Stopped => ErrorCode::Running.because(format!(
                "task {pid} has no frames to show until native code returns to a line of Lua"
            )),
            Phase::Exited(_) => ErrorCode::Ended.because("the program has ended"),
            Phase::Gone => ErrorCode::UnknownPid.because(format!("there is no task {pid}")),
        }
    }

    /// The stop has no place if the program does not get to a line soon. It then parks when it does.
    pub fn pause(&self, reason: StopReason) {
        let mut shared = self.lock();
        if !matches!(shared.phase, Phase::Running { .. }) {
            return;
        }
        shared.stop_wanted = Some(reason.clone());
        // It looks for that by itself, and ends its journey where it has got to.
        if shared.is_travelling {
            return;
        }
        let (start, mut presence) = (Instant::now(), Presence::Answered);
        while matches!(shared.phase, Phase::Running { .. }) {
            let is_reachable =
                shared.is_parked || reason == StopReason::Entry || presence == Presence::Running;
            if start.elapsed() > if is_reachable { FOR_A_TURN } else { FOR_A_LINE } {
                self.announce_stop(&mut shared, reason, self.pid, Place::default());
                return;
            }
            drop(shared);
            // A ring that has reached every thread stands until it is answered.
            if presence >= Presence::Running
                || !self.interrupter.get().is_some_and(Interrupter::is_ringing)
            {
                presence = self.ring();
            }
            shared = self.wait_while(self.lock(), BETWEEN_RINGS, |shared| {
                matches!(shared.phase, Phase::Running { .. })
            });
        }
    }

    pub fn resume(&self, pid: Pid, motion: Motion<FrameRef>) -> Result<()> {
        if matches!(motion, Motion::Instruction | Motion::InstructionOver) {
            return Err(
                ErrorCode::Unsupported.because("Lua is stepped by lines, and not by instructions")
            );
        }
        let shared = self.lock();
        let (phase, is_parked) = (shared.phase, shared.is_parked);
        drop(shared);
        if !matches!(phase, Phase::Stopped | Phase::Running { is_resumed: false }) {
            return Err(self.not_stopped(phase));
        }
        let is_step = motion != Motion::Continue;
        let is_planned = is_step && is_parked && phase == Phase::Stopped;
        if is_planned {
            self.ask(move |parked| parked.plan_step(pid, motion))?;
        }

        self.let_run(
            is_step,
            (is_step && !is_planned).then_some(StopReason::Step { returned: None }),
        );
        if !is_parked {
            self.summon();
        }
        Ok(())
    }

    /// For a frame's edit or a journey, which the parked Lua has to `plan`. Only a journey starts at the end.
    pub fn resume_with(
        &self,
        is_journey: bool,
        plan: impl FnOnce(&mut Parked) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.ask_when(is_journey, FOR_A_CHANGE, plan)?;
        let mut shared = self.lock();
        if let Phase::Exited(_) = shared.phase {
            shared.phase = Phase::Stopped;
        }
        drop(shared);
        self.let_run(!is_journey, None);
        Ok(())
    }

    fn let_run(&self, is_step: bool, stop_wanted: Option<StopReason>) {
        let mut shared = self.lock();
        (shared.is_stepping, shared.stop_wanted, shared.has_asked_for_input) =
            (is_step, stop_wanted, false);
        self.push(&mut shared, EventKind::Resumed);
        if matches!(shared.phase, Phase::Stopped | Phase::Running { .. }) {
            (shared.phase, shared.place) = (Phase::Running { is_resumed: true }, Place::default());
        }
        shared.version += 1;
        drop(shared);
        self.notify();
    }

    /// When its debugger comes or goes. Without one it runs on, with no hook.
    pub fn set_debugged(&self, is_debugged: bool) {
        let mut shared = self.lock();
        if std::mem::replace(&mut shared.is_debugged, is_debugged) == is_debugged {
            return;
        }
        shared.has_new_points = true;
        if !is_debugged {
            if shared.phase == Phase::Stopped {
                self.push(&mut shared, EventKind::Resumed);
            }
            if let Phase::Stopped | Phase::Running { .. } = shared.phase {
                (shared.phase, shared.stop_wanted, shared.place) =
                    (Phase::Running { is_resumed: false }, None, Place::default());
            }
            drop(shared);
            self.notify();
            self.summon();
        }
    }

    /// From now on, each of a host's calls into this Lua ends with an error at its first line.
    pub fn terminate(&self) {
        let was_parked = {
            let mut shared = self.lock();
            shared.is_terminated = true;
            shared.is_parked
        };
        let start = Instant::now();
        let mut presence = if was_parked { Presence::Answered } else { self.ring() };
        while matches!(presence, Presence::Native | Presence::Running)
            && start.elapsed() < FOR_A_LINE
        {
            std::thread::sleep(BETWEEN_RINGS);
            presence = if self.interrupter.get().is_some_and(Interrupter::is_ringing) {
                presence
            } else {
                Presence::Answered
            };
        }
        if presence == Presence::Native {
            let message = format!(
                "task {} is in a native function or a finalizer, and ends only when that returns",
                self.pid
            );
            self.push(&mut self.lock(), EventKind::Warning { message });
        }
        self.announce_end(None, Phase::Gone);
    }

    /// Ends the call that is under way, with an error that nothing catches.
    pub fn interrupt(&self) -> Presence {
        self.lock().is_interrupted = true;
        let start = Instant::now();
        loop {
            let is_parked = self.lock().is_parked;
            match if is_parked { Presence::Answered } else { self.ring() } {
                Presence::Running if start.elapsed() < FOR_A_TURN => {
                    std::thread::sleep(BETWEEN_RINGS)
                }
                presence => return presence,
            }
        }
    }

    /// Has a stopped Lua do some work on its own thread.
    pub fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Parked) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask_when(false, FOR_A_JOB, work)
    }

    /// `also_at_the_end` of a recorded script, which stays parked there.
    pub fn ask_when<T: Send + 'static>(
        &self,
        also_at_the_end: bool,
        patience: Duration,
        work: impl FnOnce(&mut Parked) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let is_still =
            |phase| phase == Phase::Stopped || also_at_the_end && matches!(phase, Phase::Exited(_));
        let is_stuck = || {
            ErrorCode::Refused
                .because("an evaluation is still in a native function, which cannot be interrupted")
        };
        let is_on_its_way = |shared: &mut super::Shared| {
            is_still(shared.phase) && (!shared.is_parked || shared.is_working)
        };
        let mut shared = self.wait_while(self.lock(), FOR_A_LINE, is_on_its_way);
        if !is_still(shared.phase) || !shared.is_parked {
            return Err(self.not_stopped(shared.phase));
        } else if shared.is_working {
            return Err(is_stuck());
        }
        let (reply_to, reply) = mpsc::sync_channel(1);
        shared.job = Some(Box::new(move |parked| {
            let outcome = work(parked);
            parked.link().lock().is_working = false;
            // Whoever asked may have given up.
            let _ = reply_to.send(outcome);
        }));
        shared.is_working = true;
        drop(shared);
        self.notify();

        let start = Instant::now();
        loop {
            let outcome = reply.recv_timeout(FOR_A_LINE);
            let phase = self.lock().phase;
            match outcome {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ErrorCode::Refused
                        .because("the debugger has failed in this Lua, which runs on without it"));
                }
                Err(_) if !is_still(phase) => return Err(self.not_stopped(phase)),
                Err(_) if start.elapsed() > patience => return Err(is_stuck()),
                // It may have resumed a coroutine, which comes under its budget only with a hook.
                Err(_) => _ = self.ring(),
            }
        }
    }
}
