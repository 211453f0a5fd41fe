//! The source files of one program: finding them, matching a user's name for them, reading them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::OnceLock;

use hsx_image::sources::SourceFinder;
use hsx_image::symbols::SourceDigest;
use hsx_protocol::{ErrorCode, Result};
use hsx_support::files;
use hsx_support::suggest::did_you_mean;
use serde::{Deserialize, Serialize};

pub type FileId = usize;

#[derive(Debug, Default)]
struct SourceFile {
    name: String,
    directory: Option<String>,
    path: OnceLock<Option<PathBuf>>,
    lines: OnceLock<Vec<String>>,
}

#[derive(Debug)]
pub struct Sources {
    files: Vec<SourceFile>,
    ids: HashMap<(String, Option<String>), FileId>,
    finder: SourceFinder,
    roots: Vec<PathBuf>,
}

/// A source as a recording holds it.
#[derive(Serialize, Deserialize)]
pub struct KeptSource {
    name: String,
    directory: Option<String>,
    /// Where it was found, and its lines.
    found: Option<(String, Vec<String>)>,
}

/// With forward slashes, and in lower case if `ignore_case`.
fn comparable(path: &str, ignore_case: bool) -> PathBuf {
    let path = path.replace('\\', "/");
    let path = path.trim_start_matches("./");
    if ignore_case { path.to_lowercase().into() } else { path.into() }
}

/// Windows signs in to whichever server a UNC path names, even to see whether the file is there.
fn is_local(path: &Path) -> bool {
    let is_drive = |first: Component| matches!(first, Component::Prefix(it) if matches!(it.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)));
    !cfg!(windows) || path.components().next().is_some_and(is_drive)
}

impl Sources {
    pub fn new(finder: SourceFinder, roots: Vec<PathBuf>) -> Self {
        Self { files: Vec::new(), ids: HashMap::new(), finder, roots }
    }

    pub fn to_kept(&self) -> Vec<KeptSource> {
        let keep = |(id, file): (FileId, &SourceFile)| {
            let found = self.lines(id).ok().map(|lines| {
                (
                    self.path(id).map(|path| path.to_string_lossy().into()).unwrap_or_default(),
                    lines.to_vec(),
                )
            });
            KeptSource { name: file.name.clone(), directory: file.directory.clone(), found }
        };
        self.files.iter().enumerate().map(keep).collect()
    }

    /// A file of this machine stands for one only while it is the same.
    pub fn from_kept(kept: Vec<KeptSource>) -> Self {
        let mut sources = Self::new(SourceFinder::default(), Vec::new());
        for KeptSource { name, directory, found } in kept {
            let id = sources.intern(&name, directory.as_deref());
            let is_same = |(path, lines): &&(String, Vec<String>)| {
                let is_plain = is_local(path.as_ref())
                    && std::fs::metadata(path)
                        .is_ok_and(|found| found.is_file() && found.len() > 0);
                is_plain && files::read_text(path.as_ref()).is_ok_and(|text| text.lines().eq(lines))
            };
            let file = &mut sources.files[id];
            file.path = found.as_ref().filter(is_same).map(|(path, _)| path.into()).into();
            file.lines = found.map_or_else(OnceLock::new, |(_, lines)| lines.into());
        }
        sources
    }

    pub fn intern(&mut self, name: &str, directory: Option<&str>) -> FileId {
        let (name, directory) = (name.to_owned(), directory.map(str::to_owned));
        *self.ids.entry((name.clone(), directory.clone())).or_insert_with(|| {
            self.files.push(SourceFile { name, directory, ..SourceFile::default() });
            self.files.len() - 1
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    pub fn listed(&self) -> Vec<hsx_protocol::SourceFile> {
        let describe = |id| hsx_protocol::SourceFile {
            file: self.name(id).into(),
            path: self.path(id).map(|path| path.to_string_lossy().into()),
        };
        (0..self.files.len()).map(describe).collect()
    }

    pub fn name(&self, id: FileId) -> &str {
        &self.files[id].name
    }

    pub fn path(&self, id: FileId) -> Option<&Path> {
        let file = &self.files[id];
        let find = || {
            dunce::canonicalize(self.finder.find(
                &file.name,
                file.directory.as_deref(),
                &self.roots,
            )?)
            .ok()
        };
        file.path.get_or_init(find).as_deref()
    }

    /// The files that a user may mean by `wanted`: a path to one, or a trailing part of its path.
    pub fn matching(&self, wanted: &str) -> Result<Vec<FileId>> {
        let on_disk = dunce::canonicalize(wanted).ok();
        for ignore_case in [false, true] {
            let tail = comparable(wanted, ignore_case);
            let ends_alike =
                |whole: &str| !wanted.is_empty() && comparable(whole, ignore_case).ends_with(&tail);
            let is_meant = |&id: &FileId| match self.path(id) {
                Some(path)
                    if on_disk.as_deref() == Some(path) || ends_alike(&path.to_string_lossy()) =>
                {
                    true
                }
                Some(_) => ends_alike(self.name(id)),
                // With the file missing, the user's path may be the fuller one.
                None => {
                    ends_alike(self.name(id))
                        || tail.ends_with(comparable(self.name(id), ignore_case))
                }
            };
            let found: Vec<FileId> = (0..self.files.len()).filter(is_meant).collect();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let hint = if self.files.is_empty() {
            ": it has no line information".into()
        } else {
            did_you_mean(wanted, self.names())
        };
        Err(ErrorCode::NotFound.because(format!("the program has no source file '{wanted}'{hint}")))
    }

    /// The files that differ from what the build read. This also fixes their text for the session.
    pub fn edited_since(&self, digests: &[SourceDigest]) -> Vec<String> {
        let recorded: BTreeSet<&SourceDigest> = digests.iter().collect();
        let names: BTreeSet<&str> = digests.iter().map(|digest| digest.file.as_str()).collect();
        let is_edited = |&id: &FileId| {
            let differs = |lines: &[String]| {
                !recorded
                    .contains(&SourceDigest::new(self.name(id), lines.iter().map(String::as_str)))
            };
            names.contains(self.name(id)) && self.lines(id).is_ok_and(differs)
        };
        (0..self.files.len()).filter(is_edited).map(|id| self.name(id).to_owned()).collect()
    }

    pub fn lines(&self, id: FileId) -> Result<&[String]> {
        let file = &self.files[id];
        if let Some(lines) = file.lines.get() {
            return Ok(lines);
        }
        let path = self.path(id).ok_or_else(|| {
            ErrorCode::NotFound.because(format!(
                "cannot find the source file '{}'; name its folder with --source-dir",
                file.name
            ))
        })?;
        let text = files::read_text(path).map_err(|error| ErrorCode::NotFound.because(error))?;
        Ok(file.lines.get_or_init(|| text.lines().map(str::to_owned).collect()))
    }
}
