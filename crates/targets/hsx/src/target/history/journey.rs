//! From a request to travel to its one stop: first a search, if need be, and then a seek.

use std::time::{Duration, Instant};

use hsx_engine::{BreakpointTable, FrameRef};
use hsx_protocol::{ErrorCode, EventKind, Pid, Progress, Result, StopReason, Travel};
use hsx_runtime::timeline::Replayed;
use hsx_runtime::{Ending, Executive, Moment, TaskState};

use super::quest::Quest;
use crate::search::{CHUNK, Found, Search};
use crate::target::HsxTarget;
use crate::target::running::{Resume, has_ended};

/// Requests wait for the slice that is running.
pub const SLICE_TIME: Duration = Duration::from_millis(1);
const BETWEEN_REPORTS: Duration = Duration::from_millis(250);

pub struct Journey {
    leg: Leg,
    /// When its progress was last told, or it began.
    told: Instant,
}

pub enum Leg {
    Searching(Box<Search>, Quest),
    /// With the executive that is on its way, and the position that it set out from.
    Seeking(Landing, Option<(Box<Executive>, u64)>),
}

pub struct Landing {
    pub moment: Moment,
    /// The task to show, if it exists there.
    pub pid: Pid,
    pub reason: StopReason,
}

impl Leg {
    pub fn to(moment: Moment, pid: Pid, reason: StopReason) -> Self {
        Self::Seeking(Landing { moment, pid, reason }, None)
    }
}

impl HsxTarget {
    pub(super) fn set_out(
        &mut self,
        pid: Pid,
        travel: Travel<FrameRef>,
        own: Option<&[Pid]>,
    ) -> Result<()> {
        let own = own
            .filter(|_| self.is_shared)
            .map(|own| if own.is_empty() { vec![pid] } else { own.to_vec() });
        let existing = own.iter().flatten().filter(|pid| self.debugged.contains_key(pid));
        existing.chain([&pid]).try_for_each(|&pid| self.require_stopped(pid))?;
        if self.shared.is_stepping() {
            return Err(ErrorCode::Running.because("a client's step is under way"));
        }
        self.record();
        let leg = self.plan_travel(pid, travel, own.as_deref())?;
        let past = self.history.past.get_or_insert_default();
        (past.own, past.journey) =
            (own.unwrap_or_default(), Some(Journey { leg, told: Instant::now() }));
        self.announce_resume(Resume::of(pid));
        Ok(())
    }

    pub(super) fn travel_on(
        &mut self,
        Journey { mut leg, mut told }: Journey,
        table: &mut BreakpointTable,
    ) {
        let start = Instant::now();
        while start.elapsed() < SLICE_TIME {
            let Some(next) = self.go_further(leg, table) else { return };
            leg = next;
        }
        if told.elapsed() >= BETWEEN_REPORTS {
            let progress = match &leg {
                Leg::Searching(search, _) => search.progress(),
                Leg::Seeking(_, None) => Progress::default(),
                Leg::Seeking(Landing { moment, .. }, Some((executive, from))) => Progress {
                    done: executive.position().saturating_sub(*from),
                    total: moment.position.saturating_sub(*from),
                },
            };
            self.events.push((
                self.resume.as_ref().and_then(|resume| resume.addressee),
                EventKind::Progress(progress),
            ));
            told = Instant::now();
        }
        if let Some(past) = &mut self.history.past {
            past.journey = Some(Journey { leg, told });
        }
    }

