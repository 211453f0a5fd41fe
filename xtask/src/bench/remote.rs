//! The figures of the manager, the split VM, the relay and a cluster, on loopback.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hsxdbg::{BreakpointSpec, Client, Format, Location, Motion, Options, StopReason, v1};
use serde_json::Value;

use super::timing::{ROUNDS, cpu_seconds, median, megabytes};
use super::wire::Server;
use super::{Scoreboard, WORKLOADS, hsx};

const KILLS: u32 = 100;
const NODES: usize = 50;
const STEPS_PER_ROUND: usize = 1000;
const IDLE_TIME: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(60);

const COUNTER: &str = "main:\n    LDI R8, 1\nagain:\n    ADD R9, R9, R8\n    JMP again\n";

/// All at once, so that they differ.
fn free_ports(count: usize) -> Result<Vec<u16>> {
    let listeners: Vec<_> =
        (0..count).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<_, _>>()?;
    listeners.iter().map(|listener| Ok(listener.local_addr()?.port())).collect()
}

fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) -> Result<()> {
    let start = Instant::now();
    while !is_so() {
        ensure!(start.elapsed() < PATIENCE, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

fn result_of(command: &mut Command) -> Result<Value> {
    let output = command.arg("--json").output()?;
    let mut reply: Value = serde_json::from_slice(&output.stdout)?;
    ensure!(output.status.success(), "{command:?} failed: {reply}");
    Ok(reply["result"].take())
}

/// A background supervisor, with its VM and its executive.
struct Bench {
    home: PathBuf,
    port: u16,
}

impl Bench {
    fn start(home: PathBuf, ports: &[u16], settings: &str) -> Result<Self> {
        std::fs::create_dir_all(&home)?;
        std::fs::write(home.join("counter.mvasm"), COUNTER)?;
        let own = format!(
            "vm.port = {}\nexec.port = {}\nvm.programs = ['counter.mvasm']",
            ports[0], ports[1]
        );
        std::fs::write(home.join("manager.toml"), format!("{own}\n{settings}"))?;
        let bench = Self { home, port: ports[1] };
        bench.ask("start").map(|_| bench)
    }

    fn ask(&self, command: &str) -> Result<Value> {
        result_of(hsx(["manager", command]).env("HSX_HOME", &self.home))
    }

    fn options(&self) -> Options {
        Options::new("127.0.0.1", self.port)
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = self.ask("stop");
    }
}

struct Nats(Child, String);

impl Nats {
    fn start() -> Result<Self> {
        let port = free_ports(1)?[0];
        let mut server = Command::new(crate::tools::nats_server()?);
        let child = server
            .args(["-a", "127.0.0.1", "-p", &port.to_string()])
            .stderr(Stdio::null())
            .spawn()?;
        let nats = Self(child, format!("nats://127.0.0.1:{port}"));
        wait_until("the broker listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .map(|()| nats)
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// One debugger stays attached throughout, and counts the passes of a loop by its breakpoint.
fn kills(board: &mut Scoreboard, home: &Path) -> Result<()> {
    // Otherwise so many kills in a row would be a crash loop, with growing delays and an end.
    let bench = Bench::start(home.join("kills"), &free_ports(2)?, "restart.reset_after = '1ms'")?;
    let debugger = Client::connect(bench.options().lossless())?;
    debugger.remote()?.attach(1)?;
    debugger.add_breakpoint(BreakpointSpec::at(Location::Symbol("again".into())), None)?;
    while debugger.next_event(Duration::ZERO)?.is_some() {}
    let (session, mut outages, mut losses) = (debugger.remote()?.session().id, Vec::new(), 0.0);
    for pass in 0..KILLS {
        let pid =
            bench.ask("status")?["components"]["exec"]["pid"].as_u64().context("no executive")?;
        let start = Instant::now();
        ensure!(
            Command::new("kill").args(["-KILL", &pid.to_string()]).status()?.success(),
            "no kill"
        );
        let has_task =
            || Client::connect(bench.options().events(false))?.remote()?.request(v1::Ps {});
        wait_until("it serves again", || has_task().is_ok_and(|ps| ps.tasks.tasks.len() == 1))?;
        outages.push(start.elapsed().as_secs_f64());

        debugger.resume(1, Motion::Continue)?;
        let is_hit = matches!(debugger.wait_for_stop(drop)?.reason, StopReason::Breakpoint { .. });
        let count = debugger.evaluate(debugger.frame(1, 0)?.handle, "r9", Format::Natural)?.value;
        let own = debugger.remote()?.request(v1::CurrentSession {})?.session;
        losses += f64::from(
            !(is_hit && count == pass.to_string() && own.id == session && own.pid_locks == [1]),
        );
    }
    board.figure(
        "A killed executive serves again: median of 100 kills, s",
        median(outages.clone()),
        None,
    );
    board.figure("The slowest of those, s", outages.into_iter().fold(0.0, f64::max), Some(1.0));
    board.figure(
        "Kills that lost a task, its state, a breakpoint, a lock or a stop",
        losses,
        Some(0.0),
    );
    Ok(())
}

fn steps(board: &mut Scoreboard, home: &Path, nats: &Nats) -> Result<()> {
    let ports = free_ports(4)?;
    let split = Bench::start(home.join("split"), &ports[..2], "")?;
    let node = Bench::start(
        home.join("node"),
        &ports[2..],
        &format!("name = 'node'\nnats.url = '{}'", nats.1),
    )?;
    wait_until("the node is registered", || {
        node.ask("status").is_ok_and(|it| it["nats"]["registered"] == true)
    })?;
    let serve =
        |words: &[&str]| Server::start(hsx(words).args(["--listen", "0"]).env("HSX_HOME", home));
    let program = split.home.join("counter.mvasm").display().to_string();
    let (direct, hidden) = (serve(&["execd", &program])?, serve(&["execd", &program])?);
    let relay =
        serve(&["relay", "--listen-host", "127.0.0.1", "--port", &hidden.port.to_string()])?;
    let place =
        ["relay", "address", "--listen-host", "127.0.0.1", "--listen", &relay.port.to_string()];
    let address = String::from_utf8(hsx(place).env("HSX_HOME", home).output()?.stdout)?;
    let token = std::fs::read_to_string(home.join("relay/owner.token"))?;

    let mut clients = Vec::new();
    for options in [
        Options::new("127.0.0.1", direct.port),
        Options::new(address.trim(), 0).token(token.trim()),
        split.options(),
        Options::new(format!("{}/node", nats.1), 0),
    ] {
        let client = Client::connect(options.lossless())?;
        client.remote()?.attach(1)?;
        clients.push(client.wait_for_stop(drop).map(|_| client)?);
    }
    let time = |step: &dyn Fn(&Client) -> hsxdbg::Result<()>| -> Result<Vec<f64>> {
        let of_client = |client| {
            let start = Instant::now();
            (0..STEPS_PER_ROUND).try_for_each(|_| step(client))?;
            Ok(start.elapsed().as_secs_f64() / STEPS_PER_ROUND as f64)
        };
        clients.iter().map(of_client).collect()
    };
    let debuggers = |client: &Client| {
        client.resume(1, Motion::Instruction).and_then(|()| client.wait_for_stop(drop)).map(drop)
    };
    let shells = |client: &Client| {
        client.remote()?.request(v1::Step { pid: Some(1), ..Default::default() })?;
        std::iter::from_fn(|| client.next_event(Duration::ZERO).transpose())
            .try_for_each(|event| event.map(drop))
    };
    for (kind, step) in
        [("A debugger's step", &debuggers as &dyn Fn(&Client) -> _), ("A `step` request", &shells)]
    {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| time(step)).collect::<Result<_>>()?;
        let ratio =
            |column: usize| median(rounds.iter().map(|round| round[column] / round[0]).collect());
        board.figure(
            &format!("{kind}, direct, µs"),
            median(rounds.iter().map(|round| round[0] * 1e6).collect()),
            None,
        );
        board.figure("Through the relay / direct", ratio(1), Some(3.0));
        board.figure("Through the executive of a split VM / direct", ratio(2), None);
        board.figure("Through NATS and then that / direct", ratio(3), None);
    }
    Ok(())
}

/// From `clock start` until the task has returned.
fn running_speed(board: &mut Scoreboard, home: &Path) -> Result<()> {
    let serve =
        |words: &[&str]| Server::start(hsx(words).args(["--listen", "0"]).env("HSX_HOME", home));
    let vm = serve(&["vm"])?;
    let executives = [serve(&["execd"])?, serve(&["execd", "--vm-port", &vm.port.to_string()])?];
    let run = |executive: &Server| -> Result<f64> {
        let client = Client::connect(Options::new("127.0.0.1", executive.port))?;
        let (pid, start) =
            (client.load(&WORKLOADS[0].image().to_string_lossy())?.pid, Instant::now());
        client.resume(pid, Motion::Continue)?;
        let (reason, seconds) = (client.wait_for_stop(drop)?.reason, start.elapsed().as_secs_f64());
        ensure!(
            reason == StopReason::Exited { exit_code: WORKLOADS[0].exit_code },
            "it stopped with {reason:?}"
        );
        Ok(client.terminate(pid).map(|()| seconds)?)
    };
    let ratios = (0..ROUNDS).map(|_| Ok(run(&executives[1])? / run(&executives[0])?));
    board.figure(
        "Running `arith` in a split VM / in the executive's own",
        median(ratios.collect::<Result<_>>()?),
        Some(1.05),
    );
    Ok(())
}

fn many_nodes(board: &mut Scoreboard, home: &Path) -> Result<()> {
    let (nats, mut benches) = (Nats::start()?, Vec::new());
    for (number, ports) in free_ports(2 * NODES)?.chunks(2).enumerate() {
        let settings = format!("name = 'node-{number}'\nnats.url = '{}'", nats.1);
        benches.push(Bench::start(home.join(format!("node-{number}")), ports, &settings)?);
    }
    let is_registered =
        |bench: &Bench| bench.ask("status").is_ok_and(|it| it["nats"]["registered"] == true);
    wait_until("all are registered", || benches.iter().all(is_registered))?;
    let cluster = |words: &[&str]| -> Result<(f64, Value)> {
        // Each is this user's first, with no list of nodes to expect.
        let (desk, start) = (tempfile::tempdir()?, Instant::now());
        let result = result_of(
            hsx(["cluster", "--nats", &nats.1]).args(words).env("HSX_HOME", desk.path()),
        )?;
        Ok((start.elapsed().as_secs_f64(), result))
    };
    let mut slowest = 0.0f64;
    for _ in 0..ROUNDS {
        let (seconds, listed) = cluster(&["list"])?;
        let healthy = listed["nodes"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|node| node["health"] == "healthy");
        ensure!(healthy.count() == NODES, "not every node is listed as healthy: {listed}");
        slowest = slowest.max(seconds);
    }
    board.figure("`hsx cluster list` of 50 nodes: the slowest of 21, s", slowest, Some(1.0));
    let (seconds, _) = cluster(&["load", "--all", &WORKLOADS[0].image().to_string_lossy()])?;
    board.figure("`hsx cluster load --all` on them, s", seconds, None);
    Ok(())
}

fn idling(board: &mut Scoreboard, home: &Path, nats: &Nats) -> Result<()> {
    let (ports, as_node) = (free_ports(4)?, format!("name = 'idle'\nnats.url = '{}'", nats.1));
    let benches = [
        Bench::start(home.join("idle"), &ports[..2], "")?,
        Bench::start(home.join("idle-node"), &ports[2..], &as_node)?,
    ];
    let pid = |bench: &Bench| {
        Ok(bench.ask("status")?["supervisor_pid"].as_u64().context("no supervisor")? as u32)
    };
    let pids: Vec<u32> = benches.iter().map(pid).collect::<Result<_>>()?;
    let before = Vec::from_iter(pids.iter().map(|&pid| cpu_seconds(pid)));
    std::thread::sleep(IDLE_TIME);
    for ((pid, before), kind) in
        pids.into_iter().zip(before).zip(["An idle supervisor", "One that is registered as a node"])
    {
        let (size, cpu) = megabytes(pid, "VmHWM")
            .zip(cpu_seconds(pid).zip(before))
            .context("/proc tells sizes and times")?;
        board.figure(&format!("{kind}: peak resident MB"), size, Some(15.0));
        board.figure("Its CPU, %", 100.0 * (cpu.0 - cpu.1) / IDLE_TIME.as_secs_f64(), None);
    }
    Ok(())
}

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    println!("| The manager and remote targets | Figure | Target |\n|---|---|---|");
    let (home, nats) = (tempfile::tempdir()?, Nats::start()?);
    kills(board, home.path())?;
    running_speed(board, home.path())?;
    steps(board, home.path(), &nats)?;
    many_nodes(board, home.path())?;
    idling(board, home.path(), &nats)
}
