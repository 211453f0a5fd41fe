//! What an observer wants to be told. The hook sifts events by it, without calling anything.

use std::sync::Arc;

use crate::layout::{Proto, State};
use crate::{Formula, Halt, Span, ThreadId};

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
    /// Single lines are not wanted for now, though they stay known.
    pub is_deaf_to_lines: bool,
    /// Each call of a chunk's main function. A patched Lua tells of each that is loaded instead.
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
    /// When the clock of a recorded run shows this, or at its next tick if it has already.
    pub alarm: Option<u64>,
    pub(crate) uses_traps: bool,
    /// Some traps may be needless now.
    pub(crate) has_lost_lines: bool,
    /// By trap.
    pub(crate) guards: Vec<Option<Vec<Arc<Formula>>>>,
    /// A frame's edit is not over.
    pub(crate) is_editing: bool,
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
            is_deaf_to_lines: false,
            alarm: None,
            uses_traps: false,
            has_lost_lines: false,
            guards: Vec::new(),
            is_editing: false,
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
        self.guards.clear();
    }

    pub fn clear_lines(&mut self) {
        if std::mem::take(&mut self.has_lines) {
            (self.functions, self.lines) = ([false; SIEVE], [false; SIEVE]);
            self.has_lost_lines = self.uses_traps;
        }
    }

    /// Until lines are added, the observer need not hear of the one that it is at while all these are false.
    pub fn guard(&mut self, halt: &Halt, conditions: Vec<Arc<Formula>>) {
        if let Some(trap) = halt.trap() {
            self.guards.resize(self.guards.len().max(trap + 1), None);
            self.guards[trap] = Some(conditions);
        }
    }

    /// # Safety
    /// The thread has to stand at that trap.
    #[inline(always)]
    pub(crate) unsafe fn lets_pass(&self, trap: usize, state: *mut State) -> bool {
        // SAFETY: The guard was made for this instruction.
        let are_false =
            |all: &Vec<Arc<Formula>>| all.iter().all(|it| unsafe { it.is_false_in(state) });
        self.is_deaf_to_lines
            || self.guards.get(trap).and_then(Option::as_ref).is_some_and(are_false)
    }

    pub(crate) fn hooks_function(&self, proto: &Proto) -> bool {
        self.has_function(proto) && !self.uses_traps
    }

    pub(crate) fn hooks_chunks(&self) -> bool {
        self.chunks && !self.uses_traps
    }

    pub(crate) fn plants_handlers(&self) -> bool {
        self.every_error && !self.uses_traps
    }

    pub(crate) fn has_function(&self, proto: &Proto) -> bool {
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
            || self.plants_handlers()
            || self.is_editing
            || self.is_fatal
    }

    pub(crate) fn needs_hook(&self) -> bool {
        (self.has_lines || self.chunks) && !self.uses_traps || self.is_broad()
    }
}
