//! The debugger inside one Lua's hook. It decides by itself when to stop, and then parks the thread.

mod errors;
mod passing;
mod pids;
mod sampling;
mod sites;
mod stepping;
mod watches;

use std::sync::Arc;
use std::time::Duration;

use hsx_lua_vm::{Event, Frame, Halt, Interest, Observer};
use hsx_protocol::{Place, StopReason};

use crate::code::is_hidden;
use crate::inspect::Parked;
use crate::link::{Link, Phase};
use crate::lock;
use crate::sampler::Sampler;
use errors::Errors;
use passing::takes_effect;
use pids::Pids;
use sites::Sites;
pub use stepping::Step;
use watches::Watches;

pub struct Session {
    pub link: Arc<Link>,
    pub pids: Pids,
    sites: Sites,
    pub watches: Watches,
    errors: Errors,
    pub step: Option<Step>,
    /// Copies of the link's, as they were at the last look.
    stop_wanted: Option<StopReason>,
    is_debugged: bool,
    counts_lines: bool,
}

impl Observer for Session {
    fn observe(&mut self, halt: &Halt, event: Event, interest: &mut Interest) {
        match (event, halt.current().top_frame()) {
            (Event::Summoned { is_at_call }, _) => {
                self.catch_up(halt, interest);
                self.take_sample(halt, is_at_call);
            }
            (_, None) => self.catch_up(halt, interest),
            (Event::Line { line, may_be_under_way }, Some(frame)) => {
                self.at_line(halt, interest, &frame, line, may_be_under_way)
            }
            (Event::Call { .. } | Event::Return, Some(frame)) => {
                self.at_call_or_return(halt, interest, &frame, event)
            }
            (Event::Error, _) => {
                if let Some(reason) = self.errors.judge(&self.link, &self.pids, halt) {
                    self.stop(halt, interest, reason);
                }
            }
            (Event::Blocked, _) => {
                self.catch_up(halt, interest);
                if self.stop_wanted == Some(StopReason::Pause) {
                    self.stop(halt, interest, StopReason::Pause);
                }
            }
        }
        interest.depth = self.step.as_ref().and_then(Step::depth);
        interest.every_call = !self.watches.is_empty();
        interest.every_line = interest.every_call
            || self.counts_lines
            || self.stop_wanted.is_some()
            || matches!(self.step, Some(Step::Anywhere(_)));
    }
}

impl Session {
    pub fn new(link: Arc<Link>) -> Self {
        let (pids, sites, watches, errors, step, stop_wanted) = Default::default();
        Self {
            link,
            pids,
            sites,
            watches,
            errors,
            step,
            stop_wanted,
            is_debugged: false,
            counts_lines: false,
        }
    }

    /// Takes over what the engine has changed.
    fn catch_up(&mut self, halt: &Halt, interest: &mut Interest) {
        let mut shared = self.link.lock();
        let was_wanted =
            std::mem::replace(&mut self.stop_wanted, shared.stop_wanted.clone()).is_some();
        (self.is_debugged, interest.is_fatal) = (
            shared.is_debugged && !shared.phase.is_over(),
            shared.is_terminated || shared.is_interrupted,
        );
        let is_stepping = shared.is_stepping;
        let points = std::mem::take(&mut shared.has_new_points) || !self.is_debugged;
        let points: Option<Vec<_>> =
            points.then(|| shared.points.values().filter(|_| self.is_debugged).cloned().collect());
        drop(shared);
        let counts_lines = self.is_debugged
            && lock(&self.link.sampler).as_ref().is_some_and(Sampler::counts_lines);
        if counts_lines && !std::mem::replace(&mut self.counts_lines, true) {
            halt.rearm();
        }
        self.counts_lines = counts_lines;

        // Most pauses are over at the next line, before the heap is walked for coroutines.
        let is_quick_pause = self.stop_wanted == Some(StopReason::Pause) && !was_wanted;
        if interest.is_fatal
            || self.stop_wanted.is_some() && !is_quick_pause
            || points.as_ref().is_some_and(|points| !points.is_empty())
        {
            halt.rearm();
        }
        if !self.is_debugged || !is_stepping {
            self.end_step(halt);
        }
        if let Some(points) = points {
            self.watches.follow(halt, &points);
            self.errors.follow(&points);
            self.sites.follow(&self.link, halt, &points);
            self.sites.mark(interest);
        }
        self.step.iter().for_each(|step| step.mark(interest));
        let is_script = self.link.common.script.is_some();
        interest.errors = self.is_debugged && (is_script || self.errors.is_catching(false));
        // A script's uncaught errors reach a handler of the debugger's own.
        interest.every_error = self.errors.is_catching(is_script);
    }

