//! One slice of a node's time: first the steps that clients wait for, and then the clock.

use std::time::{Duration, Instant};

use hsx_engine::{Activity, BreakpointTable, ROUTINE_EVENTS};
use hsx_protocol::{EventKind, EventType, Pid, v1};
use hsx_runtime::{Halt, Input, Micros, Task, TaskState};

use super::HsxTarget;
use crate::run::mailbox_name;
use crate::target::running::EVENTS_PER_SLICE;

/// Requests wait for the slice that is running.
pub const SLICE_TIME: Duration = Duration::from_micros(250);
/// A slice looks at every task, so with many it has to be longer to be worth that.
const MORE_TIME_PER_TASK: Duration = Duration::from_micros(2);
/// Instructions between looks at the time. Their cost spans three orders of magnitude, from a quiet
/// loop to a service with a long buffer, so the number adapts.
const CHUNKS: std::ops::RangeInclusive<u64> = 1 << 6..=1 << 16;
/// Two busy tasks switch at every instruction, and the existing clients all ask to be told. Under
/// an unlimited clock they are told of 200 switches a second.
pub const SWITCHES_SAMPLED: Quota = Quota::new(20, 100_000);
/// While nobody subscribes to them, the runtime's reports are only for the history. More than this
/// would push each other out of that anyway, and slow the tasks down.
pub const REPORTS_UNHEARD: Quota = Quota::new(4096, 250_000);

/// So many of something in each period.
pub struct Quota {
    limit: u32,
    period: Micros,
    began: Micros,
    spent: u32,
}

impl Quota {
    const fn new(limit: u32, period: Micros) -> Self {
        Self { limit, period, began: 0, spent: 0 }
    }

    fn has_room(&mut self, now: Micros) -> bool {
        if now - self.began >= self.period {
            (self.began, self.spent) = (now, 0);
        }
        self.spent < self.limit
    }

    pub fn spend(&mut self) {
        self.spent = self.spent.saturating_add(1);
    }
}

pub struct Pace {
    chunk: u64,
}

impl Default for Pace {
    fn default() -> Self {
        Self { chunk: *CHUNKS.start() }
    }
}

