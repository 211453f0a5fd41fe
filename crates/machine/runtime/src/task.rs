//! A task: one running copy of an image.

use std::sync::Arc;

use hsx_image::Image;
use hsx_image::isa::{Instruction, Opcode, Reg};
use hsx_image::metadata::Oid;
use serde::{Deserialize, Serialize};

use crate::cpu::{Cpu, Fault, Memory, Registers};
use crate::fast::{Blocks, QuietRun, UndoLog};
use crate::mailbox::{Handle, MailboxId};
use crate::scratch::Scratch;
use crate::{Micros, Moment, Monitor, Pid};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Task {
    pub pid: Pid,
    pub name: String,
    /// The number of the input that loaded it. Unlike its pid, no other task of the run has had it.
    pub loaded_by: u64,
    /// A snapshot keeps this and the memory apart, to share them with other snapshots.
    #[serde(skip)]
    pub image: Arc<Image>,
    pub cpu: Cpu,
    #[serde(skip)]
    pub memory: Box<Memory>,
    pub state: TaskState,
    /// Held by the host. A paused task's wait can still end.
    pub paused: bool,
    /// A lower number gets more turns.
    pub priority: u8,
    /// Instructions in a turn.
    pub quantum: u32,
    /// The first SP.
    pub stack_top: u32,
    /// Its place in the memory of an existing node, from 0.
    pub slot: u32,
    pub tally: Tally,
    pub last_received: Option<Receipt>,
    /// Changes to it that retired no instruction, bar the host's writes to its memory.
    pub(crate) upheavals: u64,
    /// Command handlers that are running, innermost last.
    pub(crate) handlers: Vec<HandlerCall>,
    #[serde(skip)]
    pub(crate) blocks: Scratch<Blocks>,
}

/// Where a message came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub sender: Pid,
    pub sent: Moment,
}

/// How often a task has done each of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Sleeps, and receives that had to wait.
    pub blocks: u64,
    pub wakes: u64,
    pub timeouts: u64,
    pub sends: u64,
    pub receives: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskState {
    Ready,
    Sleeping { until: Micros },
    Receiving(Receive),
    Ended(Ending),
}

/// A receive that has to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receive {
    pub mailbox: MailboxId,
    pub handle: Handle,
    pub timeout_ms: u16,
    pub deadline: Option<Micros>,
    pub(crate) buffer: u16,
    pub max_length: u16,
    /// Where the info block goes; 0 for nowhere.
    pub(crate) info: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// By a RET at depth 0.
    Returned,
    /// By the exit service.
    Exited,
    /// `at` is the address of the instruction, which the PC may have passed.
    Faulted { fault: Fault, at: u32 },
}

/// What to put back when a command's handler returns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HandlerCall {
    pub oid: Oid,
    pub regs: Registers,
    pub flags: u8,
    pub sp: u32,
    pub pc: u32,
    /// The call depth that the handler's RET restores.
    pub depth: u64,
    /// For an asynchronous call: the handle that its result is posted to.
    pub reply: Option<Handle>,
}

impl Task {
    pub fn is_runnable(&self) -> bool {
        self.state == TaskState::Ready && !self.paused
    }

    /// It rises with each change to the registers or the memory, except by [`crate::Input::WriteMemory`].
    pub fn version(&self) -> u64 {
        self.cpu.steps + self.upheavals
    }

    /// R0, if it has ended without a fault.
    pub fn exit_code(&self) -> Option<u32> {
        matches!(self.state, TaskState::Ended(Ending::Returned | Ending::Exited))
            .then_some(self.cpu.regs[Reg::R0])
    }

    /// When its wait ends at the latest.
    pub fn deadline(&self) -> Option<Micros> {
        match self.state {
            TaskState::Sleeping { until } => Some(until),
            TaskState::Receiving(receive) => receive.deadline,
            TaskState::Ready | TaskState::Ended(_) => None,
        }
    }

    /// Runs the next instruction if it is sure to be quiet, and tells whether it did.
    #[inline]
    pub(crate) fn step_quietly(&mut self, monitor: &impl Monitor) -> bool {
        let Ok(instruction) = Instruction::fetch(&self.image.code, self.cpu.pc) else {
            return false;
        };
        !matches!(instruction.opcode, Opcode::Svc | Opcode::Brk | Opcode::Ret)
            && !monitor.traps(self.pid).is_some_and(|traps| traps.may_catch(self.cpu.pc))
            && self.cpu.execute(instruction, &mut self.memory).is_ok()
    }

    /// Shows `monitor` each instruction and runs it, up to `budget` or to one that may not be quiet,
    /// which it has then been shown. Gives the number that have run.
    pub(crate) fn run_counted(&mut self, budget: u64, monitor: &mut impl Monitor) -> u64 {
        let runs_quietly = |_: &u64| {
            let _ = monitor.before(self);
            let Ok(instruction) = Instruction::fetch(&self.image.code, self.cpu.pc) else {
                return false;
            };
            let is_plain_return = self.handlers.is_empty() && self.cpu.calls.depth() > 0;
            !matches!(instruction.opcode, Opcode::Svc | Opcode::Brk)
                && (instruction.opcode != Opcode::Ret || is_plain_return)
                && self.cpu.execute(instruction, &mut self.memory).is_ok()
        };
        (0..budget).take_while(runs_quietly).count() as u64
    }

    /// Runs up to `budget` instructions on the fast path, and gives their number.
    pub(crate) fn run_quietly(
        &mut self,
        budget: u64,
        monitor: &impl Monitor,
        undo: Option<&mut UndoLog>,
    ) -> u64 {
        let pid = self.pid;
        let run = QuietRun {
            code: &self.image.code,
            blocks: &mut self.blocks,
            cpu: &mut self.cpu,
            memory: &mut self.memory,
            traps: monitor.traps(pid),
            return_floor: self.handlers.last().map_or(0, |handler| handler.depth + 1),
            is_concerned: &|cpu: &Cpu, memory: &Memory| monitor.is_concerned(pid, cpu, memory),
        };
        run.run(budget, undo)
    }
}
