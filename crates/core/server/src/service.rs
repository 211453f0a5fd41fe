//! From a line to its reply.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use hsx_engine::{Engine, NodePart, Owner, StepId, Target, require};
use hsx_protocol::v1::{self, AnyRequest, Body, NodeRequest};
use hsx_protocol::wire::{DebugReply, MAX_LINE_BYTES, feature};
use hsx_protocol::{ErrorCode, Pid, Reply, Request, Result};
use hsx_store::Store;
use serde::Deserialize;
use serde_json::Value;

use crate::connection::{Connection, ConnectionId, Line, Standing};
use crate::envelope::{self, Manner, Object};
use crate::history::History;
use crate::journal::{Journal, Level, LogSink, Note};
use crate::serve::{PendingStep, Uploads};
use crate::sessions::{Session, Sessions, session_required};
use crate::vm_rpc::VmRpc;

/// All that the server knows. It does no waiting: [`crate::Server`] calls it when there is work.
pub struct Service<'t> {
    pub target: &'t mut dyn Target,
    pub engine: Engine,
    pub connections: HashMap<ConnectionId, Connection>,
    pub sessions: Sessions,
    pub history: History,
    pub journal: Journal,
    pub store: Result<Store>,
    pub has_additions: bool,
    pub token: Option<String>,
    pub is_vm: bool,
    /// What an executive has last set up in this VM.
    pub vm_setup: Option<String>,
    pub vm_rpc: VmRpc,
    pub uploads: Option<Uploads>,
    pub steps: BTreeMap<StepId, PendingStep>,
    /// The tasks of `dbg attach`.
    pub under_dbg: BTreeSet<Pid>,
    /// The persistent values as the store has them, and when it is next brought up to date.
    pub stored_values: BTreeMap<u16, u16>,
    pub values_due: Option<Instant>,
    /// Connections that have something new to send.
    pub unflushed: Vec<ConnectionId>,
    /// A session has let go of tasks since the target last ran.
    pub has_released: bool,
    pub is_ending: bool,
    /// The last session to travel. It has the executive to itself while that stands in the past.
    pub traveller: Option<Owner>,
}

/// One request, while it is answered.
pub struct Call<'a, 't> {
    pub service: &'a mut Service<'t>,
    pub connection: ConnectionId,
    pub standing: Standing,
    pub session: Option<Owner>,
    pub manner: Manner,
    /// It only looks, as a screen does many times a second, and so stays out of the log.
    pub is_routine: bool,
}

impl<'t> Service<'t> {
    pub fn new(
        target: &'t mut dyn Target,
        store: Option<Result<Store>>,
        log: Option<LogSink>,
        has_additions: bool,
    ) -> Self {
        let trouble = store.clone().and_then(Result::err);
        let store = store.unwrap_or_else(|| {
            Err(ErrorCode::StoreFailed.because("this executive runs without a store"))
        });
        let (
            connections,
            sessions,
            history,
            steps,
            under_dbg,
            stored_values,
            values_due,
            unflushed,
        ) = Default::default();
        let mut service = Self {
            target,
            engine: store.clone().map_or_else(|_| Engine::default(), Engine::keeping_in),
            connections,
            sessions,
            history,
            journal: Journal::new(log),
            store,
            has_additions,
            token: None,
            is_vm: false,
            vm_setup: None,
            vm_rpc: VmRpc::default(),
            uploads: None,
            steps,
            under_dbg,
            stored_values,
            values_due,
            unflushed,
            has_released: false,
            is_ending: false,
            traveller: None,
        };
        trouble.into_iter().for_each(|why| {
            service.log(Note::new(Level::Error, format!("{why}, and nothing will be kept")))
        });
        service.restore_values();
        service
    }

    pub fn log(&mut self, note: Note) {
        self.journal.add(note, self.target.node().map_or(0, |node| node.position()));
    }

