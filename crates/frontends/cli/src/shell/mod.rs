//! `hsx shell`: the executive's own commands, one for each request of protocol version 1.

mod completion;
pub(crate) mod debugging;
pub(crate) mod inspecting;
mod loading;
mod local;
mod mailboxes;
mod registry;
pub(crate) mod running;
mod system;
pub mod traces;
pub(crate) mod words;

use hsx_support::suggest::did_you_mean;
use hsxdbg::{Client, ErrorCode, Remote, Result, v1};
use serde_json::{Map, Value, json};

use crate::completion::Completion;
use crate::driver::Interpreter;
use crate::interrupt::Interrupt;
use crate::report::Report;
use crate::session::Console;
pub use local::reference;
use words::Words;
pub use words::split as split_words;

const ALL: &[(&str, &[Command])] = &[
    ("Tasks", loading::COMMANDS),
    ("Running", running::COMMANDS),
    ("Inspecting", inspecting::COMMANDS),
    ("Debugging", debugging::COMMANDS),
    ("Tracing", traces::COMMANDS),
    ("Mailboxes", mailboxes::COMMANDS),
    ("Values and commands", registry::COMMANDS),
    ("The executive", system::COMMANDS),
    ("The shell", local::COMMANDS),
];

/// What Tab offers beside the keywords of a command's forms.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Offers {
    Nothing,
    Commands,
    Paths,
    /// Paths, in a line that has one of these words.
    PathsAfter(&'static [&'static str]),
    Values,
    PublishedCommands,
}

struct Command {
    /// Its name, then its other spellings.
    names: &'static [&'static str],
    /// Its arguments, in each way to use it.
    forms: &'static [&'static str],
    /// The first sentence is its summary.
    help: &'static str,
    run: fn(&mut Call, Words) -> Result<Report>,
    offers: Offers,
}

impl Command {
    const fn new(
        names: &'static [&'static str],
        forms: &'static [&'static str],
        run: fn(&mut Call, Words) -> Result<Report>,
    ) -> Self {
        Self { names, forms, help: "", run, offers: Offers::Nothing }
    }

    const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn offering(self, offers: Offers) -> Self {
        Self { offers, ..self }
    }

    fn usages(&self) -> Vec<String> {
        self.forms
            .iter()
            .map(|form| format!("{} {form}", self.names[0]).trim_end().to_owned())
            .collect()
    }
}

fn all() -> impl Iterator<Item = &'static Command> {
    ALL.iter().flat_map(|(_, group)| *group)
}

fn find(name: &str) -> Result<&'static Command> {
    all()
        .find(|command| command.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
        .ok_or_else(|| {
            let hint = did_you_mean(name, all().flat_map(|command| command.names).copied());
            ErrorCode::UnknownCommand.because(format!(
                "unknown command '{name}'{}",
                if hint.is_empty() { "; 'help' lists them" } else { &hint }
            ))
        })
}

pub struct Shell {
    options: hsxdbg::Options,
    /// It connects when a command needs that.
    client: Option<Client>,
    as_json: bool,
    interrupt: Interrupt,
}

/// One command, while it runs.
struct Call<'a> {
    shell: &'a mut Shell,
    console: &'a mut dyn Console,
    as_json: bool,
    /// What `--json` prints, unless the report has fields of its own.
    replies: Vec<Map<String, Value>>,
    /// The newest event that came before the last of those replies.
    last_event: u64,
}

impl Shell {
    pub fn new(options: hsxdbg::Options, as_json: bool) -> Self {
        Self {
            options: options.events(false),
            client: None,
            as_json,
            interrupt: Interrupt::default(),
        }
    }

    fn client(&mut self) -> Result<&Client> {
        let is_closed = |client: &mut Client| {
            client.remote().is_ok_and(|remote| remote.state() == hsxdbg::ConnectionState::Closed)
        };
        self.client.take_if(is_closed);
        if self.client.is_none() {
            self.client = Some(Client::connect(self.options.clone())?);
            self.interrupt.set_client(self.client.clone());
        }
        Ok(self.client.as_ref().expect("it has just connected"))
    }

