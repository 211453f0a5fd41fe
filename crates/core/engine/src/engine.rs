//! What stands between any number of clients and one target.

use hsx_protocol::{EventKind, Handle, Pid, Result};

use crate::changes::Changes;
use crate::handles::Handles;
use crate::reloading::Watchers;
use crate::remembering::Memory;
use crate::{Activity, BreakpointTable, Keeper, Target, TargetEvent};

/// Names a session, for as long as it has breakpoints of its own.
pub type Owner = u64;

/// Who makes a request.
#[derive(Clone, Copy, Debug)]
pub struct Caller<'a> {
    pub owner: Option<Owner>,
    /// The tasks that it debugs, or `None` for all.
    pub tasks: Option<&'a [Pid]>,
}

impl Caller<'_> {
    /// The one that launched the target.
    pub(crate) const SOLE: Self = Self { owner: None, tasks: None };
    /// One whose breakpoints each name their task, and outlive it.
    pub const PASSING: Self = Self { owner: None, tasks: Some(&[]) };

    pub(crate) fn debugs(&self, pid: Pid) -> bool {
        self.tasks.is_none_or(|tasks| tasks.contains(&pid))
    }

    /// Each of its tasks, or one `None` for all.
    pub(crate) fn each_task(&self) -> Vec<Option<Pid>> {
        self.tasks.map_or(vec![None], |tasks| tasks.iter().copied().map(Some).collect())
    }
}

/// It borrows the target for each call, so that a server can reach the target's other parts too.
#[derive(Default)]
pub struct Engine {
    pub(crate) handles: Handles,
    pub(crate) breakpoints: BreakpointTable,
    pub(crate) changes: Changes,
    pub(crate) memory: Memory,
    pub(crate) watchers: Watchers,
    /// Its own, which go ahead of the target's so that a client waiting for a stop sees them.
    pub(crate) events: Vec<TargetEvent>,
}

impl Engine {
    pub fn keeping_in(keeper: impl Keeper + 'static) -> Self {
        Self { memory: Memory::new(Box::new(keeper)), ..Self::default() }
    }

    pub fn advance(&mut self, target: &mut dyn Target) -> Activity {
        let polling = self.poll_sources(target);
        let running = target.advance(&mut self.breakpoints);
        std::cmp::min_by_key(running, polling, |activity| activity.patience())
    }

    pub fn breakpoints(&mut self) -> &mut BreakpointTable {
        &mut self.breakpoints
    }

    /// The task that a handle leads into.
    pub fn task_of(&self, handle: Handle) -> Result<Pid> {
        self.handles.task_of(handle)
    }

    /// What has happened since the last call, in order. Call it after each request and each advance.
    pub fn take_events(&mut self, target: &mut dyn Target) -> Vec<TargetEvent> {
        let mut events = target.take_events();
        let news = target.concurrent().map(|part| part.take_news()).unwrap_or_default();
        news.into_iter().for_each(|news| self.breakpoints.take_note(news));
        self.breakpoints.clear_retired(target);
        events.splice(0..0, self.events.drain(..));
        for (pid, kind) in &events {
            if matches!(
                kind,
                EventKind::Resumed
                    | EventKind::TaskEnded { .. }
                    | EventKind::Travelled { .. }
                    | EventKind::Reloaded
            ) {
                self.handles.expire(target, *pid);
            }
        }
        self.changes.report(target, &self.breakpoints, &mut events);
        events
    }

    /// After a session has attached or detached. It loses the breakpoints that have no task left.
    pub fn follow(&mut self, target: &mut dyn Target, caller: Caller) {
        self.breakpoints.rescope(target, caller);
        self.watchers.follow(caller);
        self.memory.leave_other_tasks(caller);
        self.recall(target, caller);
    }

    /// After a session has ended.
    pub fn forget(&mut self, target: &mut dyn Target, owner: Owner) {
        self.breakpoints.rescope(target, Caller { owner: Some(owner), tasks: Some(&[]) });
        self.memory.forget(owner);
        self.watchers.forget(Some(owner));
    }

    /// After a task has got new code or symbols, or all have.
    pub(crate) fn code_changed(&mut self, target: &mut dyn Target, pid: Option<Pid>) {
        self.events.extend(self.breakpoints.set_again(target, pid));
        pid.into_iter().for_each(|pid| self.keep_symbols(target, pid));
    }

    /// After a task's symbols have been replaced.
    pub fn symbols_changed(&mut self, target: &mut dyn Target, pid: Pid) {
        self.code_changed(target, Some(pid));
        self.handles.expire(target, Some(pid));
    }
}
