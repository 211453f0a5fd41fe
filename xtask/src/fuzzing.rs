//! libFuzzer on the targets in `fuzz`. It needs no nightly Rust, as the parsers are safe code and have no sanitizer.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::{cargo, output, root, run, target, tools};

const TARGETS: [&str; 8] =
    ["image", "assembly", "symbols", "expression", "protocol", "adapter", "recording", "kernel"];
const INSTRUMENTED: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
/// Numbers at which arithmetic goes wrong.
const EDGES: &str = "-1 0 65535 65536 2147483647 -2147483648 4294967295 4294967296 9223372036854775807 \
    -9223372036854775808 18446744073709551615 1e308 null";

/// The words in backticks in a format's pages.
fn dictionary(name: &str) -> Result<String> {
    let pages: &[&str] = match name {
        "assembly" => &["assembly", "machine"],
        "expression" => &["debugger", "commands"],
        "protocol" => &["protocol", "protocol-reference"],
        "adapter" => &["adapter"],
        "kernel" => &["jupyter"],
        _ => &["formats"],
    };
    let read = |page| std::fs::read_to_string(root().join(format!("docs/{page}.md")));
    let text = pages.iter().map(read).collect::<Result<String, _>>()?;
    let quoted = text.lines().flat_map(|line| line.split('`').skip(1).step_by(2));
    let words =
        quoted.flat_map(|code| code.split(|c: char| !c.is_ascii_graphic() || "\"\\,".contains(c)));
    let words = words.chain(EDGES.split_whitespace()).filter(|word| (1..40).contains(&word.len()));
    Ok(BTreeSet::from_iter(words).into_iter().map(|word| format!("\"{word}\"\n")).collect())
}

fn fuzz_one(fuzzer: &Path, name: &str, seconds: u32) -> Result<()> {
    let folder = target().join("fuzz/runs").join(name);
    let [corpus, scratch, words] = ["corpus", "scratch", "words"].map(|name| folder.join(name));
    [&corpus, &scratch].into_iter().try_for_each(std::fs::create_dir_all)?;
    std::fs::write(words, dictionary(name)?)?;
    run(Command::new(fuzzer)
        .args(["-dict=words", "-timeout=20", "-rss_limit_mb=3000", "-print_final_stats=1"])
        // Inputs that run a program take a hundred times as long as those that are refused.
        .args(["-entropic_scale_per_exec_time=1", "-len_control=20"])
        .args([&format!("-max_total_time={seconds}"), "corpus"])
        .env("HSX_FUZZ", name)
        .envs([("HSX_FUZZ_SEEDS", &corpus), ("TMPDIR", &scratch), ("HSX_HOME", &scratch)])
        .stdin(Stdio::null())
        .current_dir(&folder))
}

/// The arguments are names, seconds, both or neither. What a run has learnt stays for the next.
pub fn fuzz(arguments: &[&str]) -> Result<()> {
    let seconds = arguments.iter().find_map(|word| word.parse().ok()).unwrap_or(300);
    let names = Vec::from_iter(arguments.iter().filter(|word| word.parse::<u32>().is_err()));
    ensure!(names.iter().all(|it| TARGETS.contains(it)), "the targets are {}", TARGETS.join(", "));
    tools::c_compilers()?;
    // With a platform named, the flags do not reach build scripts.
    let host = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    run(cargo("build --locked --profile fuzz --package hsx-fuzz --target")
        .args([host.trim(), "--features", "libfuzzer,libfuzzer-sys/link_libfuzzer"])
        .env("CARGO_TARGET_DIR", target().join("fuzz"))
        .env("RUSTFLAGS", INSTRUMENTED))?;
    let fuzzer = target().join("fuzz").join(host.trim()).join("fuzz/hsx-fuzz");
    let chosen = TARGETS.iter().filter(|name| names.is_empty() || names.contains(name));
    let failed = Vec::from_iter(chosen.copied().filter(|name| {
        fuzz_one(&fuzzer, name, seconds).inspect_err(|why| eprintln!("{why}")).is_err()
    }));
    ensure!(failed.is_empty(), "there are findings for {} in target/fuzz/runs", failed.join(", "));
    Ok(())
}
