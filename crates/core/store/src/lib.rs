//! What outlives a process, in one SQLite file. Internal to hsx: the file is stable, this API is not.
//!
//! Each change is a transaction that has reached the operating system when its method returns, so
//! killing the process loses none. Several processes can share the file.

mod keeper;
mod opening;
mod records;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hsx_protocol::{ErrorCode, Result};
use rusqlite::{Connection, Transaction, TransactionBehavior};

/// Clones share one connection.
#[derive(Clone)]
pub struct Store {
    path: Arc<PathBuf>,
    identity: Option<u64>,
    connection: Arc<Mutex<Connection>>,
}

impl Store {
    /// Creates the file if there is none. One that is damaged, foreign or newer is left as it is.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = opening::open(path).map_err(|why| failure(path, why))?;
        Ok(Self {
            path: Arc::new(path.to_owned()),
            identity: identity(path),
            connection: Arc::new(Mutex::new(connection)),
        })
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.connection.lock().unwrap_or_else(PoisonError::into_inner))
            .map_err(|why| failure(&self.path, why))
    }

    fn write<T>(&self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        // SQLite would go on writing to a file that nobody can open again.
        if identity(&self.path) != self.identity {
            return Err(failure(
                &self.path,
                "it has been removed or replaced; start again to use a new one",
            ));
        }
        self.read(|connection| {
            let begun = Transaction::new_unchecked(connection, TransactionBehavior::Immediate);
            // Everybody waits with an executive, so a lock that stays is waited for only once.
            connection.busy_timeout(if begun.is_ok() {
                opening::BUSY_TIMEOUT
            } else {
                Duration::ZERO
            })?;
            let transaction = begun?;
            let outcome = change(&transaction)?;
            transaction.commit().map(|()| outcome)
        })
    }
}

/// Which file a path leads to. Elsewhere an open file cannot be removed.
fn identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return path.metadata().ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file));
    #[cfg(not(unix))]
    path.exists().then_some(0)
}

fn failure(path: &Path, why: impl std::fmt::Display) -> hsx_protocol::Error {
    ErrorCode::StoreFailed.because(format!("the store {}: {why}", path.display()))
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("every map has string keys")
}

fn json_column<T: serde::de::DeserializeOwned>(
    row: &rusqlite::Row,
    column: usize,
) -> rusqlite::Result<T> {
    let damaged = |why| {
        rusqlite::Error::FromSqlConversionFailure(
            column,
            rusqlite::types::Type::Text,
            Box::new(why),
        )
    };
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(damaged)
}
