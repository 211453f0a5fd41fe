//! A client's expressions, statements and assignments.

use hsx_engine::{FrameRef, TargetVariable};
use hsx_lua_vm::Value;
use hsx_protocol::{ErrorCode, Format, Pid, Result};

use super::complaints::{check_code, check_expression};
use super::routine::{look_once, returning, run_once};
use super::{Parked, Viewer};

impl<'h> Parked<'_, 'h> {
    fn run(&mut self, frame: FrameRef, body: &str) -> Result<Vec<Value<'h>>> {
        let results = run_once(self.halt, &self.frame(frame)?, body);
        // It may have changed any table, loaded chunks, and made or run any coroutine.
        self.halt.rearm();
        self.link().lock().has_new_points = true;
        (self.has_surveyed, self.library) = Default::default();
        self.containers.forget_tables();
        self.stacks.retain(|thread, _| *thread == self.halt.current().id());
        let link = self.session.link.clone();
        self.session.watches.report_edits(&link, self.halt);
        results
    }

    /// Text that is no expression is run as statements.
    pub fn evaluate(
        &mut self,
        frame: FrameRef,
        text: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        let body = match (check_expression(text), text.trim().is_empty()) {
            (Ok(()), _) => returning(text, format),
            (Err(why), true) => return Err(why),
            (Err(why), false) => check_code(text).map(|()| text.to_owned()).map_err(|as_code| {
                if why.message.starts_with("unexpected '='") || is_statement(text) {
                    as_code
                } else {
                    why
                }
            })?,
        };
        let results = self.run(frame, &body)?;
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
        self.run(frame, &format!("{target} = {value}"))?;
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
