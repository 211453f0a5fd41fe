//! Commands' reports as a cell's output. Tables are HTML too.

use std::ops::ControlFlow;

use hsx_cli::{Audience, Console, Halt, Report, Tone, describe_event};
use hsx_jupyter::plain::{Bundle, Speaker};
use hsx_jupyter::{Cells, Failure, Stream};
use hsx_support::text::printable;
use hsxdbg::{Error, Event, EventKind};
use serde_json::{Value, json};

/// How the prompt's account of a fault begins. It names such a failure better than its code does.
pub const FAULT: &str = "Fault";

pub struct Page {
    speaker: Speaker,
    cells: Cells,
    /// Each cell's file, without its folder, and the name that the user knows it by.
    names: Vec<(String, String)>,
    /// The last command's. It is the cell's result, unless something follows.
    held: Option<Bundle>,
    pub failure: Option<Error>,
    /// The kernel gives a command of its own, of which only output and warnings are shown.
    pub is_quiet: bool,
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The lines that are no part of a table keep their columns.
fn html(report: &Report) -> String {
    let (mut html, mut next) = (String::new(), 0);
    let prose = |lines: &[(Tone, String)]| match lines {
        [] => String::new(),
        _ => format!(
            "<pre>{}</pre>",
            Vec::from_iter(lines.iter().map(|(_, line)| escaped(line))).join("\n")
        ),
    };
    for table in &report.tables {
        html += &prose(&report.lines[next..table.lines.start]);
        // Mathematics must not be sought in a program's text.
        html += "<table class=\"mathjax_ignore\" style=\"font-family: monospace\">";
        for (tone, row) in &table.rows {
            let (tag, weight) = (
                if *tone == Tone::Heading { "th" } else { "td" },
                if *tone == Tone::Current { "; font-weight: bold" } else { "" },
            );
            let cells = row.iter().map(|cell| {
                format!(
                    "<{tag} style=\"text-align: left{weight}\">{}</{tag}>",
                    escaped(cell.trim())
                )
            });
            html += &format!("<tr>{}</tr>", String::from_iter(cells));
        }
        (html, next) = (html + "</table>", table.lines.end);
    }
    html + &prose(&report.lines[next..])
}

impl Page {
    pub fn new(speaker: Speaker, cells: Cells) -> Self {
        Self { speaker, cells, names: Vec::new(), held: None, failure: None, is_quiet: false }
    }

    pub fn note_cell(&mut self, path: &str, count: u64) {
        self.names.insert(0, (path[self.cells.prefix().len()..].into(), format!("In[{count}]")));
    }

    fn with_counts(&self, text: &str) -> String {
        if !text.contains(self.cells.suffix) {
            return text.into();
        }
        let text = text.replace(&self.cells.prefix(), "");
        self.names.iter().fold(text, |text, (file, name)| text.replace(file, name))
    }

    /// So that `break In[3]:5` works.
    pub fn with_files(&self, text: &str) -> String {
        self.names.iter().fold(text.into(), |text, (file, name)| text.replace(name, file))
    }

    pub fn explain(&self, error: &Error) -> Failure {
        let (text, code) = (self.with_counts(&error.message), json!(error.code));
        let mut lines = text.lines().map(str::to_owned);
        let message = lines.next().unwrap_or_default();
        let (name, message) = match message.split_once(": ") {
            Some((FAULT, rest)) => (FAULT, rest),
            _ => (code.as_str().unwrap_or("error"), message.trim_start_matches("error: ")),
        };
        Failure { details: lines.collect(), ..Failure::new(name, message) }
    }

    pub fn display(&self, data: Bundle) {
        self.speaker
            .publish("display_data", &json!({"data": data, "metadata": {}, "transient": {}}));
    }

    pub fn take_result(&mut self) -> Option<Bundle> {
        self.held.take()
    }

    fn hold(&mut self, data: Option<Bundle>) {
        std::mem::replace(&mut self.held, data)
            .into_iter()
            .for_each(|earlier| self.display(earlier));
    }

    pub fn say(&mut self, text: &str) {
        self.hold(Some(json!({"text/plain": text})));
    }

    fn write(&mut self, stream: Stream, text: String) -> ControlFlow<()> {
        self.hold(None);
        self.speaker.write(stream, text);
        ControlFlow::Continue(())
    }

    fn write_line(&mut self, stream: Stream, line: &str) -> ControlFlow<()> {
        self.write(stream, format!("{}\n", printable(&self.with_counts(line))))
    }
}

impl Console for Page {
    fn event(&mut self, event: Event) -> ControlFlow<()> {
        match (describe_event(&event), event.kind) {
            (_, EventKind::Stdout { text }) => self.write(Stream::Stdout, text),
            (_, EventKind::Stderr { text }) => self.write(Stream::Stderr, text),
            (_, EventKind::Warning { message }) => {
                self.write_line(Stream::Stderr, &format!("warning: {message}"))
            }
            (Some(line), _) if !self.is_quiet => self.write_line(Stream::Stdout, &line),
            _ => ControlFlow::Continue(()),
        }
    }

    fn show(&mut self, lines: Vec<(Tone, String)>) -> ControlFlow<()> {
        lines.iter().try_for_each(|(_, line)| self.write_line(Stream::Stdout, line))
    }

    fn json_line(&mut self, object: &Value) -> ControlFlow<()> {
        self.write_line(Stream::Stdout, &object.to_string())
    }

    fn document(&mut self, document: Value) {
        let _ = self.json_line(&document);
    }
}

impl Audience for Page {
    fn console(&mut self) -> &mut dyn Console {
        self
    }

    fn succeeded(&mut self, report: Report) -> ControlFlow<Halt> {
        let lines = Vec::from_iter(report.lines.iter().map(|(_, line)| printable(line)));
        let mut data = json!({"text/plain": self.with_counts(&lines.join("\n"))});
        if !report.tables.is_empty() {
            data["text/html"] = self.with_counts(&html(&report)).into();
        }
        if !lines.is_empty() {
            self.hold(Some(data));
        }
        ControlFlow::Continue(())
    }

    fn failed(&mut self, error: Error) -> Halt {
        self.failure = Some(error);
        Halt::Failed
    }
}
