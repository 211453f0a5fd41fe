//! The one door through which the outside world reaches the executive.

use std::sync::Arc;

use hsx_image::isa::Reg;
use hsx_image::metadata::Oid;
use hsx_image::{Image, SPACE_BYTES, half};

use super::{Executive, MAX_TASKS};
use crate::mailbox::{self, Message};
use crate::{Ending, Micros, Pid, Task, TaskState, registry};

/// The sender of the host's messages.
const HOST: Pid = 0;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// `name` serves if the image has no app name.
    Load {
        image: Arc<Image>,
        name: String,
    },
    Kill(Pid),
    /// Moves virtual time forward to this instant, ending the waits that are due.
    Clock(Micros),
    SetPaused {
        pid: Pid,
        paused: bool,
    },
    /// Lets only this task run, or all again.
    RunOnly(Option<Pid>),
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
    WriteMemory {
        pid: Pid,
        address: u16,
        bytes: Vec<u8>,
    },
    /// A target without an owner is read as the task `context` would read it.
    Send {
        context: Pid,
        target: String,
        payload: Vec<u8>,
    },
    /// Sets a value as its owner would, but within its declared range.
    SetValue {
        oid: Oid,
        bits: u16,
    },
    /// Runs a command's handler at once, and puts the owner's processor back as it was.
    CallCommand(Oid),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    #[error("its range is {0}..{1}")]
    OutOfRange(String, String),
    #[error(transparent)]
    Mailbox(#[from] mailbox::Failure),
    #[error(transparent)]
    Registry(#[from] registry::Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoggedInput {
    /// The [`Executive::position`] at which it came.
    pub position: u64,
    pub input: Input,
}

impl Executive {
    /// Starts logging inputs. The clone that it gives, run to each logged position and given that
    /// input, goes through the same states as this executive.
    pub fn start_log(&mut self) -> Self {
        self.work.log = Some(Vec::new());
        self.clone()
    }

    pub fn log(&self) -> &[LoggedInput] {
        self.work.log.as_deref().unwrap_or_default()
    }

    pub fn apply(&mut self, input: Input) -> Result<Answer, Refusal> {
        let position = self.position;
        // Refused inputs too: a send that finds no room may still have created its mailbox.
        if let Some(log) = &mut self.work.log {
            log.push(LoggedInput { position, input: input.clone() });
        }
        if !matches!(input, Input::Clock(_)) {
            self.reschedule();
        }
        match input {
            Input::Load { image, name } => return self.load(image, &name),
            Input::CallCommand(oid) => return Ok(Answer::Called(self.call_for_host(oid)?)),
            Input::Kill(pid) => self.kill(pid)?,
            Input::Clock(now) => self.advance_clock(now),
            Input::SetPaused { pid, paused } => self.task_mut(pid)?.paused = paused,
            Input::RunOnly(only) => self.only = only,
            Input::Schedule { pid, priority, quantum } => {
                let task = self.task_mut(pid)?;
                (task.priority, task.quantum) = (priority, quantum.max(1));
            }
            Input::WriteRegister { pid, register, value } => {
                write_register(self.task_mut(pid)?, register, value)?;
            }
            Input::WriteMemory { pid, address, bytes } => {
                if usize::from(address) + bytes.len() > SPACE_BYTES {
                    return Err(Refusal::BeyondMemory("the write"));
                }
                self.task_mut(pid)?.memory.write(address, &bytes);
            }
            Input::Send { context, target, payload } => {
                let message = Message::new(HOST, &payload);
                let mailbox = self.mailboxes.post(context, &target, message, self.now)?;
                self.serve_waiters(mailbox);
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
            }
        }
        Ok(Answer::Done)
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
    Ok(())
}
