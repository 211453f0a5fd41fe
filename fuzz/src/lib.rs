//! A fuzz target for each parser. Internal to hsx.
//!
//! Each takes any bytes, and then uses what it has read, as that is where a value that should have been
//! refused does its harm. Checksums are put right first. No target reaches a file or a port but its own.

mod adapter;
mod debugging;
mod kernel;
mod programs;
mod protocol;
mod recording;

use std::path::{Path, PathBuf};

pub struct Target {
    pub name: &'static str,
    /// Tells whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
    /// Good inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 8] = [
    Target { name: "image", run: programs::image, seeds: || vectors("hxe") },
    Target { name: "assembly", run: programs::assembly, seeds: programs::sources },
    Target { name: "symbols", run: programs::symbols, seeds: programs::symbol_files },
    Target { name: "expression", run: debugging::expression, seeds: debugging::seeds },
    Target { name: "protocol", run: protocol::run, seeds: protocol::seeds },
    Target { name: "adapter", run: adapter::run, seeds: adapter::seeds },
    Target { name: "recording", run: recording::run, seeds: recording::seeds },
    Target { name: "kernel", run: kernel::run, seeds: kernel::seeds },
];

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// What the files of a folder hold whose names end so.
pub fn read_all(folder: &str, ending: &str) -> Vec<Vec<u8>> {
    let entries = std::fs::read_dir(repository(folder)).into_iter().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    paths.retain(|path| path.to_string_lossy().ends_with(ending));
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

fn vectors(extension: &str) -> Vec<Vec<u8>> {
    let folders = ["tests/vectors/hsx/asm", "tests/vectors/protocol", "tests/samples"];
    folders.into_iter().flat_map(|folder| read_all(folder, &format!(".{extension}"))).collect()
}

/// A new folder with these files.
fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// Picks inputs for work that would otherwise take all of the time. One input always gets the same answer.
fn is_one_in(count: u32, bytes: &[u8]) -> bool {
    crc32fast::hash(bytes).is_multiple_of(count)
}
