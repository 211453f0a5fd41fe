//! The relocatable object: `.hxo`.

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::json::{self, JsonFileError, Version1};
use crate::metadata::{CommandDecl, MailboxDecl, Metadata, ValueDecl};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub version: Version1,
    #[serde(default)]
    pub entry: u32,
    pub entry_symbol: Option<String>,
    /// Fields that a relocation fills are 0.
    pub code: Vec<u32>,
    #[serde(default, rename = "rodata", with = "hex")]
    pub data: Vec<u8>,
    #[serde(default)]
    pub externs: BTreeSet<String>,
    #[serde(default)]
    pub imports: BTreeSet<String>,
    #[serde(default, rename = "relocs")]
    pub relocations: Vec<Relocation>,
    #[serde(default, rename = "symbols")]
    pub exports: IndexMap<String, Label>,
    /// Every label, exported or not.
    #[serde(default, rename = "local_symbols")]
    pub labels: IndexMap<String, Label>,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

impl Object {
    pub fn read(path: &Path) -> Result<Self, JsonFileError> {
        json::read(path, "object file")
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        json::to_bytes(self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    #[default]
    Text,
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub section: Section,
    pub offset: u32,
    /// Its address if the object were linked alone. Only written for other tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub abs_addr: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    #[serde(flatten)]
    pub place: Place,
    pub symbol: String,
    #[serde(default)]
    pub kind: Part,
    /// `code` or `rodata`. Only written for other tools: the place implies it.
    #[serde(default)]
    pub section: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pc_relative: bool,
}

/// The field to fill: `index` counts code words and `offset` data bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Place {
    Imm12 { index: usize },
    Mem { index: usize },
    Jump { index: usize },
    Imm32 { index: usize },
    DataWord { offset: usize },
    DataHalf { offset: usize },
    DataByte { offset: usize },
}

impl Place {
    pub fn section_name(self) -> &'static str {
        match self {
            Self::DataWord { .. } | Self::DataHalf { .. } | Self::DataByte { .. } => "rodata",
            _ => "code",
        }
    }
}

/// What to take from a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// Its address.
    #[default]
    Symbol,
    Lo16,
    Hi16,
    /// Its offset in its own object's section.
    Off16,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Declarations {
    values: Vec<Value>,
    commands: Vec<Value>,
    mailboxes: Vec<Value>,
}

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Declarations {
            values: self.values.iter().map(ValueDecl::to_json).collect(),
            commands: self.commands.iter().map(CommandDecl::to_json).collect(),
            mailboxes: self.mailboxes.iter().map(MailboxDecl::to_json).collect(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        fn each<T, E: Error>(
            all: &[Value],
            read: fn(&Value) -> Result<T, String>,
        ) -> Result<Vec<T>, E> {
            all.iter().map(|declaration| read(declaration).map_err(E::custom)).collect()
        }
        let lists = Declarations::deserialize(deserializer)?;
        Ok(Self {
            values: each(&lists.values, ValueDecl::from_json)?,
            commands: each(&lists.commands, CommandDecl::from_json)?,
            mailboxes: each(&lists.mailboxes, MailboxDecl::from_json)?,
        })
    }
}
