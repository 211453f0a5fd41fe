//! How a port's token gets from its server to the same user's clients.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files::{self, FileError};
use crate::home::state_file;

pub fn from_environment() -> Option<String> {
    std::env::var("HSX_TOKEN")
        .ok()
        .map(|text| text.trim().to_owned())
        .filter(|token| !token.is_empty())
}

pub fn read(path: &Path) -> Result<String, FileError> {
    files::read_text(path).map(|text| text.trim().to_owned())
}

/// Where a server on this machine leaves the token that it has made up.
pub fn file_of(port: u16) -> Option<PathBuf> {
    state_file(&format!("tokens/{port}"))
}

/// Writes [`file_of`] the port, so that only its owner can read it.
pub fn publish(port: u16, token: &str) -> io::Result<PathBuf> {
    let path = file_of(port).ok_or_else(|| io::Error::other("there is no home folder"))?;
    std::fs::create_dir_all(files::folder_of(&path))?;
    // A temporary file is its owner's alone from the start.
    let mut file = tempfile::NamedTempFile::new_in(files::folder_of(&path))?;
    writeln!(file, "{token}")?;
    file.persist(&path)?;
    Ok(path)
}
