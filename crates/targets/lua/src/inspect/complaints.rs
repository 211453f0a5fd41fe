//! What is wrong with some code, or with its run, in words.

use hsx_lua_vm::{Failure, Halt, INSTRUCTION_BUDGET, MEMORY_BUDGET, Value};
use hsx_protocol::{Error, ErrorCode, Format, Result};

use super::Viewer;
use crate::link::Link;
use crate::text_of;

const MAX_CODE_BYTES: usize = 1 << 20;
const MAX_MESSAGE_BYTES: usize = 4 << 10;

pub(super) fn bad(why: impl std::fmt::Display) -> Error {
    ErrorCode::BadExpression.because(why)
}

pub(super) fn check_code(code: &str) -> Result<()> {
    if code.len() > MAX_CODE_BYTES {
        return Err(bad(format!("the limit is {} MiB of code", MAX_CODE_BYTES >> 20)));
    }
    hsx_lua_vm::parse(code.as_bytes(), |_| ()).map_err(|why| {
        let hint = if why.ends_with("'!'") { "; in Lua it is ~= and not" } else { "" };
        bad(why.replace("<eof>", "the end").replace("the end expected near", "unexpected") + hint)
    })
}

pub fn check_expression(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        Err(bad("the expression is empty"))
    } else {
        check_code(&format!("return {text}"))
    }
}

/// An error as text, if it has any of its own. Only a host's `__tostring` is run, as its errors are opaque.
fn message_of<'h>(halt: &'h Halt, error: Value<'h>) -> Option<String> {
    let by_host = || {
        let Value::Userdata(_) = error else { return None };
        let function = error
            .metatable()?
            .field("__tostring")
            .as_function()
            .filter(|function| function.proto().is_none())?;
        halt.call(function, &[error]).ok()?.first()?.as_bytes()
    };
    let bytes = error.as_bytes().or_else(by_host)?;
    let text = text_of(&bytes[..bytes.len().min(MAX_MESSAGE_BYTES)]);
    Some(text.split("\nstack traceback:").next().unwrap_or_default().to_owned())
}

pub fn describe_error<'h>(link: &Link, halt: &'h Halt, error: Value<'h>) -> String {
    message_of(halt, error).unwrap_or_else(|| Viewer::new(link, halt).fully(error, Format::Natural))
}

pub fn failed<'h>(halt: &'h Halt, failure: Failure<'h>) -> Error {
    match failure {
        Failure::OutOfInstructions => bad(format!(
            "the evaluation was stopped after {} million instructions",
            INSTRUCTION_BUDGET / 1_000_000
        )),
        Failure::WouldCall => bad("this would call a function or a metamethod"),
        Failure::OutOfMemory => bad(format!(
            "the evaluation ran out of memory; it may take {} MiB",
            MEMORY_BUDGET >> 20
        )),
        Failure::Raised(error) => {
            let message = message_of(halt, error).unwrap_or_else(|| {
                format!(
                    "it has raised {}",
                    Viewer::without_sources(halt).briefly(error, Format::Natural)
                )
            });
            // The code that was typed has no place to name.
            let own = message.strip_prefix("(debugger):").and_then(|rest| rest.split_once(": "));
            bad(own.map_or(message.clone(), |(_, why)| why.replace("upvalue '", "variable '")))
        }
    }
}
