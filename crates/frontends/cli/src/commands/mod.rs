//! The table of commands. Help, completion and the manual's reference all come from it.

mod breakpoints;
mod connection;
mod data;
mod editing;
mod executive;
mod history;
mod listing;
mod machine;
mod meta;
mod profile;
mod running;
mod stack;
mod tasks;
mod trace;

use hsxdbg::{Capability, Result};

use crate::args::Args;
use crate::context::Context;
use crate::report::Report;
pub use breakpoints::{remove as remove_breakpoints, table as list_breakpoints};
pub use listing::{file_and_line, symbols as list_symbols};
pub use machine::{examine_at, parse_bytes};
pub use meta::{first_sentence, reference};
pub use profile::describe as describe_profile;
pub use running::go;

/// Each group, with what a program must have for any of its commands.
pub const ALL: &[(&str, Option<Capability>, &[Command])] = &[
    ("Running", None, running::COMMANDS),
    ("Going back", Some(Capability::Timeline), history::COMMANDS),
    ("Changing the program", None, editing::COMMANDS),
    ("Breakpoints and watches", None, breakpoints::COMMANDS),
    ("The stack", None, stack::COMMANDS),
    ("Data", None, data::COMMANDS),
    ("Source and code", None, listing::COMMANDS),
    ("Registers and memory", Some(Capability::Machine), machine::COMMANDS),
    ("Traces", Some(Capability::Machine), trace::COMMANDS),
    ("Tasks", None, tasks::COMMANDS),
    ("Mailboxes, values and commands", Some(Capability::Executive), executive::COMMANDS),
    ("Profiles", Some(Capability::Profiler), profile::COMMANDS),
    ("A shared executive", Some(Capability::Node), connection::COMMANDS),
    ("The debugger", None, meta::COMMANDS),
];

/// What Tab offers for a command's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completes {
    Nothing,
    Commands,
    Locations,
    Expressions,
    Paths,
    Mailboxes,
    Values,
    PublishedCommands,
}

/// What a command works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// Not even a connection.
    Nothing,
    Engine,
    /// The engine, and its events: those that come before or after it are left for it to read.
    Events,
    /// Without a current task, it takes a pid first.
    Task,
    /// The same, and it runs that task.
    Motion,
}

type Handler = fn(&mut Context, Args) -> Result<Report>;

pub struct Command {
    /// Its name, then its other spellings. Prefixes are not accepted, or a new command could break
    /// a script.
    names: &'static [&'static str],
    arguments: &'static str,
    /// The first sentence is its summary.
    help: &'static str,
    pub(crate) run: Handler,
    pub completes: Completes,
    pub needs: Needs,
    /// Beyond its group's. `help` leaves it out for a launched program that lacks this.
    capability: Option<Capability>,
    /// Whether an empty line at the prompt does it again.
    pub repeats: bool,
    /// Whether it cannot run beside a command that waits, whose tasks or events it would take away.
    pub takes_over: bool,
}

impl Command {
    const fn new(names: &'static [&'static str], arguments: &'static str, run: Handler) -> Self {
        Self {
            names,
            arguments,
            help: "",
            run,
            completes: Completes::Nothing,
            needs: Needs::Task,
            capability: None,
            repeats: false,
            takes_over: false,
        }
    }

    const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn completing(self, completes: Completes) -> Self {
        Self { completes, ..self }
    }

    const fn needing(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    const fn only_with(self, capability: Capability) -> Self {
        Self { capability: Some(capability), ..self }
    }

    const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    const fn taking_over(self) -> Self {
        Self { takes_over: true, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn takes_modifier(&self) -> bool {
        self.arguments.starts_with("[/")
    }

    pub fn usage(&self) -> String {
        let gap = if self.arguments.is_empty() || self.takes_modifier() { "" } else { " " };
        format!("{}{gap}{}", self.name(), self.arguments)
    }
}

fn all() -> impl Iterator<Item = &'static Command> {
    ALL.iter().flat_map(|(_, _, group)| *group)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    all().flat_map(|command| command.names).copied()
}

pub fn find(name: &str) -> Option<&'static Command> {
    all().find(|command| command.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_commands_share_a_spelling() {
        let names: Vec<_> = super::names().collect();
        assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), names.len());
    }
}
