//! Where the output of an HSX program without a debugger goes, and its recording.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hsx_support::text::{Utf8Stream, printable};
use hsx_target::run::{Effect, End, Host, Outcome, Stream, describe_frame};
use serde_json::{Value, json};

use crate::input::Input;
use crate::terminal;

const MAX_CAPTURED_BYTES: usize = 256 << 20;

pub struct Recorded {
    /// It is called only once the programs have loaded, so that a failed start replaces no file.
    pub open: Box<dyn FnMut() -> io::Result<Box<dyn Write>>>,
    /// Ends the run, with its recording whole.
    pub interrupt: Arc<AtomicBool>,
}

/// One of our standard streams. A terminal is given text that cannot drive it.
struct Outlet<W> {
    writer: W,
    decoder: Option<Utf8Stream>,
}

impl<W: Write> Outlet<W> {
    fn new(stream: W, is_guarded: bool) -> Outlet<io::BufWriter<W>> {
        Outlet { writer: io::BufWriter::new(stream), decoder: is_guarded.then(Utf8Stream::default) }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.decoder {
            Some(decoder) => self.writer.write_all(printable(&decoder.push(bytes)).as_bytes()),
            None => self.writer.write_all(bytes),
        }
    }
}

pub struct Streams {
    stdin: Input,
    stdout: Outlet<io::BufWriter<io::Stdout>>,
    stderr: Outlet<io::BufWriter<io::Stderr>>,
    /// With `--json`: what each task wrote to each stream.
    captured: Option<BTreeMap<(u32, Stream), Vec<u8>>>,
    captured_bytes: usize,
    /// Only the executive keeps descriptor 1 apart from the console.
    is_standalone: bool,
    pub recorded: Option<Recorded>,
}

impl Host for Streams {
    fn perform(&mut self, effects: Vec<Effect>) -> io::Result<()> {
        for effect in effects {
            match (effect, &mut self.captured) {
                (Effect::Report { .. }, _) => {}
                (Effect::CanFrame { id, data, .. }, _) => {
                    self.write_error((describe_frame(id, &data) + "\n").as_bytes())?
                }
                (Effect::Output { stream: Stream::Stderr, bytes, .. }, _) => {
                    self.write_error(&bytes)?
                }
                (Effect::Output { bytes, .. }, None) => self.stdout.write(&bytes)?,
                (Effect::Output { pid, stream, bytes }, Some(captured)) => {
                    self.captured_bytes += bytes.len();
                    if self.captured_bytes > MAX_CAPTURED_BYTES {
                        return Err(io::Error::other(
                            "--json holds 256 MiB of output at most; run without it, or with --max-steps",
                        ));
                    }
                    captured
                        .entry((pid, if self.is_standalone { Stream::Console } else { stream }))
                        .or_default()
                        .extend(bytes);
                }
            }
        }
        self.stdout.writer.flush()
    }

    fn read(&mut self, max_length: usize, patience: Duration) -> Option<Vec<u8>> {
        self.stdin.read(max_length, patience)
    }

    fn warn(&mut self, message: String) {
        terminal::warning(message);
    }

    fn recording(&mut self) -> io::Result<Option<Box<dyn Write>>> {
        self.recorded.as_mut().map(|recorded| (recorded.open)()).transpose()
    }

    fn is_interrupted(&self) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| recorded.interrupt.load(Ordering::Relaxed))
    }
}

impl Streams {
    /// With `is_raw`, control characters reach a terminal. With `captures`, standard output gets nothing.
    pub fn new(is_standalone: bool, is_raw: bool, captures: bool) -> Self {
        Self {
            stdin: Input::default(),
            stdout: Outlet::new(io::stdout(), !is_raw && io::stdout().is_terminal()),
            stderr: Outlet::new(io::stderr(), !is_raw && io::stderr().is_terminal()),
            captured: captures.then(BTreeMap::new),
            captured_bytes: 0,
            is_standalone,
            recorded: None,
        }
    }

    /// Flushes around it, so that the two streams keep their order on one terminal.
    fn write_error(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stdout.writer.flush()?;
        self.stderr.write(bytes).and_then(|()| self.stderr.writer.flush())
    }

    pub fn state(&self, outcome: &Outcome) -> Value {
        let written = |stream| {
            let bytes =
                self.captured.as_ref().and_then(|captured| captured.get(&(outcome.pid, stream)));
            String::from_utf8_lossy(bytes.map_or(&[], Vec::as_slice))
        };
        let (stop, fault) = match outcome.end {
            End::Return => ("return", None),
            End::Exit => ("exit", None),
            End::Brk(_) => ("brk", None),
            End::Fault(fault) => ("fault", Some(fault.name())),
            End::Limit => ("max_steps", None),
            End::Interrupted => ("interrupted", None),
            End::Deadlock(_) => ("deadlock", None),
        };
        let cpu = &outcome.cpu;
        let mut state = json!({
            "stop": stop, "fault": fault, "exit_code": cpu.regs.0[0], "steps": cpu.steps, "regs": cpu.regs.0,
            "flags": cpu.flags, "pc": cpu.pc, "sp": cpu.sp, "stdout": written(Stream::Console),
        });
        if !self.is_standalone {
            state["stdio_out"] = written(Stream::Stdout).into();
        }
        state
    }
}
