//! Sessions, their locks, and the delivery of events to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::declare::{commands, objects};
use super::{Done, Field, Fields, Problem, Rule};
use crate::{Event, Pid};

commands! {
    /// Opens a session, which outlives connections. It takes all its locks or none.
    #[doc(hidden)]
    OpenSession ["session.open"] Session -> SessionReply {
        /// A name to show, and to keep settings under.
        client: Option<String>,
        pid_lock: Option<Vec<Pid>> {
            invalid: "pid_lock must be an integer or sequence of integers",
            negative: "pid_lock values must be non-negative"
        },
        /// Seconds of silence after which it expires: 30, or from 5 to 300.
        heartbeat_s: Option<f64> { invalid: "heartbeat_s must be an integer when provided" },
        capabilities: Option<Capabilities>,
        /// The server then refuses whatever would change anything.
        observer: Option<bool>,
        /// A port that can evaluate Lua opens no session without it, and serves nothing else without a session.
        token: Option<String>,
    }
    /// Keeps the session from expiring.
    KeepAlive ["session.keepalive"] Read -> Done {}
    /// Ends the session, frees its locks and closes its stream.
    #[doc(hidden)]
    CloseSession ["session.close"] Session -> Done {}
    /// Describes the session.
    CurrentSession ["session.current"] Read -> SessionReply {}
    /// Lists all sessions, oldest first.
    ListSessions ["session.list"] Read -> SessionList {}
    /// Ends another session.
    TerminateSession ["session.terminate"] Shared -> SessionClosedReply {
        target: String,
    }
    /// Locks and pauses a task, which `debug.*` requests then apply to. An observer only follows it.
    #[doc(hidden)]
    AttachSession ["session.attach"] Session -> SessionReply {
        pid: Pid,
    }
    /// Takes the session's breakpoints off a task, or off all, lets it run on and frees its lock.
    #[doc(hidden)]
    DetachSession ["session.detach"] Session -> SessionReply {
        pid: Option<Pid>,
    }
    /// Gives what the store keeps under the session's client name, after any changes.
    Settings ["session.settings"] Session -> SettingsReply {
        /// A null removes a setting.
        set: Option<Map<String, Value>>,
    }
    /// Makes this connection the session's stream of events, in place of any other.
    #[doc(hidden)]
    Subscribe ["events.subscribe"] Session -> SubscribeReply {
        filters: Option<Filters>,
        /// With this, acks pace the stream, and what is not acked outlives its connection.
        overflow: Option<Overflow>,
    }
    /// Changes which events the session's subscription takes from now on.
    #[doc(hidden)]
    Refilter ["events.filter"] Session -> Done {
        filters: Filters,
    }
    /// Says that all events up to `seq` have been dealt with.
    #[doc(hidden)]
    Acknowledge ["events.ack"] Read -> AcknowledgeReply {
        seq: u64 { invalid: "events.ack seq must be an integer", negative: "ack seq must be non-negative" },
    }
    /// Ends the session's subscription, and closes its stream.
    #[doc(hidden)]
    Unsubscribe ["events.unsubscribe"] Session -> UnsubscribeReply {}
    /// Gives the events after `since_seq` at once, for a client without a stream.
    Poll ["events.poll"] Read -> PollReply {
        /// The `cursor` of the last poll. Without it, a session goes on from its last poll, or gets all that is kept.
        since_seq: Option<u64>,
        filters: Option<Filters>,
        /// 256, or up to 4,096.
        limit: Option<usize> { aliases: &["max"] },
        /// Only the newest so many of all that is kept, in place of `since_seq` and `limit`.
        newest: Option<usize>,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[doc(hidden)]
pub struct Capabilities {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub features: Option<Vec<String>>,
    /// How many events may wait for the client: 256, or from 2 to 2,048.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_events: Option<u64>,
}

impl Field for Capabilities {
    fn read(value: &Value) -> Result<Self, Problem> {
        const NO_LIST: &str = "capabilities.features must be a list when provided";
        const NOT_POSITIVE: &str = "capabilities.max_events must be positive";
        let fields = Fields::within(value, "capabilities")?;
        if !(value["features"].is_array() || value["features"].is_null()) {
            return Err(Problem::Because(NO_LIST.into()));
        }
        let features = fields.inner(Rule { invalid: NO_LIST, ..Rule::of::<String>("features") })?;
        let invalid = "capabilities.max_events must be an integer when provided";
        match fields.inner(Rule {
            invalid,
            negative: NOT_POSITIVE,
            ..Rule::of::<u64>("max_events")
        })? {
            Some(0) => Err(Problem::Because(NOT_POSITIVE.into())),
            max_events => Ok(Self { features, max_events }),
        }
    }
}

/// An event has to pass each filter that is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Filters {
    /// It leaves out events that have no pid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<Vec<Pid>>,
    /// Exact names of types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<Vec<String>>,
    /// Only events of the tasks that the session has locked or follows, and those without a pid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attached: Option<bool>,
    /// Start with the events after this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since_seq: Option<u64>,
}

impl Field for Filters {
    fn read(value: &Value) -> Result<Self, Problem> {
        const NO_PIDS: &str = "filters.pid must contain integer PIDs";
        let fields = Fields::within(value, "filters")?;
        Ok(Self {
            pid: fields.inner(Rule {
                invalid: NO_PIDS,
                negative: NO_PIDS,
                ..Rule::of::<Pid>("pid")
            })?,
            categories: fields.inner(Rule::of::<String>("categories"))?,
            attached: fields.inner(Rule::of::<bool>("attached"))?,
            since_seq: fields.inner(Rule {
                invalid: "filters.since_seq must be an integer when provided",
                negative: "filters.since_seq must be non-negative",
                ..Rule::of::<u64>("since_seq")
            })?,
        })
    }
}

/// What happens when events come faster than a subscriber takes them. Stops are never dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[doc(hidden)]
pub enum Overflow {
    /// The oldest are dropped, and one warning marks each gap.
    #[default]
    Gaps,
    /// The tasks that the session has locked wait for it. Other tasks' events still leave gaps.
    Lossless,
}

impl Field for Overflow {
    fn read(value: &Value) -> Result<Self, Problem> {
        Self::deserialize(value).map_err(|_| Problem::IsNot("'gaps' or 'lossless'"))
    }
}

/// A list of one is written as that one, and an empty list as null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum OneOrMore {
    One(Pid),
    More(Vec<Pid>),
}

