//! `hsx dbg`: joins the command-line front end to an engine and a target in this process, or to an executive.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use hsx_cli::{Session, Settings};
use hsx_engine::Engine;
use hsx_target::{HsxTarget, Launch, ProgramSpec};
use hsxdbg::Client;

use crate::connection_flags::ConnectionFlags;
use crate::home::{StoreFlags, state_file};
use crate::machine_flags::MachineFlags;
use crate::terminal;

#[derive(Args)]
pub struct Dbg {
    /// Images (.hxe) or assembly (.mvasm), each of which becomes a task. Without any, it connects to an executive
    #[arg(value_name = "PROGRAM", conflicts_with_all = ["host", "port", "observer"])]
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

    /// The first program's symbols, or those of an executive's tasks, instead of the .sym beside the image
    #[arg(long, value_name = "FILE")]
    symbols: Option<PathBuf>,

    /// A further folder to seek sources in; may be repeated
    #[arg(long = "source-dir", value_name = "DIR", requires = "programs")]
    source_roots: Vec<PathBuf>,

    /// Use the machine of `hsx run`: one task, a 32 KiB stack and no executive
    #[arg(long, requires = "programs")]
    standalone: bool,

    #[command(flatten)]
    machine: MachineFlags,

    /// Where the prompt keeps its history [default: dbg_history in HSX_HOME or the user's state folder]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,

    /// How many lines of history to keep
    #[arg(long, value_name = "N", default_value_t = 2000)]
    history_limit: usize,

    /// Bring back breakpoints and aliases, and keep changes to them, as at a terminal
    #[arg(long, conflicts_with = "no_store")]
    remember: bool,

    #[command(flatten)]
    store: StoreFlags,

    #[command(flatten)]
    connection: ConnectionFlags,
}

/// What its sessions and its settings go by.
const NAME: &str = "hsx dbg";

impl Dbg {
    pub fn execute(self) -> Result<u8> {
        let options = hsx_cli::Options {
            scripts: self.scripts,
            commands: self.commands,
            json: self.json,
            history: self.history.or_else(|| state_file("dbg_history")),
            history_limit: self.history_limit,
        };
        let remembers = self.remember || options.is_interactive() && !self.store.no_store;
        if self.programs.is_empty() {
            return Ok(hsx_cli::run(
                Session::connecting(self.connection.options(NAME), self.symbols, remembers),
                &options,
            ));
        }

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
        let opened = remembers.then(|| self.store.open()).flatten();
        let store = opened.and_then(|store| {
            store
                .inspect_err(|why| terminal::warning(format!("{why}, and nothing will be kept")))
                .ok()
        });
        let engine = store.clone().map_or_else(Engine::default, Engine::keeping_in);
        let settings = store.map(|store| -> Settings {
            Box::new(move |changes| {
                changes
                    .map_or(Ok(()), |changes| store.change_settings(NAME, &changes))
                    .and_then(|()| store.settings(NAME))
            })
        });
        Ok(hsx_cli::run(
            Session::launched(Client::new(hsx_engine::spawn(engine, target)?), settings),
            &options,
        ))
    }
}
