//! Requests that run the machine. Their replies wait until that is over, and nobody else does.

use std::collections::VecDeque;
use std::rc::Rc;

use hsx_engine::{Owner, StepOrder, require};
use hsx_protocol::v1::*;
use hsx_protocol::{ErrorCode, EventKind, Pid, Result};

use crate::connection::ConnectionId;
use crate::envelope::Manner;
use crate::history::Logged;
use crate::service::{Call, Service};
use crate::sessions::Session;

const EVENTS_IN_A_REPLY: usize = 256;
const DBG_CONT_CYCLES: u64 = 1000;

pub struct PendingStep {
    connection: ConnectionId,
    session: Option<Owner>,
    manner: Manner,
    pid: Option<Pid>,
    /// Set if `dbg` has asked for it.
    dbg_op: Option<String>,
    events: VecDeque<Rc<Logged>>,
}

impl PendingStep {
    pub fn witness(&mut self, logged: &Rc<Logged>) {
        let event = &logged.event;
        if !event.kind.event_type().is_debug()
            && (matches!(event.kind, EventKind::MailboxBackpressure(_))
                || event.pid.is_some_and(|pid| self.pid.is_none_or(|own| own == pid)))
        {
            if self.events.len() == EVENTS_IN_A_REPLY {
                self.events.pop_front();
            }
            self.events.push_back(logged.clone());
        }
    }
}

impl Service<'_> {
    pub fn answer_finished_steps(&mut self) {
        for (id, mut reply) in
            self.target.node().map(|node| node.finished_steps()).unwrap_or_default()
        {
            let Some(PendingStep { connection, session, manner, pid, dbg_op, events }) =
                self.steps.remove(&id)
            else {
                continue;
            };
            reply.result.events = events.iter().map(|logged| (&logged.event).into()).collect();
            let body = match dbg_op.zip(pid) {
                Some((op, pid)) => Body::of(&DbgReply {
                    debug: DbgState { op, pid, result: Some(reply.result), ..Default::default() },
                }),
                None if manner.is_vm_rpc => self.vm_step_reply(reply),
                None => Body::of(&reply),
            };
            self.reply(connection, session, manner, Ok(body));
        }
    }

    /// Ends them where they are. They are still answered.
    fn cancel_steps(&mut self, is_meant: impl Fn(&PendingStep) -> bool) {
        for (&id, _) in self.steps.iter().filter(|(_, step)| is_meant(step)) {
            self.target.node().into_iter().for_each(|node| node.cancel_step(id));
        }
    }

    pub fn cancel_steps_by(&mut self, session: Owner) {
        self.cancel_steps(|step| step.session == Some(session));
    }

    /// Those of others that could run a task which `holder` has just locked.
    pub fn cancel_steps_against(&mut self, holder: Owner, locked: &[Pid]) {
        self.cancel_steps(|step| {
            step.session != Some(holder)
                && locked.iter().any(|&pid| step.pid.is_none_or(|own| own == pid))
        });
    }

    /// A step on a lossless stream would wait for acks that wait behind it.
    pub fn cancel_steps_that_await_their_own_acks(&mut self) {
        let feeds = self
            .sessions
            .iter()
            .take_while(|_| !self.steps.is_empty())
            .flat_map(|session| &session.feed);
        let holding: Vec<ConnectionId> =
            feeds.filter(|feed| feed.holds_its_tasks).flat_map(|feed| feed.stream).collect();
        self.cancel_steps(|step| holding.contains(&step.connection));
    }

    /// A client that waits for its step is alive, and may have no other connection to say so on.
    pub fn refresh_stepping_sessions(&mut self) {
        for step in self.steps.values() {
            self.sessions.get_mut(step.session).into_iter().for_each(Session::refresh);
        }
    }

    pub fn cancel_steps_of(&mut self, connection: ConnectionId) {
        for (id, _) in self.steps.extract_if(.., |_, step| step.connection == connection) {
            self.target.node().into_iter().for_each(|node| node.cancel_step(id));
        }
    }
}

