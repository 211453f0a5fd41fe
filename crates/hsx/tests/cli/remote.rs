//! One `hsx dbg`, attached to tasks of an executive.

use serde_json::json;

use crate::harness::Debugger;
use crate::site::Site;
use crate::support::Execd;

#[test]
fn a_script_shows_the_same_over_tcp_as_in_process() {
    let site = Site::with(&[]);
    let script = "break bump if total >= 3\ncontinue\nbt\nlocals\nup\nprint left\ndown\nnext 2\nstepi\nlist\n\
        disasm bump 3\nx/2xw &total\nset total = 10\nregs\nfinish\ndelete\nwatch total\ncontinue\nbreaks\n\
        delete\nlog bump \"at {total}\"\ncontinue\nrestart\nadvance bump\nglobals\n";
    site.folder.write("script", script);
    site.folder.write("load", "load counter.hxe\n");
    let launched = site.folder.succeeds(&["dbg", "counter.hxe", "-x", "script"]);
    let connected = site.run("dbg", "-x load -x script");
    assert_eq!((connected.status, connected.stderr.as_str()), (0, ""));
    let after_heading = |text: &str| text.split_once('\n').unwrap().1.replace(", task 1", "");
    assert_eq!(after_heading(&connected.stdout), after_heading(&launched));
}

fn logger_and_sensor(site: &Site) -> Debugger {
    let mut debugger = site.debugger(&[]);
    debugger.ok("load logger.mvasm");
    debugger.ok("load sensor.mvasm");
    debugger
}

#[test]
fn attached_tasks_stop_together_while_others_run_on() {
    let site = Site::with(&["nap", "spin"]);
    let mut debugger = logger_and_sensor(&site);
    debugger.ok("attach spin");
    debugger.ok("break record");
    let stop = debugger.ok("continue");
    assert!(stop["reason"] == "breakpoint" && stop["pid"] == 3, "{stop}");
    site.comes_to_show("ps", "1 returned");
    // The sensor keeps real time, so it may have ended.
    assert!(site.states().starts_with("returned paused paused"));

    debugger.ok("detach 2");
    debugger.ok("delete");
    assert_eq!(debugger.exits("continue", 0)["output"], "18\n21\n25\n24\n19\n22\n");
    assert_eq!(site.states(), "returned running returned returned");
}

#[test]
fn several_attached_tasks_start_again_together() {
    let site = Site::with(&[]);
    let mut debugger = logger_and_sensor(&site);
    debugger.exits("continue", 0);
    assert_eq!(debugger.exits("run", 0)["output"], "18\n21\n25\n24\n19\n22\n");
    for pid in [1, 2] {
        debugger.ok(&format!("task {pid}"));
        let stop = debugger.ok("restart");
        assert!(stop["reason"] == "entry" && stop["pid"] == pid, "{stop}");
        assert_eq!(site.states(), "paused paused");
    }
}

#[test]
fn a_step_over_a_wait_lets_the_other_attached_task_answer() {
    let site = Site::with(&[]);
    let mut debugger = logger_and_sensor(&site);
    debugger.ok("task logger");
    assert_eq!(debugger.ok("next 4")["reason"], "step");
    assert_eq!(debugger.print("r0"), "18");
    site.shows("clock", "The clock is stopped");
}

#[test]
fn detaching_leaves_a_task_as_it_was_found() {
    let site = Site::with(&["spin", "spin", "counter"]);
    site.shell("pause 2");
    let mut debugger = site.debugger(&[]);
    for line in ["attach 1", "attach 2", "attach counter", "break bump"] {
        debugger.ok(line);
    }
    assert_eq!(site.states(), "paused paused paused");
    assert_eq!(debugger.ok("detach")["pids"], json!([3]));
    site.shows("bp list 3", "no breakpoints");
    assert_eq!(debugger.ok("status")["current_pid"], 1);
    debugger.ok("detach all");
    assert_eq!(site.states(), "running paused running");
}

