//! A message of several parts, the first of which is its name.

use std::io::{self, Read, Write};

use bytes::Bytes;

/// Far above any real one, so that a damaged label is refused and not allocated for.
const MAX_PARTS: usize = 1 << 20;
const MAX_PART_BYTES: u64 = 1 << 34;
/// Smaller parts are copied together, so that most parcels take one write.
const LARGE: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub struct Parcel(pub Vec<Bytes>);

impl Parcel {
    pub fn name(&self) -> &[u8] {
        self.part(0)
    }

    /// Empty if there is none.
    pub fn part(&self, index: usize) -> &[u8] {
        self.0.get(index).map_or(&[], |part| part)
    }

    pub(super) fn write_to(&self, output: &mut impl Write) -> io::Result<()> {
        let mut small = Vec::from((self.0.len() as u32).to_le_bytes());
        small.extend(self.0.iter().flat_map(|part| (part.len() as u64).to_le_bytes()));
        for part in &self.0 {
            if part.len() < LARGE {
                small.extend_from_slice(part);
            } else {
                output.write_all(&std::mem::take(&mut small))?;
                output.write_all(part)?;
            }
        }
        output.write_all(&small)
    }

    pub(super) fn read_from(input: &mut impl Read) -> io::Result<Self> {
        fn array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
            let mut bytes = [0; N];
            input.read_exact(&mut bytes).map(|()| bytes)
        }
        let count = u32::from_le_bytes(array(input)?) as usize;
        let lengths = (0..count.min(MAX_PARTS)).map(|_| array(input).map(u64::from_le_bytes));
        let lengths = lengths.collect::<io::Result<Vec<_>>>()?;
        if count > MAX_PARTS || lengths.iter().any(|&length| length > MAX_PART_BYTES) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let read = |length: u64| {
            let mut part = Vec::new();
            part.try_reserve_exact(length as usize)?;
            #[cfg(target_os = "linux")]
            ask_for_huge_pages(&mut part);
            let is_whole = input.take(length).read_to_end(&mut part)? as u64 == length;
            is_whole.then(|| part.into()).ok_or(io::ErrorKind::UnexpectedEof.into())
        };
        lengths.into_iter().map(read).collect::<io::Result<_>>().map(Self)
    }
}

/// Filling fresh memory takes longer than the copy, unless it comes in those.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(buffer: &mut Vec<u8>) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = buffer.as_ptr().align_offset(HUGE_PAGE);
    if let Some(pages @ [_, ..]) = buffer.spare_capacity_mut().get_mut(skipped..) {
        use rustix::mm::{Advice, madvise};
        let length = pages.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: The range lies within the buffer, and this advice changes nothing in it.
        let _ = unsafe { madvise(pages.as_mut_ptr().cast(), length, Advice::LinuxHugepage) };
    }
}
