//! What a command has to say, for people and for programs.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Heading,
    /// The line, frame or task that the user is at.
    Current,
    Alarm,
    Aside,
}

/// What should follow a command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Sequel {
    #[default]
    Nothing,
    Quit(Option<u8>),
    Script(PathBuf),
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The `result` of a JSON reply.
    pub fields: Map<String, Value>,
    /// They hold the program's text as it is; whoever shows them makes it safe.
    pub lines: Vec<(Tone, String)>,
    /// The cells of some of those lines, for a front end that draws tables itself.
    pub tables: Vec<Table>,
    pub sequel: Sequel,
    /// It has shown all that it had to show as it went, so not even JSON follows.
    pub is_silent: bool,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub lines: std::ops::Range<usize>,
    pub rows: Vec<(Tone, Vec<String>)>,
}

pub fn json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("every map has string keys")
}

impl Report {
    /// With the fields of a struct or JSON object.
    pub fn of(object: impl Serialize) -> Self {
        let Value::Object(fields) = json(object) else { return Self::default() };
        Self { fields, ..Self::default() }
    }

    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::default() }
    }

    /// With another's fields and lines after its own.
    pub fn and(mut self, other: Self) -> Self {
        self.fields.extend(other.fields);
        let shift = self.lines.len();
        self.tables.extend(other.tables.into_iter().map(|Table { lines, rows }| Table {
            lines: lines.start + shift..lines.end + shift,
            rows,
        }));
        self.lines(other.lines)
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.fields.insert(key.to_owned(), json(value));
        self
    }

    pub fn line(self, text: impl Into<String>) -> Self {
        self.lines([(Tone::Plain, text.into())])
    }

    pub fn lines(mut self, lines: impl IntoIterator<Item = (Tone, String)>) -> Self {
        self.lines.extend(lines);
        self
    }

    /// Adds an aside, which JSON has as `note`.
    pub fn noting(self, note: Option<String>) -> Self {
        let Some(note) = note else { return self };
        self.with("note", &note).lines([(Tone::Aside, note)])
    }

    /// Says `text` if there is nothing else to say.
    pub fn or_line(self, text: &str) -> Self {
        if self.lines.is_empty() { self.line(text) } else { self }
    }

    /// Adds rows in aligned columns, under any headings. Without rows it adds nothing.
    pub fn table<const N: usize>(
        mut self,
        headings: Option<[&str; N]>,
        rows: impl IntoIterator<Item = (Tone, [String; N])>,
    ) -> Self {
        let mut rows: Vec<_> = rows.into_iter().collect();
        if let Some(headings) = headings.filter(|_| !rows.is_empty()) {
            rows.insert(0, (Tone::Heading, headings.map(str::to_owned)));
        }
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|(_, row)| row[column].width()).max().unwrap_or(0)
        });
        let (start, cells) =
            (self.lines.len(), rows.iter().map(|(tone, row)| (*tone, row.to_vec())));
        self.tables.extend(
            (!rows.is_empty())
                .then(|| Table { lines: start..start + rows.len(), rows: cells.collect() }),
        );
        self.lines(rows.into_iter().map(|(tone, row)| {
            let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
            let padded: String = cells
                .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()))
                .collect();
            (tone, padded.trim_end().to_owned())
        }))
    }
}
