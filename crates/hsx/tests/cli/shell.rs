//! `hsx shell`: tasks, the clock, the executive, flags and exit statuses.

use crate::harness::Folder;
use crate::site::Site;

#[test]
fn tasks_are_loaded_listed_held_and_ended() {
    let site = Site::with(&[]);
    assert_eq!(site.shell("ps"), "No tasks.");
    site.shows("load counter", "Loaded counter as task 1: 84 bytes of code, 8 of data, 4 symbols.");
    site.shows("exec motor.hxe verbose", "Values rpm, temp\nCommands reset");
    site.shows(
        "ps",
        "PID State Prio Quantum Steps Sleep Exit Trace Debug Program\n1 running 10 1 0",
    );
    site.shows("ps", "\n* 2 running");
    site.shows("ps 1", "pc 0x0000 sp 0xfffc");
    site.shows("info", "The clock is stopped");

    site.shows("pause 1", "Task 1 (counter) is paused at 0x0000.");
    assert_eq!(site.states(), "paused running");
    site.shows("resume 0x1", "The clock is stopped; 'clock start' or 'step' runs it.");
    site.shows("reload 1", "Killed task 1.\nLoaded counter as task 3");
    site.shows("kill 2", "Killed task 2.");
    assert_eq!(site.states(), "running");
    site.refuses("info 2", "unknown pid 2");
}

#[test]
fn steps_run_one_task_or_all() {
    let site = Site::with(&["counter", "spin"]);
    site.shows("step 5 -p 1", "Ran 5 instructions. Task 1 is at 0x0014 after 5 steps.");
    site.shows("--steps 3 step --pid 2", "Task 2 is at 0x0010 after 3 steps");
    // Two instructions of the prologue are the compiler's.
    site.shows("step 2 -p 1 --source", "Ran 4 instructions.");
    site.shows("clock step 10", "Ran 10 instructions.");
    site.shows("clock status", "0 by the clock, 22 by steps");
    site.shows("sched stats 1", "PID Steps Blocks Wakes Timeouts\n1 14 0 0 0\n2 8 0 0 0");
    site.shows("sched 2 priority 3 quantum 5", "2 running 3 5 8");
    site.refuses("sched 2 priority 256", "from 0 to 255");
}

#[test]
fn the_debug_state_lets_steps_pass_breakpoints() {
    let site = Site::with(&["counter"]);
    site.shell("bp set 1 0x8");
    site.shows("debugstate 1 on", "is on");
    site.shows("step 4 -p 1", "Ran 4 instructions.");
    site.shows("stepmode 1 off", "is off");
    site.shell("bp set 1 bump");
    site.shows("step 9 -p 1", "paused by breakpoint at 0x0028");
}

#[test]
fn the_clock_runs_tasks_to_their_end() {
    let site = Site::with(&["counter"]);
    site.shows("clock rate 1000", "stopped, and set to run at 1000 ticks a second");
    site.refuses("clock rate fast", "'fast' is not a rate");
    site.shell("clock rate 0");
    site.shows("clock start", "The clock runs at full speed");
    site.comes_to_show("ps", "returned 10 1 75 - 15");
    site.shows("clock", "but no task can run");
    for (line, is_running) in [
        ("clock stop", false),
        ("start_auto", true),
        ("stop_auto", false),
        ("start_auto", true),
        ("detach", false),
    ] {
        site.shell(line);
        assert_eq!(site.json("clock")["clock"]["running"], is_running, "{line}");
    }
    site.shows("info", "Attached: no.");
    site.shell("attach");
    site.shows("info", "Attached: yes.");
}

#[test]
fn json_is_the_reply_indented_and_sorted() {
    let site = Site::with(&[]);
    let pong = "{\n  \"reply\": \"pong\",\n  \"status\": \"ok\",\n  \"version\": 1\n}\n";
    assert_eq!(site.run("shell", "--json ping").stdout, pong);
    assert_eq!(site.pipe("shell", "ping --json\nping\n").stdout, format!("{pong}pong\n"));
    for (line, code) in
        [("kill 9", "unknown_pid"), ("kil", "unknown_command"), ("kill", "invalid_argument")]
    {
        let finished = site.run("shell", &format!("--json {line}"));
        let reply: serde_json::Value = serde_json::from_str(&finished.stdout).unwrap();
        assert!(
            finished.status == 1 && reply["status"] == "error" && reply["code"] == code,
            "{reply}"
        );
    }
}

