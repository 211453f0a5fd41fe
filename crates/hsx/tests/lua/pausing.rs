//! Getting hold of a Lua that runs without a hook.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::harness::*;

/// Each says that it has begun, and then makes no more output.
const LOOPS: [&str; 6] = [
    "print 'begun' while true do end",
    "print 'begun' ::again:: goto again",
    "local function again() return again() end print 'begun' again()",
    "coroutine.wrap(function() coroutine.resume(coroutine.create(function() print 'begun' for _ = 1, math.huge do end end)) end)()",
    "local co = coroutine.wrap(function() while true do coroutine.yield() end end) print 'begun' while true do co() end",
    "table.sort({ 1, 2 }, function() print 'begun' repeat until false end)",
];

/// Under load a stop can be announced before the program has got to its line.
fn paused_line(program: &mut Debuggee) -> Option<u32> {
    program.pause(program.pid).unwrap();
    let stop = program.stop();
    assert_eq!(stop.reason, StopReason::Pause);
    stop.place
        .line
        .or_else(|| crate::support::eventually(|| program.frame(program.pid, 0).ok()).place.line)
}

#[test]
fn every_kind_of_loop_can_be_paused() {
    for text in LOOPS {
        for mut program in each_way(text) {
            program.resume(program.pid, Continue).unwrap();
            program.wait_for_output("begun");
            assert_eq!(paused_line(&mut program), Some(1), "{text}");
        }
    }
}

#[test]
fn a_breakpoint_reaches_a_loop_that_is_running() {
    let text = "coroutine.wrap(function()
      local n = 0
      print 'begun'
      while true do
        n = n + 1 -- <loop>
      end
    end)()";
    for mut program in each_way(text) {
        program.resume(program.pid, Continue).unwrap();
        program.wait_for_output("begun");
        assert_eq!(program.break_at("loop", |_| {}).places.len(), 1);
        let stop = program.stop();
        assert!(matches!(stop.reason, StopReason::Breakpoint { .. }) && stop.pid != program.pid);
    }
}

/// Coroutines, stacks and call records come and go as fast as they can meanwhile.
#[test]
fn pauses_leave_a_churning_program_whole() {
    let text = "local function dive(n) if n == 0 then error {} end dive(n - 1) end
    local function churn(n)
      pcall(dive, n % 200)
      for _ = 1, 2000 do end
      coroutine.yield(n)
      return n
    end
    rounds = 0
    while not done do
      local co = coroutine.wrap(churn)
      assert(co(rounds) + co() == 2 * rounds)
      rounds = rounds + 1
    end";
    for mut program in each_way(text) {
        for _ in 0..300 {
            program.resume(program.pid, Continue).unwrap();
            program.tasks().unwrap();
            assert!(paused_line(&mut program).is_some());
        }
        program.value("done = true");
        assert_eq!(program.run_to_exit(), 0);
    }
}

#[test]
fn a_pause_in_native_code_holds_the_next_line() {
    let mut program = script(
        "os.execute 'mkfifo gate' print 'begun' io.open('gate'):read()\nprint 'after' -- <after>",
    );
    program.resume(program.pid, Continue).unwrap();
    program.wait_for_output("begun");
    program.pause(program.pid).unwrap();
    assert_eq!(program.stop().place, Place::default());
    assert!(program.frame(program.pid, 0).unwrap_err().message.contains("native code"));

    std::fs::write(program.path.with_file_name("gate"), "\n").unwrap();
    let frame = crate::support::eventually(|| program.frame(program.pid, 0).ok());
    assert_eq!(frame.place.line, Some(program.line("after")));
    assert_eq!((program.run_to_exit(), program.transcript().as_str()), (0, "begun\nafter\n"));
}
