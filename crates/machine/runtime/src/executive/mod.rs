//! The executive: all tasks, all that they share, and the only two ways to change either.

mod handlers;
mod input;
mod loader;
mod mail;
mod rounds;
mod scheduler;
mod waits;

use std::collections::VecDeque;

use hsx_image::SPACE_BYTES;
use serde::{Deserialize, Serialize};

use crate::cpu::Access;
use crate::files::Files;
use crate::mailbox::{Mailboxes, Profile};
use crate::registry::Registry;
use crate::scratch::Scratch;
use crate::timeline::MAX_COUNT;
use crate::{Micros, Pid, Report, Tally, Task};
pub use input::{Answer, Input, LoggedInput, Redirection, Refusal, Register};
pub use loader::MAX_TASKS;
use loader::Slots;
pub use mail::MailboxCall;
pub use scheduler::Halt;
use scheduler::{Rotation, Turn};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Config {
    /// One task with pid 0 and SP 0x8000, without stdio mailboxes, waiting receives, values or
    /// commands.
    pub standalone: bool,
    /// Whether the sin, cos and exp services exist.
    pub libm: bool,
    pub mailbox_profile: Profile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    /// The UART.
    Console,
    Stdout,
    Stderr,
}

/// Something that a task did to the world outside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Output { pid: Pid, stream: Stream, bytes: Vec<u8> },
    CanFrame { pid: Pid, id: u16, data: Vec<u8> },
    Report { pid: Pid, report: Report },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Executive {
    pub(crate) config: Config,
    /// In load order, which is pid order.
    pub(crate) tasks: Vec<Task>,
    pub(crate) mailboxes: Mailboxes,
    pub(crate) registry: Registry,
    pub(crate) files: Files,
    pub(crate) now: Micros,
    position: u64,
    /// How many have been applied.
    inputs: u64,
    turn: Turn,
    /// The tasks that may run, in order, if the host has chosen some.
    only: Option<Vec<Pid>>,
    last_pid: Pid,
    slots: Slots,
    #[serde(skip)]
    pub(crate) work: Scratch<Work>,
}

/// Names one state of a run: each instruction and each input leads to a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    pub position: u64,
    pub inputs: u64,
}

#[derive(Default)]
pub(crate) struct Work {
    effects: Vec<Effect>,
    effect_bytes: usize,
    /// Since a handler of the host's began.
    output_bytes: usize,
    /// What [`crate::Monitor::after`] has yet to be told.
    pub notices: VecDeque<(Pid, Option<Access>)>,
    /// Set while the host runs a command's handler, when nothing else runs and time stands still.
    pub must_not_wait: bool,
    pub is_reporting: bool,
    /// The position of the last checkpoint that it has passed.
    pub checked_at: u64,
    /// Roughly what the work since then has cost beyond its quiet instructions, in such instructions.
    pub toil: u64,
    is_applying: bool,
    last_run: Option<Pid>,
    rotation: Rotation,
    log: Option<Vec<LoggedInput>>,
}

impl Executive {
    pub fn new(config: Config) -> Self {
        Self { config, mailboxes: Mailboxes::new(config.mailbox_profile), ..Self::default() }
    }

    /// In load order. A task that has ended stays until it is killed.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn task(&self, pid: Pid) -> Option<&Task> {
        self.index_of(pid).map(|index| &self.tasks[index])
    }

    pub fn mailboxes(&self) -> &Mailboxes {
        &self.mailboxes
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn now(&self) -> Micros {
        self.now
    }

    pub fn config(&self) -> Config {
        self.config
    }

    pub fn moment(&self) -> Moment {
        Moment { position: self.position, inputs: self.inputs }
    }

    /// The one before the instruction or the input that is under way.
    fn moment_before(&self) -> Moment {
        let is_input = u64::from(self.work.is_applying);
        Moment { position: self.position - (1 - is_input), inputs: self.inputs - is_input }
    }

    /// Whether running it cannot go wrong, which a state that was read from a file has to show.
    pub(crate) fn is_consistent(&self) -> bool {
        let is_sound = |task: &Task| {
            let Tally { blocks, wakes, timeouts, sends, receives } = task.tally;
            task.quantum > 0
                && task.cpu.sp as usize <= SPACE_BYTES
                && task.handlers.iter().all(|handler| handler.depth < MAX_COUNT)
                && [task.cpu.steps, task.upheavals, blocks, wakes, timeouts, sends, receives]
                    .iter()
                    .all(|&count| count < MAX_COUNT)
        };
        self.tasks.len() <= MAX_TASKS
            && self.tasks.is_sorted_by(|one, next| one.pid < next.pid)
            && self.tasks.iter().all(|task| is_sound(task) && task.pid <= self.last_pid)
            && self.last_pid < Pid::MAX / 2
            && [self.position, self.inputs, self.now].iter().all(|&count| count < MAX_COUNT)
            && self.slots.is_consistent()
            && self.mailboxes.is_consistent()
            && self.files.is_consistent()
    }

    /// Instructions that tasks have begun. Unlike a step count it includes faults and final RETs,
    /// so no two states of a run share a position without an input between them.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// What tasks have done to the world outside since the last call, in order.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.work.effect_bytes = 0;
        std::mem::take(&mut self.work.effects)
    }

    /// Whether the effects include a [`Report`] of what tasks do among themselves.
    pub fn set_reporting(&mut self, is_reporting: bool) {
        self.work.is_reporting = is_reporting;
    }

    /// The tasks that [`Input::RunOnly`] has chosen.
    pub fn only(&self) -> Option<&[Pid]> {
        self.only.as_deref()
    }

    /// The task that began the last instruction.
    pub fn last_run(&self) -> Option<Pid> {
        self.work.last_run
    }

    pub(crate) fn emit(&mut self, effect: Effect) {
        self.work.effect_bytes += size_of::<Effect>();
        if let Effect::Output { bytes, .. } | Effect::CanFrame { data: bytes, .. } = &effect {
            self.work.effect_bytes += bytes.len();
            self.work.output_bytes = self.work.output_bytes.saturating_add(bytes.len());
        }
        self.work.effects.push(effect);
    }

    #[inline]
    pub(crate) fn report(&mut self, pid: Pid, report: impl FnOnce() -> Report) {
        if self.work.is_reporting {
            self.emit(Effect::Report { pid, report: report() });
        }
    }

    pub(crate) fn index_of(&self, pid: Pid) -> Option<usize> {
        self.tasks.binary_search_by_key(&pid, |task| task.pid).ok()
    }
}
