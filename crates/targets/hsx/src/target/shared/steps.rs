//! The `step` requests of version 1. A long one runs in slices, so that other clients are served meanwhile.

use std::time::Instant;

use hsx_engine::{BreakpointTable, StepId, StepOrder};
use hsx_protocol::{Pid, Result, StopReason, v1};
use hsx_runtime::{Halt, TaskState};

use super::HsxTarget;
use super::running::{Runner, SLICE_TIME};
use crate::target::running::{EVENTS_PER_SLICE, has_ended};

#[derive(Default)]
pub struct Steps {
    under_way: Vec<ManualStep>,
    pub finished: Vec<(StepId, v1::StepReply)>,
    last_id: StepId,
}

struct ManualStep {
    id: StepId,
    order: StepOrder,
    remaining: u64,
    executed: u64,
    last_run: Option<Pid>,
    /// Whether a task has stopped or ended during it.
    is_cut_short: bool,
}

enum Progress {
    Over,
    Busy,
    /// Its task waits for a lossless subscriber.
    Held,
}

impl Steps {
    pub fn is_any_under_way(&self) -> bool {
        !self.under_way.is_empty()
    }

    /// Whether a step of this very task is under way, which the clock then leaves alone.
    pub fn names(&self, pid: Pid) -> bool {
        self.under_way.iter().any(|step| step.order.pid == Some(pid))
    }
}

impl HsxTarget {
    pub(super) fn begin_step(
        &mut self,
        order: StepOrder,
        table: &mut BreakpointTable,
    ) -> Result<StepId> {
        order.pid.map(|pid| self.task(pid)).transpose()?;
        self.start_new_future();
        self.catch_up();
        let remaining = order.count.unwrap_or(self.shared.clock.step_size);
        if let Some(pid) = order.pid {
            let (task, _) = self.task(pid)?;
            if task.paused && task.state == TaskState::Ready && remaining > 0 {
                let position = (task.cpu.steps, task.cpu.pc);
                self.unpause(pid, "step")?;
                let debugged = self.debugged.get_mut(&pid).expect("the task exists");
                debugged.probes.pass(position);
                debugged.shared.pauses_after_step = true;
            }
            self.shared.note_decision("step", pid);
        }
        self.shared.clock.manual_requests += 1;
        let steps = &mut self.shared.steps;
        steps.last_id += 1;
        let (id, last_run) = (steps.last_id, order.pid);
        steps.under_way.push(ManualStep {
            id,
            order,
            remaining,
            executed: 0,
            last_run,
            is_cut_short: false,
        });
        self.run_step(id, table);
        Ok(id)
    }

    /// Gives each step a slice, and tells whether any wants another at once.
    pub(super) fn run_steps(&mut self, table: &mut BreakpointTable) -> bool {
        let ids: Vec<StepId> = self.shared.steps.under_way.iter().map(|step| step.id).collect();
        let busy = ids.into_iter().filter(|&id| self.run_step(id, table)).count();
        // So that one which is always first cannot use up every slice's room for events.
        let under_way = &mut self.shared.steps.under_way;
        let first = under_way.len().min(1);
        under_way.rotate_left(first);
        busy > 0
    }

    fn run_step(&mut self, id: StepId, table: &mut BreakpointTable) -> bool {
        let under_way = &mut self.shared.steps.under_way;
        let Some(index) = under_way.iter().position(|step| step.id == id) else { return false };
        let mut step = under_way.remove(index);
        let passing = step
            .order
            .pid
            .filter(|pid| self.debugged.get(pid).is_some_and(|it| it.shared.is_in_debug_state));
        let pass = |target: &mut Self, is_passing: bool| {
            if let Some(debugged) = passing.and_then(|pid| target.debugged.get_mut(&pid)) {
                debugged.probes.passes_breakpoints = is_passing;
            }
        };
        pass(self, true);
        let progress = self.make_progress(&mut step, table);
        pass(self, false);
        let stopped = step.last_run.filter(|_| step.is_cut_short);
        self.shared.steps.under_way.insert(index, step);
        if let Progress::Over = progress {
            self.end_steps(|other, order| other == id || stopped.is_some() && order.pid == stopped);
        }
        matches!(progress, Progress::Busy)
    }

