//! From a resume to its one stop, in a launched program.

use std::collections::HashSet;

use hsx_engine::{Activity, BreakpointTable, FrameRef};
use hsx_protocol::{ErrorCode, EventKind, Motion, Pid, Place, Result, Stop, StopReason, Wait};
use hsx_runtime::{Ending, Halt, Input, Micros, Monitor, Task, TaskState};

use super::HsxTarget;
use crate::pacer::{Pacer, SLICE};
use crate::probes::{Findings, Goal, Lookout, Step};
use crate::run::mailbox_name;

/// A slice ends early once it has this much to tell.
pub const EVENTS_PER_SLICE: usize = 128;

/// A step that waits longer than this for a message looks like a hang.
pub const PATIENCE: Micros = 1_000_000;

pub struct Resume {
    pub pid: Pid,
    /// In a node: the pid of its events.
    pub addressee: Option<Pid>,
    /// Whether the other tasks are held.
    is_alone: bool,
    /// Whether it is over if that task ends, although others could go on.
    is_tied_to_task: bool,
    pacer: Pacer,
    /// When to tell the user, if by then the stepped task is still waiting.
    explain_at: Option<Micros>,
}

impl Resume {
    pub fn of(pid: Pid) -> Self {
        Self {
            pid,
            addressee: None,
            is_alone: false,
            is_tied_to_task: true,
            pacer: Pacer::start(),
            explain_at: None,
        }
    }
}

pub fn has_ended(task: &Task) -> bool {
    matches!(task.state, TaskState::Ended(_))
}

impl HsxTarget {
    pub(super) fn start_running(
        &mut self,
        pid: Pid,
        motion: Motion<FrameRef>,
        alone: bool,
    ) -> Result<()> {
        self.require_stopped(pid)?;
        let is_tied_to_task = alone || motion != Motion::Continue || self.is_shared;
        let (task, _) = self.task(pid)?;
        let is_all_over = self.executive.tasks().iter().all(has_ended);
        if is_all_over && task.exit_code().is_some() {
            return Err(ErrorCode::Ended.because("the program has ended"));
        }
        if is_tied_to_task || is_all_over {
            self.require_alive(pid)?;
        }
        let step = self.plan(pid, motion)?;
        // History has the other tasks run, so to hold them is an edit.
        if alone
            && !self.is_shared
            && self.executive.only() != Some(&[pid])
            && self.executive.tasks().len() > 1
        {
            self.start_new_future();
        }
        if let Some(debugged) = self.debugged.get_mut(&pid) {
            debugged.probes.set_step(step);
        }
        self.announce_resume(Resume { is_alone: alone, is_tied_to_task, ..Resume::of(pid) });
        if !self.is_in_past() {
            self.run_live();
        }
        Ok(())
    }

    pub(super) fn announce_resume(&mut self, mut resume: Resume) {
        resume.addressee = self.history.heed(resume.pid);
        self.debugged.values_mut().for_each(|debugged| debugged.containers.clear());
        self.events.push((resume.addressee, EventKind::Resumed));
        self.resume = Some(resume);
    }

    /// From here on the resume makes history. A recording may have left tasks paused.
    pub(super) fn run_live(&mut self) {
        let Some(resume) = &mut self.resume else { return };
        resume.explain_at = resume.is_tied_to_task.then(|| self.executive.now() + PATIENCE);
        resume.pacer = Pacer::start();
        let only = resume.is_alone.then(|| vec![resume.pid]);
        let paused = self.executive.tasks().iter().filter(|task| task.paused);
        let mut inputs =
            Vec::from_iter(paused.map(|task| Input::SetPaused { pid: task.pid, paused: false }));
        inputs.extend((self.executive.only() != only.as_deref()).then_some(Input::RunOnly(only)));
        inputs.into_iter().for_each(|input| _ = self.apply(input));
        self.history.is_recording = false;
    }

    pub(super) fn plan(&self, pid: Pid, motion: Motion<FrameRef>) -> Result<Option<Step>> {
        let (task, debugged) = self.task(pid)?;
        let (goal, index) = match motion {
            Motion::Continue => return Ok(None),
            Motion::Into => (Goal::Line { into_calls: true, onward: false }, 0),
            Motion::Over => (Goal::Line { into_calls: false, onward: false }, 0),
            Motion::Onward => (Goal::Line { into_calls: false, onward: true }, 0),
            Motion::Instruction => (Goal::Instruction { into_calls: true }, 0),
            Motion::InstructionOver => (Goal::Instruction { into_calls: false }, 0),
            Motion::Out(frame) => (Goal::Return, frame.index),
            Motion::Until { frame, location, in_callees } => (
                Goal::Reach { addresses: debugged.info.stops_for(&location)?, in_callees },
                frame.index,
            ),
            _ => return Err(ErrorCode::Unsupported.because("this motion is unknown to HSX")),
        };
        // A waiting task is shown on its SVC, and one that met a BRK on that. Both have retired.
        let is_mid_instruction = match goal {
            Goal::Instruction { .. } => task.state != TaskState::Ready,
            _ => debugged.frame(task, 0)?.site != task.cpu.pc,
        };
        Ok(Some(Step::new(
            goal,
            &debugged.frame(task, index)?,
            is_mid_instruction,
            &task.cpu,
            &debugged.info,
        )))
    }

