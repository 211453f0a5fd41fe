//! The real clients and peers that tests and benchmarks need. What is fetched goes to `target/tools`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::dist::VERSION;
use crate::{root, run, target};

const CODE_SERVER: &str = "code-server=4.114";

fn on_path(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
}

fn require(name: &str, what: &str) -> Result<Command> {
    let mut command = Command::new(
        on_path(name).with_context(|| format!("{name} is not on the PATH; install {what}"))?,
    );
    command.current_dir(root());
    Ok(command)
}

pub fn node() -> Result<Command> {
    require("node", "Node.js 20.19 or later")
}

/// With the packages installed that the lock file names.
pub fn npm() -> Result<Command> {
    let npm = || require("npm", "Node.js 20.19 or later");
    let (lock, installed) =
        (root().join("package-lock.json"), root().join("node_modules/installed-lock.json"));
    if std::fs::read(&installed).ok() != Some(std::fs::read(&lock)?) {
        run(npm()?.args([
            "ci",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--loglevel=error",
        ]))?;
        std::fs::copy(lock, installed)?;
    }
    npm()
}

/// Builds the VS Code extension.
pub fn vsix() -> Result<PathBuf> {
    let file = target().join("hsx.vsix");
    std::fs::create_dir_all(target())?;
    std::fs::copy(root().join("LICENSE"), root().join("editors/vscode/LICENSE"))?;
    run(npm()?
        .args(["run", "--silent", "--workspace", "editors/vscode", "package", "--", VERSION])
        .args(["--no-update-package-json", "--no-git-tag-version", "--out"])
        .arg(&file))?;
    Ok(file)
}

pub fn python() -> Result<Command> {
    // The name may be a version manager's script, whose start would count against the peer.
    let found = require("python3", "Python 3.11 or later, with venv")?
        .args(["-c", "import sys; print(sys.executable)"])
        .output()?;
    Ok(Command::new(String::from_utf8(found.stdout)?.trim()))
}

pub fn conda_environment(packages: &[&str], folder: &Path) -> Result<()> {
    let mut micromamba =
        require("micromamba", &format!("micromamba, which fetches {}", packages[0]))?;
    run(micromamba
        .args(["create", "--yes", "--quiet", "--channel", "conda-forge"])
        .args(packages)
        .arg("--prefix")
        .arg(folder))
}

/// The folder with the programs of such an environment, which is made once.
pub fn conda_programs(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = target().join("tools").join(name);
    if !folder.join("conda-meta/history").is_file() {
        conda_environment(packages, &folder)?;
    }
    Ok(folder.join("bin"))
}

/// The `PATH`, with that folder first.
pub fn path_with(folder: &Path) -> Result<OsString> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths([folder.into()].into_iter().chain(std::env::split_paths(&path)))?)
}

pub fn actionlint() -> Result<Command> {
    let fetch = || anyhow::Ok(conda_programs("actionlint", &["actionlint"])?.join("actionlint"));
    let mut actionlint = Command::new(on_path("actionlint").map_or_else(fetch, Ok)?);
    actionlint.arg(".github/workflows/ci.yml").current_dir(root());
    Ok(actionlint)
}

pub fn code_server() -> Result<PathBuf> {
    let folder = target().join("tools/code-server");
    let fetched = folder.join("bin/code-server");
    if let Some(found) = on_path("code-server").or(fetched.is_file().then(|| fetched.clone())) {
        return Ok(found);
    }
    conda_environment(&[CODE_SERVER], &folder)?;
    Ok(fetched)
}

/// Only root can have the system's packages installed here.
fn apt_get(words: &[&str]) -> Result<Command> {
    let mut apt = require("apt-get", "the program by hand")?;
    apt.arg("-qq").args(words).env("DEBIAN_FRONTEND", "noninteractive");
    Ok(apt)
}

fn install(packages: &[&str]) -> Result<()> {
    let words = [&["install", "-y", "--no-install-recommends"], packages].concat();
    let outcome = run(&mut apt_get(&["update"])?).and_then(|()| run(&mut apt_get(&words)?));
    outcome
        .with_context(|| format!("install them with 'sudo apt-get install {}'", packages.join(" ")))
}

pub fn chromium() -> Result<PathBuf> {
    let find = || ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(on_path);
    if find().is_none() && Path::new("/etc/debian_version").exists() {
        install(&["chromium", "fonts-dejavu-core"])?;
    }
    find().context("chromium is not on the PATH; install Chromium or Chrome")
}

/// What `hsx cc` needs, and what it is compared with.
pub fn c_compilers() -> Result<()> {
    let has_programs =
        ["clang", "wasm-ld", "csmith", "gdb"].into_iter().all(|name| on_path(name).is_some());
    let has_files =
        ["/usr/include/csmith", "/usr/lib32/libc.so"].iter().all(|it| Path::new(it).exists());
    if has_programs && has_files {
        Ok(())
    } else {
        install(&["clang", "lld", "csmith", "libcsmith-dev", "gcc-multilib", "gdb"])
    }
}

/// Each is a program, and the Debian packages that bring it.
pub fn provide(programs: &[(&str, &str)]) -> Result<()> {
    let missing = programs.iter().filter(|(program, _)| on_path(program).is_none());
    let packages = Vec::from_iter(missing.flat_map(|(_, packages)| packages.split(' ')));
    if packages.is_empty() { Ok(()) } else { install(&packages) }
}

/// Debian's package is only unpacked, as installing it would start a service.
pub fn nats_server() -> Result<PathBuf> {
    let folder = target().join("tools/nats-server");
    let unpacked = folder.join("usr/sbin/nats-server");
    if let Some(found) = on_path("nats-server").or(unpacked.is_file().then(|| unpacked.clone())) {
        return Ok(found);
    }
    let fetch = || {
        std::fs::create_dir_all(&folder)?;
        let download = || run(apt_get(&["download", "nats-server"])?.current_dir(&folder));
        download().or_else(|_| run(&mut apt_get(&["update"])?).and_then(|()| download()))?;
        let mut files = std::fs::read_dir(&folder)?.flatten().map(|entry| entry.path());
        let package = files.find(|path| path.extension().is_some_and(|it| it == "deb"));
        run(require("dpkg-deb", "dpkg")?.arg("--extract").args(package).arg(&folder))
    };
    fetch().context("nats-server is not on the PATH; install NATS Server 2.9 or later")?;
    Ok(unpacked)
}
