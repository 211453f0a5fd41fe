//! Where a program has spent its instructions or its time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Pid, Place, Progress};

/// Its lists refer to each other by index. Times are microseconds from its start; for HSX an
/// instruction counts as one, and the time for which every task waited is added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Profile {
    pub unit: CostUnit,
    /// If it was cut short: how much of the run it covers, from the start.
    pub partial: Option<Progress>,
    pub functions: Vec<ProfiledFunction>,
    /// Each comes after its caller.
    pub stacks: Vec<StackNode>,
    pub files: Vec<ProfiledFile>,
    /// Whether `files` has every line with code, and how often it ran.
    pub has_coverage: bool,
    pub tracks: Vec<Track>,
    pub messages: Vec<Flight>,
    /// Shorter spans are left out, to keep their number within a limit.
    pub shortest_span_us: u64,
    pub omitted_messages: u64,
}

/// What a profile's costs count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CostUnit {
    /// Each that retired.
    #[default]
    Instructions,
    /// One for each millisecond of running.
    Samples,
    /// A unit of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// A function in a profile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct ProfiledFunction {
    /// Where it is defined.
    #[serde(flatten)]
    pub place: Place,
    /// Samples do not tell.
    pub calls: Option<u64>,
}

/// A function, as called from one chain of callers in one track.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct StackNode {
    pub track: usize,
    pub caller: Option<usize>,
    pub function: usize,
    /// Without its callees'.
    pub cost: u64,
}

/// A source in a profile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct ProfiledFile {
    pub file: String,
    pub path: Option<String>,
    /// In order.
    pub lines: Vec<ProfiledLine>,
}

/// A line in a profile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct ProfiledLine {
    pub line: u32,
    pub function: Option<usize>,
    pub cost: u64,
    /// How often it ran.
    pub hits: u64,
}

/// One task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Track {
    pub pid: Pid,
    pub name: String,
    /// They nest, and each comes after those inside it. Empty unless they were asked for.
    pub spans: Vec<Span>,
}

/// A stretch of a task's time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Span {
    #[serde(flatten)]
    pub kind: SpanKind,
    pub start_us: u64,
    pub duration_us: u64,
}

/// What a task did during a span.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SpanKind {
    Call(usize),
    /// On this mailbox, or else asleep.
    Wait(Option<String>),
}

/// A message that was received.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Flight {
    pub mailbox: String,
    /// A track, unless it came from outside.
    pub sender: Option<usize>,
    pub sent_us: u64,
    pub receiver: usize,
    pub received_us: u64,
}
