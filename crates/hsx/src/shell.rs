//! `hsx shell`: the executive's commands, one at a time or at a prompt.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;

use crate::connection_flags::ConnectionFlags;
use hsx_support::home::state_file;

const HISTORY_LINES: usize = 1000;

#[derive(Args)]
pub struct Shell {
    /// A command with its arguments; `help` lists them. Without one, commands come from a prompt or a pipe
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    words: Vec<String>,

    /// Print the executive's reply, indented and with its keys sorted
    #[arg(long)]
    json: bool,

    /// How many instructions `step` runs
    #[arg(long, value_name = "N", requires = "words")]
    steps: Option<String>,

    /// The program for `load`
    #[arg(long, value_name = "FILE", requires = "words")]
    path: Option<String>,

    /// The symbols for `load`
    #[arg(long, value_name = "FILE", requires = "words")]
    symbols: Option<String>,

    /// Make `load` and `reload` say more
    #[arg(long, requires = "words")]
    verbose: bool,

    /// Where the prompt keeps its history [default: shell_history in HSX_HOME or the user's state folder]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,

    #[command(flatten)]
    connection: ConnectionFlags,
}

impl Shell {
    /// Takes out a flag of the shell's own that stands after the command.
    fn late_flag(&mut self, name: &str) -> Result<Option<String>> {
        let Some(at) = self.words.iter().position(|word| word.split('=').next() == Some(name))
        else {
            return Ok(None);
        };
        match self.words.remove(at).split_once('=') {
            Some((_, value)) => Ok(Some(value.to_owned())),
            None if at < self.words.len() => Ok(Some(self.words.remove(at))),
            None => Err(anyhow!("{name} needs a value")),
        }
    }

    pub fn execute(mut self) -> Result<u8> {
        if let Some(host) = self.late_flag("--host")? {
            self.connection.host = host;
        }
        if let Some(port) = self.late_flag("--port")? {
            self.connection.port =
                port.parse().ok().with_context(|| format!("'{port}' is not a port"))?;
        }
        // The existing shell ignores a flag that its command has no use for.
        let is_one_of = |names: &[&str]| {
            self.words.iter().take(2).any(|word| names.contains(&word.to_lowercase().as_str()))
        };
        let (steps, loads) = (is_one_of(&["step"]), is_one_of(&["load", "exec"]));
        let verbose =
            (self.verbose && (loads || is_one_of(&["reload"]))).then(|| "--verbose".to_owned());
        let flags = [
            ("--steps", self.steps, steps),
            ("--path", self.path, loads),
            ("--symbols", self.symbols, loads),
        ];
        let flags = flags.into_iter().filter_map(|(name, value, applies)| {
            Some(format!("{name}={}", value.filter(|_| applies)?))
        });
        let words: Vec<String> = self.words.into_iter().chain(flags).chain(verbose).collect();
        let line = shlex::try_join(words.iter().map(String::as_str))?;

        let options = hsx_cli::Options {
            commands: (!words.is_empty()).then_some(line).into_iter().collect(),
            // `cd` must not move it.
            history: self
                .history
                .or_else(|| state_file("shell_history"))
                .and_then(|path| std::path::absolute(path).ok()),
            history_limit: HISTORY_LINES,
            ..Default::default()
        };
        Ok(hsx_cli::run(
            hsx_cli::Shell::new(self.connection.options("hsx shell")?, self.json),
            &options,
        ))
    }
}
