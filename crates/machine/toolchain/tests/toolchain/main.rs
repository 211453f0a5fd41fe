//! The assembler, linker and disassembler on real files.

mod errors;
mod project;
mod properties;
mod spelling;
mod symbols;
mod vectors;
