//! Whether a caller may make a request: a token lets it in, observers only read, and locks keep others out.

use hsx_engine::{Owner, leader_of};
use hsx_protocol::v1::{self, Access, AnyRequest, Field, NodeRequest, ServerRequest};
use hsx_protocol::{BreakpointId, ErrorCode, Motion, Oid, Pid, Request, Result};

use crate::envelope::Object;
use crate::service::Call;
use crate::sessions::session_required;

impl Call<'_, '_> {
    /// A session's id is random, and so stands for the token that opened it.
    pub fn authorize(&self, cmd: &str, object: &Object) -> Result<()> {
        let Some(token) = &self.service.token else { return Ok(()) };
        let why = match (cmd, object.get("token").and_then(|shown| shown.as_str())) {
            _ if self.standing.is_greeted => return Ok(()),
            ("session.open" | "connection.open", shown) => match shown {
                Some(shown) if hsx_support::token::is_same(shown, token) => return Ok(()),
                Some(_) => "the token is wrong",
                None => "this port needs a token",
            },
            _ if self.session.is_some() => return Ok(()),
            _ => "this port needs a session, opened with its token",
        };
        Err(ErrorCode::Unauthorized.because(format!("unauthorized: {why}")))
    }

    /// A read-only connection has no say in the sessions of others.
    pub fn may_use_session(&self, number: Owner) -> bool {
        !self.standing.is_read_only
            || self.service.sessions.get(Some(number)).is_ok_and(|session| session.is_read_only)
    }

    pub fn require_full_access(&self, to: &str) -> Result<()> {
        match self.standing.is_read_only {
            true => Err(ErrorCode::ReadOnly
                .because(format!("read_only: this access is read-only, and cannot {to}"))),
            false => Ok(()),
        }
    }

    pub fn require_feature(&self, name: &str) -> Result<()> {
        let missing = || {
            ErrorCode::Unsupported
                .because(format!("this needs a session with the feature '{name}'"))
        };
        self.session()?.has(name).then_some(()).ok_or_else(missing)
    }

    pub fn require_lock(&mut self, pid: Pid) -> Result<()> {
        let Some(rival) = self.service.sessions.rival_for(pid, self.session) else { return Ok(()) };
        self.manner.holder = Some(rival.title());
        Err(ErrorCode::Locked.because(format!("pid_locked:{pid}")))
    }

    fn require_writer(&self) -> Result<()> {
        self.require_full_access("change anything")?;
        match self.session() {
            Ok(session) if session.is_observer => {
                Err(ErrorCode::ReadOnly.because("observer_read_only: this session can only read"))
            }
            _ => Ok(()),
        }
    }

    pub fn guard(&mut self, access: Access, object: &Object, request: &AnyRequest) -> Result<()> {
        use AnyRequest::{Node, Server};
        if matches!(
            request,
            Node(NodeRequest::ImportTrace(_)) | Server(ServerRequest::TerminateSession(_))
        ) && self.session.is_none()
        {
            return Err(session_required());
        }
        if let Access::Shared | Access::Write = access {
            self.require_writer()?;
            // These are the ways out, should a traveller never come back.
            if !matches!(
                request,
                Server(ServerRequest::TerminateSession(_) | ServerRequest::Shutdown(_))
            ) {
                self.require_access_to_the_past()?;
            }
        }
        let named = object.get("pid").and_then(|pid| Pid::read(pid).ok());
        let context = named.unwrap_or(0);
        let owner = match request {
            Node(NodeRequest::SetValue(v1::SetValue { oid, .. })) => self.owner_of_value(*oid)?,
            Node(NodeRequest::CallCommand(v1::CallCommand { oid, .. })) => {
                self.owner_of_command(*oid)?
            }
            Node(NodeRequest::SendMessage(v1::SendMessage { pid, channel, .. })) => {
                self.node()?.mailbox_owner(*pid, None, channel.as_deref())
            }
            Node(NodeRequest::MailboxSend(v1::MailboxSend { handle, target, .. })) => {
                self.node()?.mailbox_owner(context, *handle, target.as_deref())
            }
            Node(NodeRequest::MailboxReceive(v1::MailboxReceive { handle, .. })) => {
                self.node()?.mailbox_owner(context, Some(*handle), None)
            }
            Node(NodeRequest::MailboxBind(v1::MailboxBind { target, .. })) => {
                self.node()?.mailbox_owner(context, None, Some(target))
            }
            _ => None,
        };
        let honours_locks = matches!(access, Access::LockedRead | Access::Write);
        named
            .into_iter()
            .chain(owner)
            .filter(|_| honours_locks)
            .try_for_each(|pid| self.require_lock(pid))
    }

