//! Tasks for working on hsx. Run `cargo xtask` for the list.

#[cfg(feature = "bench")]
mod bench;
mod clients;
mod lua;
mod python;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "usage: cargo xtask TASK

  test [ARG...]     run every test; with arguments, only cargo test, which gets them
  clients [NAME]    run the tests with DAP, MCP, VS Code and JupyterLab clients, or the files with NAME in theirs
  kernels [ARG...]  run the Jupyter kernels' tests; pytest gets the arguments
  valgrind [NAME]   run the Lua tests under Valgrind, or those with NAME in theirs
  embedding         debug a stock Lua from a workspace of its own
  lint              check formatting, clippy, the API docs, eslint, tsc, ruff and mypy
  vsix              build the VS Code extension, as target/hsx.vsix
  bench [PART]      measure the release build against its targets: adapter, compiler, executive, history, kernel, lua, machine, remote, tui or all
  docs              write the generated pages of the manual, and the tests' screens, again";

fn main() -> ExitCode {
    perform().map_or_else(
        |error| {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn perform() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", [])) => {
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
        Some(("kernels", rest)) => {
            run(&mut cargo("test --workspace --locked --quiet --no-run"))?;
            python::test_kernels(rest)
        }
        Some(("clients", only @ ([] | [_]))) => {
            clients::test(only.first().map_or("", String::as_str))
        }
        Some(("valgrind", rest)) => lua::under_valgrind(rest),
        Some(("embedding", [])) => lua::embed_elsewhere(),
        Some(("vsix", [])) => tools::vsix().map(drop),
        Some(("test", rest)) => cargo_test(rest),
        Some(("lint", [])) => {
            run(&mut cargo("fmt --all --check"))?;
            run(&mut cargo("fmt --check --manifest-path tests/embedding/Cargo.toml"))?;
            // Their packages come while clippy runs.
            let others = std::thread::spawn(|| {
                run(tools::npm()?.args(["run", "--silent", "lint"])).and_then(|()| python::lint())
            });
            let outcome = run(&mut cargo(
                "clippy --workspace --all-targets --features xtask/bench --locked -- -D warnings",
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
        Some(("bench", part @ ([] | [_]))) => {
            ensure!(
                part.iter().all(|part| [
                    "adapter",
                    "compiler",
                    "executive",
                    "history",
                    "kernel",
                    "lua",
                    "machine",
                    "remote",
                    "tui"
                ]
                .contains(&part.as_str())),
                USAGE
            );
            measure(part)
        }
        #[cfg(feature = "bench")]
        Some(("echo", [])) => bench::echo(),
        Some(("docs", [])) => {
            python::environment()?;
            run(cargo("test --workspace --locked --test cli -- manual:: tui::")
                .env("HSX_UPDATE_DOCS", "1"))
        }
        _ => bail!(USAGE),
    }
}

/// The clients that it measures with have to be fast too.
#[cfg(not(feature = "bench"))]
fn measure(part: &[String]) -> Result<()> {
    run(cargo("run --release --locked --package xtask --features bench -- bench").args(part))
}

#[cfg(feature = "bench")]
fn measure(part: &[String]) -> Result<()> {
    run(&mut cargo("build --release --locked"))?;
    bench::run(part.first().map(String::as_str))
}

fn cargo_test(arguments: &[String]) -> Result<()> {
    python::environment()?;
    tools::c_compilers()?;
    run(cargo("test --workspace --locked")
        .env("HSX_NATS_SERVER", tools::nats_server()?)
        .args(arguments))
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split(' ')).current_dir(root());
    // ring builds again whenever these differ from its last build's.
    for (name, _) in std::env::vars_os() {
        let starts = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
        if starts.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            command.env_remove(name);
        }
    }
    command
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let words = [command.get_program()].into_iter().chain(command.get_args());
    ensure!(status.success(), "{} failed", Vec::from_iter(words).join(" ".as_ref()).display());
    Ok(())
}
