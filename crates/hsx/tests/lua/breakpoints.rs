//! Where breakpoints bind, and when.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::harness::*;

fn at_function(program: &Debuggee, name: &str) -> Breakpoint {
    program.add_breakpoint(BreakpointSpec::at(Location::Symbol(name.into())), None).unwrap()
}

fn at_line(program: &Debuggee, file: &str, line: u32) -> Result<Breakpoint> {
    program.add_breakpoint(BreakpointSpec::at(Location::Line { file: file.into(), line }), None)
}

fn next_place(program: &mut Debuggee) -> (String, u32) {
    let place = program.go(Continue).place;
    (place.function.unwrap(), place.line.unwrap())
}

const MAIN: &str = "package.path = HERE .. '/lib/?.lua'
local shapes = require 'geometry.shapes'
local square = shapes.new(3) -- <loaded>
print(square:area(), shapes.twice(2))";

const SHAPES: &str = "local M = {}
function M.new(side) return setmetatable({ side = side }, { __index = M }) end
function M:area()

  return self.side ^ 2
end
M.twice = function(n)
  return 2 * n
end
return M";

fn with_module() -> [Debuggee; 2] {
    [Mode::Script, Mode::Embedded]
        .map(|mode| debug_files(mode, &[("main.lua", MAIN), ("lib/geometry/shapes.lua", SHAPES)]))
}

#[test]
fn breakpoints_bind_when_their_module_loads() {
    for mut program in with_module() {
        let pending = [
            at_line(&program, "shapes.lua", 4).unwrap(),
            at_function(&program, "shapes.twice"),
            at_function(&program, "M:new"),
        ];
        assert!(pending.iter().all(|breakpoint| breakpoint.places.is_empty()));
        assert_eq!(next_place(&mut program), ("M.new".into(), 2));
        let lines: Vec<_> = program
            .breakpoints()
            .unwrap()
            .iter()
            .map(|breakpoint| breakpoint.places[0].line.unwrap())
            .collect();
        assert_eq!(lines, [5, 8, 2]);
        assert_eq!(
            [next_place(&mut program), next_place(&mut program)],
            [("M:area".into(), 5), ("M.twice".into(), 8)]
        );
        assert_eq!((program.run_to_exit(), program.transcript().as_str()), (0, "9.0\t4\n"));
    }
}

#[test]
fn a_line_beyond_its_module_is_named_when_that_loads() {
    for mut program in with_module() {
        at_line(&program, "shapes.lua", 99).unwrap();
        program.run_to_exit();
        assert_eq!(
            program.warnings(),
            "breakpoint 1 is not set: shapes.lua has no code at or after line 99"
        );
    }
}

#[test]
fn a_module_that_was_loaded_without_a_hook_is_found() {
    for mut program in with_module() {
        program.go(Over);
        program.go_to(Over, "loaded");
        assert_eq!(at_function(&program, "area").places[0].line, Some(5));
        assert!(
            at_line(&program, "geometry\\shapes.lua", 99)
                .unwrap_err()
                .message
                .contains("no code at or after line 99")
        );
        assert!(
            program
                .locate(program.pid, Location::Symbol("aera".into()))
                .unwrap_err()
                .message
                .contains("did you mean 'area'")
        );
        assert_eq!(next_place(&mut program), ("M:area".into(), 5));
    }
}

#[test]
fn a_function_breakpoint_stops_once_per_call() {
    let text = "local function drain(n)
      while n > 0 do n = n - 1 end
    end
    local function other() return 1 end local function spread(...) return ... end
    drain(3) other() spread(7) drain(2)";
    for mut program in each_way(text) {
        ["drain", "spread"].iter().for_each(|name| _ = at_function(&program, name));
        for (expression, expected) in [("n", "3"), ("...", "7"), ("n", "2")] {
            program.go(Continue);
            assert_eq!(program.value(expression), expected);
        }
        program.run_to_exit();
    }
}

