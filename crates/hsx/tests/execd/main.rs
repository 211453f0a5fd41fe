//! `hsx execd`, through plain sockets.

mod bad_input;
mod commands;
mod defects_inspection;
mod defects_running;
mod defects_serving;
mod event_types;
mod events;
mod limits;
mod manual;
mod operation;
mod programs;
mod reference;
mod sessions;
mod sharing;
mod soak;
mod split;
#[path = "../support/mod.rs"]
mod support;
mod transcripts;
mod uploads;
mod vm_rpc;
mod wire;
