//! How a port's token gets from its server to the same user's clients.

use std::io;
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
    files::write_private(&path, format!("{token}\n").as_bytes()).map_err(io::Error::other)?;
    Ok(path)
}

/// 122 bits from the system's generator.
pub fn random() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// It takes as long wherever they differ.
pub fn is_same(one: &str, other: &str) -> bool {
    let differences = one.bytes().zip(other.bytes()).fold(0, |bits, (a, b)| bits | (a ^ b));
    std::hint::black_box(differences) == 0 && one.len() == other.len()
}
