//! The Python kernel beside ipykernel. `xtask/python/kernel_bench.py` does the measuring.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Scoreboard, hsx};
use crate::{python, root, run};

const FIGURES: [(&str, &str, f64); 9] = [
    ("info_ms", "First `kernel_info`, ms", 0.1),
    ("first_ms", "First result, ms", 0.6),
    ("rss_mb", "Memory, MB", 0.8),
    ("execute_ms", "A trivial execute, ms", 0.5),
    ("print100k_ms", "100,000 prints, ms", 0.7),
    ("flush10k_ms", "10,000 flushed prints, ms", 0.05),
    ("comm50mb_ms", "A comm's echo of 50 MB, ms", 2.0),
    ("interrupt_ms", "An interrupt, ms", 1.0),
    ("breakpoint_ms", "First breakpoint, ms", 0.5),
];

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    let (prefix, python) = (tempfile::tempdir()?, python::environment()?);
    run(hsx(["kernel", "install", "--python"])
        .arg(&python)
        .arg("--prefix")
        .arg(prefix.path())
        .stdout(std::process::Stdio::null()))?;
    let mut bench = Command::new(&python);
    bench.arg(root().join("xtask/python/kernel_bench.py")).args([
        "--json",
        "--rounds",
        "5",
        "python3",
        "hsx-python",
    ]);
    let output = bench.env("JUPYTER_PATH", prefix.path().join("share/jupyter")).output()?;
    let report: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;

    println!("| Figure | ipykernel | hsx | hsx / ipykernel | Target |\n|---|---|---|---|---|");
    for (name, what, target) in FIGURES {
        let median = |kernel: &str| {
            let measured = &report["results"][kernel][name];
            measured["median"]
                .as_f64()
                .with_context(|| format!("{kernel} fails {name}: {}", measured["errors"]))
        };
        let (peer, own) = (median("python3")?, median("hsx-python")?);
        board.figure(&format!("{what} | {peer:.1} | {own:.1}"), own / peer, Some(target));
    }
    Ok(())
}
