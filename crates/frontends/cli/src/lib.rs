//! The command languages of the debugger and the shell, and their prompt. Internal to hsx: the
//! commands are stable, this API is not.
//!
//! A [`Session`] or a [`Shell`] turns a line into a [`Report`], and passes what happens meanwhile to
//! a [`Console`]. It prints nothing itself, so that other front ends can offer the same commands.

mod args;
mod attended;
mod commands;
mod completion;
mod connecting;
mod context;
mod describe;
mod driver;
mod entries;
mod interrupt;
mod paths;
mod pid_first;
mod printer;
mod program_input;
mod progress;
mod prompt;
mod recovery;
mod report;
mod script;
mod session;
mod shell;
mod typed_lines;
mod views;
mod waiting;

pub use attended::Attendant;
pub use commands::{describe_profile, parse_bytes, reference};
pub use completion::Completion;
pub use connecting::Settings;
pub use describe::breakpoint::{
    describe as report_breakpoint, kind as kind_of_breakpoint, summary as describe_breakpoint,
};
pub use describe::event::{describe as describe_event, trouble as describe_delivery};
pub use driver::{Interpreter, Options, run, run_once};
pub use entries::group_and_id;
pub use interrupt::Interrupt;
pub use printer::{error_line, print};
pub use progress::ProgressLine;
pub use recovery::Holdings;
pub use report::{Report, Sequel, Table, Tone};
pub use script::{Audience, Halt, Runner};
pub use session::{Console, Session};
pub use shell::{Shell, reference as shell_reference, split_words};
pub use typed_lines::TypedLines;
pub use views::inspection::stack as describe_stack;
pub use views::sharing::event_data;
pub use views::{counted, time_of_day, timestamp};
