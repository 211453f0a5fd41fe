//! Steps among coroutines and hosts. `property` has the rest.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::harness::*;

const GENERATOR: &str = "local function produce()
  local got = coroutine.yield(1) -- <yield>
  return got -- <resumed>
end
local co = coroutine.create(produce)
coroutine.resume(co) -- <first>
local between = 0 -- <between>
coroutine.resume(co, 'sent') -- <second>
between = 1 -- <end>";

#[test]
fn next_stays_in_its_coroutine_across_a_yield_and_leaves_at_its_end() {
    for mut program in each_way(GENERATOR) {
        program.run_to("yield");
        let coroutine = program.pid;
        program.follow(Over, "resumed");
        assert_eq!((program.pid, program.value("got")), (coroutine, "\"sent\"".into()));
        program.follow(Over, "end");
    }
}

#[test]
fn step_follows_control_between_coroutines() {
    for mut program in each_way(GENERATOR) {
        program.run_to("first");
        ["yield", "between", "second", "resumed", "end"]
            .iter()
            .for_each(|marker| _ = program.follow(Into, marker));
    }
}

#[test]
fn a_coroutine_that_is_not_running_can_be_stepped() {
    for mut program in each_way(GENERATOR) {
        program.run_to("between");
        let tasks = program.tasks().unwrap();
        assert_eq!(
            (&*tasks[1].name, &tasks[1].state, tasks[1].leader),
            ("produce", &TaskState::Suspended, Some(tasks[0].pid))
        );
        program.pid = tasks[1].pid;
        program.follow(Over, "resumed");
        assert_eq!(program.tasks().unwrap()[0].state, TaskState::Resuming);
        assert_eq!(
            program.follow(Out(program.handle(0)), "end"),
            StopReason::Step { returned: Some("\"sent\"".into()) }
        );
        assert_eq!(program.tasks().unwrap().len(), 1);
    }
}

#[test]
fn a_step_leaves_a_coroutine_that_dies_of_an_error() {
    let text = "local co = coroutine.create(function()
      local secret = 42
      error 'broken' -- <here>
    end)
    local ok = coroutine.resume(co)
    print(ok) -- <after>";
    for mut program in each_here(text) {
        let dead = program.pid;
        program.follow(Over, "after");
        assert!(matches!(program.tasks().unwrap()[1].state, TaskState::Faulted { .. }));
        program.pid = dead;
        assert_eq!(program.value("secret"), "42");
    }
}

#[test]
fn finish_gives_what_was_returned_and_nothing_after_an_error() {
    let text = "local function last(...) return 'a', ... end
    local function first(how)
      if how == 'fail' then error 'no' end -- <body>
      if how == 'tail' then return last(nil, {}) end
    end
    first 'tail'
    first 'none' -- <1>
    local _ = pcall(first, 'fail') or last(1) -- <2>
    print() -- <3>";
    for mut program in each_way(text) {
        for (marker, returned) in
            [("1", Some("\"a\", nil, {}")), ("2", Some("nothing")), ("3", None)]
        {
            program.run_to("body");
            assert_eq!(
                program.follow(Out(program.handle(0)), marker),
                StopReason::Step { returned: returned.map(String::from) }
            );
        }
    }
}

#[test]
fn what_lua_lacks_is_refused() {
    for program in each_way("print()") {
        assert_eq!(code(program.resume(program.pid, Instruction)), ErrorCode::Unsupported);
        assert_eq!(
            code(program.add_breakpoint(BreakpointSpec::at(Location::Address(4)), None)),
            ErrorCode::Unsupported
        );
        let nowhere = Until {
            frame: program.handle(0),
            location: Location::Symbol("nowhere".into()),
            in_callees: true,
        };
        assert_eq!(code(program.resume(program.pid, nowhere)), ErrorCode::NotFound);
        assert_eq!(program.value("1 + 1"), "2");
    }
}

#[test]
fn a_step_leaves_a_coroutine_that_is_closed() {
    let text = "local co = coroutine.create(function()
      coroutine.yield() -- <here>
    end)
    coroutine.resume(co)
    coroutine.close(co)
    print() -- <after>";
    for mut program in each_here(text) {
        program.follow(Over, "after");
    }
}

#[test]
fn advancing_outlasts_chunks_that_load_on_the_way() {
    let text = "local function goal()
      return 1 -- <goal>
    end
    for i = 1, 10000 do load('local function rule() return ' .. i .. ' end')() end
    goal()";
    for mut program in each_way(text) {
        program.add_breakpoint(BreakpointSpec::at(Location::Symbol("rule".into())), None).unwrap();
        program.follow(
            Until {
                frame: program.handle(0),
                location: program.location("goal"),
                in_callees: true,
            },
            "goal",
        );
        assert!((1..=100).contains(&program.breakpoints().unwrap()[0].places.len()));
    }
}

#[test]
fn a_step_to_a_file_that_is_not_loaded_is_refused() {
    let program =
        debug_files(Mode::Script, &[("main.lua", "require 'late'"), ("late.lua", "return 1")]);
    let location = Location::Line { file: "late.lua".into(), line: 1 };
    let refusal =
        program.resume(program.pid, Until { frame: program.handle(0), location, in_callees: true });
    assert!(refusal.unwrap_err().message.contains("not loaded yet"));
}

/// Work that takes over 100 ms has Lua rung, and that ring is still unanswered when the stop ends.
#[test]
fn a_step_after_slow_work_at_a_breakpoint_skips_no_line() {
    let text = "local rows = {} for i = 1, 8000 do rows[i] = { i, { i } } end
    local a = 1 -- <here>
    local b = 2 -- <next>
    print(a, b)";
    for mut program in each_here(text) {
        let rows = program.scope(0, "Locals").remove(0).children.unwrap();
        assert_eq!(
            program.variables(rows.handle, Page::first(8000), Format::Natural).unwrap().len(),
            8000
        );
        program.follow(Motion::Over, "next");
    }
}
