//! Bounded reads and all-or-nothing writes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;

use crate::text;

/// No input file may be larger. The symbols of the largest possible image take about 20 MiB.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {}", path.display(), describe(cause))]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

impl FileError {
    fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self { action: "read", path: path.to_owned(), cause }
    }

    fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self { action: "write", path: path.to_owned(), cause }
    }
}

fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or folder".to_owned(),
        io::ErrorKind::IsADirectory => "it is a folder".to_owned(),
        io::ErrorKind::PermissionDenied => "permission denied".to_owned(),
        _ => error.to_string(),
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let read_bounded = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(io::Error::other(format!("it is larger than the limit of {limit} MiB")));
        }
        Ok(bytes)
    };
    read_bounded().map_err(FileError::reading(path))
}

/// Reads a text file in any encoding that [`text::decode`] knows.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    read(path).map(|bytes| text::decode(&bytes))
}

/// Finds the regular file that `name`, written inside some other file, means in `folder`.
///
/// A name that only Windows would find, with backslashes or in other letter case, is found too.
pub fn locate(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.is_file() {
        return Some(exact);
    }
    let mut found = folder.to_owned();
    for component in Path::new(&name.replace('\\', "/")).components() {
        match component {
            Component::Normal(part) if !found.join(part).exists() => {
                let wanted = part.to_string_lossy().to_lowercase();
                let listed = if found.as_os_str().is_empty() { Path::new(".") } else { &found };
                let names = fs::read_dir(listed).ok()?.flatten().map(|entry| entry.file_name());
                let actual =
                    names.filter(|n| n.to_string_lossy().to_lowercase() == wanted).min()?;
                found.push(actual);
            }
            other => found.push(other),
        }
    }
    found.is_file().then_some(found)
}

/// The file beside `path` with the same stem and the given extension, in any letter case.
pub fn sibling(path: &Path, extension: &str) -> Option<PathBuf> {
    let wanted = path.with_extension(extension);
    locate(folder_of(path), &wanted.file_name()?.to_string_lossy())
}

/// The folder that holds `path`; empty for a bare file name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

/// Whether it has no extension, and a first line such as `#!/usr/bin/env lua`.
pub fn is_script_for(path: &Path, interpreter: &str) -> bool {
    let first_line = || {
        let mut start = Vec::new();
        File::open(path).and_then(|file| file.take(128).read_to_end(&mut start)).ok()?;
        Some(crate::text::decode(&start).lines().next()?.to_owned())
    };
    path.extension().is_none()
        && path.is_file()
        && first_line().is_some_and(|line| line.starts_with("#!") && line.contains(interpreter))
}

/// Only a regular file is opened, as reading a pipe would take its bytes.
pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == magic
}

/// For a name that the user chooses freely, where a slip could cost a source file.
pub fn require_replaceable(path: &Path, magic: &[u8], kind: &str) -> Result<(), FileError> {
    let has_content = fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0);
    match has_content && !starts_with(path, magic) {
        true => {
            Err(FileError::writing(path)(io::Error::other(format!("it exists, and is not {kind}"))))
        }
        false => Ok(()),
    }
}

/// For a file that grows as a program runs.
pub fn create(path: &Path) -> Result<File, FileError> {
    File::create(path).map_err(FileError::writing(path))
}

/// Replaces it whole, with a file that only its owner can ever read.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let write = || {
        let path = std::path::absolute(path)?;
        fs::create_dir_all(folder_of(&path))?;
        let mut file = NamedTempFile::new_in(folder_of(&path))?;
        file.write_all(bytes)?;
        file.persist(&path).map(drop).map_err(|why| why.error)
    };
    write().map_err(FileError::writing(path))
}

/// The file beside `path` that processes lock on its behalf, as `path` itself gets replaced.
pub fn lock_file_of(path: &Path) -> Result<File, FileError> {
    let path = path.with_extension("lock");
    let open = || {
        fs::create_dir_all(folder_of(&path))?;
        File::options().create(true).append(true).open(&path)
    };
    open().map_err(FileError::writing(&path))
}

/// Until the result is dropped, no other process has its turn with `path`.
pub fn take_turn(path: &Path) -> Result<File, FileError> {
    let file = lock_file_of(path)?;
    file.lock().map(|()| file).map_err(FileError::writing(path))
}

/// Writes every file beside its destination first, and replaces none until all are complete.
pub fn write_together(outputs: &[(&Path, &[u8])]) -> Result<(), FileError> {
    let staged = outputs
        .iter()
        .map(|&(path, bytes)| stage(path, bytes).map_err(FileError::writing(path)))
        .collect::<Result<Vec<_>, _>>()?;
    for (staged, &(path, bytes)) in staged.into_iter().zip(outputs) {
        match staged {
            Some((file, destination)) => file.persist(destination).map(drop).map_err(|e| e.error),
            None => fs::write(path, bytes),
        }
        .map_err(FileError::writing(path))?;
    }
    Ok(())
}

/// Gives `None` for a device or pipe, which has to be written to and never replaced.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let destination = match fs::metadata(path) {
        Ok(existing) if existing.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if !existing.is_file() => return Ok(None),
        Ok(_) => fs::canonicalize(path)?,
        Err(_) => std::path::absolute(path)?,
    };
    // Created like any other file: the default would leave it readable by its owner alone.
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(folder_of(&destination), create)?;
    if let Ok(replaced) = fs::metadata(&destination) {
        // Some file systems have no permissions to set.
        let _ = file.as_file().set_permissions(replaced.permissions());
    }
    file.write_all(bytes)?;
    Ok(Some((file, destination)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_spelling_finds_its_file() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("Bibliotek")).unwrap();
        fs::write(root.path().join("Bibliotek/Måler.inc"), "found").unwrap();
        let path = locate(root.path(), "bibliotek\\MÅLER.INC").unwrap();
        assert_eq!(read_text(&path).unwrap(), "found");
        assert_eq!(locate(root.path(), "Bibliotek"), None);
    }

    #[cfg(unix)]
    #[test]
    fn a_replaced_file_keeps_its_permissions() {
        use std::os::unix::fs::PermissionsExt;
        let file = NamedTempFile::new().unwrap();
        write_together(&[(file.path(), b"new")]).unwrap();
        assert_eq!(file.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn one_failed_output_leaves_the_others_untouched() {
        let root = tempfile::tempdir().unwrap();
        let (kept, folder) = (root.path().join("a.hxe"), root.path().join("a.sym"));
        fs::write(&kept, "old").unwrap();
        fs::create_dir(&folder).unwrap();
        let error = write_together(&[(&kept, b"new"), (&folder, b"new")]).unwrap_err();
        assert!(error.to_string().ends_with("a.sym: it is a folder"), "{error}");
        assert_eq!(fs::read(&kept).unwrap(), b"old");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
    }

    #[test]
    fn an_oversized_file_is_refused() {
        let file = NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_FILE_BYTES + 1).unwrap();
        assert!(read(file.path()).unwrap_err().to_string().contains("limit of 64 MiB"));
    }
}
