//! Counting bytes, so that none is lost or repeated, and a slow reader holds up its writer.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};

pub const MAX_FRAME_BYTES: usize = 64 << 10;
/// Sent, and not yet taken by the other end's socket.
const WINDOW_BYTES: u64 = 512 << 10;

const DATA: u8 = 0;
const LAST: u8 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Nothing follows `offset`.
    is_last: bool,
    offset: u64,
    /// Of the other direction: what has come, and what of that has been passed on.
    received: u64,
    written: u64,
    data: Bytes,
}

impl Frame {
    pub fn read(mut bytes: Bytes) -> Option<Self> {
        let kind = bytes.try_get_u8().ok().filter(|kind| [DATA, LAST].contains(kind))?;
        let mut number = || bytes.try_get_u64().ok();
        let (offset, received, written) = (number()?, number()?, number()?);
        Some(Self { is_last: kind == LAST, offset, received, written, data: bytes })
    }

    pub fn write(&self) -> Vec<u8> {
        let numbers = [self.offset, self.received, self.written].map(u64::to_be_bytes);
        [&[if self.is_last { LAST } else { DATA }], numbers.as_flattened(), &self.data].concat()
    }
}

#[derive(Default)]
pub struct Window {
    /// By offset: what the other end is not known to have.
    unconfirmed: VecDeque<(u64, Bytes)>,
    sent: u64,
    is_closed: bool,
    peer_written: u64,
    /// Ticks since the other end last confirmed anything that was waiting.
    stalled_ticks: u32,
    received: u64,
    written: u64,
    told_written: u64,
    has_all: bool,
}

impl Window {
    /// How much may be sent now.
    pub fn room(&self) -> usize {
        let room = (self.peer_written + WINDOW_BYTES - self.sent) as usize;
        if self.is_closed { 0 } else { room.min(MAX_FRAME_BYTES) }
    }

    /// Whether the other end has closed, and all that it sent is here.
    pub fn has_all(&self) -> bool {
        self.has_all
    }

    fn frame(&mut self, offset: u64, data: Bytes) -> Frame {
        self.told_written = self.written;
        let is_last = self.is_closed && data.is_empty();
        Frame { is_last, offset, received: self.received, written: self.written, data }
    }

    /// No data closes it.
    pub fn send(&mut self, data: &[u8]) -> Frame {
        let (offset, data) = (self.sent, Bytes::copy_from_slice(data));
        self.sent += data.len() as u64;
        self.is_closed |= data.is_empty();
        self.unconfirmed.extend((!data.is_empty()).then(|| (offset, data.clone())));
        self.frame(offset, data)
    }

    /// Gives what is new, and next in order.
    pub fn receive(&mut self, frame: Frame) -> Bytes {
        while self.unconfirmed.pop_front_if(|(offset, _)| *offset < frame.received).is_some() {
            self.stalled_ticks = 0;
        }
        self.peer_written = frame.written.clamp(self.peer_written, self.sent);
        let end = self.received + frame.data.len() as u64;
        if frame.offset != self.received || end > self.written + WINDOW_BYTES {
            return Bytes::new();
        }
        (self.received, self.has_all) = (end, self.has_all || frame.is_last);
        frame.data
    }

    pub fn note_written(&mut self, length: usize) -> Option<Frame> {
        self.written += length as u64;
        let is_due = self.written - self.told_written >= WINDOW_BYTES / 4;
        is_due.then(|| self.frame(self.sent, Bytes::new()))
    }

    /// A sign of life, after whatever has to be sent again.
    pub fn tick(&mut self) -> Vec<Frame> {
        self.stalled_ticks = if self.unconfirmed.is_empty() { 0 } else { self.stalled_ticks + 1 };
        // The other end may confirm only at a tick of its own.
        let is_overdue = self.stalled_ticks >= 2 && self.stalled_ticks.is_multiple_of(2);
        let again = if is_overdue { self.unconfirmed.clone() } else { VecDeque::new() };
        let pieces = again.into_iter().chain([(self.sent, Bytes::new())]);
        pieces.map(|(offset, data)| self.frame(offset, data)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_byte_comes_once_whatever_is_lost(
            sizes in prop::collection::vec(1..MAX_FRAME_BYTES, 0..40),
            losses in prop::collection::vec(any::<bool>(), 0..200),
        ) {
            let (mut sender, mut receiver, mut losses) = (Window::default(), Window::default(), losses.into_iter());
            let mut lossy = |frame: Frame| Frame::read(frame.write().into()).filter(|_| losses.next() != Some(true));
            let (mut sizes, mut sent, mut got) = (sizes.into_iter(), Vec::new(), Vec::new());
            for round in 0..1000 {
                let mut frames = sender.tick();
                while sender.room() > 0 {
                    let data = vec![sent.len() as u8; sizes.next().unwrap_or(0).min(sender.room())];
                    frames.push(sender.send(&data));
                    sent.extend(data);
                }
                frames.into_iter().filter_map(&mut lossy).for_each(|frame| got.extend(receiver.receive(frame)));
                prop_assert!(got.len() as u64 <= receiver.written + WINDOW_BYTES);
                if receiver.has_all() {
                    break;
                }
                // The reader is slow.
                let taken = if round % 3 == 0 { got.len() - receiver.written as usize } else { 0 };
                let answers = receiver.note_written(taken).into_iter().chain(receiver.tick());
                answers.filter_map(&mut lossy).for_each(|frame| drop(sender.receive(frame)));
            }
            prop_assert!(receiver.has_all() && got == sent);
        }

        #[test]
        fn no_frame_upsets_the_counts(frames in prop::collection::vec((0..3u8, prop::collection::vec(any::<u8>(), 0..40)), 0..20)) {
            let mut window = Window::default();
            window.send(b"some");
            for (kind, rest) in frames {
                Frame::read([vec![kind], rest].concat().into()).map(|frame| window.receive(frame));
                prop_assert_eq!(window.room(), MAX_FRAME_BYTES);
            }
        }
    }
}
