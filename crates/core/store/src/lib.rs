//! What outlives a process, in one SQLite file. Internal to hsx: the file is stable, this API is not.
//!
//! Each change is a transaction that has reached the operating system when its method returns, so
//! killing the process loses none. Several processes can share the file.

mod keeper;
mod opening;
mod records;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hsx_protocol::{ErrorCode, Result};
use rusqlite::{Connection, Transaction, TransactionBehavior};

/// Clones share one connection.
#[derive(Clone)]
pub struct Store {
    path: Arc<PathBuf>,
    connection: Arc<Mutex<Connection>>,
}

impl Store {
    /// Creates the file if there is none. One that is damaged, foreign or newer is left as it is.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = opening::open(path).map_err(|why| failure(path, why))?;
        Ok(Self { path: Arc::new(path.to_owned()), connection: Arc::new(Mutex::new(connection)) })
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.connection.lock().unwrap_or_else(PoisonError::into_inner))
            .map_err(|why| failure(&self.path, why))
    }

    fn write<T>(&self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|connection| {
            let transaction =
                Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let outcome = change(&transaction)?;
            transaction.commit().map(|()| outcome)
        })
    }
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
