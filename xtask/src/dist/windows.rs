//! The zip and the MSI, made on Linux.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{files_in, folder, scratch, template};
use crate::run;

/// wixl 0.101 knows no `Environment`. `=-*` sets the machine's variable, and takes the part out again.
const ONTO_THE_PATH: [&str; 4] = [
    "CREATE TABLE `Environment` (`Environment` CHAR(72) NOT NULL, `Name` CHAR(255) NOT NULL LOCALIZABLE, \
     `Value` CHAR(255) LOCALIZABLE, `Component_` CHAR(72) NOT NULL PRIMARY KEY `Environment`)",
    "INSERT INTO `Environment` (`Environment`, `Name`, `Value`, `Component_`) \
     VALUES ('Path', '=-*PATH', '[~];[INSTALLDIR]', 'Path')",
    "INSERT INTO `InstallExecuteSequence` (`Action`, `Sequence`) VALUES ('RemoveEnvironmentStrings', 3300)",
    "INSERT INTO `InstallExecuteSequence` (`Action`, `Sequence`) VALUES ('WriteEnvironmentStrings', 5200)",
];

fn package(contents: &Path, extension: &str) -> PathBuf {
    folder().join(contents.file_name().unwrap_or_default()).with_added_extension(extension)
}

pub fn zip(contents: &Path) -> Result<()> {
    let mut zip = Command::new("zip");
    zip.args(["-q", "-r", "-X"]).arg(package(contents, "zip")).args(contents.file_name());
    run(zip.current_dir(contents.join("..")))
}

pub fn msi(contents: &Path) -> Result<()> {
    let (work, msi) = (scratch("msi")?, package(contents, "msi"));
    let paths = files_in(contents)?.into_iter().map(|file| format!("./{}\n", file.display()));
    fs::write(work.join("files"), String::from_iter(paths))?;
    fs::write(work.join("hsx.wxs"), template("windows/hsx.wxs", &[])?)?;
    run(Command::new("wixl-heat")
        .args(["--prefix", "./", "--directory-ref", "INSTALLDIR", "--component-group", "Files"])
        .args(["--var", "var.Contents", "--win64"])
        .stdin(fs::File::open(work.join("files"))?)
        .stdout(fs::File::create(work.join("files.wxs"))?)
        .current_dir(contents))?;
    run(Command::new("wixl")
        .args(["--arch", "x64", "-D", "Win64=yes", "-D", "Contents=.", "--output"])
        .args([&msi, &work.join("hsx.wxs"), &work.join("files.wxs")])
        .current_dir(contents))?;
    run(Command::new("msibuild")
        .arg(msi)
        .args(ONTO_THE_PATH.iter().flat_map(|query| ["-q", query])))
}
