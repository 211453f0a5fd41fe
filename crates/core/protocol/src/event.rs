//! What a target tells its clients unasked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BreakpointId, Observation, Pid, Progress, Stop, v1};

/// Something that has happened in a target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Event {
    /// It rises from 1 across the whole engine.
    pub seq: u64,
    /// In Unix seconds.
    pub ts: f64,
    /// Null if it concerns every task, or none.
    pub pid: Option<Pid>,
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Event {
    #[doc(hidden)]
    pub fn new(seq: u64, ts: f64, pid: Option<Pid>, kind: EventKind) -> Self {
        Self { seq, ts, pid, kind }
    }

    /// Whether it stands for events that were dropped.
    pub fn is_gap(&self) -> bool {
        matches!(&self.kind, EventKind::Delivery(warning) if warning.reason == v1::DeliveryWarning::GAP)
    }
}

/// Declares [`EventKind`] and, without the data, [`EventType`].
macro_rules! events {
    ($($(#[doc = $doc:literal])* $name:literal $variant:ident $(($data:ty))? $({ $($field:tt)* })?,)*) => {
        /// What has happened, with its data.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(tag = "type", content = "data")]
        #[non_exhaustive]
        pub enum EventKind {
            $($(#[doc = $doc])* #[serde(rename = $name)] $variant $(($data))? $({ $($field)* })?,)*
        }

        /// The kinds of event, for filters.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum EventType { $($(#[doc = $doc])* $variant,)* }

        impl EventKind {
            /// Its kind, without the data.
            pub fn event_type(&self) -> EventType {
                match self { $(Self::$variant { .. } => EventType::$variant,)* }
            }
        }

        impl EventType {
            /// Every kind that this version knows, in no fixed order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As it travels.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

events! {
    /// The task runs again, or all do. Handles into it have expired.
    "debug.resumed" Resumed,
    /// A resume has ended. Its `reason` says why, and brings further fields.
    "debug.stopped" Stopped(Stop),
    /// A task has ended. It has no `exit_code` if it was killed.
    "debug.task_ended" TaskEnded { name: String, exit_code: Option<u32> },
    /// The message of a breakpoint whose action is to log.
    "debug.log" Log { id: BreakpointId, message: String },
    /// What a data trigger saw whose action is to report.
    "debug.watch" Watch(Observation),
    /// The program waits for standard input, and is still running. `debug.input` gives it some.
    "debug.input_wanted" InputWanted,
    /// Something that the user should know of.
    "debug.notice" Notice { message: String },
    /// Something that the user may want to mend.
    "debug.warning" Warning { message: String },
    /// What a `debug.*` request has read is out of date. One comes at the first change after a read, unless a `memory_changed` tells it all.
    "debug.changed" Changed { part: Part },
    /// All tasks are at another point of history, or a new future has begun. All handles have expired.
    "debug.travelled" Travelled { position: u64, is_in_past: bool },
    /// The task has new code, or all have. Handles into it have expired, and its sources and breakpoints may have changed.
    "debug.reloaded" Reloaded,
    /// A search or a seek takes long. It comes a few times a second until the stop.
    "debug.progress" Progress(Progress),
    /// A task has written to its standard output or the console.
    "stdout" Stdout { text: String },
    /// A task has written to its standard error.
    "stderr" Stderr { text: String },
    /// A client has written to a task's memory.
    "memory_changed" MemoryChanged(v1::MemoryChange),
    /// A task has changed its state.
    "task_state" TaskState(Box<v1::StateChange>),
    /// A task has stopped by itself. It comes after the `task_state`.
    "debug_break" DebugBreak(v1::DebugBreak),
    /// The same stop, in more detail.
    "debug_stop" DebugStop(v1::DebugStop),
    /// A task has faulted.
    "vm_error" VmError(v1::VmError),
    /// A traced task has run an instruction.
    "trace_step" TraceStep(v1::TraceStep),
    /// An instruction or a client has changed what a `watch` covers.
    "watch_update" WatchUpdate(Box<v1::WatchUpdate>),
    /// Another task has the turn. Only a filter that names this type gets it.
    "scheduler" Scheduler(v1::Switch),
    /// A message has been queued.
    "mailbox_send" MailboxSend(v1::Transfer),
    /// A message has been received without a wait.
    "mailbox_recv" MailboxReceive(v1::Transfer),
    /// A receive has to wait.
    "mailbox_wait" MailboxWait(v1::MailboxWait),
    /// A wait has ended with a message. No `mailbox_recv` follows.
    "mailbox_wake" MailboxWake(v1::Transfer),
    /// A wait has ended without one.
    "mailbox_timeout" MailboxTimeout(v1::Transfer),
    /// A task's mailbox call has failed.
    "mailbox_error" MailboxError(v1::MailboxError),
    /// A message found no room, or a tap was over its rate.
    "mailbox_backpressure" MailboxBackpressure(v1::Backpressure),
    /// A fan-out mailbox has dropped a message to make room.
    "mailbox_overrun" MailboxOverrun(v1::Overrun),
    /// No mailbox or handle was left.
    "mailbox_exhausted" MailboxExhausted(v1::Exhaustion),
    /// A task has gone to sleep.
    "sleep_request" SleepRequest(v1::Sleep),
    /// Its sleep has ended.
    "sleep_complete" SleepComplete(v1::Done),
    /// A value has been published.
    "value_registered" ValueRegistered(v1::RegistryChange),
    /// A value has been set.
    "value_changed" ValueChanged(v1::RegistryChange),
    /// A command has been published.
    "cmd_registered" CommandRegistered(v1::RegistryChange),
    /// A command has been called.
    "cmd_invoked" CommandInvoked(v1::RegistryChange),
    /// Its handler has returned or failed.
    "cmd_completed" CommandCompleted(v1::RegistryChange),
    /// The clock has been started, stopped or given a rate.
    "clock" Clock(v1::ClockChange),
    /// A session has been closed, or has expired.
    "session_closed" SessionClosed(v1::SessionEnd),
    /// A task's lock is free again.
    "lock_released" LockReleased(v1::SessionEnd),
    /// Events were dropped, the subscriber is too slow, or the VM has gone. It passes every filter.
    "warning" Delivery(v1::DeliveryWarning),
}

impl EventType {
    /// The reverse of [`EventType::name`].
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| known.name() == name)
    }

    /// Whether it belongs with the `debug.*` requests.
    #[doc(hidden)]
    pub fn is_debug(self) -> bool {
        self.name().starts_with("debug.")
    }
}

impl EventKind {
    /// Stops and their kin are never dropped, however far behind a subscriber is.
    #[doc(hidden)]
    pub fn is_vital(&self) -> bool {
        use EventType::*;
        match self {
            Self::TaskState(change) => !matches!(
                change.reason.as_deref(),
                Some("mailbox_wait" | "mailbox_wake" | "timeout" | "sleep" | "sleep_wake")
            ),
            _ => matches!(
                self.event_type(),
                Resumed
                    | Stopped
                    | TaskEnded
                    | Travelled
                    | Reloaded
                    | DebugBreak
                    | DebugStop
                    | VmError
                    | LockReleased
            ),
        }
    }
}

/// A set of [`EventType`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct EventTypes(u128);

impl EventTypes {
    /// What a debugger shows: stops, input and output, log messages, watches, notices, warnings, the clock,
    /// travel and reloads.
    pub const DEBUGGING: Self = {
        use EventType::*;
        Self::of(&[
            Resumed,
            Stopped,
            TaskEnded,
            Log,
            Watch,
            InputWanted,
            Notice,
            Warning,
            Stdout,
            Stderr,
            Clock,
            Travelled,
            Reloaded,
            Progress,
        ])
    };

    pub const fn of(types: &[EventType]) -> Self {
        match types {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    pub fn contains(self, event_type: EventType) -> bool {
        self.0 >> event_type as u32 & 1 != 0
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = EventType> {
        EventType::ALL.iter().copied().filter(move |known| self.contains(*known))
    }
}

impl FromIterator<EventType> for EventTypes {
    fn from_iter<I: IntoIterator<Item = EventType>>(types: I) -> Self {
        types.into_iter().fold(Self(0), |set, one| set.union(Self::of(&[one])))
    }
}

/// Something that a client may keep a copy of.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// A task's registers, stack and memory. A client's write to memory is a `memory_changed` instead.
    Task,
    /// Which breakpoints and watches there are.
    Breakpoints,
    Mailboxes,
    /// A part of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// The present, in Unix seconds.
#[doc(hidden)]
pub fn unix_time() -> f64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_secs_f64())
}
