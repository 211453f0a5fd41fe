//! A job, which the system ends when hsx's handle of it is closed.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use win32job::{ExtendedLimitInfo, Job};

use super::Warden;

/// Ctrl+C at the console does not reach it.
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub struct Guard(Job);

impl Guard {
    pub fn spawn(mut command: Command, _: Warden) -> io::Result<(Self, Child)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
        // One that has ended already cannot join, and need not.
        if let Err(why) = job.assign_process(child.as_raw_handle() as isize)
            && child.try_wait()?.is_none()
        {
            child.kill()?;
            return Err(why.into());
        }
        Ok((Self(job), child))
    }

    pub fn kill(self) {}

    pub fn release(self) {
        let _ = self.0.set_extended_limit_info(&ExtendedLimitInfo::new());
    }
}

pub fn kill_process(pid: u32) -> io::Result<()> {
    let output = Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output()?;
    let why = || io::Error::other(String::from_utf8_lossy(&output.stderr).trim());
    output.status.success().then_some(()).ok_or_else(why)
}

pub fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}
