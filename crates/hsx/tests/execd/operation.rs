//! The clock's rate, restarts and the log.

use std::time::Instant;

use serde_json::{Value, json};

use crate::programs::SPIN_LOOP;
use crate::support::Execd;
use crate::wire::{assert_has, column, items, number};

#[test]
fn a_rate_limits_ticks_and_the_counters_agree_with_what_ran() {
    let execd = Execd::with(&["--step", "5"]);
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    wire.ok(json!({"cmd": "step"}));
    wire.step(pid, 2);
    wire.ok(json!({"cmd": "clock", "op": "rate", "rate": 200}));
    let start = Instant::now();
    assert_has(&wire.clock("start"), json!({"mode": "rate", "rate_hz": 200.0, "step_size": 5}));
    wire.see_running(pid, 100);
    let clock = wire.clock("stop");
    let ticks = number(&clock["auto_steps"]);
    assert!(ticks as f64 <= 1.0 + 200.0 * start.elapsed().as_secs_f64(), "{clock}");
    assert_has(
        &clock,
        json!({"auto_total_steps": 5 * ticks, "manual_steps": 2, "manual_total_steps": 7}),
    );
    assert_eq!(wire.steps(pid), 5 * ticks + 7);

    wire.ok(json!({"cmd": "clock", "op": "rate", "rate": 0}));
    assert_eq!(wire.clock("start")["mode"], "active");
    wire.see_running(pid, 100_000);
}

#[test]
fn restarting_the_vm_kills_every_task_and_keeps_sessions() {
    let execd = Execd::start();
    let mut stream = execd.stream_of(&["task_state"]);
    let pid = stream.load("motor");
    assert_eq!(
        stream.ok(json!({"cmd": "restart", "targets": "vm toaster"}))["restart"],
        json!({"vm": "requested"})
    );
    assert_eq!(stream.expect_state("killed")["pid"], pid);
    assert_eq!(stream.ok(json!({"cmd": "ps"}))["tasks"]["tasks"], json!([]));
    assert!(stream.load("motor") > pid);
}

#[test]
fn restarting_the_executive_keeps_tasks_but_no_clients_or_breakpoints() {
    let execd = Execd::start();
    let (mut wire, mut stream) = (execd.wire(), execd.stream(json!({})));
    let pid = wire.load("spin");
    wire.break_at(pid, SPIN_LOOP);
    wire.clock("start");
    assert_eq!(
        wire.ok(json!({"cmd": "restart", "targets": ["exec"]}))["restart"],
        json!({"exec": "scheduled"})
    );
    assert!(wire.is_closed() && stream.is_closed());
    assert_eq!(execd.beside(&stream).error(json!({"cmd": "ping"})), "session_required");

    let mut wire = execd.wire();
    assert_eq!(wire.on(pid, "bp")["breakpoints"], json!([]));
    assert_eq!(wire.clock("status")["running"], false);
    assert_eq!(
        wire.ok(json!({"cmd": "restart"}))["restart"],
        json!({"vm": "requested", "exec": "scheduled"})
    );
    assert!(execd.wire().task(pid).is_null());
}

#[test]
fn dmesg_has_every_request_but_keepalives_by_session_and_up_to_a_limit() {
    let execd = Execd::start();
    let (mut wire, mut session) = (execd.wire(), execd.session(json!({})));
    let pid = wire.load("spin");
    session.step(pid, 3);
    session.ok(json!({"cmd": "session.keepalive"}));
    session.ok(json!({"cmd": "peek", "pid": pid, "addr": 8}));
    wire.ok(json!({"cmd": "ping"}));

    let newest = wire.ok(json!({"cmd": "dmesg", "limit": 2}))["logs"].take();
    assert_has(
        &newest,
        json!([
            {"command": "peek", "command_args": {"pid": pid, "addr": 8}, "session_id": session.session, "clock_steps": 3},
            {"command": "ping", "seq": number(&newest[0]["seq"]) + 1},
        ]),
    );
    for name in ["session_id", "session_number"] {
        let logs =
            wire.ok(json!({"cmd": "dmesg", "filter_session": newest[0][name]}))["logs"].take();
        let requests = items(&logs).iter().filter(|entry| entry["command"].is_string());
        assert_eq!(column(requests, "/command"), "step peek");
    }

    (0..520).for_each(|_| _ = wire.ok(json!({"cmd": "ping"})));
    assert_eq!(items(&wire.ok(json!({"cmd": "dmesg"}))["logs"]).len(), 512);
    assert_has(&wire.ok(json!({"cmd": "dmesg.clear"})), json!({"logs": [], "cleared": 512}));
}

#[test]
fn a_json_log_file_has_the_entries_of_dmesg_from_its_level_up() {
    let mut execd = Execd::with(&["--log-format", "json", "--log-file", "log.jsonl"]);
    let mut wire = execd.session(json!({"client": "two\nlines"}));
    let pid = wire.load("runoff");
    wire.step(pid, 10);
    let logs = wire.ok(json!({"cmd": "dmesg"}))["logs"].take();
    wire.ok(json!({"cmd": "shutdown"}));
    assert!(execd.child.wait().unwrap().success());

    let text = std::fs::read_to_string(execd.path("log.jsonl")).unwrap();
    let written: Vec<Value> =
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected: Vec<&Value> =
        items(&logs).iter().filter(|entry| entry["level"] != "debug").collect();
    assert_eq!(column(expected.iter().copied(), "/level"), "info info warning");
    assert_eq!(written.iter().take(3).collect::<Vec<_>>(), expected);
    assert_eq!(execd.log(), "");
}
