//! The structured log: a ring for `dmesg`, and a sink for whoever runs the server.

use std::collections::VecDeque;
use std::rc::Rc;

use hsx_protocol::unix_time;
use hsx_protocol::v1::LogEntry;
use serde_json::{Map, Value};

const KEPT_ENTRIES: usize = 512;
/// Of a request that is kept whole.
const MAX_LINE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Every request.
    Debug,
    /// Sessions and tasks that come and go.
    Info,
    Warning,
    Error,
}

/// Gets the entries from a level up. It must not block.
pub struct LogSink {
    pub level: Level,
    pub write: Box<dyn Fn(LogEntry) + Send>,
}

impl LogSink {
    /// For a process without a journal, whose entries are not numbered.
    pub fn note(&self, level: Level, message: String) {
        if level >= self.level {
            let note = Note::new(level, message);
            (self.write)(Entry { seq: 0, ts: unix_time(), clock_steps: 0, note }.spelled_out());
        }
    }
}

/// An entry, in the form that costs least to make.
pub struct Note {
    level: Level,
    message: String,
    /// Its id and its number.
    session: Option<(Rc<str>, u64)>,
    /// The line of a request, which is empty if it was too long.
    request: Option<Vec<u8>>,
    details: Vec<(&'static str, Value)>,
}

impl Note {
    pub fn new(level: Level, message: impl Into<String>) -> Self {
        Self { level, message: message.into(), session: None, request: None, details: Vec::new() }
    }

    pub fn request(cmd: String, line: Vec<u8>) -> Self {
        let request = Some(if line.len() <= MAX_LINE_BYTES { line } else { Vec::new() });
        Self { request, ..Self::new(Level::Debug, cmd) }
    }

    pub fn by(self, session: Option<(Rc<str>, u64)>) -> Self {
        Self { session, ..self }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.details.push((key, value.into()));
        self
    }
}

struct Entry {
    seq: u64,
    ts: f64,
    clock_steps: u64,
    note: Note,
}

impl Entry {
    fn spelled_out(&self) -> LogEntry {
        let Self { seq, ts, clock_steps, ref note } = *self;
        let mut arguments: Option<Map<_, _>> =
            note.request.as_ref().and_then(|line| serde_json::from_slice(line).ok());
        arguments.iter_mut().for_each(|all| {
            all.retain(|key, _| !["cmd", "version", "session"].contains(&key.as_str()))
        });
        LogEntry {
            seq,
            ts,
            level: ["debug", "info", "warning", "error"][note.level as usize].into(),
            message: if note.request.is_some() {
                format!("request {}", note.message)
            } else {
                note.message.clone()
            },
            clock_steps,
            session_id: note.session.as_ref().map(|(id, _)| id.to_string()),
            session_number: note.session.as_ref().map(|(_, number)| *number),
            command: note.request.as_ref().map(|_| note.message.clone()),
            command_args: arguments,
            details: note
                .details
                .iter()
                .map(|(key, value)| (key.to_string(), value.clone()))
                .collect(),
        }
    }
}

pub struct Journal {
    entries: VecDeque<Entry>,
    last_seq: u64,
    sink: Option<LogSink>,
}

impl Journal {
    pub fn new(sink: Option<LogSink>) -> Self {
        Self { entries: VecDeque::new(), last_seq: 0, sink }
    }

    pub fn add(&mut self, note: Note, clock_steps: u64) {
        self.last_seq += 1;
        let entry = Entry { seq: self.last_seq, ts: unix_time(), clock_steps, note };
        if let Some(sink) = self.sink.as_ref().filter(|sink| entry.note.level >= sink.level) {
            (sink.write)(entry.spelled_out());
        }
        if self.entries.len() == KEPT_ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
    }

    /// `session` is an id or a number.
    pub fn read(&self, limit: Option<usize>, session: Option<&str>) -> Vec<LogEntry> {
        let is_wanted = |entry: &&Entry| {
            let by = entry.note.session.as_ref();
            session.is_none_or(|wanted| {
                by.is_some_and(|(id, number)| **id == *wanted || number.to_string() == wanted)
            })
        };
        let newest = self
            .entries
            .iter()
            .rev()
            .filter(is_wanted)
            .take(limit.filter(|&limit| limit > 0).unwrap_or(KEPT_ENTRIES));
        let mut entries: Vec<LogEntry> = newest.map(Entry::spelled_out).collect();
        entries.reverse();
        entries
    }

    /// Gives how many there were.
    pub fn clear(&mut self) -> usize {
        std::mem::take(&mut self.entries).len()
    }
}
