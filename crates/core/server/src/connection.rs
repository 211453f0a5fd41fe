//! One client's socket: lines in, bytes out, and neither ever blocks.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use hsx_protocol::wire::MAX_LINE_BYTES;
use mio::net::TcpStream;

pub type ConnectionId = usize;

/// With this much unsent, a connection's next request or event has to wait.
const FULL_OUTBOX_BYTES: usize = 64 << 10;
/// An idle connection keeps no larger buffers.
const SPARE_BYTES: usize = 4 << 10;
/// For the last replies to reach a client whose connection is being closed.
const LINGER: Duration = Duration::from_secs(1);
const BETWEEN_PROBES: Duration = Duration::from_millis(250);

pub enum Line {
    Whole(Vec<u8>),
    /// It has been thrown away, up to its end.
    TooLong,
}

/// What holds for all of a connection's requests.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    /// It has had a request, so it can no longer greet.
    pub is_settled: bool,
    /// It has shown any token, and to a VM it speaks the executive's protocol.
    pub is_greeted: bool,
    pub is_read_only: bool,
    pub is_tether: bool,
}

pub struct Connection {
    pub socket: TcpStream,
    pub standing: Standing,
    inbox: Vec<u8>,
    /// Where in `inbox` the next line starts, and up to where it is known to go on.
    line_start: usize,
    searched: usize,
    is_skipping: bool,
    has_had_a_line: bool,
    /// The socket has had input since it last said that it had none.
    pub may_have_input: bool,
    has_input_ended: bool,
    pub outbox: Vec<u8>,
    /// Its next request waits for the reply to this one.
    pub awaits_step: bool,
    /// It carries a session's events, and so outlives the end of its input.
    pub is_stream: bool,
    closes_at: Option<Instant>,
    /// Set once the client has closed its side, or has gone.
    probe_at: Option<Instant>,
    is_broken: bool,
}

/// Whether a browser may have sent this, which a web page can make it do.
fn looks_like_the_web(start: &[u8]) -> bool {
    const TLS_HANDSHAKE: [u8; 2] = [0x16, 3];
    let line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let method = line.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let is_http =
        line[method..].starts_with(b" /") || memchr::memmem::find(line, b" HTTP/").is_some();
    method > 0 && is_http || start.starts_with(&TLS_HANDSHAKE)
}

impl Connection {
    pub fn new(socket: TcpStream) -> Self {
        let (inbox, outbox, line_start, searched, closes_at, probe_at) = Default::default();
        let [is_skipping, has_had_a_line, has_input_ended, awaits_step, is_stream, is_broken] =
            [false; 6];
        Self {
            socket,
            standing: Standing::default(),
            inbox,
            line_start,
            searched,
            is_skipping,
            has_had_a_line,
            may_have_input: true,
            has_input_ended,
            outbox,
            awaits_step,
            is_stream,
            closes_at,
            probe_at,
            is_broken,
        }
    }

    /// Its next line is looked over like a first one.
    pub fn distrust(&mut self) {
        self.has_had_a_line = false;
    }

    pub fn buffered_input(&self) -> usize {
        self.inbox.len() - self.line_start
    }

    pub fn has_room(&self) -> bool {
        self.outbox.len() < FULL_OUTBOX_BYTES && !self.is_broken
    }

    /// Whether [`Connection::next_line`] is worth calling.
    pub fn wants_attention(&self) -> bool {
        let has_input = self.may_have_input || self.searched < self.inbox.len();
        has_input && self.has_room() && !self.awaits_step && self.closes_at.is_none()
    }

    /// Reads the socket once, unless a line is already here.
    pub fn fill(&mut self, scratch: &mut [u8]) {
        if !self.may_have_input || self.searched < self.inbox.len() {
            return;
        }
        self.inbox.drain(..self.line_start);
        (self.line_start, self.searched) = (0, self.inbox.len());
        match self.socket.read(scratch) {
            Ok(0) => {
                (self.may_have_input, self.has_input_ended) = (false, true);
                // A last line needs no end.
                self.inbox.extend((!self.inbox.is_empty() || self.is_skipping).then_some(b'\n'));
            }
            Ok(length) => self.inbox.extend(&scratch[..length]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.may_have_input = false;
                self.inbox.shrink_to(SPARE_BYTES.max(2 * self.inbox.len()));
            }
            Err(error) => self.is_broken |= error.kind() != io::ErrorKind::Interrupted,
        }
    }

