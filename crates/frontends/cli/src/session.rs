//! Where the user is, and the running of one command from there.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use hsx_support::suggest::did_you_mean;
use hsxdbg::{Client, ErrorCode, Event, Format, Frame, Pid, Result};
use serde_json::Value;

use crate::args::{Args, invalid};
use crate::attended::Attendant;
use crate::commands::{self, Command, Needs};
use crate::completion::Completion;
use crate::connecting::{Settings, Unconnected};
use crate::context::Context;
use crate::driver::Interpreter;
use crate::interrupt::Interrupt;
use crate::recovery::Holdings;
use crate::report::{Report, Tone};

/// Where a session's events go as they happen.
pub trait Console {
    /// A break asks for the program to be paused, as the console can take no more for now.
    fn event(&mut self, event: Event) -> ControlFlow<()>;

    /// Lines that cannot wait for the command's report.
    fn show(&mut self, lines: Vec<(Tone, String)>) -> ControlFlow<()>;

    /// The program has been given a line, which a terminal has echoed.
    fn note_typed_line(&mut self) {}

    /// One of a stream of objects.
    fn json_line(&mut self, object: &Value) -> ControlFlow<()>;

    /// The shell's JSON.
    fn document(&mut self, document: Value);

    /// A prompt has none.
    fn attendant(&mut self) -> Option<&mut dyn Attendant> {
        None
    }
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
    /// Whether a save brings a reload, also after a new connection.
    pub(crate) watches_sources: bool,
    /// Whether a program that reads gets the debugger's standard input.
    pub(crate) shares_input: bool,
    /// Sources that the user has been told are missing.
    pub(crate) missing_sources: HashSet<String>,
    /// Whether breakpoints and aliases come back from the store, and go into it.
    pub(crate) remembers: bool,
    pub(crate) settings: Option<Settings>,
    /// The file that it was started on, which `record` must not replace.
    pub(crate) opened: Option<PathBuf>,

    /// Where its executive is, unless it has launched its programs.
    pub(crate) connection: Option<hsxdbg::Options>,
    /// What it is connected to is a Lua host.
    pub(crate) is_host: bool,
    /// The file and line that were shown last, for when there is no frame.
    pub(crate) last_place: Option<(String, u32)>,
    /// The user has closed the session, so asking for the status must not open another.
    pub(crate) has_disconnected: bool,
    /// The symbols that the user has named for an executive's tasks, and the tasks that have them.
    pub(crate) chosen_symbols: Option<PathBuf>,
    pub(crate) given_symbols: Vec<Pid>,
    /// Of tasks that are not attached.
    pub(crate) selected_frames: BTreeMap<Pid, usize>,
    /// The tasks whose trace it has switched on, and so has to switch off when it lets them go.
    pub(crate) traced: Vec<Pid>,
    /// How many times `client` has been replaced.
    pub(crate) client_changes: u64,
    pub(crate) restarts: u64,
    /// A command waits for a stop, and the events are that one's.
    pub(crate) is_waiting: bool,
    /// A prompt's. An attendant keeps its own.
    pub(crate) holdings: Holdings,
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

impl Interpreter for Session {
    fn prompt(&self) -> &'static str {
        "hsxdbg> "
    }

    fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    /// Describes a launched program's stop at its entry, or at a prompt the executive's tasks.
    fn begin(&mut self, console: &mut dyn Console, is_interactive: bool) -> Result<Report> {
        if self.connection.is_some() && !is_interactive {
            return Ok(Report::default());
        } else if self.connection.is_some() {
            self.context(console).connect_if_need_be()?;
            let (status, tasks) = (self.execute("status", console)?, self.execute("ps", console)?);
            if self.pid.is_some() {
                return Ok(status.and(self.execute("task", console)?));
            }
            return Ok(status.and(tasks).lines([(
                Tone::Aside,
                "'attach PID' takes a task, and 'load PROGRAM' adds one.".to_owned(),
            )]));
        }
        let mut context = self.context(console);
        let stop = context.wait_for_stop(&[], false)?;
        if context.session.remembers {
            context.remember();
            context.pass_on_pending_events()?;
        }
        let report = context.describe_stop(stop, false)?;
        let recorded = context.client.timeline().ok().filter(|timeline| timeline.is_in_past);
        Ok(report.lines(recorded.map(|timeline| {
            (Tone::Aside, format!("A recording of {} instructions. 'continue' replays it, and 'goto end' skips to its end.", timeline.end - timeline.position))
        })))
    }