    fn hang_up(&mut self) {
        self.client.take().iter().flat_map(Client::remote).for_each(Remote::close);
    }

    fn run(&mut self, line: &str, console: &mut dyn Console) -> Result<Report> {
        let as_json = self.as_json;
        let mut call = Call { shell: self, console, as_json, replies: Vec::new(), last_event: 0 };
        let outcome = words::split(line).and_then(|words| {
            let mut words = Words::new(words, String::new());
            call.as_json |= words.flag(&["--json"]);
            let command = find(&words.word()?)?;
            // Among other words it may be the text of a message.
            if words.len() == 1 && words.flag(&["--help", "-h"]) {
                return Ok(local::explain(command));
            }
            (command.run)(
                &mut call,
                Words::new(std::iter::from_fn(|| words.optional()), command.usages().join(" | ")),
            )
        });
        if !call.as_json {
            return outcome;
        }
        let document = match (&outcome, &call.replies[..]) {
            (Ok(report), replies) if !report.fields.is_empty() || replies.is_empty() => {
                let mut document = json!({"version": 1, "status": "ok"});
                report.fields.iter().for_each(|(key, value)| document[key] = value.clone());
                document
            }
            // A lost connection must show, whatever was answered before it.
            (Err(error), replies)
                if replies.is_empty() || error.code == ErrorCode::Disconnected =>
            {
                json!({"version": 1, "status": "error", "error": error.message, "code": error.code})
            }
            (_, [only]) => json!(only),
            (_, several) => json!(several),
        };
        if !outcome.as_ref().is_ok_and(|report| report.is_silent) {
            call.console.document(document);
        }
        outcome.map(|report| Report { lines: Vec::new(), ..report })
    }
}

impl Call<'_> {
    fn remote(&mut self) -> Result<Remote> {
        self.shell.client()?.remote().cloned()
    }

    /// Makes the request that the command stands for.
    fn ask<C: v1::Command>(&mut self, command: C) -> Result<C::Reply> {
        self.ask_raw(command.to_json())
    }

    fn ask_raw<T: serde::de::DeserializeOwned>(
        &mut self,
        request: Map<String, Value>,
    ) -> Result<T> {
        let remote = self.remote()?;
        let (mut reply, error) = match remote.request_json(request.clone()) {
            // It was not done, and the shell has no locks that the new session would lack.
            Err(error) if error.code == ErrorCode::SessionRequired => remote.request_json(request),
            outcome => outcome,
        }?;
        self.last_event = reply.get("last_event").and_then(Value::as_u64).unwrap_or(0);
        reply.retain(|key, _| key != "id" && key != "last_event");
        self.replies.push(reply.clone());
        let garbled = |why| {
            ErrorCode::Refused
                .because(format!("the executive's reply makes no sense: {why}; --json shows it"))
        };
        error.map_or_else(|| serde_json::from_value(reply.into()).map_err(garbled), Err)
    }

    /// Makes a request on the way to that.
    fn look_up<C: v1::Command>(&mut self, command: C) -> Result<C::Reply> {
        self.remote()?.request(command)
    }
}

impl Interpreter for Shell {
    fn prompt(&self) -> &'static str {
        "hsx> "
    }

    fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    fn begin(&mut self, _: &mut dyn Console, is_interactive: bool) -> Result<Report> {
        let greeting = format!("Connected to {}.", self.options.address());
        if is_interactive {
            self.client().map(|_| Report::default().line(greeting))
        } else {
            Ok(Report::default())
        }
    }

    fn execute(&mut self, line: &str, console: &mut dyn Console) -> Result<Report> {
        self.run(line, console)
    }

    fn complete(&mut self, line: &str) -> Completion {
        self.completions(line)
    }

    fn can_reconnect(&self) -> bool {
        true
    }

    fn end(&mut self) {
        self.hang_up();
    }
}
