//! Tasks for working on hsx. Run `cargo xtask` for the list.

#[cfg(feature = "bench")]
mod bench;
mod checks;
mod clients;
mod coverage;
mod dist;
mod fuzzing;
mod lua;
mod python;
mod tools;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "usage: cargo xtask TASK

  test [ARG...]       run every test; with arguments, only cargo test, which gets them
  clients [NAME]      run the tests with DAP, MCP, VS Code and JupyterLab clients, or the files with NAME in theirs
  kernels [ARG...]    run the Jupyter kernels' tests; pytest gets the arguments
  valgrind [NAME]     run the Lua tests under Valgrind, or those with NAME in theirs
  embedding           debug a stock Lua from a workspace of its own
  lint                check formatting, clippy, the API docs, eslint, tsc, ruff and mypy
  docs                write the generated pages of the manual, and the tests' screens, again

  coverage            measure the lines that the tests run, against 80%
  fuzz [NAME] [SECS]  fuzz one parser or all, for five minutes each
  soak [SECS]         keep an executive busy with clients that come, stall and die, for 20 minutes
  bench [PART]        measure the release build against its targets: adapter, compiler, executive, history, kernel, lua, machine, remote, scale, tui, or all

  vsix                build the VS Code extension, as target/hsx.vsix
  dist                build every package, in target/dist
  trial [KIND]        install each package elsewhere, and use it: tar, deb, rpm, zip, msi, pkg, git, or the debug build
  macos               compile and link for macOS, on Linux";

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
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    match arguments[..] {
        ["test"] => checks::test_all(),
        ["test", ref rest @ ..] => checks::cargo_test(rest),
        ["clients"] => clients::test(""),
        ["clients", only] => clients::test(only),
        ["kernels", ref rest @ ..] => {
            checks::build_tests().and_then(|()| python::test_kernels(rest))
        }
        ["valgrind", ref rest @ ..] => lua::under_valgrind(rest),
        ["embedding"] => lua::embed_elsewhere(),
        ["lint"] => checks::lint(),
        ["docs"] => checks::write_docs(),
        ["coverage"] => coverage::measure(),
        ["fuzz", ref rest @ ..] => fuzzing::fuzz(rest),
        ["soak"] | ["soak", _] => checks::soak(arguments.get(1).unwrap_or(&"1200")),
        ["bench"] | ["bench", _] => measure(arguments.get(1).copied()),
        #[cfg(feature = "bench")]
        ["echo"] => bench::echo(),
        ["vsix"] => tools::vsix().map(drop),
        ["dist"] => dist::build(),
        ["trial"] | ["trial", _] => dist::try_packages(arguments.get(1).copied()),
        ["macos"] => dist::check_macos(),
        _ => bail!(USAGE),
    }
}

/// The clients that it measures with have to be fast too.
#[cfg(not(feature = "bench"))]
fn measure(part: Option<&str>) -> Result<()> {
    ensure!(part.is_none_or(|part| USAGE.contains(&format!(" {part},"))), USAGE);
    run(cargo("run --release --locked --package xtask --features bench -- bench").args(part))
}

#[cfg(feature = "bench")]
fn measure(part: Option<&str>) -> Result<()> {
    run(&mut cargo("build --release --locked"))?;
    bench::run(part)
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn cargo(arguments: &str) -> Command {
    cargo_at(std::env::var_os("CARGO").unwrap_or("cargo".into()), arguments)
}

fn cargo_at(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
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
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "{} failed", words_of(command));
    Ok(())
}

/// What it prints.
fn output(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| cannot_start(command))?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "{printed}{} failed", words_of(command));
    Ok(printed)
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {:?}", command.get_program())
}

fn words_of(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    Vec::from_iter(words).join(" ".as_ref()).display().to_string()
}
