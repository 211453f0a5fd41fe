//! `hsx dbg`: joins the command-line front end to an engine and a target in this process.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use hsx_target::{HsxTarget, Launch, ProgramSpec};
use hsxdbg::Client;

use crate::machine_flags::MachineFlags;
use crate::terminal;

#[derive(Args)]
pub struct Dbg {
    /// Images (.hxe) or assembly (.mvasm), each of which becomes a task
    #[arg(required = true, value_name = "PROGRAM")]
    programs: Vec<PathBuf>,

    /// Run a command, after any scripts, and do not prompt; may be repeated
    #[arg(short, long = "command", alias = "cmd", value_name = "LINE", allow_hyphen_values = true)]
    commands: Vec<String>,

    /// Run the commands in a file, and do not prompt; may be repeated
    #[arg(short = 'x', long = "execute", alias = "script", value_name = "FILE")]
    scripts: Vec<PathBuf>,

    /// Print one line of JSON for each command
    #[arg(long)]
    json: bool,

    /// The first program's symbols, instead of the .sym beside it
    #[arg(long, value_name = "FILE")]
    symbols: Option<PathBuf>,

    /// A further folder to seek sources in; may be repeated
    #[arg(long = "source-dir", value_name = "DIR")]
    source_roots: Vec<PathBuf>,

    /// Use the machine of `hsx run`: one task, a 32 KiB stack and no executive
    #[arg(long)]
    standalone: bool,

    #[command(flatten)]
    machine: MachineFlags,

    /// Where the prompt keeps its history [default: dbg_history in HSX_HOME or the user's state folder]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,

    /// How many lines of history to keep
    #[arg(long, value_name = "N", default_value_t = 2000)]
    history_limit: usize,
}

impl Dbg {
    pub fn execute(self) -> Result<u8> {
        if self.standalone && self.programs.len() > 1 {
            bail!("a standalone machine runs one program");
        }
        let mut programs: Vec<ProgramSpec> = self.programs.iter().map(ProgramSpec::from).collect();
        programs[0].symbols = self.symbols;
        let launch = Launch {
            programs,
            config: self.machine.config(self.standalone),
            source_roots: self.source_roots,
        };
        let target = HsxTarget::launch(launch).inspect_err(|error| {
            if self.json {
                let _ = terminal::print(&(hsx_cli::error_line(error) + "\n"));
            }
        })?;
        let options = hsx_cli::Options {
            scripts: self.scripts,
            commands: self.commands,
            json: self.json,
            history: self.history.or_else(|| crate::home::state_file("dbg_history")),
            history_limit: self.history_limit,
        };
        Ok(hsx_cli::run(Client::new(hsx_engine::spawn(Default::default(), target)?), &options))
    }
}
