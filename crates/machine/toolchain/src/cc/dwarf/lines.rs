//! The line of each origin.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gimli::{ColumnType, UnitRef};

use super::{Reader, TOMBSTONE};

#[derive(Clone, Copy, PartialEq)]
pub struct Row {
    pub file: usize,
    pub line: u32,
    pub column: Option<u32>,
    pub is_prologue: bool,
}

#[derive(Default)]
pub struct Lines {
    pub files: Vec<PathBuf>,
    /// Each holds until the next.
    rows: BTreeMap<u32, Option<Row>>,
}

impl Lines {
    pub fn at(&self, origin: u32) -> Option<Row> {
        *self.rows.range(..=origin).next_back()?.1
    }

    /// Gives the index of each of the unit's files.
    pub(super) fn add(&mut self, unit: UnitRef<Reader>) -> gimli::Result<Vec<usize>> {
        let Some(program) = unit.line_program.clone() else { return Ok(Vec::new()) };
        let text = |value| unit.attr_string(value).map(|it| PathBuf::from(&*it.to_string_lossy()));
        let mut files = Vec::new();
        for file in program.header().file_names() {
            let folder =
                file.directory(program.header()).map(text).transpose()?.unwrap_or_default();
            let path = folder.join(text(file.path_name())?);
            let path = path.strip_prefix(".").unwrap_or(&path);
            files.push(self.files.iter().position(|known| known == path).unwrap_or_else(|| {
                self.files.push(path.into());
                self.files.len() - 1
            }));
        }
        // A sequence is one function.
        let (mut rows, mut start, mut is_prologue) = (program.rows(), None, true);
        while let Some((_, row)) = rows.next_row()? {
            let is_living = (1..TOMBSTONE).contains(start.get_or_insert(row.address()));
            is_prologue &= !row.prologue_end();
            if row.end_sequence() {
                if is_living {
                    self.rows.entry(row.address() as u32).or_insert(None);
                }
                (start, is_prologue) = (None, true);
            } else if is_living {
                let file =
                    (row.file_index() as usize).checked_sub(1).and_then(|index| files.get(index));
                let column = if let ColumnType::Column(it) = row.column() {
                    Some(it.get() as u32)
                } else {
                    None
                };
                let described = file.zip(row.line()).map(|(&file, line)| Row {
                    file,
                    line: line.get() as u32,
                    column,
                    is_prologue,
                });
                self.rows.insert(row.address() as u32, described);
            }
        }
        Ok(files)
    }
}
