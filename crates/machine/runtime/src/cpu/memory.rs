//! A task's data space.

use std::fmt;
use std::ops::Range;

use hsx_image::{DATA_BASE, SPACE_BYTES};

#[derive(Clone, PartialEq, Eq)]
pub struct Memory([u8; SPACE_BYTES]);

impl Default for Memory {
    fn default() -> Self {
        Self([0; SPACE_BYTES])
    }
}

impl Memory {
    /// All zero but for an image's data.
    pub fn with_data(data: &[u8]) -> Box<Self> {
        let mut memory = Box::<Self>::default();
        memory.write(DATA_BASE as u16, data);
        memory
    }

    /// Up to `length` bytes: a buffer stops at the end of memory.
    pub fn read(&self, address: u16, length: usize) -> &[u8] {
        let rest = &self.0[usize::from(address)..];
        &rest[..length.min(rest.len())]
    }

    /// The bytes before the next NUL, or before the end of memory.
    pub fn string(&self, address: u16) -> &[u8] {
        let rest = &self.0[usize::from(address)..];
        &rest[..rest.iter().position(|&byte| byte == 0).unwrap_or(rest.len())]
    }

    /// Writes as much as fits, and gives its length.
    pub(crate) fn write(&mut self, address: u16, bytes: &[u8]) -> usize {
        let rest = &mut self.0[usize::from(address)..];
        let length = bytes.len().min(rest.len());
        rest[..length].copy_from_slice(&bytes[..length]);
        length
    }

    /// Loads 1, 2 or 4 bytes, zero-extended; `None` if they cross the end of memory.
    #[inline(always)]
    pub fn load(&self, address: u32, width: usize) -> Option<u32> {
        let start = address as usize;
        Some(match *self.0.get(start..start.checked_add(width)?)? {
            [byte] => byte.into(),
            [low, high] => u16::from_le_bytes([low, high]).into(),
            ref word => u32::from_le_bytes(word.try_into().ok()?),
        })
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, address: u32, width: usize, value: u32) -> Option<()> {
        let start = address as usize;
        self.0
            .get_mut(start..start.checked_add(width)?)?
            .copy_from_slice(&value.to_le_bytes()[..width]);
        Some(())
    }
}

/// The rows that are not all zero.
impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.0.chunks(16).enumerate().filter(|(_, row)| row != &[0; 16]);
        f.debug_map().entries(rows.map(|(index, row)| (index * 16, row))).finish()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
}

/// Data memory that an instruction, or a service on its behalf, touched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub kind: AccessKind,
    pub bytes: Range<u32>,
    /// The address of the instruction.
    pub pc: u32,
}

impl Access {
    pub(crate) fn new(kind: AccessKind, address: u16, length: usize, pc: u32) -> Self {
        Self { kind, bytes: address.into()..u32::from(address) + length as u32, pc }
    }

    pub fn overlaps(&self, bytes: &Range<u32>) -> bool {
        self.bytes.start.max(bytes.start) < self.bytes.end.min(bytes.end)
    }
}
