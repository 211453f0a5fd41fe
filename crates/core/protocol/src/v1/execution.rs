//! The clock, and steps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::declare::{commands, objects};
use super::{DebugStop, Registers};
use crate::{Event, EventType, Pid};

commands! {
    /// Describes the clock.
    ClockStatus ["clock status|"] Read -> ClockReply {}
    /// Runs every runnable task until told to stop.
    StartClock ["clock start|run", "start_auto"] Shared -> ClockReply {}
    /// Stops the clock. Sleeps and timeouts still end.
    StopClock ["clock stop|halt", "stop_auto"] Shared -> ClockReply {}
    /// Limits the clock's speed.
    SetClockRate ["clock rate"] Shared -> ClockReply {
        /// Ticks a second, or 0 for no limit.
        rate: f64 { missing: "clock rate requires 'rate' value", invalid: "clock rate expects numeric value, got {}" },
    }
    /// Runs instructions of one task, paused or not, or of all runnable tasks that no other session has locked.
    Step ["step"] Write -> StepReply {
        pid: Option<Pid>,
        /// One tick's worth, unless given.
        steps: Option<u64> { aliases: &["cycles"] },
        /// Instructions that the compiler added do not count.
        source_only: Option<bool> { aliases: &["source"] },
    }
    /// The same as `step`.
    ClockStep ["clock step"] Write -> StepReply {
        pid: Option<Pid>,
        steps: Option<i64> { aliases: &["cycles"], invalid: "clock step expects integer steps, got {}" },
    }
    /// The older debugger of the VM. `attach` pauses a task, and the other ops need that first.
    Dbg ["dbg"] Write -> DbgReply {
        pid: Pid,
        /// `attach`, `detach`, `regs`, `cont`, `step`, `break` or `bp`.
        op: String,
        /// For `bp`: `list`, `add` or `remove`.
        action: Option<String>,
        addr: Option<u32> { aliases: &["address"] },
        /// Instructions for `cont`, which runs 1,000 unless told, or for `step`.
        cycles: Option<u64> { aliases: &["count"] },
    }
}

/// An event in the reply to a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub enum StepEvent {
    Whole(Event),
    /// What the machine itself has told: its `type`, its `pid` and its data, side by side.
    Flat(Value),
}

#[doc(hidden)]
impl From<&Event> for StepEvent {
    fn from(event: &Event) -> Self {
        use EventType::*;
        let kind = event.kind.event_type();
        if matches!(
            kind,
            TaskState
                | DebugBreak
                | WatchUpdate
                | Scheduler
                | Stdout
                | Stderr
                | MemoryChanged
                | LockReleased
        ) {
            return Self::Whole(event.clone());
        }
        let mut flat = json!(event.kind)["data"].take();
        (flat["type"], flat["pid"]) = (kind.name().into(), event.pid.into());
        Self::Flat(flat)
    }
}

objects! {
    Clock {
        /// `running` or `stopped`.
        state: String,
        running: bool,
        /// `stopped`, `active`, `rate`, `throttled`, or what holds every task: `sleep`, `wait_mbx`, `paused`, `idle`.
        mode: String,
        /// Whether a task waits for its lossless subscriber.
        throttled: bool,
        throttle_reason: Option<String>,
        last_wait_s: f64,
        rate_hz: f64,
        /// Instructions in a tick.
        step_size: u64,
        /// Ticks.
        auto_steps: u64,
        auto_total_steps: u64,
        /// Requests.
        manual_steps: u64,
        manual_total_steps: u64,
    }
    ClockReply { clock: Clock, }
    StepResult {
        /// Instructions retired.
        executed: u64,
        /// False once the last task stepped has stopped, blocked, slept or returned.
        running: bool,
        paused: bool,
        pc: Option<u32>,
        /// That task's total.
        steps: u64,
        cycles: u64,
        sleep_pending: bool,
        current_pid: Option<Pid>,
        next_pid: Option<Pid>,
        debug_event: Option<DebugStop>,
        /// The last 256 of the version 1 events that it caused.
        events: Vec<StepEvent>,
    }
    StepReply { result: StepResult, clock: Clock, }
    DbgState {
        op: String,
        pid: Pid,
        attached?: Option<bool>,
        halted?: Option<bool>,
        stop?: Option<DebugStop>,
        action?: Option<String>,
        breakpoints?: Option<Vec<u32>>,
        registers?: Option<Registers>,
        result?: Option<StepResult>,
    }
    DbgReply { debug: DbgState, }
}
