//! Running and pausing a program.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use hsxdbg::*;

use crate::doorbell::Doorbell;
use crate::origin::Opened;
use crate::together::{self, can_run};
use crate::{Launcher, News, Origin, Parting, words};

/// Where and why a program stands. After a step that has ended its task, `pid` is another's.
#[derive(Clone, Debug)]
pub struct Halt {
    pub pid: Pid,
    pub reason: StopReason,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Ending {
    /// With the code of the task that ended last.
    Exited(u32),
    /// It was resumed when all that was left had faulted.
    Faulted(String),
    Killed,
    /// The connection has gone. The program may well run on.
    Lost(Error),
}

impl Ending {
    /// A fault has the status that `hsx run` gives it.
    pub fn exit_code(&self) -> Option<u32> {
        match self {
            Self::Exited(code) => Some(*code),
            Self::Faulted(_) => Some(70),
            Self::Killed | Self::Lost(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Status {
    Running,
    Stopped(Halt),
    Ended(Ending),
}

/// How far a resume has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gait {
    /// Its `Resumed` has yet to be read.
    Asked,
    Running,
    /// Another task has stopped, so its pause is not news.
    Pausing,
}

/// The tasks of a launched program are resumed and stopped as one, under this name.
pub(crate) const ALL: Pid = 0;

/// Dropping it kills what it has launched or loaded, and leaves what it has attached.
pub struct Debuggee {
    pub(crate) client: Client,
    capabilities: Vec<Capability>,
    /// `None` once it has parted.
    pub(crate) parting: Option<Parting>,
    pub(crate) doorbell: Doorbell,
    pub(crate) changes: Subscription,
    /// Without coroutines.
    pub(crate) pids: Vec<Pid>,
    /// Those that have neither returned nor been killed. A faulted one can be revived.
    pub(crate) alive: BTreeSet<Pid>,
    pub(crate) moving: BTreeMap<Pid, Gait>,
    /// The task whose end would end the resume that is under way.
    pub(crate) stepped: Option<Pid>,
    pub(crate) is_travelling: bool,
    pub(crate) last_ended: Option<Pid>,
    /// Whether the last task's exit is a stop, from which to go back, before it is the end.
    pub stops_at_exit: bool,
    /// Those whose trace it has started.
    pub(crate) traced: BTreeSet<Pid>,
    pub(crate) status: Status,
    /// An executive's tasks that stopped by themselves before they could be paused. Each of those
    /// stops is told in place of a resume.
    pub(crate) untold: VecDeque<Halt>,
    pub(crate) backlog: VecDeque<News>,
    /// How it was attached to an executive, to which tasks, and which process held those.
    pub(crate) attachment: Option<(Origin, Vec<Task>)>,
    pub(crate) instance: Option<String>,
    pub(crate) was_running: bool,
    /// From then on it may start afresh unasked.
    pub(crate) has_reloaded: bool,
}

impl Debuggee {
    /// It starts out stopped, unless it is joined or only observed. Another thread calls `ring` when there may
    /// be [news](Debuggee::next_news).
    pub fn open(
        origin: &Origin,
        launcher: &Launcher,
        ring: impl Fn() + Send + 'static,
    ) -> Result<Self> {
        let Opened { client, pids, warning } = origin.open(launcher)?;
        let mut debuggee = Self {
            capabilities: client.capabilities()?,
            parting: Some(if matches!(origin, Origin::Attached { .. } | Origin::Joined(_)) {
                Parting::Leave
            } else {
                Parting::Kill
            }),
            changes: client.subscribe(Filter::new([EventType::Changed]))?,
            doorbell: Doorbell::start(&client, ring)?,
            alive: pids.iter().copied().collect(),
            moving: BTreeMap::new(),
            stepped: None,
            is_travelling: false,
            last_ended: None,
            stops_at_exit: false,
            traced: BTreeSet::new(),
            status: Status::Running,
            untold: VecDeque::new(),
            backlog: warning
                .map(|why| News::Remark(format!("Warning: {why}")))
                .into_iter()
                .collect(),
            attachment: None,
            instance: crate::successor::instance_of(&client),
            was_running: false,
            has_reloaded: false,
            client,
            pids,
        };
        if matches!(origin, Origin::Attached { .. }) && debuggee.can(Capability::Node) {
            debuggee.attachment = Some((origin.clone(), debuggee.tasks()?));
        }
        if debuggee.is_joined() {
            debuggee.moving.insert(ALL, Gait::Running);
        } else if debuggee.is_launched() {
            debuggee.await_entry()?
        } else {
            debuggee.take_stock()?
        }
        debuggee.backlog.retain(|news| !matches!(news, News::Stopped(_)));
        Ok(debuggee)
    }

    fn await_entry(&mut self) -> Result<()> {
        self.moving.insert(ALL, Gait::Running);
        while matches!(self.status, Status::Running) {
            self.client.next_event(Duration::MAX)?.into_iter().for_each(|event| self.digest(event));
        }
        Ok(())
    }

    /// A task that was paused already brings no event, so its state is asked for.
    fn take_stock(&mut self) -> Result<()> {
        let tasks = self.tasks()?;
        while let Some(event) =
            if self.is_observer() { None } else { self.client.next_event(Duration::ZERO)? }
        {
            if !matches!(event.kind, EventKind::Resumed | EventKind::Stopped(_)) {
                self.digest(event);
            }
        }
        self.moving.extend(
            tasks.iter().filter(|task| !task.is_stopped).map(|task| (task.pid, Gait::Running)),
        );
        // A pause may have caught a Lua in a coroutine.
        let stopped = || tasks.iter().filter(|task| task.is_stopped);
        let task = stopped()
            .find(|task| task.leader.is_some() && task.state == TaskState::Ready)
            .or_else(|| stopped().next());
        if let Some(task) = task.filter(|_| !self.has_ended()) {
            let reason = match &task.state {
                TaskState::Faulted { fault } => {
                    StopReason::Fault { fault: fault.clone(), message: words::fault(fault) }
                }
                _ if task.steps == Some(0) => StopReason::Entry,
                _ => StopReason::Pause,
            };
            self.status =
                Status::Stopped(Halt { pid: task.pid, reason, place: task.place.clone() });
        }
        Ok(())
    }

    /// For all that does not run the program.
    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Whether it runs in this process, or in a child of it.
    pub fn is_launched(&self) -> bool {
        self.client.remote().is_err()
    }

    /// Whether it is launched, but by somebody else.
    pub fn is_joined(&self) -> bool {
        self.is_launched() && self.parting == Some(Parting::Leave)
    }

    /// No other target has errors to catch and no watches.
    pub fn is_python(&self) -> bool {
        self.can(Capability::Errors) && !self.can(Capability::Watches)
    }

    pub fn is_observer(&self) -> bool {
        self.client.remote().is_ok_and(|remote| remote.options().is_observer())
    }

    /// As of the news that has been read.
    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn halt(&self) -> Option<&Halt> {
        if let Status::Stopped(halt) = &self.status { Some(halt) } else { None }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, Status::Ended(_))
    }

    /// Whether it can be looked at and go back, although it may have ended.
    pub fn has_history(&self) -> bool {
        self.can(Capability::Timeline)
            && self.parting.is_some()
            && !matches!(self.status, Status::Ended(Ending::Killed | Ending::Lost(_)))
    }

    /// Whether it stands although no task is left to run.
    pub fn is_at_exit(&self) -> bool {
        self.alive.is_empty() && !self.has_ended()
    }

    pub(crate) fn stays_at_exit(&self) -> bool {
        self.stops_at_exit && self.has_history()
    }

    /// An observer's tasks stop one at a time.
    pub fn is_all_stopped(&self) -> bool {
        self.moving.values().all(|gait| *gait == Gait::Pausing)
    }

    /// The tasks that it began with.
    pub fn pids(&self) -> &[Pid] {
        &self.pids
    }

    /// The task that is meant when none is named.
    pub fn current_pid(&self) -> Pid {
        let has_gone = |pid: &Pid| self.pids.contains(pid) && !self.alive.contains(pid);
        self.halt()
            .map(|halt| halt.pid)
            .filter(|pid| !has_gone(pid))
            .or(self.alive.first().copied())
            .or(self.halt().map(|halt| halt.pid))
            .or(self.last_ended)
            .unwrap_or(self.pids[0])
    }

    /// Its own that have not returned, with their coroutines, and one that it stands in all the same.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = if self.has_ended() { Vec::new() } else { self.client.tasks()? };
        tasks.retain(|task| {
            self.pids.contains(&task.leader.unwrap_or(task.pid))
                && (!matches!(task.state, TaskState::Returned { .. })
                    || self.halt().is_some_and(|halt| halt.pid == task.pid))
        });
        Ok(tasks)
    }

    /// With `alone`, the other tasks are held.
    pub fn resume(&mut self, pid: Pid, motion: &Motion, alone: bool) -> Result<()> {
        let is_travel = matches!(motion, Motion::Travel(_));
        if self.has_ended() && !(is_travel && self.has_history()) {
            return Err(ErrorCode::Ended.because("the program has ended"));
        }
        if !self.is_all_stopped() && !self.is_observer() {
            return Err(ErrorCode::Running.because("the program is running; pause it first"));
        }
        if !self.pids.contains(&together::leader_of(&self.client, pid))
            && !self.is_launched()
            && !together::is_in_past(&self.client)
        {
            return Err(ErrorCode::UnknownPid.because(format!("task {pid} is not being debugged")));
        }
        // The stop that came with its end is not this travel's.
        while self.has_ended() && self.client.next_event(Duration::ZERO)?.is_some() {}
        let untold = if matches!(motion, Motion::Edit(_)) { None } else { self.next_untold()? };
        if let Some(halt) = untold.filter(|_| !is_travel) {
            self.stop_at(halt);
            return Ok(());
        }
        let resumed = match together::resume(&self.client, pid, motion, alone) {
            Err(error) if error.code == ErrorCode::Ended => {
                let others = || {
                    ErrorCode::Refused.because(format!("{error}; to continue runs the other tasks"))
                };
                return self.end_if_none_can_run().ok_or_else(others);
            }
            outcome => outcome?,
        };
        self.moving =
            resumed.into_iter().map(|pid| (self.unit_of(Some(pid)), Gait::Asked)).collect();
        (self.status, self.stepped) =
            (Status::Running, (*motion != Motion::Continue).then_some(pid));
        self.is_travelling = is_travel;
        self.untold.retain(|_| !is_travel);
        Ok(())
    }

    /// One whose breakpoints have all been removed since is no longer wanted.
    fn next_untold(&mut self) -> Result<Option<Halt>> {
        while !self.is_observer()
            && !self.moving.is_empty()
            && let Some(event) = self.client.next_event(Duration::ZERO)?
        {
            self.digest(event);
        }
        while let Some(halt) = self.untold.pop_front() {
            let is_wanted = match &halt.reason {
                StopReason::Breakpoint { breakpoints } => {
                    self.client.breakpoints()?.iter().any(|it| breakpoints.contains(&it.id))
                }
                _ => true,
            };
            if is_wanted && self.alive.contains(&halt.pid) {
                return Ok(Some(halt));
            }
        }
        Ok(None)
    }

    pub(crate) fn stop_at(&mut self, halt: Halt) {
        self.status = Status::Stopped(halt.clone());
        self.backlog.push_back(News::Stopped(halt));
    }

    /// Whether the last resume was a step of some other task than this.
    pub fn was_stepping_another(&self, pid: Pid) -> bool {
        self.stepped.is_some_and(|stepped| stepped != pid) && self.pids.len() > 1
    }

    fn end_if_none_can_run(&mut self) -> Option<()> {
        let tasks = self.tasks().ok().filter(|tasks| !tasks.iter().any(can_run))?;
        self.end(match &tasks.first()?.state {
            TaskState::Faulted { fault } => Ending::Faulted(words::fault(fault)),
            TaskState::Returned { exit_code } => Ending::Exited(*exit_code),
            _ => return None,
        });
        Some(())
    }

    /// The stop is in `pid` if that runs. It does nothing to a program that is stopped.
    pub fn pause(&self, pid: Pid) -> Result<()> {
        let runs = |pid: &Pid| {
            self.moving.get(&self.unit_of(Some(*pid))).is_some_and(|gait| *gait != Gait::Pausing)
        };
        let mut candidates = self.alive.get(&pid).into_iter().chain(&self.alive).copied();
        // Travel may begin where every task has ended.
        let traveller = self
            .moving
            .keys()
            .next()
            .filter(|_| self.is_travelling)
            .map(|&unit| if unit == ALL { pid } else { unit });
        traveller.or_else(|| candidates.find(runs)).map_or(Ok(()), |pid| self.client.pause(pid))
    }

    pub(crate) fn pause_the_rest(&mut self) {
        if !self.is_observer() {
            for (&pid, gait) in &mut self.moving {
                *gait = Gait::Pausing;
                // Whoever killed one task may have killed them all, and events will say so.
                let _ = self.client.pause(pid);
            }
        }
    }

    pub(crate) fn unit_of(&self, pid: Option<Pid>) -> Pid {
        pid.filter(|_| !self.is_launched()).unwrap_or(ALL)
    }

    pub(crate) fn end(&mut self, ending: Ending) {
        if !self.has_ended() {
            self.moving.clear();
            self.was_running = matches!(self.status, Status::Running);
            self.status = Status::Ended(ending.clone());
            self.backlog.push_back(News::Ended(ending));
        }
    }
}
