//! Telling Python's frames from the bytes between them.

use memchr::memmem;

pub type Mark = [u8; 8];

/// After the mark come the kind, the origin and the payload's length.
const HEAD_BYTES: usize = 15;

/// No text has its first byte, and no program knows the rest.
pub fn new_mark() -> Mark {
    let random = uuid::Uuid::new_v4().into_bytes();
    std::array::from_fn(|index| if index == 0 { 0xFF } else { random[index] & 0x7F })
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Raw(&'a [u8]),
    Frame { kind: u8, origin: u32, payload: &'a [u8] },
}

pub struct Splitter {
    finder: memmem::Finder<'static>,
    /// The start of a frame, or of what may be a mark.
    rest: Vec<u8>,
}

impl Splitter {
    pub fn new(mark: Mark) -> Self {
        Self { finder: memmem::Finder::new(&mark).into_owned(), rest: Vec::new() }
    }

    /// A frame is written at once, so it can be cut only if the read `is_partial`.
    pub fn push(&mut self, bytes: &[u8], is_partial: bool, mut take: impl FnMut(Piece)) {
        let mut joined = std::mem::take(&mut self.rest);
        let mut bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        loop {
            let is_a_start =
                |&at: &usize| is_partial && self.finder.needle().starts_with(&bytes[at..]);
            let cut_mark = || (bytes.len().saturating_sub(7)..bytes.len()).find(is_a_start);
            let (raw, marked) =
                bytes.split_at(self.finder.find(bytes).or_else(cut_mark).unwrap_or(bytes.len()));
            if !raw.is_empty() {
                take(Piece::Raw(raw));
            }
            let Some((frame, after)) = frame_in(marked) else { return self.rest = marked.into() };
            take(frame);
            bytes = after;
        }
    }
}

fn frame_in(marked: &[u8]) -> Option<(Piece<'_>, &[u8])> {
    let (&[.., kind, a, b, c, d, low, high], rest) = marked.split_first_chunk::<HEAD_BYTES>()?;
    let (payload, after) = rest.split_at_checked(u16::from_le_bytes([low, high]).into())?;
    Some((Piece::Frame { kind, origin: u32::from_le_bytes([a, b, c, d]), payload }, after))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MARK: Mark = *b"\xFFaaaaaab";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

        #[test]
        fn frames_and_raw_bytes_come_back_however_they_are_cut(
            written in prop::collection::vec((any::<Option<u32>>(), prop::collection::vec(prop::sample::select(&b"\xFFac"[..]), 0..12)), 0..12),
            size in 1..40usize,
        ) {
            let (mut stream, mut expected) = (Vec::new(), Vec::new());
            for (origin, bytes) in &written {
                if let Some(origin) = origin {
                    stream.extend([&MARK[..], &[3], &origin.to_le_bytes(), &(bytes.len() as u16).to_le_bytes()].concat());
                }
                stream.extend(bytes);
                expected.extend(bytes.iter().map(|&byte| (*origin, byte)));
            }
            let (mut splitter, mut found) = (Splitter::new(MARK), Vec::new());
            for (bytes, is_partial) in stream.chunks(size).map(|bytes| (bytes, true)).chain([(&[][..], false)]) {
                splitter.push(bytes, is_partial, |piece| match piece {
                    Piece::Raw(bytes) => found.extend(bytes.iter().map(|&byte| (None, byte))),
                    Piece::Frame { origin, payload, .. } => found.extend(payload.iter().map(|&byte| (Some(origin), byte))),
                });
            }
            prop_assert_eq!(found, expected);
        }
    }
}
