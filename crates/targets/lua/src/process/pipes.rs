//! What a script's native modules and child processes write, which does not pass through Lua.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::sync::Arc;

use hsx_lua_vm::{Stream, descriptors};

use crate::link::Link;

/// All that a pipe holds, so that one read takes whatever has been written.
const PIPE_BYTES: usize = 64 << 10;

pub struct Pipes([(Stream, PipeReader); 2]);

impl Pipes {
    /// They take the place of this process's standard streams.
    pub fn redirect() -> io::Result<Self> {
        let ((output, to_output), (errors, to_errors)) = (io::pipe()?, io::pipe()?);
        let nothing = File::open(if cfg!(windows) { "NUL" } else { "/dev/null" })?;
        descriptors::replace([nothing.into(), to_output.into(), to_errors.into()])?;
        Ok(Self([(Stream::Output, output), (Stream::Error, errors)]))
    }

    fn readable(&self, may_wait: bool) -> Option<[bool; 2]> {
        descriptors::readable(self.0.each_ref().map(|(_, pipe)| pipe), may_wait)
    }

    /// Lua's own output takes what is in the pipes first, which keeps the order. A thread takes the rest.
    pub fn pass_on_to(self, link: Arc<Link>) -> io::Result<()> {
        let pipes = Arc::new(self);
        let polled = pipes.clone();
        link.streams.foreign.get_or_init(|| {
            Box::new(move |take| {
                let ready = pipes.readable(false).unwrap_or_default();
                for ((stream, pipe), _) in
                    pipes.0.iter().zip(ready).filter(|(_, is_ready)| *is_ready)
                {
                    let mut bytes = vec![0; PIPE_BYTES];
                    let length = { pipe }.read(&mut bytes).unwrap_or(0);
                    take(*stream, &bytes[..length]);
                }
            })
        });
        let pump = move || {
            while polled.readable(true).is_some() {
                link.flush_output_when_there_is_room();
            }
        };
        std::thread::Builder::new().name("output".into()).spawn(pump).map(drop)
    }
}