impl Pace {
    fn adapt(&mut self, instructions: u64, took: Duration, slice_time: Duration) {
        if took > slice_time {
            self.chunk = (instructions / 4).max(*CHUNKS.start());
        } else if instructions >= self.chunk && took < slice_time / 2 {
            self.chunk = (self.chunk * 2).min(*CHUNKS.end());
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    Clock,
    /// A debugger's step, while the clock is stopped.
    Debugger,
    /// A `step` request.
    Request,
}

/// What a stretch of running came to.
#[derive(Default)]
pub struct Ran {
    pub instructions: u64,
    /// No task that was allowed to can run.
    pub is_idle: bool,
    /// The task that has stopped or ended.
    pub stopped: Option<Pid>,
}

impl HsxTarget {
    pub(in crate::target) fn run_shared_slice(&mut self, table: &mut BreakpointTable) -> Activity {
        self.catch_up();
        self.explain_long_waits();
        let is_stepping = self.run_steps(table);
        let activity = self.run_the_rest(table);
        if is_stepping || activity == Activity::Busy {
            return Activity::Busy;
        }
        let explanations = self.debugged.values().filter_map(|debugged| debugged.shared.explain_at);
        let deadlines = [self.executive.next_deadline(), self.executive.registry().next_save()];
        let due = explanations.chain(deadlines.into_iter().flatten()).min();
        match due.map(|due| Duration::from_micros(due.saturating_sub(self.now()))) {
            Some(wait) => Activity::Waiting(wait.min(activity.patience())),
            None => activity,
        }
    }

    /// Runs the clock, or else the tasks that debuggers drive.
    fn run_the_rest(&mut self, table: &mut BreakpointTable) -> Activity {
        let is_clocked = self.shared.clock.is_running;
        let is_free = |pid: Pid| !self.shared.steps.names(pid);
        let only = self.allowed(|pid, is_driven| (is_clocked || is_driven) && is_free(pid));
        if only.as_ref().is_some_and(Vec::is_empty) || self.executive.next_to_run().is_none() {
            return Activity::Idle;
        }
        let (runner, allowance) = match is_clocked {
            true => (Runner::Clock, self.shared.clock.allowance()),
            false => (Runner::Debugger, Ok(u64::MAX)),
        };
        let budget = match allowance {
            Ok(budget) => budget,
            Err(wait) => return Activity::Waiting(wait),
        };
        let ran = self.run_tasks(only, budget, runner, table);
        if is_clocked {
            self.shared.clock.charge(ran.instructions);
        }
        if ran.is_idle { Activity::Idle } else { Activity::Busy }
    }

    /// The tasks that qualify, given whether each is driven, and that no subscriber holds. `None` is all.
    pub(super) fn allowed(&self, qualifies: impl Fn(Pid, bool) -> bool) -> Option<Vec<Pid>> {
        let held = &self.shared.demand.held;
        let chosen = || {
            let tasks = self.debugged.iter().filter(|(pid, _)| held.binary_search(pid).is_err());
            tasks
                .filter(|(pid, debugged)| qualifies(**pid, debugged.shared.is_driven))
                .map(|(&pid, _)| pid)
        };
        (chosen().count() < self.debugged.len()).then(|| chosen().collect())
    }

    /// Runs up to `budget` instructions, for no longer than a slice, and up to the first stop.
    pub(super) fn run_tasks(
        &mut self,
        only: Option<Vec<Pid>>,
        budget: u64,
        runner: Runner,
        table: &mut BreakpointTable,
    ) -> Ran {
        if self.executive.only() != only.as_deref() {
            self.executive.apply(Input::RunOnly(only)).expect("it is never refused");
        }
        // A step's reply lists its events.
        let is_followed =
            runner == Runner::Request || self.shared.demand.events.intersects(ROUTINE_EVENTS);
        let is_reporting = is_followed || self.shared.unheard.has_room(self.executive.now());
        self.executive.set_reporting(is_reporting);
        let progress = |task: &Task| (task.cpu.steps, task.state == TaskState::Ready);
        let unheard = self.executive.tasks().iter().take_while(|_| !is_reporting);
        let progress_before: Vec<_> = unheard.map(progress).collect();
        let (start, mut ran) = (Instant::now(), Ran::default());
        let mut elapsed = Duration::ZERO;
        let task_count = self.executive.tasks().len() as u32;
        let slice_time = SLICE_TIME + MORE_TIME_PER_TASK * task_count;
        while ran.instructions < budget
            && elapsed < slice_time
            && self.events.len() < EVENTS_PER_SLICE
        {
            let sees_switches = self.sees_switches(runner);
            let chunk = if sees_switches {
                1
            } else {
                // A chunk too looks at every task.
                self.shared.pace.chunk.max(task_count.into()).min(budget - ran.instructions)
            };
            let (position, previous) = (self.executive.position(), self.executive.last_run());
            let (halt, stop) = self.run_once(chunk, table);
            let count = self.executive.position() - position;
            if sees_switches && self.executive.last_run() != previous {
                self.announce_switch(previous, runner);
            }
            ran.instructions += count;
            ran.stopped = self.conclude_run(halt, stop, table);
            ran.is_idle = halt == Halt::Idle;
            if ran.is_idle || ran.stopped.is_some() {
                break;
            }
            let before = std::mem::replace(&mut elapsed, start.elapsed());
            self.shared.pace.adapt(count, elapsed - before, slice_time);
        }
        // A task that has neither run nor been woken has had nothing to report.
        let tasks = self.executive.tasks().iter().zip(progress_before);
        self.shared.omitted.extend(
            tasks.filter(|(task, before)| progress(task) != *before).map(|(task, _)| task.pid),
        );
        // What clients do between slices is always told.
        self.executive.set_reporting(true);
        ran
    }

    fn sees_switches(&mut self, runner: Runner) -> bool {
        let shared = &mut self.shared;
        if !shared.demand.events.contains(EventType::Scheduler) {
            return false;
        }
        let is_unlimited = runner != Runner::Request && shared.clock.rate == 0.0;
        let only = self.executive.only();
        let may_run =
            |task: &&Task| task.is_runnable() && only.is_none_or(|only| only.contains(&task.pid));
        // A task that runs alone and ran last has nobody to switch with.
        let mut runnable = self.executive.tasks().iter().filter(may_run).map(|task| task.pid);
        (!is_unlimited || shared.switches.has_room(self.executive.now()))
            && runnable.any(|pid| Some(pid) != self.executive.last_run())
    }

    fn announce_switch(&mut self, previous: Option<Pid>, runner: Runner) {
        let Some((previous, next)) = previous.zip(self.executive.last_run()) else { return };
        let reason = match self.executive.task(previous).map(|task| (task.paused, &task.state)) {
            None | Some((_, TaskState::Ended(_))) => "killed",
            Some((true, _)) => "paused",
            Some((_, TaskState::Sleeping { .. })) => "sleep",
            Some((_, TaskState::Receiving(_))) => "wait_mbx",
            Some((_, TaskState::Ready)) => "quantum_expired",
        };
        self.shared.switches.spend();
        self.shared.note_decision("rotate", next);
        let switch = v1::Switch {
            state: "switch".into(),
            prev_pid: Some(previous),
            next_pid: Some(next),
            reason: reason.into(),
            source: Some(if runner == Runner::Clock { "auto" } else { "manual" }.into()),
        };
        self.events.push((Some(next), EventKind::Scheduler(switch)));
    }

    /// A debugger that waits for a stop should know if its task waits too.
    fn explain_long_waits(&mut self) {
        let now = self.executive.now();
        for (task, debugged) in self.executive.tasks().iter().zip(self.debugged.values_mut()) {
            if debugged.shared.explain_at.take_if(|due| *due <= now).is_some()
                && let TaskState::Receiving(receive @ hsx_runtime::Receive { deadline: None, .. }) =
                    &task.state
                && (debugged.shared.is_driven
                    || self.executive.next_deadline().is_none()
                        && self.executive.next_to_run().is_none())
            {
                let clock =
                    if self.shared.clock.is_running { "" } else { ", and the clock is stopped" };
                let message = format!(
                    "Task {} waits on {}{clock}.",
                    task.pid,
                    mailbox_name(&self.executive, receive.mailbox)
                );
                self.events.push((Some(task.pid), EventKind::Notice { message }));
            }
        }
    }
}
