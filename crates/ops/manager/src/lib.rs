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

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cluster::Cluster;
pub use commands::{Command, Manager};
pub use config::Flags;
pub use supervisor::{Supervision, Tenure};

/// A panic in another thread leaves nothing here half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn refused(why: impl std::fmt::Display) -> hsxdbg::Error {
    hsxdbg::ErrorCode::Refused.because(why)
}

fn invalid(why: impl std::fmt::Display) -> hsxdbg::Error {
    hsxdbg::ErrorCode::InvalidArgument.because(why)
}
