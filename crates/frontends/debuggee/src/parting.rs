//! Ending a program, or leaving it as it was.

use std::time::Duration;

use hsxdbg::{ErrorCode, EventKind, Motion, Pid, Remote, Result, v1};

use crate::{Debuggee, Ending, Status};

/// What becomes of a program when its debugger leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    Kill,
    /// Only an executive or a host can run it on.
    Leave,
}

impl Debuggee {
    /// A trace slows its task a great deal, so it ends when the debugger leaves.
    pub fn set_trace(&mut self, pid: Pid, enabled: Option<bool>) -> Result<v1::TraceState> {
        self.client
            .set_trace(pid, enabled)
            .inspect(|state| self.traced.extend(state.enabled.then_some(pid)))
    }

    /// Kills every task, or none if that is refused. What they wrote comes ahead of the end.
    pub fn kill(&mut self) -> Result<()> {
        for pid in self.pids.clone() {
            match self.client.terminate(pid) {
                Err(error) if !matches!(error.code, ErrorCode::UnknownPid | ErrorCode::Ended) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        while let Some(event) =
            self.client.next_event(Duration::ZERO).ok().flatten().filter(|_| !self.has_ended())
        {
            if !matches!(event.kind, EventKind::Stopped(_)) {
                self.digest(event);
            }
        }
        self.end(Ending::Killed);
        Ok(())
    }

    /// After its end. A launched program's history holds nobody up, so that stays.
    pub fn tidy_up(&mut self) -> Result<()> {
        if self.is_launched() && self.has_history() { Ok(()) } else { self.part(None) }
    }

    /// Frees its locks and processes. `None` is the same as dropping it.
    pub fn part(&mut self, parting: Option<Parting>) -> Result<()> {
        let Some(usual) = self.parting.take() else { return Ok(()) };
        for &pid in self.traced.intersection(&self.alive).filter(|_| !self.has_ended()) {
            let _ = self.client.set_trace(pid, Some(false));
        }
        let outcome = match (parting.unwrap_or(usual), usual, self.halt()) {
            _ if matches!(self.status, Status::Ended(Ending::Lost(_))) => Ok(()),
            (_, Parting::Leave, _) if self.is_launched() => self.leave(),
            _ if self.is_launched() => self.kill(),
            (Parting::Kill, Parting::Leave, _) if self.has_ended() => Ok(()),
            (Parting::Kill, ..) => self.kill(),
            // An executive leaves a task as it was when it was attached, and this one was not running then.
            (Parting::Leave, Parting::Kill, Some(halt)) => self.release(halt.pid),
            (Parting::Leave, ..) => Ok(()),
        };
        self.hang_up();
        outcome
    }

    /// Lets it run on without breakpoints.
    pub fn release(&mut self, pid: Pid) -> Result<()> {
        self.remove_breakpoints()?;
        self.resume(pid, &Motion::Continue, false)
    }

    fn remove_breakpoints(&self) -> Result<()> {
        self.client.breakpoints()?.iter().try_for_each(|it| self.client.remove_breakpoint(it.id))
    }

    /// The pause settles a stop that may be on its way.
    fn leave(&self) -> Result<()> {
        self.remove_breakpoints()?;
        self.client.pause(self.pids[0])?;
        self.client.resume(self.pids[0], Motion::Continue)
    }

    pub(crate) fn hang_up(&self) {
        self.client.remote().into_iter().for_each(Remote::close);
    }
}

impl Drop for Debuggee {
    fn drop(&mut self) {
        // There is nobody left to tell.
        let _ = self.part(None);
    }
}
