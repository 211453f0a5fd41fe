//! Looking into mailboxes, and sending and receiving as the host.

use hsx_protocol::v1::*;
use hsx_protocol::{Bytes, Error, ErrorCode, Pid, Result};
use hsx_runtime::mailbox::{Address, Failure, Handle, Mailbox, Message};
use hsx_runtime::{Answer, Input, MailboxCall, Refusal};

use super::HsxTarget;
use crate::target::refused;

pub(super) const HOST: Pid = 0;
const DEFAULT_MAX_LENGTH: usize = 512;

fn taken(message: &Message, max_length: Option<usize>) -> Taken {
    let bytes =
        &message.payload[..message.payload.len().min(max_length.unwrap_or(DEFAULT_MAX_LENGTH))];
    let Message { flags, channel, sender: src_pid, .. } = *message;
    let text = str::from_utf8(bytes).unwrap_or_default().to_owned();
    Taken { text, data_hex: Bytes(bytes.into()), length: bytes.len(), flags, channel, src_pid }
}

fn payload(cmd: &str, data: Option<String>, data_hex: Option<Bytes>) -> Result<Vec<u8>> {
    let missing =
        || ErrorCode::InvalidArgument.because(format!("{cmd} requires 'data' or 'data_hex'"));
    data_hex.map(|Bytes(bytes)| bytes).or(data.map(String::into_bytes)).ok_or_else(missing)
}

fn failed(failure: Failure) -> Error {
    match failure {
        Failure::TooLarge => ErrorCode::Refused.because("message too large for mailbox capacity"),
        other => refused(other.into()),
    }
}

impl HsxTarget {
    /// The outer error is the request's, and the inner one the mailbox's.
    pub(super) fn call_mailbox(
        &mut self,
        pid: Option<Pid>,
        call: MailboxCall,
    ) -> Result<std::result::Result<Answer, Failure>> {
        match self.try_write(Input::Mailbox(pid.unwrap_or(HOST), call)) {
            Err(Refusal::Mailbox(failure)) => Ok(Err(failure)),
            outcome => outcome.map(Ok).map_err(refused),
        }
    }

    pub(super) fn mailbox_named(&self, target: &str, context: Pid) -> Option<&Mailbox> {
        self.executive.mailboxes().find(&Address::parse(target, context)?)
    }

    pub(super) fn mailbox_behind(&self, pid: Pid, handle: Handle) -> Result<&Mailbox> {
        let mailboxes = self.executive.mailboxes();
        let id = mailboxes.handles().get(&(pid, handle));
        id.and_then(|&id| mailboxes.get(id)).ok_or_else(|| failed(Failure::InvalidHandle))
    }

    fn send_for_host(&mut self, pid: Pid, call: MailboxCall) -> Result<SendReply> {
        let (MailboxCall::Post { message, .. } | MailboxCall::Send { message, .. }) = &call else {
            unreachable!("it sends")
        };
        let length = message.payload.len();
        let (mbx_status, length) = match self.call_mailbox(Some(pid), call.clone())? {
            Ok(_) => (0, length),
            Err(Failure::WouldBlock) => (Failure::WouldBlock as u8, 0),
            Err(failure) => return Err(failed(failure)),
        };
        let (mailbox, target) = match call {
            MailboxCall::Send { handle, .. } => (self.mailbox_behind(pid, handle).ok(), None),
            MailboxCall::Post { target, .. } => (self.mailbox_named(&target, pid), Some(target)),
            _ => (None, None),
        };
        Ok(SendReply { mbx_status, length, descriptor: mailbox.map(|mailbox| mailbox.id), target })
    }
}

