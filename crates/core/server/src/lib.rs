//! The engine on a socket: sessions, locks and events, in the executive protocol. Internal to hsx:
//! the protocol is stable, this API is not.
//!
//! One thread does it all. It answers what has come in, lets the target run for a slice, and sleeps
//! when neither has anything to do. So requests take effect one at a time, and no client can block it.

mod connection;
mod envelope;
mod feed;
mod filter;
mod guard;
mod history;
mod journal;
mod publishing;
mod saving;
mod serve;
mod server;
mod service;
mod sessions;
mod travel;
mod vm_rpc;

pub use journal::{Level, LogSink};
pub use server::{Options, Server, Stopper, listen_on_loopback};
