//! What the JSON formats have in common: a version, and errors that name the file.

use std::path::{Path, PathBuf};

use hsx_support::files::{self, FileError};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Debug, thiserror::Error)]
pub enum JsonFileError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} is not a valid {kind}: {cause}", path.display())]
    Malformed { path: PathBuf, kind: &'static str, cause: serde_json::Error },
}

pub(crate) fn read<T: DeserializeOwned>(
    path: &Path,
    kind: &'static str,
) -> Result<T, JsonFileError> {
    parse(&files::read_text(path)?, path, kind)
}

pub(crate) fn parse<T: DeserializeOwned>(
    text: &str,
    path: &Path,
    kind: &'static str,
) -> Result<T, JsonFileError> {
    serde_json::from_str(text).map_err(|cause| JsonFileError::Malformed {
        path: path.to_owned(),
        kind,
        cause,
    })
}

pub(crate) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("every map has string keys");
    bytes.push(b'\n');
    bytes
}

/// A `version` field that is written as 1 and refuses to be read as anything else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version1;

impl Serialize for Version1 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(1)
    }
}

impl<'de> Deserialize<'de> for Version1 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            1 => Ok(Self),
            other => Err(D::Error::custom(format!("it has version {other}, and hsx reads 1"))),
        }
    }
}