    fn at_line<'h>(
        &mut self,
        halt: &'h Halt,
        interest: &mut Interest,
        frame: &Frame<'h>,
        line: u32,
        may_be_under_way: bool,
    ) {
        let chunk_name = frame.proto().and_then(|proto| proto.chunk_name());
        if chunk_name.is_some_and(is_hidden) {
            return;
        }
        // Nothing has run at the entry, so a breakpoint there is still to be hit.
        if self.stop_wanted == Some(StopReason::Entry) {
            self.stop(halt, interest, StopReason::Entry);
            if self.step.is_some() || interest.is_fatal {
                return self.count_line(frame, line);
            }
        }
        if !may_be_under_way {
            self.count_line(frame, line);
        }
        let mut reason = None;
        if chunk_name.is_some() && !may_be_under_way {
            let changed = self.watches.at_line(&self.link, halt, frame, line);
            let hit = self.sites.check(&self.link, &self.pids, halt, frame, line);
            reason = hit.or(changed).or_else(|| self.step.as_ref()?.ends_at(frame, line));
        }
        if let Some(reason) = reason.or_else(|| self.stop_wanted.clone()) {
            self.stop(halt, interest, reason);
        }
    }

    fn at_call_or_return<'h>(
        &mut self,
        halt: &'h Halt,
        interest: &mut Interest,
        frame: &Frame<'h>,
        event: Event,
    ) {
        let main = frame.proto().filter(|proto| proto.span().first_line == 0);
        match (event, main) {
            (Event::Call { .. }, Some(_)) if interest.chunks => {
                self.sites.add_chunk(&self.link, halt, frame.function, interest);
                self.step.iter().for_each(|step| step.mark(interest));
            }
            // No further line may come to show what the last one did.
            (Event::Return, Some(_)) => {
                if let Some(reason) = self.watches.check(&self.link, halt) {
                    self.stop(halt, interest, reason);
                }
            }
            _ => {}
        }
        self.watches.at_call_or_return(&self.link, halt, frame, event);
        if self
            .step
            .as_mut()
            .is_some_and(|step| step.is_orphaned_by(&self.link, halt, frame, event))
        {
            self.step = self.step.take().map(|step| Step::Anywhere(step.release(halt)));
            halt.rearm();
        }
    }

    pub fn end_step(&mut self, halt: &Halt) {
        self.step.take().into_iter().for_each(|step| _ = step.release(halt));
    }

    /// Returns once the program is resumed.
    fn stop(&mut self, halt: &Halt, interest: &mut Interest, reason: StopReason) {
        let is_asked_for = self.stop_wanted.as_ref() == Some(&reason);
        if self.step.as_ref().is_some_and(Step::has_marks) {
            self.sites.mark(interest);
        }
        // A pause may have been announced before the program got here. This stop then ends the next resume.
        loop {
            self.end_step(halt);
            let is_told = self.park(halt, &reason, is_asked_for);
            self.catch_up(halt, interest);
            if is_told || is_asked_for || self.step.is_some() || !self.is_debugged {
                return;
            }
        }
    }

    fn park(&mut self, halt: &Halt, reason: &StopReason, is_asked_for: bool) -> bool {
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
        (shared.stop_wanted, shared.is_parked, shared.place) = (None, true, place.clone());
        let is_told = link.announce_stop(&mut shared, reason.clone(), pid, place);
        loop {
            // A script that has been terminated waits here for its process to end.
            let is_held = |phase| {
                phase == Phase::Stopped || phase == Phase::Gone && link.common.script.is_some()
            };
            shared = link.wait_while(shared, Duration::MAX, |shared| {
                shared.job.is_none() && is_held(shared.phase)
            });
            let Some(job) = shared.job.take() else { break };
            drop(shared);
            job(&mut parked);
            shared = link.lock();
        }
        shared.is_parked = false;
        drop(shared);
        lock(&link.sampler).iter_mut().for_each(Sampler::skip_the_pause);
        is_told
    }
}

/// When its Lua is closed or let go.
impl Drop for Session {
    fn drop(&mut self) {
        self.pids.keep(&self.link, &[]);
        self.link.flush_output();
        if self.link.common.script.is_none() {
            self.link.announce_closing();
        }
        let mut shared = self.link.lock();
        (shared.is_parked, shared.is_terminated, shared.place) = (false, false, Place::default());
    }
}
