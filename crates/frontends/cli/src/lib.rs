//! The command languages of the debugger and the shell, and their prompt. Internal to hsx: the
//! commands are stable, this API is not.
//!
//! A [`Session`] or a [`Shell`] turns a line into a [`Report`], and passes what happens meanwhile to
//! a [`Console`]. It prints nothing itself, so that other front ends can offer the same commands.

mod args;
mod commands;
mod completion;
mod connecting;
mod context;
mod describe;
mod driver;
mod entries;
mod interrupt;
mod pid_first;
mod printer;
mod program_input;
mod progress;
mod prompt;
mod report;
mod session;
mod shell;
mod views;
mod waiting;

pub use commands::{describe_profile, reference};
pub use completion::Completion;
pub use connecting::Settings;
pub use driver::{Interpreter, Options, run};
pub use printer::{error_line, print};
pub use progress::ProgressLine;
pub use report::{Report, Sequel, Tone};
pub use session::{Console, Session};
pub use shell::{Shell, reference as shell_reference};
