//! Conditions and log messages that are worked out without Lua give what Lua would.

use hsxdbg::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::harness::script;

const PROGRAM: &str = "local up = 3
limit = 2.5
local function look(whole, half, text, list, object, same, odd, none)
  return up -- <here>
end
local meta = { __eq = function() return true end, __len = function() return 9 end, __index = function(_, key) return key end }
look(7, 0.5, 'b', { 10, 20, [0.5] = 1, name = 'list' }, setmetatable({ own = false }, { __index = { inherited = 4 } }),
  setmetatable({}, meta), setmetatable({}, meta))";

const ATOMS: [&str; 27] = [
    "whole",
    "half",
    "text",
    "list",
    "object",
    "same",
    "odd",
    "none",
    "up",
    "limit",
    "missing",
    "0",
    "1",
    "-2",
    "2.0",
    "1000000",
    "math.mininteger",
    "'b'",
    "'name'",
    "nil",
    "true",
    "list[2]",
    "list.name",
    "object.own",
    "object.inherited",
    "#list",
    "#text",
];
const OPERATORS: [&str; 20] = [
    "+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>", "==", "~=", "<", "<=", ">",
    ">=", "and", "or",
];

fn expression() -> impl Strategy<Value = String> {
    prop::sample::select(&ATOMS[..]).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            6 => (inner.clone(), prop::sample::select(&OPERATORS[..]), inner.clone()).prop_map(|(left, operator, right)| format!("({left} {operator} {right})")),
            1 => (prop::sample::select(&["- ", "not ", "#", "~"]), inner.clone()).prop_map(|(operator, operand)| format!("({operator}{operand})")),
            1 => (inner.clone(), inner).prop_map(|(table, key)| format!("({table})[{key}]")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(11), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    /// A call of `select` leaves the second of each pair to Lua.
    #[test]
    fn a_plain_expression_has_the_value_that_lua_gives_it(expressions in prop::collection::vec(expression(), 200)) {
        let mut program = script(PROGRAM);
        for text in &expressions {
            program.break_at("here", |spec| spec.action = Action::Log(format!("{{{text}}}\t{{select(1, {text})}}\n")));
        }
        program.run_to_exit();
        let transcript = program.transcript();
        prop_assert_eq!(transcript.lines().count(), expressions.len());
        for (text, (ours, luas)) in expressions.iter().zip(transcript.lines().filter_map(|line| line.split_once('\t'))) {
            prop_assert_eq!(ours, luas, "{}", text);
        }
    }
}
