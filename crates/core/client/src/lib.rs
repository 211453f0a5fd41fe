//! The client library of the hsx debugger. Every front end is built on it, and on nothing below it.
//!
//! A [`Client`] makes typed requests over a [`Transport`], and reads the events that come back.
//!
//! ```
//! use hsxdbg::{BreakpointSpec, Client, Format, Location, Motion, Result};
//!
//! /// Runs to a line, and gives the value that `total` has there.
//! fn total_at_line_12(client: &Client) -> Result<String> {
//!     let line = Location::Line { file: "app.c".into(), line: 12 };
//!     client.add_breakpoint(BreakpointSpec::at(line), None)?;
//!     client.resume(client.tasks()?[0].pid, Motion::Continue)?;
//!     let stop = client.wait_for_stop(|event| println!("{event:?}"))?;
//!     let frame = client.frame(stop.pid, 0)?;
//!     Ok(client.evaluate(frame.handle, "total", Format::Natural)?.value)
//! }
//! ```
//!
//! The types in replies and events gain fields and variants over time: read their fields by name,
//! and give every `match` a `_` arm.

mod client;

pub use client::Client;
pub use hsx_protocol::*;
