//! The cache of one task's translated blocks, and the links between them.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use super::op::{Kind, Op};
use super::translate::translate;

/// Blocks come in these greatest lengths. The shorter ones use up the end of a budget exactly.
const LENGTHS: [u8; 4] = [64, 16, 4, 1];
/// Blocks overlap, so the cache can outgrow the code. At this size, about 5 MiB, it starts afresh.
const MAX_OPS: usize = 200_000;

/// A block's first operation and its length, packed so that a RET finds both with one load.
#[derive(Clone, Copy)]
pub struct Entry(NonZeroU32);

impl Entry {
    #[inline(always)]
    pub fn op(self) -> usize {
        (self.0.get() >> 8) as usize
    }

    #[inline(always)]
    pub fn length(self) -> i64 {
        i64::from(self.0.get() as u8)
    }

    #[inline(always)]
    fn in_table(table: &[u32], pc: u32) -> Option<Self> {
        NonZeroU32::new(*table.get(pc as usize)?).map(Self)
    }
}

/// Where the machine stands just before an operation.
struct Origin {
    pc: u32,
    /// Instructions of the block that were paid for on entry and have not run.
    unrun: u8,
}

#[derive(Default)]
pub struct Blocks {
    ops: Vec<Op>,
    origins: Vec<Origin>,
    /// For each of the lengths, by code address: the block that starts there, or 0.
    entries: [Vec<u32>; LENGTHS.len()],
    marks: Arc<BTreeSet<u32>>,
}

impl Blocks {
    /// Forgets blocks that were translated for other marks.
    pub fn prepare(&mut self, code: &[u8], marks: Option<&Arc<BTreeSet<u32>>>) {
        let is_current = marks.map_or(self.marks.is_empty(), |new| Arc::ptr_eq(new, &self.marks));
        if !is_current || self.ops.is_empty() {
            self.marks = marks.cloned().unwrap_or_default();
            self.clear(code);
        }
    }

    fn clear(&mut self, code: &[u8]) {
        // Operation 0 is never run, so that no entry is 0.
        self.ops.clear();
        self.origins.clear();
        self.push_spare();
        self.entries = LENGTHS.map(|_| vec![0; code.len()]);
    }

    fn push_spare(&mut self) {
        self.ops.push(Op::new(Kind::Decline));
        self.origins.push(Origin { pc: 0, unrun: 0 });
    }

    #[inline(always)]
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// The PC just before an operation, and the fuel to give back for stopping there.
    #[inline]
    pub fn origin(&self, op: usize) -> (u32, i64) {
        let Origin { pc, unrun } = self.origins[op];
        (pc, unrun.into())
    }

    #[inline(always)]
    pub fn cached(&self, pc: u32) -> Option<Entry> {
        Entry::in_table(&self.entries[0], pc)
    }

    /// A block at `pc` of at most `budget` instructions; `None` if `pc` is beyond the code.
    #[inline]
    pub fn enter(&mut self, code: &[u8], pc: u32, budget: u64) -> Option<Entry> {
        if pc as usize >= code.len() {
            return None;
        }
        if self.ops.len() > MAX_OPS {
            self.clear(code);
        }
        (0..LENGTHS.len()).find_map(|tier| {
            self.block(tier, code, pc, budget).filter(|entry| entry.length() as u64 <= budget)
        })
    }

    /// Translates only if the block is sure to fit the budget: stepping through a program would
    /// otherwise leave long blocks at every instruction.
    #[inline]
    fn block(&mut self, tier: usize, code: &[u8], pc: u32, budget: u64) -> Option<Entry> {
        if *self.entries[tier].get(pc as usize)? == 0 && budget >= LENGTHS[tier].into() {
            self.entries[tier][pc as usize] = self.add(code, pc, LENGTHS[tier]).0.get();
        }
        Entry::in_table(&self.entries[tier], pc)
    }

    /// Points a branch past its stand-in, straight at the destination.
    pub fn link(&mut self, code: &[u8], stand_in: usize, budget: u64) {
        let (destination, skipped) = self.origin(stand_in);
        if let Some(entry) = self.block(0, code, destination, budget) {
            let branch = self.ops[stand_in].value as usize;
            self.lead(branch, entry.op(), entry.length() - skipped);
        }
    }

    fn lead(&mut self, branch: usize, to: usize, cost: i64) {
        (self.ops[branch].value, self.ops[branch].offset) = (to as u32, cost as i32);
    }

    #[cold]
    fn add(&mut self, code: &[u8], pc: u32, max_length: u8) -> Entry {
        let block = translate(code, pc, max_length, &self.marks);
        let first = self.ops.len();
        for translated in &block.ops {
            self.ops.push(translated.op);
            self.origins.push(Origin { pc: translated.pc, unrun: block.length - translated.done });
        }
        for (branch, translated) in (first..).zip(&block.ops) {
            let Some((destination, done)) = translated.taken else { continue };
            self.lead(branch, self.ops.len(), 0);
            self.ops.push(Op { value: branch as u32, ..Op::new(Kind::Unlinked) });
            self.origins.push(Origin { pc: destination, unrun: block.length - done });
        }
        self.push_spare();
        Entry(
            NonZeroU32::new((first as u32) << 8 | u32::from(block.length))
                .expect("operation 0 is taken"),
        )
    }
}
