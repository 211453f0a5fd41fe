//! `manager> `, and the alerts that come while it waits.

use std::io::BufRead;
use std::sync::mpsc::Receiver;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use hsx_cli::{Completion, Console, Interpreter, Interrupt, Report, Sequel, Tone};
use hsxdbg::{ErrorCode, Result};

use super::{Command, Manager};
use crate::contact::Contact;
use crate::messages::{Line, Request};
use crate::supervisor::Tenure;
use crate::{invalid, log_files, refused, views};

#[derive(Parser)]
#[command(multicall = true, about = None, help_template = "{subcommands}")]
struct Typed {
    #[command(subcommand)]
    command: AtPrompt,
}

#[derive(Subcommand)]
enum AtPrompt {
    #[command(flatten)]
    Any(Command),
    /// Leave, and stop all unless a supervisor was running before this prompt
    #[command(alias = "exit")]
    Quit,
}

fn grammar() -> clap::Command {
    Typed::command().mut_subcommand("supervise", |it| it.hide(true))
}

impl Manager {
    pub(super) fn hear_alerts_of(&mut self, contact: &Contact) -> Result<()> {
        if self.tenure != Tenure::Prompt || self.heard.replace(contact.pid) == Some(contact.pid) {
            return Ok(());
        }
        let follow = Request::Follow { sources: vec![log_files::MANAGER.into()], lines: 0 };
        let ((_, lines), alerts) = (contact.converse::<Vec<Line>>(follow)?, self.alerts.clone());
        lines.get_ref().set_read_timeout(None).map_err(refused)?;
        std::thread::spawn(move || {
            let lines = lines.lines().map_while(std::io::Result::ok);
            for line in lines
                .filter_map(|line| serde_json::from_str::<Line>(&line).ok())
                .filter(|it| it.is_alert)
            {
                let (time, message) = (
                    line.time.get(11..19).unwrap_or_default(),
                    line.text.get(8..).unwrap_or_default(),
                );
                let _ = alerts.send((views::tone_of(&line), format!("[{time}] {message}")));
            }
            let _ = alerts.send((
                Tone::Alarm,
                "The supervisor has ended, and its components with it.".into(),
            ));
        });
        Ok(())
    }
}

impl Interpreter for Manager {
    fn prompt(&self) -> &'static str {
        "manager> "
    }

    fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    fn begin(&mut self, _: &mut dyn Console, is_interactive: bool) -> Result<Report> {
        self.is_interactive = is_interactive;
        let Some(contact) = self.find()? else {
            let hint = "'start' starts the VM and the executive, and leaving stops them.";
            return self.flags.load(false).map(|_| {
                Report::default().lines(is_interactive.then(|| (Tone::Aside, hint.into())))
            });
        };
        self.hear_alerts_of(&contact)?;
        let note =
            (Tone::Aside, "It was running before this prompt, and stays when you leave.".into());
        if is_interactive {
            Ok(self.status(Default::default())?.lines([note]))
        } else {
            Ok(Report::default())
        }
    }

    fn execute(&mut self, line: &str, console: &mut dyn Console) -> Result<Report> {
        let mut words = hsx_cli::split_words(line)?;
        words.iter_mut().take(1).for_each(|name| *name = name.to_lowercase());
        let wants_json = words.extract_if(.., |word| word == "--json").count() > 0 && !self.as_json;
        let read = grammar().try_get_matches_from(&words);
        let command =
            match read.and_then(|matches| clap::FromArgMatches::from_arg_matches(&matches)) {
                Ok(Typed { command: AtPrompt::Any(command) }) => command,
                Ok(_) => return Ok(Report { sequel: Sequel::Quit(None), ..Report::default() }),
                Err(error) => return explain(&error, words.first().map_or("", String::as_str)),
            };
        let report = self.perform(command, console)?;
        // Another command may have started one since.
        self.find()?.map(|contact| self.hear_alerts_of(&contact));
        let as_json = |fields| {
            Report::default()
                .line(serde_json::json!({"status": "ok", "result": fields}).to_string())
        };
        Ok(if wants_json { as_json(report.fields) } else { report })
    }

    fn complete(&mut self, line: &str) -> Completion {
        let start = line.trim_end_matches(|c: char| !c.is_whitespace()).len();
        let words = match line[..start].split_whitespace().next() {
            None => grammar()
                .get_subcommands()
                .filter(|it| !it.is_hide_set())
                .map(|it| it.get_name().into())
                .collect(),
            Some("load") => return Completion::Path,
            Some("start" | "stop" | "restart") => {
                ["vm", "exec", "shell", "all"].map(String::from).into()
            }
            Some("logs") => log_files::SOURCES.map(String::from).into(),
            Some("config") => ["show", "example"].map(String::from).into(),
            Some(_) => Vec::new(),
        };
        Completion::among(words, line, start)
    }

    fn announcements(&mut self) -> Option<Receiver<(Tone, String)>> {
        self.unshown.take()
    }

    fn can_reconnect(&self) -> bool {
        true
    }

    /// Waiting closes its input, which ends it.
    fn end(&mut self) {
        let _ = self.child.take().map(|mut child| child.wait());
    }
}

fn explain(error: &clap::Error, name: &str) -> Result<Report> {
    let text = error.to_string();
    match error.kind() {
        ErrorKind::DisplayHelp => Ok(Report::default().with("help", &text).line(text.trim_end())),
        ErrorKind::InvalidSubcommand
            if grammar().find_subcommand(name).is_none() && name != "help" =>
        {
            let grammar = grammar();
            let hint = hsx_support::suggest::did_you_mean(
                name,
                grammar.get_subcommands().map(|it| it.get_name()),
            );
            let hint = if hint.is_empty() { "; 'help' lists them" } else { &hint };
            Err(ErrorCode::UnknownCommand.because(format!("unknown command '{name}'{hint}")))
        }
        _ => {
            let complaint =
                text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            Err(invalid(Vec::from_iter(complaint.lines().map(str::trim)).join(" ")))
        }
    }
}
