//! The one door through which the outside world reaches the executive.

use std::collections::BTreeMap;
use std::sync::Arc;

use hsx_image::isa::Reg;
use hsx_image::metadata::Oid;
use hsx_image::{Image, SPACE_BYTES, half};
use serde::{Deserialize, Serialize};

use super::mail::HOST;
use super::{Executive, MAX_TASKS, MailboxCall};
use crate::cpu::Registers;
use crate::mailbox::{self, Message};
use crate::{Ending, Micros, Pid, Task, TaskState, registry};

/// An input costs about as much as this many quiet instructions.
const INPUT_TOIL: u64 = 256;

/// Recordings hold these under their names, so none may be renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    /// `name` serves if the image has no app name.
    Load {
        image: Arc<Image>,
        name: String,
    },
    /// Kills a task and loads an image in its place. If the image is refused, the task stays.
    Reload {
        pid: Pid,
        image: Arc<Image>,
        name: String,
        keeps_pid: bool,
    },
    Kill(Pid),
    /// Moves virtual time forward to this instant, ending the waits that are due.
    Clock(Micros),
    SetPaused {
        pid: Pid,
        paused: bool,
    },
    /// Lets only these tasks run, or all again.
    RunOnly(Option<Vec<Pid>>),
    Schedule {
        pid: Pid,
        priority: u8,
        quantum: u32,
    },
    /// Setting the PC of a faulted task lets it run again.
    WriteRegister {
        pid: Pid,
        register: Register,
        value: u32,
    },
    /// Ends any wait or fault, and lets the task go on elsewhere.
    Redirect(Pid, Box<Redirection>),
    WriteMemory {
        pid: Pid,
        address: u16,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// A target without an owner is read as the task `context` would read it.
    Send {
        context: Pid,
        target: String,
        #[serde(with = "serde_bytes")]
        payload: Vec<u8>,
    },
    Mailbox(Pid, MailboxCall),
    /// The halves that persistent values start with, by persistence key.
    RestoreValues(BTreeMap<u16, u16>),
    /// Sets a value as its owner would, but within its declared range. It is saved at once.
    SetValue {
        oid: Oid,
        bits: u16,
    },
    /// Runs a command's handler at once, and puts the owner's processor back as it was.
    CallCommand(Oid),
}

