//! What debugging costs a Lua program, and how long its debugger takes to answer.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use hsx_lua::{Launch, ScriptTarget};
use hsx_mlua::Debugger;
use hsxdbg::{Client, Format, Motion, Page, StopReason};

use super::hsx;
use super::scoreboard::Scoreboard;
use super::timing::{ROUNDS, launch, median, percentile_99, side_by_side};
use crate::root;

/// Each with a condition that is never true on the line before its `NEVER`.
const WORKLOADS: [(&str, &str); 3] =
    [("calls", "n < 0"), ("loops", "x < 0"), ("tables", "#word == 0")];
const SCALE: &str = "0.5";
/// For a condition that the hook evaluates at every pass.
const SLOW_SCALE: &str = "0.05";
const SLOWDOWN_ROUNDS: usize = 5;
const PAUSES: usize = 300;

fn script(name: &str) -> PathBuf {
    root().join("tests/vectors/lua/bench").join(name).with_extension("lua")
}

fn marked_line(name: &str, marker: &str) -> Result<usize> {
    let position =
        std::fs::read_to_string(script(name))?.lines().position(|line| line.ends_with(marker));
    Ok(position.with_context(|| format!("{name} has no {marker}"))? + 1)
}

/// With `hooks` it is debugged as a host is.
fn debugging(name: &str, scale: &str, first: &str, how: &str) -> std::process::Command {
    let mut command = hsx(["dbg", "--no-store", "-c", first, "-c", "continue"]);
    command.args((how == "record").then_some("--record")).arg(script(name)).arg(scale);
    command.envs((how == "hooks").then_some(("HSX_LUA_HOOKS", "1")));
    command
}

/// A title, how it is debugged, the breakpoint, and the targets.
type Row = (&'static str, &'static str, &'static str, Option<[f64; 3]>);

const ROWS: [Row; 9] = [
    ("Attached, with no breakpoints", "traps", "none", Some([1.05; 3])),
    ("A breakpoint in a cold function", "traps", "cold", Some([1.15; 3])),
    ("One on a never-taken line of the hot function", "traps", "never", Some([1.15; 3])),
    ("A false condition on a hot line", "traps", "condition", Some([2.5, 4.5, 1.2])),
    ("Recorded, with the never-taken one", "record", "never", Some([1.5; 3])),
    ("With hooks, as in a host: no breakpoints", "hooks", "none", Some([1.05; 3])),
    ("The cold one", "hooks", "cold", Some([2.5, 1.15, 1.2])),
    ("The never-taken one", "hooks", "never", Some([6.5, 8.0, 1.8])),
    ("The false condition", "hooks", "condition", None),
];

fn scale_of((_, how, breakpoint, _): Row) -> &'static str {
    if (how, breakpoint) == ("hooks", "condition") { SLOW_SCALE } else { SCALE }
}

fn slowdown((name, condition): (&str, &str), row @ (_, how, breakpoint, _): Row) -> Result<f64> {
    let (cold, never) = (marked_line(name, "-- COLD")?, marked_line(name, "-- NEVER")?);
    let stopped = debugging(name, SCALE, &format!("break {}", never - 1), how).output()?;
    ensure!(
        String::from_utf8_lossy(&stopped.stdout).contains("Breakpoint 1, "),
        "a line of {name} that runs did not stop it"
    );
    let first = match breakpoint {
        "cold" => format!("break {cold}"),
        "never" => format!("break {never}"),
        "condition" => format!("break {} if {condition}", never - 1),
        _ => "frame".into(),
    };
    let (scale, mut plain) = (scale_of(row), hsx(["run"]));
    let result = String::from_utf8(plain.arg(script(name)).arg(scale).output()?.stdout)?;
    ensure!(result.starts_with(name), "{name} has failed");
    side_by_side([debugging(name, scale, &first, how), plain], &result, SLOWDOWN_ROUNDS)
}

pub fn measure_slowdowns(board: &mut Scoreboard) -> Result<()> {
    println!("| CPU time / `hsx run` | calls | loops | tables | Targets |\n|---|---|---|---|---|");
    for row @ (title, .., targets) in ROWS {
        let [calls, loops, tables] = WORKLOADS.map(|workload| slowdown(workload, row));
        board.each_against(title, [calls?, loops?, tables?], targets);
    }
    Ok(())
}

pub fn milliseconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64() * 1e3)
}

