//! Timing whole processes against each other.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::process::{WaitOptions, getpid, set_child_subreaper, wait};

pub const ROUNDS: usize = 21;

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn percentile_99(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() * 99 / 100]
}

/// Keeps this process and its children on one core. The cores of a shared machine differ in speed
/// by more than the smallest figure that is measured here.
fn stay_on_one_core() {
    let pinned =
        Command::new("taskset").args(["-cp", "0", &std::process::id().to_string()]).output();
    if !pinned.is_ok_and(|output| output.status.success()) {
        eprintln!("taskset did not pin the run to one core, so expect more noise.");
    }
}

/// Commands that take turns, so that a slow minute on the machine slows them all alike.
#[derive(Default)]
pub struct Race {
    entries: Vec<(String, Command, String)>,
}

impl Race {
    /// A run counts only if its output holds `proof` that it did the whole job.
    pub fn enter(&mut self, name: String, command: Command, proof: String) {
        self.entries.push((name, command, proof));
    }

    /// The seconds of each, round by round.
    pub fn run(mut self, rounds: usize) -> Result<HashMap<String, Vec<f64>>> {
        stay_on_one_core();
        let mut samples: HashMap<String, Vec<f64>> = HashMap::new();
        for _ in 0..rounds {
            for (name, command, proof) in &mut self.entries {
                let start = Instant::now();
                let output = command.output().with_context(|| format!("cannot start {name}"))?;
                samples.entry(name.clone()).or_default().push(start.elapsed().as_secs_f64());
                let printed = String::from_utf8_lossy(&output.stdout);
                ensure!(
                    printed.contains(&**proof),
                    "{name} did not print {proof}:\n{printed}{}",
                    String::from_utf8_lossy(&output.stderr)
                );
            }
        }
        Ok(samples)
    }
}

/// The clock ticks of CPU time that all children have used which have been waited for.
fn ticks_of_children() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat").context("CPU time is read from /proc")?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    Ok(fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?)
}

/// The first's CPU time over the second's, with their children's. They share one core at the same time: over
/// seconds a busy neighbour changes its speed by more than a small cost would, and this way it does so for both.
pub fn side_by_side(mut commands: [Command; 2], proof: &str, rounds: usize) -> Result<f64> {
    stay_on_one_core();
    // A debugger may end before its script's process has, which then comes to this one.
    set_child_subreaper(Some(getpid()))?;
    let mut ticks = [0.0; 2];
    for _ in 0..rounds {
        let children = commands.each_mut().map(|command| command.stdout(Stdio::piped()).spawn());
        for (child, sum) in children.into_iter().zip(&mut ticks).rev() {
            let (before, output) = (ticks_of_children()?, child?.wait_with_output()?);
            ensure!(
                String::from_utf8_lossy(&output.stdout).contains(proof),
                "a run did not print {proof}"
            );
            *sum += ticks_of_children()? - before;
        }
        let before = ticks_of_children()?;
        while wait(WaitOptions::empty()).is_ok() {}
        ticks[0] += ticks_of_children()? - before;
    }
    Ok(ticks[0] / ticks[1])
}

/// Starts a debugger that reads commands from a pipe. Gives the seconds until it has answered one,
/// and its peak resident megabytes after `then`, where the system tells them.
pub fn launch(command: &mut Command, then: &str) -> Result<(f64, Option<f64>)> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let mut replies = BufReader::new(output).lines();
    let mut ask = |line: &str| {
        writeln!(input, "{line}")?;
        let reply = replies.next().context("the debugger ended")??;
        ensure!(reply.starts_with(r#"{"status":"ok""#), "{line} failed: {reply}");
        Ok(())
    };
    ask("frame")?;
    let seconds = start.elapsed().as_secs_f64();
    ask(then)?;
    let peak = megabytes(child.id(), "VmHWM");
    drop(input);
    child.wait()?;
    Ok((seconds, peak))
}

/// One of a process's sizes, where the system tells them.
pub fn megabytes(process: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kilobytes.map(|kilobytes| kilobytes / 1024.0)
}

/// Of all a process's threads so far, where the system tells them.
pub fn cpu_seconds(process: u32) -> Option<f64> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).ok()?;
    let nanoseconds = |thread: std::fs::DirEntry| {
        let figures = std::fs::read_to_string(thread.path().join("schedstat")).ok()?;
        figures.split(' ').next()?.parse::<f64>().ok()
    };
    threads.flatten().map(nanoseconds).sum::<Option<f64>>().map(|total| total / 1e9)
}
