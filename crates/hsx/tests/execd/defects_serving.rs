//! The Python executive's defects in serving connections and events.

use serde_json::{Value, json};

use crate::programs::*;
use crate::support::{Execd, eventually};
use crate::wire::{assert_has, column, items, number};

#[test]
fn p01_each_reply_answers_its_own_request_beside_other_clients_and_the_clock() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pids = ["spin"; 8].map(|name| wire.load(name));
    pids.iter().for_each(|&pid| wire.break_at(pid, 28));
    let mut stream = execd.stream_of(&["task_state"]);
    wire.clock("start");
    std::thread::scope(|scope| {
        for pid in pids {
            let mut wire = execd.wire();
            scope.spawn(move || {
                for round in 0..25 {
                    let data = format!("{pid:02x}{round:02x}");
                    wire.send(json!({"cmd": "poke", "pid": pid, "addr": 0x5000, "data": data}));
                    wire.send(json!({"cmd": "peek", "pid": pid, "addr": 0x5000, "length": 2}));
                    wire.send(json!({"cmd": "bp", "pid": pid}));
                    assert_eq!(wire.reply(), json!({"version": 1, "status": "ok"}));
                    assert_eq!(wire.reply()["data"], data);
                    assert_has(&wire.reply(), json!({"pid": pid, "breakpoints": [28]}));
                }
                assert_eq!(items(&wire.ok(json!({"cmd": "ps"}))["tasks"]["tasks"]).len(), 8);
            });
        }
    });
    assert_eq!(column(&stream.events_so_far(), "/data"), "");
}

#[test]
fn p12_only_a_subscribers_own_events_count_and_loss_is_reported() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let mut choosy = execd.stream_of(&["memory_changed"]);
    let mut flooded = execd.session_with(&["pacing"], json!({"capabilities": {"max_events": 4}}));
    let filters = json!({"categories": ["trace_step", "debug_break"]});
    flooded.ok(json!({"cmd": "events.subscribe", "filters": filters, "overflow": "gaps"}));
    wire.on(pid, "trace");
    wire.step(pid, 50);
    wire.break_at(pid, SPIN_STORE);
    wire.step(pid, 50);
    wire.ok(json!({"cmd": "bp", "op": "clear_all", "pid": pid}));
    wire.step(pid, 5000);

    wire.poke(pid, 0, "01");
    let own = choosy.event().unwrap();
    assert!(number(&own["seq"]) > 5000);
    assert_has(&choosy.ack(&own), json!({"pending": 0, "high_water": 1, "drops": 0}));

    // `Wire` itself holds every stream to rising numbers.
    let traces = ["trace_step"; 4].join(" ");
    assert_eq!(
        column(&flooded.drain(), "/type"),
        format!("{traces} warning debug_break warning {traces}")
    );

    let too_late = json!({"cmd": "events.subscribe", "filters": {"since_seq": 1}});
    assert_eq!(execd.session(json!({})).error(too_late), "seq_evicted");
}

#[test]
fn p13_a_subscribed_connection_answers_requests_between_events() {
    let execd = Execd::start();
    let mut stream = execd.stream_of(&["memory_changed"]);
    let pid = stream.load("spin");
    for data in ["01", "02", "03"] {
        stream.poke(pid, 0, data);
        assert_eq!(
            stream.ok(json!({"cmd": "peek", "pid": pid, "addr": 0, "length": 1}))["data"],
            data
        );
        let event = stream.expect("memory_changed");
        assert_eq!(event["data"]["data"], data);
        assert_has(&stream.ack(&event), json!({"pending": 0, "last_ack": event["seq"]}));
    }
}

#[test]
fn p14_taking_turns_makes_no_events_unless_they_are_asked_for() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let [first, second] = ["spin"; 2].map(|name| wire.load(name));
    let mut stream = execd.stream(json!({}));
    wire.clock("start");
    wire.see_running(first, 1000);
    wire.clock("stop");
    let events = stream.events_so_far();
    assert_eq!(column(&events, "/type"), "clock clock");
    assert_eq!(number(&events[1]["seq"]), number(&events[0]["seq"]) + 1);

    let mut asking = execd.stream_of(&["scheduler", "task_state"]);
    wire.step(first, 1);
    wire.ok(json!({"cmd": "step", "steps": 4}));
    let switches = asking.events_so_far();
    assert!(switches.iter().all(|event| event["type"] == "scheduler"));
    assert!(column(&switches, "/pid").contains(&format!("{second} {first} {second}")));
}

