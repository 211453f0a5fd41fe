//! Sending, and the host's use of mailboxes: as itself, which is pid 0, or through a task's handles.

use serde::{Deserialize, Serialize};

use super::{Answer, Executive, Refusal};
use crate::mailbox::{Failure, Handle, MailboxId, Message};
use crate::{Pid, Report};

pub(super) const HOST: Pid = 0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MailboxCall {
    Open {
        target: String,
    },
    /// 0 leaves a setting alone.
    Bind {
        target: String,
        capacity: u16,
        mode: u16,
    },
    Send {
        handle: Handle,
        message: Message,
    },
    /// Sends without a handle.
    Post {
        target: String,
        message: Message,
    },
    /// It never waits.
    Receive {
        handle: Handle,
    },
    /// Receives without a handle. From a fan-out mailbox it takes nothing that a task has yet to read.
    Take {
        mailbox: MailboxId,
    },
    Tap {
        handle: Handle,
        on: bool,
    },
    Close {
        handle: Handle,
    },
    /// The mode that later tasks' standard streams start with: 0 is input, 1 output and 2 errors.
    SetStdioDefault {
        stream: usize,
        mode: u16,
    },
}

impl Executive {
    pub(super) fn call_mailbox(&mut self, pid: Pid, call: MailboxCall) -> Result<Answer, Refusal> {
        if pid != HOST && self.index_of(pid).is_none() {
            return Err(Refusal::UnknownPid(pid));
        }
        let mailboxes = &mut self.mailboxes;
        Ok(match call {
            MailboxCall::Open { target } => mailboxes.open(pid, &target).map(Answer::Opened),
            MailboxCall::Bind { target, capacity, mode } => {
                mailboxes.bind(pid, &target, capacity, mode).map(Answer::Mailbox)
            }
            MailboxCall::Send { handle, message } => {
                self.send((pid, handle), message).map(Answer::Mailbox)
            }
            MailboxCall::Post { target, message } => {
                self.post(pid, &target, message).map(Answer::Mailbox)
            }
            MailboxCall::Receive { handle } => {
                mailboxes.receive((pid, handle)).map(Answer::Message)
            }
            MailboxCall::Take { mailbox } => {
                let taken = mailboxes.get_mut(mailbox).and_then(|mailbox| mailbox.take_for_host());
                taken.map(Answer::Message).ok_or(Failure::NoData)
            }
            MailboxCall::Tap { handle, on } => {
                mailboxes.set_tap((pid, handle), on).map(|()| Answer::Done)
            }
            MailboxCall::Close { handle } => {
                self.end_wait_on(pid, handle);
                self.mailboxes.close((pid, handle)).map(|()| Answer::Done)
            }
            MailboxCall::SetStdioDefault { stream, mode } => {
                mailboxes.set_stdio_default(stream, mode).map(|()| Answer::Done)
            }
        }?)
    }

    /// A target without an owner is read as the task `context` would read it.
    pub(super) fn post(
        &mut self,
        context: Pid,
        target: &str,
        message: Message,
    ) -> Result<MailboxId, Failure> {
        let mailbox = self.mailboxes.bind(context, target, 0, 0)?;
        self.deliver(mailbox, (context, None), message).map(|()| mailbox)
    }

    /// Sends, and wakes whoever was waiting for it.
    pub(crate) fn send(
        &mut self,
        (pid, handle): (Pid, Handle),
        message: Message,
    ) -> Result<MailboxId, Failure> {
        let mailbox = self.mailboxes.behind((pid, handle))?.id;
        self.deliver(mailbox, (pid, Some(handle)), message).map(|()| mailbox)
    }

    fn deliver(
        &mut self,
        mailbox: MailboxId,
        (pid, handle): (Pid, Option<Handle>),
        message: Message,
    ) -> Result<(), Failure> {
        let message = Message { sent: self.moment_before(), ..message };
        let (requested, copy) = (message.cost(), self.work.is_reporting.then(|| message.clone()));
        let from = handle.map(|handle| (pid, handle));
        let outcome = self.mailboxes.send(mailbox, from, message, self.now);
        if let Some((message, queue)) =
            copy.and_then(|copy| Some((copy, &self.mailboxes.get(mailbox)?.queue)))
        {
            let (bytes_used, depth) = (queue.bytes_used(), queue.messages().len());
            if let Err(Failure::WouldBlock) = outcome {
                self.report(pid, || Report::Full { mailbox, requested, bytes_used });
            }
            let losses = outcome?;
            for (number, message) in losses.dropped {
                self.report(pid, || Report::Overrun { mailbox, number, message, depth });
            }
            for tap in losses.limited_taps {
                self.report(pid, || Report::TapLimited { mailbox, tap });
            }
            self.report(pid, || Report::Sent { mailbox, handle: handle.unwrap_or(0), message });
        } else {
            outcome?;
        }
        self.serve_waiters(mailbox);
        Ok(())
    }
}
