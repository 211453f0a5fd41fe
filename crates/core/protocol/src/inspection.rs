//! What a stopped program looks like.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Bytes, Place};

/// Names a frame or a value's children until their task resumes. Numbers are never reused, so a
/// stale handle is an error and never another value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Handle(pub u64);

/// A window on a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    pub start: usize,
    pub count: usize,
}

impl Default for Page {
    fn default() -> Self {
        Self::ALL
    }
}

impl Page {
    /// A longer page is cut to this.
    pub const MAX_COUNT: usize = 65_536;
    /// The largest first page.
    pub const ALL: Self = Self::first(Self::MAX_COUNT);

    /// The first `count` items.
    pub const fn first(count: usize) -> Self {
        Self { start: 0, count }
    }

    /// The indices that it covers in a list of this length.
    #[doc(hidden)]
    pub fn within(self, length: usize) -> std::ops::Range<usize> {
        self.start.min(length)
            ..self.start.saturating_add(self.count.min(Self::MAX_COUNT)).min(length)
    }
}

/// One call on a stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Frame {
    pub handle: Handle,
    /// 0 is the innermost.
    pub index: usize,
    /// In a caller, the place of the call.
    #[serde(flatten)]
    pub place: Place,
}

/// A page of a task's frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Backtrace {
    pub frames: Vec<Frame>,
    /// How many frames there are on all pages.
    pub total: usize,
}

/// How a value is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// As the type suggests; an integer is a bare decimal.
    #[default]
    Natural,
    Hex,
    Signed,
    Unsigned,
    Octal,
    Binary,
    Character,
    /// An integer's low 16 bits, as a half-precision number.
    Half,
    /// The text that it points to.
    String,
    /// As an address, with the symbol there.
    Address,
}

impl Format {
    /// Reads the letter after the slash in `print/x`.
    #[doc(hidden)]
    pub fn from_letter(letter: char) -> Option<Self> {
        Some(match letter {
            'x' => Self::Hex,
            'd' => Self::Signed,
            'u' => Self::Unsigned,
            'o' => Self::Octal,
            't' => Self::Binary,
            'c' => Self::Character,
            'f' => Self::Half,
            's' => Self::String,
            'a' => Self::Address,
            _ => return None,
        })
    }
}

/// A named value: a variable, an element, an expression's result, or a whole scope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Variable<H = Handle> {
    pub name: String,
    /// Shortened if it is long. A value that cannot be read says why, in angle brackets.
    pub value: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The memory address that it stands for, on a target that has memory.
    pub address: Option<u32>,
    pub children: Option<Children<H>>,
    /// How an expression reaches it: whole if it is a scope's child, and otherwise what follows its
    /// parent's, such as `.x` or `[1]`. One that is shadowed or has an odd key has none, and one
    /// in parentheses cannot be assigned to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accessor: Option<String>,
}

/// The way to what a value holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Children<H = Handle> {
    pub handle: H,
    pub count: usize,
    /// How many of them are the elements of a sequence. Those come first, and the named ones follow.
    #[serde(default)]
    pub indexed: usize,
}

impl<H> Variable<H> {
    /// One of which nothing else is known.
    #[doc(hidden)]
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        let (type_name, address, children, accessor) = (None, None, None, None);
        Self { name: name.into(), value: value.into(), type_name, address, children, accessor }
    }

    /// The same variable with its children named another way.
    #[doc(hidden)]
    pub fn with_handle<G>(self, rename: impl FnOnce(H) -> G) -> Variable<G> {
        let Self { name, value, type_name, address, children, accessor } = self;
        let children = children.map(|Children { handle, count, indexed }| Children {
            handle: rename(handle),
            count,
            indexed,
        });
        Variable { name, value, type_name, address, children, accessor }
    }
}

/// A page of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct SourceText {
    /// The page's lines, without their ends.
    pub lines: Vec<String>,
    /// How many lines the file has.
    pub total: usize,
}

/// A source that a program has loaded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct SourceFile {
    /// As in a [`Place`].
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// A name that a program defines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub address: Option<u32>,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SymbolKind {
    Function,
    Label,
    Variable,
    File,
    /// A kind of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// A register, as it is in one frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Register {
    pub name: String,
    /// Absent in a caller's frame if a callee may have overwritten it.
    pub value: Option<u32>,
    /// What the value means, such as a symbol or the flags that are set.
    pub meaning: Option<String>,
}

/// A named part of a task's memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Region {
    pub name: String,
    pub start: u32,
    /// Exclusive.
    pub end: u32,
}

/// One item of memory, formatted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Cell {
    pub address: u32,
    pub value: String,
}

/// One decoded instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct Instruction {
    /// Its place always has an address.
    #[serde(flatten)]
    pub place: Place,
    #[serde(with = "hex")]
    #[schemars(with = "Bytes")]
    pub bytes: Vec<u8>,
    pub text: String,
    /// The name of this address, if it has one.
    pub label: Option<String>,
    /// What an operand means, such as a variable or a service.
    pub note: Option<String>,
}
