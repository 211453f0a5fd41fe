//! Breakpoints by program, and symbols by build.

use hsx_engine::{Keeper, Kept, KeptId, KeptSymbols};
use hsx_protocol::{Result, unix_time};
use rusqlite::{OptionalExtension, params};

use crate::{Store, json_column, to_json};

/// The oldest make way. Larger symbol files are not kept.
const MAX_BUILDS: u32 = 32;
const MAX_SYMBOL_BYTES: usize = 8 << 20;

impl Keeper for Store {
    fn breakpoints(&self, program: &str) -> Result<Vec<(KeptId, Kept)>> {
        self.read(|connection| {
            let kept = |row: &rusqlite::Row| {
                Ok((row.get(0)?, Kept { spec: json_column(row, 1)?, line_text: row.get(2)? }))
            };
            let mut query = connection.prepare(
                "SELECT id, spec, line_text FROM breakpoints WHERE program = ? ORDER BY id",
            )?;
            query.query_map([program], kept)?.collect()
        })
    }

    fn replace_breakpoints(&self, old: &[KeptId], new: &[(String, Kept)]) -> Result<Vec<KeptId>> {
        self.write(|transaction| {
            for id in old {
                transaction.execute("DELETE FROM breakpoints WHERE id = ?", [id])?;
            }
            let mut insert = transaction
                .prepare("INSERT INTO breakpoints (program, spec, line_text) VALUES (?, ?, ?)")?;
            new.iter()
                .map(|(program, kept)| {
                    insert.insert(params![program, to_json(&kept.spec), kept.line_text])
                })
                .collect()
        })
    }

    fn symbols(&self, build: &str) -> Result<Option<KeptSymbols>> {
        let kept = |row: &rusqlite::Row| Ok(KeptSymbols { path: row.get(0)?, text: row.get(1)? });
        self.read(|connection| {
            connection
                .query_row("SELECT path, text FROM symbols WHERE build = ?", [build], kept)
                .optional()
        })
    }

    fn keep_symbols(&self, build: &str, symbols: &KeptSymbols) -> Result<()> {
        if symbols.text.len() > MAX_SYMBOL_BYTES || self.symbols(build)?.as_ref() == Some(symbols) {
            return Ok(());
        }
        self.write(|transaction| {
            let row = params![build, symbols.path, unix_time(), symbols.text];
            transaction.execute("INSERT OR REPLACE INTO symbols VALUES (?, ?, ?, ?)", row)?;
            let prune = "DELETE FROM symbols WHERE build NOT IN (SELECT build FROM symbols ORDER BY kept_at DESC LIMIT ?)";
            transaction.execute(prune, [MAX_BUILDS]).map(drop)
        })
    }
}
