//! The flags that say what to debug, and the session that they lead to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use hsx_cli::{Session, Settings};
use hsx_engine::Engine;
use hsx_support::files;
use hsx_support::home::state_file;
use hsx_target::{HsxTarget, Launch, ProgramSpec};
use hsxdbg::Client;

use crate::connection_flags::ConnectionFlags;
use crate::launcher::{further_program, serve_with};
use crate::lua;
use crate::machine_flags::{HistoryFlags, MachineFlags};
use crate::python::{self, PythonFlags};
use crate::store_flags::StoreFlags;

/// What sessions and their settings go by, so that the prompt and the screen share them.
const NAME: &str = "hsx dbg";
const SCRIPTS: &str = "Lua and Python";
const MACHINE: &str = "HSX and C";

#[derive(Args)]
pub struct SessionFlags {
    /// Images (.hxe), C or assembly (.mvasm), each of which becomes a task, a recording, or a Lua or Python script and its arguments. Without any, it connects to an executive or a Lua host
    #[arg(value_name = "PROGRAM", conflicts_with_all = ["host", "port", "observer", "token_file"])]
    programs: Vec<OsString>,

    /// Reload whenever a source is saved
    #[arg(long, conflicts_with = "observer")]
    watch: bool,

    #[command(flatten)]
    rewinding: HistoryFlags,

    /// Where typed commands are kept [default: dbg_history in HSX_HOME or the user's state folder]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,

    /// How many of them to keep
    #[arg(long, value_name = "N", default_value_t = 2000)]
    pub history_limit: usize,

    #[command(flatten)]
    pub store: StoreFlags,

    /// Take the program for a Lua script, whatever its name
    #[arg(long, requires = "programs", help_heading = SCRIPTS)]
    lua: bool,

    /// Keep a Lua script's history, for going back. An HSX program's is always kept
    #[arg(long, requires = "programs", help_heading = SCRIPTS)]
    record: bool,

    #[command(flatten, next_help_heading = SCRIPTS)]
    python: PythonFlags,

    /// The first program's symbols, or those of an executive's tasks, instead of the .sym beside the image
    #[arg(long, value_name = "FILE", help_heading = MACHINE)]
    symbols: Option<PathBuf>,

    /// A further folder to seek sources in; may be repeated
    #[arg(long = "source-dir", value_name = "DIR", requires = "programs", help_heading = MACHINE)]
    source_roots: Vec<PathBuf>,

    /// Use the machine of `hsx run`: one task, a 32 KiB stack and no executive
    #[arg(long, requires = "programs", help_heading = MACHINE)]
    standalone: bool,

    #[command(flatten, next_help_heading = MACHINE)]
    machine: MachineFlags,

    #[command(flatten, next_help_heading = "Without a program")]
    connection: ConnectionFlags,
}

/// How a front end wants its session.
pub struct Wishes<'a> {
    /// Whether breakpoints and aliases come back from the store, and go into it.
    pub remembers: bool,
    pub adjust_connection: fn(hsxdbg::Options) -> hsxdbg::Options,
    pub warn: &'a mut dyn FnMut(String),
}

impl SessionFlags {
    pub fn history_file(&self) -> Option<PathBuf> {
        self.history.clone().or_else(|| state_file("dbg_history"))
    }

    pub fn open(&self, wishes: Wishes) -> Result<Session> {
        let Some(first) = self.programs.first().map(Path::new) else {
            let options = (wishes.adjust_connection)(self.connection.options(NAME)?);
            return Ok(Session::connecting(options, self.symbols.clone(), wishes.remembers)
                .watching_sources(self.watch)?);
        };
        let is_other =
            ["lua", "c", "mvasm", "hxe", "hsxr"].iter().any(|it| files::has_extension(first, it));
        if is_other && self.python.python.is_some() {
            bail!("--python is for a Python script, and {} is none", first.display());
        }
        let is_python = !self.lua && (self.python.python.is_some() || python::is_script(first));
        if is_python || self.lua || hsx_lua::is_script(first) {
            if first == "-" {
                bail!("a script has to be a file to be debugged");
            }
            if self.standalone || self.symbols.is_some() || !self.source_roots.is_empty() {
                bail!(
                    "--standalone, --symbols and --source-dir are for HSX programs, and not for a script"
                );
            }
            let arguments = &self.programs[1..];
            if is_python {
                let how = hsx_debuggee::Launch {
                    python: self.python.python.clone(),
                    enters_libraries: self.python.library_code,
                    is_recorded: self.record,
                    ..Default::default()
                };
                let start = |engine| python::launch(first.into(), arguments.into(), &how, engine);
                return self.launch(start, wishes);
            }
            let budget = lua::history_budget(self.record, self.rewinding.chosen_bytes());
            let target = lua::launch(first, arguments, budget)?;
            return self.launch(|engine| serve_with(engine, target), wishes);
        }
        if self.standalone && self.programs.len() > 1 {
            bail!("a standalone machine runs one program");
        }
        let mut programs = vec![ProgramSpec { path: first.into(), symbols: self.symbols.clone() }];
        for word in &self.programs[1..] {
            programs.push(further_program("".as_ref(), word.as_ref())?.into());
        }
        let launch = Launch {
            programs,
            config: self.machine.config(self.standalone),
            source_roots: self.source_roots.clone(),
            history_bytes: self.rewinding.bytes(),
        };
        let target = HsxTarget::launch(launch)?;
        self.launch(|engine| serve_with(engine, target), wishes)
    }

    fn launch(
        &self,
        serve: impl FnOnce(Engine) -> hsxdbg::Result<Client>,
        wishes: Wishes,
    ) -> Result<Session> {
        let opened = wishes.remembers.then(|| self.store.open()).flatten();
        let store = opened.and_then(|store| {
            store.inspect_err(|why| (wishes.warn)(format!("{why}, and nothing will be kept"))).ok()
        });
        let engine = store.clone().map_or_else(Engine::default, Engine::keeping_in);
        let settings = store.map(|store| -> Settings {
            Box::new(move |changes| {
                changes
                    .map_or(Ok(()), |changes| store.change_settings(NAME, &changes))
                    .and_then(|()| store.settings(NAME))
            })
        });
        Ok(Session::launched(serve(engine)?, settings)
            .opened_from(self.programs[0].as_ref())
            .watching_sources(self.watch)?)
    }
}
