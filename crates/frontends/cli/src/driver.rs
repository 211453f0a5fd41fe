//! Feeding an interpreter its lines, from scripts, flags, a pipe or the prompt, and deciding the exit status.

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hsx_support::{files, text};
use hsxdbg::{Error, ErrorCode, Result};

use crate::args::invalid;
use crate::completion::Completion;
use crate::interrupt::Interrupt;
use crate::printer::Printer;
use crate::prompt::Prompt;
use crate::report::{Report, Sequel, Tone};
use crate::session::Console;

const MAX_SCRIPT_DEPTH: usize = 16;
const MAX_LINE_BYTES: usize = 1 << 20;

const FAILED: u8 = 1;
const DISCONNECTED: u8 = 2;

/// A command language.
pub trait Interpreter {
    fn prompt(&self) -> &'static str;

    #[doc(hidden)]
    fn interrupt(&self) -> Interrupt;

    /// What to say before the first command.
    fn begin(&mut self, console: &mut dyn Console, is_interactive: bool) -> Result<Report>;

    fn execute(&mut self, line: &str, console: &mut dyn Console) -> Result<Report>;

    /// `line` is the text up to the cursor.
    fn complete(&mut self, line: &str) -> Completion;

    /// What an empty line at the prompt does after this one.
    fn repetition(&self, _: &str) -> Option<String> {
        None
    }

    /// Whether a later command may find the engine again.
    fn can_reconnect(&self) -> bool;

    /// Leaves nothing behind in an executive.
    fn end(&mut self);
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// These run first, then `commands`. With neither, lines come from standard input.
    pub scripts: Vec<PathBuf>,
    pub commands: Vec<String>,
    pub json: bool,
    pub history: Option<PathBuf>,
    pub history_limit: usize,
}

impl Options {
    /// Whether standard input can be a program's while that runs, as no commands wait there.
    pub fn leaves_input_free(&self) -> bool {
        !self.scripts.is_empty() || !self.commands.is_empty() || io::stdin().is_terminal()
    }

    /// Whether its lines will come from somebody at a terminal.
    pub fn is_interactive(&self) -> bool {
        self.scripts.is_empty() && self.commands.is_empty() && io::stdin().is_terminal()
    }
}

/// Why no further line of a script runs.
enum Halt {
    /// It has been reported.
    Failed,
    Exit(Option<u8>),
}

struct Driver {
    session: Rc<RefCell<dyn Interpreter>>,
    printer: Printer,
    is_interactive: bool,
    has_failed: bool,
    script_depth: usize,
}

/// Gives the exit status.
pub fn run(interpreter: impl Interpreter + 'static, options: &Options) -> u8 {
    let is_batch = !options.scripts.is_empty() || !options.commands.is_empty();
    let is_interactive = options.is_interactive();
    interpreter.interrupt().listen(is_interactive);
    let (session, printer) = (Rc::new(RefCell::new(interpreter)), Printer::new(options.json));
    let mut driver =
        Driver { session, printer, is_interactive, has_failed: false, script_depth: 0 };

    let mut drive = || {
        driver.begin(!options.json)?;
        options.scripts.iter().try_for_each(|script| driver.script(script))?;
        options.commands.iter().try_for_each(|command| driver.line(command, None))?;
        match (is_batch, is_interactive) {
            (true, _) => ControlFlow::Continue(()),
            (_, true) => driver.prompt(options),
            _ => driver.pipe(),
        }
    };
    let flow = drive();
    driver.session.borrow_mut().end();
    match flow {
        ControlFlow::Break(Halt::Exit(Some(status))) => status,
        // A mistake at the prompt has been seen by the one who made it.
        _ => u8::from(driver.has_failed && !is_interactive) * FAILED,
    }
}

