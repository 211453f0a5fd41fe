//! All that a program and its debugger have written, in order.

/// Then the older half goes.
const MAX_BYTES: usize = 8 << 20;

/// Offsets count bytes from the program's start.
#[derive(Default)]
pub struct Transcript {
    text: String,
    dropped: usize,
}

impl Transcript {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > MAX_BYTES {
            let cut = self.text.ceil_char_boundary(self.text.len() - MAX_BYTES / 2);
            self.text.drain(..cut);
            self.dropped += cut;
        }
    }

    /// A line of the debugger's own.
    pub fn remark(&mut self, line: &str) {
        let gap = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { "\n" };
        self.push(&format!("{gap}[hsx] {line}\n"));
    }

    pub fn end(&self) -> usize {
        self.dropped + self.text.len()
    }

    /// Whole characters, and the offset that they really start at.
    pub fn read(&self, start: usize, most: usize) -> (usize, &str) {
        let start = self.text.ceil_char_boundary(start.saturating_sub(self.dropped));
        (self.dropped + start, &self.text[start..self.text.floor_char_boundary(start + most)])
    }
}
