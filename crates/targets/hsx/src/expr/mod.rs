//! C-like expressions over a task's locals, globals, registers and memory.
//!
//! An expression is compiled once, with its names looked up and its types worked out, into a small
//! tree. Evaluating that tree allocates nothing, so a false condition on a hot line is cheap.

mod lexer;
mod node;
mod parser;
mod records;
mod scope;
mod show;
mod typed;
mod types;

pub use node::{Dependencies, Node, Unreadable, View};
pub use parser::{compile, compile_condition};
pub use records::{Record, Types};
pub use scope::{REGISTER_NAMES, Scope};
pub use show::show;
pub use typed::{Expr, Operand};
pub use types::{Scalar, Type};

#[cfg(test)]
mod tests;
