//! Negotiation, observers, and sessions that debug side by side.

use hsxdbg::v1;
use serde_json::{Value, json};

use crate::programs::*;
use crate::reference::{rows, sample};
use crate::support::{Execd, image};
use crate::wire::{Wire, assert_has, column, items};

fn top_frame(wire: &mut Wire, pid: u32) -> Value {
    wire.on(pid, "debug.frames")["result"]["backtrace"]["frames"][0]["handle"].take()
}

#[test]
fn features_come_back_in_the_order_asked_and_unknown_ones_as_warnings() {
    let open =
        json!({"cmd": "session.open", "capabilities": {"features": ["debug", "flight", "events"]}});
    assert_has(
        &Execd::start().wire().ok(open.clone())["session"],
        json!({"features": ["debug", "events"], "warnings": ["unsupported_feature:flight"]}),
    );
    assert_eq!(
        Execd::with(&["--version-1-only"]).wire().ok(open)["session"]["features"],
        json!(["events"])
    );
}

#[test]
fn request_ids_come_back_in_replies_errors_and_steps() {
    let execd = Execd::start();
    let mut wire = execd.session_with(&["request_ids"], json!({}));
    let pid = wire.load("spin");
    assert_eq!(wire.ok(json!({"cmd": "ping", "id": 7}))["id"], 7);
    assert_eq!(
        wire.ok(json!({"cmd": "step", "pid": pid, "steps": 100_000, "id": "long"}))["id"],
        "long"
    );
    assert_eq!(
        wire.ask(json!({"cmd": "fly", "id": 8})),
        json!({"version": 1, "status": "error", "error": "unknown_cmd:fly", "id": 8})
    );
    assert_eq!(wire.ok(json!({"cmd": "ping"})).get("id"), None);
}

#[test]
fn errors_have_codes_and_name_the_holder_of_a_lock() {
    let execd = Execd::start();
    execd.session(json!({"client": "front panel", "pid_lock": 5}));
    let mut wire = execd.session_with(&["error_codes"], json!({}));
    for (request, code) in [
        (json!({"cmd": "fly"}), "unknown_command"),
        (json!({"cmd": "pause"}), "invalid_argument"),
        (json!({"cmd": "pause", "pid": 9}), "unknown_pid"),
        (json!({"cmd": "load", "path": "absent.hxe"}), "load_failed"),
        (json!({"cmd": "debug.tasks"}), "unsupported"),
    ] {
        let reply = wire.ask(request);
        assert_eq!((&reply["code"], reply.get("holder")), (&json!(code), None), "{reply}");
    }
    let open = json!({"cmd": "session.open", "pid_lock": 5, "capabilities": {"features": ["error_codes"]}});
    for reply in [wire.ask(json!({"cmd": "pause", "pid": 5})), execd.wire().ask(open)] {
        assert_has(&reply, json!({"error": "pid_locked:5", "code": "locked"}));
        assert!(reply["holder"].as_str().unwrap().contains("front panel"), "{reply}");
    }
}

#[test]
fn without_negotiation_there_is_nothing_extra() {
    let execd = Execd::start();
    execd.session(json!({"pid_lock": 5}));
    let (mut stream, pid) = (execd.stream(json!({})), execd.wire().load("spin"));
    for mut wire in [execd.wire(), execd.session_with(&["events"], json!({}))] {
        assert_eq!(
            wire.ask(json!({"cmd": "ping", "id": 1, "seq": 2})),
            json!({"version": 1, "status": "ok", "reply": "pong"})
        );
        assert_eq!(
            wire.ask(json!({"cmd": "pause", "pid": 5, "id": 1})),
            json!({"version": 1, "status": "error", "error": "pid_locked:5"})
        );
        wire.error(json!({"cmd": "session.attach", "pid": pid}));
        wire.error(json!({"cmd": "debug.tasks"}));
        wire.error(json!({"cmd": "events.subscribe", "overflow": "lossless"}));
    }
    execd.debugger(pid);
    assert_eq!(column(&stream.events_so_far(), "/type"), "task_state task_state");
}

