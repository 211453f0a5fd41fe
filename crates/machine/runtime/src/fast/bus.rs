//! The fast path's view of memory: it declines watched accesses, and can log what it overwrites.

use crate::cpu::{AccessKind, Memory};
use crate::monitor::WatchedMemory;

pub trait Watch {
    fn declines(&self, kind: AccessKind, address: u16, width: usize) -> bool;
}

impl Watch for () {
    #[inline(always)]
    fn declines(&self, _: AccessKind, _: u16, _: usize) -> bool {
        false
    }
}

impl Watch for &WatchedMemory {
    #[inline(always)]
    fn declines(&self, kind: AccessKind, address: u16, width: usize) -> bool {
        self.covers(kind, address, width)
    }
}

pub trait Undo {
    fn remember(&mut self, memory: &Memory, address: u16, width: usize);
}

impl Undo for () {
    #[inline(always)]
    fn remember(&mut self, _: &Memory, _: u16, _: usize) {}
}

/// What each store overwrote: address, width and old value.
#[derive(Default)]
pub struct UndoLog(Vec<(u16, u8, u32)>);

impl UndoLog {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn roll_back(&mut self, memory: &mut Memory) {
        for (address, width, old) in self.0.drain(..).rev() {
            memory.store(address, width.into(), old);
        }
    }
}

impl Undo for &mut UndoLog {
    #[inline(always)]
    fn remember(&mut self, memory: &Memory, address: u16, width: usize) {
        if let Some(old) = memory.load(address, width) {
            self.0.push((address, width as u8, old));
        }
    }
}

pub struct Bus<'a, W, U> {
    pub memory: &'a mut Memory,
    pub watch: W,
    pub undo: U,
}

impl<W: Watch, U: Undo> Bus<'_, W, U> {
    #[inline(always)]
    pub fn load(&self, address: u16, width: usize) -> Option<u32> {
        if self.watch.declines(AccessKind::Read, address, width) {
            return None;
        }
        self.memory.load(address, width)
    }

    #[inline(always)]
    pub fn store(&mut self, address: u16, width: usize, value: u32) -> Option<()> {
        if self.watch.declines(AccessKind::Write, address, width) {
            return None;
        }
        self.undo.remember(self.memory, address, width);
        self.memory.store(address, width, value)
    }
}
