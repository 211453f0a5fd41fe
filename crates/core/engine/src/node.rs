//! The part of a target that runs by itself, shared by sessions.

use std::collections::{BTreeMap, BTreeSet};

use hsx_protocol::v1::{self, ServesNode};
use hsx_protocol::{BreakpointId, EventType, EventTypes, Pid, Result};

use crate::BreakpointTable;

/// Names a step until it is over.
pub type StepId = u64;

#[derive(Clone, Debug, Default)]
pub struct StepOrder {
    /// Without one, all runnable tasks but the `excluded`.
    pub pid: Option<Pid>,
    pub excluded: Vec<Pid>,
    /// Without one, a tick's worth.
    pub count: Option<u64>,
    pub source_only: bool,
}

/// What tasks do among themselves. Unless one of these is demanded, all may be left out when they come very fast.
pub const ROUTINE_EVENTS: EventTypes = {
    use EventType::*;
    EventTypes::of(&[
        TaskState,
        MailboxSend,
        MailboxReceive,
        MailboxWait,
        MailboxWake,
        MailboxTimeout,
        MailboxError,
        MailboxBackpressure,
        MailboxOverrun,
        MailboxExhausted,
        SleepRequest,
        SleepComplete,
        ValueRegistered,
        ValueChanged,
        CommandRegistered,
        CommandInvoked,
        CommandCompleted,
    ])
};

/// What subscribers want of the machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demand {
    pub events: EventTypes,
    /// Tasks whose lossless subscribers are behind, in order.
    pub held: Vec<Pid>,
}

/// [`hsx_protocol::Capability::Node`]. Its tasks stop one at a time, while the others run on.
pub trait NodePart: ServesNode {
    /// Begins a step, and runs its first slice. [`crate::Target::advance`] runs the rest.
    fn step(&mut self, order: StepOrder, breakpoints: &mut BreakpointTable) -> Result<StepId>;

    /// Ends a step where it is.
    fn cancel_step(&mut self, step: StepId);

    /// The steps that have ended since the last call. Their `events` are left to the caller.
    fn finished_steps(&mut self) -> Vec<(StepId, v1::StepReply)>;

    fn set_demand(&mut self, demand: Demand);

    /// Those of which some [`ROUTINE_EVENTS`] may have been left out since the last call.
    fn tasks_with_omitted_events(&mut self) -> BTreeSet<Pid>;

    /// In order.
    fn pids(&self) -> Vec<Pid>;

    /// The one that ran last, or else the one that will run first.
    fn current_pid(&self) -> Option<Pid>;

    fn code(&self, pid: Pid) -> Result<&[u8]>;

    /// Instructions in a tick of the clock.
    fn set_step_size(&mut self, instructions: u64);

    /// Instructions that all tasks have begun.
    fn position(&self) -> u64;

    /// The address of each breakpoint that can stop a task.
    fn breakpoint_sites(&self, pid: Pid) -> Result<Vec<(BreakpointId, u32)>>;

    /// A task's watches on bytes.
    fn byte_watches(&self, pid: Pid) -> Result<Vec<(BreakpointId, &v1::Watch)>>;

    /// The task whose own mailbox `context` reaches by a handle, or else by a name.
    fn mailbox_owner(&self, context: Pid, handle: Option<u16>, target: Option<&str>)
    -> Option<Pid>;

    /// Why a paused task stopped, if it did so by itself.
    fn last_stop(&self, pid: Pid) -> Option<v1::DebugStop>;

    /// The persistent values, as halves by key.
    fn saved_values(&self) -> &BTreeMap<u16, u16>;

    fn restore_values(&mut self, saved: BTreeMap<u16, u16>);
}