#[test]
fn chunks_from_strings_have_breakpoints_and_sources() {
    let text = r#"local plain = load("local function inner()\n  return 1\nend\nreturn inner")()
    local named = load("local n = ...\nreturn n + 1", "=rule")
    plain()
    named(1)"#;
    for mut program in each_way(text) {
        at_function(&program, "inner");
        at_line(&program, "rule", 2).unwrap();
        for (file, expected) in [("<string-1>", "  return 1"), ("rule", "return n + 1")] {
            let place = program.go(Continue).place;
            assert_eq!(
                (place.file.as_deref(), place.line, place.path),
                (Some(file), Some(2), None)
            );
            assert_eq!(program.source(program.pid, file, Page::ALL).unwrap().lines[1], expected);
        }
    }
}

#[test]
fn a_chunk_that_did_not_compile_is_no_part_of_the_program() {
    for program in each_here(
        "collectgarbage 'stop' load('function half() end if', '=broken')\nprint() -- <here>",
    ) {
        assert!(program.symbols(program.pid, "broken").unwrap().is_empty());
    }
}

#[test]
fn a_file_that_is_loaded_again_is_bound_again() {
    let text = r#"local function install(text)
      local file <close> = io.open(HERE .. "/plugin.lua", "w")
      file:write(text)
    end
    install "function greet()\n return 1\nend" dofile(HERE .. "/plugin.lua") greet()
    install "\n\nfunction greet()\n local n = 2\n return n\nend" dofile(HERE .. "/plugin.lua") greet()"#;
    for mut program in each_way(text) {
        at_function(&program, "greet");
        assert_eq!([next_place(&mut program).1, next_place(&mut program).1], [2, 4]);
        assert_eq!(program.source(program.pid, "plugin.lua", Page::ALL).unwrap().total, 6);
        program.run_to_exit();
    }
}

#[test]
fn a_file_that_has_changed_since_it_was_loaded_is_named() {
    for mut program in with_module() {
        program.go(Over);
        program.go_to(Over, "loaded");
        std::fs::write(
            program.path.with_file_name("lib/geometry/shapes.lua"),
            format!("\n\n{SHAPES}"),
        )
        .unwrap();
        at_line(&program, "shapes.lua", 5).unwrap();
        assert_eq!(program.go(Continue).place.line, Some(5));
        assert!(program.warnings().contains("shapes.lua has changed since it was loaded"));
    }
}

#[test]
fn a_breakpoint_can_be_for_one_coroutine() {
    let text = "local function work(name)
      while true do
        coroutine.yield(name) -- <pass>
      end
    end
    local a, b = coroutine.wrap(work), coroutine.wrap(work)
    a 'a' b 'b'
    a() b() a() b() -- <here>";
    for mut program in each_here(text) {
        let second = program.tasks().unwrap()[2].pid;
        program.break_at("pass", |spec| {
            (spec.pid, spec.action) = (Some(second), Action::Log("{name}".into()))
        });
        program.run_to_exit();
        assert_eq!(program.transcript(), "bb");
    }
}

#[test]
fn a_coroutines_pid_dies_with_it() {
    let text = "local function work()
      coroutine.yield() -- <here>
      return -- <pass>
    end
    for _ = 1, 20 do
      do local co = coroutine.wrap(work) co() co() end
      collectgarbage()
    end";
    for mut program in each_here(text) {
        let first = program.pid;
        program.break_at("pass", |spec| {
            (spec.pid, spec.action) = (Some(first), Action::Log("passed".into()))
        });
        assert_eq!((program.run_to_exit(), program.transcript().as_str()), (0, "passed"));
    }
}