    pub fn guard_debugging(&mut self, request: &Request) -> Result<()> {
        if let Request::Evaluate { .. } | Request::Look { .. } | Request::ValueHistory { .. } =
            request
        {
            self.require_full_access("evaluate anything")?;
        }
        let is_concurrent = self.service.target.concurrent().is_some();
        if request.only_reads() && !(is_concurrent && matches!(request, Request::Evaluate { .. })) {
            return Ok(());
        }
        self.require_writer()?;
        self.require_access_to_the_past()?;
        if let Request::Resume { motion: Motion::Travel(_), .. } = request
            && !is_concurrent
        {
            self.become_traveller()?;
        }
        let engine = &self.service.engine;
        let touched = match *request {
            Request::Resume { pid, .. }
            | Request::Pause { pid }
            | Request::Terminate { pid }
            | Request::Input { pid, .. }
            | Request::WriteMemory { pid, .. }
            | Request::SetTrace { pid, .. }
            | Request::Schedule { pid, .. }
            | Request::StartProfile { pid, .. }
            | Request::StopProfile { pid, .. }
            | Request::LoadSymbols { pid, .. } => vec![pid],
            Request::Send { pid, ref target, .. } => self
                .node()?
                .mailbox_owner(pid, None, Some(target))
                .into_iter()
                .chain([pid])
                .collect(),
            Request::Assign { frame, .. } | Request::Evaluate { frame, .. } => {
                vec![engine.task_of(frame)?]
            }
            Request::AddBreakpoint { ref spec, frame } => spec
                .pid
                .into_iter()
                .chain(frame.map(|frame| engine.task_of(frame)).transpose()?)
                .collect(),
            Request::ChangeBreakpoint { breakpoint, .. }
            | Request::RemoveBreakpoint { breakpoint } => self.tasks_of(breakpoint)?,
            Request::SetValue { oid, .. } => {
                self.owner_of_value(Oid::into(oid))?.into_iter().collect()
            }
            Request::CallCommand { oid } => {
                self.owner_of_command(oid.into())?.into_iter().collect()
            }
            // The rest apply to the caller's own tasks.
            _ => Vec::new(),
        };
        for pid in touched {
            let pid = leader_of(self.service.target, pid);
            self.require_lock(pid)?;
            if let Request::AddBreakpoint { .. } = request {
                self.require_attached_if_in_past(pid)?;
            }
            // Nothing may hold up a host once its client has gone.
            if is_concurrent && !self.session()?.tasks.attached.contains(&pid) {
                return Err(
                    ErrorCode::Refused.because(format!("task {pid} has to be attached first"))
                );
            }
        }
        Ok(())
    }

    fn tasks_of(&mut self, breakpoint: BreakpointId) -> Result<Vec<Pid>> {
        self.service.engine.breakpoints().tasks_of(breakpoint).map(Vec::from)
    }

    fn owner_of_value(&mut self, oid: u32) -> Result<Option<Pid>> {
        let found = self.node()?.serve(v1::ListValues { oid: Some(oid), ..Default::default() })?;
        Ok(found.values.first().map(|value| value.owner_pid))
    }

    fn owner_of_command(&mut self, oid: u32) -> Result<Option<Pid>> {
        let found =
            self.node()?.serve(v1::ListCommands { oid: Some(oid), ..Default::default() })?;
        Ok(found.commands.first().map(|command| command.owner_pid))
    }
}
