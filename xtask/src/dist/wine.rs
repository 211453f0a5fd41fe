//! Trying the Windows packages in a Wine of their own.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::contents::copy_folder;
use super::trial::Installed;
use crate::{output, root, run, tools};

const ENVIRONMENT: &str = r"HKLM\System\CurrentControlSet\Control\Session Manager\Environment";

struct Wine<'a>(&'a Path);

impl Wine<'_> {
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0).env("WINEPREFIX", self.0.join("wine")).env_remove("HSX_HOME");
        // Otherwise it offers to download Mono and Gecko.
        command.env("WINEDLLOVERRIDES", "mscoree,mshtml=").env("WINEDEBUG", "-all");
        command
    }

    fn is_on_the_path(&self) -> Result<bool> {
        let path = output(self.command("wine").args(["reg", "query", ENVIRONMENT, "/v", "PATH"]))?;
        Ok(path.contains(r"C:\Program Files\hsx"))
    }

    fn try_msi(&self, msi: &Path) -> Result<()> {
        std::fs::copy(msi, self.0.join("hsx.msi"))?;
        let msiexec =
            |action| run(self.command("wine").args(["msiexec", action, "hsx.msi", "/qn"]));
        let folder = self.0.join("wine/drive_c/Program Files/hsx");
        msiexec("/i")?;
        ensure!(self.is_on_the_path()?, "it is not on the PATH");
        self.try_folder("msi", &folder)?;
        msiexec("/x")?;
        ensure!(!folder.join("hsx.exe").exists() && !self.is_on_the_path()?, "it is not removed");
        Ok(())
    }

    fn try_zip(&self, zip: &Path) -> Result<()> {
        run(self.command("unzip").arg("-q").arg(zip))?;
        self.try_folder("zip", &self.0.join(zip.file_stem().unwrap_or_default()))
    }

    fn try_folder(&self, name: &str, folder: &Path) -> Result<()> {
        copy_folder(&folder.join("examples"), self.0)?;
        let start = |program: &str| {
            let mut wine = self.command("wine");
            wine.arg(folder.join(program).with_extension("exe"));
            wine
        };
        Installed(&start).try_out(name)
    }
}

pub fn try_package(package: &Path, work: &Path) -> Result<()> {
    tools::provide(&[("wine", "wine wine64"), ("unzip", "unzip")])?;
    let wine = Wine(work);
    std::fs::create_dir(work.join("wine"))?;
    // Otherwise each command would wait for all of Wine to start.
    run(wine.command("wineserver").arg("--persistent"))?;
    let attempt = || {
        run(wine.command("wine").args(["wineboot", "--init"]))?;
        let library = work.join("wine/drive_c/windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            let source = root().join("tests/packages/bcryptprimitives.c");
            run(Command::new("x86_64-w64-mingw32-gcc")
                .args(["-shared", "-o"])
                .args([library, source]))?;
        }
        if package.extension().is_some_and(|it| it == "msi") {
            wine.try_msi(package)
        } else {
            wine.try_zip(package)
        }
    };
    let outcome = attempt();
    run(wine.command("wineserver").arg("--kill"))?;
    run(wine.command("wineserver").arg("--wait")).and(outcome)
}
