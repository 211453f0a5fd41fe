//! A recorded script's events: those of a journey go to its search, and from that to its stop.

use hsx_lua_vm::{Event, Halt, Interest};
use hsx_protocol::{EventKind, StopReason};

use super::{Session, counts, errors};
use crate::code::is_hidden;
use crate::history::{Journey, Leg, Moment, Passing, Purpose};
use crate::link::Link;

/// Counts the hits of what a search has passed, and tells whether they stop it.
fn stop_at(link: &Link, Passing { mut points, changes, fault, .. }: Passing) -> Option<StopReason> {
    points.retain(|point| counts(link, point));
    let watchpoints = Vec::from_iter(
        changes.into_iter().filter(|(point, _)| counts(link, point)).map(|(_, seen)| seen),
    );
    if points.is_empty() {
        return (!watchpoints.is_empty()).then_some(StopReason::Watchpoint { watchpoints });
    }
    let mut breakpoints = Vec::from_iter(points.iter().map(|point| point.id));
    breakpoints.sort_unstable();
    fault.or(Some(StopReason::Breakpoint { breakpoints }))
}

impl Session {
    /// Takes the place of [`Session::attend`] in a recorded script.
    pub(super) fn attend_with_history(
        &mut self,
        halt: &Halt,
        event: Event,
        interest: &mut Interest,
    ) {
        let Some(history) = &mut self.history else { return };
        let (moment, is_travelling) = (history.follow(halt, event), history.journey.is_some());
        if moment.is_some_and(|moment| history.takes_over(halt, moment)) {
            return self.is_put_off = true;
        }
        // An event that a snapshot was made at has been dealt with, unless it was put off for that.
        let is_fresh = std::mem::take(&mut self.is_put_off) || !matches!(event, Event::Saved);
        match halt.cause() {
            _ if !is_fresh => {}
            cause @ (Event::Summoned { .. } | Event::Loaded) => self.attend(halt, cause, interest),
            _ if is_travelling => {
                self.travel_on(halt, interest, moment, matches!(event, Event::Landed))
            }
            // No replay would find that point again.
            Event::Line { may_be_under_way: true, .. } => {}
            cause => self.attend(halt, cause, interest),
        }
        self.history.iter_mut().for_each(|history| history.plan(halt, moment.is_some()));
    }

    /// A journey hears only of what it needs, and replay has its appointments.
    pub(super) fn add_interest_of_history(&mut self, halt: &Halt, interest: &mut Interest) {
        let Some(history) = &self.history else { return };
        let (mut is_looking, is_watchful) = (false, history.is_watchful(halt.clock()));
        if let Some(Journey { leg, .. }) = &history.journey {
            let (mut depth, mut every_line) = (None, false);
            if let Leg::Searching(search) = leg
                && search.start <= history.now
            {
                (is_looking, (depth, every_line)) = (true, search.needs(halt.main()));
            }
            (interest.depth, interest.every_call) = (depth, false);
            interest.every_line = every_line || is_looking && !self.watches.is_empty();
            interest.every_error &= is_looking;
        }
        interest.is_deaf_to_lines = history.journey.is_some() && !is_looking;
        interest.every_line |= is_watchful;
        interest.every_call |= is_watchful;
        interest.every_error |= is_watchful;
        interest.alarm = Some(history.alarm(halt.clock()));
        let (was_looking, was_watchful) =
            std::mem::replace(&mut self.attention, (is_looking, is_watchful));
        if is_looking && !was_looking || is_watchful && !was_watchful {
            halt.rearm();
        }
    }

    fn travel_on(
        &mut self,
        halt: &Halt,
        interest: &mut Interest,
        moment: Option<Moment>,
        has_landed: bool,
    ) {
        let Some(history) = &mut self.history else { return };
        if has_landed {
            self.watches.forget_values();
            self.errors.forget();
        }
        history.report_progress(&self.link);
        let (now, end, last) = (history.now, history.end(), history.appointment());
        let Some(Journey { leg, .. }) = &mut history.journey else { return };
        let (cause, frame) = (halt.cause(), halt.current().top_frame());
        let is_hidden = frame.and_then(|frame| frame.proto()?.chunk_name()).is_some_and(is_hidden);
        let is_line = matches!(cause, Event::Line { .. }) && !is_hidden;
        // Also where nothing is sought, as it has to know an error that is only passed on.
        let caught = matches!(cause, Event::Error)
            .then(|| self.errors.catchers_that_pass(&self.link, &self.pids, halt))
            .flatten();

        let search = match (leg, moment) {
            (Leg::Searching(search), _) => search,
            (Leg::Seeking(to, reason), Some(now))
                if now == *to || now > *to && is_line || now >= end =>
            {
                let reason = if now > *to && !is_line || *to > end {
                    StopReason::HistoryEnd
                } else {
                    reason.clone()
                };
                return self.arrive(halt, interest, reason);
            }
            _ => return,
        };
        if (has_landed || matches!(cause, Event::Alarm))
            && self.link.lock().stop_wanted == Some(StopReason::Pause)
        {
            let reached = search.reached();
            return history.go(Leg::Seeking(reached, StopReason::Pause));
        }
        if let (Event::Call { is_tail: false }, Some(frame), true) =
            (cause, frame, search.start <= now)
        {
            search.note_call(&frame);
        }
        let Some(now) = moment.filter(|&now| search.start <= now) else { return };
        search.note_changes(self.watches.changes_on_the_way(&self.link, halt));
        match (cause, frame.filter(|_| is_line), caught) {
            _ if now >= search.frontier => {}
            (Event::Line { line, .. }, Some(frame), _) => {
                self.watches.note_line(&self.link, &frame, line);
                let mut points =
                    self.sites.passed(&self.link, &self.pids, halt, &frame, line, Some(interest));
                points.retain(|point| point.message.is_none());
                search.note_line(now, &frame, points)
            }
            (_, _, Some((points, fault))) => search.note_error(now, points, fault),
            _ => {}
        }
        if last.is_some_and(|last| now >= last) {
            match search.end_pass(|passing| stop_at(&self.link, passing)) {
                Some((to, reason)) => {
                    if let (Purpose::Change(sought), StopReason::Step { .. }) =
                        (&search.purpose, &reason)
                    {
                        let message =
                            format!("{sought} has not changed since its frame was called, here.");
                        self.link.emit(EventKind::Notice { message });
                    }
                    history.go(Leg::Seeking(to, reason))
                }
                None => history.go_on(),
            }
        }
    }

    fn arrive(&mut self, halt: &Halt, interest: &mut Interest, reason: StopReason) {
        let Some(history) = &mut self.history else { return };
        history.journey = None;
        history.follow(halt, halt.cause());
        if let Some(barrier) = history.barrier().filter(|_| reason == StopReason::HistoryStart) {
            self.link.emit(EventKind::Notice {
                message: format!("History starts after {barrier}, which cannot be replayed."),
            });
        }
        self.link.lock().is_travelling = false;
        self.has_travelled = true;
        self.watches.follow_travel(&self.link, halt);
        match halt.cause() {
            Event::Ended { .. } => self.attend(halt, halt.cause(), interest),
            Event::Error if reason == StopReason::HistoryEnd => {
                self.stop(halt, interest, errors::describe(&self.link, halt))
            }
            _ => self.stop(halt, interest, reason),
        }
    }
}
