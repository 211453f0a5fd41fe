//! The messages between debugger clients and the engine. Internal to hsx: use these types through
//! `hsxdbg`.
//!
//! Everything here is plain, serialisable data, so that the same messages serve in process and on
//! a wire. Nothing here knows a language or performs I/O.

mod breakpoint;
mod error;
mod event;
mod executive;
mod inspection;
mod message;
mod task;

use std::time::Duration;

pub use breakpoint::*;
pub use error::*;
pub use event::*;
pub use executive::*;
pub use inspection::*;
pub use message::*;
pub use task::*;

/// Carries one client's requests to an engine, and that engine's events back.
pub trait Transport: Send + Sync {
    /// Sends a request and waits for its reply. The events that it caused have arrived by then.
    fn call(&self, request: Request) -> Result<Reply>;

    /// The next event, or `None` if none comes within `timeout`.
    fn next_event(&self, timeout: Duration) -> Result<Option<Event>>;
}
