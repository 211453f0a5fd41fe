//! The Python environments of the tests, the linters and the benchmarks, and the tests that run in them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{root, run, target, tools};

/// The oldest and the newest that the kernel supports.
const OTHER_VERSIONS: [&str; 2] = ["3.9", "3.13"];

fn pip_install(python: &PathBuf) -> Command {
    let mut pip = Command::new(python);
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]);
    pip
}

/// The interpreter of an environment with the packages of `tests/kernels/requirements.txt`.
pub fn environment() -> Result<PathBuf> {
    let (folder, wanted) =
        (target().join("tools/python"), root().join("tests/kernels/requirements.txt"));
    let (python, installed) = (folder.join("bin/python"), folder.join("installed.txt"));
    if std::fs::read(&installed).ok() != Some(std::fs::read(&wanted)?) {
        run(tools::python()?.args(["-m", "venv"]).arg(&folder))?;
        run(pip_install(&python).arg("--requirement").arg(&wanted))?;
        std::fs::copy(wanted, installed)?;
    }
    Ok(python)
}

/// With only what the kernel needs, in the newest releases that it can have.
fn other(version: &str) -> Result<PathBuf> {
    let folder = target().join(format!("tools/python-{version}"));
    let (python, installed) = (folder.join("bin/python"), folder.join("installed.txt"));
    if !installed.is_file() {
        tools::conda_environment(&[&format!("python={version}"), "pip"], &folder)?;
        run(pip_install(&python).args([
            "--root-user-action=ignore",
            "ipython",
            "comm",
            "debugpy",
        ]))?;
        std::fs::write(installed, "")?;
    }
    Ok(python)
}

pub fn others() -> Result<Vec<PathBuf>> {
    OTHER_VERSIONS.into_iter().map(other).collect()
}

/// The package's folder.
pub fn debugpy() -> Result<PathBuf> {
    let found = Command::new(environment()?)
        .args(["-c", "import debugpy; print(debugpy.__path__[0])"])
        .output()?;
    Ok(String::from_utf8(found.stdout)?.trim().into())
}

fn module(name: &str) -> Result<Command> {
    let mut python = Command::new(environment()?);
    python.args(["-m", name]).current_dir(root());
    Ok(python)
}

pub fn lint() -> Result<()> {
    run(module("ruff")?.args(["format", "--no-cache", "--check"]))?;
    run(module("ruff")?.args(["check", "--no-cache"]))?;
    run(&mut module("mypy")?)
}

/// pytest gets the arguments.
pub fn test_kernels(arguments: &[&str]) -> Result<()> {
    let others = std::env::join_paths(others()?)?;
    let mut pytest = module("pytest")?;
    pytest.args(["--quiet", "--numprocesses=2"]).args(arguments);
    run(pytest.env("HSX_BUILD", target().join("debug")).env("HSX_OTHER_PYTHONS", others))
}
