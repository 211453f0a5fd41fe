//! Running code in a frame.

use hsxdbg::*;

use crate::harness::*;

const NESTED: &str = "local shared = 1
local function inner(a, ...)
  local b = a * 2
  return b + shared -- <here>
end
local function outer()
  local a = 'outer'
  local result = inner(5, 'x', 'y')
  return a, result
end
print(outer())";

#[test]
fn each_frame_has_its_own_names() {
    for program in each_here(NESTED) {
        let values = [
            (0, "a + b + shared"),
            (0, "select('#', ...), ..."),
            (1, "a, b"),
            (2, "type(outer)"),
            (0, "_ENV == _G"),
            (0, "local a = 0 return a, b -- note"),
        ];
        let values = values.map(|(frame, text)| program.try_value(frame, text).unwrap().value);
        assert_eq!(
            values,
            ["16", r#"2, "x", "y""#, r#""outer", nil"#, r#""function""#, "true", "0, 10"]
        );
    }
}

#[test]
fn assignments_reach_locals_upvalues_and_globals_of_any_frame() {
    for mut program in each_here(NESTED) {
        assert_eq!(
            program.assign(program.handle(1), "a", "a:upper()", Format::Natural).unwrap().value,
            "\"OUTER\""
        );
        assert_eq!(
            program.value("b, shared = 100, 20 function bump() shared = shared + 3 end"),
            "nothing"
        );
        program.value("bump()");
        assert!(
            program
                .assign(program.handle(0), "a + 1", "2", Format::Natural)
                .unwrap_err()
                .message
                .contains("cannot be assigned")
        );
        program.run_to_exit();
        assert_eq!(program.transcript(), "OUTER\t123\n");
    }
}

#[test]
fn a_sandbox_is_evaluated_in_its_own_environment() {
    let text = "local function boxed(_ENV)
      return secret -- <here>
    end
    boxed { secret = 7 }";
    for program in each_here(text) {
        assert_eq!(
            (program.value("secret, print"), listed(&program.scope(0, "Globals"))),
            ("7, nil".into(), "secret = 7".into())
        );
    }
}

#[test]
fn whatever_goes_wrong_is_named_and_the_debugger_goes_on() {
    let text = "local endless = coroutine.wrap(function() coroutine.yield() while true do end end)
    endless()
    local function recurse() return 1 + recurse() end
    print 'unharmed' -- <here>";
    for mut program in each_here(text) {
        for (code, complaint) in [
            ("1 +", "unexpected symbol near the end"),
            ("x = = 1", "unexpected symbol near '='"),
            ("end, function()", "unexpected"),
            ("", "empty"),
            (&"(".repeat(1000), "overflow"),
            ("nothing.here", "attempt to index a nil value (global 'nothing')"),
            ("error { code = 1 }", "it has raised {code = 1}"),
            ("a != 1", "in Lua it is ~="),
            ("coroutine.yield()", "attempt to yield"),
            ("recurse()", "stack overflow"),
            ("while true do end", "10 million instructions"),
            (
                "while true do xpcall(function() while true do end end, function() while true do end end) end",
                "10 million instructions",
            ),
            (
                "while true do pcall(coroutine.wrap(function() while true do end end)) end",
                "10 million instructions",
            ),
            ("endless()", "10 million instructions"),
            ("local s = 'x' while true do s = s .. s end", "out of memory"),
        ] {
            let said = program.complaint(code);
            assert!(said.contains(complaint), "{code}: {said}");
        }
        assert_eq!((program.run_to_exit(), program.transcript().as_str()), (0, "unharmed\n"));
    }
}

#[test]
fn breakpoints_do_not_stop_an_evaluation_and_work_in_what_it_leaves() {
    let text = "local function twice(n)
      return 2 * n -- <twice>
    end
    print(later(4)) -- <here>";
    for mut program in each_here(text) {
        program.break_at("twice", |_| {});
        assert_eq!(
            program
                .value("later = coroutine.wrap(twice) return twice(1), coroutine.wrap(twice)(2)"),
            "2, 4"
        );
        program.follow(Motion::Continue, "twice");
        assert_eq!((program.value("n"), program.breakpoints().unwrap()[0].hits), ("4".into(), 1));
    }
}

#[test]
fn a_coroutine_that_an_evaluation_has_run_is_read_afresh() {
    let text = "local step = coroutine.wrap(function()
      local function pause(kept) coroutine.yield() end
      pause 'first'
      coroutine.yield()
    end)
    step()
    print() -- <here>";
    for mut program in each_here(text) {
        let main = program.handle(0);
        program.pid = program.tasks().unwrap()[1].pid;
        assert_eq!((program.depth(), program.value("kept")), (2, "\"first\"".into()));
        program.evaluate(main, "step()", Format::Natural).unwrap();
        assert_eq!((program.depth(), program.value("kept")), (1, "nil".into()));
    }
}

#[test]
fn the_thread_that_evaluates_is_just_a_dead_coroutine_to_the_program() {
    let text = "local function remember() kept = coroutine.running() end
    for _ = 1, 2 do
      print(coroutine.resume(kept, 1, 2)) -- <here>
      print(coroutine.close(kept))
    end";
    // In a recorded run, what a condition does is undone.
    for mode in [Mode::Script, Mode::Embedded] {
        let mut program = debug_files(mode, &[("main.lua", text)]);
        program.break_at("here", |spec| spec.condition = Some("remember()".into()));
        assert_eq!(
            (program.run_to_exit(), program.transcript()),
            (0, "false\tcannot resume dead coroutine\ntrue\n".repeat(2))
        );
    }
}

#[test]
fn a_local_is_shared_with_the_closures_that_have_it() {
    for mut program in
        each_here("local n = 0\nlocal function bump() n = n + 1 return n end\nprint(n) -- <here>")
    {
        assert_eq!(program.value("bump(), n"), "1, 1");
        program.value("bump() n = n + 10");
        assert_eq!((program.run_to_exit(), program.transcript().as_str()), (0, "12\n"));
    }
}

#[test]
fn a_breakpoint_binds_to_what_an_evaluation_has_loaded() {
    for mut program in each_way("local _ = 1\nlate()") {
        program.add_breakpoint(BreakpointSpec::at(Location::Symbol("late".into())), None).unwrap();
        program.go(Motion::Until {
            frame: program.handle(0),
            location: Location::Line { file: "main.lua".into(), line: 2 },
            in_callees: false,
        });
        program.value("load('function late()\\nreturn 1\\nend', '=patch')()");
        assert_eq!(program.go(Motion::Continue).place.file.unwrap(), "patch");
    }
}