impl Call<'_, '_> {
    /// `None` if the reply comes later.
    pub fn run(&mut self, request: RunRequest) -> Result<Option<Body>> {
        match request {
            RunRequest::Step(Step { pid, steps, source_only }) => {
                self.begin(pid, steps, source_only == Some(true), None)
            }
            RunRequest::ClockStep(ClockStep { steps: Some(..=0), .. }) => {
                Err(ErrorCode::InvalidArgument.because("clock step steps must be positive"))
            }
            RunRequest::ClockStep(ClockStep { pid, steps }) => {
                self.begin(pid, steps.map(|steps| steps as u64), false, None)
            }
            RunRequest::Dbg(dbg) => self.dbg(dbg),
        }
    }

    fn begin(
        &mut self,
        pid: Option<Pid>,
        count: Option<u64>,
        source_only: bool,
        dbg_op: Option<String>,
    ) -> Result<Option<Body>> {
        let service = &mut *self.service;
        let excluded = if pid.is_none() {
            service.sessions.locked_by_others(self.session)
        } else {
            Vec::new()
        };
        service.state_demand();
        let id = require::node(service.target)?
            .step(StepOrder { pid, excluded, count, source_only }, service.engine.breakpoints())?;
        let (connection, session, manner) =
            (self.connection, self.session, std::mem::take(&mut self.manner));
        service.steps.insert(
            id,
            PendingStep { connection, session, manner, pid, dbg_op, events: VecDeque::new() },
        );
        service
            .connections
            .get_mut(&connection)
            .into_iter()
            .for_each(|connection| connection.awaits_step = true);
        Ok(None)
    }

    fn dbg(&mut self, Dbg { pid, op, action, addr, cycles }: Dbg) -> Result<Option<Body>> {
        let op = excerpt(&op).to_lowercase();
        self.node()?.breakpoint_sites(pid)?;
        if !["attach", "detach", "regs", "cont", "step", "break", "bp"].contains(&op.as_str()) {
            return Err(ErrorCode::InvalidArgument.because(format!("unknown dbg op '{op}'")));
        }
        if op != "attach" && !self.service.under_dbg.contains(&pid) {
            return Err(
                ErrorCode::Refused.because(format!("pid {pid} is not attached to debugger"))
            );
        }
        let mut debug = DbgState { op: op.clone(), pid, ..Default::default() };
        match op.as_str() {
            "cont" | "step" => {
                let count = cycles.unwrap_or(if op == "cont" { DBG_CONT_CYCLES } else { 1 });
                return self.begin(Some(pid), Some(count), false, Some(op));
            }
            "bp" => {
                let action = action.map_or("list".into(), |action| excerpt(&action).to_lowercase());
                let addr = addr.ok_or_else(|| {
                    ErrorCode::InvalidArgument.because(format!("dbg bp {action} requires 'addr'"))
                });
                let reply = match action.as_str() {
                    "list" => self.serve(ListBreakpoints { pid }),
                    "add" => self.serve(SetBreakpoint { pid, addr: addr? }),
                    "remove" => self.serve(ClearBreakpoint { pid, addr: addr? }),
                    _ => Err(ErrorCode::InvalidArgument
                        .because(format!("unknown dbg bp action '{action}'"))),
                }?;
                (debug.action, debug.breakpoints) = (Some(action), Some(reply.breakpoints));
                return Ok(Some(Body::of(&DbgReply { debug })));
            }
            "attach" | "break" => {
                self.service.under_dbg.insert(pid);
                self.service.target.pause(pid)?;
            }
            "detach" => {
                self.service.under_dbg.remove(&pid);
                // A task that has faulted stays as it is.
                let _ = self.node()?.serve(Resume { pid });
            }
            _ => {}
        }
        let registers = self.node()?.serve(DumpRegisters { pid })?.registers;
        debug.attached = Some(op != "detach");
        debug.halted = Some(registers.context.state == State::Paused);
        debug.stop = self.node()?.last_stop(pid);
        debug.breakpoints = Some(self.serve(ListBreakpoints { pid })?.breakpoints);
        debug.registers = Some(registers);
        Ok(Some(Body::of(&DbgReply { debug })))
    }
}