    fn execute(&mut self, line: &str, console: &mut dyn Console) -> Result<Report> {
        let line = self.expand_alias(line);
        let (name, modifier, rest) = split_command(&line);
        let command = self.find(name).map_err(|error| match self.has_variable(name) {
            true => error.code.because(format!(
                "unknown command '{name}'; 'print {}' shows its value",
                line.trim()
            )),
            false => error,
        })?;
        let usage = command.usage();
        // GDB also takes the format as a word of its own.
        let spaced =
            rest.trim_start().starts_with('/') && command.takes_modifier() && modifier.is_empty();
        let (_, modifier, rest) = if spaced { split_command(rest) } else { (name, modifier, rest) };
        if !modifier.is_empty() && !command.takes_modifier() {
            return Err(invalid(format!("{name} takes no '/{modifier}'; usage: {usage}")));
        }
        let mut cx = self.context(console);
        let outcome = loop {
            let outcome = cx.perform(command, Args::new(modifier, rest, &usage));
            // Only `continue` means the same to a program that has begun afresh.
            if !(outcome.as_ref().is_err_and(is_lost)
                && cx.regain_tasks()
                && command.name() == "continue")
            {
                break outcome;
            }
        };
        self.check_current();
        if self.connection.is_some() && console.attendant().is_none() {
            self.note_own_holdings();
        }
        outcome.map_err(|error| match error.code {
            ErrorCode::NotFound | ErrorCode::BadExpression => match self.owner_of_a_name_in(rest) {
                Some(hint) => error.code.because(format!("{error}; {hint}")),
                None => error,
            },
            _ => error,
        })
    }

    fn complete(&mut self, line: &str) -> Completion {
        self.completions(line)
    }

    fn repetition(&self, line: &str) -> Option<String> {
        let expanded = self.expand_alias(line);
        let command =
            self.find(split_command(&expanded).0).ok().filter(|command| command.repeats)?;
        Some(if command.name() == "list" && self.pid.is_some() {
            "list".to_owned()
        } else {
            line.to_owned()
        })
    }

    fn can_reconnect(&self) -> bool {
        self.connection.is_some()
    }

    fn end(&mut self) {
        self.hang_up();
    }
}

fn is_lost(error: &hsxdbg::Error) -> bool {
    matches!(error.code, ErrorCode::Disconnected | ErrorCode::SessionRequired)
}

impl Context<'_> {
    fn perform(&mut self, command: &Command, args: Args) -> Result<Report> {
        if command.needs == Needs::Nothing {
            return (command.run)(self, args);
        }
        self.connect_if_need_be()?;
        if command.needs != Needs::Events {
            if let Err(error) = self.pass_on_pending_events() {
                self.give_up_connection();
                // The command was meant for a task that is no longer attached.
                if !self.regain_tasks() {
                    return Err(error);
                }
            }
            self.session.check_current();
        }
        let outcome = match self.pid() {
            Err(_) if self.session.connection.is_some() && !self.session.is_host => {
                self.run_without_current_task(command, args)
            }
            _ => (command.run)(self, args),
        };
        let outcome = match outcome {
            Err(error) if is_lost(&error) => Err(error),
            outcome if command.needs == Needs::Events => outcome,
            outcome => self.pass_on_pending_events().and(outcome),
        };
        if outcome.as_ref().is_err_and(is_lost) {
            self.give_up_connection();
        }
        outcome
    }

    /// An attendant tries to get the same session back, with its locks and breakpoints.
    fn give_up_connection(&mut self) {
        if self.console.attendant().is_none() {
            self.session.hang_up();
        }
    }
}

