//! One connection, as lines.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use hsx_protocol::{ErrorCode, Result};

use super::Options;
use super::dial::{Duplex, dial};

const READ_BYTES: usize = 64 << 10;
const MAX_LINE_BYTES: usize = 256 << 20;
/// A link that was used this recently is taken to be alive.
const FRESH: Duration = Duration::from_millis(5);

pub struct Link {
    stream: Box<dyn Duplex>,
    buffer: Vec<u8>,
    /// The unread bytes in `buffer`, and how many of them are known to hold no line end.
    unread: std::ops::Range<usize>,
    searched: usize,
    /// As the socket has it, since setting it costs a system call.
    read_timeout: Duration,
    used_at: Instant,
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut | io::ErrorKind::Interrupted
    )
}

impl Link {
    pub fn connect(options: &Options) -> Result<Self> {
        let stream = dial(options)?;
        let limited = stream.socket().set_write_timeout(Some(options.timeout));
        limited.map_err(|why| ErrorCode::Disconnected.because(why))?;
        Ok(Self {
            stream,
            buffer: vec![0; READ_BYTES],
            unread: 0..0,
            searched: 0,
            read_timeout: Duration::MAX,
            used_at: Instant::now(),
        })
    }

    pub fn is_read_only(&self) -> bool {
        self.stream.is_read_only()
    }

    /// Whether the other end has closed it while it lay idle. To find that out only by sending a
    /// request would leave that request in doubt.
    pub fn has_died(&mut self) -> bool {
        self.used_at.elapsed() > FRESH && !matches!(self.read_line(Duration::ZERO), Ok(None))
    }

    pub fn send(&mut self, line: &[u8]) -> io::Result<()> {
        if self.read_timeout.is_zero() {
            self.set_read_timeout(Duration::MAX)?;
        }
        self.used_at = Instant::now();
        self.stream.write_all(line)
    }

    /// `None` if no whole line comes in time. The part that has come is kept.
    pub fn read_line(&mut self, timeout: Duration) -> io::Result<Option<&[u8]>> {
        let mut started: Option<Instant> = None;
        loop {
            let (start, from) = (self.unread.start, self.unread.start + self.searched);
            if let Some(offset) = memchr::memchr(b'\n', &self.buffer[from..self.unread.end]) {
                (self.unread.start, self.searched) = (from + offset + 1, 0);
                return Ok(Some(&self.buffer[start..from + offset]));
            }
            self.make_room()?;
            let left =
                timeout.saturating_sub(started.map_or(Duration::ZERO, |started| started.elapsed()));
            started.get_or_insert_with(Instant::now);
            self.set_read_timeout(left)?;
            match self.stream.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => {
                    return Err(io::Error::new(
                        io::ErrorKind::UnexpectedEof,
                        "the other end has closed it",
                    ));
                }
                Ok(length) => self.unread.end += length,
                Err(error) if is_timeout(&error) && left.is_zero() => return Ok(None),
                Err(error) if is_timeout(&error) => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn make_room(&mut self) -> io::Result<()> {
        if self.unread.len() > MAX_LINE_BYTES {
            return Err(io::Error::other(format!(
                "a line is longer than {} MiB",
                MAX_LINE_BYTES >> 20
            )));
        }
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
        }
        (self.unread, self.searched) = (0..self.unread.len(), self.unread.len());
        if self.buffer.len() - self.unread.end < READ_BYTES / 2 {
            self.buffer.resize(2 * self.buffer.len(), 0);
        }
        Ok(())
    }

    fn set_read_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        // Waking early once a second is harmless, and saves most of the calls.
        let timeout = timeout.min(Duration::from_secs(1));
        let earlier = std::mem::replace(&mut self.read_timeout, timeout);
        if earlier.is_zero() != timeout.is_zero() {
            self.stream.socket().set_nonblocking(timeout.is_zero())?;
        }
        if earlier == timeout || timeout.is_zero() {
            Ok(())
        } else {
            self.stream.socket().set_read_timeout(Some(timeout))
        }
    }
}