/// Joins lines that end in a backslash, and gives each command with the number of its first line.
fn commands_in(mut lines: impl Iterator<Item = String>) -> impl Iterator<Item = (usize, String)> {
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

impl Driver {
    fn begin(&mut self, is_shown: bool) -> ControlFlow<Halt> {
        if self.is_interactive && is_shown {
            let hint = "Type 'help' for the commands. Tab completes, Ctrl+C interrupts.";
            self.printer.lines([(Tone::Aside, hint.to_owned())]);
        }
        let begun = self.session.borrow_mut().begin(&mut self.printer, self.is_interactive);
        match begun
            .map(|report| self.printer.lines(report.lines.into_iter().filter(|_| is_shown)))
            .map_err(|error| self.fail(error))
        {
            Err(ControlFlow::Break(Halt::Failed)) if self.is_interactive => {
                ControlFlow::Continue(())
            }
            outcome => outcome.map_or_else(|flow| flow, ControlFlow::Continue),
        }
    }

    fn fail(&mut self, error: Error) -> ControlFlow<Halt> {
        self.printer.error(&error);
        self.has_failed = true;
        let is_lost = matches!(
            error.code,
            ErrorCode::Disconnected | ErrorCode::Timeout | ErrorCode::Uncertain
        );
        let tries_again = self.is_interactive && self.session.borrow().can_reconnect();
        ControlFlow::Break(if is_lost && !tries_again {
            Halt::Exit(Some(DISCONNECTED))
        } else {
            Halt::Failed
        })
    }

    /// `origin` is the file and line that an error should name.
    fn line(&mut self, line: &str, origin: Option<(&Path, usize)>) -> ControlFlow<Halt> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return ControlFlow::Continue(());
        }
        let outcome = if line.len() > MAX_LINE_BYTES {
            Err(invalid("the line is longer than 1 MiB"))
        } else {
            self.session.borrow_mut().execute(line, &mut self.printer)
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
        self.printer.report(report);
        match (self.printer.failure.take(), sequel) {
            (Some(error), _) if error.kind() == io::ErrorKind::BrokenPipe => {
                ControlFlow::Break(Halt::Exit(None))
            }
            (Some(error), _) => {
                self.printer.warning(&format!("cannot write the output: {error}"));
                ControlFlow::Break(Halt::Exit(Some(FAILED)))
            }
            (_, Sequel::Nothing) => ControlFlow::Continue(()),
            (_, Sequel::Quit(status)) => ControlFlow::Break(Halt::Exit(status)),
            // A script names other scripts as seen from its own folder, if they are there.
            (_, Sequel::Script(path)) => {
                let beside = origin.and_then(|(script, _)| {
                    files::locate(files::folder_of(script), path.to_str()?)
                });
                self.script(&beside.unwrap_or(path))
            }
        }
    }

    fn script(&mut self, path: &Path) -> ControlFlow<Halt> {
        let text = match files::read_text(path) {
            Ok(_) if self.script_depth == MAX_SCRIPT_DEPTH => {
                return self.fail(invalid(format!(
                    "{}: scripts are nested more than {MAX_SCRIPT_DEPTH} deep",
                    path.display()
                )));
            }
            Ok(text) => text,
            Err(error) => return self.fail(ErrorCode::LoadFailed.because(error)),
        };
        self.script_depth += 1;
        let flow = commands_in(text.lines().map(str::to_owned))
            .try_for_each(|(number, line)| self.line(&line, Some((path, number))));
        self.script_depth -= 1;
        flow
    }

    /// Whoever is at the other end reads each reply, and may want to go on after an error.
    fn converse(&mut self, line: &str) -> ControlFlow<Halt> {
        match self.line(line, None) {
            ControlFlow::Break(Halt::Failed) => ControlFlow::Continue(()),
            flow => flow,
        }
    }

    fn pipe(&mut self) -> ControlFlow<Halt> {
        let mut stdin = io::stdin().lock();
        let lines = std::iter::from_fn(|| {
            let mut bytes = Vec::new();
            stdin
                .by_ref()
                .take(MAX_LINE_BYTES as u64 + 1)
                .read_until(b'\n', &mut bytes)
                .ok()
                .filter(|&length| length > 0)?;
            Some(text::decode(&bytes))
        });
        for (_, line) in commands_in(lines) {
            // The rest of an endless line must not be taken for commands.
            if line.len() > MAX_LINE_BYTES {
                self.fail(invalid("the line is longer than 1 MiB"))
            } else {
                self.converse(&line)
            }?;
        }
        ControlFlow::Continue(())
    }

    fn prompt(&mut self, options: &Options) -> ControlFlow<Halt> {
        let mut prompt = match Prompt::new(self.session.clone(), options) {
            Ok(prompt) => prompt,
            Err(error) => {
                let _ = self
                    .fail(ErrorCode::Refused.because(format!("cannot use the terminal: {error}")));
                return ControlFlow::Break(Halt::Exit(Some(FAILED)));
            }
        };
        let mut repetition = None;
        while let Some(typed) = prompt.read() {
            if let Some(trouble) = prompt.remember(&typed) {
                self.printer.warning(&trouble);
            }
            let typed =
                if typed.trim().is_empty() { repetition.take().unwrap_or_default() } else { typed };
            repetition = self.session.borrow().repetition(&typed);
            // Pasted text arrives as several lines at once.
            commands_in(typed.lines().map(str::to_owned))
                .try_for_each(|(_, line)| self.converse(&line))?;
        }
        ControlFlow::Continue(())
    }
}
