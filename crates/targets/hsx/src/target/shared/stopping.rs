//! One task's resumes and stops, told both to debuggers and in version 1's words.

use hsx_engine::{BreakpointTable, FrameRef};
use hsx_image::isa;
use hsx_protocol::v1::{self, State, StateDetails};
use hsx_protocol::{ErrorCode, EventKind, Motion, Pid, Result, StopReason};
use hsx_runtime::{Ending, Halt, Input, TaskState};

use super::HsxTarget;
use super::tasks::state_of;
use crate::target::running::{PATIENCE, has_ended};

impl HsxTarget {
    /// A debugger's resume. To continue starts the clock, and any other motion needs none.
    pub(in crate::target) fn resume_shared(
        &mut self,
        pid: Pid,
        motion: Motion<FrameRef>,
        alone: bool,
    ) -> Result<()> {
        self.require_alive(pid)?;
        self.require_stopped(pid)?;
        if alone && self.shared.clock.is_running {
            return Err(ErrorCode::Refused.because("the clock runs the other tasks; stop it first"));
        }
        let step = self.plan(pid, motion)?;
        let is_driven = alone || step.is_some();
        if !is_driven {
            self.set_clock(true, self.shared.clock.rate)?;
        }
        self.unpause(pid, "resume")?;
        let explain_at = Some(self.now() + PATIENCE);
        if let Some(debugged) = self.debugged.get_mut(&pid) {
            debugged.probes.set_step(step);
            (debugged.shared.is_driven, debugged.shared.explain_at) = (is_driven, explain_at);
        }
        Ok(())
    }

    pub(super) fn unpause(&mut self, pid: Pid, reason: &'static str) -> Result<()> {
        self.apply(Input::SetPaused { pid, paused: false })?;
        if let Some(debugged) = self.debugged.get_mut(&pid) {
            debugged.containers.clear();
            debugged.shared.last_stop = None;
        }
        self.events.push((Some(pid), EventKind::Resumed));
        self.announce_state(pid, Some(State::Paused), reason, None);
        Ok(())
    }

    pub(in crate::target) fn pause_shared(&mut self, pid: Pid) -> Result<()> {
        if self.is_in_past() {
            return self.stop_running(pid);
        }
        let (task, _) = self.task(pid)?;
        if !task.paused && !has_ended(task) {
            self.stop_task(pid, StopReason::Pause);
            self.end_steps(|_, order| order.pid == Some(pid));
        }
        Ok(())
    }

    /// Deals with how a run has halted, and gives the task that has stopped or ended.
    pub(super) fn conclude_run(
        &mut self,
        halt: Halt,
        stop: Option<(Pid, StopReason)>,
        table: &mut BreakpointTable,
    ) -> Option<Pid> {
        let (pid, reason) = match (stop, halt) {
            (Some(stop), _) => stop,
            (_, Halt::Break { pid, code, .. }) => (pid, StopReason::Brk { code }),
            (_, Halt::Ended(pid)) => match self.fault_of(pid) {
                Some(fault) => (pid, fault),
                None => {
                    let task = self.executive.task(pid)?;
                    let (name, exit_status) = (task.name.clone(), task.exit_code());
                    self.announce_state(
                        pid,
                        Some(State::Running),
                        "returned",
                        Some(StateDetails { exit_status, ..Default::default() }),
                    );
                    self.shared_task_ended(pid, name, exit_status, true);
                    return Some(pid);
                }
            },
            _ => return None,
        };
        self.stop_task(pid, reason);
        // A temporary breakpoint has to be gone before another task of its session can reach it.
        table.clear_retired(self);
        Some(pid)
    }

    pub(super) fn shared_task_ended(
        &mut self,
        pid: Pid,
        name: String,
        exit_code: Option<u32>,
        was_running: bool,
    ) {
        self.forget_motion(pid);
        self.output.finish(pid, &mut self.events);
        self.events.push((Some(pid), EventKind::TaskEnded { name, exit_code }));
        if was_running {
            self.announce_stop(
                pid,
                exit_code
                    .map_or(StopReason::Terminated, |exit_code| StopReason::Exited { exit_code }),
            );
        }
    }

    pub(super) fn forget_motion(&mut self, pid: Pid) {
        if let Some(debugged) = self.debugged.get_mut(&pid) {
            debugged.probes.set_step(None);
            let shared = &mut debugged.shared;
            (shared.is_driven, shared.explain_at, shared.pauses_after_step) = (false, None, false);
        }
    }

    /// Pauses a task that was not paused.
    pub(super) fn stop_task(&mut self, pid: Pid, reason: StopReason) {
        let Some(task) = self.executive.task(pid) else { return };
        let previous = if has_ended(task) { State::Running } else { state_of(task) };
        let (next_pc, steps, code) = (task.cpu.pc, task.cpu.steps, &task.image.code);
        let at_pc = |reason: &str| v1::DebugStop {
            reason: reason.into(),
            pc: next_pc,
            next_pc,
            steps,
            cycles: steps,
            ..Default::default()
        };
        let (cause, stop) = match (&reason, &task.state) {
            (StopReason::Breakpoint { .. }, _) => ("debug_break", Some(at_pc("breakpoint"))),
            (StopReason::Watchpoint { .. }, _) => ("debug_break", Some(at_pc("watchpoint"))),
            (&StopReason::Brk { code: number }, _) => {
                let (pc, opcode) = (next_pc - 4, isa::word_at(code, next_pc - 4));
                ("brk", Some(v1::DebugStop { pc, opcode, code: Some(number), ..at_pc("brk") }))
            }
            (_, &TaskState::Ended(Ending::Faulted { fault, at })) => {
                let (error, code_len) = (Some(fault.name().to_owned()), Some(code.len()));
                ("vm_error", Some(v1::DebugStop { pc: at, error, code_len, ..at_pc("vm_error") }))
            }
            (StopReason::Step { .. }, _) => ("step", None),
            _ => ("user_pause", None),
        };
        self.executive.apply(Input::SetPaused { pid, paused: true }).expect("the task exists");
        self.forget_motion(pid);

        let (pc, phase) = (
            stop.as_ref().map_or(next_pc, |stop| stop.pc),
            if cause == "brk" { "post" } else { "pre" },
        );
        if let Some(v1::DebugStop { error: Some(error), code_len: Some(code_len), .. }) =
            stop.clone()
        {
            self.events.push((Some(pid), EventKind::VmError(v1::VmError { error, pc, code_len })));
        }
        self.events.extend(stop.clone().map(|stop| (Some(pid), EventKind::DebugStop(stop))));
        let details = StateDetails {
            pc: Some(pc),
            phase: stop.is_some().then(|| phase.into()),
            ..Default::default()
        };
        self.announce_state(pid, Some(previous), cause, Some(details));
        if let Some(stop) = &stop {
            let reason = stop.error.clone().unwrap_or(stop.reason.clone());
            self.events.push((
                Some(pid),
                EventKind::DebugBreak(v1::DebugBreak { pc, reason, phase: phase.into() }),
            ));
        }
        let r#type = Some(hsx_protocol::EventType::DebugStop.name().to_owned());
        self.shared_task(pid).last_stop =
            stop.map(|stop| v1::DebugStop { r#type, pid: Some(pid), ..stop });
        self.announce_stop(pid, reason);
    }
}
