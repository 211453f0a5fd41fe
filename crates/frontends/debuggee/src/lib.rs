//! One program under a front end. Internal to hsx.
//!
//! Wherever it runs, a [`Debuggee`] looks the same: its tasks run and stop together, each resume
//! brings one [`News::Stopped`], and one [`News::Ended`] comes last.

pub mod code;
mod debuggee;
mod doorbell;
pub mod members;
pub mod names;
mod news;
mod origin;
mod parting;
mod reloading;
mod successor;
pub mod syntax;
pub mod together;
pub mod words;

pub use debuggee::{Debuggee, Ending, Halt, Status};
pub use doorbell::Doorbell;
pub use news::{News, Stream};
pub use origin::{Launch, Launcher, Origin, Symbols, absolute, interpreter_in};
pub use parting::Parting;
pub use successor::counterpart;
