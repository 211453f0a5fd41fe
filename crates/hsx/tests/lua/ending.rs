//! Termination, `os.exit`, and a script's process.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::harness::*;

/// Dropping a host's program joins its thread, so each of these has to end for real.
#[test]
fn nothing_swallows_a_termination() {
    let spin = "local function spin() print 'begun' while true do end end ";
    for rest in [
        "while true do pcall(spin) end",
        "while true do xpcall(spin, spin) end",
        "while true do coroutine.resume(coroutine.create(function() while true do pcall(coroutine.wrap(spin)) end end)) end",
        "local _ <close> = setmetatable({}, { __close = spin }) spin()",
        "coroutine.wrap(function() local _ <close> = setmetatable({}, { __close = spin }) spin() end)()",
    ] {
        for (mut program, is_paused) in [false, true].into_iter().flat_map(|is_paused| {
            Vec::from_iter(each_way(&(spin.to_owned() + rest)).zip([is_paused; 2]))
        }) {
            program.resume(program.pid, Continue).unwrap();
            program.wait_for_output("begun");
            is_paused.then(|| program.pause(program.pid).unwrap());
            program.terminate(program.pid).unwrap();
            assert_eq!(
                program.stop().reason,
                if is_paused { StopReason::Pause } else { StopReason::Terminated }
            );
            assert_eq!(
                (program.tasks().unwrap(), program.transcript().as_str()),
                (vec![], "begun\n")
            );
        }
    }
}

#[test]
fn a_script_ends_whatever_it_does_and_its_files_are_written() {
    for stuck in [
        "setmetatable({}, { __gc = function() print 'begun' while true do end end }) collectgarbage()",
        "print 'begun'; ('a'):rep(200):find(('a*'):rep(20) .. 'b')",
        "print 'begun' io.read()",
        "os.execute 'echo begun; sleep 1000'",
    ] {
        let mut program =
            script(&format!("kept = io.open('kept', 'w') kept:write 'buffered' {stuck}"));
        program.resume(program.pid, Continue).unwrap();
        program.wait_for_output("begun");
        program.terminate(program.pid).unwrap();
        assert_eq!(program.stop().reason, StopReason::Terminated);
        assert_eq!(
            std::fs::read_to_string(program.path.with_file_name("kept")).unwrap(),
            "buffered",
            "{stuck}"
        );
    }
}

#[test]
fn os_exit_ends_the_script_from_anywhere() {
    let prelude = "kept = setmetatable({}, { __gc = function() print 'finalized' end }) ";
    for (rest, exit_code, output) in [
        ("pcall(coroutine.wrap(function() os.exit(3) end)) print 'after'", 3, ""),
        ("os.exit(false)", 1, ""),
        (
            "local _ <close> = setmetatable({}, { __close = function() print 'closed' end }) os.exit(true, true)",
            0,
            "closed\nfinalized\n",
        ),
        ("", 0, "finalized\n"),
    ] {
        let mut program = script(&(prelude.to_owned() + rest));
        assert_eq!((program.run_to_exit(), program.transcript().as_str()), (exit_code, output));
    }
    for call in ["os.exit(4)", "os.exit(4, true)"] {
        let program = script("print()");
        assert_eq!(code(program.try_value(0, call)), ErrorCode::Ended);
        assert_eq!(program.tasks().unwrap()[0].state, TaskState::Returned { exit_code: 4 });
    }
}

#[test]
fn a_crash_is_the_scripts_alone() {
    let mut program = script("local n = 1\nos.execute 'kill -KILL $PPID' -- <crash>");
    program.break_at("crash", |_| {});
    program.go_to(Continue, "crash");
    assert_eq!(program.run_to_exit(), 128 + 9);
    assert!(program.warnings().contains("died of signal 9"));
    program.restart().unwrap();
    assert_eq!(program.stop().reason, StopReason::Entry);
    program.go_to(Continue, "crash");
}

#[test]
fn a_restart_that_does_not_compile_leaves_the_run_as_it_is() {
    let mut program = script("local n = 1\nprint(n) -- <here>");
    program.run_to("here");
    std::fs::write(&program.path, "\nif").unwrap();
    let error = program.restart().unwrap_err();
    assert!(
        error.code == ErrorCode::LoadFailed && error.message.contains("main.lua:2:"),
        "{error}"
    );
    assert_eq!(program.value("n"), "1");
}
