//! The file that holds a run: its programs with their symbols and sources, a first state, and the inputs.
//!
//! It is a row of parts, each whole by itself, so that it can be written as the run goes. `docs/formats.md`
//! has the layout.

mod framing;
mod reading;
mod writing;

use std::collections::BTreeMap;
use std::sync::Arc;

use hsx_image::Image;
use hsx_runtime::{LoggedInput, Moment, Pid};
use serde::{Deserialize, Serialize};

use crate::info::KeptSource;
pub use framing::MAGIC;
pub use reading::{Recording, RecordingError, is_recording};
pub(crate) use writing::{Recorder, Saving};

/// A bookmark, and the task that was current there.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub moment: Moment,
    pub pid: Pid,
}

/// `S` is a snapshot, or a reference to one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part<S> {
    Program {
        /// The number of the input that loads it.
        loaded_by: u64,
        path: String,
        image: Arc<Image>,
        /// The text of a `.sym`, with true addresses.
        symbols: Option<String>,
        sources: Vec<KeptSource>,
    },
    Start(S),
    /// Inputs, and the position that the run has reached with them.
    Run {
        inputs: Vec<LoggedInput>,
        position: u64,
    },
    End {
        bookmarks: BTreeMap<String, Mark>,
    },
}
