//! Holding Lua's thread at a stop, and doing there whatever is asked of it.

use std::time::{Duration, Instant};

use hsx_lua_vm::{Halt, Interest};
use hsx_protocol::StopReason;

use super::{Session, Step};
use crate::inspect::Parked;
use crate::link::{Guard, Link, Phase};
use crate::lock;
use crate::sampler::Sampler;

impl Session {
    /// Returns once the program is resumed.
    pub(super) fn stop(&mut self, halt: &Halt, interest: &mut Interest, reason: StopReason) {
        let is_asked_for = self.stop_wanted.as_ref() == Some(&reason);
        if self.step.as_ref().is_some_and(Step::has_marks) {
            self.sites.mark(interest);
        }
        // A pause may have been announced before the program got here. This stop then ends the next resume.
        loop {
            self.end_step(halt);
            let is_told = self.park(halt, &reason, is_asked_for);
            self.catch_up(halt, interest);
            if is_told || is_asked_for || self.is_on_its_way() || !self.is_debugged {
                return;
            }
        }
    }

    /// Whether a resume has given it somewhere to go.
    pub(super) fn is_on_its_way(&self) -> bool {
        self.step.is_some() || self.history.as_ref().is_some_and(|history| history.is_setting_out())
    }

    fn publish_history(&mut self, halt: &Halt) {
        if let Some(history) = &mut self.history {
            let has_moved = std::mem::take(&mut self.has_travelled) || history.is_in_past();
            history.publish(&self.link, halt, has_moved);
        }
    }

    fn park(&mut self, halt: &Halt, reason: &StopReason, is_asked_for: bool) -> bool {
        self.publish_history(halt);
        let link = self.link.clone();
        let mut parked = Parked::new(self, halt);
        let (pid, place) = parked.whereabouts();
        link.flush_output();
        let mut shared = link.lock();
        if !shared.is_debugged
            || shared.phase.is_over()
            || is_asked_for && shared.stop_wanted.is_none()
        {
            return false;
        }
        (shared.stop_wanted, shared.place) = (None, place.clone());
        let is_told = link.announce_stop(&mut shared, reason.clone(), pid, place);
        parked.serve(&link, shared);
        is_told
    }

    /// A recorded script stays there until it is sent back.
    pub(super) fn park_at_the_end(&mut self, halt: &Halt, interest: &mut Interest, code: u32) {
        self.end_step(halt);
        self.publish_history(halt);
        let link = self.link.clone();
        link.flush_output();
        link.announce_end(Some(code), Phase::Exited(code));
        Parked::new(self, halt).serve(&link, link.lock());
        self.catch_up(halt, interest);
    }

    /// Does what has waited for a line, with no stop that a client sees.
    pub(super) fn receive_visits(&mut self, halt: &Halt, interest: &mut Interest) {
        let link = self.link.clone();
        let visits = std::mem::take(&mut link.lock().visits);
        visits.into_iter().for_each(|visit| visit(&mut Parked::new(self, halt)));
        drop(link.wait_while(link.lock(), Duration::MAX, |shared| shared.is_held));
        self.catch_up(halt, interest);
    }
}

impl Parked<'_, '_> {
    fn serve<'l>(&mut self, link: &'l Link, mut shared: Guard<'l>) {
        // A script that has ended or been terminated waits here for its process to end.
        let is_held = |phase: Phase| {
            phase == Phase::Stopped || phase.is_over() && link.common.script.is_some()
        };
        let start = Instant::now();
        shared.is_parked = true;
        loop {
            shared = link.wait_while(shared, Duration::MAX, |shared| {
                shared.job.is_none() && is_held(shared.phase)
            });
            let Some(job) = shared.job.take() else { break };
            drop(shared);
            job(self);
            shared = link.lock();
        }
        shared.is_parked = false;
        drop(shared);
        lock(&link.sampler).iter_mut().for_each(Sampler::skip_the_pause);
        self.session.history.iter_mut().for_each(|history| history.skip(start.elapsed()));
    }
}
