//! Listing, pausing, scheduling and killing tasks.

use std::collections::BTreeMap;

use hsx_protocol::v1::{self, *};
use hsx_protocol::{Pid, Result};
use hsx_runtime::mailbox::Profile;
use hsx_runtime::{Ending, Input, Task, TaskState};

use super::loading::base_name;
use super::{HsxTarget, SCHEDULER_ENTRIES, seconds};
use crate::debugged::Debugged;
use crate::target::running::has_ended;

/// Where an existing node keeps its tasks' registers.
const REGISTERS_BASE: u32 = 0x1000;
pub(super) const REGISTERS_BYTES: u32 = 64;

pub(super) fn state_of(task: &Task) -> State {
    match task.state {
        TaskState::Ended(Ending::Returned | Ending::Exited) => State::Returned,
        TaskState::Ended(Ending::Faulted { .. }) => State::Paused,
        _ if task.paused => State::Paused,
        TaskState::Ready => State::Running,
        TaskState::Sleeping { .. } => State::Sleeping,
        TaskState::Receiving(_) => State::WaitingMbx,
    }
}

pub(super) fn layout_of(task: &Task) -> Layout {
    let (reg_base, low) = (REGISTERS_BASE + REGISTERS_BYTES * task.slot, task.cpu.stack_limit);
    Layout { reg_base, stack_base: low, stack_limit: low, stack_size: task.stack_top - low }
}

fn receive_of(task: &Task) -> Option<&hsx_runtime::Receive> {
    if let TaskState::Receiving(receive) = &task.state { Some(receive) } else { None }
}

pub(super) fn context_of(task: &Task) -> Context {
    let receive = receive_of(task);
    let is_sleeping = matches!(task.state, TaskState::Sleeping { .. });
    Context {
        pid: task.pid,
        state: state_of(task),
        priority: task.priority.into(),
        time_slice_steps: task.quantum,
        time_slice_cycles: task.quantum,
        accounted_steps: task.cpu.steps,
        accounted_cycles: task.cpu.steps,
        layout: layout_of(task),
        wait_kind: receive.map(|_| "mailbox").or(is_sleeping.then_some("sleep")).map(String::from),
        wait_mailbox: receive.map(|receive| receive.mailbox),
        wait_handle: receive.map(|receive| receive.handle),
        wait_deadline: task.deadline().map(seconds),
        exit_status: task.exit_code(),
    }
}

impl HsxTarget {
    fn entry_of(&self, task: &Task, debugged: &Debugged) -> v1::Task {
        let (receive, info, metadata) = (receive_of(task), &debugged.info, &task.image.metadata);
        let sleeps_until = task.deadline().filter(|_| receive.is_none());
        let mut breakpoints: Vec<u32> =
            debugged.probes.stopping_sites().map(|(_, address)| address).collect();
        breakpoints.sort_unstable();
        breakpoints.dedup();
        let status = self.symbol_status(debugged, task.pid);
        v1::Task {
            pid: task.pid,
            program: info.path.to_string_lossy().into_owned(),
            state: state_of(task),
            app_name: task.name.clone(),
            app_name_base: base_name(task).to_owned(),
            pc: task.cpu.pc,
            priority: task.priority.into(),
            quantum: task.quantum,
            accounted_steps: task.cpu.steps,
            accounted_cycles: task.cpu.steps,
            sleep_pending: sleeps_until.is_some(),
            sleep_pending_ms: sleeps_until
                .map(|until| until.saturating_sub(self.now()).div_ceil(1000)),
            sleep_deadline: sleeps_until.map(seconds),
            exit_status: task.exit_code(),
            trace: debugged.probes.is_traced(),
            metadata: MetadataCounts {
                sections: info.header.sections.len(),
                values: metadata.values.len(),
                commands: metadata.commands.len(),
                mailboxes: metadata.mailboxes.len(),
            },
            layout: layout_of(task),
            debug_state: debugged.shared.is_in_debug_state,
            single_step: debugged.shared.is_in_debug_state,
            fault: match task.state {
                TaskState::Ended(Ending::Faulted { fault, .. }) => Some(fault.name().into()),
                _ => None,
            },
            breakpoints: (!breakpoints.is_empty()).then_some(breakpoints),
            symbols: status.count.map(|count| TaskSymbols { path: status.path, count }),
            wait_mailbox: receive.map(|receive| receive.mailbox),
            wait_handle: receive.map(|receive| receive.handle),
            wait_timeout: receive.map(|receive| receive.timeout_ms),
            wait_deadline: receive.and_then(|receive| receive.deadline).map(seconds),
        }
    }

