//! The C compiler, the MVASM assembler, the linker and the disassembler. Internal to hsx: no part of
//! this is a stable API.
//!
//! Sources and objects become [`Unit`]s, and units are linked into an image with its symbols. All of
//! that happens in memory; files are written last, and only if everything succeeded.

mod asm;
mod cc;
mod diagnostic;
mod link;
mod listing;
mod program;
mod unit;

pub use cc::{CompileOptions, Compiled, compile};
pub use diagnostic::{BuildError, Diagnostic};
pub use link::{LinkOptions, Linked, link};
pub use listing::listing;
pub use program::Program;
pub use unit::Unit;
