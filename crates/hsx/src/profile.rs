//! `hsx profile`: runs a program to its end or to Ctrl+C, and then asks for its profile as a debugger would.

use std::ffi::OsString;
use std::io::{self, BufReader, Seek, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use hsx_cli::ProgressLine;
use hsx_profile::Export;
use hsx_support::files;
use hsx_target::recording::{Recording, is_recording};
use hsx_target::run::{Effect, Host, Stream};
use hsx_target::{HsxTarget, Launch, USUAL_HISTORY_BYTES};
use hsxdbg::{Client, EventKind, Motion, Pid, StopReason};

use crate::machine_flags::MachineFlags;
use crate::streams::{Recorded, Streams};
use crate::{launcher, lua, python, run, signals, terminal};

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

#[derive(Args)]
pub struct Profile {
    /// An image (.hxe), C, assembly (.mvasm), a recording or a Lua script
    program: PathBuf,

    /// A script's arguments, or further programs to run beside the first
    #[arg(value_name = "ARG")]
    arguments: Vec<OsString>,

    /// Write a flame graph (.svg), folded stacks (.folded), a Chrome trace (.json) or line coverage (.lcov, .info), and no table; may be repeated
    #[arg(short, long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,

    /// Print the table as one JSON object, with every function and line, in place of the program's output
    #[arg(long)]
    json: bool,

    /// Take the program for a Lua script, whatever its name
    #[arg(long)]
    lua: bool,

    /// Run under the executive, as several programs always do
    #[arg(long)]
    executive: bool,

    /// Stop after this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,

    #[command(flatten)]
    machine: MachineFlags,
}

impl Profile {
    pub fn execute(self) -> Result<u8> {
        let exports =
            self.outputs.iter().map(|path| Export::of(path)).collect::<hsxdbg::Result<Vec<_>>>()?;
        // The run may be long, and should not be for nothing.
        if let Some(lost) =
            self.outputs.iter().find(|path| !Path::new(".").join(files::folder_of(path)).is_dir())
        {
            bail!("cannot write {}: no such folder", lost.display());
        }
        if !self.lua && python::is_script(&self.program) {
            bail!(
                "hsx does not profile Python; 'python3 -m cProfile {}' does",
                self.program.display()
            );
        }
        let interrupt = signals::flag()?;
        let (client, pid) = match self.lua || hsx_lua::is_script(&self.program) {
            true => self.run_script(exports.contains(&Export::Lcov), &interrupt)?,
            false => (
                launcher::serve(HsxTarget::replaying(self.record(&interrupt)?, Launch::default()))?,
                0,
            ),
        };

        interrupt.store(false, Ordering::Relaxed);
        let mut line = ProgressLine::default();
        let profile =
            client.profile(pid, exports.iter().any(|export| export.needs_spans()), |progress| {
                line.show(progress);
                if interrupt.load(Ordering::Relaxed) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        line.wipe();
        let profile = profile?;
        for (export, path) in exports.iter().zip(&self.outputs) {
            let _ = writeln!(
                io::stderr(),
                "{}",
                hsx_support::text::printable(&export.write(&profile, path)?)
            );
        }
        if self.json || exports.is_empty() {
            hsx_cli::print(hsx_cli::describe_profile(&profile), self.json)?;
        }
        Ok(0)
    }

    /// Counting is many times slower than running, so it is done on a replay, and timers see no difference.
    fn record(&self, interrupt: &Arc<AtomicBool>) -> Result<Recording> {
        if is_recording(&self.program) && self.arguments.is_empty() {
            if self.executive || self.max_steps.is_some() {
                bail!(
                    "--executive and --max-steps are for a program that runs, and not for a recording"
                );
            }
            let recording = Recording::open(&self.program, USUAL_HISTORY_BYTES)?;
            recording.warning.iter().for_each(terminal::warning);
            return Ok(recording);
        }
        let programs = Vec::from_iter(
            [self.program.clone()].into_iter().chain(self.arguments.iter().map(PathBuf::from)),
        );
        let (is_standalone, mut file) =
            (!self.executive && programs.len() == 1, Arc::new(tempfile::tempfile()?));
        let (mut streams, written) = (Streams::new(is_standalone, false, self.json), file.clone());
        streams.recorded = Some(Recorded {
            open: Box::new(move || Ok(Box::new(written.clone()))),
            interrupt: interrupt.clone(),
        });
        let outcomes = run::run_to_end(
            &programs,
            self.machine.config(is_standalone),
            self.max_steps,
            &mut streams,
        )?;
        outcomes.iter().for_each(|outcome| run::explain(outcome, outcomes.len() > 1));
        file.rewind()?;
        Ok(Recording::read(BufReader::new(file), &self.program, USUAL_HISTORY_BYTES)?)
    }

    fn run_script(&self, with_coverage: bool, interrupt: &AtomicBool) -> Result<(Client, Pid)> {
        if self.executive || self.max_steps.is_some() {
            bail!("--executive and --max-steps are for HSX programs, and not for a Lua script");
        }
        let client = launcher::serve(lua::launch(&self.program, &self.arguments, None)?)?;
        let (pid, mut streams, mut wants_input) =
            (client.wait_for_stop(drop)?.pid, Streams::new(true, false, self.json), false);
        client
            .start_profile(pid, with_coverage)
            .and_then(|()| client.resume(pid, Motion::Continue))?;
        while !interrupt.load(Ordering::Relaxed) {
            if wants_input {
                match streams.read(usize::MAX, BETWEEN_LOOKS) {
                    Some(nothing) if nothing.is_empty() => continue,
                    Some(bytes) => client.input(pid, &bytes)?,
                    None => client.close_input(pid)?,
                }
            }
            let event = client.next_event(BETWEEN_LOOKS)?.map(|event| event.kind);
            wants_input = event == Some(EventKind::InputWanted);
            let mut show = |stream, text: String| {
                streams.perform(vec![Effect::Output { pid, stream, bytes: text.into() }])
            };
            match event {
                Some(EventKind::Stdout { text }) => show(Stream::Stdout, text)?,
                Some(EventKind::Stderr { text }) => show(Stream::Stderr, text)?,
                Some(EventKind::Warning { message }) => terminal::warning(message),
                Some(EventKind::Stopped(stop))
                    if matches!(stop.reason, StopReason::Exited { .. }) =>
                {
                    break;
                }
                // The script reports its own error as it ends.
                Some(EventKind::Stopped(_)) => client.resume(pid, Motion::Continue)?,
                _ => {}
            }
        }
        client.pause(pid)?;
        Ok((client, pid))
    }
}
