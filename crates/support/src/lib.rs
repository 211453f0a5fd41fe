//! Files and text as people really save them. Internal to hsx: no part of this is a stable API.
//!
//! Every other crate reads, writes and prints outside data through here, so that encodings, size
//! limits and terminal safety are decided once.

pub mod files;
#[cfg(feature = "group")]
pub mod group;
pub mod home;
pub mod saves;
#[cfg(feature = "settings")]
pub mod settings;
pub mod suggest;
pub mod text;
pub mod token;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For a mutex whose holders leave nothing half changed if they panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
