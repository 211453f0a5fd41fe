//! The linters, and the order in which the tests are set up and run.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, clients, lua, python, run, tools};

pub fn test_all() -> Result<()> {
    // Fetching mostly waits, so it goes on beside the build and the tests. apt takes one caller at a time.
    tools::nats_server()?;
    let compilers = std::thread::spawn(tools::c_compilers);
    run(&mut cargo("test --workspace --locked --no-run"))?;
    compilers.join().expect("it does not panic")?;
    let fetching = std::thread::spawn(|| {
        tools::chromium().and(python::others()).and_then(|_| tools::code_server())
    });
    let outcome = cargo_test(&[]);
    let _ = fetching.join();
    outcome?;
    // The kernels' tests mostly wait.
    let embedding = std::thread::spawn(lua::embed_elsewhere);
    let outcome = python::test_kernels(&[]);
    embedding.join().expect("it does not panic").and(outcome)?;
    lua::under_valgrind(lua::QUICK_TESTS)?;
    clients::test("")
}

/// That builds the binary and the examples too, and is mostly done already.
pub fn build_tests() -> Result<()> {
    run(&mut cargo("test --workspace --locked --quiet --no-run"))
}

/// With all that its tests need.
pub fn test_command() -> Result<Command> {
    python::environment()?;
    tools::c_compilers()?;
    let mut cargo = cargo("test --workspace --locked");
    cargo.env("HSX_NATS_SERVER", tools::nats_server()?);
    Ok(cargo)
}

pub fn cargo_test(arguments: &[&str]) -> Result<()> {
    run(test_command()?.args(arguments))
}

pub fn write_docs() -> Result<()> {
    let tests = ["--test", "cli", "--test", "conformance", "--", "manual::", "tui::"];
    run(test_command()?.args(tests).env("HSX_UPDATE_DOCS", "1"))
}

/// The test that every run has, for much longer.
pub fn soak(seconds: &str) -> Result<()> {
    let test = ["--test", "execd", "--", "soak::", "--nocapture"];
    run(test_command()?.args(test).env("HSX_SOAK_SECONDS", seconds))
}

pub fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("fmt --check --manifest-path tests/embedding/Cargo.toml"))?;
    // Their packages come while clippy runs.
    let others = std::thread::spawn(|| {
        run(tools::npm()?.args(["run", "--silent", "lint"]))?;
        python::lint()?;
        run(&mut tools::actionlint()?)
    });
    let outcome = run(&mut cargo(
        "clippy --workspace --all-targets --features xtask/bench,hsx-fuzz/libfuzzer --locked -- -D warnings",
    ));
    others.join().expect("it does not panic").and(outcome)?;
    // Alone, it has to do without the protocol's feature `construct`.
    run(&mut cargo(
        "clippy --package hsxdbg --no-default-features --all-targets --locked -- -D warnings",
    ))?;
    run(cargo(
        "doc --package hsxdbg --package hsx-protocol --package hsx-mlua --no-default-features --no-deps --locked",
    )
    .env("RUSTDOCFLAGS", "-D warnings"))
}
