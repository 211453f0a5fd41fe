//! The last lines of something that may never end.

use std::collections::VecDeque;
use std::ops::Range;

use hsxdbg::Pid;

use crate::config::Role;

const MAX_LINES: usize = 20_000;
const MAX_BYTES: usize = 4 << 20;
/// A longer line goes on in another.
const MAX_LINE_BYTES: usize = 4096;

pub struct Entry {
    pub role: Role,
    /// In Unix seconds.
    pub time: f64,
    pub pid: Option<Pid>,
    /// As it came.
    pub text: String,
}

/// Lines keep their numbers when older ones are dropped.
#[derive(Default)]
pub struct Scrollback {
    entries: VecDeque<Entry>,
    dropped: usize,
    bytes: usize,
    is_last_open: bool,
    /// Whether it has had something worth a look since it was last drawn.
    pub has_news: bool,
}

impl Scrollback {
    /// Whole lines.
    pub fn add(&mut self, role: Role, text: &str) {
        self.is_last_open = false;
        self.write(role, hsxdbg::unix_time(), None, &format!("{text}\n"));
    }

    /// A piece of a stream. It goes on in a line that the same writer has left open.
    pub fn write(&mut self, role: Role, time: f64, pid: Option<Pid>, text: &str) {
        for piece in text.split_inclusive('\n') {
            let mut rest = piece.strip_suffix('\n').unwrap_or(piece);
            loop {
                let open = self
                    .entries
                    .back()
                    .filter(|last| self.is_last_open && (last.role, last.pid) == (role, pid));
                if open.is_none() {
                    self.entries.push_back(Entry { role, time, pid, text: String::new() });
                }
                let last = &mut self.entries.back_mut().expect("one is open or was added").text;
                let (fitting, more) =
                    rest.split_at(rest.floor_char_boundary(MAX_LINE_BYTES - last.len()));
                last.push_str(fitting);
                self.bytes += fitting.len();
                (rest, self.is_last_open) = (more, more.is_empty() && !piece.ends_with('\n'));
                self.drop_oldest();
                if rest.is_empty() {
                    break;
                }
            }
        }
    }

    /// What the user has typed ends the line that prompted for it.
    pub fn echo(&mut self, typed: &str) {
        let writer =
            self.entries.back().filter(|_| self.is_last_open).map(|last| (last.role, last.pid));
        let (role, pid) = writer.unwrap_or((Role::Name, None));
        self.write(role, hsxdbg::unix_time(), pid, &format!("{typed}\n"));
    }

    fn drop_oldest(&mut self) {
        while self.entries.len() > MAX_LINES || self.bytes > MAX_BYTES {
            self.bytes -= self.entries.pop_front().map_or(0, |entry| entry.text.len());
            self.dropped += 1;
        }
    }

    pub fn clear(&mut self) {
        *self = Self { dropped: self.numbers().end, ..Self::default() };
    }

    pub fn numbers(&self) -> Range<usize> {
        self.dropped..self.dropped + self.entries.len()
    }

    pub fn get(&self, number: usize) -> Option<&Entry> {
        self.entries.get(number.checked_sub(self.dropped)?)
    }
}

impl Entry {
    /// Without the first half of a CRLF.
    pub fn shown(&self) -> &str {
        self.text.strip_suffix('\r').unwrap_or(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_one_writer_make_one_line() {
        let mut lines = Scrollback::default();
        for (pid, piece) in [(1, "a"), (1, "b\r"), (1, "\n\nc"), (2, "d\n")] {
            lines.write(Role::Plain, 0.0, Some(pid), piece);
        }
        assert_eq!(Vec::from_iter(lines.entries.iter().map(Entry::shown)), ["ab", "", "c", "d"]);
    }

    #[test]
    fn a_flood_is_kept_within_bounds() {
        let mut lines = Scrollback::default();
        lines.write(Role::Plain, 0.0, None, &"漢".repeat(MAX_BYTES));
        assert!(
            lines.bytes <= MAX_BYTES
                && lines.entries.iter().all(|entry| entry.text.len() <= MAX_LINE_BYTES)
        );
        lines.add(Role::Plain, &"x\n".repeat(2 * MAX_LINES));
        assert_eq!(lines.numbers().len(), MAX_LINES);
    }
}
