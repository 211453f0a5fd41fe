//! The figures of going back: what recording costs, and how long moves and searches take.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::timing::{median, megabytes, side_by_side};
use super::{Scoreboard, TASKS, WORKLOADS, Workload, hsx};

/// How many times over a workload runs, and the rounds that its recording is timed in.
const LENGTHS: [(usize, usize); 2] = [(1, 11), (10, 3)];
const SEEKS: u64 = 25;
const STEPS_AT_EACH: usize = 8;
const SEARCH_ROUNDS: usize = 3;

impl Workload {
    fn repeated(&self, times: usize, folder: &Path) -> Result<PathBuf> {
        let (calls, body) = (
            "CALL once\n".repeat(times),
            fs::read_to_string(self.image().with_extension("mvasm"))?,
        );
        let path = folder.join(format!("{}{times}.mvasm", self.name));
        fs::write(&path, format!("{calls}RET\ncold: RET\nonce:\n{body}"))?;
        Ok(path)
    }
}

/// `hsx dbg --json`, through pipes.
struct Debugger {
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Debugger {
    fn start(programs: &[&Path]) -> Result<Self> {
        let mut child = hsx(["dbg", "--json"])
            .args(programs)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        Ok(Self { child, replies })
    }

    fn ask(&mut self, line: &str) -> Result<Value> {
        writeln!(self.child.stdin.as_ref().context("no pipe")?, "{line}")?;
        let mut reply: Value =
            serde_json::from_str(&self.replies.next().context("the debugger ended")??)?;
        ensure!(reply["status"] == "ok", "{line} failed: {reply}");
        Ok(reply["result"].take())
    }

    /// The milliseconds of a command that has to stop for this reason.
    fn time(&mut self, line: &str, reason: &str) -> Result<f64> {
        let start = Instant::now();
        let stop = self.ask(line)?;
        ensure!(stop["reason"] == reason, "{line} gave {stop}");
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The worst of each, in one run.
#[derive(Default)]
struct Moves {
    seek_ms: f64,
    step_ms: f64,
    megabytes: f64,
}

fn wander(programs: &[&Path]) -> Result<Moves> {
    let (mut debugger, mut moves) = (Debugger::start(programs)?, Moves::default());
    debugger.ask("frame")?;
    let at_entry = megabytes(debugger.child.id(), "VmRSS");
    debugger.time("continue", "exited")?;
    let end = debugger.ask("timeline")?["end"].as_u64().context("no timeline")?;
    for index in 1..=SEEKS {
        // Steps of the golden ratio spread evenly, in no order.
        let position = (end as f64 * (index as f64 * 0.618_033_988_75).fract()) as u64;
        moves.seek_ms = moves.seek_ms.max(debugger.time(&format!("goto {position}"), "arrived")?);
        for line in ["reverse-stepi", "reverse-step"].repeat(STEPS_AT_EACH / 2) {
            moves.step_ms = moves.step_ms.max(debugger.time(line, "step")?);
        }
    }
    let counted = debugger.ask("timeline")?["bytes"].as_f64().context("no timeline")? / 1e6;
    let grown = megabytes(debugger.child.id(), "VmHWM")
        .zip(at_entry)
        .map(|(peak, at_entry)| (peak - at_entry) * 1.048_576);
    Ok(Moves { megabytes: grown.unwrap_or(0.0).max(counted), ..moves })
}

/// Two searches that find nothing, each over the time of the run with no probe at all.
fn search(program: &Path) -> Result<[f64; 2]> {
    let mut debugger = Debugger::start(&[program])?;
    let forwards = debugger.time("continue", "exited")?;
    let write = debugger.time("last *0x6000", "no_write")?;
    debugger.ask("break cold").and_then(|_| debugger.ask("watch *0x6000"))?;
    Ok([debugger.time("reverse-continue", "history_start")? / forwards, write / forwards])
}

fn of_each<T>(measure: impl Fn(&Workload) -> Result<T>) -> Result<[T; 3]> {
    let [first, second, third] = WORKLOADS.each_ref().map(measure);
    Ok([first?, second?, third?])
}

const HEADINGS: &str = "arith | memory | calls | Worst | Target |\n|---|---|---|---|---|---|";

pub fn measure_moves(board: &mut Scoreboard) -> Result<()> {
    let folder = tempfile::tempdir()?;
    println!("| Going back | {HEADINGS}");
    for (times, _) in LENGTHS {
        let moves = of_each(|workload| wander(&[&workload.repeated(times, folder.path())?]))?;
        board.worst_of(
            &format!("{times}x: a step back, ms"),
            moves.each_ref().map(|it| it.step_ms),
            20.0,
        );
        board.worst_of(
            &format!("{times}x: a seek, ms"),
            moves.each_ref().map(|it| it.seek_ms),
            250.0,
        );
        board.worst_of(
            &format!("{times}x: history, MB"),
            moves.each_ref().map(|it| it.megabytes),
            64.0,
        );
        let rounds = of_each(|workload| {
            (0..SEARCH_ROUNDS)
                .map(|_| search(&workload.repeated(times, folder.path())?))
                .collect::<Result<Vec<_>>>()
        })?;
        for (index, what) in ["`reverse-continue`", "`last`"].into_iter().enumerate() {
            let medians = rounds
                .each_ref()
                .map(|rounds| median(rounds.iter().map(|round| round[index]).collect()));
            board.worst_of(&format!("{times}x: {what} over all of it / the run"), medians, 2.5);
        }
    }
    let profiles = of_each(|workload| {
        let mut debugger = Debugger::start(&[&workload.repeated(1, folder.path())?])?;
        let (forwards, start) = (debugger.time("continue", "exited")?, Instant::now());
        ensure!(
            debugger.ask("profile")?["total"] == workload.steps + 2,
            "the profile is not exact"
        );
        Ok(start.elapsed().as_secs_f64() * 1e3 / forwards)
    })?;
    board.row("1x: `profile` / the run", &profiles, profiles.into_iter().fold(0.0, f64::max), None);
    let moves = of_each(|workload| wander(&[&*workload.repeated(1, folder.path())?; TASKS]))?;
    board.worst_of("Eight tasks: a step back, ms", moves.each_ref().map(|it| it.step_ms), 20.0);
    board.worst_of("Eight tasks: a seek, ms", moves.each_ref().map(|it| it.seek_ms), 250.0);
    board.worst_of("Eight tasks: history, MB", moves.each_ref().map(|it| it.megabytes), 64.0);
    Ok(())
}

pub fn measure_recording(board: &mut Scoreboard) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("run.hsxr");
    let recorded = ["run", "--json", "--record", file.to_str().context("the path is not text")?];
    let unkept = ["dbg", "--json", "-c", "continue", "--rewind-memory", "0"];
    let pairs: [(&str, [&[&str]; 2]); 2] = [
        ("`hsx dbg` with history / without", [&unkept[..4], &unkept]),
        ("`hsx run --record` / `hsx run`", [&recorded, &recorded[..2]]),
    ];
    println!("| Recording | {HEADINGS}");
    for (times, rounds) in LENGTHS {
        for (what, pair) in pairs {
            let ratios = of_each(|workload| {
                let program = workload.repeated(times, folder.path())?;
                let mut commands = pair.map(hsx);
                commands.iter_mut().for_each(|command| _ = command.arg(&program));
                side_by_side(commands, "\"exit_code\":", rounds)
            })?;
            board.worst_of(&format!("{times}x: {what}"), ratios, 1.1);
        }
    }
    Ok(())
}
