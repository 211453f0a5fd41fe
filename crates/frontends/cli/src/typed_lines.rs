//! The prompt's history, for a front end that edits lines by itself.

use std::path::{Path, PathBuf};

use hsx_support::files;
use rustyline::Config;
use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};

/// Runs `append`, once the file's folder is there. If that fails it says why, and forgets the file.
pub(crate) fn keep(
    file: &mut Option<PathBuf>,
    append: impl FnOnce(&Path) -> rustyline::Result<()>,
) -> Option<String> {
    let path = file.as_ref()?;
    let saved = std::fs::create_dir_all(files::folder_of(path)).map_err(ReadlineError::Io);
    let error = saved.and_then(|()| append(path)).err()?;
    file.take().map(|path| format!("cannot keep the history in {}: {error}", path.display()))
}

pub struct TypedLines {
    lines: FileHistory,
    file: Option<PathBuf>,
}

impl TypedLines {
    pub fn open(file: Option<PathBuf>, limit: usize) -> Self {
        let (mut lines, file) =
            (FileHistory::with_config(&Config::default()), file.filter(|_| limit > 0));
        // Usually there is no file yet. Trouble with it shows when it is written.
        let _ = lines.set_max_len(limit).map(|()| file.as_ref().map(|path| lines.load(path)));
        Self { lines, file }
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &String> {
        self.lines.iter()
    }

    /// Saves the line at once. Says once if it cannot.
    pub fn remember(&mut self, line: &str) -> Option<String> {
        self.lines.add(line.trim()).ok().filter(|&is_new| is_new)?;
        keep(&mut self.file, |path| self.lines.append(path))
    }
}
