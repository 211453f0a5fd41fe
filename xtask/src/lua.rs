//! The checks of the Lua layer that `cargo test` cannot make by itself.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, checks, root, run, target, tools};

/// One for each kind of surgery, as each takes several seconds there.
pub const QUICK_TESTS: &[&str] = &[
    "an_outer_frame_takes",
    "new_code_can_use_variables",
    "edits_are_part_of_history",
    "an_instruction_behind_a_trap",
];

/// Under Valgrind their work outlasts the 4 s that the debugger waits for Lua.
const TOO_SLOW: [&str; 3] = [
    "a_step_after_slow_work",
    "thousands_of_coroutines_are_listed",
    "whatever_goes_wrong_is_named",
];

/// The tests' own process is the host, and each script's gets a Valgrind too.
pub fn under_valgrind(names: &[&str]) -> Result<()> {
    tools::provide(&[("valgrind", "valgrind")])?;
    checks::build_tests()?;
    // Valgrind would read all the debug information at each start.
    let copy = target().join("debug/hsx-stripped");
    run(Command::new("strip")
        .args(["--strip-debug", "-o"])
        .args([&copy, &target().join("debug/hsx")]))?;
    println!("Too slow for Valgrind, and left out: {}", TOO_SLOW.join(", "));
    let runner = r#"target.'cfg(unix)'.runner=["valgrind","--quiet","--error-exitcode=99","--fair-sched=yes"]"#;
    run(cargo("test --workspace --locked --test lua --config")
        .args([runner, "--"])
        .args(names)
        .args(TOO_SLOW.iter().flat_map(|name| ["--skip", name]))
        .env("HSX_TEST_VALGRIND", copy))
}

/// In this workspace every Lua is the patched one, as features are shared.
pub fn embed_elsewhere() -> Result<()> {
    let folder = root().join("tests/embedding");
    // So it has the versions that are fetched already.
    std::fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    run(cargo("run --quiet --offline").current_dir(folder).env("CARGO_TARGET_DIR", target()))
}
