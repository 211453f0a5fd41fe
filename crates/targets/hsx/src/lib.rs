//! HSX programs as a debugger target. Internal to hsx: no part of this is a stable API.
//!
//! This crate joins what the machine crates keep apart: a runtime, its programs' symbols, and the
//! wall clock. [`HsxTarget`] does so for the debugger engine, and [`run`] for a plain run.

mod debugged;
mod expr;
mod frames;
mod info;
mod pacer;
mod probes;
mod profiler;
pub mod recording;
pub mod run;
mod search;
mod target;

pub use hsx_runtime::Config;
pub use hsx_runtime::mailbox::Profile;
pub use target::{HsxTarget, Launch, ProgramSpec, USUAL_HISTORY_BYTES};
