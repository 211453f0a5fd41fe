//! Giving a program the debugger's standard input, when it asks for some.

use std::io;

use hsxdbg::{Event, EventKind, Pid, Result};

use crate::context::Context;
use crate::interrupt::Interrupt;

const READ_BYTES: usize = 64 << 10;

impl Context<'_> {
    pub fn supply_input(&mut self, pid: Pid) -> Result<()> {
        if !self.session.shares_input {
            let message = "The program waits for input; 'input TEXT' gives it a line.".to_owned();
            let _ =
                self.console.event(Event::new(0, 0.0, Some(pid), EventKind::Notice { message }));
            return self.client.pause(pid);
        }
        let mut bytes = vec![0; READ_BYTES];
        match read_unless_interrupted(&mut bytes, &self.session.interrupt) {
            // Ctrl+C has paused it.
            None => Ok(()),
            Some(Ok(0) | Err(_)) => self.client.close_input(pid),
            Some(Ok(length)) => {
                self.console.note_typed_line();
                self.client.input(pid, &bytes[..length])
            }
        }
    }
}

/// It goes round Rust's own buffer, which would keep from the prompt what is typed ahead.
#[cfg(unix)]
fn read_unless_interrupted(bytes: &mut [u8], interrupt: &Interrupt) -> Option<io::Result<usize>> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    const BETWEEN_LOOKS: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    let stdin = io::stdin();
    while !interrupt.is_raised() {
        if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&BETWEEN_LOOKS))
            .is_ok_and(|ready| ready > 0)
        {
            return Some(rustix::io::read(&stdin, bytes).map_err(io::Error::from));
        }
    }
    None
}

#[cfg(not(unix))]
fn read_unless_interrupted(bytes: &mut [u8], interrupt: &Interrupt) -> Option<io::Result<usize>> {
    Some(io::Read::read(&mut io::stdin(), bytes)).filter(|_| !interrupt.is_raised())
}
