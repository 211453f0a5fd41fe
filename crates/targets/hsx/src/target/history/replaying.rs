//! Running forwards in the past. History says what happens, and probes work as they do live.

use std::collections::HashSet;
use std::time::Instant;

use hsx_engine::BreakpointTable;
use hsx_protocol::{EventKind, Pid, StopReason};
use hsx_runtime::timeline::Replayed;
use hsx_runtime::{Halt, Input, Moment, Unmonitored};

use super::History;
use super::journey::SLICE_TIME;
use crate::probes::Lookout;
use crate::search::CHUNK;
use crate::target::HsxTarget;
use crate::target::running::EVENTS_PER_SLICE;

impl HsxTarget {
    pub(super) fn replay_slice(&mut self, table: &mut BreakpointTable) {
        let start = Instant::now();
        self.generation += 1;
        while let Some(resumed) = self.resume.as_ref().map(|resume| resume.pid)
            && self.is_in_past()
            && start.elapsed() < SLICE_TIME
            && self.events.len() < EVENTS_PER_SLICE
        {
            match self.replay_once(table) {
                (_, Some((pid, reason))) => self.stop_replay(pid, reason),
                (Replayed::Ran(Halt::Break { pid, code, .. }), _) if self.history.heeds(pid) => {
                    self.stop_replay(pid, StopReason::Brk { code })
                }
                (Replayed::Ran(Halt::Ended(pid)), _) if self.history.heeds(pid) => {
                    self.skip_uneventful_rest();
                    self.announce_position();
                    self.announce_ending(pid);
                    if self.resume.is_some() && !self.is_in_past() {
                        self.go_on_from_the_end(resumed, table);
                    }
                }
                (Replayed::Applied(input), _) => self.follow_input(&input, resumed, table),
                (Replayed::Arrived, _)
                    if self.executive.moment() == self.history.timeline().end() =>
                {
                    self.announce_position();
                    self.go_on_from_the_end(resumed, table);
                }
                (Replayed::Diverged, _) => {
                    self.warn_of_divergence(self.executive.moment());
                    self.stop_in_past(resumed, StopReason::HistoryEnd);
                }
                _ => {}
            }
        }
    }

    fn replay_once(
        &mut self,
        table: &mut BreakpointTable,
    ) -> (Replayed, Option<(Pid, StopReason)>) {
        self.arm_probes();
        let History { timeline: Some(timeline), past: Some(past), heard, .. } = &mut self.history
        else {
            return (Replayed::Arrived, None);
        };
        let from = self.executive.moment();
        let (is_news, change) = heard.as_ref().map_or((false, None), |heard| heard.after(from));
        let until = change.unwrap_or(timeline.end());
        let mut lookout = Lookout::new(&mut self.debugged, table);
        lookout.among = past.heeded.as_deref();
        let outcome = timeline.replay(&mut self.executive, until, CHUNK, &mut lookout);
        let findings = lookout.findings;
        if let Some(heard) = heard.as_mut().filter(|_| is_news) {
            heard.add(from, self.executive.moment());
            self.forward_effects();
        }
        self.executive.take_effects();
        let halt = match outcome {
            Replayed::Ran(halt @ (Halt::Break { pid, .. } | Halt::Ended(pid)))
                if self.history.heeds(pid) =>
            {
                halt
            }
            _ => Halt::Yielded,
        };
        (outcome, self.conclude_findings(halt, findings))
    }

    fn follow_input(&mut self, input: &Input, resumed: Pid, table: &mut BreakpointTable) {
        match input {
            Input::WriteMemory { .. }
            | Input::WriteRegister { .. }
            | Input::Redirect(..)
            | Input::CallCommand(_) => self.report_changes(&HashSet::new(), None),
            Input::Load { .. } | Input::Reload { .. } | Input::Kill(_) => {
                let was_there = self
                    .debugged
                    .get(&resumed)
                    .map(|debugged| (debugged.loaded_by, debugged.probes.is_stepping()));
                self.recast();
                self.settle_breakpoints(table);
                if was_there.is_some_and(|(loaded_by, is_stepping)| {
                    is_stepping && self.history.absent.contains_key(&loaded_by)
                }) {
                    self.stop_replay(resumed, StopReason::Terminated);
                }
            }
            _ => {}
        }
    }

    fn stop_replay(&mut self, pid: Pid, reason: StopReason) {
        self.skip_uneventful_rest();
        self.stop_in_past(pid, reason);
    }

    /// What was the present's own stop should lead to the present, and not to a few ticks before it.
    fn skip_uneventful_rest(&mut self) {
        if self.history.is_uneventful_after(self.executive.moment()) {
            let timeline = self.history.timeline();
            while !matches!(
                timeline.replay(&mut self.executive, timeline.end(), 0, &mut Unmonitored),
                Replayed::Arrived
            ) {}
            self.executive.take_effects();
        }
    }

    /// A launched program runs on. A node's other tasks are about to, and a recording has no more to say.
    fn go_on_from_the_end(&mut self, resumed: Pid, table: &mut BreakpointTable) {
        let is_stuck = self.executive.next_deadline().is_none()
            && self
                .executive
                .tasks()
                .iter()
                .all(|task| task.state != hsx_runtime::TaskState::Ready);
        if !self.is_shared && (!self.history.is_recording || is_stuck) {
            return self.run_live();
        }
        let own = self.debugged.get_mut(&resumed).zip(self.executive.task(resumed));
        own.into_iter()
            .for_each(|(debugged, task)| _ = debugged.probes.uproot(task, &debugged.info));
        self.arm_probes();
        let (pid, reason) =
            self.look_ahead(resumed, table).unwrap_or((resumed, StopReason::HistoryEnd));
        self.announce_stop(pid, reason);
    }

    pub(super) fn warn_of_divergence(&mut self, at: Moment) {
        let message = super::jobs::diverged(at).message;
        self.events.push((None, EventKind::Warning { message }));
    }
}
