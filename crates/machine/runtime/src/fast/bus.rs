//! The fast path's view of memory: it declines watched accesses, and can log what it overwrites.

use crate::cpu::{AccessKind, Memory};
use crate::monitor::WatchedMemory;

pub trait Watch: Copy {
    fn declines(self, kind: AccessKind, address: u32, width: usize) -> bool;
}

impl Watch for () {
    #[inline(always)]
    fn declines(self, _: AccessKind, _: u32, _: usize) -> bool {
        false
    }
}

impl Watch for &WatchedMemory {
    #[inline(always)]
    fn declines(self, kind: AccessKind, address: u32, width: usize) -> bool {
        self.covers(kind, address as u16, width)
    }
}

impl Watch for Option<&WatchedMemory> {
    #[inline(always)]
    fn declines(self, kind: AccessKind, address: u32, width: usize) -> bool {
        self.is_some_and(|watched| watched.declines(kind, address, width))
    }
}

pub trait Undo {
    fn remember(&mut self, memory: &Memory, address: u32, width: usize);
}

impl Undo for () {
    #[inline(always)]
    fn remember(&mut self, _: &Memory, _: u32, _: usize) {}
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
            memory.store(address.into(), width.into(), old);
        }
    }
}

impl Undo for UndoLog {
    #[inline(always)]
    fn remember(&mut self, memory: &Memory, address: u32, width: usize) {
        if let Some(old) = memory.load(address, width) {
            self.0.push((address as u16, width as u8, old));
        }
    }
}

pub struct Bus<'a, W, U> {
    pub memory: &'a mut Memory,
    pub watch: W,
    pub undo: &'a mut U,
}

impl<W: Watch, U: Undo> Bus<'_, W, U> {
    #[inline(always)]
    pub fn load(&self, address: impl Into<u32>, width: usize) -> Option<u32> {
        let address = address.into();
        self.memory
            .load(address, width)
            .filter(|_| !self.watch.declines(AccessKind::Read, address, width))
    }

    #[inline(always)]
    pub fn store(&mut self, address: impl Into<u32>, width: usize, value: u32) -> Option<()> {
        let address = address.into();
        if self.watch.declines(AccessKind::Write, address, width) {
            return None;
        }
        self.undo.remember(self.memory, address, width);
        self.memory.store(address, width, value)
    }

    /// Stores below `sp`, and gives the new SP.
    #[inline(always)]
    pub fn push(&mut self, sp: u32, limit: u32, value: u32) -> Option<u32> {
        let slot = Some(sp.wrapping_sub(4)).filter(|&slot| slot >= limit)?;
        self.store(slot, 4, value).map(|()| slot)
    }
}
