//! The record of CALLs that have not returned.
//!
//! The machine itself only counts them. Remembering each one gives exact backtraces through
//! routines that keep no frame.

use serde::{Deserialize, Serialize};

/// Twice what the largest stack holds. Only a program that discards return addresses gets here.
const MAX_RECORDS: usize = 0x8000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// The address of the CALL.
    pub site: u16,
    /// Where it put the return address.
    pub slot: u16,
    /// The caller's R7.
    pub frame_pointer: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(into = "Kept", try_from = "Kept")]
pub struct CallStack {
    /// The first `count` are in use. The fast path fills the rest, and never adds more.
    room: Vec<Call>,
    count: usize,
    forgotten: u64,
}

impl CallStack {
    /// CALLs minus RETs.
    pub fn depth(&self) -> u64 {
        self.forgotten + self.count as u64
    }

    /// Oldest first; the last was made at depth `depth() - 1`.
    pub fn records(&self) -> &[Call] {
        &self.room[..self.count]
    }

    pub(crate) fn push(&mut self, call: Call) {
        if self.count == MAX_RECORDS {
            self.room.rotate_left(MAX_RECORDS / 2);
            (self.count, self.forgotten) =
                (MAX_RECORDS / 2, self.forgotten + MAX_RECORDS as u64 / 2);
        } else if self.count == self.room.len() {
            self.room.resize((self.count + 1).next_power_of_two(), Call::default());
        }
        self.room[self.count] = call;
        self.count += 1;
    }

    pub(crate) fn pop(&mut self) {
        match self.count {
            0 => self.forgotten -= 1,
            _ => self.count -= 1,
        }
    }

    /// Keeps the room that it has, so that the fast path goes as far on a second try.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.room.resize(self.room.len().max(other.count), Call::default());
        self.room[..other.count].copy_from_slice(other.records());
        (self.count, self.forgotten) = (other.count, other.forgotten);
    }

    /// For the fast path, which leaves growing and forgetting to [`CallStack::push`].
    #[inline(always)]
    pub(crate) fn push_in_room(&mut self, make_call: impl FnOnce() -> Option<Call>) -> Option<()> {
        let record = self.room.get_mut(self.count)?;
        *record = make_call()?;
        self.count += 1;
        Some(())
    }

    /// Pops if more than `floor` records are left.
    #[inline(always)]
    pub(crate) fn pop_above(&mut self, floor: usize) -> Option<()> {
        (self.count > floor).then(|| self.count -= 1)
    }

    /// How many records there are at the given depth.
    pub(crate) fn records_at(&self, depth: u64) -> usize {
        depth.saturating_sub(self.forgotten) as usize
    }
}

/// Without the spare room.
#[derive(Serialize, Deserialize)]
struct Kept {
    records: Vec<Call>,
    forgotten: u64,
}

impl From<CallStack> for Kept {
    fn from(stack: CallStack) -> Self {
        Self { records: stack.records().into(), forgotten: stack.forgotten }
    }
}

impl TryFrom<Kept> for CallStack {
    type Error = &'static str;

    fn try_from(Kept { records, forgotten }: Kept) -> Result<Self, Self::Error> {
        let is_possible = records.len() <= MAX_RECORDS && forgotten < crate::timeline::MAX_COUNT;
        is_possible
            .then_some(Self { count: records.len(), room: records, forgotten })
            .ok_or("too many calls")
    }
}

impl PartialEq for CallStack {
    fn eq(&self, other: &Self) -> bool {
        (self.forgotten, self.records()) == (other.forgotten, other.records())
    }
}

impl Eq for CallStack {}

impl std::fmt::Debug for CallStack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} + {:?}", self.forgotten, self.records())
    }
}