    fn make_progress(&mut self, step: &mut ManualStep, table: &mut BreakpointTable) -> Progress {
        let StepOrder { pid, ref excluded, source_only, .. } = step.order;
        let is_meant = |other: Pid| pid.map_or(!excluded.contains(&other), |pid| pid == other);
        let only = self.allowed(|other, _| {
            is_meant(other) && (pid.is_some() || !self.shared.steps.names(other))
        });
        let retired =
            |target: &Self| target.executive.tasks().iter().map(|task| task.cpu.steps).sum::<u64>();
        let (retired_before, mut is_idle) = (retired(self), false);

        // With `source_only`, instructions run one at a time until the slice is over.
        let start = source_only.then(Instant::now);
        while step.remaining > 0
            && !step.is_cut_short
            && !is_idle
            && self.events.len() < EVENTS_PER_SLICE
        {
            let setups = if source_only { self.tasks_at_setup() } else { Vec::new() };
            let budget = if source_only { 1 } else { step.remaining };
            let ran = self.run_tasks(only.clone(), budget, Runner::Request, table);
            let last_run = self.executive.last_run().filter(|_| ran.instructions > 0);
            step.last_run = ran.stopped.or(last_run).or(step.last_run);
            step.remaining -= if last_run.is_some_and(|pid| setups.contains(&pid)) {
                0
            } else {
                ran.instructions
            };
            (step.is_cut_short, is_idle) = (ran.stopped.is_some(), ran.is_idle);
            if start.is_none_or(|start| start.elapsed() > SLICE_TIME) {
                break;
            }
        }
        let executed = retired(self) - retired_before;
        step.executed += executed;
        self.shared.clock.manual_instructions += executed;

        if step.remaining == 0 && step.executed > 0 && !step.is_cut_short {
            // To land on a breakpoint is to hit it, or the next resume would stop where it began.
            let stop = step.last_run.and_then(|pid| self.look_ahead(pid, table));
            step.is_cut_short = self.conclude_run(Halt::Monitor, stop, table).is_some();
        }
        let is_held = |task: &hsx_runtime::Task| {
            task.is_runnable() && self.shared.demand.held.contains(&task.pid)
        };
        match () {
            _ if step.remaining == 0 || step.is_cut_short => Progress::Over,
            _ if !is_idle => Progress::Busy,
            _ if self.executive.tasks().iter().any(|task| is_meant(task.pid) && is_held(task)) => {
                Progress::Held
            }
            _ => Progress::Over,
        }
    }

    /// Those whose next instruction is the compiler's own.
    fn tasks_at_setup(&self) -> Vec<Pid> {
        let tasks = self.executive.tasks().iter().zip(self.debugged.values());
        let at_setup = tasks.filter(|(task, debugged)| {
            debugged.info.lines.at(task.cpu.pc).is_some_and(|row| row.is_setup)
        });
        at_setup.map(|(task, _)| task.pid).collect()
    }

    /// Ends steps where they are, and pauses again the tasks that they took out of a pause.
    pub(super) fn end_steps(&mut self, is_over: impl Fn(StepId, &StepOrder) -> bool) {
        let ended =
            self.shared.steps.under_way.extract_if(.., |step| is_over(step.id, &step.order));
        for step in ended.collect::<Vec<_>>() {
            if let Some(pid) = step.order.pid.filter(|&pid| !self.shared.steps.names(pid))
                && self.debugged.get(&pid).is_some_and(|debugged| debugged.shared.pauses_after_step)
            {
                self.stop_task(pid, StopReason::Step { returned: None });
            }
            let reply =
                v1::StepReply { result: self.result_of(&step), clock: self.describe_clock() };
            self.shared.steps.finished.push((step.id, reply));
        }
    }

    fn result_of(&self, step: &ManualStep) -> v1::StepResult {
        let (executed, next_pid) = (step.executed, self.executive.next_to_run());
        let Some((task, debugged)) = step.last_run.and_then(|pid| self.task(pid).ok()) else {
            return v1::StepResult { executed, next_pid, ..Default::default() };
        };
        v1::StepResult {
            executed,
            running: task.is_runnable(),
            paused: task.paused && (!has_ended(task) || task.exit_code().is_none()),
            pc: Some(task.cpu.pc),
            steps: task.cpu.steps,
            cycles: task.cpu.steps,
            sleep_pending: matches!(task.state, TaskState::Sleeping { .. }),
            current_pid: Some(task.pid),
            next_pid,
            debug_event: debugged.shared.last_stop.clone().filter(|_| step.is_cut_short),
            events: Vec::new(),
        }
    }
}
