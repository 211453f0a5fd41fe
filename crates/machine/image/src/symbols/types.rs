//! C's types. They name each other by their indexes in a symbol file's list.

use serde::{Deserialize, Serialize};

pub type TypeId = usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum TypeRecord {
    /// Its name is one that a variable's `type` can have.
    Number {
        name: String,
    },
    Pointer {
        target: TypeId,
    },
    Array {
        element: TypeId,
        count: u32,
    },
    /// Or a union. The members of one without a name stand in its place.
    Struct {
        name: String,
        size: u32,
        members: Vec<Member>,
    },
    Enum {
        name: String,
        number: TypeId,
        values: Vec<Enumerator>,
    },
    Typedef {
        name: String,
        target: TypeId,
    },
    Function,
    Void,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub type_id: TypeId,
    pub offset: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<Bits>,
}

/// Of a bit-field, from the lowest bit of the byte at its offset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bits {
    pub shift: u8,
    pub width: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Enumerator {
    pub name: String,
    pub value: i64,
}
