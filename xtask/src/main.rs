//! Tasks for working on hsx. Run `cargo xtask` for the list.

mod bench;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "usage: cargo xtask TASK

  test [ARG...]   run every test; arguments go to cargo test
  lint            check formatting, clippy and the API docs
  bench [PART]    measure the release build against its targets: executive, lua, machine or all
  docs            write the generated pages of the manual again";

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
        Some(("test", rest)) => run(cargo("test --workspace --locked").args(rest)),
        Some(("lint", [])) => {
            run(&mut cargo("fmt --all --check"))?;
            run(&mut cargo("clippy --workspace --all-targets --locked -- -D warnings"))?;
            // Alone, it has to do without the protocol's feature `construct`.
            run(&mut cargo("clippy --package hsxdbg --all-targets --locked -- -D warnings"))?;
            run(cargo(
                "doc --package hsxdbg --package hsx-protocol --package hsx-mlua --no-deps --locked",
            )
            .env("RUSTDOCFLAGS", "-D warnings"))
        }
        Some(("bench", part @ ([] | [_]))) => {
            ensure!(
                part.iter().all(|part| ["executive", "lua", "machine"].contains(&part.as_str())),
                USAGE
            );
            // The clients that it measures with have to be fast too.
            if cfg!(debug_assertions) {
                return run(cargo("run --release --locked --package xtask -- bench").args(part));
            }
            run(&mut cargo("build --release --locked"))?;
            bench::run(part.first().map(String::as_str))
        }
        Some(("echo", [])) => bench::echo(),
        Some(("docs", [])) => {
            run(cargo("test --workspace --locked --test cli manual::").env("HSX_UPDATE_DOCS", "1"))
        }
        _ => bail!(USAGE),
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split(' ')).current_dir(root());
    command
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}
