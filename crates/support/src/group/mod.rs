//! A process that cannot outlive hsx, with all that it starts.
//!
//! That holds when hsx has been killed, and while the process is stuck.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::File;
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::lock;
use system::Guard;
#[cfg(unix)]
pub use system::{Signal, guard_own_group};
pub use system::{kill_process, signal_of};

/// For the system to finish with a process that has been killed.
const FOR_DYING: Duration = Duration::from_secs(2);

type Status = Arc<(Mutex<Option<ExitStatus>>, Condvar)>;

/// How a group is ended once hsx has gone. Windows ends it at once, and so needs neither.
#[derive(Default)]
pub struct Warden {
    /// With some, the process is asked first.
    pub grace: Duration,
    /// It stays open, and so locked, until the group has ended.
    pub lock: Option<File>,
}

pub struct Group {
    pid: u32,
    guard: Mutex<Option<Guard>>,
    status: Status,
}

impl Group {
    /// Another thread calls `on_end` once the process has ended, and its status is known.
    pub fn start(
        command: Command,
        warden: Warden,
        on_end: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<Self> {
        let (guard, mut child) = Guard::spawn(command, warden)?;
        let group = Self { pid: child.id(), guard: Some(guard).into(), status: Status::default() };
        let status = group.status.clone();
        std::thread::Builder::new().name("reaper".into()).spawn(move || {
            let ended = child.wait().unwrap_or_default();
            *lock(&status.0) = Some(ended);
            status.1.notify_all();
            on_end(ended);
        })?;
        Ok(group)
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: Signal) {
        lock(&self.guard).iter().for_each(|guard| guard.signal(signal));
    }

    /// Windows has no way to ask, so there they are killed.
    pub fn ask_to_end(&self) {
        // One that is frozen could not even hear it.
        #[cfg(unix)]
        [Signal::TERM, Signal::CONT].into_iter().for_each(|signal| self.signal(signal));
        #[cfg(windows)]
        self.kill();
    }

    /// `None` if it is still running by then.
    pub fn wait(&self, patience: Duration) -> Option<ExitStatus> {
        let (status, changed) = &*self.status;
        let waited = changed.wait_timeout_while(lock(status), patience, |it| it.is_none());
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// All that are left of it.
    pub fn kill(&self) -> Option<ExitStatus> {
        lock(&self.guard).take().into_iter().for_each(Guard::kill);
        self.wait(FOR_DYING)
    }

    /// From now on they can outlive hsx.
    pub fn disown(&self) {
        lock(&self.guard).take().into_iter().for_each(Guard::release);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
