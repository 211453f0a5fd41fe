//! The full screen: its answer to a key, its cost at rest, and its indifference to size.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::terminal::Terminal;
use super::timing::{cpu_seconds, median, megabytes, percentile_99};
use super::wire::Server;
use super::{Scoreboard, hsx};

const FRAME_MS: f64 = 50.0;
const KEYS: usize = 400;
const PAUSES: usize = 100;
const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";
/// Longer than it takes the looks at a quiet executive to become rare.
const SETTLING: Duration = Duration::from_secs(8);
const IDLING: Duration = Duration::from_secs(4);

const SPIN: &str = "LDI R2, 1\nLDI32 R3, 0x4000\nagain: ADD R1, R1, R2\nST [R3], R1\nJMP again\n";
const FLOOD: &str = "for i = 1, math.huge do print('line', i) end\n";

/// So that keys fall at every point of the screen's own rhythm.
fn dawdle(terminal: &mut Terminal, round: usize) {
    terminal.watch(Duration::from_millis(round as u64 * 7 % 31));
}

/// Of a program that is stopped now. Each zoom redraws the whole screen.
fn while_running(board: &mut Scoreboard, what: &str, terminal: &mut Terminal) -> Result<()> {
    let (mut keys, mut pauses) = (Vec::new(), Vec::new());
    terminal.press("c", "│ running")?;
    for round in 0..KEYS {
        dawdle(terminal, round);
        keys.push(
            terminal.press_until("z", |text| text.contains("all panes") == (round % 2 == 0))?,
        );
    }
    for round in 0..PAUSES {
        dawdle(terminal, round);
        pauses.push(terminal.press("p", "│ stopped")?);
        terminal.press("c", "│ running")?;
    }
    board.figure(
        &format!("{what}: a key, 99th percentile, ms"),
        percentile_99(keys),
        Some(FRAME_MS),
    );
    board.figure(
        &format!("{what}: a pause, 99th percentile, ms"),
        percentile_99(pauses),
        Some(FRAME_MS),
    );
    terminal.press("p", "│ stopped").map(drop)
}

/// As a percentage of one core.
fn idle_load(terminal: &mut Terminal) -> Result<f64> {
    terminal.watch(SETTLING);
    let before = cpu_seconds(terminal.process()?);
    terminal.watch(IDLING);
    let (after, before) = cpu_seconds(terminal.process()?)
        .zip(before)
        .context("the system does not tell CPU time")?;
    Ok(100.0 * (after - before) / IDLING.as_secs_f64())
}

fn peak(terminal: &Terminal) -> Result<f64> {
    megabytes(terminal.process()?, "VmHWM").context("the system does not tell memory")
}

/// Gives the highest peak of memory.
fn under_load(board: &mut Scoreboard, folder: &Path) -> Result<f64> {
    std::fs::write(folder.join("spin.mvasm"), SPIN)?;
    std::fs::write(folder.join("flood.lua"), FLOOD)?;
    let server = Server::start(hsx(["execd", "--listen", "0"]).env("HSX_HOME", folder))?;
    server.connect()?.ask(json!({"cmd": "load", "path": folder.join("spin.mvasm")}))?;
    let (port, mut highest) = (server.port.to_string(), 0.0);
    for (what, arguments, opening, shown) in [
        ("Launched, traced", &["tui", "spin.mvasm"][..], "8", "The trace is on"),
        ("Attached, traced", &["tui", "--port", &port, "--pid", "1"], "8", "The trace is on"),
        ("Lua that only prints", &["tui", "flood.lua"], "0", "has written nothing"),
    ] {
        let mut terminal = Terminal::open(folder, arguments)?;
        terminal.press("", "│ stopped")?;
        terminal.press(opening, shown)?;
        while_running(board, what, &mut terminal)?;
        // No event tells of an executive's other tasks, so it is looked at once a second.
        let target = if arguments.contains(&"--port") { 1.0 } else { 0.1 };
        let load = idle_load(&mut terminal)?;
        board.figure(&format!("{what}: CPU when stopped, %"), load, Some(target));
        highest = peak(&terminal)?.max(highest);
    }
    Ok(highest)
}

/// The large one's time for a page over the small one's. They take turns, and go 20 pages down and up again.
fn scrolling(terminals: &mut [Terminal; 2], is_whole: impl Fn(&str) -> bool) -> Result<f64> {
    let mut ratios = Vec::new();
    for round in 0..KEYS {
        let key = if round / 20 % 2 == 0 { PAGE_DOWN } else { PAGE_UP };
        let time = |terminal: &mut Terminal| {
            terminal.watch(Duration::from_millis(10));
            let before = terminal.text();
            terminal.press_until(key, |text| text != before && is_whole(text))
        };
        ratios.push(time(&mut terminals[1])? / time(&mut terminals[0])?);
    }
    Ok(median(ratios))
}

/// Gives the highest peak of memory.
fn at_scale(board: &mut Scoreboard, folder: &Path) -> Result<f64> {
    let open = |lines: usize, entries: usize| {
        let body = (4..lines).map(|line| format!("sum = (sum + {line}) % 7 -- a remark\n"));
        let (name, last) = (format!("lines{lines}.lua"), format!("until {lines}"));
        let start =
            format!("local t = {{}}\nfor i = 1, {entries} do t[i] = i end\nlocal sum = 0\n");
        std::fs::write(folder.join(&name), start + &String::from_iter(body) + "return t\n")?;
        let mut terminal = Terminal::open(folder, &["tui", "-c", &last, &name])?;
        terminal.press("", "return t")?;
        terminal.press(&format!("zg{}\r", lines / 2), &format!("(sum + {})", lines / 2))?;
        anyhow::Ok(terminal)
    };
    let sizes = [(2_000, 2_000), (100_000, 1_000_000)];
    let mut terminals = [open(sizes[0].0, sizes[0].1)?, open(sizes[1].0, sizes[1].1)?];
    let ratio = scrolling(&mut terminals, |text| text.matches("a remark").count() > 30)?;
    board.figure("A page of a source of 100,000 lines / of 2,000", ratio, Some(1.25));
    for (terminal, (_, entries)) in terminals.iter_mut().zip(sizes) {
        terminal.press("2", "t = ")?;
        terminal.press(&format!("jg{}\r", entries / 2), &format!("[{}]", entries / 2))?;
    }
    let ratio = scrolling(&mut terminals, |text| text.matches("] = ").count() > 30)?;
    board.figure("A page of a table of a million entries / of 2,000", ratio, Some(1.25));
    peak(&terminals[1])
}

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    let folder = tempfile::tempdir()?;
    println!("| Figure | Measured | Target |\n|---|---|---|");
    let highest = under_load(board, folder.path())?.max(at_scale(board, folder.path())?);
    board.figure("Peak resident memory in any of these, MB", highest, Some(50.0));
    Ok(())
}
