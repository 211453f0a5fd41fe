//! The program's chunks: their text, their functions, and what a location means in them.

mod catalog;
pub mod lexer;
mod names;
mod source;
mod wanted;

pub use catalog::Catalog;
pub use names::function_names;
pub use source::{
    KERNEL_CHUNK, Label, MAIN, Shape, Source, Spot, Survivor, code_in, is_hidden, shapes_of,
};
pub use wanted::Wanted;
