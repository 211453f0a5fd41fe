//! `hsx dbg`: joins the command-line front end to an engine and a target in this process, or to an executive.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use hsx_cli::{Session, Settings};
use hsx_engine::{Engine, Target};
use hsx_support::home::state_file;
use hsx_target::{HsxTarget, Launch, ProgramSpec};
use hsxdbg::Client;

use crate::connection_flags::ConnectionFlags;
use crate::machine_flags::{HistoryFlags, MachineFlags};
use crate::store_flags::StoreFlags;
use crate::{lua, terminal};

#[derive(Args)]
pub struct Dbg {
    /// Images (.hxe) or assembly (.mvasm), each of which becomes a task, a recording, or a Lua script and its arguments. Without any, it connects to an executive or a Lua host
    #[arg(value_name = "PROGRAM", conflicts_with_all = ["host", "port", "observer", "token_file"])]
    programs: Vec<OsString>,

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

    /// Take the program for a Lua script, whatever its name
    #[arg(long, requires = "programs")]
    lua: bool,

    /// Use the machine of `hsx run`: one task, a 32 KiB stack and no executive
    #[arg(long, requires = "programs")]
    standalone: bool,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    rewinding: HistoryFlags,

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
            scripts: self.scripts.clone(),
            commands: self.commands.clone(),
            json: self.json,
            history: self.history.clone().or_else(|| state_file("dbg_history")),
            history_limit: self.history_limit,
        };
        let remembers = self.remember || options.is_interactive() && !self.store.no_store;
        if self.programs.is_empty() {
            return Ok(hsx_cli::run(
                Session::connecting(self.connection.options(NAME)?, self.symbols, remembers),
                &options,
            ));
        }

        let first = Path::new(&self.programs[0]);
        if self.lua || hsx_lua::is_script(first) {
            if first == "-" {
                bail!("a script has to be a file to be debugged");
            }
            if self.standalone || self.symbols.is_some() || !self.source_roots.is_empty() {
                bail!(
                    "--standalone, --symbols and --source-dir are for HSX programs, and not for a Lua script"
                );
            }
            return self.debug(lua::launch(first, &self.programs[1..]), &options, remembers);
        }
        if self.standalone && self.programs.len() > 1 {
            bail!("a standalone machine runs one program");
        }
        let mut programs: Vec<ProgramSpec> = self.programs.iter().map(ProgramSpec::from).collect();
        programs[0].symbols = self.symbols.clone();
        let launch = Launch {
            programs,
            config: self.machine.config(self.standalone),
            source_roots: self.source_roots.clone(),
            history_bytes: self.rewinding.bytes(),
        };
        self.debug(HsxTarget::launch(launch), &options, remembers)
    }

    fn debug(
        &self,
        launched: hsxdbg::Result<impl Target + Send + 'static>,
        options: &hsx_cli::Options,
        remembers: bool,
    ) -> Result<u8> {
        let target = launched.inspect_err(|error| {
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
        let session = Session::launched(Client::new(hsx_engine::spawn(engine, target)?), settings)
            .opened_from(self.programs[0].as_ref());
        Ok(hsx_cli::run(session.sharing_input(options.leaves_input_free()), options))
    }
}
