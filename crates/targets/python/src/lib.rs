//! Python as a target of the debugger. Internal to hsx: no part of this is a stable API.
//!
//! Python runs in a [`Worker`], a process of the user's own interpreter, from the sources in `python/`.
//! There debugpy's tracer stops it, and breakpoints are checked. A [`PythonTarget`] stands in for that
//! here: it launches a script, or joins a worker that somebody else has started.
#![cfg(unix)]

mod interpreter;
mod target;
mod worker;

use hsx_support::lock;

pub use interpreter::{find_interpreter, is_script};
pub use target::{Inbox, PythonTarget, Script};
pub use worker::{Parcel, Recipe, Stream, Tiding, Worker, describe_death};

/// The names and texts of Python modules in a crate's `python` folder.
#[macro_export]
macro_rules! modules {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/python/", $path, ".py")))),*]
    };
}
