//! How much of a C build's time is our own.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::timing::{ROUNDS, median};
use super::{Scoreboard, hsx};

const PROGRAMS: [&str; 3] = [
    "tests/vectors/hsx/c/c_sort.c",
    "examples/c/controller.c",
    "crates/hsx/tests/cli/c/programs/floats.c",
];

/// The whole time, and that for which `hsx` itself has run. It waits for its tools the rest of the time.
fn build(source: &str, level: &str, folder: &std::path::Path) -> Result<(f64, f64)> {
    let mut command = hsx(["cc", level, source, "-o"]);
    command.arg(folder.join("a.hxe")).env("HSX_HOME", folder).stdout(Stdio::null());
    let (start, mut child) = (Instant::now(), command.spawn()?);
    let about = |part: &str| std::fs::read_to_string(format!("/proc/{}/{part}", child.id()));
    // Once it has been waited for, its time can no longer be told from its children's.
    while !about("stat")?.contains(") Z ") {
        std::thread::sleep(Duration::from_micros(200));
    }
    let whole = start.elapsed().as_secs_f64();
    let nanoseconds: f64 = about("schedstat")?.split(' ').next().context("it is empty")?.parse()?;
    ensure!(child.wait()?.success(), "{source} does not build");
    Ok((whole, nanoseconds / 1e9))
}

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    println!("| The C compiler | Figure | Target |\n|---|---|---|");
    let folder = tempfile::tempdir()?;
    crate::tools::c_compilers()?;
    for (source, level) in
        PROGRAMS.into_iter().flat_map(|source| [(source, "-O0"), (source, "-Os")])
    {
        let rounds: Vec<_> =
            (0..ROUNDS).map(|_| build(source, level, folder.path())).collect::<Result<_>>()?;
        let name = source.rsplit('/').next().unwrap_or(source);
        board.figure(
            &format!("{name} at {level}, ms"),
            median(rounds.iter().map(|(whole, _)| 1e3 * whole).collect()),
            None,
        );
        board.figure(
            "Our part / clang's and lld's",
            median(rounds.iter().map(|(whole, own)| own / (whole - own)).collect()),
            Some(1.0),
        );
    }
    Ok(())
}
