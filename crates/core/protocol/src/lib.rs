//! The messages between debugger clients and the engine. Internal to hsx: use these types through
//! `hsxdbg`.
//!
//! Everything here is plain, serialisable data, so that the same messages serve in process and on
//! a wire. Nothing here knows a language or performs I/O.
//!
//! `hsxdbg` re-exports all of it, so whatever is public and not `#[doc(hidden)]` is supported for good.

mod breakpoint;
mod editing;
mod error;
mod event;
mod event_line;
mod executive;
mod inspection;
mod message;
mod profile;
#[doc(hidden)]
pub mod schema;
mod task;
mod timeline;
pub mod v1;
#[doc(hidden)]
pub mod wire;

use std::time::Duration;

pub use breakpoint::*;
pub use editing::*;
pub use error::*;
pub use event::*;
pub use executive::*;
pub use inspection::*;
pub use message::*;
pub use profile::*;
pub use task::*;
pub use timeline::*;

/// Carries one client's requests to an engine, and that engine's events back.
#[doc(hidden)]
pub trait Transport: Send + Sync {
    /// Sends a request and waits for its reply. The events that it caused can be read by then.
    fn call(&self, request: Request) -> Result<Reply>;

    /// The next event, or `None` if none comes within `timeout`.
    fn next_event(&self, timeout: Duration) -> Result<Option<Event>>;

    /// The newest event that came before a reply so far. It may still be on its way.
    fn promised_event(&self) -> u64;

    /// Asks for these types of event from now on, beside those that come already.
    fn add_event_types(&self, types: EventTypes) -> Result<()>;

    /// Whether events tell of every change to this task, or to what tasks share.
    fn reports_changes(&self, pid: Option<Pid>) -> bool;
}