#[test]
fn a_run_of_commands_leaves_no_session_or_lock_behind() {
    let site = Site::with(&["spin"]);
    for (arguments, status) in [
        ("-c status", 0),
        ("-c 'attach 1' -c bt", 0),
        ("-c 'attach 1' -c nonsense", 1),
        ("-c 'attach 1' -c 'quit 7'", 7),
    ] {
        assert_eq!(site.run("dbg", arguments).status, status);
        assert_eq!(site.json("session list")["sessions"].as_array().unwrap().len(), 1);
        assert_eq!(site.states(), "running");
    }
}

#[test]
fn it_moves_between_executives() {
    let (first, second) = (Site::with(&["spin"]), Site::with(&["counter"]));
    let mut debugger = first.debugger(&[]);
    assert_eq!(debugger.ok("status")["status"], "connected");
    debugger.ok("attach 1");
    assert_eq!(debugger.ok("session info")["session"]["client"], "hsx dbg");
    debugger.ok(&format!("connect --port {} --no-events", second.port));
    assert_eq!(first.states(), "running");
    assert_eq!(debugger.ok("attach 1")["name"], "counter");
    assert_eq!(debugger.column("session list", "sessions", "client"), "hsx dbg");
    debugger.ok("disconnect");
    assert_eq!(debugger.ok("status")["status"], "disconnected");
    second.shell("kill 1");
}

#[test]
fn it_sets_the_clock() {
    let site = Site::with(&["counter"]);
    let mut debugger = site.debugger(&[]);
    assert_eq!(debugger.ok("clock rate 100000")["clock"]["rate_hz"], 100000.0);
    debugger.ok("clock start");
    site.comes_to_show("ps", "returned");
    assert_eq!(debugger.ok("clock stop")["clock"]["running"], false);
}

#[test]
fn a_new_executive_on_the_port_does_not_inherit_the_current_task() {
    let mut site = Site::with(&["spin"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("attach 1");
    site.replace_executive();
    site.shell("load counter");
    debugger.refuses("kill", "session_required", "no longer attached to task 1");
    assert_eq!(site.states(), "running");
    assert_eq!(debugger.ok("attach 1")["name"], "counter");
}

#[test]
fn losing_the_executive_ends_a_continue() {
    let mut site = Site::with(&["spin"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("attach 1");
    debugger.begin("continue");
    site.comes_to_show("clock", "The clock runs");
    site.kill_executive();
    let reply = debugger.reply();
    assert!(reply["code"] == "disconnected" || reply["code"] == "uncertain", "{reply}");
}

#[test]
fn version_1_allows_debugging_by_instruction() {
    let site = Site::of(Execd::with(&["--version-1-only"]), &["counter"]);
    let mut debugger = site.debugger(&[]);
    assert_ne!(debugger.ok("status")["missing"], json!([]));
    debugger.ok("attach 1");
    debugger.ok("break bump");
    for total in ["00", "03"] {
        let stop = debugger.ok("continue");
        // The clock is stopped for a moment to pass the breakpoint, which is no news.
        assert!(stop["function"] == "bump" && stop["notices"].is_null(), "{stop}");
        assert_eq!(debugger.ok("mem 0x4000 1")["data"], total);
    }
    assert_eq!(debugger.column("bt", "frames", "function"), "bump main");
    assert_eq!(debugger.ok("stepi")["address"], 0x2c);
    debugger.refuses("print total", "unsupported", "only protocol version 1");
    debugger.ok("delete");
    debugger.exits("continue", 15);
}

#[test]
fn a_task_that_runs_on_can_be_looked_at() {
    let site = Site::with(&["counter", "spin"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("attach 1");
    assert_eq!(debugger.ok("ps spin")["tasks"]["tasks"][0]["pid"], 2);
    assert_eq!(debugger.ok("info 2")["sample"]["pc"], 0);
    assert_eq!(site.states(), "paused running");
}

#[test]
fn pause_shows_where_a_stopped_task_is() {
    let site = Site::with(&["counter"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("attach 1");
    let stop = debugger.ok("pause");
    assert!(stop["reason"] == "pause" && stop["function"] == "main" && stop["pid"] == 1, "{stop}");
}
