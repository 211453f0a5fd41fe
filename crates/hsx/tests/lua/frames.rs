//! Restarting a frame, and forcing its return.

use hsxdbg::*;

use crate::harness::{Debuggee, Mode, code, debug_files, each_here, listed};

impl Debuggee {
    pub fn restarting(&self, frame: usize) -> Motion {
        Motion::Edit(FrameEdit::Restart(self.handle(frame)))
    }

    pub fn returning(&self, frame: usize, values: &str) -> Motion {
        Motion::Edit(FrameEdit::Return { frame: self.handle(frame), values: values.into() })
    }
}

const NESTED: &str = "local function closing(name)
  return setmetatable({}, { __close = function() print('closed ' .. name) end })
end
local kept = {}
local function inner(n)
  local guard <close> = closing('inner')
  kept[#kept + 1] = function() return n end
  return n + 1 -- <here>
end
local function outer(first, ...)
  local guard <close> = closing('outer') -- <start>
  local sum = inner(first) + select('#', ...)
  return sum -- <sum>
end
print(outer(10, 'a', nil))
print(kept[1](), #kept) -- <after>";

#[test]
fn a_frame_returns_the_given_values_and_closes_its_variables() {
    for mut program in each_here(NESTED) {
        let reason = program.follow(program.returning(0, "n * 10, 'unused'"), "sum");
        assert_eq!(reason, StopReason::Step { returned: Some("100, \"unused\"".into()) });
        program.run_to_exit();
        assert_eq!(program.transcript(), "closed inner\nclosed outer\n102\n10\t1\n");
    }
}

#[test]
fn an_outer_frame_takes_those_above_it_along() {
    for mut program in each_here(NESTED) {
        program.follow(program.returning(1, "first, ..."), "after");
        assert_eq!(program.transcript(), "closed inner\nclosed outer\n10\ta\tnil\n");
        assert_eq!(program.value("kept[1]()"), "10");
    }
}

#[test]
fn a_restarted_frame_has_its_arguments_and_its_name() {
    for mut program in each_here(NESTED) {
        program.assign(program.handle(1), "first", "20", Format::Natural).unwrap();
        program.follow(program.restarting(1), "start");
        assert_eq!(listed(&program.scope(0, "Locals")).split(';').next(), Some("first = 20"));
        assert_eq!(program.value("select('#', ...)"), "2");
        assert!(!program.frame(program.pid, 0).unwrap().place.is_tail_call);
        program.run_to_exit();
        assert_eq!(
            program.transcript(),
            "closed inner\nclosed outer\nclosed inner\nclosed outer\n23\n10\t2\n"
        );
    }
}

#[test]
fn a_frame_can_be_restarted_again_and_again_on_a_breakpoint() {
    for mut program in each_here(
        "local function count(n)\n  calls = (calls or 0) + 1 -- <start>\n  return n -- <here>\nend\nprint(count(1), calls)",
    ) {
        program.break_at("here", |_| {});
        for _ in 0..3 {
            program.follow(program.restarting(0), "start");
            program.follow(Motion::Continue, "here");
        }
        program.run_to_exit();
        assert_eq!(program.transcript(), "1\t4\n");
    }
}

#[test]
fn a_function_that_native_code_has_called_can_be_edited() {
    let body = "local function body(value)\n  local seen = value -- <start>\n  return 'old' -- <here>\nend\n";
    let callers = [
        "print(select(2, pcall(body, 'x')))",
        "print(coroutine.wrap(body)('x'))",
        "print((('x'):gsub('.', body)))",
        "print(setmetatable({}, { __index = body }).x)",
        "for value in body do print(value) break end",
    ];
    for mut program in
        callers.iter().flat_map(|caller| each_here(&format!("{body}{caller}")).collect::<Vec<_>>())
    {
        program.follow(program.restarting(0), "start");
        let stop = program.go(program.returning(0, "'new'"));
        if !matches!(stop.reason, StopReason::Exited { .. }) {
            program.pid = stop.pid;
            program.run_to_exit();
        }
        assert_eq!(program.transcript(), "new\n");
    }
}

#[test]
fn native_frames_and_bad_values_are_refused_and_change_nothing() {
    let text = "local function body()\n  return 'old' -- <here>\nend\nlocal function caller() return (select(2, pcall(body))) end\nprint(caller())";
    for mut program in each_here(text) {
        let refusal = |motion| program.resume(program.pid, motion).unwrap_err().message;
        assert!(refusal(program.restarting(1)).contains("a native function's"));
        assert!(refusal(program.returning(2, "1")).contains("native code lies between"));
        assert!(refusal(program.returning(0, "nil + 1")).contains("arithmetic"));
        assert!(refusal(program.returning(0, "table.unpack({}, 1, 300)")).contains("limit is 250"));
        assert_eq!(
            code(
                program
                    .resume(program.pid, Motion::Edit(FrameEdit::Jump(program.location("here"))))
            ),
            ErrorCode::Unsupported
        );
        program.run_to_exit();
        assert_eq!(program.transcript(), "old\n");
    }
}

#[test]
fn a_failing_close_is_a_warning() {
    let text = "local function body()\n  local guard <close> = setmetatable({}, { __close = function() while true do end end })\n  return 1 -- <here>\nend\nprint(body())\nprint() -- <after>";
    let mut program = debug_files(Mode::Script, &[("main.lua", text)]);
    program.run_to("here");
    program.follow(program.returning(0, "2"), "after");
    assert!(
        program.warnings().contains("a __close metamethod has failed"),
        "{}",
        program.warnings()
    );
}

#[test]
fn an_uncaught_error_can_be_mended_and_its_frame_restarted() {
    let failures = [
        "return prices[item] * 2",
        "return assert(prices[item]) * 2",
        "return prices[item] and 8 or 1 + price(item)",
    ];
    for (mode, failure) in [Mode::Script, Mode::Recorded]
        .into_iter()
        .flat_map(|mode| failures.map(|failure| (mode, failure)))
    {
        let text = format!(
            "prices = {{}}\nlocal function price(item)\n  {failure} -- <fails>\nend\nprint(price('nut') > 7)\nprint(pcall(price, {{}}) == false)"
        );
        let mut program = debug_files(mode, &[("main.lua", &text)]);
        assert!(matches!(program.go(Motion::Continue).reason, StopReason::Fault { .. }));
        program.value("prices.nut = 4");
        program.follow(program.restarting(program.depth() - 2), "fails");
        assert_eq!((program.run_to_exit(), &*program.transcript()), (0, "true\ntrue\n"));
    }
}

#[test]
fn an_error_that_is_not_its_interpreters_own_cannot_be_edited() {
    let after_a_yield =
        "local o = setmetatable({}, { __concat = function() return coroutine.yield() end })
local run = coroutine.wrap(function() return {} .. 'a' .. o end)
run() run('b')";
    let programs = [
        ("pcall(nil) print()", "caught_error"),
        ("load(function() return {} end) print()", "caught_error"),
        ("coroutine.wrap(function() pcall(nil) end)()", "caught_error"),
        (after_a_yield, "uncaught_error"),
    ];
    for (text, expected) in programs {
        let mut program = debug_files(Mode::Script, &[("main.lua", text)]);
        program.catch(true);
        let stop = program.go(Motion::Continue);
        assert!(
            matches!(&stop.reason, StopReason::Fault { fault, .. } if fault == expected),
            "{stop:?}"
        );
        program.pid = stop.pid;
        assert_eq!(code(program.resume(stop.pid, program.returning(0, "5"))), ErrorCode::Refused);
    }
}
