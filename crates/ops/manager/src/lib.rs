//! The supervisor of a VM and its executive, and the commands for one bench or many. Internal to hsx:
//! the commands and the configuration are stable, this API is not.
//!
//! Only the supervisor has children. A prompt, a single command and a cluster all send it the same
//! requests, over a loopback port or a broker.

mod cluster;
mod commands;
mod config;
mod contact;
mod log_files;
mod messages;
mod status;
mod supervisor;
mod views;

use hsx_support::lock;

pub use cluster::Cluster;
pub use commands::{Command, Manager};
pub use config::Flags;
pub use supervisor::{Supervision, Tenure};

fn refused(why: impl std::fmt::Display) -> hsxdbg::Error {
    hsxdbg::ErrorCode::Refused.because(why)
}

fn invalid(why: impl std::fmt::Display) -> hsxdbg::Error {
    hsxdbg::ErrorCode::InvalidArgument.because(why)
}
