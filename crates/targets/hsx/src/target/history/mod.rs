//! The target's past: keeping it, standing in it, and leaving it.
//!
//! In the past the executive is one that was restored, and nothing is applied to it but what history
//! says. Every edit therefore starts a new future first.

mod cast;
mod heard;
mod jobs;
mod journey;
mod opening;
mod quest;
mod replaying;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use hsx_engine::{Activity, Bookmarks, BreakpointTable, FrameRef, TimelinePart};
use hsx_protocol::{BreakpointId, EventKind, Format, Pid, Result, Travel, Work};
use hsx_runtime::timeline::Timeline;
use hsx_runtime::{Executive, Input, Moment, Refusal};

use super::HsxTarget;
use crate::debugged::Debugged;
use crate::recording::Mark;
use heard::Heard;
use jobs::Jobs;
use journey::Journey;

pub const USUAL_HISTORY_BYTES: usize = 64_000_000;

#[derive(Default)]
pub struct History {
    timeline: Option<Timeline>,
    past: Option<Past>,
    /// By the input that loaded them: tasks that were killed before this point, or are loaded after it.
    pub absent: BTreeMap<u64, Debugged>,
    /// Tasks that have come or gone, and watches that have lost their frames, until the table is at hand.
    recast: BTreeSet<Pid>,
    pub homeless: Vec<BreakpointId>,
    /// It ends where its file does, and a run stops there.
    pub is_recording: bool,
    /// In a recording: the first moment with a task.
    opened_at: Moment,
    heard: Option<Heard>,
    bookmarks: Bookmarks<Mark>,
    /// Where profiles begin and end, if a client has said so.
    profiled: Option<(Moment, Option<Moment>)>,
    jobs: Jobs,
}

/// From the start of a journey until the return to the present.
#[derive(Default)]
struct Past {
    /// The executive that was left, which a recording has none of.
    present: Option<Executive>,
    /// In a node: the traveller's tasks, and those that can stop it, which include the one that it moves.
    own: Vec<Pid>,
    heeded: Option<Vec<Pid>>,
    journey: Option<Journey>,
}

impl History {
    pub fn is_kept(&self) -> bool {
        self.timeline.is_some()
    }

    pub fn timeline(&mut self) -> &mut Timeline {
        self.timeline.as_mut().expect("without one the target lacks this part")
    }

    fn heeds(&self, pid: Pid) -> bool {
        self.past
            .as_ref()
            .and_then(|past| past.heeded.as_ref())
            .is_none_or(|heeded| heeded.contains(&pid))
    }

    fn is_own(&self, pid: Pid) -> bool {
        self.past.as_ref().is_none_or(|past| past.own.is_empty() || past.own.contains(&pid))
    }

    /// For a node's resume in the past. Gives the task that its events are about: a client hears only of its own.
    pub fn heed(&mut self, pid: Pid) -> Option<Pid> {
        let past = self.past.as_mut()?;
        let addressee = *past.own.iter().find(|&&own| own == pid).or(past.own.first())?;
        past.heeded = Some([&past.own[..], &[pid]].concat());
        Some(addressee)
    }

    /// Whether only the clock and the scheduler's settings change between `moment` and the end.
    fn is_uneventful_after(&mut self, moment: Moment) -> bool {
        let timeline = self.timeline();
        let mut inputs =
            (moment.inputs..timeline.end().inputs).filter_map(|count| timeline.input(count));
        moment.position == timeline.end().position
            && inputs.all(|logged| {
                matches!(
                    logged.input,
                    Input::Clock(_) | Input::SetPaused { .. } | Input::RunOnly(_)
                )
            })
    }
}

impl HsxTarget {
    pub(super) fn start_history(&mut self) {
        let budget = Some(self.launch.history_bytes).filter(|&budget| budget > 0);
        self.history.timeline = budget.map(|budget| Timeline::new(&mut self.executive, budget));
    }

    pub(super) fn is_in_past(&self) -> bool {
        self.history.past.is_some()
    }

    pub(super) fn present(&self) -> &Executive {
        self.history.past.as_ref().and_then(|past| past.present.as_ref()).unwrap_or(&self.executive)
    }

    pub(super) fn record(&mut self) {
        let History { timeline: Some(timeline), past: None, absent, .. } = &mut self.history else {
            return;
        };
        let earlier = timeline.start();
        timeline.record(&mut self.executive);
        if timeline.start() != earlier {
            absent.retain(|_, debugged| debugged.killed_by > Some(timeline.start().inputs));
        }
    }

    pub(super) fn advance_in_past(&mut self, table: &mut BreakpointTable) -> Activity {
        match self.history.past.as_mut().and_then(|past| past.journey.take()) {
            Some(journey) => self.travel_on(journey, table),
            None if self.resume.is_some() => self.replay_slice(table),
            None => return Activity::Idle,
        }
        self.settle_breakpoints(table);
        if self.resume.is_some() || !self.is_all_stop() { Activity::Busy } else { Activity::Idle }
    }

