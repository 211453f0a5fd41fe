//! Starting a script's process.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use hsx_protocol::{ErrorCode, EventKind, Result};
use serde_json::{Map, json};

use super::inbox::Word;
use super::{Inbox, Process};
use crate::{Recipe, Worker, find_interpreter};

#[derive(Clone, Default)]
pub struct Script {
    /// Without one, it is the active environment's.
    pub python: Option<PathBuf>,
    /// From the working folder.
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    /// The working folder, if it is not the debugger's.
    pub folder: Option<PathBuf>,
    /// Changes to the debugger's own. A variable without a value is removed.
    pub environment: Vec<(String, Option<String>)>,
    /// Whether a step may end in the standard library, or in an installed package.
    pub enters_libraries: bool,
}

impl Script {
    /// The process has compiled it, and waits for `_hsx.script.begin`.
    pub(super) fn prepare(&self) -> Result<Process> {
        let words =
            [self.path.as_os_str()].into_iter().chain(self.arguments.iter().map(AsRef::as_ref));
        let recipe = Recipe {
            python: find_interpreter(self.python.as_deref())?,
            entry: "_hsx.script",
            modules: &[],
            settings: Map::from_iter([
                ("arguments".into(), words.map(|word| json!(word.to_string_lossy())).collect()),
                ("enters_libraries".into(), self.enters_libraries.into()),
            ]),
            folder: self.folder.clone(),
            environment: self.environment.clone(),
        };
        let failed = |why: &dyn std::fmt::Display| {
            ErrorCode::LoadFailed
                .because(format!("cannot start {}: {why}", recipe.python.display()))
        };
        let inbox = Arc::<Inbox>::default();
        let filled = inbox.clone();
        let worker =
            Worker::start(&recipe, move |it| filled.hear(it)).map_err(|why| failed(&why))?;
        let process = Process { worker: worker.into(), inbox };
        match process.worker.call::<()>("_hsx.script.prepare", json!([])) {
            Err(error) if error.code == ErrorCode::Ended => {
                Err(failed(&last_words(&process.inbox)))
            }
            outcome => outcome.map(|()| process),
        }
    }
}

fn last_words(inbox: &Inbox) -> String {
    let said = inbox.take().into_iter().filter_map(|word| match word {
        Word::Event(EventKind::Stderr { text }) => Some(text),
        _ => None,
    });
    String::from_iter(said).trim().lines().last().unwrap_or("it is not a Python").into()
}
