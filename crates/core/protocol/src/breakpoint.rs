//! Breakpoints of every kind, watchpoints and watch expressions included.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode, Format, Pid, Place};

/// Counts from 1, and is never reused.
pub type BreakpointId = u32;

/// A way to name code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Location {
    /// `file` may be any trailing part of a path. A line without code means the next that has some.
    Line {
        file: String,
        line: u32,
    },
    /// A function, after its prologue, or a label.
    Symbol(String),
    Address(u32),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { file, line } => write!(f, "{file}:{line}"),
            Self::Symbol(name) => f.write_str(name),
            Self::Address(address) => write!(f, "{address:#06x}"),
        }
    }
}

/// What sets a breakpoint off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// Before the code there runs.
    Code(Location),
    /// After an expression is touched in the given way.
    Data { expression: String, on: DataAccess, format: Format },
    /// After some bytes have changed, named as for [`crate::v1::AddWatch`]. It can only report.
    Bytes { expression: String, kind: Option<String>, length: Option<u32> },
    /// When an error is raised, before any frame is unwound.
    Errors {
        /// Whether those count too that the program will catch.
        caught: bool,
    },
}

/// A way to touch data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub enum DataAccess {
    Read,
    /// For an expression that is not in memory, this is the same as `Change`.
    Write,
    ReadOrWrite,
    /// Its value differs from before.
    Change,
}

/// Which of the hits, counted from 1, take effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HitFilter {
    From(u64),
    Only(u64),
    Every(u64),
}

impl HitFilter {
    #[doc(hidden)]
    pub fn admits(self, hit: u64) -> bool {
        match self {
            Self::From(first) => hit >= first,
            Self::Only(chosen) => hit == chosen,
            Self::Every(period) => hit.is_multiple_of(period),
        }
    }
}

/// Reads `N`, `>=N`, `>N`, `==N` or `%N`. A bare number is the first hit that takes effect.
impl std::str::FromStr for HitFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let count = text.trim_start_matches(['>', '=', '%', ' ']);
        let hits = hsx_support::text::integer(count.trim()).and_then(|n| u64::try_from(n).ok());
        match (text[..text.len() - count.len()].trim(), hits) {
            ("" | ">=", Some(hits)) => Ok(Self::From(hits)),
            (">", Some(hits)) => Ok(Self::From(hits + 1)),
            ("=" | "==", Some(hits)) => Ok(Self::Only(hits)),
            ("%", Some(hits)) => Ok(Self::Every(hits)),
            _ => Err(ErrorCode::InvalidArgument
                .because(format!("'{text}' is not a number of hits: N, >=N, >N, ==N or %N"))),
        }
    }
}

impl fmt::Display for HitFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::From(first) => write!(f, ">={first}"),
            Self::Only(chosen) => write!(f, "=={chosen}"),
            Self::Every(period) => write!(f, "%{period}"),
        }
    }
}

/// What a breakpoint does when it takes effect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    #[default]
    Stop,
    /// Sends this text, with each `{expression}` replaced by its value, and goes on.
    Log(String),
    /// Sends what a data trigger saw, and goes on.
    Report,
}

/// What a user asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BreakpointSpec {
    pub trigger: Trigger,
    /// Limits it to one task. A data trigger always has one.
    pub pid: Option<Pid>,
    /// Only a pass on which this is true counts as a hit.
    pub condition: Option<String>,
    pub hit_filter: Option<HitFilter>,
    #[serde(default)]
    pub action: Action,
    /// Removed once it has taken effect.
    #[serde(default)]
    pub temporary: bool,
    #[serde(default = "yes")]
    pub enabled: bool,
}

fn yes() -> bool {
    true
}

impl BreakpointSpec {
    /// One that stops any task, every time. Set the other fields as needed.
    pub fn new(trigger: Trigger) -> Self {
        let (pid, condition, hit_filter) = (None, None, None);
        Self {
            trigger,
            pid,
            condition,
            hit_filter,
            action: Action::Stop,
            temporary: false,
            enabled: true,
        }
    }

    /// One that stops any task there, every time.
    pub fn at(location: Location) -> Self {
        Self::new(Trigger::Code(location))
    }

    /// One that stops after `expression` is touched in the given way.
    pub fn watching(expression: impl Into<String>, on: DataAccess) -> Self {
        Self::new(Trigger::Data { expression: expression.into(), on, format: Format::Natural })
    }
}

/// A breakpoint, as it stands now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Breakpoint {
    pub id: BreakpointId,
    #[serde(flatten)]
    pub spec: BreakpointSpec,
    pub hits: u64,
    /// Where a code trigger is set. None while no loaded code matches it.
    pub places: Vec<Place>,
    /// The last value of a data trigger's expression.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

/// What a data trigger saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Observation {
    pub id: BreakpointId,
    pub expression: String,
    /// `Read`, `Write` or `Change`.
    #[serde(deserialize_with = "access_or_change")]
    pub access: DataAccess,
    pub old: String,
    pub new: String,
    /// The code that did it, if that is known.
    pub by: Option<Place>,
}

/// An access of a later version must not cost a client its stop. In a request it is still refused.
fn access_or_change<'de, D: serde::Deserializer<'de>>(name: D) -> Result<DataAccess, D::Error> {
    let name = serde_json::Value::String(String::deserialize(name)?);
    Ok(DataAccess::deserialize(name).unwrap_or(DataAccess::Change))
}
