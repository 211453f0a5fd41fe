//! From the runtime's reports to version 1's events.

use hsx_image::metadata::Oid;
use hsx_protocol::v1::{self, State, StateDetails};
use hsx_protocol::{EventKind, Pid};
use hsx_runtime::mailbox::{Address, Failure, Handle, MailboxId, Message};
use hsx_runtime::{Receive, Report};

use super::registry::{FAILED, real};
use super::tasks::state_of;
use super::{HsxTarget, seconds};

fn transfer(descriptor: MailboxId, handle: Handle, message: &Message) -> v1::Transfer {
    let Message { flags, channel, sender: src_pid, .. } = *message;
    v1::Transfer {
        descriptor,
        handle,
        length: message.payload.len(),
        flags,
        channel,
        src_pid,
        status: None,
    }
}

impl HsxTarget {
    /// Tells the state that a task is in now.
    pub(in crate::target) fn announce_state(
        &mut self,
        pid: Pid,
        previous: Option<State>,
        reason: &str,
        details: Option<StateDetails>,
    ) {
        let state = self.executive.task(pid).map_or(State::Terminated, state_of);
        self.announce_change(pid, (previous, state), reason, details);
    }

    fn announce_change(
        &mut self,
        pid: Pid,
        (prev_state, new_state): (Option<State>, State),
        reason: &str,
        details: Option<StateDetails>,
    ) {
        let change =
            v1::StateChange { prev_state, new_state, reason: Some(reason.into()), details };
        self.events.push((Some(pid), EventKind::TaskState(change.into())));
    }

    /// A wait's end leaves a paused task paused.
    fn announce_waking(
        &mut self,
        pid: Pid,
        from: State,
        reason: &'static str,
        details: Option<StateDetails>,
    ) {
        self.shared.note_decision(if reason == "timeout" { reason } else { "wake" }, pid);
        if self.executive.task(pid).is_some_and(|task| !task.paused) {
            self.announce_change(pid, (Some(from), State::Running), reason, details);
        }
    }

    pub(in crate::target) fn announce_report(&mut self, pid: Pid, report: Report) {
        self.shared.unheard.spend();
        let mut emit = |kind: EventKind| self.events.push((Some(pid), kind));
        match report {
            Report::Sent { mailbox, handle, message } => {
                emit(EventKind::MailboxSend(transfer(mailbox, handle, &message)))
            }
            Report::Received { mailbox, handle, message } => {
                emit(EventKind::MailboxReceive(transfer(mailbox, handle, &message)))
            }
            Report::Waiting(Receive {
                mailbox: descriptor,
                handle,
                timeout_ms: timeout,
                deadline,
                ..
            }) => {
                let deadline = deadline.map(seconds);
                emit(EventKind::MailboxWait(v1::MailboxWait {
                    descriptor,
                    handle,
                    timeout,
                    deadline,
                }));
                let (descriptor, handle, timeout) = (Some(descriptor), Some(handle), Some(timeout));
                let details =
                    StateDetails { descriptor, handle, timeout, deadline, ..Default::default() };
                self.shared.note_decision("block", pid);
                self.announce_change(
                    pid,
                    (Some(State::Running), State::WaitingMbx),
                    "mailbox_wait",
                    Some(details),
                );
            }
            Report::WaitEnded { receive, outcome } => {
                self.announce_end_of_wait(pid, &receive, outcome)
            }
            Report::Sleeping { milliseconds: ms, until } => {
                emit(EventKind::SleepRequest(v1::Sleep { ms, deadline: seconds(until) }));
                let details = StateDetails {
                    sleep_pending: Some(true),
                    sleep_ms: Some(ms),
                    ..Default::default()
                };
                self.shared.note_decision("block", pid);
                self.announce_change(
                    pid,
                    (Some(State::Running), State::Sleeping),
                    "sleep",
                    Some(details),
                );
            }
            Report::Awoke => {
                emit(EventKind::SleepComplete(v1::Done {}));
                self.announce_waking(pid, State::Sleeping, "sleep_wake", None);
            }
            other => {
                let event =
                    self.mailbox_trouble(pid, &other).or_else(|| self.registry_event(pid, &other));
                let pid =
                    Some(pid).filter(|_| !matches!(event, Some(EventKind::MailboxBackpressure(_))));
                self.events.extend(event.map(|event| (pid, event)));
            }
        }
    }

    fn announce_end_of_wait(
        &mut self,
        pid: Pid,
        receive: &Receive,
        outcome: Result<Message, Failure>,
    ) {
        let (descriptor, handle) = (receive.mailbox, receive.handle);
        let ended = match &outcome {
            Ok(message) => {
                v1::Transfer { status: Some(0), ..transfer(descriptor, handle, message) }
            }
            Err(failure) => v1::Transfer {
                descriptor,
                handle,
                status: Some(*failure as u8),
                ..Default::default()
            },
        };
        let details = StateDetails {
            descriptor: Some(descriptor),
            status: ended.status,
            length: Some(ended.length),
            flags: Some(ended.flags),
            channel: Some(ended.channel),
            src_pid: Some(ended.src_pid),
            ..Default::default()
        };
        let (event, reason) = match outcome {
            Err(Failure::Timeout) => (EventKind::MailboxTimeout(ended), "timeout"),
            _ => (EventKind::MailboxWake(ended), "mailbox_wake"),
        };
        self.events.push((Some(pid), event));
        self.announce_waking(pid, State::WaitingMbx, reason, Some(details));
    }

