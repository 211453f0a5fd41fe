//! Editing the line that a question asks for.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use hsx_cli::TypedLines;
use hsx_support::text::printable;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::own_commands::OWN_COMMANDS;
use crate::config::Role;
use crate::effect::{Purpose, Question};
use crate::widgets::{Canvas, Line};

const MAX_CHARACTERS: usize = 4000;

/// What a key has led to.
pub enum Typed {
    More,
    /// This command line, up to the cursor, wants completing.
    Complete(String),
    Answered,
    Cancelled,
    Interrupted,
    EndOfInput,
}

pub struct Prompt {
    question: Question,
    input: Input,
    /// The first key replaces the text that it started with, unless it moves or deletes.
    is_selected: bool,
    /// What had been typed when the user went into the history, and how many matches back they are.
    recalled: Option<(String, usize)>,
    pub candidates: Vec<String>,
}

/// A line holds nothing that would have to be spelled out.
fn harmless(text: &str) -> String {
    printable(text)
        .chars()
        .take(MAX_CHARACTERS)
        .map(|it| if it.is_control() { ' ' } else { it })
        .collect()
}

impl Prompt {
    pub fn new(question: Question) -> Self {
        let input = Input::new(harmless(&question.text));
        Self {
            is_selected: !question.text.is_empty(),
            question,
            input,
            recalled: None,
            candidates: Vec::new(),
        }
    }

    pub fn purpose(&self) -> Purpose {
        self.question.purpose
    }

    pub fn is_unused_for(&self, purpose: Purpose) -> bool {
        self.purpose() == purpose && self.input.value().is_empty()
    }

    pub fn finish(self) -> (String, Question) {
        (self.input.value().to_owned(), self.question)
    }

    fn around_cursor(&self) -> (&str, &str) {
        let text = self.input.value();
        text.split_at(text.char_indices().nth(self.input.cursor()).map_or(text.len(), |(at, _)| at))
    }

    /// As a command line.
    fn to_complete(&self) -> Option<String> {
        match self.purpose() {
            Purpose::Command => Some(self.around_cursor().0.to_owned()),
            Purpose::ArgumentOf(command) | Purpose::OptionalArgumentOf(command) => {
                Some(format!("{command} {}", self.around_cursor().0))
            }
            _ => None,
        }
    }

    /// Puts `text` in place of so many bytes before the cursor.
    fn replace(&mut self, bytes: usize, text: &str) {
        let (before, after) = self.around_cursor();
        let before = harmless(&[&before[..before.len().saturating_sub(bytes)], text].concat());
        self.input = Input::new(format!("{before}{after}")).with_cursor(before.chars().count());
    }

    pub fn handle(&mut self, event: &Event, history: &TypedLines) -> Typed {
        self.candidates.clear();
        let is_typing = matches!(event, Event::Paste(_))
            || matches!(
                tui_input::backend::crossterm::to_input_request(event),
                Some(InputRequest::InsertChar(_))
            );
        if std::mem::take(&mut self.is_selected) && is_typing {
            self.input.reset();
        }
        let recalled = self.recalled.take();
        match event {
            Event::Paste(text) => self.replace(
                0,
                text.trim_end_matches(['\r', '\n'])
                    .replace("\r\n", " ")
                    .replace('\r', " ")
                    .as_str(),
            ),
            Event::Key(KeyEvent { code, modifiers, .. }) => {
                match (code, modifiers.contains(KeyModifiers::CONTROL)) {
                    (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Typed::Answered,
                    (KeyCode::Esc, _) => return Typed::Cancelled,
                    (KeyCode::Backspace, _) if self.is_unused_for(Purpose::Command) => {
                        return Typed::Cancelled;
                    }
                    (KeyCode::Char('c'), true) => return Typed::Interrupted,
                    (KeyCode::Char('d'), true) if self.is_unused_for(Purpose::ProgramInput) => {
                        return Typed::EndOfInput;
                    }
                    (KeyCode::Tab, _) => {
                        return self.to_complete().map_or(Typed::More, Typed::Complete);
                    }
                    (KeyCode::Up | KeyCode::Down, _) if self.purpose() == Purpose::Command => {
                        self.recall(recalled, *code == KeyCode::Up, history)
                    }
                    _ if is_typing && self.input.value().len() >= MAX_CHARACTERS => {}
                    _ => _ = self.input.handle_event(event),
                }
            }
            _ => {}
        }
        Typed::More
    }

    /// Among the earlier lines that start with what has been typed.
    fn recall(
        &mut self,
        recalled: Option<(String, usize)>,
        is_earlier: bool,
        history: &TypedLines,
    ) {
        let (start, depth) = recalled.unwrap_or_else(|| (self.input.value().to_owned(), 0));
        let lines = Vec::from_iter(
            [&start]
                .into_iter()
                .chain(history.iter().rev().filter(|line| line.starts_with(&start))),
        );
        let depth =
            if is_earlier { (depth + 1).min(lines.len() - 1) } else { depth.saturating_sub(1) };
        self.input = Input::new(harmless(lines[depth]));
        self.recalled = Some((start, depth));
    }

    /// With all that the words have in common, unless the user has typed on since `line`.
    pub fn complete(&mut self, line: &str, start: usize, mut words: Vec<String>) {
        if self.to_complete().as_deref() != Some(line) {
            return;
        }
        let own = OWN_COMMANDS.iter().map(|(name, ..)| name.to_string());
        words.extend(own.filter(|name| start == 0 && name.starts_with(line)));
        let Some(first) = words.first() else { return };
        let common = first.char_indices().find(|&(at, it)| {
            !words.iter().all(|word| word.starts_with(&first[..at + it.len_utf8()]))
        });
        let common = &first[..common.map_or(first.len(), |(at, _)| at)];
        if common.len() >= line.len() - start {
            let blank = if words.len() == 1 && start == 0 { " " } else { "" };
            self.replace(line.len() - start, &format!("{common}{blank}"));
        }
        if words.len() > 1 {
            self.candidates = words;
        }
    }

    /// Gives the cursor's column.
    pub fn draw(&self, canvas: &mut Canvas) -> usize {
        let label = Line::of(
            Role::Key,
            format!(
                "{}:{}",
                self.question.label,
                if self.question.label.is_empty() { "" } else { " " }
            ),
        );
        let x = label.width().min(canvas.width() * 2 / 3);
        canvas.part(0, 0, x, 1).put(0, 0, &label);
        let cursor = Line::plain(self.around_cursor().0).width();
        let hidden = (cursor + 2).saturating_sub(canvas.width() - x).min(cursor);
        let role = if self.is_selected { Role::Cursor } else { Role::Plain };
        canvas.put(x, 0, &Line::of(role, self.input.value()).past_column(hidden));
        x + cursor - hidden
    }
}