    pub fn answer(&mut self, connection: ConnectionId, line: Line) {
        let mut call = Call::new(self, connection);
        let (line, opened) = match line {
            Line::Whole(line) => {
                let opened =
                    envelope::open(&line).map_err(|why| match why.message.split_once(':') {
                        Some((word @ "invalid_request", _)) if call.manner.is_vm_rpc => {
                            why.code.because(word)
                        }
                        _ => why,
                    });
                (line, opened)
            }
            Line::TooLong => {
                let why = format!(
                    "line_too_long: the limit is {} MiB, and less while many are long",
                    MAX_LINE_BYTES >> 20
                );
                (Vec::new(), Err(ErrorCode::Malformed.because(why)))
            }
        };
        let cmd = opened.as_ref().map(|object| v1::word(object, "cmd")).unwrap_or_default();
        let holds_token = match &opened {
            Ok(object) => object.contains_key("token"),
            Err(_) => line.windows(5).any(|word| word == b"token"),
        };
        let mut tag = None;
        let outcome = opened.and_then(|mut object| {
            if call.manner.is_vm_rpc {
                return call.answer_as_vm(&cmd, object);
            }
            call.identify(&cmd, &mut object)?;
            tag = call.session().ok().map(Session::tag);
            call.authorize(&cmd, &object)?;
            call.dispatch(&cmd, object)
        });
        if cmd != "connection.open" {
            call.settle_standing();
        }
        let Call { session, manner, is_routine, .. } = call;

        if !matches!(&*cmd, "session.keepalive" | "connection.open") && !is_routine {
            let note = Note::request(cmd, if holds_token { Vec::new() } else { line }).by(tag);
            self.log(match &outcome {
                Err(error) => note.with("error", v1::excerpt(&error.message)),
                Ok(_) => note,
            });
        }
        self.publish();
        if let Some(outcome) = outcome.transpose() {
            self.reply(connection, session, manner, outcome);
        }
    }

    pub fn reply(
        &mut self,
        to: ConnectionId,
        session: Option<Owner>,
        mut manner: Manner,
        outcome: Result<Body>,
    ) {
        let feed = self.sessions.get(session).ok().and_then(|session| session.feed.as_ref());
        manner.last_event = feed.filter(|_| manner.id.is_some()).map(|feed| feed.last_taken);
        if let Some(connection) = self.connections.get_mut(&to) {
            manner.seal(outcome, &mut connection.outbox);
            connection.awaits_step = false;
            self.unflushed.push(to);
        }
    }
}

impl<'a, 't> Call<'a, 't> {
    pub fn new(service: &'a mut Service<'t>, connection: ConnectionId) -> Self {
        let standing =
            service.connections.get(&connection).map(|it| it.standing).unwrap_or_default();
        let manner =
            Manner { is_vm_rpc: service.is_vm && !standing.is_greeted, ..Manner::default() };
        Self { service, connection, standing, session: None, manner, is_routine: false }
    }

    pub fn session(&self) -> Result<&Session> {
        self.service.sessions.get(self.session)
    }

    pub fn session_mut(&mut self) -> Result<&mut Session> {
        self.service.sessions.get_mut(self.session)
    }

    pub fn node(&mut self) -> Result<&mut dyn NodePart> {
        require::node(self.service.target)
    }

    /// Finds the request's session, and with it how to reply.
    fn identify(&mut self, cmd: &str, object: &mut Object) -> Result<()> {
        if let Some(id) = object.get("session").filter(|id| !id.is_null() && *id != "") {
            self.session = Some(
                id.as_str()
                    .and_then(|id| self.service.sessions.number_of(id))
                    .filter(|&number| self.may_use_session(number))
                    .ok_or_else(session_required)?,
            );
        }
        let has_additions = self.service.has_additions;
        let asked = object.get("capabilities").and_then(|all| all["features"].as_array());
        let asked = asked.filter(|_| cmd == "session.open" && has_additions);
        let has = |name: &str| match asked {
            Some(asked) => asked.iter().any(|feature| feature == name),
            None => self.session().is_ok_and(|session| session.has(name)),
        };
        let (with_ids, with_codes) = (has(feature::REQUEST_IDS), has(feature::ERROR_CODES));
        // It is taken out, as `watch remove` would read it as the watch's.
        (self.manner.id, self.manner.with_codes) =
            (with_ids.then(|| object.swap_remove("id")).flatten(), with_codes);
        self.manner.with_codes |= has_additions && cmd == "connection.open";
        let is_sign_of_life = !matches!(
            cmd,
            "session.current" | "session.list" | "session.terminate" | "session.open"
        );
        self.session_mut().into_iter().filter(|_| is_sign_of_life).for_each(Session::refresh);
        Ok(())
    }