    /// Makes `executive` the one that clients see.
    fn stand_at(&mut self, executive: Executive) {
        let left = std::mem::replace(&mut self.executive, executive);
        let end = self.history.timeline().end();
        if let Some(past) = self.history.past.as_mut().filter(|_| left.moment() == end) {
            past.present = Some(left);
        }
        self.recast();
        for (task, debugged) in self.executive.tasks().iter().zip(self.debugged.values_mut()) {
            debugged.containers.clear();
            if self.history.heeds(task.pid) {
                self.history.homeless.extend(debugged.probes.uproot(task, &debugged.info));
            }
        }
        self.report_changes(&HashSet::new(), None);
    }

    /// Before each stop in the past. At the end of history the executive is live again.
    fn announce_position(&mut self) {
        if self.executive.moment() == self.history.timeline().end() {
            self.history.past = None;
            self.executive.take_log();
            self.executive.set_reporting(self.is_shared);
            // A task that was left paused on a breakpoint has hit it already.
            for (task, debugged) in self.executive.tasks().iter().zip(self.debugged.values_mut()) {
                if task.paused && task.cpu.steps > 0 && self.is_shared {
                    debugged.probes.pass((task.cpu.steps, task.cpu.pc));
                }
            }
        }
        self.generation += 1;
        self.events.push((
            None,
            EventKind::Travelled {
                position: self.executive.position(),
                is_in_past: self.is_in_past(),
            },
        ));
    }

    /// For what a node does to its tasks as a whole, which is no reason to lose the others' future.
    pub(super) fn come_back(&mut self) {
        self.abandon_travel();
        let Some(present) = self.history.past.as_mut().and_then(|past| past.present.take()) else {
            return;
        };
        self.stand_at(present);
        self.announce_position();
        self.events.push((
            None,
            EventKind::Notice { message: "The executive is back in the present.".into() },
        ));
    }

    /// An edit that is going to be refused must not cost the future.
    pub(super) fn prepare_edit(&mut self, input: &Input) -> std::result::Result<(), Refusal> {
        if self.is_in_past() {
            self.executive.clone().apply(input.clone())?;
            self.start_new_future();
        }
        Ok(())
    }

    /// Forgets what came after the point where the executive stands, if that is in the past.
    pub(super) fn start_new_future(&mut self) {
        self.abandon_travel();
        let Some(Past { present, own, .. }) = self.history.past.take() else { return };
        let (now, end) = (self.executive.moment(), self.history.timeline().end());
        let lost = self.history.bookmarks.forget(|mark| mark.moment > now);
        if !self.history.is_uneventful_after(now) || !lost.is_empty() {
            let message = format!(
                "A new future starts here, at position {}. The old one, up to {}, is forgotten{lost}.",
                now.position, end.position
            );
            self.events.push((None, EventKind::Notice { message }));
        }
        let history = &mut self.history;
        history.timeline().fork(&mut self.executive);
        let unborn = history.absent.split_off(&(now.inputs + 1));
        let is_in_use = |index: &usize| {
            self.debugged
                .values()
                .chain(history.absent.values())
                .any(|it| it.program == Some(*index))
        };
        let first_unborn = unborn
            .values()
            .filter_map(|debugged| debugged.program)
            .filter(|index| !is_in_use(index))
            .min();
        self.launch.programs.truncate(first_unborn.unwrap_or(usize::MAX).max(1));
        history.profiled.take_if(|(start, stop)| (*start).max(stop.unwrap_or(now)) > now);
        history.jobs.forget_all();
        (history.heard, history.is_recording) = (None, false);
        self.debugged.values_mut().for_each(|debugged| debugged.killed_by = None);
        self.announce_position();
        if let Some(present) = present.filter(|_| self.is_shared) {
            self.turn_clock_back();
            self.hand_tasks_over(&present, &own);
        }
    }
}

impl TimelinePart for HsxTarget {
    fn travel(&mut self, pid: Pid, travel: Travel<FrameRef>, own: Option<&[Pid]>) -> Result<()> {
        self.set_out(pid, travel, own)
    }

    fn state(&mut self) -> hsx_protocol::Timeline {
        self.record();
        let (position, time_us, is_in_past) =
            (self.executive.position(), self.now(), self.is_in_past());
        let timeline = self.history.timeline();
        let (start, end, bytes, budget) =
            (timeline.start(), timeline.end().position, timeline.bytes(), timeline.budget());
        let bookmarks = self
            .history
            .bookmarks
            .listed(|mark| (mark.moment >= start).then_some(mark.moment.position));
        hsx_protocol::Timeline {
            start: start.position,
            end,
            position,
            time_us,
            is_in_past,
            bytes,
            budget,
            bookmarks,
        }
    }

    fn return_to_present(&mut self) {
        self.come_back();
    }

    fn set_bookmark(&mut self, name: String, pid: Pid) -> Result<()> {
        self.history.bookmarks.set(name, Mark { moment: self.executive.moment(), pid })
    }

    fn remove_bookmark(&mut self, name: &str) -> Result<()> {
        self.history.bookmarks.remove(name)
    }

    fn value_history(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
        limit: usize,
    ) -> Result<Work> {
        let job = self.plan_value_history(frame, expression, format, limit)?;
        self.begin_job(job)
    }

    fn recording(&mut self) -> Result<Work> {
        let job = self.plan_recording()?;
        self.begin_job(job)
    }

    fn work(&mut self, job: u64, settles: bool) -> Result<Work> {
        self.work_on(job, settles)
    }
}
