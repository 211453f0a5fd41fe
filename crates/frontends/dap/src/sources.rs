//! Sources, as the client spells their paths, and those that it has to ask for.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use hsxdbg::{Capability, ErrorCode, Page, Pid, Place, Result, SourceFile};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::Adapter;
use crate::message::invalid;

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    name: Option<String>,
    path: Option<String>,
    source_reference: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceContent {
    source: Option<Source>,
    source_reference: Option<u32>,
}

#[derive(Default)]
pub struct Sources {
    /// The client's own path for a real one. Given the real one, an editor would open a second tab.
    spellings: HashMap<PathBuf, PathBuf>,
    /// Those without a path. A reference is the index plus 1.
    referenced: Vec<(Pid, String)>,
    references: HashMap<String, u32>,
    folder: Option<PathBuf>,
    /// `None` until the client has asked, as finding Lua's takes a walk of its heap.
    announced: Option<HashSet<String>>,
}

impl Sources {
    pub fn start_anew(&mut self, folder: Option<PathBuf>, programs: &[PathBuf]) {
        folder.iter().chain(programs).for_each(|path| self.learn_spelling(path));
        self.folder = folder;
    }

    fn learn_spelling(&mut self, path: &Path) {
        for spelled in path.ancestors().filter(|path| {
            path.is_absolute() && !path.components().any(|it| it.as_os_str() == "..")
        }) {
            match dunce::canonicalize(spelled) {
                Ok(real) if real != spelled => {
                    _ = self.spellings.insert(real, spelled.components().collect())
                }
                Ok(_) => break,
                Err(_) => {}
            }
        }
    }

    fn spelled(&self, real: &Path) -> PathBuf {
        let respell = |start: &Path| {
            Some(
                self.spellings
                    .get(start)?
                    .join(real.strip_prefix(start).ok()?)
                    .components()
                    .collect(),
            )
        };
        real.ancestors().find_map(respell).unwrap_or(real.into())
    }

    fn reference(&mut self, pid: Pid, file: &str) -> u32 {
        *self.references.entry(file.into()).or_insert_with(|| {
            self.referenced.push((pid, file.into()));
            self.referenced.len() as u32
        })
    }

    fn referenced(&self, reference: u32) -> Result<&(Pid, String)> {
        let found =
            (reference as usize).checked_sub(1).and_then(|index| self.referenced.get(index));
        found.ok_or_else(|| ErrorCode::NotFound.because(format!("there is no source {reference}")))
    }

    pub fn has_announced(&self, place: &Place) -> bool {
        self.announced
            .as_ref()
            .zip(place.path.as_ref().or(place.file.as_ref()))
            .is_none_or(|(announced, file)| announced.contains(file))
    }

    /// The name that the engine knows a client's source by.
    pub fn file_of(&mut self, source: &Source) -> Result<String> {
        if let Some(reference) = source.source_reference.filter(|&reference| reference > 0) {
            // An editor keeps a breakpoint for longer than a session keeps its references.
            return source
                .name
                .clone()
                .map_or_else(|| Ok(self.referenced(reference)?.1.clone()), Ok);
        }
        let path = source
            .path
            .as_ref()
            .or(source.name.as_ref())
            .ok_or_else(|| invalid("the source has neither a path nor a reference"))?;
        let path = path.strip_prefix("file://").map_or(path.clone(), |rest| {
            let path = percent_decode_str(rest.trim_start_matches("localhost")).decode_utf8_lossy();
            path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).to_owned()
        });
        self.learn_spelling(path.as_ref());
        Ok(path)
    }
}

impl Adapter {
    /// A place's source and line, as the client has them. Each is null if it is not known.
    pub(crate) fn position(&mut self, pid: Option<Pid>, place: &Place) -> (Value, Option<u32>) {
        match place.file.as_ref().zip(place.line) {
            Some((file, line)) => (
                self.describe_source(pid, file, place.path.as_deref()),
                Some(self.peer.line_out(line)),
            ),
            None => (Value::Null, None),
        }
    }

