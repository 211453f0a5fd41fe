//! The Python executive's defects in running, stopping and ending tasks.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::programs::*;
use crate::support::{Execd, image};
use crate::wire::{assert_has, column, items};

#[test]
fn p02_a_task_that_returns_under_the_clock_is_announced_and_the_others_go_on() {
    let execd = Execd::start();
    let (mut wire, mut stream) = (execd.wire(), execd.stream_of(&["task_state"]));
    let (spin, counter) = (wire.load("spin"), wire.load("counter"));
    wire.clock("start");
    assert_has(
        &stream.expect_state("returned"),
        json!({"pid": counter, "data": {"new_state": "returned", "details": {"exit_status": 15}}}),
    );
    assert_has(&wire.task(counter), json!({"state": "returned", "exit_status": 15, "pc": 36}));
    wire.see_running(spin, 100);
    let later = wire.load("counter");
    assert_eq!(stream.expect_state("returned")["pid"], later);
}

#[test]
fn p03_a_step_runs_a_paused_task_past_its_breakpoint_and_leaves_it_paused() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    wire.on(pid, "pause");
    assert_has(&wire.step(pid, 1), json!({"executed": 1, "pc": 4}));
    assert_eq!(wire.task(pid)["state"], "paused");

    wire.break_at(pid, SPIN_LOOP);
    assert_has(&wire.step(pid, 100), json!({"pc": SPIN_LOOP, "paused": true}));
    assert_has(&wire.step(pid, 1), json!({"executed": 1, "pc": SPIN_STORE, "debug_event": null}));
    assert_eq!(wire.task(pid)["state"], "paused");

    wire.step(pid, 100);
    wire.on(pid, "resume");
    assert_has(&wire.step(pid, 100), json!({"executed": 3, "pc": SPIN_LOOP}));

    wire.ok(json!({"cmd": "debug.state", "pid": pid, "mode": "on"}));
    assert_has(&wire.step(pid, 30), json!({"executed": 30, "debug_event": null}));
    assert_has(&wire.task(pid), json!({"state": "paused", "debug_state": true}));
}

#[test]
fn p04_a_breakpoint_stops_once_and_one_resume_goes_on() {
    let execd = Execd::start();
    let (mut wire, mut stream) = (execd.wire(), execd.stream_of(&["debug_break"]));
    let pid = wire.load("spin");
    wire.break_at(pid, SPIN_LOOP);
    assert_has(&wire.step(pid, 100), json!({"executed": 3, "paused": true}));
    stream.expect("debug_break");
    wire.clock("start");
    for round in 1..=5 {
        wire.on(pid, "resume");
        assert_has(
            &stream.expect("debug_break"),
            json!({"pid": pid, "data": {"pc": SPIN_LOOP, "reason": "breakpoint"}}),
        );
        assert_has(&wire.task(pid), json!({"state": "paused", "accounted_steps": 3 + 3 * round}));
        assert_eq!(column(&stream.events_so_far(), "/type"), "");
    }
}

#[test]
fn p05_the_clock_runs_until_told_and_sleeps_and_timeouts_end() {
    let execd = Execd::start();
    let (mut wire, mut stream) = (execd.wire(), execd.stream_of(&["task_state"]));
    wire.clock("start");
    assert_has(&wire.clock("status"), json!({"running": true, "mode": "idle"}));
    let impatient = execd.program("impatient", IMPATIENT);
    for (program, wait_ms, waking, status) in
        [("nap", 50, "sleep_wake", 1), (&impatient, 20, "timeout", 7)]
    {
        let start = Instant::now();
        let pid = wire.load(program);
        assert_eq!(stream.expect_state(waking)["pid"], pid);
        // The machine's time may lag by a millisecond.
        assert!(start.elapsed() >= Duration::from_millis(wait_ms - 1));
        assert_eq!(stream.expect_state("returned")["data"]["details"]["exit_status"], status);
        assert_eq!(wire.clock("status")["running"], true);
    }
    assert_eq!(wire.clock("stop")["running"], false);
}

#[test]
fn p06_sleep_events_carry_the_pid() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("nap");
    let mut stream = execd.stream(json!({"pid": pid}));
    wire.clock("start");
    assert_has(&stream.expect("sleep_request"), json!({"pid": pid, "data": {"ms": 50}}));
    assert_eq!(stream.expect("sleep_complete")["pid"], pid);
}