impl Serve<MailboxSnapshot> for HsxTarget {
    fn serve(&mut self, _: MailboxSnapshot) -> Result<SnapshotReply> {
        let mailboxes = self.executive.mailboxes();
        let describe = |mailbox: &Mailbox| Descriptor {
            descriptor_id: mailbox.id,
            namespace: mailbox.address.namespace as u8,
            name: mailbox.address.name.clone(),
            owner_pid: mailbox.address.owner,
            capacity: mailbox.capacity.into(),
            bytes_used: mailbox.queue.bytes_used(),
            queue_depth: mailbox.queue.messages().len(),
            head_seq: mailbox.queue.head(),
            next_seq: mailbox.queue.end(),
            mode_mask: mailbox.mode,
            waiters: mailbox.waiters.clone(),
            taps: mailbox.taps().map(|((pid, _), _)| pid).collect(),
        };
        let descriptors: Vec<Descriptor> = mailboxes.iter().map(describe).collect();
        let sum = |part: fn(&Descriptor) -> usize| descriptors.iter().map(part).sum::<usize>();
        let (profile, total_capacity, bytes_used) =
            (mailboxes.profile(), sum(|it| it.capacity), sum(|it| it.bytes_used));
        let mut stats = MailboxStats {
            max_descriptors: mailboxes.limit(),
            active_descriptors: descriptors.len(),
            free_descriptors: mailboxes.limit().saturating_sub(descriptors.len()),
            total_capacity,
            bytes_used,
            bytes_available: total_capacity.saturating_sub(bytes_used),
            queue_depth: sum(|it| it.queue_depth),
            handles_total: mailboxes.handles().len(),
            handles_per_pid: Default::default(),
            handle_limit_per_pid: profile.max_handles_per_task,
            tap_rate_limit: profile.tap_copies_per_second,
            descriptor_pool_exhausted: descriptors.len() >= mailboxes.limit(),
            tap_count: sum(|it| it.taps.len()),
            tap_queue_depth: mailboxes
                .iter()
                .flat_map(Mailbox::taps)
                .map(|(_, copies)| copies.messages().len())
                .sum(),
            waiter_count: sum(|it| it.waiters.len()),
            fanout_descriptors: mailboxes.iter().filter(|mailbox| mailbox.is_fanout()).count(),
        };
        for (pid, _) in mailboxes.handles().keys() {
            *stats.handles_per_pid.entry(pid.to_string()).or_default() += 1;
        }
        Ok(SnapshotReply { descriptors, stats })
    }
}

impl Serve<ListChannels> for HsxTarget {
    fn serve(&mut self, ListChannels { pid }: ListChannels) -> Result<ChannelsReply> {
        self.task(pid)?;
        let own =
            self.executive.mailboxes().iter().filter(|mailbox| mailbox.address.owner == Some(pid));
        let describe = |mailbox: &Mailbox| Channel {
            descriptor_id: mailbox.id,
            target: mailbox.address.to_string(),
            name: mailbox.address.name.clone(),
            namespace: mailbox.address.namespace as u8,
            mode_mask: mailbox.mode,
            capacity: mailbox.capacity.into(),
            bytes_used: mailbox.queue.bytes_used(),
            queue_depth: mailbox.queue.messages().len(),
            subscriber_count: mailbox.is_fanout().then(|| mailbox.reader_count()),
        };
        Ok(ChannelsReply { channels: Channels { pid, channels: own.map(describe).collect() } })
    }
}

impl Serve<Listen> for HsxTarget {
    fn serve(&mut self, Listen { pid, limit, max_len }: Listen) -> Result<ListenReply> {
        let mut messages = Vec::new();
        for pid in self.one_or_all(pid)? {
            let Some(output) = self.mailbox_named("svc:stdio.out", pid) else { continue };
            let (mailbox, target, depth) =
                (output.id, output.address.to_string(), output.queue.messages().len());
            for _ in 0..limit.unwrap_or(5).min(depth) {
                let Ok(Answer::Message(message)) =
                    self.apply(Input::Mailbox(HOST, MailboxCall::Take { mailbox }))
                else {
                    break;
                };
                messages.push(Heard { target: target.clone(), message: taken(&message, max_len) });
            }
        }
        Ok(ListenReply { messages })
    }
}

impl Serve<SendMessage> for HsxTarget {
    fn serve(
        &mut self,
        SendMessage { pid, data, data_hex, channel }: SendMessage,
    ) -> Result<SendReply> {
        let message = Message::new(HOST, &payload("send", data, data_hex)?);
        self.task(pid)?;
        let target = channel.unwrap_or(format!("svc:stdio.in@{pid}"));
        self.send_for_host(pid, MailboxCall::Post { target, message })
    }
}