    pub(super) fn task_reply(&self, pid: Pid) -> Result<TaskReply> {
        self.task(pid).map(|(task, debugged)| TaskReply { task: self.entry_of(task, debugged) })
    }

    fn entries(&self) -> Vec<v1::Task> {
        let tasks = self.executive.tasks().iter().zip(self.debugged.values());
        tasks.map(|(task, debugged)| self.entry_of(task, debugged)).collect()
    }

    /// The one that ran last, or else the one that will run first.
    pub(super) fn current(&self) -> Option<&Task> {
        let candidates = [self.executive.last_run(), self.executive.next_to_run()];
        candidates
            .into_iter()
            .find_map(|pid| self.executive.task(pid?))
            .or(self.executive.tasks().last())
    }

    fn by_pid<const N: usize>(
        &self,
        counts: impl Fn(&Task) -> [(&str, u64); N],
    ) -> BTreeMap<String, BTreeMap<String, u64>> {
        let named = |task| counts(task).map(|(name, count)| (name.to_owned(), count)).into();
        self.executive.tasks().iter().map(|task| (task.pid.to_string(), named(task))).collect()
    }

    fn scheduler(&self, limit: usize) -> Scheduler {
        let decisions = &self.shared.decisions;
        let newest = decisions.iter().skip(decisions.len().saturating_sub(limit));
        Scheduler {
            counters: self.by_pid(|Task { cpu, tally, .. }| {
                [
                    ("step", cpu.steps),
                    ("block", tally.blocks),
                    ("wake", tally.wakes),
                    ("timeout", tally.timeouts),
                ]
            }),
            trace: newest
                .map(|&(event, at, pid)| SchedulerEntry {
                    event: event.into(),
                    ts: seconds(at),
                    pid: Some(pid),
                })
                .collect(),
            mailbox_counters: Some(
                self.by_pid(|task| [("send", task.tally.sends), ("recv", task.tally.receives)]),
            ),
        }
    }

    fn overview(&self) -> Executive {
        let (current, profile) = (self.current(), self.executive.mailboxes().profile());
        let config = [
            ("max_descriptors", profile.max_mailboxes.into()),
            ("handle_limit_per_pid", profile.max_handles_per_task.into()),
            ("tap_rate_limit", profile.tap_copies_per_second.into()),
        ];
        Executive {
            loaded: current.is_some(),
            program: current
                .and_then(|task| self.debugged.get(&task.pid))
                .map(|it| it.info.path.to_string_lossy().into()),
            running: self.executive.next_to_run().is_some(),
            pc: current.map(|task| task.cpu.pc),
            attached: !self.shared.is_detached,
            paused: current.is_some_and(|task| state_of(task) == State::Paused),
            sleep_pending: current
                .is_some_and(|task| matches!(task.state, TaskState::Sleeping { .. })),
            current_pid: current.map(|task| task.pid),
            active_context: current.map(context_of),
            tasks: self.entries(),
            scheduler: self.scheduler(SCHEDULER_ENTRIES),
            mailbox_profile: MailboxProfile {
                name: if profile == Profile::EMBEDDED { "embedded" } else { "desktop" }.into(),
                config: config.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
            },
            ..Executive::default()
        }
    }

    pub(in crate::target) fn kill_shared(&mut self, pid: Pid) -> Result<()> {
        self.present().task(pid).ok_or_else(|| crate::target::unknown_pid(pid))?;
        self.come_back();
        let last = self.last_words(pid)?;
        self.apply(Input::Kill(pid))?;
        self.announce_kill(last);
        Ok(())
    }

    /// What has to be known of a task to announce its kill afterwards.
    pub(super) fn last_words(&self, pid: Pid) -> Result<(Pid, String, State)> {
        self.task(pid).map(|(task, _)| (pid, task.name.clone(), state_of(task)))
    }

