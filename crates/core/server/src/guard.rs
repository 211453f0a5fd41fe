//! Whether a caller may make a request: observers only read, and locks keep others out.

use hsx_protocol::v1::{self, Access, AnyRequest, Field, NodeRequest, ServerRequest};
use hsx_protocol::{BreakpointId, ErrorCode, Oid, Pid, Request, Result};

use crate::envelope::Object;
use crate::service::Call;
use crate::sessions::session_required;

impl Call<'_, '_> {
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
        if request.only_reads() {
            return Ok(());
        }
        self.require_writer()?;
        let engine = &self.service.engine;
        let touched = match *request {
            Request::Resume { pid, .. }
            | Request::Pause { pid }
            | Request::Terminate { pid }
            | Request::WriteMemory { pid, .. }
            | Request::Schedule { pid, .. }
            | Request::LoadSymbols { pid, .. } => vec![pid],
            Request::Send { pid, ref target, .. } => self
                .node()?
                .mailbox_owner(pid, None, Some(target))
                .into_iter()
                .chain([pid])
                .collect(),
            Request::Assign { frame, .. } => vec![engine.task_of(frame)?],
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
        touched.into_iter().try_for_each(|pid| self.require_lock(pid))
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
