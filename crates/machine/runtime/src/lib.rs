//! The HSX virtual machine and its executive. Internal to hsx: no part of this is a stable API.
//!
//! An [`Executive`] is a plain value. It changes in two ways only: [`Executive::run`] executes
//! instructions, and [`Executive::apply`] lets the outside world in. It reads no clock, file or
//! socket, so a clone plus the inputs that followed it reproduce a run exactly. A
//! [`timeline::Timeline`] keeps those.

pub mod cpu;
mod executive;
mod fast;
mod files;
pub mod mailbox;
mod monitor;
pub mod registry;
mod report;
mod scratch;
mod services;
mod task;
pub mod timeline;

pub use executive::{
    Answer, Config, Effect, Executive, Halt, Input, LoggedInput, MAX_TASKS, MailboxCall, Moment,
    Redirection, Refusal, Register, Stream,
};
pub use monitor::{Monitor, Traps, Unmonitored, WatchedMemory};
pub use report::Report;
pub use task::{Ending, Receipt, Receive, Tally, Task, TaskState};

pub type Pid = u32;

/// Virtual time: microseconds since the executive started.
pub type Micros = u64;
