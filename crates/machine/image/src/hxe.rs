//! The executable: `.hxe`, versions 1 and 2.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::SPACE_BYTES;
use crate::metadata::Metadata;

const MAGIC: &[u8; 4] = b"HSXE";
const CRC_AT: usize = 0x1C;
const NAME: std::ops::Range<usize> = 0x20..0x40;
const TABLE_AT: usize = 0x40;
const RESERVED: std::ops::Range<usize> = 0x48..0x60;
const FLAG_GUARDS_DATA: u16 = 1 << 8;
const FLAG_SEVERAL_INSTANCES: u16 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// No name and no metadata.
    V1 = 1,
    #[default]
    V2 = 2,
}

impl Format {
    fn header_len(self) -> usize {
        match self {
            Self::V1 => NAME.start,
            Self::V2 => RESERVED.end,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    pub format: Format,
    pub entry: u32,
    pub code: Vec<u8>,
    pub data: Vec<u8>,
    pub bss_size: u32,
    pub required_capabilities: u32,
    /// At most 32 ASCII characters; may be empty.
    pub app_name: String,
    pub single_instance: bool,
    /// A stack that grows into the data has overflowed, even without an executive.
    pub guards_data: bool,
    pub metadata: Metadata,
}

/// What an image's file says beyond its contents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub flags: u16,
    /// By which a `.sym` names its image.
    pub checksum: u32,
    /// Each one's type, offset, size and number of entries.
    pub sections: Vec<[u32; 4]>,
}

impl Header {
    /// Of a file that [`Image::parse`] accepts.
    pub fn of(file: &[u8]) -> Self {
        let has_table = u16_at(file, 4) == Format::V2 as u16 && u32_at(file, TABLE_AT) != 0;
        let entries = (0..if has_table { u32_at(file, TABLE_AT + 4) as usize } else { 0 })
            .map(|index| u32_at(file, TABLE_AT) as usize + 16 * index);
        let sections =
            entries.map(|entry| [0, 4, 8, 12].map(|at| u32_at(file, entry + at))).collect();
        Self { flags: u16_at(file, 6), checksum: Image::stored_checksum(file), sections }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    #[error("not an HSX image: it does not start with HSXE")]
    Foreign,
    #[error("the image has format version {0}; hsx reads 1 and 2")]
    Version(u16),
    #[error("the image is cut short: its {part} ends at byte {needed}, and it has {actual}")]
    Cut { part: &'static str, needed: u64, actual: usize },
    #[error(
        "the image is corrupt: its checksum is {stored:#010x}, its contents give {actual:#010x}"
    )]
    Checksum { stored: u32, actual: u32 },
    #[error("the image's header is invalid: {0}")]
    Header(String),
    #[error("the image's metadata is invalid: {0}")]
    Metadata(String),
}

pub(crate) fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([bytes[at], bytes[at + 1]])
}

pub(crate) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from(u16_at(bytes, at)) << 16 | u32::from(u16_at(bytes, at + 2))
}

pub(crate) fn slice<'a>(
    file: &'a [u8],
    part: &'static str,
    start: u64,
    length: u64,
) -> Result<&'a [u8], ImageError> {
    let needed = start + length;
    if needed > file.len() as u64 {
        return Err(ImageError::Cut { part, needed, actual: file.len() });
    }
    Ok(&file[start as usize..needed as usize])
}

/// The name and the section table's place are left out, so that an app can be renamed.
fn checksum(file: &[u8], format: Format) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&file[..CRC_AT]);
    hasher.update(&file[format.header_len()..]);
    hasher.finalize()
}

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), ImageError> {
    if holds { Ok(()) } else { Err(ImageError::Header(complaint())) }
}

impl Image {
    pub fn has_magic(file: &[u8]) -> bool {
        file.starts_with(MAGIC)
    }

    /// The checksum in the header of a valid image file, by which a `.sym` names its image.
    pub fn stored_checksum(file: &[u8]) -> u32 {
        u32_at(file, CRC_AT)
    }

