//! Installing each package outside the checkout, and using it as the README does.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::contents::copy_folder;
use super::{CHECKSUMS, PROGRAMS, VERSION, checksums, emptied, files_in, folder, scratch, wine};
use crate::{cargo, output, root, run, target, tools};

const TASKS: &str = "examples/mailbox/logger.mvasm examples/mailbox/sensor.mvasm";

/// What starts one of the package's programs, in the folder that has `examples`.
pub struct Installed<'a>(pub &'a dyn Fn(&str) -> Command);

impl Installed<'_> {
    /// `lines` are for the debugger.
    fn expect(&self, command: &str, lines: &[&str], expected: &str) -> Result<()> {
        let mut words = command.split(' ');
        let mut program = self.0(words.next().unwrap_or_default());
        let printed = output(program.args(words).args(lines.iter().flat_map(|line| ["-c", line])))?;
        ensure!(printed.contains(expected), "'{command}' did not print '{expected}':\n{printed}");
        Ok(())
    }

    pub fn try_out(&self, name: &str) -> Result<()> {
        for program in PROGRAMS {
            self.expect(&format!("{program} --version"), &[], &format!("{program} {VERSION}"))?;
        }
        self.expect(&format!("hsx run --executive {TASKS}"), &[], "18\n21\n")?;
        let lines = ["break logger.mvasm:32 if reading > 20", "continue", "next", "print total"];
        self.expect(&format!("hsx dbg {TASKS}"), &lines, "total = 39")?;
        self.expect(
            &format!("hsx dbg {TASKS}"),
            &[&lines[..], &["sender"]].concat(),
            "Sent in task 2",
        )?;
        self.expect("hsx run examples/lua/checkout.lua", &[], "guest\t95")?;
        let lines = ["break checkout.lua:14", "continue", "continue", "next", "print rebate"];
        self.expect("hsx dbg examples/lua/checkout.lua", &lines, "rebate = 10")?;
        self.try_executive()?;
        self.try_manager()?;
        println!("{name} works");
        Ok(())
    }

    fn try_executive(&self) -> Result<()> {
        let mut execd =
            self.0("hsx").args(["execd", "--listen", "0"]).stdout(Stdio::piped()).spawn()?;
        let mut announced = BufReader::new(execd.stdout.take().context("it is piped")?).lines();
        let mut converse = || {
            let line = announced.next().context("hsx execd has ended")??;
            let port = line.trim().rsplit(':').next().unwrap_or_default();
            let shell = format!("hsx-shell --port {port}");
            self.expect(&format!("{shell} load examples/mailbox/sensor.mvasm"), &[], "sensor")?;
            let lines = ["attach 1", "break send", "continue"];
            self.expect(&format!("hsx dbg --port {port}"), &lines, "Breakpoint 1, send")?;
            self.expect(&format!("{shell} shutdown"), &[], "")
        };
        converse().inspect_err(|_| drop(execd.kill()))?;
        ensure!(execd.wait()?.success(), "hsx execd has failed");
        Ok(())
    }

    fn try_manager(&self) -> Result<()> {
        let [exec, vm] =
            [(); 2].map(|()| TcpListener::bind("127.0.0.1:0")).map(|it| it?.local_addr());
        let manager = format!("hsx-manager --exec-port {} --vm-port {}", exec?.port(), vm?.port());
        // On Windows the supervisor would keep a pipe open.
        let quietly = |command: &str| {
            let words = manager.split(' ').skip(1).chain(command.split(' '));
            run(self.0("hsx-manager").args(words).stdout(Stdio::null()))
        };
        let outcome = quietly("start exec")
            .and_then(|()| quietly("restart exec"))
            .and_then(|()| self.expect(&format!("{manager} status"), &[], "running"));
        outcome.and(quietly("stop"))
    }
}

fn package(ending: &str) -> Result<PathBuf> {
    let mut names = files_in(&folder())?.into_iter();
    let name = names.find(|name| name.to_string_lossy().ends_with(ending));
    Ok(folder().join(name.with_context(|| format!("there is no {ending}; run cargo xtask dist"))?))
}

