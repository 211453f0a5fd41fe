//! The full-screen debugger and the live monitor. Internal to hsx: the keys and the configuration
//! are stable, this API is not.
//!
//! The thread that draws never waits long for a program. Commands run at the [`desk`], which has
//! the session. What panels show is read by a [`lookout`], and if that is late they show what they had.

mod actions;
mod app;
mod config;
mod desk;
mod effect;
mod highlight;
mod lookout;
mod overview;
mod panels;
mod terminal;
mod waker;
mod widgets;
mod workspace;
mod world;

use std::io;
use std::path::PathBuf;

use hsx_cli::Session;

pub use actions::reference;
pub use terminal::{Stopper, require_terminal};

#[derive(Default)]
pub struct Options {
    /// Whether it only watches an executive as a whole.
    pub is_monitor: bool,
    pub config: Option<PathBuf>,
    pub layout: Option<String>,
    /// The task to attach to at the start.
    pub pid: Option<hsxdbg::Pid>,
    /// These run first, then `commands`.
    pub scripts: Vec<PathBuf>,
    pub commands: Vec<String>,
    pub history: Option<PathBuf>,
    pub history_limit: usize,
    /// What has gone wrong before there was a screen to say it on.
    pub warnings: Vec<String>,
}

/// Gives the exit status.
pub fn run(session: Session, options: Options, stopper: &Stopper) -> io::Result<u8> {
    app::App::new(session, options, &stopper.waker)?.run(stopper)
}
