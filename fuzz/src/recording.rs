//! Recordings. An input is a file, or its parts as they are before they are packed.

use std::path::Path;

use hsx_target::recording::{MAGIC, Recording};
use hsx_target::{HsxTarget, Launch};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec;

use crate::debugging::look_around;
use crate::{is_one_in, read_all};

const BETWEEN_PARTS: &[u8] = b"\n--part--\n";
/// Empty memory would take nearly all of the changes.
const ZEROS: [u8; 512] = [0; 512];
const FOR_ZEROS: &[u8] = b"\xfe\xfd";
const HEAD: &[u8] = b"HSXR\0\0\0\x01";

fn split<'a>(mut bytes: &'a [u8], mark: &[u8]) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    while let Some(end) = bytes.windows(mark.len()).position(|it| it == mark) {
        pieces.push(&bytes[..end]);
        bytes = &bytes[end + mark.len()..];
    }
    pieces.push(bytes);
    pieces
}

fn packed(parts: &[u8]) -> Vec<u8> {
    let mut file = HEAD.to_vec();
    for part in split(parts, BETWEEN_PARTS) {
        let part = compress_to_vec(&split(part, FOR_ZEROS).join(&ZEROS[..]), 0);
        for piece in [&(part.len() as u32).to_be_bytes()[..], &part] {
            file.extend([piece, &crc32fast::hash(piece).to_be_bytes()].concat());
        }
    }
    file
}

fn unpacked(file: &[u8]) -> Vec<u8> {
    let (mut rest, mut parts) = (&file[HEAD.len()..], Vec::new());
    while let Some(&length) = rest.first_chunk() {
        let (part, after) = rest[8..].split_at(u32::from_be_bytes(length) as usize);
        parts.push(split(&decompress_to_vec(part).unwrap(), &ZEROS).join(FOR_ZEROS));
        rest = &after[4..];
    }
    parts.join(BETWEEN_PARTS)
}

pub fn run(bytes: &[u8]) -> bool {
    let file = if bytes.starts_with(MAGIC) { bytes.into() } else { packed(bytes) };
    let Ok(recording) = Recording::read(&file[..], Path::new("a.hsxr"), 0) else { return false };
    let target = HsxTarget::replaying(recording, Launch::default());
    is_one_in(4, bytes).then(|| look_around(target));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    read_all("tests/samples", ".hsxr")
        .into_iter()
        .flat_map(|file| [unpacked(&file), file])
        .collect()
}