    /// `None` once it has stopped.
    fn go_further(&mut self, leg: Leg, table: &mut BreakpointTable) -> Option<Leg> {
        let timeline = self.history.timeline();
        match leg {
            Leg::Searching(mut search, mut quest) => {
                let next = match search.next(timeline) {
                    Found::NothingYet => None,
                    Found::Sighting(sighting) => {
                        self.consider(&mut quest, sighting, &mut search, table)
                    }
                    Found::NothingMore => {
                        Some(quest.give_up(search.floor(), self.executive.moment()))
                    }
                    Found::Divergence(at) => return self.give_up_at(at),
                };
                next.or(Some(Leg::Searching(search, quest)))
            }
            Leg::Seeking(landing, None) if landing.moment == self.executive.moment() => {
                self.land(None, landing)
            }
            Leg::Seeking(landing, None) => {
                if let Some(present) = self
                    .history
                    .past
                    .as_mut()?
                    .present
                    .take_if(|present| present.moment() == landing.moment)
                {
                    return self.land(Some(present), landing);
                }
                let executive = self.history.timeline().restore(landing.moment);
                let from = executive.position();
                Some(Leg::Seeking(landing, Some((executive.into(), from))))
            }
            Leg::Seeking(landing, Some((executive, _))) if executive.moment() == landing.moment => {
                self.land(Some(*executive), landing)
            }
            Leg::Seeking(landing, Some((mut executive, from))) => {
                match timeline.seek(&mut executive, landing.moment, CHUNK) {
                    Replayed::Diverged => self.give_up_at(executive.moment()),
                    _ => Some(Leg::Seeking(landing, Some((executive, from)))),
                }
            }
        }
    }

    fn give_up_at(&mut self, moment: Moment) -> Option<Leg> {
        self.warn_of_divergence(moment);
        self.stop_in_past(self.resume.as_ref()?.pid, StopReason::Pause);
        None
    }

    fn land(
        &mut self,
        executive: Option<Executive>,
        Landing { pid, mut reason, .. }: Landing,
    ) -> Option<Leg> {
        executive.into_iter().for_each(|executive| self.stand_at(executive));
        let is_own = |task: &hsx_runtime::Task| self.history.is_own(task.pid);
        let has_faulted = |task: &hsx_runtime::Task| {
            matches!(task.state, TaskState::Ended(Ending::Faulted { .. }))
        };
        let faulted = self
            .most_relevant(pid, |task| is_own(task) && has_faulted(task))
            .filter(|_| reason == StopReason::HistoryEnd);
        let is_vague = matches!(
            reason,
            StopReason::HistoryStart
                | StopReason::HistoryEnd
                | StopReason::Arrived
                | StopReason::Pause
        );
        let alive =
            self.most_relevant(pid, |task| is_own(task) && !has_ended(task)).filter(|_| is_vague);
        let pid = faulted
            .or(alive)
            .or(self.most_relevant(pid, |task| task.pid == pid || is_own(task)))
            .unwrap_or(pid);
        reason = faulted.and_then(|pid| self.fault_of(pid)).unwrap_or(reason);
        if let Some((task, debugged)) = self.executive.task(pid).zip(self.debugged.get_mut(&pid))
            && task.state == TaskState::Ready
            && reason != StopReason::HistoryStart
        {
            debugged.probes.pass((task.cpu.steps, task.cpu.pc));
        }
        self.stop_in_past(pid, reason);
        None
    }

    pub(super) fn stop_in_past(&mut self, pid: Pid, reason: StopReason) {
        self.announce_position();
        self.announce_stop(pid, reason);
    }

    /// A motion ends as far back as it has got. Any other journey ends where it began.
    pub(in crate::target) fn pause_in_past(&mut self) {
        let journey = self.history.past.as_mut().and_then(|past| past.journey.as_mut());
        let Some(Journey { leg, .. }) = journey else { return self.abandon_travel() };
        match leg {
            Leg::Searching(search, Quest::Motion { pid, .. }) => {
                *leg = Leg::to(search.reached(), *pid, StopReason::Pause)
            }
            Leg::Searching(..) => self.abandon_travel(),
            Leg::Seeking(
                Landing {
                    reason: StopReason::Arrived | StopReason::HistoryEnd | StopReason::Send { .. },
                    ..
                },
                _,
            ) => self.abandon_travel(),
            // What a search has found is never far, and may have counted a hit.
            Leg::Seeking(..) => {}
        }
    }

    /// Ends any journey or replay at once, where the executive stands.
    pub(super) fn abandon_travel(&mut self) {
        if let (Some(past), Some(resume)) = (&mut self.history.past, &self.resume) {
            past.journey = None;
            let pid = resume.pid;
            self.stop_in_past(
                self.most_relevant(pid, |task| task.pid == pid || !has_ended(task)).unwrap_or(pid),
                StopReason::Pause,
            );
        }
    }
}
