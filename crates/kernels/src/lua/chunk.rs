//! Compiling a cell so that an expression at its end is its result.

use hsx_lua::KERNEL_CHUNK;
use mlua::{Function, Lua};

/// A variable that has to be closed rules a tail call out, and so the cell keeps its frame.
const FOR_A_CALL: &str = "local _CELL <close>; return ";
/// How far from its end a cell's last expression may begin.
const MAX_TRIES: usize = 200;

fn load(lua: &Lua, name: &str, text: &str) -> mlua::Result<Function> {
    lua.load(text).set_name(name).set_mode(mlua::chunk::ChunkMode::Text).into_function()
}

/// Gives the text that it has compiled too. Each line keeps its number.
pub fn compile(lua: &Lua, name: &str, code: &str) -> mlua::Result<(Function, String)> {
    let code = code.trim_start_matches('\u{feff}');
    // The debugger would find a trial under the cell's name on the heap, and take it for other code.
    let compiles = |text: &str| load(lua, KERNEL_CHUNK, text).is_ok();
    let is_whole = compiles(code);
    let starts = code.rmatch_indices(['\n', ';']).map(|(at, _)| at + 1).take(MAX_TRIES).chain([0]);
    for (head, tail) in starts.map(|at| code.split_at(at)) {
        // Blank lines and comments would pass for a list of no values.
        if !compiles(&format!("return 0, {tail}")) || !compiles(head) {
            continue;
        }
        // A line such as `- b` may go on with the statement above.
        let is_a_statement = || {
            compiles(tail)
                && (head.ends_with(';') || head.trim().is_empty() || !opens_with_bracket(tail))
        };
        let is_in_comment = compiles(&format!("{head}= ="));
        if !is_in_comment && (!is_whole || is_a_statement()) {
            let text =
                format!("{head}{}{tail}", if tail.contains('(') { FOR_A_CALL } else { "return " });
            if let Ok(function) = load(lua, name, &text) {
                return Ok((function, text));
            }
        }
    }
    load(lua, name, code).map(|function| (function, code.into()))
}

/// Lua takes that for a call of what stands above it.
fn opens_with_bracket(code: &str) -> bool {
    code.lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with("--"))
        .is_some_and(|line| line.starts_with('('))
}

pub fn judge(lua: &Lua, code: &str) -> &'static str {
    let is_unfinished = |outcome: mlua::Result<_>| {
        matches!(outcome, Err(mlua::Error::SyntaxError { incomplete_input: true, .. }))
    };
    match compile(lua, KERNEL_CHUNK, code).map(drop) {
        Ok(()) => "complete",
        outcome
            if is_unfinished(outcome.clone())
                || is_unfinished(load(lua, KERNEL_CHUNK, &format!("return {code}")).map(drop)) =>
        {
            "incomplete"
        }
        _ => "invalid",
    }
}
