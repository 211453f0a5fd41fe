//! The Debug Adapter Protocol, for every target. Internal to hsx.
//!
//! [`Adapter`] turns requests into messages and does no I/O on its client's behalf, so any transport
//! can carry it. [`Stream`] is the usual one.

mod adapter;
mod breakpoints;
mod capabilities;
mod completion;
mod configuration;
mod custom;
mod editing;
mod evaluation;
mod events;
mod far_sources;
mod framing;
mod journal;
mod lifecycle;
mod machine;
mod message;
mod references;
mod running;
mod sources;
mod stack;
mod stream;
mod variables;

pub use adapter::Adapter;
pub use configuration::Defaults;
pub use framing::read_frame;
pub use message::Request;
pub use stream::{Hangup, Stream};
