//! One line on the terminal that tells how far something long has come.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use hsxdbg::Progress;

const BETWEEN_UPDATES: Duration = Duration::from_millis(200);

/// It is written to standard error, and only if that is a terminal. Dropping it wipes it.
#[derive(Default)]
pub struct ProgressLine {
    /// When it was first asked for or last drawn.
    since: Option<Instant>,
    width: usize,
}

impl ProgressLine {
    /// What is over in a moment shows nothing.
    pub fn show(&mut self, progress: Progress) {
        if self.since.get_or_insert_with(Instant::now).elapsed() >= BETWEEN_UPDATES
            && io::stderr().is_terminal()
        {
            let text = format!("Reading history: {:>3}%. Ctrl+C interrupts.", progress.percent());
            (self.since, self.width) = (Some(Instant::now()), text.len());
            let _ = write!(io::stderr(), "\r{text}");
        }
    }

    pub fn wipe(&mut self) {
        self.since = None;
        if let width @ 1.. = std::mem::take(&mut self.width) {
            let _ = write!(io::stderr(), "\r{:width$}\r", "");
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.wipe();
    }
}