#[test]
fn a_pipe_goes_on_after_a_failure_and_ends_with_its_status() {
    let site = Site::with(&[]);
    let finished =
        site.pipe("shell", "# a remark\r\npss\r\nsend 1 'open\r\nping\r\nquit\r\nping\r\n");
    assert_eq!((finished.status, finished.stdout.as_str()), (1, "pong\n"));
    assert!(
        finished.stderr.contains("did you mean 'ps'?")
            && finished.stderr.contains("a quote is not closed")
    );
    site.refuses("ping pong", "unexpected 'pong'; usage: ping");
}

#[test]
fn shutdown_ends_the_executive_and_its_absence_is_status_2() {
    let mut site = Site::with(&[]);
    site.shows("shutdown", "shutting down");
    assert!(site.execd.child.wait().unwrap().success());
    for (tool, arguments) in [("shell", "ping"), ("dbg", "-c ps"), ("dbg", "-c status")] {
        let finished = site.run(tool, arguments);
        let complaint = format!("cannot reach an executive at 127.0.0.1:{}", site.port);
        assert!(
            finished.status == 2 && finished.stderr.contains(&complaint),
            "{}",
            finished.stderr
        );
    }
    site.shows("help", "Mailboxes\nmbox List mailboxes");
}

#[test]
fn help_gives_the_shells_own_syntax() {
    let site = Site::with(&[]);
    site.shows("help stack", "stack PID [FRAMES]");
    site.shows("step --help", "step [COUNT] [-p PID] [--source]");
    site.shows("? exit", "Also: exit, q");
    for name in site.json("help")["commands"].as_array().unwrap() {
        let reply = site.json(&format!("help {}", name.as_str().unwrap()));
        assert!(reply["help"].as_str().unwrap().ends_with('.'), "{name}");
    }
}

#[test]
fn the_port_may_follow_the_command() {
    let site = Site::with(&[]);
    let arguments = ["shell", "ping", "--port", &site.port, "--host=127.0.0.1"];
    assert_eq!(Folder::with(&[]).succeeds(&arguments), "pong\n");
}

#[test]
fn events_and_the_log_tell_what_has_happened() {
    let site = Site::with(&["counter", "trap"]);
    site.shell("step 3 -p 2");
    site.shows("events", "2 debug_stop reason=brk pc=0x0004");
    let newest = site.shell("events 1 -p 1");
    assert!(
        newest.ends_with("1 task_state new_state=running reason=loaded") && !newest.contains('\n'),
        "{newest}"
    );

    site.shows("dmesg session 3", "debug 3 request step");
    assert!(!site.shell("dmesg session 3").contains("load"));
    assert_eq!(site.shell("dmesg 2").lines().count(), 3);
    site.shows("dmesg.clear", "Cleared");
    assert!(!site.shell("dmesg").contains("request step"));
}

#[test]
fn closing_a_session_frees_its_lock() {
    let site = Site::with(&["spin"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("attach 1");
    site.shows("session list", "2 hsx dbg 1");
    site.shows("session", "* 4 hsx shell");
    site.refuses("kill 1", "locked by session 2 (hsx dbg)");
    site.refuses("session close 99", "there is no session 99");
    site.shows("session close 2", "Closed session 2.");
    site.shell("kill 1");
}

#[test]
fn restart_resets_the_parts_that_it_names() {
    let site = Site::with(&["counter"]);
    site.shell("bp set 1 bump");
    let finished = site.pipe("shell", "restart shell\nbp list 1\nrestart exec\nbp list 1\nrestart vm\nps\nload spin\nrestart\nps\n");
    let told: Vec<&str> =
        finished.stdout.lines().filter(|line| !line.starts_with("Loaded")).collect();
    let expected = [
        "Restarted shell.",
        "Task 1 has a breakpoint at 0x0028.",
        "Restarted exec.",
        "Task 1 has no breakpoints.",
        "Restarted vm.",
        "No tasks.",
        "Restarted vm, exec, shell.",
        "No tasks.",
    ];
    assert_eq!((finished.status, &told[..]), (0, &expected[..]));
}

#[test]
fn the_connection_flags_shape_the_session() {
    let site = Site::with(&["spin"]);
    site.refuses("--observer kill 1", "can only read");
    assert_eq!(site.json("--keepalive-interval 20 session")["session"]["heartbeat_s"], 60);
    site.shows("--no-keepalive ping", "pong");
    site.refuses("--keepalive-interval 0 ping", "above 0");
    assert!(
        site.run("shell", "--log-level debug ping").stderr.starts_with("debug: the connection")
    );
}
