//! What native modules and commands write to descriptors 1 and 2, in order with what Lua writes.

use std::io::{self, PipeReader, Read};
use std::sync::{Arc, Mutex};

use hsx_jupyter::plain::Speaker;
use hsx_jupyter::{Stream, lock};
use hsx_support::text::Utf8Stream;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub struct Capture {
    speaker: Speaker,
    pipes: [PipeReader; 2],
    /// Whoever reads or writes holds this, so that nothing is overtaken.
    decoders: Mutex<[Utf8Stream; 2]>,
}

impl Capture {
    /// It takes over the process's descriptors.
    pub fn start(speaker: Speaker) -> io::Result<Arc<Self>> {
        let ((output, to_output), (errors, to_errors)) = (io::pipe()?, io::pipe()?);
        rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(to_output)?;
        rustix::stdio::dup2_stderr(to_errors)?;
        let capture =
            Arc::new(Self { speaker, pipes: [output, errors], decoders: Mutex::default() });
        let own = capture.clone();
        std::thread::Builder::new().name("output".into()).spawn(move || {
            while !own.poll(None).contains(&PollFlags::HUP) {
                own.pass_on(&mut lock(&own.decoders));
            }
        })?;
        Ok(capture)
    }

    fn poll(&self, timeout: Option<&Timespec>) -> [PollFlags; 2] {
        let mut polled = self.pipes.each_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let _ = poll(&mut polled, timeout);
        polled.map(|pipe| pipe.revents())
    }

    fn pass_on(&self, decoders: &mut [Utf8Stream; 2]) {
        for (stream, events) in
            [Stream::Stdout, Stream::Stderr].into_iter().zip(self.poll(Some(&Timespec::default())))
        {
            if events.contains(PollFlags::IN) {
                // All that a pipe holds.
                let mut bytes = vec![0; 64 << 10];
                let length = (&self.pipes[stream as usize]).read(&mut bytes).unwrap_or(0);
                self.speaker.write(stream, decoders[stream as usize].push(&bytes[..length]));
            }
        }
    }

    /// With what the C library holds back.
    pub fn drain(&self) {
        hsx_lua::flush_files();
        self.pass_on(&mut lock(&self.decoders));
    }

    pub fn write(&self, stream: Stream, bytes: &[u8]) {
        let mut decoders = lock(&self.decoders);
        self.pass_on(&mut decoders);
        self.speaker.write(stream, decoders[stream as usize].push(bytes));
    }
}
