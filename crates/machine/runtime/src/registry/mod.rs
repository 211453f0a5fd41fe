//! The values and commands that tasks publish.

mod value;

use std::collections::{BTreeMap, BTreeSet};

use hsx_image::Image;
use hsx_image::metadata::{CommandDecl, Oid, command_flags, value_flags};
use serde::{Deserialize, Serialize};

use crate::{Micros, Pid};
pub use value::Value;

pub const MAX_ENTRIES: usize = 256;
pub const MAX_STRING_BYTES: usize = 4096;

/// Why a value or command call failed. Success is status 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("there is no such entry")]
    Missing,
    #[error("it is read-only, private or protected by a PIN")]
    NotPermitted,
    #[error(
        "the executive has no room for more values, commands or names: the limit is 256 of each, with 4,096 bytes of text"
    )]
    NoSpace,
    #[error("the argument is invalid")]
    Invalid,
    #[error("its group and id are already in use")]
    Exists,
    #[error("it changed too recently")]
    Busy,
    #[error("it cannot be called asynchronously")]
    NotAsync,
    #[error("there is no room to enter its handler")]
    Failed,
}

impl Failure {
    pub fn status(self) -> u32 {
        match self {
            Self::Missing => 1,
            Self::NotPermitted => 2,
            Self::NoSpace => 3,
            Self::Invalid => 4,
            Self::Exists => 5,
            Self::Busy | Self::NotAsync => 6,
            Self::Failed => 7,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub declared: CommandDecl,
    pub owner: Pid,
    /// A code address.
    pub handler: Option<u32>,
}

impl Command {
    pub(crate) fn check_caller(&self, caller: Pid) -> Result<(), Failure> {
        let is_open = self.declared.auth == 0 && self.declared.flags & command_flags::PIN == 0;
        if is_open && caller == self.owner { Ok(()) } else { Err(Failure::NotPermitted) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registry {
    /// Both in order of registration.
    values: Vec<Value>,
    commands: Vec<Command>,
    /// Halves by persistence key. They outlive their tasks.
    saved: BTreeMap<u16, u16>,
    peak: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub values: usize,
    pub commands: usize,
    pub string_bytes: usize,
}

impl Registry {
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    pub fn usage(&self) -> Usage {
        let string_bytes = self.string_bytes([&None; 3]);
        Usage { values: self.values.len(), commands: self.commands.len(), string_bytes }
    }

    /// The most that has been in use of each.
    pub fn peak(&self) -> Usage {
        self.peak
    }

    /// The persistent values' halves, by persistence key.
    pub fn saved(&self) -> &BTreeMap<u16, u16> {
        &self.saved
    }

    pub(crate) fn restore(&mut self, saved: BTreeMap<u16, u16>) {
        self.saved = saved;
    }

    /// Without waiting for its debounce time.
    pub(crate) fn save_now(&mut self, oid: Oid) {
        let save = self.value_mut(oid).ok().and_then(|value| value.take_due_save(Micros::MAX));
        self.saved.extend(save);
    }

    /// When the next debounce time ends.
    pub fn next_save(&self) -> Option<Micros> {
        self.values.iter().filter_map(|value| value.save_at).min()
    }

    pub fn value(&self, oid: Oid) -> Result<&Value, Failure> {
        self.values.iter().find(|value| value.declared.oid == oid).ok_or(Failure::Missing)
    }

    pub(crate) fn value_mut(&mut self, oid: Oid) -> Result<&mut Value, Failure> {
        self.values.iter_mut().find(|value| value.declared.oid == oid).ok_or(Failure::Missing)
    }

    pub fn command(&self, oid: Oid) -> Result<&Command, Failure> {
        self.commands.iter().find(|command| command.declared.oid == oid).ok_or(Failure::Missing)
    }

    pub(crate) fn add_value(&mut self, mut value: Value) -> Result<(), Failure> {
        self.check_room(
            self.value(value.declared.oid).is_ok(),
            self.values.len(),
            value.strings(),
        )?;
        if let Some(&saved) = value.persistence_key().and_then(|key| self.saved.get(&key)) {
            value.bits = saved;
        }
        self.values.push(value);
        self.note_peak();
        Ok(())
    }

    pub(crate) fn add_command(&mut self, command: Command) -> Result<(), Failure> {
        let exists = self.command(command.declared.oid).is_ok();
        self.check_room(exists, self.commands.len(), command_strings(&command))?;
        self.commands.push(command);
        self.note_peak();
        Ok(())
    }

    /// Registers all that an image declares, or nothing. The error names the entry.
    pub(crate) fn declare(&mut self, owner: Pid, image: &Image) -> Result<(), (String, Failure)> {
        let failed = |kind: &str, oid: Oid| {
            let entry = format!("{kind} {}:{}", oid >> 8, oid & 0xFF);
            move |failure| (entry, failure)
        };
        let mut updated = self.clone();
        for declared in &image.metadata.values {
            let mut value = Value::new(declared.clone(), owner);
            if declared.persist_key != 0 {
                value.declared.flags |= value_flags::PERSIST;
            }
            updated.add_value(value).map_err(failed("value", declared.oid))?;
        }
        for declared in &image.metadata.commands {
            // An image says "no handler" with address 0, which can only be meant as an address
            // if the program itself starts elsewhere.
            let handler = Some(declared.handler).filter(|&at| at != 0 || image.entry != 0);
            let command = Command { declared: declared.clone(), owner, handler };
            updated.add_command(command).map_err(failed("command", declared.oid))?;
        }
        *self = updated;
        Ok(())
    }

    pub(crate) fn release(&mut self, owner: Pid) {
        for value in self.values.iter_mut().filter(|value| value.owner == owner) {
            self.saved.extend(value.take_due_save(Micros::MAX));
        }
        self.values.retain(|value| value.owner != owner);
        self.values.iter_mut().for_each(|value| value.subscribers.retain(|&(pid, _)| pid != owner));
        self.commands.retain(|command| command.owner != owner);
    }

    /// Saves the values whose debounce time has passed.
    pub(crate) fn save_due(&mut self, now: Micros) {
        self.saved.extend(self.values.iter_mut().filter_map(|value| value.take_due_save(now)));
    }

    fn check_room(&self, exists: bool, count: usize, new: Strings) -> Result<(), Failure> {
        if exists {
            return Err(Failure::Exists);
        }
        let has_room = count < MAX_ENTRIES && self.string_bytes(new) <= MAX_STRING_BYTES;
        if has_room { Ok(()) } else { Err(Failure::NoSpace) }
    }

    fn string_bytes(&self, new: Strings) -> usize {
        let old = self.values.iter().map(Value::strings);
        let all = old.chain(self.commands.iter().map(command_strings)).chain([new]);
        let distinct: BTreeSet<&String> = all.flatten().flatten().collect();
        distinct.iter().map(|text| text.len() + 1).sum()
    }

    fn note_peak(&mut self) {
        let (now, peak) = (self.usage(), &mut self.peak);
        peak.values = peak.values.max(now.values);
        peak.commands = peak.commands.max(now.commands);
        peak.string_bytes = peak.string_bytes.max(now.string_bytes);
    }
}

/// The strings of one entry that count against the limit.
type Strings<'a> = [&'a Option<String>; 3];

fn command_strings(command: &Command) -> Strings<'_> {
    [&command.declared.name, &command.declared.help, &command.declared.group_name]
}
