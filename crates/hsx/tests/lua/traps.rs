//! A breakpoint that lies in the code is invisible to the program.

use hsxdbg::*;

use crate::harness::{Mode, debug_files, each_way};

fn never(spec: &mut BreakpointSpec) {
    spec.condition = Some("false".into());
}

#[test]
fn a_dumped_function_has_no_trap() {
    let text = "local function twice(n)
  return 2 * n -- <body>
end
local plain = string.dump(twice)
print(string.dump(twice) == plain, load(string.dump(twice, true))(4), twice(1)) -- <late>";
    for mut program in each_way(text) {
        program.run_to("late");
        program.break_at("body", never);
        program.run_to_exit();
        assert_eq!(program.transcript(), "true\t8\t2\n");
    }
}

#[test]
fn an_instruction_behind_a_trap_can_yield_and_fail_as_before() {
    let text = "local lazy = setmetatable({}, { __index = function(_, key) return coroutine.yield(key) end })
local run = coroutine.wrap(function(box)
  local value = lazy.wanted -- <yields>
  print(value)
  return box.missing.field -- <fails>
end)
print(run({}), (select(2, pcall(run, 7)):gsub('.*: ', '')))";
    for mut program in each_way(text) {
        ["yields", "fails"].into_iter().for_each(|marker| _ = program.break_at(marker, never));
        program.run_to_exit();
        assert_eq!(
            program.transcript(),
            "7\nwanted\tattempt to index a nil value (field 'missing')\n"
        );
    }
}

#[test]
fn a_script_with_breakpoints_runs_without_a_hook() {
    // debug.gethook hides the debugger's, but C sees it.
    let module = "int lua_gethookmask(void *), lua_pushinteger(void *, long long);
void lua_pushcclosure(void *, int (*)(void *), int);
static int mask(void *lua) { lua_pushinteger(lua, lua_gethookmask(lua)); return 1; }
int luaopen_mask(void *lua) { lua_pushcclosure(lua, mask, 0); return 1; }";
    let main = "package.cpath = HERE .. '/?.so'
local mask = require 'mask'
if mask() < 0 then
  print 'never' -- <never>
end
print(mask() ~= 0)";
    for (mode, is_hooked) in [(Mode::Script, "false\n"), (Mode::Hooked, "true\n")] {
        let mut program = debug_files(mode, &[("main.lua", main), ("mask.c", module)]);
        program.build_module("mask");
        program.break_at("never", |_| {});
        program.run_to_exit();
        assert_eq!(program.transcript(), is_hooked);
    }
}

#[test]
fn a_condition_that_the_trap_checks_is_replaced_with_its_breakpoint() {
    for mut program in each_way("for i = 1, 100 do\n  local square = i * i -- <body>\nend") {
        let breakpoint = program.break_at("body", |spec| spec.condition = Some("i == 50".into()));
        program.go_to(Motion::Continue, "body");
        let mut spec = breakpoint.spec;
        spec.condition = Some("i % 30 == 0".into());
        program.change_breakpoint(breakpoint.id, spec).unwrap();
        program.go_to(Motion::Continue, "body");
        assert_eq!(program.value("i"), "60");
        program.go(Motion::Over);
        program.go_to(Motion::Over, "body");
        assert_eq!(program.value("i"), "61");
    }
}