fn try_prefix(name: &str, prefix: &Path, work: &Path) -> Result<()> {
    copy_folder(&prefix.join("share/doc/hsx/examples"), work)?;
    let page = output(Command::new("man").arg("-M").arg(prefix.join("share/man")).arg("hsx-dbg"))?;
    ensure!(page.contains("--record"), "the man page of hsx dbg lacks its flags");
    let script = prefix.join("share/bash-completion/completions/hsx");
    let complete =
        r#". "$0"; COMP_WORDS=(hsx exe) COMP_CWORD=1; _hsx hsx exe hsx; echo $COMPREPLY"#;
    ensure!(output(Command::new("bash").args(["-c", complete]).arg(script))? == "execd\n");
    try_programs(name, &prefix.join("bin"), work)
}

fn try_programs(name: &str, programs: &Path, work: &Path) -> Result<()> {
    let start = |program: &str| {
        let mut command = Command::new(programs.join(program));
        command.current_dir(work).env("HSX_HOME", work.join("home"));
        command
    };
    Installed(&start).try_out(name)
}

/// `only` is `git`, `tar`, `deb`, `rpm`, `zip`, `msi` or `pkg`, or `build` for the debug build where it lies.
pub fn try_packages(only: Option<&str>) -> Result<()> {
    if only == Some("build") {
        run(&mut cargo("build --locked"))?;
        let work = scratch("trial")?;
        copy_folder(&root().join("examples"), &work)?;
        return try_programs("the build", &target().join("debug"), &work);
    }
    let all: &[&str] = match cfg!(target_os = "macos") {
        true => &["tar", "pkg"],
        false => &["tar", "deb", "rpm", "zip", "msi", "git"],
    };
    ensure!(only.is_none_or(|kind| all.contains(&kind)), "the packages are {}", all.join(", "));
    if only != Some("git") {
        run(checksums().args(["--check", "--quiet", CHECKSUMS]))?;
    }
    for &kind in all.iter().filter(|&&kind| only.is_none_or(|only| only == kind)) {
        let work = emptied(std::env::temp_dir().join(format!("hsx trial {}", std::process::id())))?;
        try_package(kind, &work)
            .with_context(|| format!("the {kind} fails in {}", work.display()))?;
        std::fs::remove_dir_all(work)?;
    }
    Ok(())
}

fn try_package(kind: &str, work: &Path) -> Result<()> {
    let (prefix, here) = (work.join("usr"), |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(work);
        command
    });
    tools::provide(&[("man", "man-db")])?;
    match kind {
        "tar" => {
            std::fs::create_dir(&prefix)?;
            run(here("tar")
                .args(["--strip-components=1", "-C", "usr", "-xzf"])
                .arg(package(".tar.gz")?))?
        }
        "deb" => run(here("dpkg-deb").arg("--extract").arg(package(".deb")?).arg("."))?,
        "rpm" => {
            tools::provide(&[("rpm2cpio", "rpm"), ("cpio", "cpio")])?;
            run(here("sh")
                .args(["-c", r#"rpm2cpio "$0" | cpio -id --quiet"#])
                .arg(package(".rpm")?))?
        }
        "pkg" => {
            run(here("pkgutil").arg("--expand-full").arg(package(".pkg")?).arg("pkg"))?;
            std::fs::rename(work.join("pkg/Payload"), &prefix)?
        }
        "zip" | "msi" => return wine::try_package(&package(&format!(".{kind}"))?, work),
        _ => {
            let url = format!("file://{}", root().display());
            let build = target().join("install");
            // Cargo would take our crates from another commit's build for fresh.
            run(cargo("clean --release --workspace --target-dir").arg(&build))?;
            let mut install = cargo("install --locked --root . hsx --git");
            run(install.arg(url).arg("--target-dir").arg(build).current_dir(work))?;
            copy_folder(&root().join("examples"), work)?;
            return try_programs("cargo install", &work.join("bin"), work);
        }
    }
    try_prefix(kind, &prefix, work)
}
