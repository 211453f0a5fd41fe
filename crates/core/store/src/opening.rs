//! Creating the file, and making sure of one before anything is written to it.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use hsx_support::files;
use rusqlite::{Connection, ErrorCode, OpenFlags};

const VERSION: u32 = 1;
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"HSXS");
/// For another process's transaction, which takes a fraction of a millisecond.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

// From the header of an SQLite file.
const MAGIC: &[u8] = b"SQLite format 3\0";
const USER_VERSION_AT: usize = 60;
const APPLICATION_ID_AT: usize = 68;
const HEADER_BYTES: usize = 100;

type Outcome<T> = Result<T, Box<dyn Error>>;

pub fn open(path: &Path) -> Outcome<Connection> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => create(path, false)?,
        Ok(found) if !found.is_file() => return Err("it is not a regular file".into()),
        Ok(found) if found.len() == 0 => create(path, true)?,
        found => _ = found?,
    }
    check(path).map_err(|why| format!("{why}; it is left as it is"))?;
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if connection.is_readonly(rusqlite::MAIN_DB)? {
        return Err("it cannot be written".into());
    }
    // A commit then survives the process, without waiting for the disk.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT).map(|()| connection)
}

/// Builds it under another name, so that no process ever sees half of one.
fn create(path: &Path, replaces_empty_file: bool) -> Outcome<()> {
    let folder = files::folder_of(path);
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().prefix(".store").tempfile_in(folder)?.into_temp_path();
    let connection = connect(&draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let schema = include_str!("schema.sql");
    connection.execute_batch(&format!(
        "BEGIN; {schema} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; COMMIT;
         PRAGMA journal_mode = WAL;"
    ))?;
    connection.close().map_err(|(_, why)| why)?;
    match if replaces_empty_file { draft.persist(path) } else { draft.persist_noclobber(path) } {
        // Another process was first.
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        outcome => Ok(outcome.map_err(|failure| failure.error)?),
    }
}

fn check(path: &Path) -> Outcome<()> {
    // SQLite puts files beside one that it opens, so the header has the first word.
    let mut header = Vec::new();
    File::open(path)?.take(HEADER_BYTES as u64).read_to_end(&mut header)?;
    if header.len() < HEADER_BYTES || !header.starts_with(MAGIC) {
        return Err("it is damaged, or no SQLite file".into());
    }
    let word = |at: usize| u32::from_be_bytes([0, 1, 2, 3].map(|byte| header[at + byte]));
    check_version(word(USER_VERSION_AT).max(VERSION))?;
    if word(APPLICATION_ID_AT) != APPLICATION_ID {
        return Err("it is another program's database".into());
    }

    let damaged = |why: &dyn std::fmt::Display| format!("it is damaged ({why})");
    let explain = |why: rusqlite::Error| match why.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(&why),
        _ => format!("it cannot be opened ({why})"),
    };
    let reader = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    check_version(
        reader.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(explain)?,
    )?;
    match reader.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
        Ok(verdict) if verdict == "ok" => Ok(()),
        Ok(verdict) => Err(damaged(&verdict.lines().last().unwrap_or_default()).into()),
        Err(why) => Err(explain(why).into()),
    }
}

fn check_version(version: u32) -> Outcome<()> {
    match version {
        VERSION => Ok(()),
        0 => Err("it is damaged (it has no version)".into()),
        newer => Err(format!(
            "a newer hsx wrote it: it has version {newer}, and this one reads {VERSION}"
        )
        .into()),
    }
}
