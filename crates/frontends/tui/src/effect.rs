//! What a panel wants done about a key.

use hsx_cli::Report;
use hsxdbg::Place;

use crate::desk::Job;
use crate::panels::Kind;

pub enum Effect {
    /// The panel has seen to it.
    Nothing,
    Run(Job),
    Ask(Question),
    /// Asks for a yes first.
    Confirm(String, Box<Effect>),
    Reveal(Spot),
    Say(String),
    Refuse(String),
    Copy(String),
}

impl From<Job> for Effect {
    fn from(job: Job) -> Self {
        Self::Run(job)
    }
}

impl From<Question> for Effect {
    fn from(question: Question) -> Self {
        Self::Ask(question)
    }
}

/// Somewhere for a panel to go.
#[derive(Clone, Debug, PartialEq)]
pub enum Spot {
    Line {
        file: String,
        line: u32,
    },
    Code(u32),
    Data(u32),
    /// Of the table or array at the cursor.
    Element(usize),
    /// The next match in this panel.
    Text(Kind, String),
    /// The line of the log with this number.
    Logged(usize),
}

impl Spot {
    /// Its line, or else its instruction.
    pub fn of(place: &Place) -> Option<Self> {
        let file = place.path.as_ref().or(place.file.as_ref());
        let line = file.zip(place.line).map(|(file, line)| Self::Line { file: file.clone(), line });
        line.or(place.address.map(Self::Code))
    }

    pub fn panel(&self) -> Kind {
        match self {
            Self::Line { .. } => Kind::Source,
            Self::Code(_) => Kind::Disassembly,
            Self::Data(_) => Kind::Memory,
            Self::Element(_) => Kind::Variables,
            Self::Text(kind, _) => *kind,
            Self::Logged(_) => Kind::Log,
        }
    }
}

/// What comes of a job.
pub enum Outcome {
    Report(Report),
    Spot(Spot),
    Copy(String),
}

impl Outcome {
    pub fn saying(text: impl Into<String>) -> Self {
        Self::Report(Report::default().line(text))
    }
}

/// A line that the user is asked for.
pub struct Question {
    pub label: String,
    /// What the line starts as.
    pub text: String,
    pub purpose: Purpose,
    pub then: Box<dyn FnOnce(String) -> Effect>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Other,
    Command,
    /// Tab completes it like the arguments of this command.
    ArgumentOf(&'static str),
    /// The same, and it may be empty.
    OptionalArgumentOf(&'static str),
    /// It may be empty, and Ctrl+D ends the input.
    ProgramInput,
}

impl Question {
    pub fn new<E: Into<Effect>>(
        label: impl Into<String>,
        then: impl FnOnce(String) -> E + 'static,
    ) -> Self {
        let then = Box::new(|answer| then(answer).into());
        Self { label: label.into(), text: String::new(), purpose: Purpose::Other, then }
    }

    /// For the arguments of a command.
    pub fn for_command(label: impl Into<String>, command: &'static str) -> Self {
        Self::new(label, move |rest| Job::command(format!("{command} {rest}")))
            .completing_as(command)
    }

    pub fn starting_as(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    pub fn completing_as(self, command: &'static str) -> Self {
        Self { purpose: Purpose::ArgumentOf(command), ..self }
    }
}
