//! Sending a program to an executive that cannot read this machine's files.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Component, Path, PathBuf};

use hsx_protocol::v1::{self, Upload};
use hsx_protocol::{Bytes, ErrorCode, Result};
use hsx_support::files;
use serde_json::Value;

use super::Inner;
use super::exchange::Object;
use crate::lock;

/// As hex, it stays well within a request.
const PIECE_BYTES: usize = 1 << 20;
const MAX_FILES: usize = 4096;

/// With its `..` resolved but not its links, so that the files' names for each other still hold.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or(path.into()).components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}

/// The same on every load, so that `reload` and remembered breakpoints work, and apart for each user.
fn name_there(path: &Path) -> String {
    let user = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let sender = format!("{}@{}", user.unwrap_or("user".into()), hsx_support::home::host_name());
    let sender = sender.replace(|c: char| !c.is_alphanumeric() && !"@-".contains(c), "_");
    let parts = path.components().filter_map(|component| match component {
        Component::Normal(part) => Some(part.to_string_lossy()),
        _ => None,
    });
    Vec::from_iter([sender.into()].into_iter().chain(parts)).join("/")
}

/// A program may come from anybody, and must not be able to send for any file at all.
fn is_source(path: &Path) -> bool {
    let extensions = ["c", "h", "cc", "cpp", "hpp", "ll", "s", "asm", "mvasm", "inc"];
    extensions.iter().any(|extension| files::has_extension(path, extension))
}

/// The files that a program needs beside this one, to be loaded and to show its source.
fn named_in(path: &Path, bytes: &[u8]) -> Vec<PathBuf> {
    let (folder, text) = (files::folder_of(path), || hsx_support::text::decode(bytes));
    if files::has_extension(path, "sym") {
        let symbols: Value = serde_json::from_str(&text()).unwrap_or_default();
        let records = symbols["instructions"].as_array().into_iter().flatten();
        let sources = BTreeSet::from_iter(records.filter_map(|record| {
            Some((record["directory"].as_str().unwrap_or(""), record["file"].as_str()?))
        }));
        let find = |(directory, file)| {
            files::locate(&folder.join(directory), file).or_else(|| files::locate(folder, file))
        };
        let found = sources.into_iter().filter_map(find).filter(|source| is_source(source));
        return found.chain(files::locate(folder, "sources.json")).collect();
    }
    if files::has_extension(path, "hxe") {
        return Vec::from_iter(files::sibling(path, "sym"));
    }
    let included = |line: &str| {
        let (directive, rest) = line.split_once('"')?;
        let is_include =
            [".include", "#include"].contains(&&*directive.replace([' ', '\t'], "").to_lowercase());
        files::locate(folder, rest.split_once('"').filter(|_| is_include)?.0)
    };
    text().lines().filter_map(included).filter(|file| is_source(file)).collect()
}

impl Inner {
    /// If a request loads files that are here, sends them, and makes it name the copies.
    /// Before a reload, it sends those again that have changed.
    pub fn send_files_of(&self, request: &mut Object) -> Result<()> {
        if v1::word(request, "cmd") == "debug.reload" {
            let sent = Vec::from_iter(lock(&self.sent).keys().filter(|it| it.is_file()).cloned());
            return self.send_with_companions(sent, true).map(drop);
        }
        let loads = ["load", "exec", "sym", "debug.load", "debug.symbols.load"];
        if self.options.is_direct() || !loads.contains(&&*v1::word(request, "cmd")) {
            return Ok(());
        }
        for key in ["path", "symbols"] {
            let named = request.get(key).and_then(Value::as_str).map(Path::new);
            let Some(path) = named.filter(|path| path.is_file()) else { continue };
            match self.send_with_companions(vec![path.into()], false) {
                Ok(copy) => request[key] = copy.into(),
                // The Python executive, which may still have a file of that name.
                Err(error) if error.code == ErrorCode::UnknownCommand => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Gives the path of the first copy that it makes.
    fn send_with_companions(
        &self,
        mut waiting: Vec<PathBuf>,
        only_changed: bool,
    ) -> Result<String> {
        let program = waiting.last().cloned().unwrap_or_default();
        let (mut seen, mut copy) = (BTreeSet::new(), None);
        while let Some(path) = waiting.pop() {
            if !seen.insert(plain(&path)) {
                continue;
            } else if seen.len() > MAX_FILES {
                return Err(ErrorCode::LoadFailed
                    .because(format!("{} needs more than {MAX_FILES} files", program.display())));
            }
            let bytes = files::read(&path).map_err(|why| ErrorCode::LoadFailed.because(why))?;
            let mut hasher = DefaultHasher::new();
            hasher.write(&bytes);
            if !only_changed || lock(&self.sent).get(&plain(&path)) != Some(&hasher.finish()) {
                copy.get_or_insert(self.send_file(name_there(&plain(&path)), &bytes)?);
                lock(&self.sent).insert(plain(&path), hasher.finish());
            }
            waiting.extend(named_in(&path, &bytes));
        }
        Ok(copy.unwrap_or_default())
    }

    fn send_file(&self, name: String, bytes: &[u8]) -> Result<String> {
        let mut start = 0;
        loop {
            let end = bytes.len().min(start + PIECE_BYTES);
            let (data, more) = (Bytes(bytes[start..end].into()), end < bytes.len());
            let piece =
                Upload { name: name.clone(), data, offset: Some(start as u64), more: Some(more) };
            let stored = self.request(piece)?;
            if !more {
                return Ok(stored.path);
            }
            start = end;
        }
    }
}
