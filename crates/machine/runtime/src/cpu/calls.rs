//! The record of CALLs that have not returned.
//!
//! The machine itself only counts them. Remembering each one gives exact backtraces through
//! routines that keep no frame.

/// Twice what the largest stack holds. Only a program that discards return addresses gets here.
const MAX_RECORDS: usize = 0x8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The address of the CALL.
    pub site: u16,
    /// Where it put the return address.
    pub slot: u16,
    /// The caller's R7.
    pub frame_pointer: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallStack {
    records: Vec<Call>,
    forgotten: u64,
}

impl CallStack {
    /// CALLs minus RETs.
    pub fn depth(&self) -> u64 {
        self.forgotten + self.records.len() as u64
    }

    /// Oldest first; the last was made at depth `depth() - 1`.
    pub fn records(&self) -> &[Call] {
        &self.records
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, call: Call) {
        if self.records.len() == MAX_RECORDS {
            self.records.drain(..MAX_RECORDS / 2);
            self.forgotten += MAX_RECORDS as u64 / 2;
        }
        self.records.push(call);
    }

    pub(crate) fn pop(&mut self) {
        if self.records.pop().is_none() {
            self.forgotten -= 1;
        }
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.records.clone_from(&other.records);
        self.forgotten = other.forgotten;
    }

    /// Whether a push needs neither allocation nor forgetting. Asking first keeps both out of the
    /// fast path's loop.
    #[inline(always)]
    pub(crate) fn has_room(&self) -> bool {
        self.records.len() != self.records.capacity() && self.records.len() != MAX_RECORDS
    }

    /// How many records there are at the given depth.
    pub(crate) fn records_at(&self, depth: u64) -> usize {
        depth.saturating_sub(self.forgotten) as usize
    }

    /// Pops if more than `floor` records are left.
    #[inline(always)]
    pub(crate) fn pop_above(&mut self, floor: usize) -> bool {
        self.records.len() > floor && self.records.pop().is_some()
    }
}