objects! {
    Session {
        id: String,
        /// Counts from 1, as the log shows it.
        number: u64,
        client: String,
        heartbeat_s: u64,
        /// Those that were asked for and are granted.
        features: Vec<String>,
        max_events: usize,
        pid_lock: Option<OneOrMore>,
        pid_locks: Vec<Pid>,
        /// The tasks of `session.attach`, with or without their locks.
        attached: Vec<Pid>,
        observer: bool,
        created_at: f64,
        last_seen: f64,
        /// With the feature `debug`: it differs after the process that holds the tasks has been restarted.
        instance?: Option<String>,
        age_s?: Option<f64>,
        warnings?: Option<Vec<String>>,
    }
    SessionReply { session: Session, }
    SessionList { sessions: Vec<Session>, }
    ClosedSession { id: String, reason: String, }
    SessionClosedReply { closed: ClosedSession, }
    SettingsReply { settings: Map<String, Value>, }
    /// How far behind a subscriber is.
    #[doc(hidden)]
    Backlog {
        /// Its events that it has not acked.
        pending: u64,
        high_water: u64,
        drops: u64,
    }
    #[doc(hidden)]
    Subscribed {
        token: String,
        max: usize,
        /// The newest `seq` so far.
        cursor: u64,
        /// Always 5000, and without meaning.
        retention_ms: u64,
        #[serde(flatten)]
        backlog: Backlog,
        since_seq?: Option<u64>,
        overflow?: Option<Overflow>,
    }
    #[doc(hidden)]
    SubscribeReply { events: Subscribed, }
    #[doc(hidden)]
    Acknowledged {
        #[serde(flatten)]
        backlog: Backlog,
        last_ack: u64,
    }
    #[doc(hidden)]
    AcknowledgeReply { events: Acknowledged, }
    #[doc(hidden)]
    UnsubscribeReply { unsubscribed: bool, }
    PollReply {
        events: Vec<Event>,
        /// The `since_seq` of the next poll.
        cursor: u64,
        /// Whether `limit` has left some out.
        more: bool,
    }
}
