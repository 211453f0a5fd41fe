//! Running and stopping in version 1, in ways that get round the Python executive's defects.

use hsx_protocol::v1::State;
use hsx_protocol::*;
use serde_json::{Value, json};

use crate::lock;
use crate::remote::Inner;

impl Inner {
    /// Holds the clock of an executive that has only version 1. Beside its running clock the Python
    /// one mixes up replies, and any would take a task past a breakpoint that is lifted for a step.
    pub(crate) fn without_clock<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.has(wire::feature::DEBUG) || self.options.is_observer {
            return job();
        }
        let _turn = lock(&self.clock_turn);
        let was_running = self.request(v1::ClockStatus {})?.clock.running;
        was_running.then(|| self.request(v1::StopClock {})).transpose()?;
        let outcome = job();
        if std::mem::take(&mut lock(&self.fallback).wants_clock) || was_running {
            self.request(v1::StartClock {})?;
        }
        outcome
    }

    pub(super) fn state_of(&self, pid: Pid) -> Result<v1::Task> {
        let found = self.request(v1::Ps {})?.tasks.tasks.into_iter().find(|task| task.pid == pid);
        found.ok_or_else(|| ErrorCode::UnknownPid.because(format!("unknown pid {pid}")))
    }

    pub(crate) fn pause_if_alive(&self, pid: Pid) -> Result<()> {
        let is_stopped = matches!(self.state_of(pid)?.state, State::Paused | State::Returned);
        if is_stopped { Ok(()) } else { self.request(v1::Pause { pid }).map(drop) }
    }

    /// Resumes a task. If it stands on a breakpoint, or `must_step`, runs one instruction with that
    /// lifted: the Python executive would only report the same hit again. Tells whether it can run on.
    fn set_off(&self, pid: Pid, must_step: bool) -> Result<bool> {
        let v1::Task { state, pc: addr, .. } = self.state_of(pid)?;
        match state {
            State::Paused => self.expire_frames(pid),
            State::Returned => {
                return Err(ErrorCode::Ended.because(format!("task {pid} has ended")));
            }
            _ => {
                return Err(
                    ErrorCode::Running.because(format!("task {pid} is running; pause it first"))
                );
            }
        }
        let is_on_one = self.sites_in(pid)?.contains(&addr);
        if !is_on_one && !must_step {
            return self.request(v1::Resume { pid }).map(|_| true);
        }
        is_on_one.then(|| self.request(v1::ClearBreakpoint { pid, addr })).transpose()?;
        self.request(v1::Resume { pid })?;
        let result =
            self.request(v1::Step { pid: Some(pid), steps: Some(1), source_only: None })?.result;
        is_on_one.then(|| self.request(v1::SetBreakpoint { pid, addr })).transpose()?;
        if must_step && !matches!(self.state_of(pid)?.state, State::Paused | State::Returned) {
            lock(&self.fallback).stepping.insert(pid);
            self.request(v1::Pause { pid })?;
        }
        Ok(result.debug_event.is_none())
    }

    pub(super) fn continue_task(&self, pid: Pid) -> Result<()> {
        let can_run_on = self.set_off(pid, false)?;
        let mut fallback = lock(&self.fallback);
        fallback.continued.insert(pid);
        fallback.wants_clock |= can_run_on;
        Ok(())
    }

    pub(super) fn step_instruction(&self, pid: Pid) -> Result<()> {
        self.set_off(pid, true).map(drop)
    }

    pub(super) fn load(&self, path: String) -> Result<Task> {
        let pid = self.request(v1::Load { path, symbols: None })?.image.pid;
        // A task that starts out stopped has no stop to tell of.
        lock(&self.fallback).stopped.insert(pid);
        self.attach(pid)?;
        let task = self.tasks()?.into_iter().find(|task| task.pid == pid);
        task.ok_or_else(|| ErrorCode::UnknownPid.because(format!("unknown pid {pid}")))
    }

    pub(super) fn load_symbols(&self, pid: Pid, path: String) -> Result<()> {
        let status = self.request(v1::LoadSymbols { pid, path: path.clone() })?.symbols;
        let why = status.error.unwrap_or("there is no such file".into());
        if status.loaded {
            Ok(())
        } else {
            Err(ErrorCode::LoadFailed.because(format!("{path}: {why}")))
        }
    }

    /// The event that the Python executive fails to send when a task returns under its clock.
    pub(crate) fn untold_return(&self, seq: u64) -> Option<Event> {
        let continued = lock(&self.fallback).continued.clone();
        // The return has killed its clock.
        if continued.is_empty() || self.request(v1::ClockStatus {}).ok()?.clock.running {
            return None;
        }
        continued.into_iter().find_map(|pid| {
            let context = self.request(v1::DumpRegisters { pid }).ok()?.registers.context;
            let details = json!({"exit_status": context.exit_status});
            let data = json!({"new_state": "returned", "reason": "returned", "details": details});
            let event = json!({"seq": seq, "ts": unix_time(), "pid": pid, "type": "task_state", "data": data});
            crate::build(event).ok().filter(|_| context.state == State::Returned)
        })
    }

    /// The types and data of the `debug.*` events that an event of version 1 amounts to.
    pub(crate) fn meanings_of(&self, event: &Event) -> Vec<(&'static str, Value)> {
        let Some(pid) = event.pid.filter(|&pid| self.is_followed(pid)) else { return Vec::new() };
        let state = || self.without_clock(|| self.state_of(pid));
        let ended = |exit_code: Option<u32>| {
            let name = state().map(|task| task.app_name).unwrap_or_default();
            (EventType::TaskEnded.name(), json!({"name": name, "exit_code": exit_code}))
        };
        let (mut meanings, stop, pc) = match &event.kind {
            EventKind::DebugStop(stop) if stop.reason == "brk" => (
                Vec::new(),
                json!({"reason": "brk", "code": stop.code.unwrap_or(0)}),
                Some(stop.pc),
            ),
            EventKind::VmError(fault) => (
                Vec::new(),
                json!({"reason": "fault", "fault": fault.error, "message": fault.error}),
                Some(fault.pc),
            ),
            EventKind::TaskState(change) => {
                let details = change.details.clone().unwrap_or_default();
                let pc = || details.pc.or_else(|| Some(state().ok()?.pc));
                match (change.new_state, change.reason.as_deref()) {
                    (State::Paused, _) if lock(&self.fallback).stopped.contains(&pid) => {
                        return Vec::new();
                    }
                    (State::Paused, Some("debug_break")) => {
                        let (pc, reason) = (pc(), "breakpoint");
                        (
                            Vec::new(),
                            json!({"reason": reason, "breakpoints": self.hit((pid, pc.unwrap_or(0)))}),
                            pc,
                        )
                    }
                    (State::Paused, Some(reason @ ("user_pause" | "step"))) => {
                        let is_step =
                            lock(&self.fallback).stepping.remove(&pid) || reason == "step";
                        (
                            Vec::new(),
                            json!({"reason": if is_step { "step" } else { "pause" }}),
                            pc(),
                        )
                    }
                    (State::Returned, _) => {
                        let exit_code = details.exit_status.unwrap_or(0);
                        (
                            vec![ended(Some(exit_code))],
                            json!({"reason": "exited", "exit_code": exit_code}),
                            None,
                        )
                    }
                    (State::Terminated, _) => {
                        (vec![ended(None)], json!({"reason": "terminated"}), None)
                    }
                    (_, Some("resume" | "step")) => {
                        lock(&self.fallback).stopped.remove(&pid);
                        self.expire_frames(pid);
                        return vec![(EventType::Resumed.name(), Value::Null)];
                    }
                    _ => return Vec::new(),
                }
            }
            _ => return Vec::new(),
        };
        if lock(&self.fallback).stopped.insert(pid) {
            lock(&self.fallback).continued.remove(&pid);
            let mut fields = json!(
                pc.and_then(|pc| self.without_clock(|| self.place(pid, pc)).ok())
                    .unwrap_or_default()
            );
            fields["pid"] = pid.into();
            stop.as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| fields[key] = value.clone());
            meanings.push((EventType::Stopped.name(), fields));
        }
        meanings
    }
}
