//! Running a line, and the scripts that it leads to.

use std::ops::ControlFlow;
use std::path::Path;

use hsx_support::files;
use hsxdbg::{Error, ErrorCode};

use crate::args::invalid;
use crate::driver::Interpreter;
use crate::report::{Report, Sequel};
use crate::session::Console;

const MAX_DEPTH: usize = 16;
pub(crate) const MAX_LINE_BYTES: usize = 1 << 20;

/// Why no further line of a script runs.
pub enum Halt {
    /// It has been reported.
    Failed,
    Exit(Option<u8>),
}

/// Whoever is told how each command has gone.
pub trait Audience {
    fn console(&mut self) -> &mut dyn Console;

    fn succeeded(&mut self, report: Report) -> ControlFlow<Halt>;

    fn failed(&mut self, error: Error) -> Halt;
}

/// Joins lines that end in a backslash, and gives each command with the number of its first line.
pub(crate) fn commands_in(
    mut lines: impl Iterator<Item = String>,
) -> impl Iterator<Item = (usize, String)> {
    let mut number = 0;
    std::iter::from_fn(move || {
        let (first, mut command) = (number + 1, String::new());
        for line in lines.by_ref() {
            number += 1;
            match line.trim_end().strip_suffix('\\') {
                Some(start) if command.len() <= MAX_LINE_BYTES => command.extend([start, " "]),
                _ => return Some((first, command + &line)),
            }
        }
        (number >= first).then_some((first, command))
    })
}

pub struct Runner<'a> {
    interpreter: &'a mut dyn Interpreter,
    audience: &'a mut dyn Audience,
    depth: usize,
}

impl<'a> Runner<'a> {
    pub fn new(interpreter: &'a mut dyn Interpreter, audience: &'a mut dyn Audience) -> Self {
        Self { interpreter, audience, depth: 0 }
    }

    pub fn line(&mut self, line: &str) -> ControlFlow<Halt> {
        self.line_from(line, None)
    }

    pub fn script(&mut self, path: &Path) -> ControlFlow<Halt> {
        let text = match files::read_text(path) {
            Ok(_) if self.depth == MAX_DEPTH => {
                return self.fail(invalid(format!(
                    "{}: scripts are nested more than {MAX_DEPTH} deep",
                    path.display()
                )));
            }
            Ok(text) => text,
            Err(error) => return self.fail(ErrorCode::LoadFailed.because(error)),
        };
        self.depth += 1;
        let flow = commands_in(text.lines().map(str::to_owned))
            .try_for_each(|(number, line)| self.line_from(&line, Some((path, number))));
        self.depth -= 1;
        flow
    }

    fn fail(&mut self, error: Error) -> ControlFlow<Halt> {
        ControlFlow::Break(self.audience.failed(error))
    }

    /// `origin` is the file and line that an error should name.
    fn line_from(&mut self, line: &str, origin: Option<(&Path, usize)>) -> ControlFlow<Halt> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return ControlFlow::Continue(());
        }
        let outcome = if line.len() > MAX_LINE_BYTES {
            Err(invalid("the line is longer than 1 MiB"))
        } else {
            self.interpreter.execute(line, self.audience.console())
        };
        let mut report = match (outcome, origin) {
            (Ok(report), _) => report,
            (Err(error), Some((path, number))) => {
                return self
                    .fail(error.code.because(format!("{}:{number}: {error}", path.display())));
            }
            (Err(error), None) => return self.fail(error),
        };
        let sequel = std::mem::take(&mut report.sequel);
        self.audience.succeeded(report)?;
        match sequel {
            Sequel::Nothing => ControlFlow::Continue(()),
            Sequel::Quit(status) => ControlFlow::Break(Halt::Exit(status)),
            // A script names other scripts as seen from its own folder, if they are there.
            Sequel::Script(path) => {
                let beside = origin.and_then(|(script, _)| {
                    files::locate(files::folder_of(script), path.to_str()?)
                });
                self.script(&beside.unwrap_or(path))
            }
        }
    }
}
