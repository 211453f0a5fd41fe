//! Shell completions and man pages, from the same flags as `--help`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Command};
use clap_complete::Shell;
use hsx_support::files;

use crate::terminal;

/// The commands that are programs too, as `hsx-NAME`.
const ENTRY_POINTS: [&str; 2] = ["manager", "shell"];

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut hsx: Command) -> Result<u8> {
        let mut script = Vec::new();
        let entry_points = ENTRY_POINTS.map(|name| (name, hsx.find_subcommand(name).cloned()));
        clap_complete::generate(self.shell, &mut hsx, "hsx", &mut script);
        // A file of zsh's completes the one program that its first line names.
        for (name, command) in entry_points.into_iter().filter(|_| self.shell != Shell::Zsh) {
            let mut command = command.context("an entry point has no command")?;
            clap_complete::generate(self.shell, &mut command, format!("hsx-{name}"), &mut script);
        }
        terminal::print(&String::from_utf8(script)?)?;
        Ok(0)
    }
}

#[derive(Args)]
pub struct Man {
    /// Where they go, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Man {
    pub fn execute(self, hsx: Command) -> Result<u8> {
        let mut hsx = hsx.disable_help_subcommand(true);
        hsx.build();
        std::fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot make {}", self.folder.display()))?;
        self.write(&hsx).map(|()| 0)
    }

    fn write(&self, command: &Command) -> Result<()> {
        let page = clap_mangen::Man::new(command.clone())
            .source(concat!("hsx ", env!("CARGO_PKG_VERSION")))
            .manual("hsx manual");
        let mut text = Vec::new();
        page.render(&mut text)?;
        files::write_together(&[(&self.folder.join(page.get_filename()), &text)])?;
        command.get_subcommands().filter(|it| !it.is_hide_set()).try_for_each(|it| self.write(it))
    }
}
