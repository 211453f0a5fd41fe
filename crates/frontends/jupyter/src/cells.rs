//! The files that stand for cells. JupyterLab works their names out by itself, from their code.

use std::fs::DirBuilder;
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

/// The one that ipykernel and xeus have.
pub const HASH_SEED: u32 = 3_339_675_911;

#[derive(Clone)]
pub struct Cells {
    /// It is made when the first file is.
    folder: PathBuf,
    pub suffix: &'static str,
}

impl Cells {
    pub(crate) fn new(suffix: &'static str) -> Self {
        let temporary = std::env::temp_dir();
        // JupyterLab says "Cell [3]" in place of a path only if that has this word.
        let name = format!("ipykernel_{:.12}", uuid::Uuid::new_v4().simple().to_string());
        // Debuggers resolve links, and the client must get its own spelling back.
        Self { folder: temporary.canonicalize().unwrap_or(temporary).join(name), suffix }
    }

    pub fn prefix(&self) -> String {
        format!("{}{MAIN_SEPARATOR}", self.folder.display())
    }

    pub fn path_of(&self, code: &str) -> String {
        format!("{}{}{}", self.prefix(), murmur2::murmur2(code.as_bytes(), HASH_SEED), self.suffix)
    }

    pub fn save(&self, code: &str) -> io::Result<String> {
        let path = self.path_of(code);
        self.write(path.as_ref(), code).map(|()| path)
    }

    /// For a file whose name starts with the [prefix](Cells::prefix).
    pub fn write(&self, path: &Path, text: &str) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let write = || match std::fs::read(path) {
            // A new date would look like an edit.
            Ok(earlier) if earlier == text.as_bytes() => Ok(()),
            _ => std::fs::write(path, text),
        };
        builder.recursive(true).create(&self.folder).and_then(|()| write()).map_err(|why| {
            io::Error::new(why.kind(), format!("cannot write {}: {why}", path.display()))
        })
    }

    /// If that is a cell's file, and has been written.
    pub(crate) fn line_count(&self, path: &str) -> Option<usize> {
        let path = Some(Path::new(path)).filter(|path| path.parent() == Some(&self.folder))?;
        Some(std::fs::read_to_string(path).ok()?.lines().count())
    }

    pub(crate) fn remove(&self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}