/// A processor's new state, in the frame that it is in or in a caller's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Redirection {
    /// The calls beyond this many count as returned.
    pub depth: u64,
    pub pc: u32,
    pub sp: u32,
    pub regs: Registers,
    pub flags: u8,
    /// Written from `sp` on.
    #[serde(with = "serde_bytes")]
    pub stack: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Register {
    General(Reg),
    Pc,
    Sp,
    Flags,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Done,
    /// A declared mailbox that cannot be bound does not fail the load.
    Loaded {
        pid: Pid,
        unbound: Vec<(String, mailbox::Failure)>,
    },
    Mailbox(mailbox::MailboxId),
    Opened(mailbox::Handle),
    Message(Message),
    /// The handler's R0, if the command has a handler.
    Called(Option<u32>),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("unknown pid {0}")]
    UnknownPid(Pid),
    #[error("an app named '{0}' is already loaded, and it allows only one instance")]
    AppExists(String),
    #[error("a standalone machine holds one task, and an executive {MAX_TASKS}")]
    TooManyTasks,
    #[error("{0} cannot be registered: {1}")]
    Declaration(String, registry::Failure),
    #[error("{0} does not fit in the 64 KiB of data memory")]
    BeyondMemory(&'static str),
    #[error("its handler {what} at {at:#06x}")]
    Handler { what: String, at: u32 },
    #[error("a command's handler is under way there, and has to return by itself")]
    InHandler,
    #[error("the task has no such frame")]
    NoFrame,
    #[error("its range is {0}..{1}")]
    OutOfRange(String, String),
    #[error(transparent)]
    Mailbox(#[from] mailbox::Failure),
    #[error(transparent)]
    Registry(#[from] registry::Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoggedInput {
    /// The [`Executive::position`] at which it came.
    pub position: u64,
    pub input: Input,
}

impl Executive {
    /// The inputs since the last call, which has switched their log on.
    pub fn take_log(&mut self) -> Vec<LoggedInput> {
        self.work.log.replace(Vec::new()).unwrap_or_default()
    }

    pub fn apply(&mut self, input: Input) -> Result<Answer, Refusal> {
        let position = self.position;
        // Refused inputs too: a send that finds no room may still have created its mailbox.
        if let Some(log) = &mut self.work.log {
            log.push(LoggedInput { position, input: input.clone() });
        }
        self.apply_unlogged(input)
    }

    pub(crate) fn apply_unlogged(&mut self, input: Input) -> Result<Answer, Refusal> {
        self.inputs += 1;
        self.work.toil += INPUT_TOIL + self.tasks.len() as u64;
        self.work.is_applying = true;
        let answer = self.perform(input);
        self.work.is_applying = false;
        answer
    }

    fn perform(&mut self, input: Input) -> Result<Answer, Refusal> {
        if !matches!(input, Input::Clock(_)) {
            self.reschedule();
        }
        match input {
            Input::Load { image, name } => return self.load(image, &name, None),
            Input::Reload { pid, image, name, keeps_pid } => {
                return self.reload(pid, image, &name, keeps_pid);
            }
            Input::Mailbox(pid, call) => return self.call_mailbox(pid, call),
            Input::RestoreValues(saved) => self.registry.restore(saved),
            Input::CallCommand(oid) => return Ok(Answer::Called(self.call_for_host(oid)?)),
            Input::Kill(pid) => self.kill(pid)?,
            Input::Clock(now) => self.advance_clock(now),
            Input::SetPaused { pid, paused } => self.task_mut(pid)?.paused = paused,
            Input::RunOnly(mut only) => {
                only.iter_mut().for_each(|pids| pids.sort_unstable());
                self.only = only;
            }
            Input::Schedule { pid, priority, quantum } => {
                let task = self.task_mut(pid)?;
                (task.priority, task.quantum) = (priority, quantum.max(1));
            }
            Input::WriteRegister { pid, register, value } => {
                write_register(self.task_mut(pid)?, register, value)?;
            }
            Input::Redirect(pid, to) => self.redirect(pid, *to)?,
            Input::WriteMemory { pid, address, bytes } => {
                if usize::from(address) + bytes.len() > SPACE_BYTES {
                    return Err(Refusal::BeyondMemory("the write"));
                }
                self.task_mut(pid)?.memory.write(address, &bytes);
            }
            Input::Send { context, target, payload } => {
                let message = Message::new(HOST, &payload);
                return Ok(Answer::Mailbox(self.post(context, &target, message)?));
            }
            Input::SetValue { oid, bits } => {
                let value = self.registry.value(oid)?;
                if value
                    .range()
                    .is_some_and(|(min, max)| !(min..=max).contains(&half::to_f64(bits)))
                {
                    let [min, max] = [value.declared.min, value.declared.max]
                        .map(|bits| half::to_shortest_f64(bits).to_string());
                    return Err(Refusal::OutOfRange(min, max));
                }
                self.set_value(value.owner, oid, bits)?;
                self.registry.save_now(oid);
            }
        }
        Ok(Answer::Done)
    }

    fn redirect(&mut self, pid: Pid, to: Redirection) -> Result<(), Refusal> {
        let index = self.index_of(pid).ok_or(Refusal::UnknownPid(pid))?;
        let task = &self.tasks[index];
        let calls = &task.cpu.calls;
        let dropped = calls.depth().checked_sub(to.depth);
        let dropped = dropped.filter(|&count| count <= calls.records().len() as u64);
        let dropped = dropped.filter(|_| task.exit_code().is_none()).ok_or(Refusal::NoFrame)?;
        if task.handlers.last().is_some_and(|handler| handler.depth >= to.depth) {
            return Err(Refusal::InHandler);
        }
        if to.sp as usize + to.stack.len() > SPACE_BYTES {
            return Err(Refusal::BeyondMemory("the stack"));
        }
        self.leave_waiting_list(index);
        self.set_state(index, TaskState::Ready);
        let Task { cpu, memory, .. } = &mut self.tasks[index];
        (0..dropped).for_each(|_| cpu.calls.pop());
        (cpu.pc, cpu.sp, cpu.regs, cpu.flags) = (to.pc, to.sp, to.regs, to.flags & 0xF);
        memory.write(to.sp as u16, &to.stack);
        Ok(())
    }

    fn task_mut(&mut self, pid: Pid) -> Result<&mut Task, Refusal> {
        let index = self.index_of(pid).ok_or(Refusal::UnknownPid(pid))?;
        Ok(&mut self.tasks[index])
    }
}

fn write_register(task: &mut Task, register: Register, value: u32) -> Result<(), Refusal> {
    match register {
        Register::General(register) => task.cpu.regs[register] = value,
        Register::Flags => task.cpu.flags = value as u8 & 0xF,
        Register::Sp if value as usize > SPACE_BYTES => return Err(Refusal::BeyondMemory("SP")),
        Register::Sp => task.cpu.move_sp(value),
        Register::Pc => {
            task.cpu.pc = value;
            if let TaskState::Ended(Ending::Faulted { .. }) = task.state {
                task.state = TaskState::Ready;
            }
        }
    }
    task.upheavals += 1;
    Ok(())
}