impl Serve<MailboxSend> for HsxTarget {
    fn serve(
        &mut self,
        MailboxSend { pid, handle, target, data, data_hex, flags, channel }: MailboxSend,
    ) -> Result<SendReply> {
        let (pid, flags, channel) = (pid.unwrap_or(HOST), flags.unwrap_or(0), channel.unwrap_or(0));
        let message = Message {
            flags,
            channel,
            ..Message::new(pid, &payload("mailbox_send", data, data_hex)?)
        };
        let call = match (handle, target) {
            (Some(handle), _) => MailboxCall::Send { handle, message },
            (_, Some(target)) => MailboxCall::Post { target, message },
            _ => {
                return Err(ErrorCode::InvalidArgument
                    .because("mailbox_send requires 'handle' or 'target'"));
            }
        };
        self.send_for_host(pid, call)
    }
}

impl Serve<MailboxOpen> for HsxTarget {
    fn serve(&mut self, MailboxOpen { pid, target }: MailboxOpen) -> Result<OpenReply> {
        let answer = self
            .call_mailbox(pid, MailboxCall::Open { target: target.clone() })?
            .map_err(failed)?;
        let Answer::Opened(handle) = answer else { unreachable!("an open is answered as one") };
        Ok(OpenReply { mbx_status: 0, handle, target, pid: pid.unwrap_or(HOST) })
    }
}

impl Serve<MailboxBind> for HsxTarget {
    fn serve(
        &mut self,
        MailboxBind { pid, target, capacity, mode }: MailboxBind,
    ) -> Result<BindReply> {
        let call = MailboxCall::Bind {
            target: target.clone(),
            capacity: capacity.unwrap_or(0),
            mode: mode.unwrap_or(0),
        };
        self.call_mailbox(pid, call)?.map_err(failed)?;
        let bound = self
            .mailbox_named(&target, pid.unwrap_or(HOST))
            .ok_or_else(|| failed(Failure::Invalid))?;
        Ok(BindReply {
            mbx_status: 0,
            descriptor: bound.id,
            capacity: bound.capacity,
            mode: bound.mode,
        })
    }
}

impl Serve<MailboxReceive> for HsxTarget {
    fn serve(
        &mut self,
        MailboxReceive { pid, handle, max_len }: MailboxReceive,
    ) -> Result<ReceiveReply> {
        match self.call_mailbox(pid, MailboxCall::Receive { handle })? {
            Ok(Answer::Message(message)) => {
                Ok(ReceiveReply { mbx_status: 0, message: taken(&message, max_len) })
            }
            Ok(_) | Err(Failure::NoData) => {
                Ok(ReceiveReply { mbx_status: Failure::NoData as u8, ..Default::default() })
            }
            Err(failure) => Err(failed(failure)),
        }
    }
}

impl Serve<MailboxPeek> for HsxTarget {
    fn serve(&mut self, MailboxPeek { pid, handle }: MailboxPeek) -> Result<PeekReply> {
        let pid = pid.unwrap_or(HOST);
        let mailbox = self.mailbox_behind(pid, handle)?;
        let info = Waiting {
            depth: mailbox.queue.messages().len(),
            bytes_used: mailbox.queue.bytes_used(),
            capacity: mailbox.capacity,
            next_len: mailbox.next_for((pid, handle)).map_or(0, |message| message.payload.len()),
            head_seq: mailbox.queue.head(),
            next_seq: mailbox.queue.end(),
            mode_mask: mailbox.mode,
        };
        Ok(PeekReply { info })
    }
}

impl Serve<MailboxTap> for HsxTarget {
    fn serve(&mut self, MailboxTap { pid, handle, enable }: MailboxTap) -> Result<StatusReply> {
        self.call_mailbox(pid, MailboxCall::Tap { handle, on: enable.unwrap_or(true) })?
            .map_err(failed)?;
        Ok(StatusReply { mbx_status: 0 })
    }
}

impl Serve<MailboxClose> for HsxTarget {
    fn serve(&mut self, MailboxClose { pid, handle }: MailboxClose) -> Result<StatusReply> {
        self.call_mailbox(pid, MailboxCall::Close { handle })?.map_err(failed)?;
        Ok(StatusReply { mbx_status: 0 })
    }
}
