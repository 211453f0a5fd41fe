//! What an observer wants to be told. The hook sifts events by it, without calling anything.

use crate::{Span, ThreadId};

const SIEVE: usize = 4096;

/// The frames of a thread from its outermost up to a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Depth {
    pub thread: ThreadId,
    pub position: usize,
}

/// An observer may be told more than this, such as a line of another chunk with the same number.
pub struct Interest {
    functions: [bool; SIEVE],
    lines: [bool; SIEVE],
    has_lines: bool,
    /// Each call of a chunk's main function.
    pub chunks: bool,
    /// The lines of these frames, their calls and returns, each change of thread, and in other
    /// threads each return of a native function.
    pub depth: Option<Depth>,
    pub every_line: bool,
    /// Returns too.
    pub every_call: bool,
    /// The errors that reach a handler of the debugger's own, which costs nothing.
    pub errors: bool,
    /// With `errors`: all of them, which takes a hook on every call.
    pub every_error: bool,
    /// No further line runs: each raises an error that skips message handlers.
    pub is_fatal: bool,
}

impl Default for Interest {
    fn default() -> Self {
        let [has_lines, chunks, every_line, every_call, errors, every_error, is_fatal] = [false; 7];
        Self {
            functions: [false; SIEVE],
            lines: [false; SIEVE],
            has_lines,
            chunks,
            depth: None,
            every_line,
            every_call,
            errors,
            every_error,
            is_fatal,
        }
    }
}

fn slot(first_line: u32, last_line: u32) -> usize {
    (first_line as usize + 61 * last_line as usize) % SIEVE
}

impl Interest {
    pub fn add_line(&mut self, function: Span, line: u32) {
        self.functions[slot(function.first_line, function.last_line)] = true;
        (self.lines[line as usize % SIEVE], self.has_lines) = (true, true);
    }

    pub fn clear_lines(&mut self) {
        if std::mem::take(&mut self.has_lines) {
            (self.functions, self.lines) = ([false; SIEVE], [false; SIEVE]);
        }
    }

    pub(crate) fn has_function(&self, proto: &crate::layout::Proto) -> bool {
        self.functions[slot(proto.first_line as u32, proto.last_line as u32)]
    }

    pub(crate) fn has_line(&self, line: i32) -> bool {
        self.lines[line as u32 as usize % SIEVE]
    }

    /// Whether it takes more than single lines and chunks.
    pub(crate) fn is_broad(&self) -> bool {
        self.depth.is_some()
            || self.every_line
            || self.every_call
            || self.every_error
            || self.is_fatal
    }

    pub(crate) fn needs_hook(&self) -> bool {
        self.has_lines || self.chunks || self.is_broad()
    }
}
