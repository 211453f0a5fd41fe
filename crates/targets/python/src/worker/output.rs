//! Reading the two pipes, and passing on what comes in the order that it was written.

use std::io::{PipeReader, Read};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use hsx_support::text::Utf8Stream;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::ioctl_fionread;

use super::calls::Calls;
use super::ending::Ending;
use super::frames::{Mark, Piece, Splitter};
use super::{Parcel, Stream, Tiding};

const READ_BYTES: usize = 64 << 10;
/// After this many reads of text alone, it lets more gather: waking it costs a writer more than the write.
const BURST: usize = 32;
const NAP: Duration = Duration::from_micros(300);

pub struct Output {
    pipes: [PipeReader; 2],
    splitter: Splitter,
    buffer: Vec<u8>,
    teller: Teller,
}

struct Teller {
    large: Receiver<Parcel>,
    calls: Arc<Calls>,
    hear: Box<dyn FnMut(Tiding) + Send>,
    /// For each stream, of raw bytes and of frames.
    decoders: [[Utf8Stream; 2]; 2],
    text: Option<(Stream, u32, String)>,
    reads_of_text: usize,
}

impl Output {
    pub fn new(
        pipes: [PipeReader; 2],
        mark: Mark,
        large: Receiver<Parcel>,
        calls: Arc<Calls>,
        hear: Box<dyn FnMut(Tiding) + Send>,
    ) -> Self {
        let (decoders, text, reads_of_text) = Default::default();
        let teller = Teller { large, calls, hear, decoders, text, reads_of_text };
        Self { pipes, splitter: Splitter::new(mark), buffer: vec![0; READ_BYTES], teller }
    }

    /// Until the process has ended. Its children may keep the pipes open for longer.
    pub fn pass_on(mut self, ending: Ending, socket: UnixStream) {
        let mut is_open = [true; 2];
        loop {
            let mut polled = vec![PollFd::new(&ending.bell, PollFlags::IN)];
            let open = Vec::from_iter((0..2).filter(|&index| is_open[index]));
            polled.extend(open.iter().map(|&index| PollFd::new(&self.pipes[index], PollFlags::IN)));
            let _ = poll(&mut polled, None);
            let has_ended = !polled[0].revents().is_empty();
            for (&index, pipe) in open.iter().zip(&polled[1..]) {
                is_open[index] = pipe.revents() != PollFlags::HUP;
            }
            if has_ended {
                // What has been sent can still be read, and nothing waits for more.
                let _ = socket.shutdown(Shutdown::Both);
            }
            self.read_what_has_come();
            if has_ended {
                self.teller.calls.give_up();
                return (self.teller.hear)(Tiding::Ended(ending.status()));
            }
        }
    }

    /// Python writes no frame while the second pipe has bytes, so all that are there came earlier.
    fn read_what_has_come(&mut self) {
        let errors = ioctl_fionread(&self.pipes[1]).unwrap_or(0);
        let waiting = [ioctl_fionread(&self.pipes[0]).unwrap_or(0), errors];
        for (index, mut left) in waiting.map(|count| count as usize).into_iter().enumerate() {
            while left > 0
                && let Ok(count @ 1..) =
                    self.pipes[index].read(&mut self.buffer[..left.min(READ_BYTES)])
            {
                left -= count;
                match (index, &self.buffer[..count]) {
                    (0, bytes) => self.splitter.push(bytes, left > 0, |it| self.teller.take(it)),
                    (_, bytes) => self.teller.add_text(Stream::Stderr, 0, bytes),
                }
            }
        }
        self.teller.tell_text();
        self.teller.reads_of_text += 1;
        if self.teller.reads_of_text > BURST && waiting[0] < READ_BYTES as u64 / 4 {
            std::thread::sleep(NAP);
        }
    }
}

impl Teller {
    fn take(&mut self, piece: Piece) {
        let (origin, parcel) = match piece {
            Piece::Raw(bytes) => return self.add_text(Stream::Stdout, 0, bytes),
            Piece::Frame { kind: 1, origin, payload } => {
                return self.add_text(Stream::Stdout, origin, payload);
            }
            Piece::Frame { kind: 2, origin, payload } => {
                return self.add_text(Stream::Stderr, origin, payload);
            }
            Piece::Frame { kind: 3, origin, mut payload } => {
                (origin, Parcel::read_from(&mut payload).ok())
            }
            Piece::Frame { origin, .. } => (origin, self.large.recv().ok()),
        };
        self.tell_text();
        self.reads_of_text = 0;
        if let Some(parcel) = parcel.filter(|parcel| !self.calls.take_answer(parcel, true)) {
            (self.hear)(Tiding::Parcel { origin, parcel });
        }
    }

    fn add_text(&mut self, stream: Stream, origin: u32, bytes: &[u8]) {
        let text = self.decoders[stream as usize][usize::from(origin != 0)].push(bytes);
        match &mut self.text {
            Some((same, from, earlier)) if (*same, *from) == (stream, origin) => *earlier += &text,
            _ => {
                self.tell_text();
                self.text = Some((stream, origin, text));
            }
        }
    }

    fn tell_text(&mut self) {
        if let Some((stream, origin, text)) = self.text.take().filter(|(.., text)| !text.is_empty())
        {
            (self.hear)(Tiding::Text { stream, origin, text });
        }
    }
}
