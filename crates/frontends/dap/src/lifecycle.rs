//! From `initialize` to `disconnect`.
//!
//! `initialized` is sent at once, so a client may configure before or after it launches. The program
//! stays stopped until both are done.

use hsx_debuggee::together::is_in_past;
use hsx_debuggee::{Debuggee, Halt, Origin, Parting, words};
use hsxdbg::{Capability, Error, ErrorCode, Motion, Pid, Result, StopReason};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::Adapter;
use crate::adapter::not_launched;
use crate::capabilities::{Peer, capabilities};
use crate::configuration::Configuration;
use crate::far_sources::FarSources;

#[derive(Default)]
pub struct Stage {
    is_initialized: bool,
    is_configured: bool,
    is_attach: bool,
    pub configuration: Configuration,
    /// The program has been announced, and its news is passed on.
    pub is_started: bool,
    pub is_disconnected: bool,
    /// The thread of the last stop, until the client knows that all have run.
    pub last_stopped: Option<Pid>,
    /// The reason to give for the stop of a frame edit that is under way.
    pub edit: Option<&'static str>,
    pub has_explained_input: bool,
    /// The id of the search whose progress is shown, and how many there have been.
    pub progress: Option<String>,
    pub searches: u64,
}

impl Stage {
    pub fn admit(&self, command: &str) -> Result<()> {
        let why = match command {
            _ if self.is_disconnected => "the session has ended",
            "initialize" if self.is_initialized => "initialize may be sent only once",
            "initialize" | "disconnect" | "cancel" => return Ok(()),
            _ if !self.is_initialized => "the first request has to be initialize",
            "continue" | "next" | "stepIn" | "stepOut" | "stepInstruction" | "stepBack"
            | "reverseContinue" | "restartFrame" | "goto" | "forceReturn" | "reload"
                if !self.is_configured =>
            {
                "the program starts after configurationDone"
            }
            _ => return Ok(()),
        };
        Err(ErrorCode::Refused.because(why))
    }
}

#[derive(Deserialize)]
pub struct Restart {
    arguments: Option<Configuration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disconnect {
    terminate_debuggee: Option<bool>,
}

impl Adapter {
    pub(crate) fn initialize(&mut self, peer: Peer) -> Result<Value> {
        (self.peer, self.stage.is_initialized) = (peer, true);
        self.outbox.event("initialized", Value::Null);
        if let Some(Err(why)) = self.defaults.log_file.as_ref().map(|path| self.journal.open(path))
        {
            self.outbox.say(why);
        }
        self.trace_if(self.defaults.logs_protocol);
        Ok(capabilities(None))
    }

    fn trace_if(&mut self, is_wanted: bool) {
        if is_wanted && !self.journal.is_tracing() {
            let (Ok(line) | Err(line)) = self.journal.start_tracing();
            self.outbox.say(line);
        }
    }

    pub(crate) fn launch(&mut self, configuration: Configuration) -> Result<Value> {
        self.begin(configuration, false)
    }

    pub(crate) fn attach(&mut self, configuration: Configuration) -> Result<Value> {
        self.begin(configuration, true)
    }

    fn begin(&mut self, configuration: Configuration, is_attach: bool) -> Result<Value> {
        if self.debuggee.is_some() {
            return Err(ErrorCode::Refused.because(
                "this session has a program already; restart it, or start another adapter",
            ));
        }
        self.stage.is_attach = is_attach;
        self.open(configuration)
    }

    /// A launched program starts afresh. An attached one is attached anew, and goes on as it was.
    pub(crate) fn restart(&mut self, Restart { arguments }: Restart) -> Result<Value> {
        self.debuggee.as_ref().ok_or_else(not_launched)?;
        self.open(arguments.unwrap_or_else(|| self.stage.configuration.clone()))
    }

    /// For a kernel, in place of `launch` and `configurationDone`. The program runs at once.
    pub fn adopt(&mut self, origin: &Origin) -> Result<()> {
        let mut configuration = Configuration::default();
        (configuration.stop_on_entry, self.stage.is_configured) = (Some(false), true);
        self.open_from(origin, configuration).map(drop)
    }

    /// Parts from the program without a word. The breakpoints stay for the next.
    pub fn let_go(&mut self) {
        self.debuggee = None;
        self.references.expire();
    }

    fn open(&mut self, configuration: Configuration) -> Result<Value> {
        self.trace_if(configuration.logs_protocol());
        self.open_from(&configuration.origin(self.stage.is_attach, &self.defaults)?, configuration)
    }

    /// A launched program that no longer loads leaves the old run as it is.
    fn open_from(&mut self, origin: &Origin, configuration: Configuration) -> Result<Value> {
        let ring = self.ring.clone();
        // The old session's locks and names would be in the way.
        let has_left = !matches!(origin, Origin::Launched(_))
            && self.debuggee.as_mut().is_some_and(|old| {
                let was_live = !old.has_ended();
                old.part(None).is_ok() && was_live
            });
        let opened = Debuggee::open(origin, &self.launcher, move || ring());
        if opened.is_err() && has_left {
            self.debuggee = None;
            self.outbox.event("terminated", Value::Null);
        }
        let mut debuggee = opened.map_err(|why| self.explain_failure(why))?;
        // A recording is opened to be looked through, and is the only program that starts in the past.
        let is_recording = || debuggee.is_launched() && is_in_past(debuggee.client());
        debuggee.stops_at_exit = configuration.stop_on_exit.unwrap_or_else(is_recording);
        if configuration.watch
            && let Err(why) = debuggee.client().watch_sources(true)
        {
            self.outbox.say(format!("Warning: saved sources will not be reloaded: {why}"));
        }
        self.outbox.event("capabilities", json!({"capabilities": capabilities(Some(&debuggee))}));
        if let Some(old) =
            self.debuggee.replace(debuggee).filter(|old| self.stage.is_started && !old.has_ended())
        {
            self.outbox.event(
                "continued",
                json!({"threadId": old.current_pid(), "allThreadsContinued": true}),
            );
        }
        self.sources.start_anew(
            configuration.folder(&self.defaults),
            &configuration.programs(&self.defaults),
        );
        self.far_sources = FarSources::under(configuration.source_roots(&self.defaults));
        self.references.expire();
        self.stage.last_stopped = None;
        (self.stage.configuration, self.stage.is_started) = (configuration, false);
        self.plant_all_anew();
        self.start_if_ready()
    }