    /// A line that is still coming is given up if it is too long, or unless it `may_grow`.
    pub fn next_line(&mut self, may_grow: bool) -> Option<Line> {
        let end = memchr::memchr(b'\n', &self.inbox[self.searched..])
            .map(|offset| self.searched + offset);
        self.searched = end.map_or(self.inbox.len(), |end| end + 1);
        let text = &self.inbox[self.line_start..end.unwrap_or(self.inbox.len())];
        let is_too_long = text.strip_suffix(b"\r").unwrap_or(text).len() > MAX_LINE_BYTES
            || end.is_none() && !may_grow;
        if end.is_none() && !is_too_long && !self.is_skipping {
            return None;
        }
        if !std::mem::replace(&mut self.has_had_a_line, true) && looks_like_the_web(text) {
            self.is_broken = true;
            return None;
        }
        self.is_skipping |= is_too_long;
        self.line_start = self.searched;
        end?;
        Some(if std::mem::take(&mut self.is_skipping) {
            Line::TooLong
        } else {
            Line::Whole(text.to_vec())
        })
    }

    /// Writes as much as the socket takes.
    pub fn flush(&mut self) {
        let mut written = 0;
        while written < self.outbox.len() && !self.is_broken {
            match self.socket.write(&self.outbox[written..]) {
                Ok(length) => written += length,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => self.is_broken = error.kind() != io::ErrorKind::Interrupted,
            }
        }
        self.outbox.drain(..written);
        if self.outbox.is_empty() {
            self.outbox.shrink_to(if self.is_stream { 2 * FULL_OUTBOX_BYTES } else { SPARE_BYTES });
        }
    }

    pub fn note_hangup(&mut self) {
        self.probe_at.get_or_insert_with(|| Instant::now() + BETWEEN_PROBES);
    }

    /// Only a write tells a client that has gone from one that has said all and awaits its step.
    /// A blank before a line of JSON changes nothing.
    pub fn probe(&mut self, now: Instant) {
        if self.awaits_step && self.probe_at.is_some_and(|due| due <= now) {
            self.probe_at = Some(now + BETWEEN_PROBES);
            self.outbox.extend(self.outbox.is_empty().then_some(b' '));
            self.flush();
        }
    }

    /// When it next has to be probed or closed.
    pub fn due(&self) -> Option<Instant> {
        self.closes_at.or(self.probe_at.filter(|_| self.awaits_step))
    }

    pub fn close_soon(&mut self) {
        self.closes_at.get_or_insert_with(|| Instant::now() + LINGER);
    }

    pub fn break_off(&mut self) {
        self.is_broken = true;
    }

    pub fn has_hung_up(&self) -> bool {
        self.probe_at.is_some()
    }

    pub fn is_finished(&self, now: Instant) -> bool {
        let is_spent = self.has_input_ended
            && self.buffered_input() == 0
            && !self.awaits_step
            && !self.is_stream;
        self.is_broken
            || self.outbox.is_empty() && (is_spent || self.closes_at.is_some())
            || self.closes_at.is_some_and(|deadline| deadline <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::looks_like_the_web;

    #[test]
    fn a_browser_is_told_from_a_mistake() {
        for web in [
            "POST / HTTP/1.1\r",
            "OPTIONS * HTTP/1.1",
            "GET /aaaa",
            "CONNECT a:1 HTTP/1.1",
            "\x16\x03\x01",
        ] {
            assert!(looks_like_the_web(web.as_bytes()), "{web}");
        }
        for other in ["not json", "", r#"{"cmd":"send","data":"GET / HTTP/1.1"}"#] {
            assert!(!looks_like_the_web(other.as_bytes()), "{other}");
        }
    }
}
