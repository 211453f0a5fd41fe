//! The figures of `hsx execd`, on loopback.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hsxdbg::{Client, EventKind, EventType, Filter, Motion, Options, v1};
use serde_json::json;

use super::timing::{ROUNDS, median, percentile_99};
use super::wire::{Server, Wire};
use super::{Scoreboard, WORKLOADS, Workload, hsx, write_talkers};

const TRIPS_PER_ROUND: usize = 2000;
const LATENCY_SAMPLES: usize = 1000;
const TRACED_STEPS: u64 = 1_000_000;
/// Measured with the Python executive.
const PYTHON_EVENTS_PER_SECOND: f64 = 1500.0;
const CLIENTS: u32 = 200;
const LOAD_TIME: Duration = Duration::from_secs(4);

fn spin() -> PathBuf {
    crate::root().join("tests/vectors/protocol/spin.hxe")
}

fn execd(home: &Path, arguments: &[PathBuf]) -> Result<Server> {
    Server::start(hsx(["execd", "--listen", "0"]).args(arguments).env("HSX_HOME", home))
}

fn client(server: &Server) -> Result<Client> {
    Ok(Client::connect(Options::new("127.0.0.1", server.port).lossless())?)
}

fn seconds(job: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    job().map(|()| start.elapsed().as_secs_f64())
}

