//! A process group, whose leader is a shell that waits for a pipe to close and then kills them all.
//!
//! Signals for hsx's own group do not reach this one.

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process_group};

use super::Warden;

/// It gets the tenths of a second that it gives, and reads the pid that it gives them to.
const WARDEN: &str = "trap '' INT TERM HUP; read pid; read _; left=$1
    [ $left = 0 ] || { kill -TERM 0; kill -CONT 0; }
    while [ $left != 0 ] && kill -0 $pid; do sleep 0.1; left=$((left - 1)); done
    kill -KILL 0";

/// The warden. While it is not reaped, the group's id cannot be another's.
pub struct Guard(Child);

fn shell(Warden { grace, lock }: Warden) -> Command {
    let (mut shell, tenths) = (Command::new("/bin/sh"), grace.as_millis().div_ceil(100));
    shell.args(["-c", WARDEN, "hsx-warden", &tenths.to_string()]);
    shell.stdin(Stdio::piped()).stdout(lock.map_or(Stdio::null(), Stdio::from));
    shell.stderr(Stdio::null());
    shell
}

impl Guard {
    pub fn spawn(mut command: Command, warden: Warden) -> io::Result<(Self, Child)> {
        let guard = Self(shell(warden).process_group(0).spawn()?);
        let start = command.process_group(guard.0.id() as i32).spawn().and_then(|child| {
            guard.0.stdin.iter().try_for_each(|mut pipe| writeln!(pipe, "{}", child.id()))?;
            Ok(child)
        });
        match start {
            Ok(child) => Ok((guard, child)),
            Err(why) => {
                guard.kill();
                Err(why)
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.0), signal);
    }

    pub fn kill(self) {
        self.signal(Signal::KILL);
        self.release();
    }

    pub fn release(mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Has this process's own group killed when it ends.
pub fn guard_own_group() -> io::Result<()> {
    // Its pipe has to stay open until the very end.
    shell(Warden::default()).spawn().map(std::mem::forget)
}

pub fn kill_process(pid: u32) -> io::Result<()> {
    let pid = pid.try_into().ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(rustix::process::kill_process(pid, Signal::KILL)?)
}

/// The one that has ended a process.
pub fn signal_of(status: ExitStatus) -> Option<i32> {
    status.signal()
}
