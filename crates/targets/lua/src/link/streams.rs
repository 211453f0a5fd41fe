//! The program's standard streams, as events out and requests in.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use hsx_lua_vm::{Console, Interrupter, Listening, Reading, Stream};
use hsx_protocol::{ErrorCode, EventKind, Result};
use hsx_support::text::Utf8Stream;

use super::{Link, Shared};
use crate::lock;

pub(super) const EVENT_BYTES: usize = 32 << 10;
/// Nothing takes events while the engine waits for an evaluation.
const MAX_BYTES_IN_EVALUATION: usize = 16 << 20;
const MAX_UNREAD_INPUT_BYTES: usize = 64 << 20;

/// Gives what native code and child processes have written so far, without waiting.
type ForeignOutput = Box<dyn Fn(&mut dyn FnMut(Stream, &[u8])) + Send + Sync>;

#[derive(Default)]
pub struct Streams {
    output: Mutex<Output>,
    pub foreign: OnceLock<ForeignOutput>,
    /// Locked only within [`Link::lock`], so that a reader can wait on the link.
    input: Mutex<Input>,
}

#[derive(Default)]
struct Output {
    /// The pieces of a call so far.
    pending: Option<(Stream, Vec<u8>)>,
    decoders: [Utf8Stream; 2],
}

#[derive(Default)]
struct Input {
    unread: VecDeque<u8>,
    is_closed: bool,
}

impl Link {
    fn push_output(&self, decoders: &mut [Utf8Stream; 2], stream: Stream, bytes: &[u8]) {
        let mut shared = self.lock();
        for piece in bytes.chunks(EVENT_BYTES) {
            let is_flooding =
                |shared: &Shared| shared.is_working && shared.event_bytes > MAX_BYTES_IN_EVALUATION;
            if is_flooding(&shared) {
                return;
            }
            let text = decoders[stream as usize].push(piece);
            self.push(
                &mut shared,
                if stream == Stream::Output {
                    EventKind::Stdout { text }
                } else {
                    EventKind::Stderr { text }
                },
            );
            if is_flooding(&shared) {
                let message = format!(
                    "an evaluation's output is cut at {} MiB",
                    MAX_BYTES_IN_EVALUATION >> 20
                );
                self.push(&mut shared, EventKind::Warning { message });
            }
        }
    }

    /// Queues all that has been written so far, without waiting for room.
    pub fn flush_output(&self) {
        let Output { pending, decoders } = &mut *lock(&self.streams.output);
        if let Some(foreign) = self.streams.foreign.get() {
            foreign(&mut |stream, bytes| self.push_output(decoders, stream, bytes));
        }
        pending
            .take()
            .into_iter()
            .for_each(|(stream, bytes)| self.push_output(decoders, stream, &bytes));
    }

    pub fn flush_output_when_there_is_room(&self) {
        drop(self.wait_for_room());
        self.flush_output();
    }

    pub fn feed(&self, data: Vec<u8>, close: bool) -> Result<()> {
        let (mut shared, mut input) = (self.lock(), lock(&self.streams.input));
        if input.unread.len() + data.len() > MAX_UNREAD_INPUT_BYTES {
            return Err(ErrorCode::Refused.because(format!(
                "the limit is {} MiB of input that the program has not read",
                MAX_UNREAD_INPUT_BYTES >> 20
            )));
        }
        input.unread.extend(data);
        (input.is_closed, shared.has_asked_for_input) = (close, false);
        self.notify();
        Ok(())
    }

    pub fn read(&self, buffer: &mut [u8], may_wait: bool) -> Reading {
        let has_none = || {
            let input = lock(&self.streams.input);
            input.unread.is_empty() && !input.is_closed
        };
        let is_called = |shared: &Shared| {
            let is_pausing = matches!(shared.stop_wanted, Some(hsx_protocol::StopReason::Pause));
            is_pausing
                || !shared.visits.is_empty()
                || self.interrupter.get().is_some_and(Interrupter::is_ringing)
        };
        self.flush_output();
        let mut shared = self.lock();
        if shared.is_travelling && may_wait {
            return Reading::Interrupted;
        } else if has_none() && !may_wait {
            return Reading::WouldWait;
        } else if has_none() && !is_called(&shared) {
            // A client answers each with a line.
            if !std::mem::replace(&mut shared.has_asked_for_input, true) {
                self.push(&mut shared, EventKind::InputWanted);
            }
            shared =
                self.wait_while(shared, Duration::MAX, |shared| has_none() && !is_called(shared));
        }
        if has_none() {
            return Reading::Interrupted;
        }
        let count = std::io::Read::read(&mut lock(&self.streams.input).unread, buffer).unwrap_or(0);
        drop(shared);
        Reading::Bytes(count)
    }
}

impl Console for Link {
    fn listening(&self) -> Listening {
        if self.is_followed.load(Ordering::Relaxed) { self.common.listening } else { Listening::No }
    }

    fn write(&self, stream: Stream, bytes: &[u8], is_last: bool) {
        if lock(&self.streams.output)
            .pending
            .as_ref()
            .is_some_and(|(earlier, _)| *earlier != stream)
        {
            self.flush_output();
        }
        // A huge string goes in pieces, each when there is room.
        let (whole, rest) = bytes.as_chunks::<EVENT_BYTES>();
        for (piece, ends_event) in
            whole.iter().map(|piece| (&piece[..], true)).chain([(rest, is_last)])
        {
            lock(&self.streams.output).pending.get_or_insert((stream, Vec::new())).1.extend(piece);
            if ends_event {
                self.flush_output_when_there_is_room();
            }
        }
    }

    fn loaded(&self, name: &[u8], text: &[u8]) {
        if name != text {
            lock(&self.catalog).keep_text(name, text);
        }
    }
}