    pub fn parse(file: &[u8]) -> Result<Self, ImageError> {
        if !Self::has_magic(file) && !MAGIC.starts_with(file) {
            return Err(ImageError::Foreign);
        }
        let format = match u16_at(slice(file, "header", 0, NAME.start as u64)?, 4) {
            1 => Format::V1,
            2 => Format::V2,
            other => return Err(ImageError::Version(other)),
        };
        let header = slice(file, "header", 0, format.header_len() as u64)?;
        let [entry, code_len, data_len, bss_size, required_capabilities, stored] =
            [0x08, 0x0C, 0x10, 0x14, 0x18, CRC_AT].map(|at| u32_at(header, at));
        for (part, size) in [("code", code_len), ("data", data_len), ("bss", bss_size)] {
            require(size as usize <= SPACE_BYTES, || {
                format!("{size} bytes of {part} exceed 64 KiB")
            })?;
        }
        require(code_len % 4 == 0, || format!("{code_len} bytes of code are not whole words"))?;
        require(entry % 4 == 0, || format!("the entry {entry:#x} is not a multiple of 4"))?;
        require(entry < code_len, || format!("the entry {entry:#x} lies beyond the code"))?;

        let code = slice(file, "code", header.len() as u64, code_len.into())?;
        let data = slice(file, "data", (header.len() + code.len()) as u64, data_len.into())?;
        let mut image = Self {
            format,
            entry,
            code: code.to_vec(),
            data: data.to_vec(),
            bss_size,
            required_capabilities,
            guards_data: u16_at(file, 6) & FLAG_GUARDS_DATA != 0,
            ..Self::default()
        };
        // A cut also spoils the checksum, and is the more useful thing to be told.
        let additions = if format == Format::V2 { image.parse_version_2(file) } else { Ok(()) };
        let actual = checksum(file, format);
        if actual != stored && !matches!(additions, Err(ImageError::Cut { .. })) {
            return Err(ImageError::Checksum { stored, actual });
        }
        additions.map(|()| image)
    }

    fn parse_version_2(&mut self, file: &[u8]) -> Result<(), ImageError> {
        require(file[RESERVED].iter().all(|&b| b == 0), || "reserved bytes are not zero".into())?;
        let name = file[NAME].split(|&byte| byte == 0).next().unwrap_or_default();
        require(name.is_ascii(), || "the app name is not ASCII".into())?;
        self.app_name = String::from_utf8_lossy(name).trim().to_owned();
        self.single_instance = u16_at(file, 6) & FLAG_SEVERAL_INSTANCES == 0;

        let (table, count) = (u32_at(file, TABLE_AT), u32_at(file, TABLE_AT + 4));
        let data_end = RESERVED.end + self.code.len() + self.data.len();
        require(table == 0 || table as usize >= data_end, || {
            format!("the section table at {table:#x} overlaps the code or data")
        })?;
        if table != 0 {
            self.metadata = Metadata::parse_sections(file, table, count, RESERVED.end)?;
        }
        Ok(())
    }

    /// Fails only if the metadata does not fit its sections.
    pub fn to_bytes(&self) -> Result<Vec<u8>, ImageError> {
        let several = self.format == Format::V2 && !self.single_instance;
        let mut file = MAGIC.to_vec();
        file.extend((self.format as u16).to_be_bytes());
        let flags = (u16::from(several) * FLAG_SEVERAL_INSTANCES)
            | (u16::from(self.guards_data) * FLAG_GUARDS_DATA);
        file.extend(flags.to_be_bytes());
        let (code_len, data_len) = (self.code.len() as u32, self.data.len() as u32);
        let fields = [self.entry, code_len, data_len, self.bss_size, self.required_capabilities];
        file.extend(fields.into_iter().flat_map(u32::to_be_bytes));
        file.resize(self.format.header_len(), 0);
        file.extend(&self.code);
        file.extend(&self.data);

        if self.format == Format::V2 {
            file[NAME].iter_mut().zip(self.app_name.bytes()).for_each(|(to, from)| *to = from);
            let table = file.len() as u32;
            let count = self.metadata.append_sections(&mut file)?;
            if count > 0 {
                let place = [table, count].map(u32::to_be_bytes);
                file[TABLE_AT..RESERVED.start].copy_from_slice(place.as_flattened());
            }
        }
        let crc = checksum(&file, self.format);
        file[CRC_AT..NAME.start].copy_from_slice(&crc.to_be_bytes());
        Ok(file)
    }
}

/// As the bytes of its file, which are checked when they are read.
impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes().map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&serde_bytes::ByteBuf::deserialize(deserializer)?)
            .map_err(serde::de::Error::custom)
    }
}
