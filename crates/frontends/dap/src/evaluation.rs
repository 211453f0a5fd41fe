//! Hovers, watches and the console.

use hsx_debuggee::syntax::{as_parent, assignment};
use hsxdbg::{Capability, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Adapter;
use crate::variables::{ValueFormat, format_of};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    expression: String,
    frame_id: Option<u32>,
    context: Option<String>,
    format: Option<ValueFormat>,
}

impl Adapter {
    pub(crate) fn evaluate(
        &mut self,
        Evaluate { expression, frame_id, context, format }: Evaluate,
    ) -> Result<Value> {
        let (debuggee, format, context) =
            (self.debuggee()?, format_of(format), context.unwrap_or_default());
        let client = debuggee.client();
        if context == "repl" && debuggee.halt().is_none() && debuggee.can(Capability::Input) {
            match &*expression {
                "^D" => client.close_input(debuggee.current_pid())?,
                line => client.input(debuggee.current_pid(), format!("{line}\n").as_bytes())?,
            }
            return Ok(json!({"result": "", "variablesReference": 0}));
        }
        let (frame, client) = (self.frame_or_top(frame_id)?, client.clone());
        let (is_machine, is_observer) = (debuggee.can(Capability::Machine), debuggee.is_observer());
        if context == "repl" {
            self.invalidate("variables");
        }
        // A machine's expressions only read, so an assignment is a request of its own.
        if let Some((target, value)) =
            assignment(&expression).filter(|_| context == "repl" && is_machine)
        {
            return self.assign("result", frame, target, &value, format);
        }
        // Nobody asks for code to run by moving a pointer.
        let only_looks = context == "hover" || is_observer;
        let mut result = if only_looks {
            client.look(frame.handle, &expression, format)
        } else {
            client.evaluate(frame.handle, &expression, format)
        }?;
        if context == "repl" && result.type_name.is_none() && result.children.is_none() {
            // A statement has no value to show.
            result.value.clear();
        }
        Ok(self.describe("result", frame, &result, Some(as_parent(&expression))))
    }
}
