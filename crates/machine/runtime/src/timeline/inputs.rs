//! The inputs of a run, in order and by number.

use std::collections::VecDeque;

use crate::{Input, LoggedInput, MailboxCall, Micros};

/// A debugger keeps a program's symbols for as long as its load is in history. They take about
/// this many times its code.
const SYMBOLS_PER_CODE_BYTE: usize = 64;

/// Nearly all are the clock's, and those take no allocation.
enum Entry {
    Clock { position: u64, now: Micros },
    Other(Box<LoggedInput>),
}

impl Entry {
    fn position(&self) -> u64 {
        match self {
            Self::Clock { position, .. } => *position,
            Self::Other(logged) => logged.position,
        }
    }

    fn bytes(&self) -> usize {
        let Self::Other(logged) = self else { return size_of::<Self>() };
        let held = match &logged.input {
            Input::Load { image, .. } | Input::Reload { image, .. } => {
                image.code.len() * SYMBOLS_PER_CODE_BYTE + image.data.len()
            }
            Input::WriteMemory { bytes, .. } | Input::Send { payload: bytes, .. } => bytes.len(),
            Input::Mailbox(
                _,
                MailboxCall::Send { message, .. } | MailboxCall::Post { message, .. },
            ) => message.payload.len(),
            Input::Redirect(_, to) => size_of_val(&**to) + to.stack.len(),
            Input::RunOnly(Some(pids)) => size_of_val(&pids[..]),
            _ => 0,
        };
        size_of::<Self>() + 2 * size_of::<LoggedInput>() + held
    }
}

pub struct Inputs {
    /// How many came before the first that is kept.
    first: u64,
    entries: VecDeque<Entry>,
    bytes: usize,
}

impl Inputs {
    pub fn after(first: u64) -> Self {
        Self { first, entries: VecDeque::new(), bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push(&mut self, logged: LoggedInput) {
        let entry = match logged.input {
            Input::Clock(now) => Entry::Clock { position: logged.position, now },
            _ => Entry::Other(logged.into()),
        };
        self.bytes += entry.bytes();
        // Doubling would take as much again, unaccounted.
        if self.entries.len() == self.entries.capacity() {
            self.entries.reserve_exact(self.entries.len() / 8 + 64);
        }
        self.entries.push_back(entry);
    }

    fn entry(&self, count: u64) -> Option<&Entry> {
        self.entries.get(count.checked_sub(self.first)? as usize)
    }

    /// Of the input that follows `count` others.
    pub fn position_after(&self, count: u64) -> Option<u64> {
        self.entry(count).map(Entry::position)
    }

    pub fn get(&self, count: u64) -> Option<LoggedInput> {
        Some(match *self.entry(count)? {
            Entry::Clock { position, now } => LoggedInput { position, input: Input::Clock(now) },
            Entry::Other(ref logged) => (**logged).clone(),
        })
    }

    /// How many came at or before a position.
    pub fn count_through(&self, position: u64) -> u64 {
        self.first + self.entries.partition_point(|entry| entry.position() <= position) as u64
    }

    pub fn forget_first(&mut self, count: u64) {
        let forgotten = self.entries.drain(..(count - self.first) as usize);
        self.bytes -= forgotten.map(|entry| entry.bytes()).sum::<usize>();
        self.first = count;
    }

    pub fn keep_first(&mut self, count: u64) {
        let forgotten = self.entries.drain((count - self.first) as usize..);
        self.bytes -= forgotten.map(|entry| entry.bytes()).sum::<usize>();
    }
}
