//! Recordings. An input is a file, or its parts as they are before they are packed.

use std::path::Path;

use hsx_target::recording::{MAGIC, Recording};
use hsx_target::{HsxTarget, Launch};

use crate::debugging::look_around;
use crate::read_all;

const BETWEEN_PARTS: &[u8] = b"\n--part--\n";
const HEAD: &[u8] = b"HSXR\0\0\0\x01";

fn packed(mut parts: &[u8]) -> Vec<u8> {
    let mut file = HEAD.to_vec();
    while !parts.is_empty() {
        let end = parts.windows(BETWEEN_PARTS.len()).position(|it| it == BETWEEN_PARTS);
        let part = miniz_oxide::deflate::compress_to_vec(&parts[..end.unwrap_or(parts.len())], 0);
        for piece in [&(part.len() as u32).to_be_bytes()[..], &part] {
            file.extend([piece, &crc32fast::hash(piece).to_be_bytes()].concat());
        }
        parts = end.map_or(&[], |end| &parts[end + BETWEEN_PARTS.len()..]);
    }
    file
}

fn unpacked(file: &[u8]) -> Vec<u8> {
    let (mut rest, mut parts) = (&file[HEAD.len()..], Vec::new());
    while let Some(&length) = rest.first_chunk() {
        let (part, after) = rest[8..].split_at(u32::from_be_bytes(length) as usize);
        parts.push(miniz_oxide::inflate::decompress_to_vec(part).unwrap());
        rest = &after[4..];
    }
    parts.join(BETWEEN_PARTS)
}

pub fn run(bytes: &[u8]) -> bool {
    let file = if bytes.starts_with(MAGIC) { bytes.into() } else { packed(bytes) };
    let Ok(recording) = Recording::read(&file[..], Path::new("a.hsxr"), 0) else { return false };
    look_around(HsxTarget::replaying(recording, Launch::default()));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    read_all("tests/samples", ".hsxr")
        .into_iter()
        .flat_map(|file| [unpacked(&file), file])
        .collect()
}
