//! `hsx manager` and `hsx cluster`.

use anyhow::Result;
use clap::Args;
use hsx_manager::{Command, Flags, Supervision, Tenure};
use hsx_support::home::state_file;

use crate::{signals, terminal};

const HISTORY_LINES: usize = 1000;

#[derive(Args)]
#[command(
    after_help = "Without a command there is a prompt, and leaving it stops what it has started.\n\
    With 'start', a supervisor stays in the background until 'stop'."
)]
pub struct Manager {
    #[command(flatten)]
    flags: Flags,

    /// Print one line of JSON for each command
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

impl Manager {
    pub fn execute(self) -> Result<u8> {
        let mut manager = hsx_manager::Manager::new(self.flags.clone(), self.json);
        match self.command {
            Some(Command::Supervise { tenure }) => supervise(&self.flags, tenure).map(|()| 0),
            Some(command) => {
                Ok(hsx_cli::run_once(self.json, |console| manager.perform(command, console)))
            }
            None => {
                let history = state_file("manager_history");
                let options = hsx_cli::Options {
                    json: self.json,
                    history,
                    history_limit: HISTORY_LINES,
                    ..Default::default()
                };
                Ok(hsx_cli::run(manager.with_prompt(), &options))
            }
        }
    }
}

fn supervise(flags: &Flags, tenure: Tenure) -> Result<()> {
    let begun = Supervision::begin(flags, tenure);
    if let Ok(supervision) = &begun {
        signals::stop_with(supervision.ender(), true)?;
    }
    // The command that has started it waits for this.
    if tenure != Tenure::Foreground {
        let reply = begun.as_ref().map_or_else(hsx_cli::error_line, |_| r#"{"result":{}}"#.into());
        let _ = terminal::print(&(reply + "\n"));
    }
    Ok(begun?.finish()?)
}

pub fn cluster(cluster: hsx_manager::Cluster) -> u8 {
    hsx_cli::run_once(cluster.json, |console| cluster.perform(console))
}
