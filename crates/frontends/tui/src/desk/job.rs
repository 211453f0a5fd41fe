//! What is done at the desk.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hsx_cli::{Console, Session};
use hsxdbg::{Client, Result};

use crate::effect::Outcome;

type Call = Box<dyn FnOnce(&mut Session, &mut dyn Console) -> Result<Outcome> + Send>;

pub enum Work {
    Line(String),
    Script(PathBuf),
    /// What comes from a program travels as data in one of these, and never as part of a line.
    Call(Call),
    /// Of the text before the cursor.
    Complete(String),
    /// The flag is raised once the desk has it.
    Pause(Arc<AtomicBool>),
}

/// How much is said of a job.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// It is echoed in the log, with all that it reports.
    Typed,
    Keyed,
    /// Only a failure is told.
    Quiet,
}

pub struct Job {
    pub work: Work,
    pub manner: Manner,
    /// Whether it runs the program, and so has to wait for a step that is under way.
    pub moves: bool,
}

impl Job {
    pub fn new(work: Work, manner: Manner) -> Self {
        Self { work, manner, moves: false }
    }

    pub fn typed(line: String) -> Self {
        Self::new(Work::Line(line), Manner::Typed)
    }

    pub fn command(line: impl Into<String>) -> Self {
        Self::new(Work::Line(line.into()), Manner::Keyed)
    }

    pub fn motion(line: impl Into<String>) -> Self {
        Self::command(line).moving()
    }

    pub fn call(
        call: impl FnOnce(&mut Session, &mut dyn Console) -> Result<Outcome> + Send + 'static,
    ) -> Self {
        Self::new(Work::Call(Box::new(call)), Manner::Keyed)
    }

    /// One that needs only the session and its client.
    pub fn request(
        call: impl FnOnce(&Session, &Client) -> Result<Outcome> + Send + 'static,
    ) -> Self {
        Self::call(|session, _| call(session, session.client().0))
    }

    pub fn moving(self) -> Self {
        Self { moves: true, ..self }
    }

    pub fn quiet(self) -> Self {
        Self { manner: Manner::Quiet, ..self }
    }
}
