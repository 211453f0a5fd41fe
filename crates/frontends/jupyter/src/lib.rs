//! A Jupyter kernel for any language. Internal to hsx: no part of this is a stable API.
//!
//! One thread owns the sockets, the queues and the order of output, and never waits for a cell. A
//! [`Language`] is given jobs, and says what comes of them through an [`Outlet`]. The debugger has a
//! thread too, where the adapter of `hsx dap` answers.

mod cells;
mod debugger;
mod kernel;
mod language;
mod outlet;
pub mod plain;
mod sockets;
mod wire;

pub use cells::Cells;
pub use hsx_debuggee::Stream;
pub use kernel::Kernel;
pub use language::{Cell, Debugging, Description, Job, Language, Question};
pub use outlet::{Failure, News, Outlet};
pub use wire::{PROTOCOL_VERSION, json_bytes};

pub use hsx_support::lock;
