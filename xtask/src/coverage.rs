//! The lines of Rust that the tests run, in whichever process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{output, root, run, target, tools};

const LEAST_PERCENT: f64 = 80.0;
const ALL: &str = "all";
/// Each has to reach the figure by itself.
const JUDGED: [&str; 4] = [ALL, "core/client", "core/engine", "ops/manager"];
/// The counters lie in a mapped file, so that a process that is killed loses none.
const INSTRUMENTED: &str = "-Cinstrument-coverage -Cllvm-args=-runtime-counter-relocation";

fn listed(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect())
}

/// This program again, with a build folder of its own that shares the tools.
fn run_tests(build: &Path, profiles: &Path) -> Result<()> {
    std::fs::create_dir_all(target().join("tools"))?;
    #[cfg(unix)]
    if !build.join("tools").exists() {
        std::os::unix::fs::symlink(target().join("tools"), build.join("tools"))?;
    }
    for task in [&["test", "--no-fail-fast"][..], &["kernels"], &["clients"]] {
        run(Command::new(std::env::current_exe()?)
            .args(task)
            .envs([("CARGO_INCREMENTAL", "0"), ("RUSTFLAGS", INSTRUMENTED)])
            .env("CARGO_TARGET_DIR", build)
            .env("LLVM_PROFILE_FILE", profiles.join("%m%c.profraw")))?;
    }
    Ok(())
}

/// For each crate, and for all, the lines that have run and the lines that there are.
fn tally(lcov: &str) -> Result<BTreeMap<&str, [u64; 2]>> {
    let (mut crates, prefix) =
        (BTreeMap::<_, [u64; 2]>::new(), root().join("crates/").display().to_string());
    for record in lcov.split("end_of_record") {
        let field = |name| record.lines().find_map(|line| line.strip_prefix(name));
        let source = field("SF:").and_then(|path| path.strip_prefix(&prefix)?.split_once("/src/"));
        let Some((name, _)) = source.filter(|(_, file)| !file.ends_with("tests.rs")) else {
            continue;
        };
        for (index, figure) in ["LH:", "LF:"].into_iter().enumerate() {
            let lines: u64 = field(figure).context("a record has no total")?.parse()?;
            [name, ALL].iter().for_each(|name| crates.entry(*name).or_default()[index] += lines);
        }
    }
    Ok(crates)
}

pub fn measure() -> Result<()> {
    // The version of Rust's own LLVM.
    let llvm = tools::conda_programs("llvm", &["llvm-tools=22.1"])?;
    let build = target().join("coverage");
    let (profiles, merged) = (build.join("profiles"), build.join("merged.profdata"));
    let _ = std::fs::remove_dir_all(&profiles);
    std::fs::create_dir_all(&profiles)?;
    run_tests(&build, &profiles)?;

    let mut merge = Command::new(llvm.join("llvm-profdata"));
    run(merge.args(["merge", "--sparse", "-o"]).arg(&merged).args(listed(&profiles)?))?;
    let mut export = Command::new(llvm.join("llvm-cov"));
    export.args(["export", "--format=lcov", "--skip-functions", "--instr-profile"]).arg(merged);
    for program in listed(&build.join("debug/deps"))?.iter().filter(|it| it.extension().is_none()) {
        export.arg("--object").arg(program);
    }
    let lcov = output(export.arg("--sources").arg(root().join("crates")))?;
    std::fs::write(build.join("lcov.info"), &lcov)?;

    let crates = tally(&lcov)?;
    let percent = |[run, all]: [u64; 2]| 100.0 * run as f64 / all as f64;
    println!("| Crate | Lines | Run, % |\n|---|---|---|");
    crates.iter().for_each(|(name, &it)| println!("| {name} | {} | {:.1} |", it[1], percent(it)));
    for name in JUDGED {
        let is_enough = crates.get(name).is_some_and(|&lines| percent(lines) > LEAST_PERCENT);
        ensure!(is_enough, "{name} is not above {LEAST_PERCENT}%; see target/coverage/lcov.info");
    }
    Ok(())
}
