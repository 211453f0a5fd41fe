//! Telling of trouble and of its end: in the log, at the prompt, and to the user's command.

use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use hsx_support::group::Warden;

use super::journal::Journal;
use super::process::{Process, describe_end};
use crate::config::{CommandLine, Config};
use crate::log_files::MANAGER;

const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] };
const QUEUED_COMMANDS: usize = 64;
const TIME_FOR_A_COMMAND: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub enum Event {
    Unhealthy,
    Recovered,
    Exited,
    Restarted,
    GivenUp,
}

pub struct Alerts {
    journal: Arc<Journal>,
    /// They run one at a time and in order, and no keeper waits for them.
    commands: Option<SyncSender<[(&'static str, String); 3]>>,
}

impl Alerts {
    pub fn start(config: &Config, journal: Arc<Journal>) -> Self {
        let words = match config.health.alert.clone() {
            None => return Self { journal, commands: None },
            Some(CommandLine::Words(words)) => words,
            Some(CommandLine::Shell(line)) => {
                SHELL.into_iter().map(String::from).chain([line]).collect()
            }
        };
        let (commands, queued) = mpsc::sync_channel(QUEUED_COMMANDS);
        let (log, node, folder) =
            (journal.clone(), config.name.clone(), config.paths.working_folder.clone());
        std::thread::spawn(move || {
            for variables in queued {
                let mut command = Command::new(&words[0]);
                command
                    .args(&words[1..])
                    .current_dir(&folder)
                    .env("HSX_NODE", &node)
                    .envs(variables);
                let warden = Warden::default();
                let trouble = match Process::start(command, warden, (log.clone(), MANAGER), || {}) {
                    Err(why) => format!("cannot be started: {why}"),
                    Ok(process) => match process.wait(TIME_FOR_A_COMMAND) {
                        Some(status) if status.success() => {
                            // A mailer may have left the work to a child.
                            process.disown();
                            continue;
                        }
                        Some(status) => describe_end(status),
                        None => format!("has not ended in {TIME_FOR_A_COMMAND:?}, and is killed"),
                    },
                };
                log.note_at("error", &format!("the alert command {trouble}"), true);
            }
        });
        Self { journal, commands: Some(commands) }
    }

    /// `text` goes on from the name of the `component`.
    pub fn raise(&self, component: &str, event: Event, text: String) {
        let (name, level) = match event {
            Event::Unhealthy => ("unhealthy", "warning"),
            Event::Recovered => ("recovered", "info"),
            Event::Exited => ("exited", "warning"),
            Event::Restarted => ("restarted", "info"),
            Event::GivenUp => ("given_up", "error"),
        };
        let message = format!("{component}: {text}");
        self.journal.note_at(level, &message, true);
        let variables = [
            ("HSX_COMPONENT", component.into()),
            ("HSX_EVENT", name.into()),
            ("HSX_MESSAGE", message),
        ];
        if self.commands.as_ref().is_some_and(|commands| commands.try_send(variables).is_err()) {
            self.journal.note_at(
                "error",
                "the alert command is too far behind to run for that",
                false,
            );
        }
    }
}
