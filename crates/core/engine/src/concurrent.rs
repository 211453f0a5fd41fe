//! The part of a target whose program runs on another thread, or in another process.

use std::sync::Arc;

use hsx_protocol::{BreakpointId, Pid, Place};
use serde::{Deserialize, Serialize};

/// Makes the engine call [`crate::Target::advance`] soon. Any thread may call it.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// What a running program has done to a breakpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum BreakpointNews {
    /// Code that it names has been loaded.
    Placed(BreakpointId, Vec<Place>),
    /// It was temporary, or its frame has returned.
    Retired(BreakpointId),
}

/// Who listens to a shared target.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Audience {
    /// The tasks that some session has locked.
    pub debugged: Vec<Pid>,
    /// The tasks that some session follows, with or without the lock.
    pub followed: Vec<Pid>,
    /// The tasks whose lossless subscribers are behind.
    pub held: Vec<Pid>,
}

/// Such a program does not wait for the engine, so its target counts hits by itself and tells
/// the engine afterwards. Its expressions can run code.
pub trait ConcurrentPart {
    fn set_wake(&mut self, wake: Wake);

    /// What goes with the events that were last taken.
    fn take_news(&mut self) -> Vec<BreakpointNews>;

    fn hits(&mut self, id: BreakpointId) -> u64;

    /// The task that a coroutine is part of. Any other task leads itself.
    fn leader_of(&self, pid: Pid) -> Pid;

    /// Until this is called, one client debugs every task. A task that is no longer debugged runs on.
    fn set_audience(&mut self, _: &Audience) {}
}

pub fn leader_of(target: &mut dyn crate::Target, pid: Pid) -> Pid {
    target.concurrent().map_or(pid, |part| part.leader_of(pid))
}
