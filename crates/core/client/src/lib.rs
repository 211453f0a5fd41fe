//! The client library of the hsx debugger. Every front end is built on it, and on nothing below it.
//!
//! A [`Client`] makes typed requests, to an engine in this process or to an executive: here, behind a
//! relay, or on a NATS node.
//!
//! ```no_run
//! use hsxdbg::{BreakpointSpec, Client, Format, Location, Motion, Options};
//!
//! let client = Client::connect(Options::default().only_attached_tasks())?;
//! // A task that a client loads is attached to it, and stopped at its entry.
//! let pid = client.load("/apps/logger.hxe")?.pid;
//! let line = Location::Line { file: "logger.c".into(), line: 12 };
//! client.add_breakpoint(BreakpointSpec::at(line), None)?;
//! client.resume(pid, Motion::Continue)?;
//! client.wait_for_stop(|event| println!("{event:?}"))?;
//! let frame = client.frame(pid, 0)?;
//! println!("{}", client.evaluate(frame.handle, "total", Format::Natural)?.value);
//! # Ok::<(), hsxdbg::Error>(())
//! ```
//!
//! `examples/follow.rs` is a whole program.
//!
//! | To | Use |
//! |---|---|
//! | Name another machine, or set timeouts, keepalives, reconnection and callbacks | [`Options`] |
//! | Break, step and inspect | The methods of [`Client`] |
//! | Attach to a task, as its owner or an observer | [`Remote::attach`] |
//! | Run the clock, trace, or make any other request of the protocol | [`Remote::request`] with a type of [`v1`] |
//! | Follow events | [`Client::next_event`], or [`Client::subscribe`] for each further reader |
//! | Read registers, memory, stacks, watches and mailboxes again and again | [`Cache`] |
//!
//! An executive that has only version 1 of the protocol still gives breakpoints by address and by
//! function, continuing, instruction steps, registers, memory, stacks, events, and lists of mailboxes
//! and values. The rest fails with [`ErrorCode::Unsupported`], and [`Remote::missing`] lists it.
//!
//! # What is supported
//!
//! What these pages show. Hidden items serve hsx's own crates, and may change in any release. So may
//! the `JsonSchema` implementations, the type parameters of [`Motion`] and its kin, and all wording:
//! tell errors apart by their [`ErrorCode`].
//!
//! Types gain fields and variants over time. Give every `match` a `_` arm, end every pattern that
//! names fields with `..`, and end every request of [`v1`] with `..Default::default()`.

#![warn(missing_docs)]

mod cache;
mod client;
mod editing;
mod events;
mod fallback;
mod history;
mod remote;

use hsx_support::lock;

pub use cache::{Cache, CacheStats, WatchValue};
pub use client::Client;
pub use events::{Filter, Subscription};
pub use hsx_protocol::*;
#[cfg(feature = "routes")]
pub use hsx_routes::Broker;
pub use remote::{ConnectionState, Options, Remote};

/// The protocol's types are open to new fields, so outside their crate they are built as they travel.
fn build<T: serde::de::DeserializeOwned>(fields: serde_json::Value) -> Result<T> {
    serde_json::from_value(fields).map_err(|why| {
        ErrorCode::Unsupported.because(format!("this executive's reply makes no sense: {why}"))
    })
}

/// Stands for the events up to `seq` that this client has not had.
fn gap_event(seq: u64, count: Option<u64>) -> Event {
    let mut gap = v1::DeliveryWarning::default();
    (gap.reason, gap.count) = (v1::DeliveryWarning::GAP.into(), count);
    Event::new(seq, unix_time(), None, EventKind::Delivery(gap))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_users_hold_can_be_shared_among_threads() {
        fn is_shared<T: Send + Sync + std::fmt::Debug>() {}
        is_shared::<(Client, Remote, Options, Filter, Subscription, Cache, Event, Error)>();
    }

    #[test]
    fn debug_output_holds_no_secret() {
        let token = Some("secret".to_owned());
        let options = Options::new("nats://ann:secret@broker/bench", 0).token("secret");
        let open = v1::OpenSession { token: token.clone(), ..Default::default() };
        let shown = format!("{options:?} {open:?} {:?}", v1::Greet { token, read_only: None });
        assert!(shown.contains("nats://broker/bench") && !shown.contains("secret"), "{shown}");
    }
}