    /// `None` if the reply comes later.
    pub fn dispatch(&mut self, cmd: &str, mut object: Object) -> Result<Option<Body>> {
        let routed = match v1::route(cmd, &object) {
            Err(_) if cmd.starts_with("debug.") && self.service.has_additions => {
                object.insert("cmd".into(), cmd.into());
                return self.debug(cmd, Value::Object(object)).map(Some);
            }
            routed => routed?,
        };
        let request = routed.read()?;
        self.guard(routed.access(), &object, &request)?;
        let is_polled =
            cmd == "dmesg" || matches!(request, AnyRequest::Node(NodeRequest::ClockStatus(_)));
        self.is_routine =
            is_polled && self.session().is_ok_and(|session| session.has(feature::DEBUG));
        match request {
            AnyRequest::Server(request) => request.put_to(self).map(Some),
            AnyRequest::Node(request) => self.ask_node(request).map(Some),
            AnyRequest::Run(request) => self.run(request),
        }
    }

    pub fn ask_node(&mut self, request: NodeRequest) -> Result<Body> {
        let is_load = matches!(request, NodeRequest::Load(_) | NodeRequest::Reload(_));
        let set = if let NodeRequest::SetValue(set) = &request { Some(set.oid) } else { None };
        let may_save = matches!(request, NodeRequest::CallCommand(_) | NodeRequest::Kill(_));
        let with_new_symbols =
            if let NodeRequest::LoadSymbols(load) = &request { Some(load.pid) } else { None };
        let body = request.put_to(self.node()?)?;
        let loaded = if is_load { self.node()?.pids().pop() } else { None };
        if let Some(pid) = with_new_symbols.or(loaded) {
            self.service.engine.symbols_changed(self.service.target, pid);
        }
        set.map(|oid| self.service.save_set_value(oid)).transpose()?;
        if may_save {
            self.service.save_values_or_retry();
        }
        Ok(body)
    }

    fn debug(&mut self, cmd: &str, object: Value) -> Result<Body> {
        let request = Request::deserialize(&object).map_err(|why| match why.to_string() {
            why if why.starts_with(&format!("unknown variant `{cmd}`")) => {
                ErrorCode::UnknownCommand.because(format!("unknown_cmd:{cmd}"))
            }
            why => ErrorCode::InvalidArgument.because(format!("{cmd}: {}", v1::excerpt(&why))),
        })?;
        self.require_feature(feature::DEBUG)?;
        self.guard_debugging(&request)?;
        self.is_routine = request.only_reads() && !matches!(request, Request::Evaluate { .. });
        let is_load = matches!(request, Request::Load { .. });
        let set = if let Request::SetValue { oid, .. } = request { Some(oid) } else { None };
        let may_save = matches!(
            request,
            Request::CallCommand { .. }
                | Request::Terminate { .. }
                | Request::Restart
                | Request::Reload { .. }
        );
        if request == Request::Remember {
            self.store()?;
        }
        let Service { target, engine, sessions, .. } = &mut *self.service;
        let result = engine.answer(*target, sessions.get(self.session)?.caller(), request)?;
        if let (true, Reply::Task(task)) = (is_load, &result) {
            // Another session may have locked its pid beforehand.
            self.take_up(task.pid, false)
                .inspect_err(|_| _ = self.service.target.terminate(task.pid))?;
        }
        set.map(|oid| self.service.save_set_value(oid.into())).transpose()?;
        if may_save {
            self.service.save_values_or_retry();
        }
        Ok(Body::of(&DebugReply { result }))
    }

    pub fn store(&self) -> Result<&Store> {
        self.service.store.as_ref().map_err(Clone::clone)
    }
}