    pub(super) fn announce_kill(&mut self, (pid, name, state): (Pid, String, State)) {
        self.dismiss(pid);
        self.announce_state(pid, Some(state), "killed", None);
        self.shared_task_ended(pid, name, None, !matches!(state, State::Paused | State::Returned));
        self.end_steps(|_, order| order.pid == Some(pid));
    }
}

impl Serve<Info> for HsxTarget {
    fn serve(&mut self, Info { pid }: Info) -> Result<InfoReply> {
        let (auto, clock) = (Some(self.shared.clock.is_running), Some(self.describe_clock()));
        let mut info = Executive { auto, clock, selected_pid: pid, ..self.overview() };
        match pid.map(|pid| self.serve(DumpRegisters { pid })) {
            Some(Ok(reply)) => info.selected_registers = Some(reply.registers),
            Some(Err(error)) => info.selected_error = Some(error.message),
            None => {}
        }
        Ok(InfoReply { info })
    }
}

impl Serve<Attach> for HsxTarget {
    fn serve(&mut self, _: Attach) -> Result<InfoReply> {
        self.shared.is_detached = false;
        Ok(InfoReply { info: self.overview() })
    }
}

impl Serve<Detach> for HsxTarget {
    fn serve(&mut self, _: Detach) -> Result<InfoReply> {
        self.shared.is_detached = true;
        self.serve(StopClock {})?;
        Ok(InfoReply { info: self.overview() })
    }
}

impl Serve<Ps> for HsxTarget {
    fn serve(&mut self, _: Ps) -> Result<PsReply> {
        Ok(PsReply {
            tasks: TaskList {
                tasks: self.entries(),
                current_pid: self.current().map(|task| task.pid),
            },
        })
    }
}

impl Serve<Kill> for HsxTarget {
    fn serve(&mut self, Kill { pid }: Kill) -> Result<TaskReply> {
        let TaskReply { task } = self.task_reply(pid)?;
        self.kill_shared(pid)?;
        Ok(TaskReply { task: v1::Task { state: State::Terminated, ..task } })
    }
}

impl Serve<Pause> for HsxTarget {
    fn serve(&mut self, Pause { pid }: Pause) -> Result<TaskReply> {
        self.pause_shared(pid)?;
        self.task_reply(pid)
    }
}

impl Serve<Resume> for HsxTarget {
    fn serve(&mut self, Resume { pid }: Resume) -> Result<TaskReply> {
        let (task, _) = self.task(pid)?;
        if task.exit_code().is_none() {
            self.require_alive(pid)?;
        }
        if task.paused && !has_ended(task) {
            self.unpause(pid, "resume")?;
        }
        self.forget_motion(pid);
        self.shared_task(pid).is_in_debug_state = false;
        self.task_reply(pid)
    }
}

impl Serve<SetDebugState> for HsxTarget {
    fn serve(&mut self, SetDebugState { pid, mode }: SetDebugState) -> Result<DebugStateReply> {
        if mode { self.pause_shared(pid) } else { self.task(pid).map(drop) }?;
        self.shared_task(pid).is_in_debug_state = mode;
        let state = DebugState { pid, debug_state: mode, step_mode: mode };
        Ok(DebugStateReply { debug_state: state.clone(), step_mode: state })
    }
}

impl Serve<Schedule> for HsxTarget {
    fn serve(&mut self, Schedule { pid, priority, quantum }: Schedule) -> Result<TaskReply> {
        let priority = priority.map(|priority| priority.clamp(0, u8::MAX.into()) as u8);
        let quantum = quantum.map(|quantum| quantum.clamp(1, u32::MAX.into()) as u32);
        hsx_engine::ExecutivePart::schedule(self, pid, priority, quantum)?;
        self.task_reply(pid)
    }
}

impl Serve<SchedulerStats> for HsxTarget {
    fn serve(&mut self, SchedulerStats { limit }: SchedulerStats) -> Result<SchedulerReply> {
        Ok(SchedulerReply { scheduler: self.scheduler(limit.unwrap_or(SCHEDULER_ENTRIES)) })
    }
}
