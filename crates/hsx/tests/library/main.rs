//! `hsxdbg`, against a real `hsx execd`.

mod cache;
mod events;
mod example;
mod network;
mod sessions;
#[path = "../support/mod.rs"]
mod support;
mod transport;
mod version_1;
