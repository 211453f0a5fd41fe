//! Parts as bytes. A length has a checksum of its own, which tells a cut from damage.

use std::io::{self, Read, Write};

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const MAGIC: &[u8] = b"HSXR";
pub const VERSION: u32 = 1;

/// Unpacked. The state of 4,096 tasks takes about this much.
pub const MAX_PART_BYTES: usize = 1 << 30;
/// The quickest.
const DEFLATE_LEVEL: u8 = 1;

pub fn write_head(to: &mut impl Write) -> io::Result<()> {
    to.write_all(&[MAGIC, &VERSION.to_be_bytes()].concat())
}

/// In one write, so that a kill seldom cuts it.
pub fn write_part(to: &mut impl Write, part: &impl Serialize) -> io::Result<()> {
    let mut plain = Vec::new();
    ciborium::into_writer(part, &mut plain).map_err(io::Error::other)?;
    if plain.len() > MAX_PART_BYTES {
        return Err(io::Error::other("one part would be larger than the limit of 1 GiB"));
    }
    let packed = miniz_oxide::deflate::compress_to_vec(&plain, DEFLATE_LEVEL);
    let length = (packed.len() as u32).to_be_bytes();
    let checksum = |bytes| crc32fast::hash(bytes).to_be_bytes();
    to.write_all(&[&length[..], &checksum(&length), &packed, &checksum(&packed)].concat())?;
    to.flush()
}

pub enum Trouble {
    /// The file ends here, or has only zeros left, as a crash of the whole machine leaves it.
    Cut,
    Damaged(String),
    Unreadable(io::Error),
}

pub struct Reader<R> {
    from: R,
    /// Of the next part.
    pub offset: u64,
    /// What all parts so far have unpacked to.
    pub unpacked: usize,
}

impl<R: Read> Reader<R> {
    pub fn new(from: R) -> Self {
        Self { from, offset: 0, unpacked: 0 }
    }

    /// Fewer at the end of the file.
    pub fn take(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.from.by_ref().take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
    }

    fn checked(&mut self, length: usize, what: &str) -> Result<Vec<u8>, Trouble> {
        let mut bytes = self.take(length + 4).map_err(Trouble::Unreadable)?;
        if bytes.len() < length + 4 {
            return Err(Trouble::Cut);
        }
        let stored = bytes.split_off(length);
        match () {
            _ if stored == crc32fast::hash(&bytes).to_be_bytes() => Ok(bytes),
            _ if stored == [0; 4] && self.has_only_zeros_left() => Err(Trouble::Cut),
            _ => Err(Trouble::Damaged(format!("{what} does not match its checksum"))),
        }
    }

    fn has_only_zeros_left(&mut self) -> bool {
        let mut blocks = std::iter::repeat_with(|| self.take(1 << 16).unwrap_or(vec![1]));
        blocks
            .find(|block| block.is_empty() || block.iter().any(|&byte| byte != 0))
            .is_some_and(|last| last.is_empty())
    }

    pub fn part<T: DeserializeOwned>(&mut self) -> Result<T, Trouble> {
        let length = self
            .checked(4, "the length of a part")?
            .into_iter()
            .fold(0, |length, byte| length << 8 | usize::from(byte));
        let packed = self.checked(length, "a part")?;
        let plain = decompress_to_vec_with_limit(&packed, MAX_PART_BYTES).map_err(|why| {
            Trouble::Damaged(match why.status {
                TINFLStatus::HasMoreOutput => "a part is over the limit of 1 GiB, unpacked".into(),
                _ => format!("a part cannot be unpacked: {why}"),
            })
        })?;
        let part = ciborium::from_reader(&plain[..]).map_err(|why| match why {
            ciborium::de::Error::Semantic(_, why) => {
                Trouble::Damaged(format!("a part makes no sense: {why}"))
            }
            _ => Trouble::Damaged("a part is not well formed".into()),
        })?;
        (self.offset, self.unpacked) =
            (self.offset + length as u64 + 12, self.unpacked + plain.len());
        Ok(part)
    }
}
