//! A process group that cannot outlive hsx.
//!
//! Its leader is a shell that waits for a pipe to close, and then kills them all. That works when hsx
//! has been killed, and while the process is stuck. Signals for hsx's own group do not reach this one.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process_group};

/// It gets the tenths of a second that it gives, and reads the pid that it gives them to.
const WARDEN: &str = "trap '' INT TERM HUP; read pid; read _; left=$1
    [ $left = 0 ] || { kill -TERM 0; kill -CONT 0; }
    while [ $left != 0 ] && kill -0 $pid; do sleep 0.1; left=$((left - 1)); done
    kill -KILL 0";
/// For the system to finish with a process that has been killed.
const FOR_DYING: Duration = Duration::from_secs(2);

type Status = Arc<(Mutex<Option<ExitStatus>>, Condvar)>;

pub struct Group {
    pid: u32,
    /// While it is not reaped, the group's id cannot be another's.
    warden: Mutex<Option<Child>>,
    status: Status,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A process that kills its group when its standard input is closed. With some `grace`, it asks first.
pub fn warden(grace: Duration) -> Command {
    let (mut shell, tenths) = (Command::new("/bin/sh"), grace.as_millis().div_ceil(100));
    shell.args(["-c", WARDEN, "hsx-warden", &tenths.to_string()]);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

impl Group {
    /// Another thread calls `on_end` once the process has ended, and its status is known.
    pub fn start(
        mut command: Command,
        mut warden: Command,
        on_end: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<Self> {
        let warden = warden.process_group(0).spawn()?;
        command.process_group(warden.id() as i32);
        let mut group = Self { pid: 0, warden: Some(warden).into(), status: Status::default() };
        let (mut child, status) = (command.spawn()?, group.status.clone());
        group.pid = child.id();
        std::thread::Builder::new().name("reaper".into()).spawn(move || {
            let ended = child.wait().unwrap_or_default();
            *lock(&status.0) = Some(ended);
            status.1.notify_all();
            on_end(ended);
        })?;
        if let Some(Child { stdin: Some(pipe), .. }) = &mut *lock(&group.warden) {
            writeln!(pipe, "{}", group.pid)?;
        }
        Ok(group)
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(warden) = &*lock(&self.warden) {
            let _ = kill_process_group(Pid::from_child(warden), signal);
        }
    }

    /// `None` if it is still running by then.
    pub fn wait(&self, patience: Duration) -> Option<ExitStatus> {
        let (status, changed) = &*self.status;
        let waited = changed.wait_timeout_while(lock(status), patience, |it| it.is_none());
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// All that are left of it.
    pub fn kill(&self) -> Option<ExitStatus> {
        self.signal(Signal::KILL);
        self.disown();
        self.wait(FOR_DYING)
    }

    /// From now on they can outlive hsx.
    pub fn disown(&self) {
        if let Some(mut warden) = lock(&self.warden).take() {
            let _ = warden.kill().and_then(|()| warden.wait());
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