impl Session {
    /// For a launched program. With `settings`, breakpoints and aliases are remembered.
    pub fn launched(client: Client, settings: Option<Settings>) -> Self {
        let (interrupt, pid, next_listed, aliases, missing_sources): (Interrupt, _, _, _, _) =
            Default::default();
        let (connection, chosen_symbols, given_symbols, selected_frames) = Default::default();
        interrupt.set_client(Some(client.clone()));
        Self {
            client,
            interrupt,
            pid,
            frame_index: 0,
            next_listed,
            aliases,
            is_solo: false,
            is_at_entry: true,
            watches_sources: false,
            shares_input: false,
            missing_sources,
            remembers: settings.is_some(),
            settings,
            opened: None,
            connection,
            is_host: false,
            last_place: None,
            has_disconnected: false,
            chosen_symbols,
            given_symbols,
            selected_frames,
            traced: Vec::new(),
            client_changes: 0,
            restarts: 0,
            is_waiting: false,
            holdings: Holdings::default(),
        }
    }

    /// For an executive, which it connects to when a command needs that.
    pub fn connecting(options: hsxdbg::Options, symbols: Option<PathBuf>, remembers: bool) -> Self {
        Self {
            connection: Some(options),
            chosen_symbols: symbols,
            remembers,
            ..Self::launched(Client::new(Unconnected), None)
        }
    }

    pub fn opened_from(self, path: &Path) -> Self {
        Self { opened: path.canonicalize().ok(), ..self }
    }

    pub fn watching_sources(self, watches_sources: bool) -> Result<Self> {
        if watches_sources && self.connection.is_none() {
            self.client.watch_sources(true)?;
        }
        Ok(Self { watches_sources, ..self })
    }

    pub fn sharing_input(self, shares_input: bool) -> Self {
        Self { shares_input, ..self }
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
            let owner = tasks.iter().find(|task| task.leader.is_none() && has(task.pid, word))?;
            Some(format!("'{word}' is in {}, which 'task {}' selects", owner.name, owner.pid))
        })
    }

    /// In Lua every name has a value, so nil does not count.
    fn has_variable(&self, name: &str) -> bool {
        let value = || self.client.look(self.frame()?.handle, name, Format::Natural);
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|character| character.is_alphanumeric() || character == '_')
            && value().is_ok_and(|value| value.type_name.as_deref() != Some("nil"))
    }

    pub(crate) fn find(&self, name: &str) -> Result<&'static Command> {
        commands::find(name).ok_or_else(|| {
            let hint = did_you_mean(
                name,
                commands::names()
                    .map(|name| name as &str)
                    .chain(self.aliases.keys().map(String::as_str)),
            );
            let hint = match &*hint {
                _ if name.contains(['(', '[', '.', '=', ':']) => "; 'print' and 'eval' take code",
                "" => "; 'help' lists them",
                hint => hint,
            };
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

    pub fn pid(&self) -> Result<Pid> {
        self.pid.ok_or_else(|| {
            ErrorCode::UnknownPid.because(match self.connection {
                Some(_) => "there is no current task; 'attach PID' takes one",
                None => "no task is left; 'restart' starts the programs again",
            })
        })
    }

    pub(crate) fn select(&mut self, pid: Option<Pid>, frame_index: usize) {
        (self.pid, self.frame_index, self.next_listed) = (pid, frame_index, None);
    }

    pub fn frame_index(&self) -> usize {
        self.frame_index
    }

    /// The selected frame of a task that is not attached.
    pub(crate) fn frame_of(&self, pid: Pid) -> usize {
        self.selected_frames.get(&pid).copied().unwrap_or(0)
    }

    pub fn frame(&self) -> Result<Frame> {
        self.client.frame(self.pid()?, self.frame_index)
    }

    pub(crate) fn context<'a>(&'a mut self, console: &'a mut dyn Console) -> Context<'a> {
        Context { client: self.client.clone(), session: self, console }
    }
}