#[test]
fn p15_trace_steps_are_only_for_instructions_that_ran_in_their_task() {
    let execd = Execd::start();
    let (mut wire, mut stream) = (execd.wire(), execd.stream_of(&["trace_step"]));
    let (spin, trap) = (wire.load("spin"), wire.load("trap"));
    wire.on(spin, "trace");
    wire.on(trap, "trace");
    wire.ok(json!({"cmd": "step", "steps": 3}));
    let events = stream.events_so_far();
    assert_eq!(column(&events, "/pid"), format!("{trap} {spin} {trap}"));
    assert_eq!(column(&events, "/data/pc"), "0 0 4");
    assert_eq!(column(&events, "/data/regs/0"), "4 0 4");

    wire.step(trap, 10);
    stream.events_so_far();
    assert_eq!(wire.step(trap, 10)["executed"], 0);
    wire.ok(json!({"cmd": "trace", "pid": spin, "mode": "off"}));
    wire.clock("start");
    wire.see_running(spin, 1000);
    wire.clock("stop");
    assert_eq!(column(&stream.events_so_far(), "/data"), "");
    wire.step(spin, 10);
    assert!(stream.events_so_far().len() <= 1);
}

#[test]
fn p16_output_and_the_effects_of_requests_are_announced_at_once() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let (echo, _) = (wire.load("echo"), wire.load("motor"));
    let complaint =
        r#"LDI R1, 2; LDI32 R2, text; LDI R3, 3; SVC 0x402; RET; .data; text: .ascii "oh\n""#;
    let complainer = wire.load(&execd.program("complain", complaint));
    let mut stream = execd.stream_of(&[
        "stdout",
        "stderr",
        "value_changed",
        "cmd_invoked",
        "cmd_completed",
        "mailbox_wake",
    ]);
    wire.step(echo, 100);
    wire.step(complainer, 4);
    assert_has(
        &stream.events_so_far().into(),
        json!([
            {"type": "stdout", "pid": echo, "data": {"text": "ready\n"}},
            {"type": "stderr", "pid": complainer, "data": {"text": "oh\n"}},
        ]),
    );
    assert_has(&wire.on(echo, "listen")["messages"], json!([{"text": "ready\n"}]));
    for (request, types) in [
        (json!({"cmd": "val.set", "oid": RPM, "value": 100}), "value_changed"),
        (json!({"cmd": "cmd.call", "oid": RESET}), "cmd_invoked cmd_completed"),
        (json!({"cmd": "send", "pid": echo, "data": "hi"}), "mailbox_wake"),
    ] {
        wire.ok(request);
        assert_eq!(column(&stream.events_so_far(), "/type"), types);
    }
}

#[test]
fn p19_every_bad_line_gets_a_plain_error_and_numbers_may_be_in_c_notation() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let long = format!(r#"{{"cmd":"ping","pad":"{}"}}"#, "x".repeat(5 << 20));
    for line in [
        b"[1]".as_slice(),
        b"{\"cmd\":\"\xff\"}",
        &[b'['; 100_000],
        br#"{"cmd":"ping","version":"one"}"#,
        br#"{"cmd":"clock","op":"rate","rate":NaN}"#,
        br#"{"cmd":"clock","op":"rate","rate":"NaN"}"#,
        br#"{"cmd":"clock","op":"rate","rate":"inf"}"#,
        long.as_bytes(),
    ] {
        wire.send_raw(line);
        let reply = wire.reply();
        assert!(reply["error"].as_str().is_some_and(|text| text.len() < 100), "{reply}");
    }
    assert!(wire.ok(json!({"cmd": "dmesg"})).to_string().len() < 20_000);
    assert_eq!(
        wire.error(json!({"cmd": "clock", "op": "rate", "rate": "fast"})),
        "clock rate expects numeric value, got fast"
    );

    let hex = |number: u32| Value::from(format!("{number:#x}"));
    wire.ok(json!({"cmd": "poke", "pid": hex(pid), "addr": "0x10", "data": "beef"}));
    assert_eq!(
        wire.ok(json!({"cmd": "peek", "pid": pid, "addr": "0x10", "length": "0x2"}))["data"],
        "beef"
    );
    assert_eq!(
        wire.ok(json!({"cmd": "step", "pid": pid, "steps": "0x10"}))["result"]["executed"],
        16
    );
}

#[test]
fn p20_a_crowd_is_served_sessions_expire_unprompted_and_shutdown_closes_everyone() {
    let mut execd = Execd::start();
    let mut stream = execd.stream_of(&["session_closed"]);
    let silent = execd.session(json!({"heartbeat_s": 5}));
    assert_has(
        &stream.expect("session_closed")["data"],
        json!({"session": silent.session, "reason": "expired"}),
    );

    let mut crowd: Vec<_> = (0..200).map(|_| execd.wire()).collect();
    crowd.iter_mut().for_each(|wire| wire.send(json!({"cmd": "ping"})));
    assert!(crowd.iter_mut().all(|wire| wire.reply()["reply"] == "pong"));

    execd.wire().ok(json!({"cmd": "shutdown"}));
    assert!(crowd.iter_mut().chain([&mut stream]).all(|wire| wire.is_closed()));
    assert!(eventually(|| execd.child.try_wait().unwrap()).success());
}
