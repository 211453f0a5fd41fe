//! `hsx run`, and how a program's end is reported.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::{Result, bail};
use clap::Args;
use hsx_support::files;
use hsx_support::text::printable_json;
use hsx_target::Config;
use hsx_target::recording::MAGIC;
use hsx_target::run::{End, Outcome, RunError, run};

use crate::machine_flags::MachineFlags;
use crate::signals::{self, INTERRUPTED_STATUS};
use crate::streams::{Recorded, Streams};
use crate::terminal;

const FAULT_STATUS: u8 = 70;
const DEADLOCK_STATUS: u8 = 75;
/// As `timeout` gives.
const LIMIT_STATUS: u8 = 124;
const FRAMES_SHOWN: usize = 8;

#[derive(Args)]
pub struct Run {
    /// An image (.hxe), C, assembly (.mvasm) or a Lua script; - is a script on standard input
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

    /// Save the run as it goes, with its programs and their sources, for `hsx dbg FILE`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Print only one JSON object, with the final state and the output
    #[arg(long)]
    json: bool,

    /// Let the program's control characters reach a terminal, as they do a file or pipe
    #[arg(long)]
    raw: bool,

    #[command(flatten)]
    machine: MachineFlags,
}

impl Run {
    pub fn execute(self) -> Result<u8> {
        if self.lua || self.program.as_os_str() == "-" || hsx_lua::is_script(&self.program) {
            if self.executive || self.json || self.max_steps.is_some() || self.record.is_some() {
                bail!(
                    "--executive, --json, --max-steps and --record are for HSX programs, and not for a Lua script"
                );
            }
            return Ok(hsx_lua::run(self.program.as_os_str(), &self.arguments));
        }
        if crate::python::is_script(&self.program) {
            bail!(
                "hsx run does not run Python; 'python3 {0}' does, and 'hsx dbg {0}' debugs it",
                self.program.display()
            );
        }
        if !self.executive && !self.arguments.is_empty() {
            bail!(
                "an HSX program takes no arguments; to run several programs together, add --executive"
            );
        }
        let mut streams = Streams::new(!self.executive, self.raw, self.json);
        if let Some(path) = self.record {
            files::require_replaceable(&path, MAGIC, "a recording")?;
            let open = move || {
                files::create(&path).map(|file| Box::new(file) as _).map_err(io::Error::other)
            };
            streams.recorded = Some(Recorded { open: Box::new(open), interrupt: signals::flag()? });
        }
        let programs = Vec::from_iter(
            [self.program].into_iter().chain(self.arguments.into_iter().map(PathBuf::from)),
        );
        let outcomes = run_to_end(
            &programs,
            self.machine.config(!self.executive),
            self.max_steps,
            &mut streams,
        )?;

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

/// A closed pipe stays an error of its own kind.
pub fn run_to_end(
    programs: &[PathBuf],
    config: Config,
    max_steps: Option<u64>,
    streams: &mut Streams,
) -> Result<Vec<Outcome>> {
    match run(programs, config, max_steps, streams) {
        Err(RunError::Io(error)) => Err(error.into()),
        outcomes => Ok(outcomes?),
    }
}

/// Says why a task stopped, unless it ended as it meant to.
pub fn explain(outcome: &Outcome, is_one_of_several: bool) {
    let (label, colour, what) = match &outcome.end {
        End::Return | End::Exit => return,
        End::Fault(fault) => ("fault", AnsiColor::Red, fault.to_string()),
        End::Deadlock(mailbox) => {
            ("deadlock", AnsiColor::Red, format!("waiting for ever on {mailbox}"))
        }
        End::Brk(code) => ("stopped", AnsiColor::Yellow, format!("BRK {code}")),
        End::Interrupted => ("stopped", AnsiColor::Yellow, "interrupted".to_owned()),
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
        End::Interrupted => Some(INTERRUPTED_STATUS),
        End::Return | End::Exit | End::Brk(_) => None,
    });
    trouble.min().unwrap_or(outcomes[0].cpu.regs.0[0] as u8)
}
