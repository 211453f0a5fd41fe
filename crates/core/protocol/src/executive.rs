//! What the tasks of an HSX executive share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Bytes, Pid};

/// Names a value or a command: its group times 256, plus its id.
pub type Oid = u16;

/// A mailbox, and what waits in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Mailbox {
    pub id: u32,
    /// A name that means this mailbox to any task, such as `app:jobs` or `svc:stdio.in@1`.
    pub target: String,
    /// Whether it is one of the four that every task is given.
    pub built_in: bool,
    pub capacity: usize,
    pub bytes_used: usize,
    pub mode: Vec<String>,
    /// In the order in which they will be served.
    pub waiters: Vec<Pid>,
    pub taps: usize,
    /// How many messages it holds.
    pub depth: usize,
    /// The oldest of them, up to a limit.
    pub messages: Vec<Message>,
    /// How many messages it has ever taken.
    #[serde(default)]
    pub sent: u64,
    /// The last few of those, oldest first, whether or not they have been received.
    #[serde(default)]
    pub recent: Vec<Message>,
}

/// A message in a mailbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Message {
    /// 0 is the host.
    pub sender: Pid,
    pub flags: u16,
    pub channel: u16,
    #[serde(with = "hex")]
    #[schemars(with = "Bytes")]
    pub data: Vec<u8>,
}

/// A number that a task publishes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct PublishedValue {
    #[serde(flatten)]
    pub entry: Entry,
    /// As text, since JSON has no infinity or NaN.
    pub value: String,
    pub unit: Option<String>,
    pub range: Option<(String, String)>,
}

/// An action that a task publishes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct PublishedCommand {
    #[serde(flatten)]
    pub entry: Entry,
    pub help: Option<String>,
    /// The code that it runs.
    pub handler: Option<String>,
}

/// What published values and commands both have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Entry {
    pub oid: Oid,
    pub name: Option<String>,
    pub group_name: Option<String>,
    pub owner: Pid,
    pub flags: Vec<String>,
}
