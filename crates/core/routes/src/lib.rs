//! The ways to another machine's executive: a relay over TLS, and a node over NATS. Internal to hsx:
//! the addresses are stable, this API is not, but for the [`Broker`] that `hsxdbg` re-exports.
//!
//! Either gives a [`Channel`], which carries the same lines as a connection to the executive itself.

mod address;
mod broker;
mod bus;
mod channel;
mod relay;
pub mod subjects;
pub mod tunnel;

pub use address::{DEFAULT_RELAY_PORT, Route, check_node_name};
pub use broker::Broker;
pub use bus::{Bus, block_on, spawn};
pub use channel::{Channel, Dialling, notice_dead_peer, read_greeting};
pub use relay::{Fingerprint, cryptography};
