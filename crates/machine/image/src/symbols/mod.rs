//! The symbol file: `.sym`.

mod repair;
mod types;

use std::collections::BTreeMap;
use std::path::Path;

use hsx_support::text;
use serde::{Deserialize, Serialize};

use crate::json::{self, JsonFileError, Version1};
pub use types::{Bits, Enumerator, Member, TypeId, TypeRecord};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SymbolFile {
    pub version: Version1,
    pub hxe_path: Option<String>,
    /// The checksum in the header of the image that it describes.
    pub hxe_crc: Option<u32>,
    pub symbols: Symbols,
    #[serde(default)]
    pub instructions: Vec<InstructionRecord>,
    #[serde(default)]
    pub memory_regions: Vec<Region>,
    /// Not written by the Python linker.
    #[serde(default)]
    pub sources: Vec<SourceDigest>,
    /// Only from `hsx cc`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<TypeRecord>,
    /// The first type of each C source. So whatever has a type is known to belong to one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub first_type_ids: Vec<TypeId>,
}

/// Tells whether a source has been edited since the build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceDigest {
    pub file: String,
    pub crc32: u32,
}

impl SourceDigest {
    /// It covers the lines, however they are encoded and ended.
    pub fn new<'a>(file: &str, lines: impl Iterator<Item = &'a str>) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        lines.flat_map(|line| [line, "\n"]).for_each(|text| hasher.update(text.as_bytes()));
        Self { file: file.to_owned(), crc32: hasher.finalize() }
    }
}

impl SymbolFile {
    /// Reads the file as it is. Call [`SymbolFile::repair`] before trusting its code addresses.
    pub fn read(path: &Path) -> Result<Self, JsonFileError> {
        json::read(path, "symbol file")
    }

    /// The same for the text that the file had.
    pub fn parse(text: &str, path: &Path) -> Result<Self, JsonFileError> {
        json::parse(text, path, "symbol file")
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        json::to_bytes(self)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Symbols {
    pub functions: Vec<Function>,
    /// Exported names, code and data mixed, under keys such as `0x000002C8`.
    pub labels: BTreeMap<String, Vec<String>>,
    /// Every code label, exported or not. Not written by the Python linker.
    pub code_labels: Vec<CodeLabel>,
    pub variables: Vec<Variable>,
    pub locals: Vec<Local>,
}

impl Symbols {
    pub fn export(&mut self, address: u32, name: &str) {
        let names = self.labels.entry(format!("0x{address:08X}")).or_default();
        names.insert(names.partition_point(|other| other.as_str() < name), name.to_owned());
    }

    pub fn exports(&self) -> impl Iterator<Item = (u32, &str)> {
        let by_address = self
            .labels
            .iter()
            .filter_map(|(key, names)| Some((u32::try_from(text::integer(key)?).ok()?, names)));
        by_address.flat_map(|(address, names)| names.iter().map(move |name| (address, &**name)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub linkage_name: Option<String>,
    pub address: u32,
    #[serde(default)]
    pub size: u32,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub return_type_id: Option<TypeId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeLabel {
    pub name: String,
    pub address: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub address: u32,
    /// 0 if unknown.
    #[serde(default)]
    pub size: u32,
    pub scope: Option<String>,
    /// As C spells it: `int`, `uint8_t[64]`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub type_id: Option<TypeId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Local {
    pub name: String,
    pub function: String,
    pub file: Option<String>,
    pub directory: Option<String>,
    pub line: Option<u32>,
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub type_id: Option<TypeId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_parameter: bool,
    /// The code of the block that declares it, unless that is its whole function or is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<Vec<std::ops::Range<u32>>>,
    #[serde(default)]
    pub locations: Vec<LocalRange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocalRange {
    pub start: u32,
    /// The next range's start, or the function's last instruction.
    pub end: u32,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Location {
    /// At R7 + `offset`.
    Stack {
        offset: i32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        size: Option<u32>,
    },
    /// At `offset` from R7 - `below`, rounded down to `alignment`. Unlike `Stack`, it holds only in its range.
    Frame {
        below: u32,
        alignment: u32,
        offset: i32,
    },
    /// At the address that `pointer` holds.
    Indirect {
        pointer: Box<Location>,
    },
    Memory {
        address: u32,
    },
    Register {
        name: String,
    },
    Global {
        symbol: String,
        #[serde(default)]
        offset: i32,
    },
    Const {
        value: serde_json::Value,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InstructionRecord {
    pub pc: u32,
    #[serde(default)]
    pub word: u32,
    /// Its number within its object, from 0.
    pub ordinal: Option<u32>,
    pub mvasm_line: Option<u32>,
    pub function: Option<String>,
    #[serde(default)]
    pub source_kind: SourceKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    /// Sets up or takes down a frame: no place for a debugger to stop.
    Compiler,
    #[default]
    #[serde(other)]
    Source,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub start: u32,
    /// Inclusive.
    pub end: u32,
}