#[test]
fn a_condition_that_fails_or_never_ends_stops_with_a_warning() {
    for (condition, complaint) in [
        ("n.x.y", "attempt to index a number value (variable 'n')"),
        ("(function() repeat until false end)()", "10 million instructions"),
    ] {
        for mut program in each_way("for n = 1, 2 do\n print(n) -- <loop>\nend") {
            let id = program.break_at("loop", |spec| spec.condition = Some(condition.into())).id;
            program.go_to(Continue, "loop");
            assert!(program.warnings().contains(complaint), "{}", program.warnings());
            program.remove_breakpoint(id).unwrap();
            assert_eq!((program.run_to_exit(), program.transcript().as_str()), (0, "1\n2\n"));
        }
    }
}

#[test]
fn conditions_keep_nothing_alive_and_their_garbage_is_collected() {
    let text = "local weak = setmetatable({}, { __mode = 'k' })
    local function touch(object)
      weak[object] = true -- <touch>
    end
    local object = {}
    for _ = 1, 20000 do touch(object) end
    local kilobytes = collectgarbage 'count'
    object = nil
    collectgarbage()
    print(next(weak), kilobytes < 5000)";
    for mut program in each_way(text) {
        program.break_at("touch", |spec| {
            spec.condition = Some("object and ('x'):rep(2000) == ''".into())
        });
        program.run_to_exit();
        assert_eq!(program.transcript(), "nil\ttrue\n");
    }
}

#[test]
fn a_scripts_own_hook_works_as_without_a_debugger() {
    let mut program = script(
        "local events = {}
        local function work()
          return pcall(error) -- <work>
        end
        print(debug.gethook())
        debug.sethook(function(event, line) events[#events + 1] = line or event:sub(1, 1) end, 'crl')
        work()
        local _, mask = debug.gethook()
        debug.sethook()
        work()
        local counted = 0
        debug.sethook(function() counted = counted + 1 end, '', 10)
        for _ = 1, 100 do work() end
        print(table.concat(events, ' '), mask, counted)",
    );
    let plain = std::process::Command::new(crate::support::HSX)
        .arg("run")
        .arg(&program.path)
        .output()
        .unwrap();
    program.break_at("work", |spec| spec.hit_filter = Some(HitFilter::Every(2)));
    program
        .add_breakpoint(
            {
                let mut spec = BreakpointSpec::new(Trigger::Errors { caught: true });
                spec.condition = Some("false".into());
                spec
            },
            None,
        )
        .unwrap();
    (0..51).for_each(|_| _ = program.go_to(Continue, "work"));
    program.run_to_exit();
    assert_eq!(program.transcript(), String::from_utf8(plain.stdout).unwrap());
}

#[test]
fn what_cannot_be_a_name_is_refused_and_a_near_file_is_suggested() {
    let program = script("local function add(price)\n  return price\nend");
    for (name, advice) in
        [("add price > 25", "after 'if'"), ("main.lua", "main.lua:LINE"), ("add()", "as 'add'")]
    {
        let spec = BreakpointSpec::at(Location::Symbol(name.into()));
        let refusal = program.add_breakpoint(spec, None).unwrap_err().message;
        assert!(refusal.contains(advice), "{refusal}");
    }
    assert!(at_function(&program, "my-module.late").places.is_empty());
    let near = program.locate(program.pid, Location::Line { file: "mian.lua".into(), line: 2 });
    assert!(near.unwrap_err().message.ends_with("did you mean 'main.lua'?"));
}

#[test]
fn a_condition_with_an_unknown_name_is_warned_of() {
    for (condition, is_unknown) in
        [("prise == 30", true), ("price == nil and math.huge < 1e5 + 0xff", false)]
    {
        let mut program = script("local price = 30\nprint(price) -- <here>");
        program.break_at("here", |spec| spec.condition = Some(condition.into()));
        program.run_to_exit();
        let warnings = program.warnings();
        assert_eq!(!warnings.is_empty(), is_unknown, "{warnings}");
        assert_eq!(warnings.ends_with("did you mean 'price'?"), is_unknown, "{warnings}");
    }
}
