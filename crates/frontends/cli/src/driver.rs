//! Feeding an interpreter its lines, from scripts, flags, a pipe or the prompt, and deciding the exit status.

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::Receiver;

use hsx_support::text;
use hsxdbg::{Error, ErrorCode, Result};

use crate::args::invalid;
use crate::completion::Completion;
use crate::interrupt::Interrupt;
use crate::printer::Printer;
use crate::prompt::Prompt;
use crate::report::{Report, Sequel, Tone};
use crate::script::{Audience, Halt, MAX_LINE_BYTES, Runner, commands_in};
use crate::session::Console;

const FAILED: u8 = 1;
const DISCONNECTED: u8 = 2;

/// A command language.
pub trait Interpreter {
    fn prompt(&self) -> &'static str;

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

    /// Lines that come unasked, and are shown at once, even while a prompt waits.
    fn announcements(&mut self) -> Option<Receiver<(Tone, String)>> {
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
    fn is_batch(&self) -> bool {
        !self.scripts.is_empty() || !self.commands.is_empty()
    }

    /// Whether standard input can be a program's while that runs, as no commands wait there.
    pub fn leaves_input_free(&self) -> bool {
        self.is_batch() || io::stdin().is_terminal()
    }

    /// Whether its lines will come from somebody at a terminal.
    pub fn is_interactive(&self) -> bool {
        !self.is_batch() && io::stdin().is_terminal()
    }
}

/// Prints how commands have gone, and keeps what decides the exit status.
struct Outcomes {
    printer: Printer,
    /// Whether a lost connection is no reason to end.
    tries_again: bool,
    has_failed: bool,
}

struct Driver {
    session: Rc<RefCell<dyn Interpreter>>,
    outcomes: Outcomes,
    is_interactive: bool,
}

/// Gives the exit status.
pub fn run(interpreter: impl Interpreter + 'static, options: &Options) -> u8 {
    let is_interactive = options.is_interactive();
    interpreter.interrupt().listen(is_interactive);
    let outcomes = Outcomes {
        printer: Printer::new(options.json),
        tries_again: is_interactive && interpreter.can_reconnect(),
        has_failed: false,
    };
    let mut driver =
        Driver { session: Rc::new(RefCell::new(interpreter)), outcomes, is_interactive };

    let mut drive = || {
        driver.begin(!options.json)?;
        options.scripts.iter().try_for_each(|script| driver.run(|runner| runner.script(script)))?;
        options
            .commands
            .iter()
            .try_for_each(|command| driver.run(|runner| runner.line(command)))?;
        match (options.is_batch(), is_interactive) {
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
        _ => u8::from(driver.outcomes.has_failed && !is_interactive) * FAILED,
    }
}

/// For a command that is not a line of text. Gives the exit status.
pub fn run_once(as_json: bool, command: impl FnOnce(&mut dyn Console) -> Result<Report>) -> u8 {
    let mut outcomes =
        Outcomes { printer: Printer::new(as_json), tries_again: false, has_failed: false };
    let halt = match command(&mut outcomes.printer) {
        Ok(Report { sequel: Sequel::Quit(status), .. }) => Some(Halt::Exit(status)),
        Ok(report) => outcomes.succeeded(report).break_value(),
        Err(error) => Some(outcomes.failed(error)),
    };
    match halt {
        Some(Halt::Exit(Some(status))) => status,
        _ => u8::from(outcomes.has_failed) * FAILED,
    }
}

impl Audience for Outcomes {
    fn console(&mut self) -> &mut dyn Console {
        &mut self.printer
    }

    fn succeeded(&mut self, report: Report) -> ControlFlow<Halt> {
        self.printer.report(report);
        match self.printer.failure.take() {
            None => ControlFlow::Continue(()),
            Some(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                ControlFlow::Break(Halt::Exit(None))
            }
            Some(error) => {
                self.printer.warning(&format!("cannot write the output: {error}"));
                ControlFlow::Break(Halt::Exit(Some(FAILED)))
            }
        }
    }

    fn failed(&mut self, error: Error) -> Halt {
        self.printer.error(&error);
        self.has_failed = true;
        let is_lost = matches!(
            error.code,
            ErrorCode::Disconnected | ErrorCode::Timeout | ErrorCode::Uncertain
        );
        if is_lost && !self.tries_again { Halt::Exit(Some(DISCONNECTED)) } else { Halt::Failed }
    }
}

impl Driver {
    fn begin(&mut self, is_shown: bool) -> ControlFlow<Halt> {
        let printer = &mut self.outcomes.printer;
        if self.is_interactive && is_shown {
            let hint = "Type 'help' for the commands. Tab completes, Ctrl+C interrupts.";
            printer.lines([(Tone::Aside, hint.to_owned())]);
        }
        let begun = self.session.borrow_mut().begin(printer, self.is_interactive);
        match begun
            .map(|report| printer.lines(report.lines.into_iter().filter(|_| is_shown)))
            .map_err(|error| self.outcomes.failed(error))
        {
            Err(Halt::Failed) if self.is_interactive => ControlFlow::Continue(()),
            outcome => outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue),
        }
    }

    fn run(&mut self, act: impl FnOnce(&mut Runner) -> ControlFlow<Halt>) -> ControlFlow<Halt> {
        act(&mut Runner::new(&mut *self.session.borrow_mut(), &mut self.outcomes))
    }

    /// Whoever is at the other end reads each reply, and may want to go on after an error.
    fn converse(&mut self, line: &str) -> ControlFlow<Halt> {
        match self.run(|runner| runner.line(line)) {
            ControlFlow::Break(Halt::Failed) => ControlFlow::Continue(()),
            flow => flow,
        }
    }

    fn pipe(&mut self) -> ControlFlow<Halt> {
        if let Some(announcements) = self.session.borrow_mut().announcements() {
            std::thread::spawn(move || {
                announcements
                    .iter()
                    .for_each(|(_, line)| _ = writeln!(io::stderr(), "{}", text::printable(&line)))
            });
        }
        let mut stdin = io::stdin().lock();
        let lines = std::iter::from_fn(|| {
            let mut bytes = Vec::new();
            stdin
                .by_ref()
                .take((MAX_LINE_BYTES + "\r\n".len() + 1) as u64)
                .read_until(b'\n', &mut bytes)
                .ok()
                .filter(|&length| length > 0)?;
            Some(text::decode(&bytes))
        });
        for (_, line) in commands_in(lines) {
            // The rest of an endless line must not be taken for commands.
            if line.lines().any(|text| text.len() > MAX_LINE_BYTES) {
                ControlFlow::Break(self.outcomes.failed(invalid("the line is longer than 1 MiB")))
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
                self.outcomes.failed(
                    ErrorCode::Refused.because(format!("cannot use the terminal: {error}")),
                );
                return ControlFlow::Break(Halt::Exit(Some(FAILED)));
            }
        };
        let mut repetition = None;
        while let Some(typed) = prompt.read() {
            if let Some(trouble) = prompt.remember(&typed) {
                self.outcomes.printer.warning(&trouble);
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
