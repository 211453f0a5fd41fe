//! Noticing that files have been saved, by polling.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A file's size and time. A missing file has none.
pub type Stamp = Option<(u64, Option<SystemTime>)>;

pub fn stamp_of(path: &Path) -> Stamp {
    path.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()))
}

#[derive(Debug)]
struct Tracked {
    first: Stamp,
    noted: Stamp,
    last_seen: Stamp,
}

#[derive(Debug, Default)]
pub struct SaveWatch {
    files: BTreeMap<PathBuf, Tracked>,
}

impl SaveWatch {
    /// Notes how a file is now, unless it is tracked already.
    pub fn track(&mut self, path: &Path) {
        if !self.files.contains_key(path) {
            let noted = stamp_of(path);
            self.files.insert(path.into(), Tracked { first: noted, noted, last_seen: noted });
        }
    }

    /// Those that differ now from when they were first tracked.
    pub fn changed(&self) -> impl Iterator<Item = &Path> {
        let changed = self.files.iter().filter(|(path, file)| stamp_of(path) != file.first);
        changed.map(|(path, _)| path.as_path())
    }

    /// True once for each save, when two polls in a row have found all files the same. So a file
    /// is not read half written, and several that are saved together count as one save.
    pub fn has_new_save(&mut self) -> bool {
        let mut is_quiet = true;
        for (path, file) in &mut self.files {
            let now = stamp_of(path);
            is_quiet &= std::mem::replace(&mut file.last_seen, now) == now;
        }
        let mut is_saved = false;
        // An editor that saves by renaming leaves no file for a moment.
        for file in self.files.values_mut().filter(|file| is_quiet && file.last_seen.is_some()) {
            is_saved |= std::mem::replace(&mut file.noted, file.last_seen) != file.last_seen;
        }
        is_saved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_counts_once_when_it_is_complete() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut watch) = (folder.path().join("a.lua"), SaveWatch::default());
        let polls = |watch: &mut SaveWatch| [(); 3].map(|()| watch.has_new_save());
        std::fs::write(&path, "1").unwrap();
        watch.track(&path);
        assert_eq!(polls(&mut watch), [false; 3]);

        std::fs::remove_file(&path).unwrap();
        assert_eq!(polls(&mut watch), [false; 3]);
        std::fs::write(&path, "12").unwrap();
        assert!(!watch.has_new_save());
        std::fs::write(&path, "123").unwrap();
        watch.track(&path);
        assert_eq!(polls(&mut watch), [false, true, false]);
    }
}