#[test]
fn p07_a_brk_or_a_fault_pauses_only_its_task_and_says_why() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let mut stream = execd.stream_of(&["debug_stop", "task_state", "debug_break"]);
    let spin = wire.load("spin");
    wire.clock("start");
    let [trap, _] = [("trap", "brk", "brk", 4), ("runoff", "vm_error", "pc_out_of_range", 8)].map(
        |(program, kind, reason, pc)| {
            let pid = wire.load(program);
            assert_has(
                &stream.expect("debug_stop"),
                json!({"pid": pid, "data": {"reason": kind, "pc": pc}}),
            );
            let change = stream.expect("task_state");
            assert_has(&change, json!({"pid": pid, "data": {"new_state": "paused"}}));
            assert!(change["data"]["reason"].is_string(), "{change}");
            assert_has(
                &stream.expect("debug_break"),
                json!({"pid": pid, "data": {"reason": reason, "pc": pc}}),
            );
            wire.see_running(spin, 100);
            assert_has(&wire.task(pid), json!({"state": "paused", "pc": 8}));
            pid
        },
    );
    wire.on(trap, "resume");
    assert_has(
        &stream.expect_state("returned"),
        json!({"pid": trap, "data": {"details": {"exit_status": 9}}}),
    );
}

#[test]
fn p08_exit_returns_its_code_and_every_fault_stops_where_it_can_be_inspected() {
    let execd = Execd::start();
    let (mut wire, mut stream) = (execd.wire(), execd.stream_of(&["vm_error"]));
    let pid = wire.load(&execd.program("exit", "LDI R0, 42; SVC 0x100; LDI R0, 1; RET"));
    wire.step(pid, 10);
    wire.ask(json!({"cmd": "resume", "pid": pid}));
    assert_eq!(wire.step(pid, 10)["executed"], 0);
    assert_has(&wire.task(pid), json!({"state": "returned", "exit_status": 42}));

    for (error, lines, pc) in [
        ("div_zero", "DIV R1, R5, R0", 4),
        ("mem_fault", "LD R1, [R0-1]", 4),
        ("stack_overflow", "more: PUSH R1; JMP more", 4),
        ("stack_underflow", "more: POP R1; JMP more", 4),
        ("illegal_opcode", ".org 8; RET", 4),
        ("pc_out_of_range", "LDI R1, 1", 8),
    ] {
        let pid = wire.load(&execd.program(error, &format!("LDI R5, 77; {lines}")));
        assert_has(
            &wire.step(pid, 100_000),
            json!({"running": false, "debug_event": {"reason": "vm_error", "error": error}}),
        );
        assert_has(
            &stream.expect("vm_error"),
            json!({"pid": pid, "data": {"error": error, "pc": pc}}),
        );
        assert_eq!(wire.task(pid)["state"], "paused");
        assert_eq!(wire.on(pid, "dumpregs")["registers"]["regs"][5], 77);
        assert_eq!(wire.on(pid, "stack")["stack"]["frames"][0]["index"], 0);
    }
}

#[test]
fn p09_kill_and_bp_leave_the_clock_and_run_states_alone() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let [paused, running, doomed] = ["spin"; 3].map(|name| wire.load(name));
    wire.on(paused, "pause");
    wire.clock("start");
    wire.on(paused, "bp");
    wire.break_at(paused, SPIN_STORE);
    wire.on(doomed, "kill");
    wire.see_running(running, 100);
    assert_eq!(wire.clock("status")["running"], true);
    assert_has(&wire.task(paused), json!({"state": "paused", "accounted_steps": 0}));
}

#[test]
fn p10_kill_frees_what_a_task_owns_and_a_failed_reload_keeps_it() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let path = execd.write("motor.hxe", std::fs::read(image("motor")).unwrap());
    let old = wire.load(&path);
    let pid = wire.on(old, "reload")["reload"]["new_pid"].as_u64().unwrap() as u32;
    assert!(wire.task(old).is_null());

    wire.step(pid, 5);
    execd.write("motor.hxe", "no image");
    wire.error(json!({"cmd": "reload", "pid": pid}));
    assert_eq!(wire.steps(pid), 5);
    assert_has(
        &wire.ok(json!({"cmd": "val.list"}))["values"],
        json!([{"owner_pid": pid}, {"owner_pid": pid}]),
    );

    wire.on(pid, "kill");
    assert_eq!(wire.ok(json!({"cmd": "val.list"}))["values"], json!([]));
    assert_eq!(wire.ok(json!({"cmd": "cmd.list"}))["commands"], json!([]));
    let left = wire.ok(json!({"cmd": "mailbox_snapshot"}));
    assert!(items(&left["descriptors"]).iter().all(|it| it["owner_pid"].is_null()), "{left}");
}

