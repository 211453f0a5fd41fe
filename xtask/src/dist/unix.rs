//! The tarball, the `.deb`, the `.rpm` and macOS's `.pkg`, each made by its system's own tool.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::contents::copy_folder;
use super::{VERSION, files_in, folder, scratch, template};
use crate::{output, root, run};

fn name_of(prefix: &Path) -> Result<&str> {
    prefix.file_name().and_then(|name| name.to_str()).context("the prefix has no name")
}

pub fn tarball(prefix: &Path) -> Result<()> {
    let (name, mut tar) = (name_of(prefix)?, Command::new("tar"));
    let owner = match cfg!(target_os = "macos") {
        true => ["--uid=0", "--gid=0"],
        false => ["--owner=0", "--group=0"],
    };
    tar.args(owner).arg("-czf").arg(folder().join(format!("{name}.tar.gz")));
    run(tar.arg(name).current_dir(prefix.join("..")))
}

/// As `usr` below `top`, with the services. Nothing enables them.
fn install_below(top: &Path, prefix: &Path) -> Result<()> {
    fs::create_dir_all(top)?;
    copy_folder(prefix, &top.join("usr"))?;
    fs::create_dir_all(top.join("usr/lib/systemd"))?;
    copy_folder(&root().join("packaging/systemd"), &top.join("usr/lib/systemd/system"))
}

pub fn deb(prefix: &Path) -> Result<()> {
    let work = scratch("deb")?;
    let (top, share) = (work.join("debian/hsx"), work.join("debian/hsx/usr/share"));
    install_below(&top, prefix)?;
    fs::rename(share.join("zsh/site-functions"), share.join("zsh/vendor-completions"))?;
    fs::copy(root().join("LICENSE"), share.join("doc/hsx/copyright"))?;

    // It refuses to run without a source package's file.
    fs::write(work.join("debian/control"), "")?;
    let mut find_libraries = Command::new("dpkg-shlibdeps");
    let libraries =
        output(find_libraries.args(["-O", "debian/hsx/usr/bin/hsx"]).current_dir(&work))?;
    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    let sizes = files_in(&top)?.into_iter().map(|file| Ok(top.join(file).metadata()?.len()));
    let values = [
        ("ARCHITECTURE", architecture.trim()),
        ("DEPENDS", libraries.trim().trim_start_matches("shlibs:Depends=")),
        ("SIZE", &sizes.sum::<Result<u64>>()?.div_ceil(1024).to_string()),
    ];
    fs::create_dir(top.join("DEBIAN"))?;
    fs::write(top.join("DEBIAN/control"), template("deb/control", &values)?)?;
    run(Command::new("dpkg-deb").args(["--root-owner-group", "--build"]).args([top, folder()]))
}

pub fn rpm(prefix: &Path) -> Result<()> {
    let work = scratch("rpm")?;
    install_below(&work.join("root"), prefix)?;
    fs::write(work.join("hsx.spec"), template("rpm/hsx.spec", &[])?)?;
    let mut rpmbuild = Command::new("rpmbuild");
    for (name, folder) in [("_topdir", &work), ("_rpmdir", &folder())] {
        rpmbuild.arg("--define").arg(format!("{name} {}", folder.display()));
    }
    run(rpmbuild
        .args(["--quiet", "-bb", "--buildroot"])
        .args([work.join("root"), work.join("hsx.spec")]))
}

pub fn pkg(prefix: &Path) -> Result<()> {
    run(Command::new("pkgbuild")
        .args(["--identifier", "dev.hsx.hsx", "--version", VERSION])
        .args(["--install-location", "/usr/local", "--root"])
        .args([prefix, &folder().join(format!("{}.pkg", name_of(prefix)?))]))
}
