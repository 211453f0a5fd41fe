//! The HSX instruction encoding and file formats. Internal to hsx: the files are stable, this API
//! is not.
//!
//! Nothing here executes or assembles code. `docs/formats.md` describes each file.

pub mod debug_info;
pub mod half;
mod hxe;
pub mod isa;
mod json;
pub mod metadata;
pub mod object;
pub mod sources;
pub mod symbols;

pub use hxe::{Format, Header, Image, ImageError};
pub use json::JsonFileError;

/// Size of a task's data space, and the most code that an image can hold.
pub const SPACE_BYTES: usize = 0x1_0000;

/// Where an image's data lies in the data space.
pub const DATA_BASE: u32 = 0x4000;