    pub(super) fn stop_running(&mut self, pid: Pid) -> Result<()> {
        if self.is_in_past() {
            self.pause_in_past();
            return Ok(());
        }
        let Some(resume) = &mut self.resume else { return Ok(()) };
        resume.pacer.catch_up(&mut self.executive);
        let pid = self.most_relevant(pid, |task| !has_ended(task)).unwrap_or(pid);
        self.announce_stop(pid, StopReason::Pause);
        Ok(())
    }

    pub(super) fn kill(&mut self, pid: Pid) -> Result<()> {
        let (task, _) = self.task(pid)?;
        let (name, was_alive) = (task.name.clone(), !has_ended(task));
        self.apply(Input::Kill(pid))?;
        self.dismiss(pid);
        self.task_ended(pid, name, None, was_alive);
        Ok(())
    }

    pub(super) fn run_slice(&mut self, table: &mut BreakpointTable) -> Activity {
        self.explain_long_wait();
        let end = self.executive.position() + SLICE;
        while self.resume.is_some() {
            let (halt, stop) = self.run_once(end - self.executive.position(), table);
            let Some(resume) = &mut self.resume else { break };
            match (halt, stop) {
                (_, Some((pid, reason))) => self.announce_stop(pid, reason),
                (Halt::Monitor, None) if self.events.len() < EVENTS_PER_SLICE => {}
                (Halt::Monitor | Halt::Yielded, None) => {
                    resume.pacer.catch_up(&mut self.executive);
                    return Activity::Busy;
                }
                (Halt::Idle, None) => match (resume.pacer.idle(&mut self.executive), resume.pid) {
                    (Some(wait), _) => return Activity::Waiting(wait),
                    (None, pid) => self.announce_deadlock(pid),
                },
                (Halt::Break { pid, code, .. }, None) => {
                    self.announce_stop(pid, StopReason::Brk { code })
                }
                (Halt::Ended(pid), None) => self.announce_ending(pid),
            }
        }
        Activity::Idle
    }

    /// Runs until the budget is spent or there is something to tell, and gives any stop that a probe asks for.
    pub(super) fn run_once(
        &mut self,
        budget: u64,
        table: &mut BreakpointTable,
    ) -> (Halt, Option<(Pid, StopReason)>) {
        self.arm_probes();
        let mut lookout = Lookout::new(&mut self.debugged, table);
        let halt = self.executive.run(budget, &mut lookout);
        let findings = lookout.findings;
        self.forward_effects();
        (halt, self.conclude_findings(halt, findings))
    }

    pub(super) fn arm_probes(&mut self) {
        for (task, debugged) in self.executive.tasks().iter().zip(self.debugged.values_mut()) {
            debugged.probes.arm(&task.cpu, &task.image.code);
        }
    }

    pub(super) fn conclude_findings(
        &mut self,
        halt: Halt,
        mut findings: Findings,
    ) -> Option<(Pid, StopReason)> {
        // The runtime shows a monitor nothing after these two.
        if let Halt::Break { pid, .. } | Halt::Ended(pid) = halt
            && let Some((task, debugged)) =
                self.executive.task(pid).zip(self.debugged.get_mut(&pid))
        {
            findings = Findings {
                pid,
                events: debugged.probes.trace(task, None).into_iter().collect(),
                stop: None,
            };
            if let Halt::Break { at, .. } = halt {
                debugged.brk = Some((at, task.cpu.steps));
            }
        }
        self.pass_on(findings)
    }

    /// Deals with any breakpoint on the instruction that a task will run next.
    pub(super) fn look_ahead(
        &mut self,
        pid: Pid,
        table: &mut BreakpointTable,
    ) -> Option<(Pid, StopReason)> {
        let task = self.executive.task(pid).filter(|task| task.state == TaskState::Ready)?;
        let mut lookout = Lookout::new(&mut self.debugged, table);
        let _ = lookout.before(task);
        let findings = lookout.findings;
        self.pass_on(findings)
    }

    fn pass_on(&mut self, Findings { pid, events, stop }: Findings) -> Option<(Pid, StopReason)> {
        for mut event in events {
            if let EventKind::TraceStep(step) = &mut event {
                self.record_step(pid, step);
            }
            self.events.push((Some(pid), event));
        }
        stop.map(|reason| (pid, reason))
    }

    /// The stop of a task that has just faulted.
    pub(super) fn fault_of(&mut self, pid: Pid) -> Option<StopReason> {
        let (task, debugged) = self.task(pid).ok()?;
        let TaskState::Ended(Ending::Faulted { fault, .. }) = task.state else { return None };
        // The fault has put its code in R0.
        self.report_changes(&HashSet::new(), Some(debugged.place(task)));
        Some(StopReason::Fault { fault: fault.name().into(), message: fault.to_string() })
    }

