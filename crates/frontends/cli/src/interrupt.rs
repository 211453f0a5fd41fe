//! Ctrl+C: it pauses a running program, and otherwise ends the debugger as it would any command.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hsxdbg::{Client, Pid, Result};

const INTERRUPTED_STATUS: i32 = 130;

#[derive(Clone, Default)]
pub struct Interrupt(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The task of the command that is running the program.
    running: Option<Pid>,
    is_raised: bool,
}

impl Interrupt {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// At an interactive prompt a stray Ctrl+C must not lose the session.
    pub fn listen(&self, client: Client, is_interactive: bool) {
        let interrupt = self.clone();
        // Without a handler Ctrl+C still ends the process, so a failure is not worth reporting.
        let _ = ctrlc::set_handler(move || {
            let mut state = interrupt.lock();
            match state.running {
                Some(pid) => state.is_raised = client.pause(pid).is_ok(),
                None if is_interactive => {}
                None => std::process::exit(INTERRUPTED_STATUS),
            }
        });
    }

    /// Resumes task `pid`. Until the guard is dropped, Ctrl+C pauses it. Holding the lock keeps that
    /// pause from overtaking the resume.
    pub fn start(&self, pid: Pid, resume: impl FnOnce() -> Result<()>) -> Result<Running<'_>> {
        let mut state = self.lock();
        resume()?;
        *state = State { running: Some(pid), is_raised: false };
        Ok(Running(self))
    }

    /// Ends the command at its next stop, as Ctrl+C would.
    pub fn raise(&self) {
        self.lock().is_raised = true;
    }

    /// Resumes again within the same command, unless Ctrl+C came first.
    pub fn unless_raised(&self, resume: impl FnOnce() -> Result<()>) -> Result<bool> {
        let state = self.lock();
        if state.is_raised { Ok(false) } else { resume().map(|()| true) }
    }
}

pub struct Running<'a>(&'a Interrupt);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.lock().running = None;
    }
}
