//! A client's expressions, statements and assignments.

use hsx_engine::{FrameRef, TargetVariable};
use hsx_lua_vm::Value;
use hsx_protocol::{ErrorCode, Format, Pid, Result};

use super::complaints::{check_code, check_expression};
use super::framed::{look_once, returning, run_once};
use super::{Parked, Viewer};

impl<'h> Parked<'_, 'h> {
    fn run(&mut self, frame: FrameRef, body: &str) -> Result<Vec<Value<'h>>> {
        let results = run_once(self.halt, &self.frame(frame)?, body);
        self.forget_what_was_seen();
        let link = self.session.link.clone();
        self.session.watches.report_edits(&link, self.halt);
        results
    }

    /// In a recorded run, one that calls something is an edit. In the past it is undone instead, when the stop ends.
    fn run_expression(
        &mut self,
        frame: FrameRef,
        text: &str,
        format: Format,
    ) -> Result<Vec<Value<'h>>> {
        let Some(is_in_past) = self.session.history.as_ref().map(|history| history.is_in_past())
        else {
            return self.run(frame, &returning(text, format));
        };
        match (format != Format::String)
            .then_some(self.frame(frame)?)
            .map(|frame| look_once(self.halt, &frame, text))
        {
            Some(Ok(results)) => Ok(results),
            _ if is_in_past => self.run(frame, &returning(text, format)),
            _ => self.edit(false, |parked| parked.run(frame, &returning(text, format))),
        }
    }

    /// Text that is no expression is run as statements.
    pub fn evaluate(
        &mut self,
        frame: FrameRef,
        text: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        let results = match (check_expression(text), text.trim().is_empty()) {
            (Ok(()), _) => self.run_expression(frame, text, format)?,
            (Err(why), true) => return Err(why),
            (Err(why), false) => {
                let is_meant_as_code =
                    why.message.starts_with("unexpected '='") || is_statement(text);
                check_code(text).map_err(|as_code| if is_meant_as_code { as_code } else { why })?;
                self.edit(false, |parked| parked.run(frame, text))?
            }
        };
        Ok(self.outcome(frame.pid, text, results, format))
    }

    pub fn look(&mut self, frame: FrameRef, text: &str, format: Format) -> Result<TargetVariable> {
        let results = look_once(self.halt, &self.frame(frame)?, text)?;
        Ok(self.outcome(frame.pid, text, results, format))
    }

    fn outcome(
        &mut self,
        pid: Pid,
        text: &str,
        results: Vec<Value<'h>>,
        format: Format,
    ) -> TargetVariable {
        let link = self.session.link.clone();
        let viewer = Viewer::new(&link, self.halt);
        match results[..] {
            [only] => self.variable(pid, text.into(), only, viewer.fully(only, format)),
            _ => {
                let shown = viewer.list(results.iter().copied(), format);
                self.several(pid, text.into(), results, shown)
            }
        }
    }

    pub fn assign(
        &mut self,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        check_expression(target).and(check_expression(value))?;
        check_code(&format!("{target} = nil")).map_err(|_| {
            ErrorCode::BadExpression.because(format!("{target} cannot be assigned to"))
        })?;
        self.edit(false, |parked| parked.run(frame, &format!("{target} = {value}")))?;
        self.evaluate(frame, target, format)
    }
}

/// Which of the two errors to give for text that is neither.
fn is_statement(text: &str) -> bool {
    let first = text
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .find(|word| !word.is_empty());
    matches!(first, Some("do" | "for" | "if" | "local" | "repeat" | "return" | "while"))
}
