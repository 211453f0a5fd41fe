//! A process group that cannot outlive hsx.
//!
//! Its leader is a shell that waits for a pipe to close, and then kills them all. That works when hsx
//! has been killed, and while Python is stuck. Signals for hsx's own group do not reach this one.

use std::io::{self, PipeReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::lock;

const WARDEN: &str = "trap '' INT TERM HUP; read _; kill -KILL 0";
/// For the system to finish with a process that has been killed.
const FOR_DYING: Duration = Duration::from_secs(2);

type Status = Arc<(Mutex<Option<ExitStatus>>, Condvar)>;

pub struct Group {
    /// Until it is reaped, no other group can get its number.
    warden: Mutex<Option<Child>>,
    status: Status,
}

pub struct Ending {
    /// It is closed once the process has ended.
    pub bell: PipeReader,
    status: Status,
}

impl Ending {
    pub fn status(&self) -> ExitStatus {
        lock(&self.status.0).unwrap_or_default()
    }
}

/// A process that kills its group when its standard input is closed.
pub fn warden() -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", WARDEN]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<(Self, Ending)> {
        let warden = warden().process_group(0).spawn()?;
        command.process_group(warden.id() as i32);
        let group = Self { warden: Some(warden).into(), status: Status::default() };
        let (mut child, (bell, rope), status) =
            (command.spawn()?, io::pipe()?, group.status.clone());
        super::spawn("python", move || {
            let ended = child.wait().unwrap_or_default();
            *lock(&status.0) = Some(ended);
            status.1.notify_all();
            drop(rope);
        })?;
        let status = group.status.clone();
        Ok((group, Ending { bell, status }))
    }

    fn signal(&self, signal: Signal) {
        if let Some(warden) = &*lock(&self.warden) {
            let _ = kill_process_group(Pid::from_child(warden), signal);
        }
    }

    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    fn wait(&self, patience: Duration) {
        let (status, changed) = &*self.status;
        let waited = changed.wait_timeout_while(lock(status), patience, |it| it.is_none());
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }

    pub fn end(&self, patience: Duration) {
        self.wait(patience);
        self.signal(Signal::KILL);
        self.disown();
        self.wait(FOR_DYING);
    }

    pub fn disown(&self) {
        if let Some(mut warden) = lock(&self.warden).take() {
            let _ = warden.kill().and_then(|()| warden.wait());
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end(Duration::ZERO);
    }
}
