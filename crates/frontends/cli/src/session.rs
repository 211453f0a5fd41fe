//! Where the user is, and the running of one command from there.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::time::Duration;

use hsx_support::suggest::did_you_mean;
use hsxdbg::{
    Client, ErrorCode, Event, EventKind, Format, Frame, Location, Pid, Result, Stop, StopReason,
    Variable,
};

use crate::args::{Args, invalid, number, without_quotes};
use crate::commands::{self, Command};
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

/// What a command works with.
pub(crate) struct Context<'a> {
    pub session: &'a mut Session,
    pub console: &'a mut dyn Console,
    pub client: Client,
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

impl Context<'_> {
    pub fn pid(&self) -> Result<Pid> {
        self.session.pid()
    }

    pub fn evaluate(&self, expression: &str, format: Format) -> Result<Variable> {
        self.client.evaluate(self.session.frame()?.handle, expression, format)
    }

    pub fn address(&self, expression: &str) -> Result<u32> {
        let address = self.evaluate(expression, Format::Hex)?.address;
        address.ok_or_else(|| invalid(format!("{expression} is not an address")))
    }

    /// Reads `FILE:LINE`, `LINE`, `+LINES`, `NAME`, `0xADDRESS` or `*EXPRESSION`.
    pub fn location(&self, text: &str) -> Result<Location> {
        let text = without_quotes(text);
        if let Some(expression) = text.strip_prefix('*') {
            return self.address(expression).map(Location::Address);
        }
        if let Some((file, line)) = text.rsplit_once(':') {
            if line.starts_with(|first: char| first.is_alphabetic() || first == '_') {
                return Err(invalid(format!(
                    "after a file comes a line number; a function stands alone, as '{line}'"
                )));
            }
            return Ok(Location::Line {
                file: without_quotes(file).to_owned(),
                line: number(line.trim(), "a line number")?,
            });
        }
        if text.starts_with("0x") || text.starts_with("0X") {
            return number(text, "an address").map(Location::Address);
        }
        if !text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-')) {
            return Ok(Location::Symbol(text.to_owned()));
        }
        if text.starts_with(['+', '-']) {
            let (file, line) = self.source_place()?;
            return Ok(Location::Line {
                file,
                line: line.saturating_add_signed(number(text, "a number of lines")?),
            });
        }
        let (file, _) = self.session.next_listed.clone().map_or_else(|| self.source_place(), Ok)?;
        Ok(Location::Line { file, line: number(text, "a line number")? })
    }

    /// The file and line of the selected frame, or of its nearest caller that has them.
    pub fn source_place(&self) -> Result<(String, u32)> {
        let page = hsxdbg::Page { start: self.session.frame_index, count: 64 };
        let frames = self.client.backtrace(self.pid()?, page)?.frames;
        let known = frames
            .into_iter()
            .find_map(|frame| frame.place.path.or(frame.place.file).zip(frame.place.line));
        known.ok_or_else(|| {
            ErrorCode::NotFound.because("there is no source line here; use an address, or 'disasm'")
        })
    }

    /// Passes events on until the stop, and makes its task the current one.
    pub fn wait_for_stop(&mut self) -> Result<Stop> {
        let mut next = None;
        loop {
            let Some(event) = next
                .take()
                .map_or_else(|| self.client.next_event(Duration::MAX), |event| Ok(Some(event)))?
            else {
                continue;
            };
            if let EventKind::Stopped(stop) = event.kind {
                self.session.select(Some(stop.pid), 0);
                self.session.is_at_entry = stop.reason == StopReason::Entry;
                return Ok(stop);
            }
            if let EventKind::TaskEnded { .. } = event.kind {
                // A stop that reports the same exit comes with it, and says it all.
                next = self.client.next_event(Duration::ZERO)?;
                let repeats = |next: &Event| {
                    matches!(
                        next.kind,
                        EventKind::Stopped(Stop { reason: StopReason::Exited { .. }, .. })
                    ) && next.pid == event.pid
                };
                if next.as_ref().is_some_and(repeats) {
                    continue;
                }
            }
            if self.console.event(event).is_break() {
                self.client.pause(self.session.pid.unwrap_or(0))?;
            }
        }
    }

    pub fn warn(&mut self, message: String) {
        let _ =
            self.console.event(Event { seq: 0, pid: None, kind: EventKind::Warning { message } });
    }

    fn pass_on_pending_events(&mut self) -> Result<()> {
        while let Some(event) = self.client.next_event(Duration::ZERO)? {
            let _ = self.console.event(event);
        }
        Ok(())
    }
}