fn round_trips(board: &mut Scoreboard, home: &Path) -> Result<()> {
    let (echo, server) = (
        Server::start(Command::new(std::env::current_exe()?).arg("echo"))?,
        execd(home, &[spin(), spin()])?,
    );
    let (mut echoed, mut wire) = (echo.connect()?, server.connect()?);
    wire.ask(json!({"cmd": "pause", "pid": 2}))?;
    let debugged = execd(home, &[spin()])?;
    let debugger = client(&debugged)?;
    debugger.remote()?.attach(1)?;

    let trips = |wire: &mut Wire, pid: u32, proof: &str| {
        let request = format!("{}\n", json!({"version": 1, "cmd": "step", "pid": pid}));
        seconds(|| {
            (0..TRIPS_PER_ROUND).try_for_each(|_| {
                ensure!(wire.exchange(&request)?.contains(proof), "a step ran nothing");
                Ok(())
            })
        })
    };
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let stepi = || {
            debugger
                .resume(1, Motion::Instruction)
                .and_then(|()| debugger.wait_for_stop(drop))
                .map(drop)
        };
        rounds.push([
            trips(&mut echoed, 1, "step")?,
            trips(&mut wire, 1, r#""executed":1,"#)?,
            trips(&mut wire, 2, r#""executed":1,"#)?,
            seconds(|| Ok((0..TRIPS_PER_ROUND).try_for_each(|_| stepi())?))?,
        ]);
    }
    let over_echo =
        |column: usize| median(rounds.iter().map(|round| round[column] / round[0]).collect());
    board.figure(
        "A bare TCP echo, µs",
        median(rounds.iter().map(|round| round[0] * 1e6 / TRIPS_PER_ROUND as f64).collect()),
        None,
    );
    board.figure("`step` / echo", over_echo(1), Some(2.0));
    board.figure("`step` of a paused task / echo", over_echo(2), Some(2.0));
    board.figure("`hsxdbg`'s resume, and then its stop event / echo", over_echo(3), None);
    Ok(())
}

/// From starting the executive until the task has returned, while a client asks every 2 ms.
fn clocked(home: &Path, workload: &Workload) -> Result<()> {
    let server = execd(home, &[workload.image()])?;
    let mut wire = server.connect()?;
    wire.ask(json!({"cmd": "clock", "op": "start"}))?;
    loop {
        let reply = wire.ask(json!({"cmd": "dumpregs", "pid": 1}))?;
        match reply["registers"]["context"]["exit_status"].as_u64() {
            Some(code) => {
                ensure!(code == u64::from(workload.exit_code), "{} gave {code}", workload.name);
                return Ok(());
            }
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn clock_cost(board: &mut Scoreboard, home: &Path) -> Result<()> {
    let ratio = |workload: &Workload| {
        let run = || {
            let output = hsx(["run", "--json"]).arg(workload.image()).output()?;
            ensure!(!output.stdout.is_empty(), "hsx run failed");
            Ok(())
        };
        let ratios = (0..ROUNDS).map(|_| Ok(seconds(|| clocked(home, workload))? / seconds(run)?));
        ratios.collect::<Result<_>>().map(median)
    };
    let ratios = WORKLOADS.iter().map(ratio).collect::<Result<Vec<f64>>>()?;
    board.figure(
        "Under the clock / `hsx run`, worst workload",
        ratios.into_iter().fold(0.0, f64::max),
        Some(1.2),
    );
    Ok(())
}

/// The 99th percentile of `dumpregs` and of `pause`, whichever is worse, in ms.
fn latency(server: &Server) -> Result<f64> {
    let (mut wire, mut samples) = (server.connect()?, [Vec::new(), Vec::new()]);
    wire.ask(json!({"cmd": "clock", "op": "start"}))?;
    for _ in 0..LATENCY_SAMPLES {
        for (cmd, samples) in ["dumpregs", "pause"].into_iter().zip(&mut samples) {
            // So that each request meets a slice at some other point.
            std::thread::sleep(Duration::from_micros(300));
            samples.push(seconds(|| wire.ask(json!({"cmd": cmd, "pid": 1})).map(drop))? * 1e3);
        }
        wire.ask(json!({"cmd": "resume", "pid": 1}))?;
    }
    Ok(samples.map(percentile_99).into_iter().fold(0.0, f64::max))
}

fn latencies(board: &mut Scoreboard, home: &Path) -> Result<()> {
    board.figure(
        "A request or `pause` meanwhile, 99th percentile, ms",
        latency(&execd(home, &[spin()])?)?,
        Some(5.0),
    );
    let server = execd(home, &write_talkers(home)?)?;
    server.connect()?.ask(json!({"cmd": "trace", "pid": 2, "mode": true}))?;
    board.figure(
        "The same, with eight tasks that call services and one traced",
        latency(&server)?,
        Some(5.0),
    );
    Ok(())
}

fn trace_rate(board: &mut Scoreboard, home: &Path) -> Result<()> {
    let server = execd(home, &[spin()])?;
    let client = client(&server)?;
    let steps = client.subscribe(Filter::new([EventType::TraceStep]).lossless())?;
    client.remote()?.attach(1)?;
    client.remote()?.request(v1::SetTrace { pid: 1, mode: Some(true) })?;
    client.resume(1, Motion::Continue)?;
    let mut expected = 0;
    let mut take_one =
        |_| match steps.next_event(Duration::from_secs(10))?.context("the trace has stalled")?.kind
        {
            EventKind::TraceStep(step) if step.steps == expected + 1 => {
                expected = step.steps;
                Ok(())
            }
            other => bail!("after step {expected} came {other:?}"),
        };
    let rates = (0..5).map(|_| {
        Ok(TRACED_STEPS as f64 / seconds(|| (0..TRACED_STEPS).try_for_each(&mut take_one))?)
    });
    let rate = median(rates.collect::<Result<_>>()?);
    board.figure("Lossless trace into `hsxdbg`, thousand events a second", rate / 1e3, None);
    board.at_least(
        "The same / the Python executive's 1,500",
        rate / PYTHON_EVENTS_PER_SECOND,
        300.0,
    );
    Ok(())
}

/// Writes and reads back words of its own until the time is up. Gives its requests and its crossed replies.
fn one_of_many(mut wire: Wire, client: u32, until: Instant) -> Result<(u32, u32)> {
    let (addr, mut crossed) = (0x5000 + 8 * client, 0);
    for round in 0u32.. {
        let data = format!("{client:08x}{round:08x}");
        wire.ask(json!({"cmd": "poke", "pid": 1, "addr": addr, "data": data}))?;
        crossed += u32::from(
            wire.ask(json!({"cmd": "peek", "pid": 1, "addr": addr, "length": 8}))?["data"] != data,
        );
        if Instant::now() > until {
            return Ok((2 * (round + 1), crossed));
        }
    }
    bail!("the time was never up")
}

fn crowd(board: &mut Scoreboard, home: &Path) -> Result<()> {
    // History grows until it has its budget, which this one has within the first quarter.
    let server = execd(home, &[spin(), spin(), "--rewind-memory=1".into()])?;
    let (mut wire, mut stalled) = (server.connect()?, server.connect()?);
    let capabilities = json!({"features": ["pacing"], "max_events": 2048});
    let session =
        wire.ask(json!({"cmd": "session.open", "capabilities": capabilities}))?["session"]["id"]
            .take();
    // A version 1 subscriber would be cut off, which is too easy a way to stay small.
    stalled.ask(json!({"cmd": "events.subscribe", "session": session, "overflow": "gaps"}))?;
    wire.ask(json!({"cmd": "trace", "pid": 2, "mode": true}))?;
    wire.ask(json!({"cmd": "clock", "op": "start"}))?;

    let (wires, until) = (
        (0..CLIENTS).map(|_| server.connect()).collect::<Result<Vec<_>>>()?,
        Instant::now() + LOAD_TIME,
    );
    let threads: Vec<_> = (0..)
        .zip(wires)
        .map(|(client, wire)| std::thread::spawn(move || one_of_many(wire, client, until)))
        .collect();
    std::thread::sleep(LOAD_TIME / 4);
    let early = server.megabytes("VmRSS");
    let counts = threads
        .into_iter()
        .map(|thread| thread.join().ok().context("a client panicked")?)
        .collect::<Result<Vec<_>>>()?;
    let (requests, crossed) =
        counts.iter().fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
    let drops =
        wire.ask(json!({"cmd": "events.ack", "session": session, "seq": 0}))?["events"]["drops"]
            .as_f64()
            .unwrap_or(0.0);
    ensure!(drops > 100_000.0, "the subscriber has not stalled");
    board.figure(
        "200 clients at once, thousand requests a second",
        f64::from(requests) / LOAD_TIME.as_secs_f64() / 1e3,
        None,
    );
    board.figure("Their crossed replies", crossed.into(), Some(0.0));
    let Some(((early, late), peak)) =
        early.zip(server.megabytes("VmRSS")).zip(server.megabytes("VmHWM"))
    else {
        println!("\nMemory and idle time were not measured: this system has no /proc.");
        return Ok(());
    };
    board.figure(
        "Memory meanwhile, with a stalled subscriber: at the end / after a quarter",
        late / early,
        Some(1.1),
    );
    board.figure("Its peak, MB", peak, Some(50.0));

    // The clock still runs, with nothing to run.
    (1..=2).try_for_each(|pid| wire.ask(json!({"cmd": "pause", "pid": pid})).map(drop))?;
    std::thread::sleep(Duration::from_millis(200));
    let before = server.cpu_seconds();
    std::thread::sleep(Duration::from_secs(2));
    let used = server.cpu_seconds().zip(before).context("the system does not tell CPU time")?;
    board.figure("CPU time in two idle seconds, ms", (used.0 - used.1) * 1e3, Some(0.1));
    Ok(())
}

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    let home = tempfile::tempdir()?;
    println!("| Figure | Measured | Target |\n|---|---|---|");
    [round_trips, clock_cost, latencies, trace_rate, crowd]
        .into_iter()
        .try_for_each(|part| part(board, home.path()))
}