    fn mailbox_trouble(&self, pid: Pid, report: &Report) -> Option<EventKind> {
        let mailboxes = self.executive.mailboxes();
        let profile = mailboxes.profile();
        Some(match *report {
            Report::Full { mailbox: descriptor, requested, bytes_used } => {
                let mailbox = mailboxes.get(descriptor)?;
                EventKind::MailboxBackpressure(v1::Backpressure {
                    descriptor,
                    policy: if mailbox.is_fanout() { "fanout_block" } else { "single" }.into(),
                    capacity: Some(mailbox.capacity),
                    bytes_used: Some(bytes_used),
                    requested: Some(requested),
                    ..Default::default()
                })
            }
            Report::TapLimited { mailbox: descriptor, tap: (tap_pid, tap_handle) } => {
                EventKind::MailboxBackpressure(v1::Backpressure {
                    descriptor,
                    policy: "tap_rate_limit".into(),
                    tap_pid: Some(tap_pid),
                    tap_handle: Some(tap_handle),
                    limit: profile.tap_copies_per_second,
                    ..Default::default()
                })
            }
            Report::Overrun { mailbox: descriptor, number, ref message, depth } => {
                EventKind::MailboxOverrun(v1::Overrun {
                    descriptor,
                    dropped_seq: number,
                    dropped_length: message.payload.len(),
                    dropped_flags: message.flags,
                    channel: message.channel,
                    reason: "fanout_drop".into(),
                    queue_depth: depth,
                })
            }
            Report::Exhausted { ref target } => {
                let address = Address::parse(target, pid)?;
                EventKind::MailboxExhausted(match mailboxes.find(&address) {
                    Some(_) => v1::Exhaustion {
                        reason: "handle_limit".into(),
                        handle_limit: Some(profile.max_handles_per_task),
                        handles: Some(
                            mailboxes.handles().range((pid, 0)..=(pid, Handle::MAX)).count(),
                        ),
                        ..Default::default()
                    },
                    None => v1::Exhaustion {
                        reason: "descriptor_pool_full".into(),
                        namespace: Some(address.namespace as u8),
                        name: Some(address.name),
                        owner: address.owner,
                        max_descriptors: Some(mailboxes.limit()),
                        ..Default::default()
                    },
                })
            }
            Report::MailboxCallFailed { function, failure } => {
                EventKind::MailboxError(v1::MailboxError {
                    r#fn: function,
                    error: failure.to_string(),
                    status: Some(failure as u8),
                })
            }
            _ => return None,
        })
    }

    fn registry_event(&self, caller_pid: Pid, report: &Report) -> Option<EventKind> {
        let registry = self.executive.registry();
        let about = |oid: Oid, owner_pid, flags, auth_level| v1::RegistryChange {
            oid,
            group_id: (oid >> 8) as u8,
            caller_pid,
            owner_pid,
            flags,
            auth_level,
            ..Default::default()
        };
        let registered = |entry, head: Option<u16>| v1::RegistryChange {
            desc_head: head.or(Some(u16::MAX)),
            ..entry
        };
        let value = |oid: Oid| {
            let value = registry.value(oid).ok()?;
            Some(v1::RegistryChange {
                value_id: Some(oid as u8),
                ..about(oid, value.owner, value.declared.flags, value.declared.auth)
            })
        };
        let command = |oid: Oid| {
            let command = registry.command(oid).ok()?;
            Some(v1::RegistryChange {
                cmd_id: Some(oid as u8),
                ..about(oid, command.owner, command.declared.flags, command.declared.auth)
            })
        };
        Some(match *report {
            Report::ValueRegistered(oid, head) => {
                EventKind::ValueRegistered(registered(value(oid)?, head))
            }
            Report::ValueChanged { oid, old, new } => EventKind::ValueChanged(v1::RegistryChange {
                old_value: real(old),
                new_value: real(new),
                old_f16: Some(old),
                new_f16: Some(new),
                ..value(oid)?
            }),
            Report::CommandRegistered(oid, head) => {
                EventKind::CommandRegistered(registered(command(oid)?, head))
            }
            Report::CommandInvoked(oid) => EventKind::CommandInvoked(command(oid)?),
            Report::CommandCompleted { oid, result, has_failed } => {
                let status = Some(if has_failed { FAILED } else { 0 });
                EventKind::CommandCompleted(v1::RegistryChange { status, result, ..command(oid)? })
            }
            _ => return None,
        })
    }
}