    /// After a lost connection. It runs or stands as it did, and tells whether there is a program again.
    pub(crate) fn regain(&mut self) -> bool {
        let Some((lost, (origin, moves))) =
            self.debuggee.as_ref().and_then(|it| Some((it, it.successor()?)))
        else {
            return false;
        };
        let mut configuration = self.stage.configuration.clone();
        let wished = configuration.stop_on_entry.replace(!lost.was_running());
        for (pid, _) in moves {
            self.outbox.event("thread", json!({"reason": "exited", "threadId": pid}));
        }
        let is_back = self.open_from(&origin, configuration).is_ok();
        self.stage.configuration.stop_on_entry = wished;
        if is_back {
            self.outbox.output("important", &format!("{}\n", words::REGAINED));
        }
        is_back
    }

    fn explain_failure(&mut self, why: Error) -> Error {
        match why.code {
            // A dialog neither keeps its columns nor links its places, and the session ends with the response.
            ErrorCode::LoadFailed => {
                self.outbox.output("stderr", &format!("{why}\n"));
                self.outbox.release_events();
                why
            }
            ErrorCode::Unauthorized => {
                why.code.because(format!("{why}, or give \"token\" or \"tokenFile\""))
            }
            _ => why,
        }
    }

    pub(crate) fn configuration_done(&mut self, _: IgnoredAny) -> Result<Value> {
        self.stage.is_configured = true;
        self.start_if_ready()
    }

    fn start_if_ready(&mut self) -> Result<Value> {
        let Some(debuggee) =
            self.debuggee.as_ref().filter(|_| self.stage.is_configured && !self.stage.is_started)
        else {
            return Ok(Value::Null);
        };
        self.stage.is_started = true;
        let tasks = debuggee.tasks()?;
        let method = if debuggee.is_launched() { "launch" } else { "attach" };
        let name = tasks.first().map_or("", |task| &task.program);
        self.outbox.event("process", json!({"name": name, "startMethod": method}));
        for pid in debuggee.pids() {
            self.outbox.event("thread", json!({"reason": "started", "threadId": pid}));
        }
        // Whoever comes to an executive's task expects to find it paused.
        let Configuration { stop_on_entry, no_debug, .. } = self.stage.configuration;
        let stops = stop_on_entry.unwrap_or(debuggee.can(Capability::Node)) && !no_debug
            || debuggee.is_observer();
        let halt = debuggee.halt().cloned();
        self.tell_of_connection("connected");
        match halt {
            Some(halt @ Halt { reason: StopReason::Fault { .. }, .. }) => self.announce_stop(&halt),
            Some(halt) if stops => self.announce_stop(&Halt { reason: StopReason::Entry, ..halt }),
            Some(halt) => self.go(halt.pid, &Motion::Continue, false)?,
            None => {}
        }
        Ok(Value::Null)
    }

    pub(crate) fn terminate(&mut self, _: IgnoredAny) -> Result<Value> {
        let debuggee = self.debuggee.as_mut().ok_or_else(not_launched)?;
        if !debuggee.has_ended() {
            debuggee.kill()?;
            self.stage.is_started = true;
        }
        Ok(Value::Null)
    }

    pub(crate) fn disconnect(
        &mut self,
        Disconnect { terminate_debuggee }: Disconnect,
    ) -> Result<Value> {
        self.stage.is_disconnected = true;
        let Some(debuggee) = &mut self.debuggee else { return Ok(Value::Null) };
        if !debuggee.has_ended() {
            self.outbox.event("terminated", Value::Null);
        }
        if terminate_debuggee == Some(false) && debuggee.is_launched() {
            // It cannot outlive the adapter, which therefore stays until it ends. It may be running already.
            let pid = debuggee.current_pid();
            let _ = (debuggee.client().close_input(pid), debuggee.release(pid));
            self.stage.is_started = true;
            return Ok(Value::Null);
        }
        let outcome = debuggee.part(
            terminate_debuggee.map(|kills| if kills { Parting::Kill } else { Parting::Leave }),
        );
        self.debuggee = None;
        outcome.map(|()| Value::Null)
    }

    /// When the client can no longer be understood.
    pub fn abandon(&mut self, why: &dyn std::fmt::Display) {
        if !self.stage.is_disconnected {
            self.outbox.output("important", &format!("The debug adapter ends: {why}.\n"));
            self.outbox.event("terminated", Value::Null);
        }
    }

    pub fn is_disconnected(&self) -> bool {
        self.stage.is_disconnected
    }

    /// Whether nothing is left to do.
    pub fn is_finished(&self) -> bool {
        self.stage.is_disconnected && self.debuggee().is_err()
    }
}
