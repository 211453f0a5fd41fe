//! Line editing at a terminal: history, search, completion and continued lines.

use std::cell::RefCell;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Editor, ExternalPrinter};

use crate::driver::{Interpreter, Options};
use crate::printer::styled;
use crate::report::Tone;

pub struct Prompt {
    editor: Editor<Helper, FileHistory>,
    text: &'static str,
    history: Option<PathBuf>,
}

impl Prompt {
    pub fn new(
        session: Rc<RefCell<dyn Interpreter>>,
        options: &Options,
    ) -> rustyline::Result<Self> {
        let config = Config::builder()
            .max_history_size(options.history_limit)?
            .completion_type(CompletionType::List);
        let mut editor = Editor::with_config(config.build())?;
        let text = session.borrow().prompt();
        if let Some(announcements) = session.borrow_mut().announcements() {
            let mut printer = editor.create_external_printer().ok();
            let has_colour =
                anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
            std::thread::spawn(move || {
                for (tone, line) in announcements {
                    let line = styled(if has_colour { tone } else { Tone::Plain }, &line);
                    // A terminal that cannot edit lines takes them as they come.
                    let _ = match &mut printer {
                        Some(printer) => printer.print(line).ok(),
                        None => std::io::stdout().write_all(line.as_bytes()).ok(),
                    };
                }
            });
        }
        editor.set_helper(Some(Helper { session }));
        let history = options.history.clone().filter(|_| options.history_limit > 0);
        if let Some(path) = &history {
            // Usually there is none yet. Trouble with the file shows when it is written.
            let _ = editor.load_history(path);
        }
        Ok(Self { editor, text, history })
    }

    /// `None` at the end of input.
    pub fn read(&mut self) -> Option<String> {
        loop {
            match self.editor.readline(self.text) {
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error))
                    if error.kind() == std::io::ErrorKind::InvalidData => {}
                outcome => return outcome.ok(),
            }
        }
    }

    /// Saves the line at once, so that a killed debugger loses none. Says once if it cannot.
    pub fn remember(&mut self, line: &str) -> Option<String> {
        self.editor.add_history_entry(line.trim()).ok().filter(|&is_new| is_new)?;
        crate::typed_lines::keep(&mut self.history, |path| self.editor.append_history(path))
    }
}

struct Helper {
    session: Rc<RefCell<dyn Interpreter>>,
}

impl Completer for Helper {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let line = &line[..cursor];
        Ok(self.session.borrow_mut().complete(line).resolve(line))
    }
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let goes_on = context.input().ends_with('\\');
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Helper {}

impl rustyline::Helper for Helper {}
