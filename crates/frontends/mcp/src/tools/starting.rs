//! Beginning and ending a session.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hsx_debuggee::{Origin, Parting, Symbols};
use hsxdbg::{Error, ErrorCode, Motion, Options, Pid, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::breakpoints::spec_at;
use super::{Call, Tool, deadline};
use crate::report::Report;
use crate::session::Program;
use crate::views::as_sentence;

/// Starts a script or an HSX program in a new session. With `breakpoints` it runs to the first stop; without, it
/// stops before its first line. Uncaught errors, faults and deadlocks always stop it. To start over, call restart.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// The path of a .lua or .py script, an .hxe image, a .c source, .mvasm assembly or an .hsxr recording.
    program: PathBuf,
    /// A script's arguments. For HSX, further programs, each of which becomes a task.
    args: Option<Vec<String>>,
    /// The working folder, where relative paths start.
    cwd: Option<PathBuf>,
    /// Further environment variables for a script.
    env: Option<BTreeMap<String, String>>,
    /// Each is FILE:LINE or a function's name, which `if CONDITION` may follow.
    breakpoints: Option<Vec<String>>,
    /// An image's .sym file, if it is not the one beside it.
    symbols: Option<PathBuf>,
    /// The interpreter for a .py script, if it is not the active environment's.
    python: Option<PathBuf>,
    /// Lets a Python step enter the standard library and installed packages.
    library_code: Option<bool>,
    /// Gives HSX programs the sin, cos and exp services.
    libm: Option<bool>,
    /// Keeps a Lua script's history, for reverse and goto. An HSX program's is always kept.
    record: Option<bool>,
    /// Reloads whenever a source is saved, as reload does.
    watch: Option<bool>,
    /// How long to wait for the stop: 10 unless given, and at most 300. The program then runs on.
    timeout_seconds: Option<f64>,
}

impl Tool for Launch {
    const NAME: &str = "launch";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let (deadline, folder) =
            (deadline(self.timeout_seconds)?, self.cwd.clone().unwrap_or_default());
        let (id, session) = call.sessions.open(&Origin::Launched(hsx_debuggee::Launch {
            programs: vec![folder.join(self.program)],
            arguments: self.args.unwrap_or_default(),
            environment: self
                .env
                .into_iter()
                .flatten()
                .map(|(name, value)| (name, Some(value)))
                .collect(),
            symbols: self.symbols.map(|path| folder.join(path)),
            source_roots: Vec::from_iter(self.cwd.clone()),
            folder: self.cwd,
            python: self.python.map(|path| hsx_debuggee::interpreter_in(&folder, path)),
            enters_libraries: self.library_code.unwrap_or(false),
            has_libm: self.libm.unwrap_or(false),
            is_recorded: self.record.unwrap_or(false),
            ..Default::default()
        }))?;
        let locations = self.breakpoints.unwrap_or_default();
        session
            .with(|program| {
                if self.watch == Some(true) {
                    program.watch_sources()?;
                }
                run_to_first(program, &locations)
            })
            .inspect_err(|_| call.sessions.end(id))?;
        // After a cancellation nobody would know of the session.
        call.await_report(&session, deadline).inspect_err(|_| call.sessions.end(id))
    }
}

fn run_to_first(program: &mut Program, locations: &[String]) -> Result<()> {
    if locations.is_empty() || program.debuggee.has_ended() {
        return Ok(());
    }
    for text in locations {
        let refused = |why: Error| {
            let why_not = as_sentence(&why.message);
            why.code.because(format!(
                "'{text}' takes no breakpoint: {why_not} Correct it, and call launch again."
            ))
        };
        let (location, condition) = match text.split_once(" if ") {
            Some((location, condition)) => (location, Some(condition.trim().to_owned())),
            None => (text.as_str(), None),
        };
        let mut spec = spec_at(program, location, None).map_err(refused)?;
        spec.condition = condition;
        program.client()?.add_breakpoint(spec, None).map_err(refused)?;
    }
    program.debuggee.resume(program.task(None), &Motion::Continue, false)
}

/// Starts a launched program afresh from its files, also after its end, and stops before its first line. Breakpoints stay
/// at their line numbers, and are numbered from 1 again. If the program no longer loads, nothing changes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    /// Needed only with several programs.
    session: Option<u32>,
}

impl Tool for Restart {
    const NAME: &str = "restart";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        call.with(self.session, |program| program.restart().map(|()| program.report()))
    }
}

/// Starts a session with tasks of a running HSX executive (hsx execd), or with a Rust program that embeds Lua. They are
/// locked and paused, and run on after end.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attach {
    /// 127.0.0.1 unless given. Another machine is relay://HOST:PORT/FINGERPRINT, nats://BROKER/NODE or node:NODE.
    host: Option<String>,
    /// 9998 unless given.
    port: Option<u16>,
    /// Needed if there are several tasks. The error then lists them.
    pids: Option<Vec<Pid>>,
    /// A relay's or a Lua host's token, if it is neither in HSX_TOKEN nor left by the host for this user.
    token: Option<String>,
    /// Only look, beside whoever has the lock. run then waits for their next stop.
    observer: Option<bool>,
    /// A .sym file for the first task.
    symbols: Option<PathBuf>,
}

impl Tool for Attach {
    const NAME: &str = "attach";
    type Reply = Report;

    fn run(self, call: &Call) -> Result<Report> {
        let options = Options::default()
            .at(self.host.as_deref(), self.port)
            .name("hsx mcp")
            .observer(self.observer.unwrap_or(false));
        let opened = call.sessions.open(&Origin::Attached {
            options: self.token.into_iter().fold(options, Options::token),
            pids: self.pids.unwrap_or_default(),
            symbols: self.symbols.map(Symbols::File).unwrap_or_default(),
        });
        let (_, session) = opened.map_err(|why| match why.code {
            ErrorCode::UnknownPid => {
                why.code.because(format!("{why}. Give one or more of those as `pids`."))
            }
            _ => why,
        })?;
        session.with(|program| Ok(program.report()))
    }
}

/// Ends a session. A launched program is killed. An attached one loses the session's breakpoints and locks, and runs on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct End {
    /// Needed only with several programs.
    session: Option<u32>,
    /// Kill an attached program too.
    kill: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Farewell {
    /// The one that has been ended.
    session: u32,
    /// Those that are still open.
    remaining: Vec<u32>,
}

impl Tool for End {
    const NAME: &str = "end";
    type Reply = Farewell;

    fn run(self, call: &Call) -> Result<Farewell> {
        let (id, session) = call.sessions.find(self.session)?;
        let outcome = session.with(|program| {
            program.debuggee.part(self.kill.unwrap_or(false).then_some(Parting::Kill))
        });
        call.sessions.end(id);
        outcome.map(|()| Farewell {
            session: id,
            remaining: call.sessions.all().into_iter().map(|(id, _)| id).collect(),
        })
    }
}
