//! Stopping where an error is raised.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::harness::*;

fn fault(is_caught: bool, message: &str) -> StopReason {
    StopReason::Fault {
        fault: if is_caught { "caught_error" } else { "uncaught_error" }.into(),
        message: message.into(),
    }
}

#[test]
fn an_error_that_leaves_coroutines_stops_once_where_it_is_raised() {
    let text = "local function inner(order)
      error({ code = order }) -- <raise>
    end
    local function try(order) return coroutine.wrap(function() coroutine.wrap(inner)(order) end)() end
    pcall(try, 1)
    coroutine.resume(coroutine.create(try), 2)
    try(3)";
    for (mut program, needs_asking) in each_way(text).zip([false, true]) {
        needs_asking.then(|| program.catch(false));
        assert_eq!(program.follow(Continue, "raise"), fault(false, "{code = 3}"));
        assert_eq!(
            (program.value("order"), listed(&program.scope(0, "Error"))),
            ("3".into(), "_ERROR = {code = 3}".into())
        );
        assert_eq!(program.run_to_exit(), 1);
    }
}

#[test]
fn every_way_of_catching_is_seen() {
    let text = "local function fail(how)
      error(how, 0) -- <raise>
    end
    pcall(fail, 'pcall')
    xpcall(fail, function(...) return ... end, 'vararg handler')
    xpcall(function() type(1) fail 'native handler' end, type)
    xpcall(type, type, 'no error')
    coroutine.resume(coroutine.create(fail), 'resume')
    coroutine.wrap(function() pcall(function() coroutine.yield() end) end)()
    local co = coroutine.wrap(function() return pcall(function() coroutine.yield() fail 'after a yield' end) end)
    co()
    print(co())";
    for mut program in each_way(text) {
        program.catch(true);
        for how in ["pcall", "vararg handler", "native handler", "resume", "after a yield"] {
            assert_eq!(program.follow(Continue, "raise"), fault(true, how));
            assert_eq!(program.value("how"), format!("{how:?}"));
        }
        assert_eq!(
            (program.run_to_exit(), program.transcript().as_str()),
            (0, "false\tafter a yield\n")
        );
    }
}

#[test]
fn errors_can_be_chosen_by_their_value() {
    for mut program in each_way("for code = 1, 3 do\npcall(error, { code = code }) -- <raise>\nend")
    {
        let mut spec = BreakpointSpec::new(Trigger::Errors { caught: true });
        spec.condition = Some("_ERROR.code == 2".into());
        program.add_breakpoint(spec, None).unwrap();
        program.go_to(Continue, "raise");
        assert_eq!(
            (program.value("code, _ERROR"), program.run_to_exit()),
            ("2, {code = 2}".into(), 0)
        );
    }
}

#[test]
fn catching_reaches_a_protected_call_that_is_under_way() {
    let text = "pcall(function(t)
      local _, n = pcall(function()
        return 1 -- <here>
      end)
      return n + t -- <raise>
    end)
    print() -- <after>";
    for mut program in each_here(text) {
        program.catch(true);
        assert!(
            matches!(program.follow(Continue, "raise"), StopReason::Fault { message, .. } if message.ends_with("a nil value (local 't')"))
        );
        program.follow(Over, "after");
    }
}

#[test]
fn a_stack_overflow_can_be_inspected() {
    let text = "local function dive(depth)
      return 1 + dive(depth + 1) -- <dive>
    end
    dive(1)";
    for mut program in each_way(text) {
        program.catch(false);
        let stop = program.go(Continue);
        assert!(
            matches!(&stop.reason, StopReason::Fault { message, .. } if message.contains("stack overflow")),
            "{stop:?}"
        );
        let depth = program.depth();
        assert!(depth > 100_000 && program.value("depth") == (depth - 1).to_string());
        assert_eq!(
            program.frame(program.pid, depth - 1).unwrap().place.function.unwrap(),
            "main chunk"
        );
        assert_eq!(program.run_to_exit(), 1);
    }
}

#[test]
fn messages_and_tracebacks_are_those_of_a_plain_run() {
    let mut program = script(
        "local function try(...) print(pcall(...)) end
        try(function() local t = {} return t.a.b end) -- <break>
        try(io.write, 'before', {})
        try(function() io.stdout:write(1, 2.0, nil) end)
        try(io.stdout.write)
        try(load)
        try(function() debug.sethook(1) end)
        try(coroutine.wrap, 1)
        try(function() os.exit 'x' end)
        try(print, setmetatable({}, { __tostring = function() return {} end }))
        try(error)
        try(string.rep, 'x', 1 << 62)
        local function nest() return (string.gsub('x', '.', nest)) end
        try(nest)
        print(xpcall(error, error))
        print(xpcall(function() print(debug.traceback 'here') error 'there' end, debug.traceback))
        print(coroutine.wrap(function() return debug.traceback() end)(), load('x x', 'named'))
        io.write(1.5, ' ', 1e100, ' ', -7, '\\n'):write 'chained\\n'",
    );
    let plain = std::process::Command::new(crate::support::HSX)
        .arg("run")
        .arg(&program.path)
        .output()
        .unwrap();
    assert!(plain.status.success());
    program.break_at("break", |spec| spec.condition = Some("false".into()));
    let mut counted = BreakpointSpec::new(Trigger::Errors { caught: true });
    counted.action = Action::Log(String::new());
    program.add_breakpoint(counted, None).unwrap();
    program.run_to_exit();
    assert_eq!(program.transcript(), String::from_utf8(plain.stdout).unwrap());
    assert!(program.breakpoints().unwrap()[1].hits >= 12);
}

#[test]
fn a_new_error_is_not_taken_for_the_last_one_passing() {
    let mut program = script(
        "local gen = coroutine.wrap(function() error 'x' end)\nprint(pcall(gen), load(function() error 'y' end))\nprint(1, 2, gen()) -- <dead>",
    );
    assert!(
        matches!(program.go_to(Continue, "dead"), StopReason::Fault { message, .. } if message.ends_with("dead coroutine"))
    );

    let text = "package.preload.bad = function() error 'in the module' end
    for _, with in ipairs { error, false, error } do pcall(string.gsub, 'x', '.', with) end
    for _, name in ipairs { 'bad', 'missing' } do pcall(require, name) end";
    for mut program in each_way(text) {
        program.catch(true);
        (0..5)
            .for_each(|_| assert!(matches!(program.go(Continue).reason, StopReason::Fault { .. })));
        program.run_to_exit();
    }
}
