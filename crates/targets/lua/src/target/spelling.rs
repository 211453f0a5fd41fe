//! A misspelt name in a condition is only `nil` to Lua, and its breakpoint never stops.

use std::collections::BTreeSet;

use hsx_engine::FrameRef;
use hsx_protocol::{BreakpointId, Format};
use hsx_support::suggest::did_you_mean;

use crate::code::Wanted;
use crate::code::lexer::{Token, tokens, variables};
use crate::link::Link;
use crate::lock;

/// The variables that it reads. None if it may declare some of its own.
fn variables_in(condition: &str) -> Vec<&str> {
    let declares = tokens(condition.as_bytes())
        .any(|token| matches!(token, Token::Name("function") | Token::Other(b"{")));
    let mut names = variables(condition);
    names.retain(|name| !declares && !["self", "_ERROR"].contains(name));
    names
}

/// Of a name that cannot be a local or an upvalue, as the breakpoint's file has it nowhere, and that
/// is no global now. Only a stopped Lua can tell that.
pub fn warning(link: &Link, id: BreakpointId, wanted: &Wanted, condition: &str) -> Option<String> {
    let mut sources = lock(&link.catalog).candidates(wanted);
    sources.retain(|source| !wanted.spots_in(source).is_empty());
    let file = &sources.first()?.file;
    let mut written = BTreeSet::new();
    for source in &sources {
        let text =
            source.text().filter(|_| source.lines().is_some() && !source.has_other_code())?;
        written.extend(tokens(text).filter_map(|token| match token {
            Token::Name(name) => Some(name),
            _ => None,
        }));
    }
    let is_nil = |name: &str| {
        let (frame, name) = (FrameRef { pid: link.pid, index: 0 }, name.to_owned());
        let is_parked = link.lock().is_parked;
        is_parked
            && link
                .ask(move |parked| parked.look(frame, &name, Format::Natural))
                .is_ok_and(|variable| variable.value == "nil")
    };
    let name =
        variables_in(condition).into_iter().find(|name| !written.contains(name) && is_nil(name))?;
    let hint = did_you_mean(name, written);
    Some(format!(
        "the condition of breakpoint {id} has '{name}', which is not in {file} and is no global so far{hint}"
    ))
}
