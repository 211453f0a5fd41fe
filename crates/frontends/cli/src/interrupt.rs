//! Ctrl+C: it ends the command that is waiting, and otherwise the process, as it would any other.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hsxdbg::{Client, ConnectionState, Pid, Remote, Result};

const INTERRUPTED_STATUS: i32 = 130;

#[derive(Clone, Default)]
pub struct Interrupt(Arc<Mutex<State>>);

/// How a waiting command is made to end.
enum Remedy {
    /// Its tasks, of which the first to stop ends it.
    Pause(Vec<Pid>),
    /// The end of its session ends its step or its stream.
    HangUp,
    /// It looks for itself.
    Flag,
}

#[derive(Default)]
struct State {
    client: Option<Client>,
    remedy: Option<Remedy>,
    is_raised: bool,
}

impl State {
    fn hang_up(&self) {
        self.client.iter().flat_map(Client::remote).for_each(Remote::close);
    }

    fn end_the_wait(&mut self) {
        self.is_raised = true;
        let is_cut_off = (self.client.iter().flat_map(Client::remote))
            .any(|remote| matches!(remote.state(), ConnectionState::Reconnecting { .. }));
        match (&self.remedy, &self.client) {
            // A pause would only wait for the connection too.
            (Some(Remedy::Pause(_)), _) if is_cut_off => self.hang_up(),
            // A failure shows in the command that waits.
            (Some(Remedy::Pause(pids)), Some(client)) => {
                pids.iter().for_each(|&pid| _ = client.pause(pid))
            }
            (Some(Remedy::HangUp), _) => self.hang_up(),
            _ => {}
        }
    }
}

impl Interrupt {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_client(&self, client: Option<Client>) {
        self.lock().client = client;
    }

    /// At an interactive prompt a stray Ctrl+C must not lose the session.
    pub fn listen(&self, is_interactive: bool) {
        let interrupt = self.clone();
        // Without a handler Ctrl+C still ends the process, so a failure is not worth reporting.
        let _ = ctrlc::set_handler(move || {
            let mut state = interrupt.lock();
            // What follows must not stand behind the terminal's "^C".
            if state.remedy.is_some() && io::stderr().is_terminal() {
                let _ = writeln!(io::stderr());
            }
            state.end_the_wait();
            if state.remedy.is_none() && !is_interactive {
                state.hang_up();
                std::process::exit(INTERRUPTED_STATUS)
            }
        });
    }

    /// Does what Ctrl+C does at a prompt. It may have to wait for the engine.
    pub fn trigger(&self) {
        self.lock().end_the_wait();
    }

    /// Resumes some tasks. Until the guard is dropped, Ctrl+C pauses them. Holding the lock keeps that
    /// pause from overtaking the resume.
    pub fn start(
        &self,
        resume: impl FnOnce() -> Result<Vec<Pid>>,
    ) -> Result<(Waiting<'_>, Vec<Pid>)> {
        let mut state = self.lock();
        let pids = resume()?;
        (state.remedy, state.is_raised) = (Some(Remedy::Pause(pids.clone())), false);
        Ok((Waiting(self), pids))
    }

    /// Until the guard is dropped, Ctrl+C closes the session.
    pub fn hang_up_if_raised(&self) -> Waiting<'_> {
        self.wait_with(Remedy::HangUp)
    }

    /// Until the guard is dropped, Ctrl+C only shows in [`Interrupt::is_raised`].
    pub fn note_if_raised(&self) -> Waiting<'_> {
        self.wait_with(Remedy::Flag)
    }

    fn wait_with(&self, remedy: Remedy) -> Waiting<'_> {
        let mut state = self.lock();
        (state.remedy, state.is_raised) = (Some(remedy), false);
        Waiting(self)
    }

    pub fn is_raised(&self) -> bool {
        self.lock().is_raised
    }

    /// Ends the command at its next stop, as Ctrl+C would.
    pub fn raise(&self) {
        self.lock().is_raised = true;
    }

    /// Resumes again within the same command, unless Ctrl+C came first.
    pub fn unless_raised<T>(&self, resume: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let state = self.lock();
        if state.is_raised { Ok(None) } else { resume().map(Some) }
    }
}

pub struct Waiting<'a>(&'a Interrupt);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.lock().remedy = None;
    }
}
