//! What the outside world has answered, in order. `patch/journal.c` says what the bytes mean.

use std::collections::HashMap;
use std::ops::Range;

/// Places in it count bytes from the start of the run.
#[derive(Default)]
pub struct Journal {
    bytes: Vec<u8>,
    forgotten: usize,
    pub cursor: usize,
    /// Where each file that is only read was opened.
    opened: HashMap<usize, usize>,
    /// The places from which the world has since moved on, in order.
    bygone: Vec<Range<usize>>,
}

impl Journal {
    pub fn has_more(&self) -> bool {
        self.cursor < self.forgotten + self.bytes.len()
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// At its end.
    pub fn note(&mut self, data: &[u8]) {
        self.bytes.extend_from_slice(data);
        self.cursor += data.len();
    }

    /// Tells whether it had that much.
    pub fn recall(&mut self, data: &mut [u8]) -> bool {
        let start = self.cursor - self.forgotten;
        let noted = self.bytes.get(start..start + data.len());
        noted.map(|noted| (data.copy_from_slice(noted), self.cursor += data.len())).is_some()
    }

    pub fn note_opening(&mut self, file: usize) {
        self.opened.insert(file, self.cursor);
    }

    /// A file is about to be read, moved in or closed. That is nothing to a run that had yet to open it.
    pub fn note_use(&mut self, file: usize) {
        self.close_since(self.opened.get(&file).copied().unwrap_or(0));
    }

    /// A file may have been opened for writing at the address of one that was read.
    pub fn note_change_of_the_world(&mut self) {
        self.opened.clear();
        self.close_since(0);
    }

    fn close_since(&mut self, mut start: usize) {
        while let Some(last) = self.bygone.pop_if(|last| last.end >= start) {
            start = start.min(last.start);
        }
        self.bygone.push(start..self.cursor + 1);
    }

    /// Whether files and the world are as they were at the cursor.
    pub fn can_branch(&self) -> bool {
        !self.has_more() || !self.bygone.iter().any(|range| range.contains(&self.cursor))
    }

    pub fn branch(&mut self) {
        if self.has_more() {
            self.bytes.truncate(self.cursor - self.forgotten);
            self.bygone.retain(|range| range.start <= self.cursor);
        }
    }

    /// It waits until that is worth the copying.
    pub fn forget_before(&mut self, place: usize) {
        let count = place.min(self.cursor).saturating_sub(self.forgotten);
        if count > self.bytes.len() / 8 {
            self.bytes.drain(..count);
            self.bytes.shrink_to_fit();
            self.forgotten += count;
            self.bygone.retain(|range| range.end > self.forgotten);
        }
    }
}
