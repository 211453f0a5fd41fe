//! How a debugger looks into a run without slowing it down.
//!
//! The fast path runs until it meets one of the monitor's [`Traps`], and declines that instruction.
//! The executive then runs it by itself, between [`Monitor::before`] and [`Monitor::after`].

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use hsx_image::SPACE_BYTES;

use crate::cpu::{Access, AccessKind, Cpu, Memory};
use crate::{Pid, Task};

pub trait Monitor {
    /// Whether it only counts: it is shown every instruction whatever its traps, never breaks before
    /// one, and needs no [`Monitor::after`] for a quiet one. That is several times quicker.
    const ONLY_COUNTS: bool = false;

    fn traps(&self, pid: Pid) -> Option<&Traps>;

    /// Whether a task that has reached a marked address must be shown to [`Monitor::before`].
    ///
    /// It may be asked about instructions that are then undone, so it must have no effects.
    fn is_concerned(&self, pid: Pid, cpu: &Cpu, memory: &Memory) -> bool;

    /// Called, in the task's turn, before each trapped instruction and before some others.
    /// After a break the instruction has not run, and the next run asks again.
    fn before(&mut self, task: &Task) -> ControlFlow<()>;

    /// Called after each such instruction and when a task's wait ends: once for each access to
    /// memory, or once without any.
    fn after(&mut self, task: &Task, access: Option<&Access>) -> ControlFlow<()>;
}

/// What one task may not do unseen.
#[derive(Clone, Debug, Default)]
pub struct Traps {
    /// Code addresses. Translated code is kept for as long as this is the same allocation.
    pub marks: Arc<BTreeSet<u32>>,
    pub memory: Option<WatchedMemory>,
    /// A RET at this call depth or below.
    pub return_floor: u64,
    pub every_instruction: bool,
}

impl Traps {
    /// Whether they could concern an instruction at `pc` that is no RET.
    #[inline]
    pub(crate) fn may_catch(&self, pc: u32) -> bool {
        self.every_instruction || self.memory.is_some() || self.marks.contains(&pc)
    }
}

/// For each address, the accesses starting there that would touch a watched byte.
#[derive(Clone, Debug)]
pub struct WatchedMemory(Box<[u8; SPACE_BYTES]>);

impl Default for WatchedMemory {
    fn default() -> Self {
        Self(vec![0; SPACE_BYTES].try_into().expect("the length is exact"))
    }
}

impl WatchedMemory {
    pub fn add(&mut self, kind: AccessKind, bytes: Range<u32>) {
        let end = (bytes.end as usize).min(SPACE_BYTES);
        for width in [1, 2, 4] {
            let start = (bytes.start as usize).saturating_sub(width - 1).min(end);
            self.0[start..end].iter_mut().for_each(|bits| *bits |= Self::bit(kind, width));
        }
    }

    #[inline(always)]
    pub(crate) fn covers(&self, kind: AccessKind, address: u16, width: usize) -> bool {
        self.0[usize::from(address)] & Self::bit(kind, width) != 0
    }

    #[inline(always)]
    fn bit(kind: AccessKind, width: usize) -> u8 {
        (width as u8) << if kind == AccessKind::Write { 4 } else { 0 }
    }
}

/// The monitor of a run that nobody watches.
pub struct Unmonitored;

impl Monitor for Unmonitored {
    fn traps(&self, _: Pid) -> Option<&Traps> {
        None
    }

    fn is_concerned(&self, _: Pid, _: &Cpu, _: &Memory) -> bool {
        false
    }

    fn before(&mut self, _: &Task) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn after(&mut self, _: &Task, _: Option<&Access>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}
