//! Settings, saved traces and persistent values.

use std::collections::BTreeMap;

use hsx_protocol::v1::{SavedTrace, Trace, excerpt};
use hsx_protocol::{Error, ErrorCode, Result, unix_time};
use rusqlite::{OptionalExtension, params};
use serde_json::{Map, Value};

use crate::{Store, json_column, to_json};

const MAX_NAME_BYTES: usize = 256;
/// For one client.
const MAX_SETTINGS_BYTES: usize = 256 << 10;
const MAX_TRACES: usize = 1024;

fn no_trace(name: &str) -> Error {
    ErrorCode::NotFound.because(format!("there is no saved trace '{}'", excerpt(name)))
}

impl Store {
    pub fn settings(&self, client: &str) -> Result<Map<String, Value>> {
        self.read(|connection| {
            let mut query = connection
                .prepare("SELECT name, value FROM settings WHERE client = ? ORDER BY name")?;
            query.query_map([client], |row| Ok((row.get(0)?, json_column(row, 1)?)))?.collect()
        })
    }

    /// A null removes a setting.
    pub fn change_settings(&self, client: &str, changes: &Map<String, Value>) -> Result<()> {
        let mut merged = self.settings(client)?;
        merged.extend(changes.clone());
        if to_json(&merged).len() > MAX_SETTINGS_BYTES {
            return Err(ErrorCode::Refused.because(format!(
                "a client's settings are limited to {} KiB",
                MAX_SETTINGS_BYTES >> 10
            )));
        }
        self.write(|transaction| {
            changes.iter().try_for_each(|(name, value)| {
                match value {
                    Value::Null => transaction.execute(
                        "DELETE FROM settings WHERE client = ? AND name = ?",
                        [client, name],
                    ),
                    _ => transaction.execute(
                        "INSERT OR REPLACE INTO settings VALUES (?, ?, ?)",
                        [client, name, &to_json(value)],
                    ),
                }
                .map(drop)
            })
        })
    }

    pub fn saved_traces(&self) -> Result<Vec<SavedTrace>> {
        let entry = |row: &rusqlite::Row| {
            Ok(SavedTrace {
                name: row.get(0)?,
                program: row.get(1)?,
                count: row.get::<_, u32>(2)? as usize,
                saved_at: row.get(3)?,
            })
        };
        self.read(|connection| {
            connection
                .prepare("SELECT name, program, count, saved_at FROM traces ORDER BY name")?
                .query_map([], entry)?
                .collect()
        })
    }

    pub fn save_trace(&self, name: &str, program: &str, trace: &Trace) -> Result<SavedTrace> {
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Err(ErrorCode::InvalidArgument
                .because(format!("a trace's name has from 1 to {MAX_NAME_BYTES} bytes")));
        }
        if self.saved_traces()?.iter().filter(|other| other.name != name).count() >= MAX_TRACES {
            return Err(ErrorCode::Refused
                .because(format!("the limit is {MAX_TRACES} saved traces; delete one first")));
        }
        let saved = SavedTrace {
            name: name.into(),
            program: program.into(),
            count: trace.records.len(),
            saved_at: unix_time(),
        };
        let row = params![name, program, saved.count as u32, saved.saved_at, to_json(trace)];
        self.write(|transaction| {
            transaction.execute("INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?, ?)", row)
        })?;
        Ok(saved)
    }

    pub fn trace(&self, name: &str) -> Result<Trace> {
        let query = "SELECT trace FROM traces WHERE name = ?";
        let found = self.read(|connection| {
            connection.query_row(query, [name], |row| json_column(row, 0)).optional()
        })?;
        found.ok_or_else(|| no_trace(name))
    }

    pub fn delete_trace(&self, name: &str) -> Result<()> {
        let deleted = self.write(|transaction| {
            transaction.execute("DELETE FROM traces WHERE name = ?", [name])
        })?;
        if deleted == 0 { Err(no_trace(name)) } else { Ok(()) }
    }

    /// Halves by persistence key.
    pub fn values(&self) -> Result<BTreeMap<u16, u16>> {
        self.read(|connection| {
            connection
                .prepare("SELECT key, half FROM persistent_values")?
                .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect()
        })
    }

    pub fn save_values(&self, mut values: impl Iterator<Item = (u16, u16)>) -> Result<()> {
        self.write(|transaction| {
            let mut insert = transaction
                .prepare_cached("INSERT OR REPLACE INTO persistent_values VALUES (?, ?)")?;
            values.try_for_each(|row| insert.execute(row).map(drop))
        })
    }
}
