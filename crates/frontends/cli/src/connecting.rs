//! A debugger's session with an executive, and what it remembers between runs.

use std::collections::BTreeMap;
use std::time::Duration;

use hsx_debuggee::together::{is_in_past, leader_of};
use hsxdbg::{
    Capability, Client, ConnectionState, ErrorCode, Event, EventTypes, Options, Pid, Remote, Reply,
    Request, Result, TaskState, Transport, v1,
};
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::session::Session;

/// Makes any changes to the debugger's settings in the store, and gives them all.
pub type Settings = Box<dyn Fn(Option<Map<String, Value>>) -> Result<Map<String, Value>> + Send>;

/// Stands in for the executive until there is a session.
pub struct Unconnected;

impl Transport for Unconnected {
    fn call(&self, _: Request) -> Result<Reply> {
        Err(ErrorCode::Disconnected.because("there is no connection to an executive"))
    }

    fn next_event(&self, _: Duration) -> Result<Option<Event>> {
        Ok(None)
    }

    fn promised_event(&self) -> u64 {
        0
    }

    fn add_event_types(&self, _: EventTypes) -> Result<()> {
        Ok(())
    }

    fn reports_changes(&self, _: Option<Pid>) -> bool {
        false
    }
}

impl Session {
    pub(crate) fn connection(&self) -> Result<&Options> {
        let launched = || {
            ErrorCode::Unsupported.because("this debugger has launched its programs; 'hsx dbg' without any connects to an executive")
        };
        self.connection.as_ref().ok_or_else(launched)
    }

    pub(crate) fn hang_up(&mut self) {
        if self.connection.is_some() {
            self.stop_tracing(None);
            self.client.remote().into_iter().for_each(Remote::close);
            self.client_changes += 1;
            (self.client, self.settings, self.given_symbols) =
                (Client::new(Unconnected), None, Vec::new());
            self.select(None, 0);
        }
    }

    /// A trace would slow a task for whoever has it next. Without a pid, this is for all.
    pub(crate) fn stop_tracing(&mut self, pid: Option<Pid>) {
        let is_connected =
            self.client.remote().is_ok_and(|remote| remote.state() == ConnectionState::Connected);
        let leaving = self.traced.extract_if(.., |traced| pid.is_none_or(|pid| pid == *traced));
        // It may have been killed.
        leaving
            .filter(|_| is_connected)
            .for_each(|pid| _ = self.client.set_trace(pid, Some(false)));
    }

    /// The current task may have been killed, or its session have ended.
    pub(crate) fn check_current(&mut self) {
        let Ok(attached) = self.client.remote().map(|remote| remote.session().attached) else {
            return;
        };
        if self.pid().is_ok_and(|pid| {
            !attached.contains(&pid)
                && !attached.contains(&leader_of(&self.client, pid))
                && !is_in_past(&self.client)
        }) {
            self.select(attached.first().copied(), 0);
        }
    }

    pub(crate) fn keep_aliases(&self) -> Result<()> {
        let changes = Map::from_iter([("aliases".to_owned(), json!(self.aliases))]);
        self.settings.as_ref().map_or(Ok(()), |settings| settings(Some(changes)).map(drop))
    }
}

impl Context<'_> {
    /// The earlier session stays if the new one cannot be had.
    pub fn connect(&mut self, options: Options) -> Result<()> {
        let client = Client::connect(options.clone().lossless().only_attached_tasks())?;
        self.session.hang_up();
        self.session.has_disconnected = false;
        self.session.interrupt.set_client(Some(client.clone()));
        (self.session.connection, self.session.client, self.client) =
            (Some(options), client.clone(), client);
        let remote = self.client.remote()?.clone();
        let has_store =
            remote.session().features.iter().any(|name| name == hsxdbg::wire::feature::STORE);
        if self.session.remembers && has_store && !remote.session().observer {
            self.session.settings =
                Some(Box::new(move |set| Ok(remote.request(v1::Settings { set })?.settings)));
            self.remember();
        }
        if self.session.watches_sources
            && let Err(why) = self.client.watch_sources(true)
        {
            self.session.watches_sources = false;
            self.warn(format!("saved sources will not be reloaded: {why}"));
        }
        self.attach_only_state()
    }

    /// A host mostly exits with its state. Asking it anything then would only be a long way to fail.
    pub fn leave_host_if_done(&mut self) -> bool {
        let is_done = self.session.is_host
            && self.client.remote().is_ok_and(|remote| remote.session().attached.len() <= 1);
        if is_done {
            self.session.hang_up();
            self.client = self.session.client.clone();
        }
        is_done
    }

    /// Whoever connects to a host with one Lua state has come for that.
    fn attach_only_state(&mut self) -> Result<()> {
        self.session.is_host = !self.client.capabilities()?.contains(&Capability::Node);
        if !self.session.is_host {
            return Ok(());
        }
        let tasks = self.client.tasks()?;
        if let [only] = Vec::from_iter(tasks.iter().filter(|task| task.leader.is_none()))[..] {
            match self.attach(only.pid) {
                Err(error) if error.code == ErrorCode::Locked => {
                    self.warn(format!("{error}; 'observer on' attaches without the lock"))
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    pub fn connect_if_need_be(&mut self) -> Result<()> {
        let wanted = self.session.connection.clone().filter(|_| self.client.remote().is_err());
        wanted.map_or(Ok(()), |options| {
            self.connect(options).and_then(|()| self.take_back_after_restart())
        })
    }

    /// Brings back breakpoints and aliases. Debugging goes on without them if that fails.
    pub fn remember(&mut self) {
        match self
            .client
            .remember()
            .and_then(|_| self.session.settings.as_ref().map(|settings| settings(None)).transpose())
        {
            Ok(settings) => {
                let aliases: Option<BTreeMap<String, String>> = settings
                    .and_then(|mut all| serde_json::from_value(all.remove("aliases")?).ok());
                self.session.aliases.extend(aliases.into_iter().flatten());
            }
            Err(error) => self.warn(error.message),
        }
    }

    /// Makes a task the current one, attaching it first in an executive.
    pub fn attach(&mut self, mut pid: Pid) -> Result<()> {
        if let Some(remote) = self
            .client
            .remote()
            .ok()
            .filter(|remote| !remote.session().attached.contains(&leader_of(&self.client, pid)))
            .cloned()
        {
            remote.attach(pid)?;
            self.use_chosen_symbols(pid)?;
            let tasks = self.client.tasks()?;
            self.session.is_at_entry = tasks.iter().all(|task| {
                task.steps == Some(0) || !remote.session().attached.contains(&task.pid)
            });
            // The pause may have caught it in a coroutine.
            let running = tasks
                .iter()
                .find(|task| task.leader == Some(pid) && task.state == TaskState::Ready);
            pid = running.map_or(pid, |task| task.pid);
        }
        self.session.select(Some(pid), 0);
        Ok(())
    }
}