    fn describe_source(&mut self, pid: Option<Pid>, file: &str, path: Option<&str>) -> Value {
        let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
        // An executive may not find a source that lies in the user's own folder.
        let nearby = || {
            self.sources
                .folder
                .as_ref()
                .map(|folder| folder.join(file))
                .filter(|path| path.extension().is_some() && path.is_file())
        };
        let pid = pid.or(self.debuggee.as_ref().map(|it| it.current_pid())).unwrap_or_default();
        let found = match path {
            Some(path) if self.is_far() => self.near_copy(pid, path),
            Some(path) => Some(self.sources.spelled(path.as_ref())),
            None => nearby(),
        };
        let Some(path) = found else {
            return json!({"name": file, "sourceReference": self.sources.reference(pid, file)});
        };
        let mut path = path.to_string_lossy().into_owned();
        if self.peer.wants_uris() {
            let rooted = if cfg!(windows) { format!("/{}", path.replace('\\', "/")) } else { path };
            path = format!("file://{}", utf8_percent_encode(&rooted, ESCAPED_IN_PATHS));
        }
        json!({"name": name, "path": path})
    }

    pub(crate) fn source(&mut self, asked: SourceContent) -> Result<Value> {
        let mut source = asked.source.unwrap_or_default();
        source.source_reference = source.source_reference.or(asked.source_reference);
        let (file, debuggee) = (self.sources.file_of(&source)?, self.debuggee()?);
        let read = |pid: Pid| -> Result<String> {
            let (mut content, mut start) = (String::new(), 0);
            loop {
                let text = debuggee.client().source(pid, &file, Page { start, ..Page::ALL })?;
                content.extend(text.lines.iter().flat_map(|line| [line, "\n"]));
                start += Page::MAX_COUNT;
                if start >= text.total {
                    return Ok(content);
                }
            }
        };
        let owner =
            source.source_reference.and_then(|reference| self.sources.referenced(reference).ok());
        let first = read(owner.map_or(debuggee.current_pid(), |(pid, _)| *pid));
        let content =
            first.or_else(|why| debuggee.pids().iter().find_map(|&pid| read(pid).ok()).ok_or(why));
        // A chunk's name has no extension to tell its language by, and VS Code takes no breakpoint in plain text.
        let kind = if debuggee.is_python() { "text/x-python" } else { "text/x-lua" };
        let kind = (!debuggee.can(Capability::Machine)).then_some(kind);
        content.map(|content| json!({"content": content, "mimeType": kind})).map_err(|why| {
            why.code.because(why.message.replace("with --source-dir", "in \"sourceDirs\""))
        })
    }

    pub(crate) fn loaded_sources(&mut self, _: IgnoredAny) -> Result<Value> {
        self.sources.announced = Some(HashSet::new());
        Ok(json!({"sources": self.new_sources()}))
    }

    pub(crate) fn announce_new_sources(&mut self) {
        for source in self.new_sources() {
            self.outbox.event("loadedSource", json!({"reason": "new", "source": source}));
        }
    }

    fn new_sources(&mut self) -> Vec<Value> {
        let (Some(debuggee), Some(announced)) = (&self.debuggee, &mut self.sources.announced)
        else {
            return Vec::new();
        };
        let of_task = |&pid: &Pid| {
            debuggee
                .client()
                .sources(pid)
                .unwrap_or_default()
                .into_iter()
                .map(move |source| (pid, source))
        };
        let is_new = |(_, source): &(Pid, SourceFile)| {
            announced.insert(source.path.clone().unwrap_or(source.file.clone()))
        };
        let fresh = Vec::from_iter(debuggee.pids().iter().flat_map(of_task).filter(is_new));
        fresh
            .iter()
            .map(|(pid, source)| {
                self.describe_source(Some(*pid), &source.file, source.path.as_deref())
            })
            .collect()
    }
}
