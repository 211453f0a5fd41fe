//! What a chunk's text calls its functions.
//!
//! Lua keeps no names. It guesses one from the call, and has none after a tail call or a call from C.

use std::collections::VecDeque;

use super::lexer::{Token, tokens};

/// Enough for any name that somebody would type.
const LOOK_BACK: usize = 32;
const MAX_TABLE_NAME_BYTES: usize = 128;

/// One for each `function` in the text, which is the order of the prototypes, parents first.
pub fn function_names(text: &[u8]) -> Vec<Option<String>> {
    let (mut names, mut before, mut tokens) =
        (Vec::new(), VecDeque::new(), tokens(text).peekable());
    // What each table constructor that is open is assigned to.
    let mut tables = Vec::new();
    while let Some(token) = tokens.next() {
        match token {
            Token::Other(b"{") => tables.push(defined(before.make_contiguous(), &tables)),
            Token::Other(b"}") => _ = tables.pop(),
            _ => {}
        }
        if token == Token::Name("function") {
            let mut declared = String::new();
            while let Some(part) =
                tokens.next_if(|part| matches!(part, Token::Name(_) | Token::Other(b"." | b":")))
            {
                declared += spelling(part);
            }
            names.push(
                Some(declared)
                    .filter(|name| !name.is_empty())
                    .or_else(|| defined(before.make_contiguous(), &tables)),
            );
        }
        before.push_back(token);
        before.drain(..before.len().saturating_sub(LOOK_BACK));
    }
    names
}

fn spelling(token: Token<'_>) -> &str {
    match token {
        Token::Name(name) => name,
        Token::String(bytes) | Token::Other(bytes) => str::from_utf8(bytes).unwrap_or_default(),
    }
}

/// What is being assigned to, which for a field starts with the name of its table.
fn defined(before: &[Token], tables: &[Option<String>]) -> Option<String> {
    let name = assigned(before)?;
    let is_field = matches!(
        before,
        [.., Token::Other(b"{" | b"," | b";"), Token::Name(_), _]
            | [.., Token::Other(b"{" | b"," | b";"), Token::Other(b"["), _, _, _]
    );
    let table = tables
        .last()
        .and_then(Option::as_ref)
        .filter(|table| is_field && table.len() < MAX_TABLE_NAME_BYTES);
    Some(table.map_or(name.clone(), |table| format!("{table}.{name}")))
}

/// The `a.b` of `a.b = function`, or the `key` of `["key"] = function`.
fn assigned(before: &[Token]) -> Option<String> {
    let mut target = match before {
        [
            ..,
            Token::Other(b"["),
            Token::String([b'"' | b'\'', key @ .., _]),
            Token::Other(b"]"),
            Token::Other(b"="),
        ] => {
            let is_plain =
                key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
            return (is_plain && !key.is_empty()).then(|| crate::text_of(key));
        }
        [
            ..,
            Token::Name("local"),
            Token::Name(name),
            Token::Other(b"<"),
            Token::Name(_),
            Token::Other(b">"),
            Token::Other(b"="),
        ] => {
            return Some((*name).into());
        }
        [target @ .., Token::Other(b"=")] => target,
        _ => return None,
    };
    let mut parts = Vec::new();
    while let [rest @ .., Token::Name(name)] = target {
        parts.push(*name);
        let [outer @ .., Token::Other(b".")] = rest else { break };
        target = outer;
    }
    parts.reverse();
    (!parts.is_empty()).then(|| parts.join("."))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::code::shapes_of;

    /// Statements, each with the names of its functions.
    const STATEMENTS: [(&str, &[Option<&str>]); 14] = [
        ("function a.b:c() end", &[Some("a.b:c")]),
        ("do local function f() return function() end end end", &[Some("f"), None]),
        ("x.y.z = function() end", &[Some("x.y.z")]),
        (
            "t = { on = function() end, ['off'] = function() end, [1] = function() end }",
            &[Some("t.on"), Some("t.off"), None],
        ),
        ("do local k <const> = function() end end", &[Some("k")]),
        ("t[1].go = function(...) end", &[Some("go")]),
        ("x = y == function() end", &[None]),
        ("f(function() end)", &[None]),
        ("-- function no()\n", &[]),
        ("--[==[ function ]] no() ]==]", &[]),
        ("s = [[function]] .. 'function \\' function' .. \"\\\\\"", &[]),
        ("s = t[ [=[ ]] function ]=] ]", &[]),
        ("functional, my_function = 0x1p4, 1e-3", &[]),
        ("function--[[é]]\r\nlate () end", &[Some("late")]),
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_prototype_gets_its_name(chosen in prop::collection::vec(prop::sample::select(&STATEMENTS[..]), 0..12)) {
            let text: String = chosen.iter().map(|(text, _)| format!("{text} ")).collect();
            let expected: Vec<_> = chosen.iter().flat_map(|(_, names)| *names).map(|name| name.map(String::from)).collect();
            prop_assert_eq!(hsx_lua_vm::parse(text.as_bytes(), |main| shapes_of(main).len()), Ok(expected.len() + 1));
            prop_assert_eq!(function_names(text.as_bytes()), expected);
        }

        #[test]
        fn any_text_is_read_to_its_end(text in r#"([\[\]='"\\.:\n -]|function|é|x|1){0,40}"#) {
            prop_assert!(function_names(text.as_bytes()).len() <= text.matches("function").count());
        }
    }
}
