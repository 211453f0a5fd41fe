//! What commands have in common: reading places and expressions.

use std::ops::ControlFlow;

use hsxdbg::{
    Client, ErrorCode, Event, EventKind, Format, Location, Pid, Progress, Result, Variable,
};

use crate::args::{invalid, number, without_quotes};
use crate::session::{Console, Session};

/// What a command works with.
pub(crate) struct Context<'a> {
    pub session: &'a mut Session,
    pub console: &'a mut dyn Console,
    pub client: Client,
}

impl Context<'_> {
    pub fn pid(&self) -> Result<Pid> {
        self.session.pid()
    }

    pub fn evaluate(&self, expression: &str, format: Format) -> Result<Variable> {
        self.client.evaluate(self.session.frame()?.handle, expression, format)
    }

    pub fn address(&self, expression: &str) -> Result<u32> {
        // A number needs no frame, and no executive that evaluates.
        let evaluated = || self.evaluate(expression, Format::Hex).map(|value| value.address);
        let address = number(expression, "an address").map(Some).or_else(|_| evaluated())?;
        address.ok_or_else(|| invalid(format!("{expression} is not an address")))
    }

    /// Reads `FILE:LINE`, `LINE`, `+LINES`, `NAME`, `0xADDRESS` or `*EXPRESSION`.
    pub fn location(&self, text: &str) -> Result<Location> {
        let text = without_quotes(text);
        if let Some(expression) = text.strip_prefix('*') {
            return self.address(expression).map(Location::Address);
        }
        // A drive's colon is followed by a folder.
        if let Some((file, line)) =
            text.rsplit_once(':').filter(|(_, rest)| !rest.starts_with(['/', '\\']))
        {
            if line.starts_with(|first: char| first.is_alphabetic() || first == '_') {
                let is_file = file.contains(['/', '\\'])
                    || [".lua", ".py", ".mvasm", ".inc", ".c", ".h"]
                        .iter()
                        .any(|end| file.to_lowercase().ends_with(end));
                // A method, as in Lua's `Account:deposit`.
                if !is_file {
                    return Ok(Location::Symbol(text.to_owned()));
                }
                return Err(invalid(format!(
                    "after a file comes a line number; a function stands alone, as '{line}'"
                )));
            }
            return Ok(Location::Line {
                file: without_quotes(file).to_owned(),
                line: number(line.trim(), "a line number")?,
            });
        }
        if text.starts_with("0x") || text.starts_with("0X") {
            return number(text, "an address").map(Location::Address);
        }
        if !text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-')) {
            return Ok(Location::Symbol(text.to_owned()));
        }
        if text.starts_with(['+', '-']) {
            let (file, line) = self.source_place()?;
            return Ok(Location::Line {
                file,
                line: line.saturating_add_signed(number(text, "a number of lines")?),
            });
        }
        let (file, _) = self.session.next_listed.clone().map_or_else(|| self.source_place(), Ok)?;
        Ok(Location::Line { file, line: number(text, "a line number")? })
    }

    /// The file and line of the selected frame, or of its nearest caller that has them.
    pub fn source_place(&self) -> Result<(String, u32)> {
        let page = hsxdbg::Page { start: self.session.frame_index(), count: 64 };
        let frames = match (self.client.backtrace(self.pid()?, page), &self.session.last_place) {
            (Err(error), Some(last))
                if matches!(error.code, ErrorCode::Ended | ErrorCode::Running) =>
            {
                return Ok(last.clone());
            }
            (trace, _) => trace?.frames,
        };
        let known = frames
            .into_iter()
            .find_map(|frame| frame.place.path.or(frame.place.file).zip(frame.place.line));
        known.ok_or_else(|| {
            ErrorCode::NotFound.because("there is no source line here; name a file, or in machine code use an address or 'disasm'")
        })
    }

    /// Shows a long job's progress, and lets Ctrl+C cancel it.
    pub fn with_progress<T>(
        &mut self,
        job: impl FnOnce(&Client, &mut dyn FnMut(Progress) -> ControlFlow<()>) -> Result<T>,
    ) -> Result<T> {
        let interrupt = &self.session.interrupt;
        let _waiting = interrupt.note_if_raised();
        job(&self.client, &mut |progress| {
            self.console.event(Event::new(0, 0.0, None, EventKind::Progress(progress)))?;
            if interrupt.is_raised() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    pub fn warn(&mut self, message: String) {
        let _ = self.console.event(Event::new(0, 0.0, None, EventKind::Warning { message }));
    }
}
