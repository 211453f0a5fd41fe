//! Tasks, mailboxes, values and commands, as clients see them.

use hsx_engine::ExecutivePart;
use hsx_image::half;
use hsx_image::metadata::{command_flags, flag_names, mailbox_mode, value_flags};
use hsx_protocol::*;
use hsx_runtime::{Answer, Ending, Input, Micros};

use super::HsxTarget;
use crate::run::mailbox_name;

/// How many of a mailbox's oldest messages a listing carries.
const MESSAGES_SHOWN: usize = 32;

fn names(bits: impl Into<u16>, known: &[(&'static str, u16)]) -> Vec<String> {
    flag_names(bits.into(), known).into_iter().map(str::to_owned).collect()
}

fn half_text(bits: u16) -> String {
    half::to_shortest_f64(bits).to_string()
}

impl HsxTarget {
    pub(super) fn describe_task(&self, pid: Pid) -> Result<Task> {
        use hsx_runtime::TaskState::*;
        let (task, debugged) = self.task(pid)?;
        let remaining_ms = |deadline: Micros| deadline.saturating_sub(self.now()).div_ceil(1000);
        let state = match &task.state {
            Ready => TaskState::Ready,
            Sleeping { until } => TaskState::Sleeping { remaining_ms: remaining_ms(*until) },
            Receiving(receive) => TaskState::Waiting {
                mailbox: mailbox_name(&self.executive, receive.mailbox),
                remaining_ms: receive.deadline.map(remaining_ms),
            },
            Ended(Ending::Faulted { fault, .. }) => {
                TaskState::Faulted { fault: fault.name().into() }
            }
            Ended(_) => TaskState::Returned { exit_code: task.exit_code().unwrap_or(0) },
        };
        Ok(Task {
            leader: None,
            pid,
            name: task.name.clone(),
            program: debugged.info.path.to_string_lossy().into_owned(),
            state,
            place: debugged.place(task),
            is_stopped: self.is_stopped(task),
            steps: Some(task.cpu.steps),
            priority: Some(task.priority),
            quantum: Some(task.quantum),
        })
    }
}

impl ExecutivePart for HsxTarget {
    fn mailboxes(&self) -> Vec<Mailbox> {
        let message = |message: &hsx_runtime::mailbox::Message| Message {
            sender: message.sender,
            flags: message.flags,
            channel: message.channel,
            data: message.payload.to_vec(),
        };
        let mailbox = |mailbox: &hsx_runtime::mailbox::Mailbox| Mailbox {
            id: mailbox.id,
            target: mailbox.address.to_string(),
            built_in: mailbox.address.is_built_in(),
            capacity: mailbox.capacity.into(),
            bytes_used: mailbox.queue.bytes_used(),
            mode: names(mailbox.mode, mailbox_mode::NAMES),
            waiters: mailbox.waiters.clone(),
            taps: mailbox.taps().count(),
            depth: mailbox.queue.messages().len(),
            messages: mailbox.queue.messages().take(MESSAGES_SHOWN).map(message).collect(),
            sent: mailbox.queue.end(),
            recent: mailbox.recent.messages().map(message).collect(),
        };
        self.executive.mailboxes().iter().map(mailbox).collect()
    }

    fn send(&mut self, pid: Pid, target: String, payload: Vec<u8>) -> Result<()> {
        self.task(pid)?;
        self.apply(Input::Send { context: pid, target, payload }).map(drop)
    }

    fn values(&self) -> Vec<PublishedValue> {
        let describe = |value: &hsx_runtime::registry::Value| {
            let declared = value.declared.clone();
            let flags = names(declared.flags, value_flags::NAMES);
            PublishedValue {
                entry: Entry {
                    oid: declared.oid,
                    name: declared.name,
                    group_name: declared.group_name,
                    owner: value.owner,
                    flags,
                },
                value: half_text(value.bits),
                unit: declared.unit,
                range: value.range().map(|_| (half_text(declared.min), half_text(declared.max))),
            }
        };
        self.executive.registry().values().iter().map(describe).collect()
    }

    fn set_value(&mut self, oid: Oid, value: f64) -> Result<()> {
        self.apply(Input::SetValue { oid, bits: half::from_f64(value) }).map(drop)
    }

    fn commands(&self) -> Vec<PublishedCommand> {
        let describe = |command: &hsx_runtime::registry::Command| {
            let declared = command.declared.clone();
            let flags = names(declared.flags, command_flags::NAMES);
            let symbol =
                |pc| self.debugged.get(&command.owner).and_then(|owner| owner.info.code_symbol(pc));
            PublishedCommand {
                entry: Entry {
                    oid: declared.oid,
                    name: declared.name,
                    group_name: declared.group_name,
                    owner: command.owner,
                    flags,
                },
                help: declared.help,
                handler: command
                    .handler
                    .map(|pc| symbol(pc).unwrap_or_else(|| format!("{pc:#06x}"))),
            }
        };
        self.executive.registry().commands().iter().map(describe).collect()
    }

    fn call_command(&mut self, oid: Oid) -> Result<CommandOutcome> {
        let answer = self.write(Input::CallCommand(oid))?;
        Ok(CommandOutcome {
            result: if let Answer::Called(result) = answer { result } else { None },
        })
    }

    fn schedule(&mut self, pid: Pid, priority: Option<u8>, quantum: Option<u32>) -> Result<Task> {
        let (task, _) = self.task(pid)?;
        let (priority, quantum) =
            (priority.unwrap_or(task.priority), quantum.unwrap_or(task.quantum));
        self.apply(Input::Schedule { pid, priority, quantum })?;
        self.describe_task(pid)
    }
}
