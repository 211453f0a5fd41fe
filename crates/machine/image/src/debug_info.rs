//! An object's debug information: `.dbg`, from which the linker makes the `.sym`.
//!
//! Code is named by ordinal: an instruction's number within its object, from 0.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::json::{self, JsonFileError, Version1};
use crate::symbols::{Location, SourceDigest, SourceKind, TypeId, TypeRecord};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DebugInfo {
    pub version: Version1,
    /// `hsx`; absent from a compiler's file.
    pub producer: Option<String>,
    #[serde(default)]
    pub functions: Vec<Function>,
    #[serde(default)]
    pub line_map: Vec<Line>,
    #[serde(default)]
    pub variables: Vec<Local>,
    /// These two are not written by the Python compiler.
    #[serde(default)]
    pub globals: Vec<Global>,
    #[serde(default)]
    pub sources: Vec<SourceDigest>,
    /// C is built as a whole program, so no file has these or their ids.
    #[serde(skip)]
    pub types: Vec<TypeRecord>,
    #[serde(skip)]
    pub first_type_ids: Vec<TypeId>,
}

impl DebugInfo {
    pub fn read(path: &Path) -> Result<Self, JsonFileError> {
        json::read(path, "debug information file")
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        json::to_bytes(self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum File {
    Described { filename: Option<String>, directory: Option<String> },
    Named(String),
}

impl File {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Described { filename, .. } => filename.as_deref(),
            Self::Named(name) => Some(name),
        }
    }

    pub fn directory(&self) -> Option<&str> {
        match self {
            Self::Described { directory, .. } => directory.as_deref(),
            Self::Named(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    /// Its label.
    pub function: String,
    pub name: Option<String>,
    pub linkage_name: Option<String>,
    pub file: Option<File>,
    pub line: Option<u32>,
    pub mvasm_start_ordinal: Option<u32>,
    /// Inclusive.
    pub mvasm_end_ordinal: Option<u32>,
    #[serde(skip)]
    pub return_type_id: Option<TypeId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    pub mvasm_line: Option<u32>,
    pub mvasm_ordinal: Option<u32>,
    pub source_kind: SourceKind,
    pub source_file: Option<String>,
    pub source_directory: Option<String>,
    pub source_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_column: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Local {
    pub name: String,
    /// The label of its function.
    pub function: Option<String>,
    pub file: Option<File>,
    pub line: Option<u32>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    #[serde(skip)]
    pub type_id: Option<TypeId>,
    #[serde(skip)]
    pub is_parameter: bool,
    #[serde(skip)]
    pub block: Option<Vec<std::ops::Range<u32>>>,
    pub locations: Vec<LocalRange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocalRange {
    pub start_ordinal: Option<u32>,
    /// The next range's start; absent means the function's last instruction.
    pub end_ordinal: Option<u32>,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Global {
    /// Its label.
    pub name: String,
    pub size: u32,
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(skip)]
    pub type_id: Option<TypeId>,
}
