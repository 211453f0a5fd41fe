//! What tasks do among themselves, for a host that follows it.

use hsx_image::metadata::Oid;

use crate::mailbox::{Failure, Handle, MailboxId, Message};
use crate::{Micros, Pid, Receive};

/// It comes as an [`crate::Effect`], once [`crate::Executive::set_reporting`] has asked for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// The host sends with handle 0.
    Sent {
        mailbox: MailboxId,
        handle: Handle,
        message: Message,
    },
    Received {
        mailbox: MailboxId,
        handle: Handle,
        message: Message,
    },
    Waiting(Receive),
    WaitEnded {
        receive: Receive,
        outcome: Result<Message, Failure>,
    },
    /// A message of this many bytes, header included, found no room.
    Full {
        mailbox: MailboxId,
        requested: usize,
        bytes_used: usize,
    },
    /// A fan-out mailbox has dropped its message with this number to make room.
    Overrun {
        mailbox: MailboxId,
        number: u64,
        message: Message,
        depth: usize,
    },
    TapLimited {
        mailbox: MailboxId,
        tap: (Pid, Handle),
    },
    /// No mailbox or no handle is left for this target.
    Exhausted {
        target: String,
    },
    MailboxCallFailed {
        function: u8,
        failure: Failure,
    },
    Sleeping {
        milliseconds: u32,
        until: Micros,
    },
    Awoke,
    /// With the address of its descriptors, unless its image has declared it.
    ValueRegistered(Oid, Option<u16>),
    ValueChanged {
        oid: Oid,
        old: u16,
        new: u16,
    },
    CommandRegistered(Oid, Option<u16>),
    CommandInvoked(Oid),
    CommandCompleted {
        oid: Oid,
        result: Option<u32>,
        has_failed: bool,
    },
}
