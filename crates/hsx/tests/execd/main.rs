//! `hsx execd`, through plain sockets.

#[path = "../support/mod.rs"]
mod support;
mod transcripts;
mod wire;
