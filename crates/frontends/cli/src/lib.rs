//! The debugger's command language and its prompt. Internal to hsx: the commands are stable, this
//! API is not.
//!
//! A [`Session`] turns a line into a [`Report`], and passes what happens meanwhile to a [`Console`].
//! It prints nothing itself, so that other front ends can offer the same commands.

mod args;
mod commands;
mod completion;
mod context;
mod describe;
mod driver;
mod interrupt;
mod printer;
mod prompt;
mod report;
mod session;

pub use commands::reference;
pub use completion::Completion;
pub use driver::{Options, run};
pub use printer::error_line;
pub use report::{Report, Sequel, Tone};
pub use session::{Console, Session};
