//! Whether cost grows no faster than the job. `xtask/python/scale_bench.py` does the measuring.

use std::process::Command;

use anyhow::Result;

use super::{Scoreboard, hsx};
use crate::{output, python, root};

/// Of ten times the job. Sorting and a cache that no longer fits add a little.
const MOST_GROWTH: f64 = 13.0;

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    let mut bench = Command::new(python::environment()?);
    bench.arg(root().join("xtask/python/scale_bench.py")).arg(hsx([""; 0]).get_program());
    let report = output(&mut bench)?;
    println!("| Job | Usual size | ms | MB | Ten times: ms | MB | Growth | Target |");
    println!("|---|---|---|---|---|---|---|---|");
    for line in report.lines() {
        let (name, size, [ms, mb], [more_ms, more_mb]): (String, u64, [f64; 2], [f64; 2]) =
            serde_json::from_str(line)?;
        let cells = format!("{name} | {size} | {ms:.0} | {mb:.0} | {more_ms:.0} | {more_mb:.0}");
        board.figure(&cells, (more_ms / ms).max(more_mb / mb), Some(MOST_GROWTH));
    }
    Ok(())
}
