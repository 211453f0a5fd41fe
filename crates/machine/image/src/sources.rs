//! Finds the source files that a `.sym` names, with the help of `sources.json` if there is one.

use std::path::{Path, PathBuf};

use hsx_support::files;
use serde::Deserialize;

use crate::json::{self, JsonFileError, Version1};

#[derive(Debug, Default, Deserialize)]
struct Manifest {
    #[serde(rename = "version")]
    _version: Version1,
    #[serde(default)]
    project_root: String,
    /// `old=new` pairs joined by `:`, as given to clang.
    prefix_map: Option<String>,
    #[serde(default)]
    sources: Vec<Entry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Entry {
    file: String,
    path: String,
    relative: String,
}

fn without_dot(name: &str) -> &str {
    name.strip_prefix("./").unwrap_or(name)
}

/// Splits a prefix map at each colon that is not a drive's.
fn pairs_of(map: &str) -> Vec<String> {
    let is_drive = |text: &str| matches!(text.as_bytes(), [letter] if letter.is_ascii_alphabetic());
    let mut pairs = Vec::<String>::new();
    for piece in map.split(':') {
        let ends_in_drive = |pair: &str| match pair.split_once('=') {
            Some((_, new)) => is_drive(new) && !piece.contains('='),
            None => is_drive(pair),
        };
        match pairs.last_mut() {
            Some(pair) if piece.starts_with(['/', '\\']) && ends_in_drive(pair) => {
                *pair += &format!(":{piece}")
            }
            _ => pairs.push(piece.to_owned()),
        }
    }
    pairs
}

impl Manifest {
    fn entry_for(&self, name: &str) -> Option<&Entry> {
        let mut spellings =
            vec![name.to_owned(), format!("{}/{}", self.project_root, without_dot(name))];
        for pair in self.prefix_map.iter().flat_map(|map| pairs_of(map)) {
            let Some((old, new)) = pair.split_once('=') else { continue };
            spellings.extend(name.strip_prefix(new).map(|rest| format!("{old}{rest}")));
        }
        self.sources.iter().find(|entry| {
            let fields =
                [&entry.file, &entry.path, &entry.relative].map(|field| without_dot(field));
            spellings.iter().any(|spelling| fields.contains(&without_dot(spelling)))
        })
    }
}

#[derive(Debug, Default)]
pub struct SourceFinder {
    /// The folder of the `.sym`. Relative names, in the manifest too, start here.
    home: PathBuf,
    manifest: Manifest,
}

impl SourceFinder {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), manifest: Manifest::default() }
    }

    /// Reads the `sources.json` beside the symbols, if there is one.
    pub fn read_manifest(&mut self) -> Result<(), JsonFileError> {
        if let Some(path) = files::locate(&self.home, "sources.json") {
            self.manifest = json::read(&path, "source list")?;
        }
        Ok(())
    }

    /// `directory` is the one recorded with the name; `roots` are further folders to search.
    pub fn find(&self, name: &str, directory: Option<&str>, roots: &[PathBuf]) -> Option<PathBuf> {
        let entry = self.manifest.entry_for(name);
        let listed = entry.and_then(|entry| files::locate(&self.home, &entry.path));
        let name = entry.map(|entry| entry.file.as_str()).filter(|f| !f.is_empty()).unwrap_or(name);

        let recorded = self.home.join(directory.unwrap_or(""));
        let project = self.home.join(&self.manifest.project_root);
        let mut folders = vec![recorded, project, self.home.clone()];
        folders.extend_from_slice(roots);
        folders.push(PathBuf::new());
        let under_folders =
            |name: &str| folders.iter().find_map(|folder| files::locate(folder, name));
        // A project that has moved keeps its file names, if not its folders.
        let bare_name = name.rsplit(['/', '\\']).next().unwrap_or(name);
        listed.or_else(|| under_folders(name)).or_else(|| under_folders(bare_name))
    }
}

#[cfg(test)]
mod tests {
    use super::pairs_of;

    #[test]
    fn a_prefix_map_keeps_its_drives() {
        assert_eq!(pairs_of(r"C:\a=D:\b:E:/c=."), [r"C:\a=D:\b", "E:/c=."]);
        assert_eq!(pairs_of("/a=b:/c=d"), ["/a=b", "/c=d"]);
    }
}
