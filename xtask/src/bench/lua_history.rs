//! How long a recorded script takes to go back, and what its history takes.

use std::path::Path;

use anyhow::{Result, ensure};
use hsxdbg::{BreakpointSpec, Client, Format, Location, Motion, Travel};

use super::lua::{debug, milliseconds};
use super::scoreboard::Scoreboard;
use super::timing::median;

/// The default.
const BUDGET: usize = 256 << 20;
const STOPS: usize = 15;
const STEPS_BACK: usize = 8;

/// It keeps over 10 MB of small tables, and goes on replacing them all over the heap.
const CHURN: &str = "local rows = {}
for i = 1, 100000 do rows[i] = { i, i + 1 } end
local function touch(round, i)
  rows[(i * 7919) % #rows + 1] = { round, i }
end
for round = 1, math.huge do
  for i = 1, 500000 do touch(round, i) end
  local kilobytes = collectgarbage 'count'
end";

fn go(client: &Client, motion: Motion) -> Result<f64> {
    milliseconds(|| {
        client.resume(1, motion)?;
        ensure!(client.wait_for_stop(drop)?.place.line.is_some(), "it has not stopped at a line");
        Ok(())
    })
}

/// From each of several stops in the present.
fn steps_back(folder: &Path) -> Result<(Client, Vec<f64>)> {
    let client = debug(folder, CHURN, Some(BUDGET))?;
    client.add_breakpoint(
        BreakpointSpec::at(Location::Line { file: "script.lua".into(), line: 8 }),
        None,
    )?;
    let mut times = Vec::new();
    for _ in 0..STOPS {
        go(&client, Motion::Continue)?;
        for step in 0..STEPS_BACK {
            times.push(go(
                &client,
                Motion::Travel(if step % 2 == 0 { Travel::Into } else { Travel::Over }),
            )?);
        }
        go(&client, Motion::Travel(Travel::End))?;
    }
    Ok((client, times))
}

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (client, times) = steps_back(folder.path())?;
    let heap = client.evaluate(
        client.frame(1, 0)?.handle,
        "collectgarbage 'count' / 1024",
        Format::Natural,
    )?;
    let timeline = client.timeline()?;
    println!("| A recorded script | Measured | Target |\n|---|---|---|");
    board.figure("Its heap, MB", heap.value.parse()?, None);
    board.figure("A step back, median, ms", median(times.clone()), None);
    board.figure("The slowest, ms", times.into_iter().fold(0.0, f64::max), Some(100.0));
    let seek = |part: u64| {
        go(
            &client,
            Motion::Travel(Travel::Position(
                timeline.start + (timeline.end - timeline.start) / 20 * part,
            )),
        )
    };
    let seeks: Vec<f64> = (1..20).map(seek).collect::<Result<_>>()?;
    board.figure("The slowest `goto`, ms", seeks.into_iter().fold(0.0, f64::max), None);
    board.figure(
        "History, MB",
        client.timeline()?.bytes.max(timeline.bytes) as f64 / f64::from(1 << 20),
        Some(256.0),
    );
    Ok(())
}
