//! The values, commands and mailboxes that an image declares.

mod keys;
mod sections;

use serde_json::{Map, Value};

use serde::{Deserialize, Serialize};

/// The group in the high byte and the id in the low one.
pub type Oid = u16;

pub mod value_flags {
    pub const READ_ONLY: u8 = 1;
    pub const PERSIST: u8 = 2;
    pub const NAMES: &[(&str, u16)] =
        &[("RO", 1), ("READONLY", 1), ("PERSIST", 2), ("STICKY", 4), ("PIN", 8), ("BOOL", 0x10)];
}

pub mod command_flags {
    pub const PIN: u8 = 1;
    pub const ASYNC: u8 = 2;
    pub const NAMES: &[(&str, u16)] = &[("PIN", 1), ("ASYNC", 2)];
}

pub mod mailbox_mode {
    pub const READ_WRITE: u16 = 3;
    pub const FANOUT: u16 = 8;
    pub const FANOUT_DROP: u16 = 0x10;
    pub const FANOUT_BLOCK: u16 = 0x20;
    pub const NAMES: &[(&str, u16)] = &[
        ("RDWR", READ_WRITE),
        ("RW", READ_WRITE),
        ("RDONLY", 1),
        ("READONLY", 1),
        ("RO", 1),
        ("WRONLY", 2),
        ("WRITEONLY", 2),
        ("WO", 2),
        ("TAP", 4),
        ("FANOUT", FANOUT),
        ("FANOUT_DROP", FANOUT_DROP),
        ("FANOUT_BLOCK", FANOUT_BLOCK),
    ];
}

/// The first name in `names` for each bit that is set.
pub fn flag_names(mut bits: u16, names: &[(&'static str, u16)]) -> Vec<&'static str> {
    let mut claim = |mask: u16| (bits & mask == mask).then(|| bits &= !mask).is_some();
    names.iter().filter(|(_, mask)| claim(*mask)).map(|(name, _)| *name).collect()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub values: Vec<ValueDecl>,
    pub commands: Vec<CommandDecl>,
    pub mailboxes: Vec<MailboxDecl>,
}

impl Metadata {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.commands.is_empty() && self.mailboxes.is_empty()
    }
}

/// `init`, `epsilon`, `min` and `max` are the bits of half floats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueDecl {
    pub oid: Oid,
    pub flags: u8,
    pub auth: u8,
    pub name: Option<String>,
    pub unit: Option<String>,
    pub group_name: Option<String>,
    pub init: u16,
    pub epsilon: u16,
    pub min: u16,
    pub max: u16,
    pub persist_key: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandDecl {
    pub oid: Oid,
    pub flags: u8,
    pub auth: u8,
    pub name: Option<String>,
    pub help: Option<String>,
    pub group_name: Option<String>,
    /// A code address.
    pub handler: u32,
    /// The label that the linker has yet to turn into `handler`.
    pub handler_label: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MailboxDecl {
    pub target: String,
    /// In bytes; 0 means the default.
    pub capacity: u16,
    pub mode: u16,
    pub owner_pid: Option<u32>,
    /// Images carry the declaration in its author's spelling.
    pub as_written: Map<String, Value>,
}
