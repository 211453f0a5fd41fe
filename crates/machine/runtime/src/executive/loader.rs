//! Creating tasks and killing them.

use std::sync::Arc;

use hsx_image::{DATA_BASE, Image};
use serde::{Deserialize, Serialize};

use super::{Answer, Executive, Refusal, Turn};
use crate::cpu::{Cpu, Memory};
use crate::mailbox::Failure;
use crate::{Pid, Report, Task, TaskState};

/// Each task holds 64 KiB of data, so this bounds an executive to a few hundred MiB.
pub const MAX_TASKS: usize = 4096;

const DEFAULT_PRIORITY: u8 = 10;
const NAME_CHARACTERS: usize = 31;
const STANDALONE_STACK_TOP: u32 = 0x8000;
const FIRST_STACK_TOP: u32 = 0xFFFC;
const STACK_BYTES: u32 = 0x1000;
/// Below these slots' stacks, existing nodes keep the register windows.
const SLOTS_WITH_OWN_STACK: u32 = 14;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slots {
    taken: u32,
    freed: Vec<u32>,
}

impl Slots {
    pub(super) fn is_consistent(&self) -> bool {
        self.taken as usize <= MAX_TASKS
    }

    fn take(&mut self) -> u32 {
        self.freed.pop().unwrap_or_else(|| {
            self.taken += 1;
            self.taken - 1
        })
    }
}

/// Spaces are private, so a slot whose stack would cover the data can use slot 0's addresses.
fn stack_top(slot: u32, image: &Image) -> u32 {
    if slot >= SLOTS_WITH_OWN_STACK {
        return FIRST_STACK_TOP;
    }
    let top = FIRST_STACK_TOP - STACK_BYTES * slot;
    let covers_data = top > DATA_BASE && top - STACK_BYTES < DATA_BASE + image.data.len() as u32;
    if covers_data { FIRST_STACK_TOP } else { top }
}

impl Executive {
    /// Without a `pid` it takes the next.
    pub(super) fn load(
        &mut self,
        image: Arc<Image>,
        fallback_name: &str,
        pid: Option<Pid>,
    ) -> Result<Answer, Refusal> {
        let standalone = self.config.standalone;
        if self.tasks.len() >= if standalone { 1 } else { MAX_TASKS } {
            return Err(Refusal::TooManyTasks);
        }
        let name = self.name_for(&image, fallback_name, None)?;
        let pid = if standalone { 0 } else { pid.unwrap_or(self.last_pid + 1) };
        let unbound = if standalone { Vec::new() } else { self.publish(pid, &image)? };

        let slot = self.slots.take();
        let stack_top = if standalone { STANDALONE_STACK_TOP } else { stack_top(slot, &image) };
        let stack_limit = match (standalone, image.guards_data) {
            (false, _) => stack_top - STACK_BYTES,
            (true, true) => hsx_image::DATA_BASE + image.data.len() as u32,
            (true, false) => 0,
        };
        let task = Task {
            pid,
            name,
            loaded_by: self.inputs,
            cpu: Cpu { pc: image.entry, sp: stack_top, stack_limit, ..Cpu::default() },
            memory: Memory::with_data(&image.data),
            image,
            state: TaskState::Ready,
            paused: false,
            priority: DEFAULT_PRIORITY,
            quantum: 1,
            stack_top,
            slot,
            handlers: Vec::new(),
            tally: Default::default(),
            last_received: None,
            upheavals: 0,
            blocks: Default::default(),
        };
        self.tasks.insert(self.tasks.partition_point(|other| other.pid < pid), task);
        self.last_pid = self.last_pid.max(pid);
        self.turn = Turn::of(pid);
        Ok(Answer::Loaded { pid, unbound })
    }

    pub(super) fn reload(
        &mut self,
        pid: Pid,
        image: Arc<Image>,
        fallback_name: &str,
        keeps_pid: bool,
    ) -> Result<Answer, Refusal> {
        // All that could refuse the load is tried before the kill.
        self.name_for(&image, fallback_name, Some(pid))?;
        let mut registry = self.registry.clone();
        registry.release(pid);
        registry.declare(pid, &image).map_err(|(entry, why)| Refusal::Declaration(entry, why))?;
        self.kill(pid)?;
        self.load(image, fallback_name, keeps_pid.then_some(pid))
    }

    fn name_for(
        &self,
        image: &Image,
        fallback: &str,
        replaced: Option<Pid>,
    ) -> Result<String, Refusal> {
        let base = if image.app_name.is_empty() { fallback } else { &image.app_name };
        let base: String = base.chars().take(NAME_CHARACTERS).collect();
        let others = || self.tasks.iter().filter(|task| Some(task.pid) != replaced);
        let suffixes = || others().filter_map(|task| task.name.strip_prefix(&base));
        if !suffixes().any(str::is_empty) {
            return Ok(base);
        }
        if image.single_instance {
            return Err(Refusal::AppExists(base));
        }
        let mut is_taken = vec![false; self.tasks.len()];
        for number in
            suffixes().filter_map(|suffix| suffix.strip_prefix("_#")?.parse::<usize>().ok())
        {
            is_taken.get_mut(number).into_iter().for_each(|taken| *taken = true);
        }
        Ok(format!("{base}_#{}", is_taken.iter().take_while(|&&taken| taken).count()))
    }

    /// Registers what the image declares, and gives the mailboxes that could not be bound.
    fn publish(&mut self, pid: Pid, image: &Image) -> Result<Vec<(String, Failure)>, Refusal> {
        self.registry
            .declare(pid, image)
            .map_err(|(entry, why)| Refusal::Declaration(entry, why))?;
        self.mailboxes.admit(pid);
        for value in &image.metadata.values {
            self.report(pid, || Report::ValueRegistered(value.oid, None));
        }
        for command in &image.metadata.commands {
            self.report(pid, || Report::CommandRegistered(command.oid, None));
        }
        let failures = image.metadata.mailboxes.iter().filter_map(|declared| {
            let owner = declared.owner_pid.unwrap_or(pid);
            let bound =
                self.mailboxes.bind(owner, &declared.target, declared.capacity, declared.mode);
            Some((declared.target.clone(), bound.err()?))
        });
        Ok(failures.collect())
    }

    pub(super) fn kill(&mut self, pid: Pid) -> Result<(), Refusal> {
        let index = self.index_of(pid).ok_or(Refusal::UnknownPid(pid))?;
        self.leave_waiting_list(index);
        let task = self.tasks.remove(index);
        self.slots.freed.push(task.slot);
        if self.tasks.is_empty() {
            self.slots = Slots::default();
        }
        self.registry.release(pid);
        for stranded in self.mailboxes.release(pid) {
            if let Some(index) = self.index_of(stranded) {
                self.end_receive(index, Err(Failure::InvalidHandle));
            }
        }
        Ok(())
    }
}
