//! What every package holds, laid out as it is installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{PROGRAMS, VERSION, cross, files_in, notices, scratch};
use crate::{output, root, run, target};

const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "share/bash-completion/completions/hsx"),
    // Bash looks for a file with the program's name.
    ("bash", "share/bash-completion/completions/hsx-manager"),
    ("bash", "share/bash-completion/completions/hsx-shell"),
    ("fish", "share/fish/vendor_completions.d/hsx.fish"),
    ("zsh", "share/zsh/site-functions/_hsx"),
];

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file has a folder")?)?;
    Ok(fs::write(path, bytes)?)
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    run(Command::new("cp").arg("-R").args([from, to]))
}

fn hsx() -> Command {
    Command::new(target().join("release/hsx"))
}

/// Only what git knows, and so nothing that trying the examples has left there.
fn add_documents(folder: &Path, platform: &str) -> Result<()> {
    let wanted =
        ["README.md", "LICENSE", "docs", "examples", "packaging/nats", "packaging/systemd"];
    let listed =
        output(Command::new("git").args(["ls-files", "-z"]).args(wanted).current_dir(root()))?;
    for file in listed.split_terminator('\0') {
        write(&folder.join(file), fs::read(root().join(file))?)?;
    }
    write(&folder.join("NOTICES.txt"), notices::of_libraries(platform)?)
}

/// A prefix, such as `/usr` or `~/.local` is.
pub fn for_unix() -> Result<PathBuf> {
    use std::env::consts::{ARCH, OS};
    let prefix = scratch("unix")?.join(format!("hsx-{VERSION}-{OS}-{ARCH}"));
    fs::create_dir_all(prefix.join("bin"))?;
    for program in PROGRAMS {
        fs::copy(target().join("release").join(program), prefix.join("bin").join(program))?;
    }
    for (shell, file) in COMPLETIONS {
        write(&prefix.join(file), output(hsx().args(["completions", shell]))?)?;
    }
    let pages = prefix.join("share/man/man1");
    run(hsx().arg("man").arg(&pages))?;
    run(Command::new("gzip").arg("-9n").args(files_in(&pages)?).current_dir(&pages))?;
    let host = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    add_documents(&prefix.join("share/doc/hsx"), host.trim()).map(|()| prefix)
}

/// One folder, which goes on the `PATH`.
pub fn for_windows(built: &Path) -> Result<PathBuf> {
    let folder = scratch("windows")?.join(format!("hsx-{VERSION}-windows-x86_64"));
    write(&folder.join("hsx-completions.ps1"), output(hsx().args(["completions", "powershell"]))?)?;
    for program in PROGRAMS.map(|name| format!("{name}.exe")) {
        fs::copy(built.join(&program), folder.join(program))?;
    }
    add_documents(&folder, cross::WINDOWS).map(|()| folder)
}