#[test]
fn p21_a_lock_holds_against_steps_the_clock_and_values_and_its_expiry_is_announced() {
    let execd = Execd::start();
    let mut other = execd.wire();
    let mut stream = execd.stream_of(&["lock_released", "session_closed"]);
    let [motor, free, debugged] = ["motor", "spin", "spin"].map(|name| other.load(name));
    let mut owner = execd.session(json!({"pid_lock": motor, "heartbeat_s": 5}));
    let mut debugger = execd.session_with(&["debug"], json!({"heartbeat_s": 5}));
    debugger.on(debugged, "session.attach");
    debugger.debug_break_at(SPIN_LOOP);

    other.ok(json!({"cmd": "step", "steps": 10}));
    assert_eq!((other.steps(motor), other.steps(free)), (0, 10));
    owner.on(motor, "pause");
    owner.break_at(motor, 4);
    for request in [
        json!({"cmd": "val.set", "oid": RPM, "value": 1}),
        json!({"cmd": "cmd.call", "oid": RESET}),
        json!({"cmd": "clock", "op": "step", "pid": motor}),
        json!({"cmd": "vm_reg_set", "pid": motor, "reg": 3, "value": 1}),
    ] {
        assert_eq!(other.error(request), format!("pid_locked:{motor}"));
    }
    owner.ok(json!({"cmd": "vm_reg_set", "pid": motor, "reg": 3, "value": 99}));
    assert_eq!(other.on(motor, "dumpregs")["registers"]["regs"][3], 99);

    let mut endings =
        [(); 2].map(|()| ["lock_released", "session_closed"].map(|kind| stream.expect(kind)));
    endings.sort_by_key(|[released, _]| released["pid"].as_u64());
    for (ending, (pid, owner)) in endings.into_iter().zip([(motor, owner), (debugged, debugger)]) {
        let data = json!({"session": owner.session, "reason": "expired"});
        assert_has(&json!(ending), json!([{"pid": pid, "data": data}, {"data": data}]));
    }
    other.clock("start");
    other.see_running(debugged, 100);
    assert_has(
        &other.task(motor),
        json!({"state": "paused", "accounted_steps": 0, "breakpoints": [4]}),
    );
    other.on(motor, "resume");
}

#[test]
fn p22_shares_ranges_handlers_stats_and_watches_take_effect() {
    let execd = Execd::start();
    let (mut wire, mut stream) = (execd.wire(), execd.stream_of(&["watch_update"]));
    let [first, second] = ["spin"; 2].map(|name| wire.load(name));
    wire.ok(json!({"cmd": "sched", "pid": first, "quantum": 3}));
    wire.ok(json!({"cmd": "step", "steps": 400}));
    assert_eq!((wire.steps(first), wire.steps(second)), (300, 100));
    wire.ok(json!({"cmd": "sched", "pid": first, "quantum": 1, "priority": 20}));
    wire.ok(json!({"cmd": "step", "steps": 400}));
    let gains = (wire.steps(first) - 300, wire.steps(second) - 100);
    assert!(0 < gains.0 && 2 * gains.0 < gains.1, "{gains:?}");

    assert_eq!(wire.ok(json!({"cmd": "mailbox_snapshot"}))["stats"]["active_descriptors"], 8);

    wire.load("motor");
    assert_eq!(wire.ok(json!({"cmd": "val.set", "oid": RPM, "value": 9000}))["value"]["status"], 4);
    assert_eq!(wire.ok(json!({"cmd": "val.get", "oid": RPM}))["value"]["value"], 12.5);

    let handler = r#"JMP main; mark: LDI32 R1, 0x4000; LDI R0, 33; ST [R1], R0; RET; .cmd {"group":2,"id":1,"handler":"mark"}"#;
    let pid = wire.load(&execd.program("handler", handler));
    let before = wire.on(pid, "dumpregs");
    assert_has(
        &wire.ok(json!({"cmd": "cmd.call", "oid": 0x201}))["command"],
        json!({"status": 0, "result": 33}),
    );
    assert_eq!(
        wire.ok(json!({"cmd": "peek", "pid": pid, "addr": 0x4000, "length": 1}))["data"],
        "21"
    );
    assert_eq!(wire.on(pid, "dumpregs"), before);

    let pid = wire.load("counter");
    wire.ok(json!({"cmd": "watch", "op": "add", "pid": pid, "expr": "total", "length": 1}));
    wire.step(pid, 1000);
    assert_eq!(column(&stream.events_so_far(), "/data/new"), "03 06 09 0c 0f");
}
