//! Writing reports, errors and events to the standard streams: as text, or as one JSON line each.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;

use anstyle::{AnsiColor, Style};
use hsx_support::text::printable;
use hsxdbg::{Error, Event, EventKind};
use serde_json::{Map, Value, json};

use crate::describe::event;
use crate::progress::ProgressLine;
use crate::report::{Report, Tone, json};
use crate::session::Console;

/// A JSON reply holds all that happened during its command. At this size the program is paused.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// Roughly what an event takes in a reply, beyond its text.
const EVENT_BYTES: usize = 200;

/// The `--json` form of an error.
pub fn error_line(error: &Error) -> String {
    json!({"status": "error", "error": error.message, "code": error.code}).to_string()
}

/// Writes one report to standard output.
pub fn print(report: Report, as_json: bool) -> io::Result<()> {
    let mut printer = Printer::new(as_json);
    printer.report(report);
    printer.failure.take().map_or(Ok(()), Err)
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Heading => Style::new().bold(),
        Tone::Current => AnsiColor::Green.on_default(),
        Tone::Alarm => AnsiColor::Red.on_default().bold(),
        Tone::Aside => AnsiColor::Cyan.on_default(),
    }
}

/// With its end.
pub(crate) fn styled(tone: Tone, line: &str) -> String {
    format!("{0}{1}{0:#}\n", style(tone), printable(line))
}

#[derive(Default)]
pub struct Printer {
    as_json: bool,
    /// For JSON: what has happened since the last reply.
    output: String,
    lists: Map<String, Value>,
    gathered_bytes: usize,
    /// The program's output has left a line open.
    is_mid_line: bool,
    progress: ProgressLine,
    /// Why standard output takes no more.
    pub failure: Option<io::Error>,
}

impl Printer {
    pub fn new(as_json: bool) -> Self {
        Self { as_json, ..Self::default() }
    }

    pub fn report(&mut self, mut report: Report) {
        if !self.as_json {
            return self.lines(report.lines);
        }
        if !self.output.is_empty() {
            report.fields.insert("output".into(), std::mem::take(&mut self.output).into());
        }
        report.fields.append(&mut self.lists);
        self.write_json(&json!({"status": "ok", "result": report.fields}).to_string());
    }

    pub fn error(&mut self, error: &Error) {
        if self.as_json {
            self.write_json(&error_line(error));
        } else {
            self.complain("error", AnsiColor::Red, &error.message);
        }
    }

    pub fn warning(&mut self, message: &str) {
        self.complain("warning", AnsiColor::Yellow, message);
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = (Tone, String)>) {
        let styled = |(tone, line): (Tone, String)| styled(tone, &line);
        let opening = if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" };
        self.write(
            &lines.into_iter().map(styled).fold(opening.to_owned(), |all, line| all + &line),
        );
    }

    fn complain(&mut self, label: &str, colour: AnsiColor, message: &str) {
        self.lines([]);
        let style = colour.on_default().bold();
        // There is nowhere left to report a failure to report.
        let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(message));
    }

    fn write_json(&mut self, line: &str) {
        self.gathered_bytes = 0;
        self.write(&(hsx_support::text::printable_json(line) + "\n"));
    }

    fn write(&mut self, text: &str) {
        self.progress.wipe();
        let mut stdout = anstream::stdout().lock();
        if self.failure.is_none() {
            self.failure = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).err();
        }
    }

    fn flow(&self) -> ControlFlow<()> {
        let is_full = self.failure.is_some() || self.gathered_bytes >= MAX_REPLY_BYTES;
        if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn program_output(&mut self, text: &str) {
        if self.as_json {
            self.gathered_bytes += text.len();
            self.output.push_str(text);
        } else {
            self.is_mid_line = !text.ends_with('\n');
            self.write(&printable(text));
        }
    }

    fn happening(&mut self, event: &Event, text: String) {
        if !self.as_json {
            return self.lines([(Tone::Aside, text)]);
        }
        self.gathered_bytes += EVENT_BYTES + text.len();
        let (list, item) = match &event.kind {
            EventKind::Log { .. } => ("log", json(text)),
            EventKind::Watch(seen) => ("changes", json(seen)),
            EventKind::TaskEnded { name, exit_code } => (
                "ended",
                json!({"pid": event.pid.unwrap_or(0), "name": name, "exit_code": exit_code}),
            ),
            EventKind::Stopped(stop) => ("stops", json(stop)),
            _ => ("notices", json(text)),
        };
        if let Value::Array(items) = self.lists.entry(list).or_insert(json!([])) {
            items.push(item);
        }
    }
}

impl Console for Printer {
    fn event(&mut self, event: Event) -> ControlFlow<()> {
        match (&event.kind, event::describe(&event)) {
            (_, Some(text)) => self.happening(&event, text),
            (EventKind::Stdout { text } | EventKind::Stderr { text }, _) => {
                self.program_output(text)
            }
            (EventKind::Warning { message }, _) => self.warning(message),
            (EventKind::Progress(progress), _) => self.progress.show(*progress),
            (EventKind::Delivery(warning), _) => self.warning(event::trouble(warning)),
            _ => {}
        }
        self.flow()
    }

    fn show(&mut self, lines: Vec<(Tone, String)>) -> ControlFlow<()> {
        self.lines(lines);
        self.flow()
    }

    fn note_typed_line(&mut self) {
        self.is_mid_line &= !io::stdin().is_terminal();
    }

    fn json_line(&mut self, object: &Value) -> ControlFlow<()> {
        self.write_json(&object.to_string());
        self.flow()
    }

    fn document(&mut self, mut document: Value) {
        document.sort_all_objects();
        self.write_json(&format!("{document:#}"));
    }
}
