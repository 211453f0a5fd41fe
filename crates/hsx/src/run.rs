//! `hsx run`: where a program's output goes, and how its end is reported.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use anstyle::AnsiColor;
use anyhow::{Result, bail};
use clap::Args;
use hsx_support::text::{Utf8Stream, printable, printable_json};
use hsx_target::run::{Effect, End, Host, Outcome, RunError, Stream, describe_frame, run};
use serde_json::{Value, json};

use crate::input::Input;
use crate::machine_flags::MachineFlags;
use crate::terminal;

const FAULT_STATUS: u8 = 70;
const DEADLOCK_STATUS: u8 = 75;
/// As `timeout` gives.
const LIMIT_STATUS: u8 = 124;
const FRAMES_SHOWN: usize = 8;
const MAX_CAPTURED_BYTES: usize = 256 << 20;

#[derive(Args)]
pub struct Run {
    /// An image (.hxe), assembly (.mvasm) or a Lua script; - is a script on standard input
    program: PathBuf,

    /// A script's arguments, or with --executive further programs to run beside the first
    #[arg(value_name = "ARG")]
    arguments: Vec<OsString>,

    /// Take the program for a Lua script, whatever its name
    #[arg(long)]
    lua: bool,

    /// Run under the executive, with shared mailboxes, values and commands
    #[arg(long)]
    executive: bool,

    /// Stop after this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,

    /// Print only one JSON object, with the final state and the output
    #[arg(long)]
    json: bool,

    /// Let the program's control characters reach a terminal, as they do a file or pipe
    #[arg(long)]
    raw: bool,

    #[command(flatten)]
    machine: MachineFlags,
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

struct Streams {
    stdin: Input,
    stdout: Outlet<io::BufWriter<io::Stdout>>,
    stderr: Outlet<io::BufWriter<io::Stderr>>,
    /// With `--json`: what each task wrote to each stream.
    captured: Option<BTreeMap<(u32, Stream), Vec<u8>>>,
    captured_bytes: usize,
    /// Only the executive keeps descriptor 1 apart from the console.
    is_standalone: bool,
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
}

impl Streams {
    /// Flushes around it, so that the two streams keep their order on one terminal.
    fn write_error(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stdout.writer.flush()?;
        self.stderr.write(bytes).and_then(|()| self.stderr.writer.flush())
    }

    fn state(&self, outcome: &Outcome) -> Value {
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

impl Run {
    pub fn execute(self) -> Result<u8> {
        if self.lua || self.program.as_os_str() == "-" || hsx_lua::is_script(&self.program) {
            if self.executive || self.json || self.max_steps.is_some() {
                bail!(
                    "--executive, --json and --max-steps are for HSX programs, and not for a Lua script"
                );
            }
            return Ok(hsx_lua::run(self.program.as_os_str(), &self.arguments));
        }
        if !self.executive && !self.arguments.is_empty() {
            bail!(
                "an HSX program takes no arguments; to run several programs together, add --executive"
            );
        }
        let mut streams = Streams {
            stdin: Input::default(),
            stdout: Outlet::new(io::stdout(), !self.raw && io::stdout().is_terminal()),
            stderr: Outlet::new(io::stderr(), !self.raw && io::stderr().is_terminal()),
            captured: self.json.then(BTreeMap::new),
            captured_bytes: 0,
            is_standalone: !self.executive,
        };
        let programs = Vec::from_iter(
            [self.program].into_iter().chain(self.arguments.into_iter().map(PathBuf::from)),
        );
        let outcomes = match run(
            &programs,
            self.machine.config(!self.executive),
            self.max_steps,
            &mut streams,
        ) {
            Err(RunError::Io(error)) => return Err(error.into()),
            outcomes => outcomes?,
        };

        if self.json {
            let mut state = streams.state(&outcomes[0]);
            if self.executive {
                state["others"] =
                    outcomes[1..].iter().map(|outcome| streams.state(outcome)).collect();
            }
            terminal::print(&(printable_json(&state.to_string()) + "\n"))?;
        } else {
            outcomes.iter().for_each(|outcome| explain(outcome, outcomes.len() > 1));
        }
        Ok(status(&outcomes))
    }
}

/// Says why a task stopped, unless it ended as it meant to.
fn explain(outcome: &Outcome, is_one_of_several: bool) {
    let (label, colour, what) = match &outcome.end {
        End::Return | End::Exit => return,
        End::Fault(fault) => ("fault", AnsiColor::Red, fault.to_string()),
        End::Deadlock(mailbox) => {
            ("deadlock", AnsiColor::Red, format!("waiting for ever on {mailbox}"))
        }
        End::Brk(code) => ("stopped", AnsiColor::Yellow, format!("BRK {code}")),
        End::Limit => {
            ("stopped", AnsiColor::Yellow, "the limit of --max-steps is reached".to_owned())
        }
    };
    let task = if is_one_of_several {
        format!(" in task {} ({})", outcome.pid, outcome.name)
    } else {
        String::new()
    };
    let mut lines = vec![format!("{what}{task}, after {} steps", outcome.cpu.steps)];
    lines.extend(
        outcome
            .backtrace
            .iter()
            .take(FRAMES_SHOWN)
            .enumerate()
            .map(|(index, place)| format!("  #{index}  {place}")),
    );
    lines.extend(
        outcome
            .backtrace
            .len()
            .checked_sub(FRAMES_SHOWN + 1)
            .map(|more| format!("  and {} more", more + 1)),
    );
    terminal::labelled(label, colour, lines.join("\n"));
}

/// The worst that befell any task, or else the low byte of the first one's exit code.
fn status(outcomes: &[Outcome]) -> u8 {
    let trouble = outcomes.iter().filter_map(|outcome| match outcome.end {
        End::Fault(_) => Some(FAULT_STATUS),
        End::Deadlock(_) => Some(DEADLOCK_STATUS),
        End::Limit => Some(LIMIT_STATUS),
        End::Return | End::Exit | End::Brk(_) => None,
    });
    trouble.min().unwrap_or(outcomes[0].cpu.regs.0[0] as u8)
}