    fn explain_long_wait(&mut self) {
        if let Some(Resume { pid, explain_at, .. }) = &mut self.resume
            && let Some(TaskState::Receiving(receive)) =
                self.executive.task(*pid).map(|task| &task.state)
            && explain_at.take_if(|due| *due <= self.executive.now()).is_some()
        {
            let message = format!(
                "Task {pid} waits on {}, while the others run.",
                mailbox_name(&self.executive, receive.mailbox)
            );
            self.events.push((Some(*pid), EventKind::Notice { message }));
        }
    }

    /// `preferred` if it qualifies, else the first task that does.
    pub(super) fn most_relevant(
        &self,
        preferred: Pid,
        qualifies: impl Fn(&Task) -> bool,
    ) -> Option<Pid> {
        let mut tasks = self.executive.task(preferred).into_iter().chain(self.executive.tasks());
        tasks.find(|task| qualifies(task)).map(|task| task.pid)
    }

    pub(super) fn announce_ending(&mut self, pid: Pid) {
        match (self.fault_of(pid), self.executive.task(pid)) {
            (Some(fault), _) => self.announce_stop(pid, fault),
            (None, Some(task)) => self.task_ended(pid, task.name.clone(), task.exit_code(), true),
            (None, None) => {}
        }
    }

    fn task_ended(&mut self, pid: Pid, name: String, exit_code: Option<u32>, was_alive: bool) {
        self.output.finish(pid, &mut self.events);
        self.events.push((Some(pid), EventKind::TaskEnded { name, exit_code }));
        let is_over = |resume: &Resume| {
            resume.is_tied_to_task && resume.pid == pid
                || self.executive.tasks().iter().all(has_ended)
        };
        if was_alive && self.resume.as_ref().is_some_and(is_over) {
            self.announce_stop(
                pid,
                exit_code
                    .map_or(StopReason::Terminated, |exit_code| StopReason::Exited { exit_code }),
            );
        }
    }

    fn announce_deadlock(&mut self, resumed: Pid) {
        let waiting = self.executive.tasks().iter().zip(self.debugged.values()).filter_map(
            |(task, debugged)| {
                let TaskState::Receiving(receive) = &task.state else { return None };
                let mailbox = mailbox_name(&self.executive, receive.mailbox);
                // The shim that makes the SVC says less than the line that called it.
                let places = || debugged.frames(task).map(|frame| debugged.info.place(frame.site));
                let place = places()
                    .find(|place| place.line.is_some())
                    .unwrap_or_else(|| debugged.place(task));
                Some(Wait { pid: task.pid, name: task.name.clone(), mailbox, place })
            },
        );
        let reason = StopReason::Deadlock { waiting: waiting.collect() };
        let pid = self.most_relevant(resumed, |task| matches!(task.state, TaskState::Receiving(_)));
        self.announce_stop(pid.unwrap_or(resumed), reason);
    }

    /// Ends the resume, whichever task it was for, and any step with it.
    pub(super) fn announce_stop(&mut self, pid: Pid, reason: StopReason) {
        // Back in a node's present, a task that the traveller has only visited runs.
        let runs = self
            .executive
            .task(pid)
            .is_some_and(|task| !self.is_all_stop() && !self.is_stopped(task));
        let own = self.resume.as_ref().and_then(|resume| resume.addressee).filter(|_| runs);
        let (pid, reason) = own.map_or((pid, reason), |own| (own, StopReason::HistoryEnd));
        if let Some(debugged) =
            self.debugged.get_mut(&pid).filter(|_| !matches!(reason, StopReason::Brk { .. }))
        {
            debugged.brk = None;
        }
        let resume = self.resume.take();
        if let Some(stepped) = resume.as_ref().and_then(|resume| self.debugged.get_mut(&resume.pid))
        {
            stepped.probes.set_step(None);
        }
        let mut place = Place::default();
        if let Some((task, debugged)) = self.executive.task(pid).zip(self.debugged.get_mut(&pid))
            && !matches!(reason, StopReason::Exited { .. })
        {
            place = debugged.place(task);
            // A breakpoint on the very first instruction is meant to be hit, and one just after a
            // BRK or a wait lies ahead of the place that is shown.
            let is_at_entry = matches!(reason, StopReason::Entry | StopReason::HistoryStart)
                || reason == StopReason::Pause && task.cpu.steps == 0 && self.is_shared;
            if !is_at_entry && place.address == Some(task.cpu.pc) {
                debugged.probes.rest(&task.cpu);
            }
        }
        // A node's clients match each stop with its resume by the event's pid.
        self.events.push((
            resume.and_then(|resume| resume.addressee).or(Some(pid)),
            EventKind::Stopped(Stop { reason, pid, place }),
        ));
    }
}
