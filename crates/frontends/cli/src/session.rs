//! Where the user is, and the running of one command from there.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;

use hsx_support::suggest::did_you_mean;
use hsxdbg::{Client, ErrorCode, Event, Frame, Pid, Result};

use crate::args::{Args, invalid};
use crate::commands::{self, Command};
use crate::context::Context;
use crate::interrupt::Interrupt;
use crate::report::Report;

/// Where a session's events go as they happen.
pub trait Console {
    /// A break asks for the program to be paused, as the console can take no more for now.
    fn event(&mut self, event: Event) -> ControlFlow<()>;
}

pub struct Session {
    pub(crate) client: Client,
    pub(crate) interrupt: Interrupt,
    pid: Option<Pid>,
    frame_index: usize,
    /// The file and line at which a bare `list` goes on.
    pub(crate) next_listed: Option<(String, u32)>,
    pub(crate) aliases: BTreeMap<String, String>,
    /// Whether running a task holds the others.
    pub(crate) is_solo: bool,
    pub(crate) is_at_entry: bool,
    /// Sources that the user has been told are missing.
    pub(crate) missing_sources: HashSet<String>,
}

/// Splits `x/4xw $sp` into its name, its modifier and the rest.
pub(crate) fn split_command(line: &str) -> (&str, &str, &str) {
    let line = line.trim_start();
    let name_length = line.find(|c: char| c.is_whitespace() || c == '/').unwrap_or(line.len());
    let (name, rest) = line.split_at(name_length);
    let Some(slashed) = rest.strip_prefix('/') else { return (name, "", rest) };
    let (modifier, rest) = slashed.split_once(char::is_whitespace).unwrap_or((slashed, ""));
    (name, modifier, rest)
}

impl Session {
    pub fn new(client: Client) -> Self {
        let (interrupt, aliases, missing_sources) = Default::default();
        let (pid, next_listed) = (None, None);
        Self {
            client,
            interrupt,
            pid,
            frame_index: 0,
            next_listed,
            aliases,
            is_solo: false,
            is_at_entry: true,
            missing_sources,
        }
    }

    /// Waits for a launched program's stop at its entry, and describes it.
    pub fn begin(&mut self, console: &mut dyn Console) -> Result<Report> {
        let mut context = self.context(console);
        let stop = context.wait_for_stop()?;
        context.describe_stop(stop, false)
    }

    pub fn execute(&mut self, line: &str, console: &mut dyn Console) -> Result<Report> {
        let line = self.expand_alias(line);
        let (name, modifier, rest) = split_command(&line);
        let command = self.find(name)?;
        let usage = command.usage();
        // GDB also takes the format as a word of its own.
        let spaced =
            rest.trim_start().starts_with('/') && command.takes_modifier() && modifier.is_empty();
        let (_, modifier, rest) = if spaced { split_command(rest) } else { (name, modifier, rest) };
        if !modifier.is_empty() && !command.takes_modifier() {
            return Err(invalid(format!("{name} takes no '/{modifier}'; usage: {usage}")));
        }
        let mut context = self.context(console);
        let outcome = (command.run)(&mut context, Args::new(modifier, rest, &usage));
        context.pass_on_pending_events()?;
        outcome.map_err(|error| match error.code {
            ErrorCode::NotFound | ErrorCode::BadExpression => match self.owner_of_a_name_in(rest) {
                Some(hint) => error.code.because(format!("{error}; {hint}")),
                None => error,
            },
            _ => error,
        })
    }

    /// Points to the task whose program has a name that the current task's lacks.
    fn owner_of_a_name_in(&self, text: &str) -> Option<String> {
        let (current, tasks) = (self.pid?, self.client.tasks().ok()?);
        let has = |pid, name: &str| {
            self.client
                .symbols(pid, name)
                .is_ok_and(|found| found.iter().any(|symbol| symbol.name == name))
        };
        let words = text
            .split(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
            .filter(|word| !word.is_empty());
        words.take(16).filter(|word| !has(current, word)).find_map(|word| {
            let owner = tasks.iter().find(|task| has(task.pid, word))?;
            Some(format!("'{word}' is in {}, which 'task {}' selects", owner.name, owner.pid))
        })
    }

    /// What an empty line at the prompt does after `line`.
    pub fn repetition(&self, line: &str) -> Option<String> {
        let expanded = self.expand_alias(line);
        let command =
            self.find(split_command(&expanded).0).ok().filter(|command| command.repeats)?;
        Some(if command.name() == "list" { "list".to_owned() } else { line.to_owned() })
    }

    pub(crate) fn find(&self, name: &str) -> Result<&'static Command> {
        commands::find(name).ok_or_else(|| {
            let hint = did_you_mean(
                name,
                commands::names()
                    .map(|name| name as &str)
                    .chain(self.aliases.keys().map(String::as_str)),
            );
            let hint = if hint.is_empty() { "; 'help' lists them" } else { &hint };
            ErrorCode::UnknownCommand.because(format!("unknown command '{name}'{hint}"))
        })
    }

    /// An alias holds a built-in command, so one expansion is enough.
    pub(crate) fn expand_alias(&self, line: &str) -> String {
        let (name, _, _) = split_command(line);
        match self.aliases.get(name) {
            Some(expansion) => format!("{expansion}{}", &line.trim_start()[name.len()..]),
            None => line.to_owned(),
        }
    }

    pub(crate) fn pid(&self) -> Result<Pid> {
        self.pid.ok_or_else(|| {
            ErrorCode::UnknownPid.because("no task is left; 'restart' starts the programs again")
        })
    }

    pub(crate) fn select(&mut self, pid: Option<Pid>, frame_index: usize) {
        (self.pid, self.frame_index, self.next_listed) = (pid, frame_index, None);
    }

    pub(crate) fn frame_index(&self) -> usize {
        self.frame_index
    }

    pub(crate) fn frame(&self) -> Result<Frame> {
        self.client.frame(self.pid()?, self.frame_index)
    }

    fn context<'a>(&'a mut self, console: &'a mut dyn Console) -> Context<'a> {
        Context { client: self.client.clone(), session: self, console }
    }
}
