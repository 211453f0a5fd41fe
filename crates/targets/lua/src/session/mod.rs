//! The debugger inside one Lua's hook. It decides by itself when to stop.

mod editing;
mod errors;
mod parking;
mod passing;
mod pids;
mod sampling;
mod sites;
mod stepping;
mod travelling;
mod watch;
mod watches;

use std::sync::Arc;

use hsx_lua_vm::{Event, Frame, Function, Halt, Interest, Observer};
use hsx_protocol::{Place, StopReason};

use crate::code::is_hidden;
use crate::history::History;
use crate::link::Link;
use crate::lock;
use crate::sampler::Sampler;
use errors::Errors;
use passing::{counts, passes, takes_effect};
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
    pub history: Option<History>,
    /// Whether history was looking through a window, and watching for a moment, at the last event.
    attention: (bool, bool),
    /// The event at which a snapshot is being made has yet to be dealt with.
    is_put_off: bool,
    /// Clients have yet to hear that a journey has ended.
    has_travelled: bool,
    /// Copies of the link's, as they were at the last look.
    stop_wanted: Option<StopReason>,
    is_debugged: bool,
    has_visits: bool,
    counts_lines: bool,
}

impl Observer for Session {
    fn observe(&mut self, halt: &Halt, event: Event, interest: &mut Interest) {
        match self.history {
            Some(_) => self.attend_with_history(halt, event, interest),
            None => self.attend(halt, event, interest),
        }
        let is_script = self.link.common.script.is_some();
        interest.errors = self.is_debugged && (is_script || self.errors.is_catching(false));
        // A script's uncaught errors reach a handler of the debugger's own.
        interest.every_error = self.errors.is_catching(is_script);
        interest.depth = self.step.as_ref().and_then(Step::depth);
        interest.every_call = !self.watches.is_empty();
        interest.every_line = interest.every_call
            || self.counts_lines
            || self.has_visits
            || self.stop_wanted.is_some()
            || matches!(self.step, Some(Step::Anywhere(_)));
        self.add_interest_of_history(halt, interest);
    }
}

impl Session {
    fn attend(&mut self, halt: &Halt, event: Event, interest: &mut Interest) {
        match (event, halt.current().top_frame()) {
            (Event::Summoned { is_at_call }, _) => {
                self.catch_up(halt, interest);
                self.take_sample(halt, is_at_call);
            }
            (Event::Loaded, _) => {
                halt.loaded().into_iter().for_each(|main| self.add_chunk(halt, main, interest))
            }
            (Event::Ended { code }, _) => self.park_at_the_end(halt, interest, code as u32),
            (Event::Alarm | Event::Saved | Event::Landed, _) => {}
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
                self.receive_visits(halt, interest);
                if self.stop_wanted == Some(StopReason::Pause) {
                    self.stop(halt, interest, StopReason::Pause);
                }
            }
        }
    }

    pub fn new(link: Arc<Link>) -> Self {
        let (pids, sites, watches, errors, step, stop_wanted) = Default::default();
        Self {
            history: link.common.history_budget.map(History::new),
            attention: (false, false),
            is_put_off: false,
            has_travelled: false,
            has_visits: false,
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
        self.has_visits = !shared.visits.is_empty();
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
    }

    /// Before any of a chunk's code runs.
    fn add_chunk<'h>(&mut self, halt: &'h Halt, main: Function<'h>, interest: &mut Interest) {
        let Some(proto) = main.proto().filter(|proto| proto.span().first_line == 0) else { return };
        if interest.chunks {
            self.sites.add_chunk(&self.link, halt, main, interest);
            self.step.iter().for_each(|step| step.mark(interest));
        } else if proto.chunk_name().is_some_and(|name| name.starts_with(b"@")) {
            // While its file is still as it was loaded.
            lock(&self.link.catalog).add_chunk(proto);
        }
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
        let mut line = line;
        if self.has_visits && !may_be_under_way {
            self.receive_visits(halt, interest);
            if halt.is_edited() {
                return;
            }
            // A reload may have moved it.
            line = frame.line().unwrap_or(line);
        }
        // Nothing has run at the entry, so a breakpoint there is still to be hit.
        if self.stop_wanted == Some(StopReason::Entry) {
            self.stop(halt, interest, StopReason::Entry);
            if self.is_on_its_way() || interest.is_fatal {
                return self.count_line(frame, line);
            }
            line = frame.line().unwrap_or(line);
        }
        if !may_be_under_way {
            self.count_line(frame, line);
        }
        let mut reason = None;
        if chunk_name.is_some() && !may_be_under_way {
            let changed = self.watches.at_line(&self.link, halt, frame, line);
            let guarded =
                (!self.step.as_ref().is_some_and(Step::has_marks)).then_some(&mut *interest);
            let hit = self.sites.check(&self.link, &self.pids, halt, frame, line, guarded);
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
            (Event::Call { .. }, Some(_)) if interest.chunks && !halt.is_patched() => {
                self.add_chunk(halt, frame.function, interest)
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
