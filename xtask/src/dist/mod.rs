//! The packages of a release, in `target/dist`.

mod contents;
mod cross;
mod notices;
mod trial;
mod unix;
mod windows;
mod wine;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{cargo, output, root, run, target, tools};
pub use cross::check_macos;
pub use trial::try_packages;

/// The workspace's, which `hsx --version` prints too.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const PROGRAMS: [&str; 3] = ["hsx", "hsx-manager", "hsx-shell"];
const CHECKSUMS: &str = "SHA256SUMS";

fn folder() -> PathBuf {
    target().join("dist")
}

/// An empty folder to work in.
fn scratch(name: &str) -> Result<PathBuf> {
    emptied(target().join("packaging").join(name))
}

fn emptied(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// A file of `packaging`, with its `@NAME@`s filled in.
fn template(name: &str, values: &[(&str, &str)]) -> Result<String> {
    let text = fs::read_to_string(root().join("packaging").join(name))?;
    let values = values.iter().chain(&[("VERSION", VERSION)]);
    Ok(values.fold(text, |text, (name, value)| text.replace(&format!("@{name}@"), value)))
}

/// Every file below `folder`, as a path from there, in order.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        let (name, path) = entry.map(|entry| (PathBuf::from(entry.file_name()), entry.path()))?;
        match path.is_dir() {
            true => files.extend(files_in(&path)?.into_iter().map(|file| name.join(file))),
            false => files.push(name),
        }
    }
    files.sort();
    Ok(files)
}

fn checksums() -> Command {
    let mut shasum = Command::new("shasum");
    shasum.args(["--algorithm", "256"]).current_dir(folder());
    shasum
}

/// Linux builds them all but macOS's, which macOS builds.
pub fn build() -> Result<()> {
    let dist = emptied(folder())?;
    run(&mut cargo("build --release --locked"))?;
    let prefix = contents::for_unix()?;
    unix::tarball(&prefix)?;
    if cfg!(target_os = "macos") {
        unix::pkg(&prefix)?;
    } else {
        tools::provide(&[
            ("dpkg-shlibdeps", "dpkg-dev"),
            ("rpmbuild", "rpm"),
            ("wixl", "wixl"),
            ("msibuild", "msitools"),
            ("zip", "zip"),
        ])?;
        unix::deb(&prefix)?;
        unix::rpm(&prefix)?;
        fs::copy(tools::vsix()?, dist.join(format!("hsx-{VERSION}.vsix")))?;
        let folder = contents::for_windows(&cross::build_for_windows()?)?;
        windows::zip(&folder)?;
        windows::msi(&folder)?;
    }
    let sums = output(checksums().args(files_in(&dist)?))?;
    print!("{sums}");
    Ok(fs::write(dist.join(CHECKSUMS), sums)?)
}
