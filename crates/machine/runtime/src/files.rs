//! The in-memory file table that all tasks share. The host's files are never touched.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const MAX_FILES: usize = 4096;
const MAX_NAME_BYTES: usize = 1024;
const MAX_TOTAL_BYTES: usize = 16 << 20;
const FIRST_DESCRIPTOR: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenError {
    InvalidPath,
    /// No file or descriptor is left.
    Exhausted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    ids: BTreeMap<Vec<u8>, u32>,
    /// By id, so that an open file survives a rename. A snapshot keeps them apart.
    #[serde(skip)]
    pub(crate) contents: BTreeMap<u32, Vec<u8>>,
    open: BTreeMap<u16, OpenFile>,
    opened: u32,
    total_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct OpenFile {
    id: u32,
    position: usize,
}

fn is_valid(path: &[u8]) -> bool {
    let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
    !path.is_empty()
        && !path.trim_ascii().first().is_some_and(is_separator)
        && path.len() <= MAX_NAME_BYTES
        && !path.contains(&b':')
        && !path.trim_ascii().split(is_separator).any(|part| part == b"..")
}

impl Files {
    pub(crate) fn is_consistent(&self) -> bool {
        let is_within = |open: &OpenFile| {
            self.contents.get(&open.id).is_none_or(|content| open.position <= content.len())
        };
        self.total_bytes == self.contents.values().map(Vec::len).sum::<usize>()
            && self.total_bytes <= MAX_TOTAL_BYTES
            && self.opened <= u16::MAX.into()
            && self.open.values().all(|open| open.id < self.opened && is_within(open))
    }

    /// Creates the file if need be, and never truncates it.
    pub fn open(&mut self, path: &[u8]) -> Result<u16, OpenError> {
        if !is_valid(path) {
            return Err(OpenError::InvalidPath);
        }
        let has_room = self.ids.len() < MAX_FILES || self.ids.contains_key(path);
        let descriptor = u16::try_from(FIRST_DESCRIPTOR + self.opened).ok().filter(|_| has_room);
        let descriptor = descriptor.ok_or(OpenError::Exhausted)?;
        let id = *self.ids.entry(path.to_vec()).or_insert(self.opened);
        self.contents.entry(id).or_default();
        self.open.insert(descriptor, OpenFile { id, position: 0 });
        self.opened += 1;
        Ok(descriptor)
    }

    fn file(&mut self, descriptor: u16) -> Option<(&mut Vec<u8>, &mut usize)> {
        let open = self.open.get_mut(&descriptor)?;
        Some((self.contents.get_mut(&open.id)?, &mut open.position))
    }

    pub fn read(&mut self, descriptor: u16, length: usize) -> Vec<u8> {
        let Some((content, position)) = self.file(descriptor) else { return Vec::new() };
        let bytes = content[*position..content.len().min(*position + length)].to_vec();
        *position += bytes.len();
        bytes
    }

    /// Writes as much as there is room for, and gives its length.
    pub fn write(&mut self, descriptor: u16, bytes: &[u8]) -> usize {
        let room = MAX_TOTAL_BYTES - self.total_bytes;
        let Some((content, position)) = self.file(descriptor) else { return 0 };
        let end = (*position + bytes.len()).min(content.len() + room);
        let (length, growth) = (end - *position, end.saturating_sub(content.len()));
        content.resize(content.len() + growth, 0);
        content[*position..end].copy_from_slice(&bytes[..length]);
        *position = end;
        self.total_bytes += growth;
        length
    }

    pub fn close(&mut self, descriptor: u16) -> bool {
        self.open.remove(&descriptor).is_some_and(|open| self.contents.contains_key(&open.id))
    }

    /// The first `max_length` bytes of all names, sorted and joined by newlines.
    pub fn list(&self, max_length: usize) -> Vec<u8> {
        let lines = self.ids.keys().flat_map(|name| [&b"\n"[..], name]).skip(1);
        lines.flatten().copied().take(max_length).collect()
    }

    pub fn delete(&mut self, path: &[u8]) -> bool {
        let content = self.ids.remove(path).and_then(|id| self.contents.remove(&id));
        content.map(|content| self.total_bytes -= content.len()).is_some()
    }

    pub fn rename(&mut self, old: &[u8], new: &[u8]) -> bool {
        if new.len() > MAX_NAME_BYTES || self.ids.contains_key(new) {
            return false;
        }
        self.ids.remove(old).map(|id| self.ids.insert(new.to_vec(), id)).is_some()
    }
}