/// Stopped at its entry.
pub fn debug(folder: &Path, text: &str, history_budget: Option<usize>) -> Result<Client> {
    let script = folder.join("script.lua");
    std::fs::write(&script, text)?;
    let runner = vec![hsx([""; 0]).get_program().into(), "lua-process".into(), "--".into()];
    let target =
        ScriptTarget::launch(Launch { runner, script, history_budget, ..Launch::default() })?;
    let client = Client::new(hsx_engine::spawn(Default::default(), target)?);
    client.wait_for_stop(drop)?;
    Ok(client)
}

fn slowest_pause(client: &Client) -> Result<f64> {
    let pause = |_| {
        client.resume(1, Motion::Continue)?;
        std::thread::sleep(Duration::from_millis(3));
        milliseconds(|| {
            client.pause(1)?;
            let stop = client.wait_for_stop(drop)?;
            ensure!(
                stop.reason == StopReason::Pause && stop.place.line.is_some(),
                "it did not pause at a line: {stop:?}"
            );
            Ok(())
        })
    };
    (0..PAUSES).map(pause).collect::<Result<_>>().map(percentile_99)
}

/// At each stop, so that nothing is cached: evaluates a table, and gets its first hundred children.
fn opening(folder: &Path, entries: usize, key: &str) -> Result<f64> {
    let client = debug(
        folder,
        &format!(
            "local t = {{}} for i = 1, {entries} do t[{key}] = i end\nwhile true do\nt = t\nend"
        ),
        None,
    )?;
    client.resume(1, Motion::Onward)?;
    client.wait_for_stop(drop)?;
    let open = |_| {
        client.resume(1, Motion::Over)?;
        client.wait_for_stop(drop)?;
        let frame = client.frame(1, 0)?.handle;
        milliseconds(|| {
            let children = client
                .evaluate(frame, "t", Format::Natural)?
                .children
                .context("it has no children")?;
            let page = client.variables(children.handle, Page::first(100), Format::Natural)?;
            ensure!((children.count, page.len()) == (entries, 100), "the table is not whole");
            Ok(())
        })
    };
    Ok(median((0..ROUNDS).map(open).collect::<Result<_>>()?))
}

pub fn measure_delays(board: &mut Scoreboard) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    println!("| Figure | Measured | Target |\n|---|---|---|");
    let to_entry = |_| {
        launch(hsx(["dbg", "--json", "--no-store"]).arg(script("calls")), "break walk")
            .map(|(seconds, _)| seconds * 1e3)
    };
    board.figure(
        "Launch to stopped at entry, ms",
        median((0..ROUNDS).map(to_entry).collect::<Result<_>>()?),
        Some(10.0),
    );
    let to_listen = |_| {
        let (lua, mut debugger) = (mlua::Lua::new(), None);
        milliseconds(|| {
            debugger
                .insert(Debugger::builder().token("bench").listen(0)?)
                .add(&lua, "lua")
                .map_err(|why| anyhow!(why))
        })
    };
    board.figure(
        "Adding a listening debugger to a host, ms",
        median((0..ROUNDS).map(to_listen).collect::<Result<_>>()?),
        Some(10.0),
    );

    let spin = "local n = 0 while true do n = n + 1 end";
    board.figure(
        "A pause in a loop without calls, 99th percentile, ms",
        slowest_pause(&debug(folder, spin, None)?)?,
        Some(10.0),
    );
    let in_coroutine = format!("coroutine.wrap(function() {spin} end)()");
    board.figure(
        "The same in a coroutine",
        slowest_pause(&debug(folder, &in_coroutine, None)?)?,
        Some(10.0),
    );
    let crowded = debug(
        folder,
        &format!("local kept = {{}} for i = 1, 1e6 do kept[i] = {{}} end\n{in_coroutine}"),
        None,
    )?;
    crowded.resume(1, Motion::Onward)?;
    crowded.wait_for_stop(drop)?;
    board.figure("The same, with a million tables on the heap", slowest_pause(&crowded)?, None);

    let small = opening(folder, 100, "i")?;
    board.figure("Opening a table of 100 elements, ms", small, None);
    board.figure(
        "One of a million elements / that",
        opening(folder, 1_000_000, "i")? / small,
        Some(2.0),
    );
    board.figure(
        "One of a million named entries, ms",
        opening(folder, 1_000_000, "'k' .. i")?,
        None,
    );
    Ok(())
}
