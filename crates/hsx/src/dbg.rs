//! `hsx dbg`: the prompt, on launched programs or on an executive.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::session_flags::{SessionFlags, Wishes};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  hsx dbg app.c                                    a prompt; 'help' lists its commands
  hsx dbg --record game.lua level2                 a script that can go back, and its argument
  hsx dbg app.hxe -c 'break main' -c continue      without a prompt
  hsx dbg --port 9998                              the tasks of an executive")]
pub struct Dbg {
    /// Run a command, after any scripts, and do not prompt; may be repeated
    #[arg(short, long = "command", alias = "cmd", value_name = "LINE", allow_hyphen_values = true)]
    commands: Vec<String>,

    /// Run the commands in a file, and do not prompt; may be repeated
    #[arg(short = 'x', long = "execute", alias = "script", value_name = "FILE")]
    scripts: Vec<PathBuf>,

    /// Print one line of JSON for each command
    #[arg(long)]
    json: bool,

    /// Bring back breakpoints and aliases, and keep changes to them, as at a terminal
    #[arg(long, conflicts_with = "no_store")]
    remember: bool,

    #[command(flatten)]
    session: SessionFlags,
}

impl Dbg {
    pub fn execute(self) -> Result<u8> {
        let options = hsx_cli::Options {
            scripts: self.scripts,
            commands: self.commands,
            json: self.json,
            history: self.session.history_file(),
            history_limit: self.session.history_limit,
        };
        let remembers = self.remember || options.is_interactive() && !self.session.store.no_store;
        let wishes = Wishes {
            remembers,
            adjust_connection: |options| options,
            warn: &mut terminal::warning,
        };
        let session = self.session.open(wishes).inspect_err(|error| {
            if let Some(error) = error.downcast_ref().filter(|_| self.json) {
                let _ = terminal::print(&(hsx_cli::error_line(error) + "\n"));
            }
        })?;
        let shares_input = session.address().is_none() && options.leaves_input_free();
        Ok(hsx_cli::run(session.sharing_input(shares_input), &options))
    }
}