#[test]
fn an_observer_is_refused_exactly_the_commands_that_write() {
    let execd = Execd::start();
    let pid = execd.wire().load("motor");
    let observer = || execd.session_with(&["observer", "error_codes"], json!({"observer": true}));
    let (before, table) = (observer().task(pid), rows("Commands"));
    assert_eq!(table.len(), v1::entries().count());
    for (row, entry) in table.iter().zip(v1::entries()) {
        assert!(row[0].starts_with(entry.about.spelling().0));
        for (cmd, op) in entry.about.spellings() {
            let mut request = sample(&entry.about, pid);
            request["cmd"] = cmd.into();
            if cmd != "dbg" {
                request["op"] = op.into();
            }
            let reply = observer().ask(request.clone());
            assert_eq!(reply["code"] == "read_only", row[4].contains('W'), "{request}: {reply}");
        }
    }
    assert_eq!(observer().ask(json!({"cmd": "stdio_fanout", "mode": "drop"}))["code"], "read_only");
    assert_eq!(observer().task(pid), before);
}

#[test]
fn an_observer_cannot_lock_others_out() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let capabilities = json!({"features": ["observer", "debug"]});
    wire.ask(json!({"cmd": "session.open", "observer": true, "pid_lock": pid, "capabilities": capabilities}));
    execd
        .session(json!({"observer": true, "capabilities": capabilities}))
        .on(pid, "session.attach");
    assert_ne!(wire.task(pid)["state"], "paused");
    wire.on(pid, "pause");
}

#[test]
fn an_observer_reads_through_debug_requests_and_changes_nothing() {
    let execd = Execd::start();
    let pid = execd.wire().load("motor");
    execd.wire().on(pid, "pause");
    execd.wire().break_at(pid, 4);
    let mut observer =
        execd.session_with(&["observer", "debug", "error_codes"], json!({"observer": true}));
    observer.on(pid, "session.attach");
    let frame = top_frame(&mut observer, pid);
    let mut request = json!({
        "pid": pid, "frame": frame, "parent": frame, "motion": "continue", "breakpoint": 1,
        "spec": {"trigger": {"code": {"address": 0}}}, "location": {"address": 0},
        "expression": "r1", "target": "r1", "value": "1", "file": "motor.mvasm", "prefix": "",
        "address": 0, "length": 1, "count": 1, "width": 1, "before": 0, "data": "00",
        "oid": RPM, "priority": 1, "quantum": 1, "path": image("spin"), "name": "here",
        "limit": 1, "job": 1, "enabled": true,
    });
    let reading = "capabilities tasks breakpoints frames scopes variables evaluate look locate source sources lines \
        symbols registers memory.regions memory.read memory.examine disassemble trace.records \
        mailboxes values commands timeline history recording profile work";
    for row in rows("Debugging requests") {
        request["cmd"] = row[0].as_str().into();
        request["value"] = if row[0] == "debug.value.set" { json!(1) } else { json!("1") };
        let reads = reading.split(' ').any(|name| row[0] == format!("debug.{name}"));
        let reply = observer.ask(request.clone());
        assert_eq!(reply["code"] == "read_only", !reads, "{}: {reply}", row[0]);
    }
    observer.ok(json!({"cmd": "session.close"}));
    assert_has(
        &execd.wire().task(pid),
        json!({"state": "paused", "breakpoints": [4], "accounted_steps": 0}),
    );
}

