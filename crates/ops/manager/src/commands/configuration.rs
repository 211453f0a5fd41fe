//! `config`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use hsx_cli::Report;
use hsx_support::{files, home};
use hsxdbg::Result;

use crate::config::{EXAMPLE, FILE_NAME, Flags};
use crate::refused;

#[derive(Args)]
pub struct Configuration {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Check the file, and print every setting as the defaults, the file and the flags make it
    #[command(alias = "check")]
    Show,
    /// Print a commented example, or write it to a new file
    Example { file: Option<PathBuf> },
    /// Write that example where the manager looks for its file
    Init,
}

impl Configuration {
    pub fn perform(self, flags: &Flags) -> Result<Report> {
        let path = match self.command.unwrap_or(Command::Show) {
            Command::Show => {
                let (config, file) =
                    (flags.load(true)?, flags.file().map(|path| path.display().to_string()));
                let origin = file
                    .as_ref()
                    .map_or("# There is no file.".into(), |file| format!("# From {file:?}."));
                let report = Report::default().with("file", file).with("config", &config);
                return Ok(report.line(origin).line(config.to_toml()?.trim_end()));
            }
            Command::Example { file: None } => {
                return Ok(Report::default().with("example", EXAMPLE).line(EXAMPLE.trim_end()));
            }
            Command::Example { file: Some(path) } => path,
            Command::Init => (flags.config.clone().or_else(|| home::config_file(FILE_NAME)))
                .ok_or_else(|| refused("there is no home folder; name a file with --config"))?,
        };
        if path.exists() {
            return Err(refused(format!(
                "{} exists already, and is left as it is",
                path.display()
            )));
        }
        // If this fails, the write says why.
        let _ = std::fs::create_dir_all(files::folder_of(&path));
        files::write_together(&[(&path, EXAMPLE.as_bytes())]).map_err(refused)?;
        Ok(Report::default()
            .with("file", path.to_string_lossy())
            .line(format!("Wrote {}.", path.display())))
    }
}
