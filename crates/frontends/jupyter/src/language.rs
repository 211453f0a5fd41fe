//! What a kernel needs from a language.

use std::sync::Arc;

use bytes::Bytes;
use hsxdbg::{Client, Pid, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The content of an `execute_request`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Cell {
    #[serde(skip_serializing)]
    pub code: String,
    #[serde(default)]
    pub silent: bool,
    #[serde(default = "yes")]
    pub store_history: bool,
    #[serde(default = "yes")]
    pub allow_stdin: bool,
    #[serde(default = "yes")]
    pub stop_on_error: bool,
    /// Its own if it is stored, and otherwise the last one.
    #[serde(skip_deserializing)]
    pub count: u64,
    /// What the debugger knows it by. There may be no such file.
    #[serde(skip_deserializing)]
    pub path: String,
}

fn yes() -> bool {
    true
}

/// A request. Each subshell is given one at a time, and the main one is 0.
pub struct Job {
    /// Names it in all [`crate::News`]. It is never 0.
    pub origin: u32,
    pub subshell: u32,
    pub kind: String,
    pub cell: Option<Cell>,
    /// The header, the parent's header, the metadata, the content, and then any buffers.
    pub parts: Vec<Bytes>,
}

pub struct Description {
    pub banner: String,
    /// `language_info`
    pub language: Value,
    pub has_subshells: bool,
}

/// Only `describe` and `shut_down` may block.
pub trait Language {
    fn describe(&self) -> Description;

    /// Leads to [`crate::News::Begun`], and then to one [`crate::News::Done`].
    fn submit(&mut self, job: Job);

    /// For a job that has begun.
    fn interrupt(&mut self, subshell: u32);

    /// After its last job.
    fn close_subshell(&mut self, _: u32) {}

    fn answer(&mut self, prompt: u32, text: String);

    fn debugging(&self) -> Arc<dyn Debugging>;

    fn shut_down(&mut self);
}

/// What JupyterLab asks beyond the Debug Adapter Protocol. A frame is a task and an index.
pub enum Question {
    /// The notebook's variables, or the children of one. It comes while cells run, too.
    Variables {
        parent: Option<u32>,
        start: usize,
        count: usize,
    },
    Render {
        name: String,
        frame: Option<(Pid, usize)>,
    },
    CopyToGlobals {
        name: String,
        to: String,
        frame: (Pid, usize),
    },
    Modules,
}

/// It is used on the debugger's thread.
pub trait Debugging: Send + Sync {
    /// Gives a client of the engine that the cells run under. A language without one has each
    /// cell's task [followed](crate::Outlet::follow).
    fn attach(&self) -> Result<Option<Client>>;

    fn detach(&self) {}

    /// Returns once an interrupt that is on its way has arrived. A stopped cell is then resumed.
    fn await_interrupt(&self) {}

    /// Only there can a variable be rendered or copied.
    fn is_python(&self) -> bool {
        false
    }

    /// Variables are a list of the protocol's, with keys of its own as their handles.
    fn ask(&self, question: Question) -> Result<Value>;
}