#[test]
fn two_sessions_debug_two_tasks_of_one_program_at_once() {
    let execd = Execd::start();
    let pids = ["counter"; 2].map(|name| execd.wire().load(name));
    let [mut first, mut second] = pids.map(|pid| execd.debugger(pid));
    for (wire, pid, address) in
        [(&mut first, pids[0], BUMP_LDI32), (&mut second, pids[1], CALL_OF_BUMP)]
    {
        wire.ok(json!({"cmd": "events.subscribe", "filters": {"attached": true}}));
        wire.debug_break_at(address);
        wire.debug_continue(pid);
        assert_has(
            &wire.expect("debug.stopped"),
            json!({"pid": pid, "data": {"reason": "breakpoint", "address": address}}),
        );
        assert_eq!(
            items(&wire.ok(json!({"cmd": "debug.breakpoints"}))["result"]["breakpoints"]).len(),
            1
        );
    }
    let held = top_frame(&mut second, pids[1]);
    for _ in 0..2 {
        first.debug_continue(pids[0]);
        assert_has(
            &first.expect("debug.stopped"),
            json!({"pid": pids[0], "data": {"address": BUMP_LDI32}}),
        );
    }
    let total = |wire: &mut Wire, frame: &Value| {
        wire.ok(json!({"cmd": "debug.evaluate", "frame": frame, "expression": "total"}))["result"]["variable"]["value"].take()
    };
    let frame = top_frame(&mut first, pids[0]);
    assert_eq!([total(&mut first, &frame), total(&mut second, &held)], ["6", "0"]);
    assert!(second.events_so_far().iter().all(|event| event["pid"] != pids[0]));

    let theirs =
        second.ok(json!({"cmd": "debug.breakpoints"}))["result"]["breakpoints"][0]["id"].take();
    for request in [
        json!({"cmd": "session.attach", "pid": pids[1]}),
        json!({"cmd": "debug.resume", "pid": pids[1], "motion": "continue"}),
        json!({"cmd": "debug.terminate", "pid": pids[1]}),
        json!({"cmd": "debug.assign", "frame": held, "target": "total", "value": "1"}),
        json!({"cmd": "debug.breakpoint.remove", "breakpoint": theirs}),
    ] {
        assert_eq!(first.error(request), format!("pid_locked:{}", pids[1]));
    }
}

#[test]
fn a_debugger_that_leaves_takes_its_breakpoints_along_and_its_task_runs_on() {
    for (cmd, reason) in [
        ("session.detach", "detached"),
        ("session.close", "closed"),
        ("session.terminate", "admin_close"),
    ] {
        let execd = Execd::start();
        let mut wire = execd.wire();
        let pid = wire.load("spin");
        let mut stream = execd.stream_of(&["debug_break", "lock_released", "session_closed"]);
        let mut debugger = execd.debugger(pid);
        debugger.debug_break_at(SPIN_LOOP);
        debugger.debug_continue(pid);
        stream.expect("debug_break");

        let id = debugger.session.clone();
        let mut asker =
            if cmd == "session.terminate" { execd.session(json!({})) } else { debugger };
        asker.ok(json!({"cmd": cmd, "target": id}));
        let mut data = json!({"session": id, "reason": reason});
        if cmd == "session.detach" {
            let number = asker.ok(json!({"cmd": "session.current"}))["session"]["number"].take();
            data["session"] = number.to_string().into();
        }
        let mut expected = vec![json!({"type": "lock_released", "pid": pid, "data": data})];
        expected.extend(
            (cmd != "session.detach")
                .then(|| json!({"type": "session_closed", "pid": null, "data": data})),
        );
        assert_has(&stream.events_so_far().into(), expected.into());
        assert_eq!(wire.on(pid, "bp")["breakpoints"], json!([]));
        wire.see_running(pid, 100);
        wire.on(pid, "pause");
    }
}

#[test]
fn a_version_1_sessions_breakpoints_watches_and_pauses_outlive_it_and_a_later_debugger() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let mut old = execd.session(json!({"pid_lock": pid}));
    old.on(pid, "pause");
    old.break_at(pid, SPIN_STORE);
    old.ok(json!({"cmd": "watch", "op": "add", "pid": pid, "expr": "ticks"}));
    old.ok(json!({"cmd": "session.close"}));
    let as_left = json!({"state": "paused", "breakpoints": [SPIN_STORE]});
    assert_has(&wire.task(pid), as_left.clone());

    let mut debugger = execd.debugger(pid);
    debugger.debug_break_at(SPIN_LOOP);
    debugger.debug_break_at(SPIN_STORE);
    debugger.ok(json!({"cmd": "session.close"}));
    assert_has(&wire.task(pid), as_left);
    assert_eq!(wire.on(pid, "watch")["watch"]["count"], 1);
}
