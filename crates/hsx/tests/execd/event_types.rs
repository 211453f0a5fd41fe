//! Every type of event, with its data.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::programs::*;
use crate::reference::rows;
use crate::support::{Execd, image};
use crate::wire::{Wire, assert_has};

/// A new executive, a client, and a subscriber to every type.
struct Scene {
    execd: Execd,
    wire: Wire,
    stream: Wire,
    checked: BTreeSet<String>,
}

fn listed_types() -> BTreeSet<String> {
    rows("Events").into_iter().map(|mut row| row.remove(0)).collect()
}

impl Scene {
    fn new() -> Self {
        let execd = Execd::with(&["--mailbox-profile", "embedded"]);
        let (wire, stream) = (execd.wire(), execd.stream(json!({"categories": listed_types()})));
        Self { execd, wire, stream, checked: BTreeSet::new() }
    }

    /// Checks the next event of a type.
    #[track_caller]
    fn expect(&mut self, kind: &str, pid: impl Into<Value>, data: Value) {
        let event = self.stream.expect(kind);
        assert_eq!(event["pid"], pid.into(), "{event}");
        assert_has(event.get("data").unwrap_or(&json!({})), data);
        self.checked.insert(kind.into());
    }

    fn run(&mut self, name: &str, lines: &str) -> u32 {
        let pid = self.wire.load(&self.execd.program(name, lines));
        self.wire.step(pid, 1000);
        pid
    }
}

fn execution(scene: &mut Scene) {
    let pid = scene.wire.load("spin");
    scene.expect("task_state", pid, json!({"prev_state": null, "reason": "loaded"}));
    scene.wire.poke(pid, FIRST_GLOBAL, "0500");
    scene.expect(
        "memory_changed",
        pid,
        json!({"address": FIRST_GLOBAL, "length": 2, "data": "0500"}),
    );
    let watch =
        scene.wire.ok(json!({"cmd": "watch.add", "pid": pid, "expr": "ticks"}))["watch"].take();
    scene.wire.step(pid, 5);
    scene.expect("watch_update", pid, json!({"watch_id": watch["id"], "expr": "ticks", "address": FIRST_GLOBAL, "old": "05000000", "new": "01000000"}));
    scene.wire.step(pid, 2);
    scene.stream.events_so_far();
    scene.wire.on(pid, "trace");
    scene.wire.step(pid, 1);
    let store = json!({"op": "write", "address": FIRST_GLOBAL, "width": 4, "value": 2});
    scene.expect("trace_step", pid, json!({"pc": SPIN_STORE, "next_pc": 24, "opcode": 0x0303_1000, "steps": 8, "mem_access": store}));

    let runoff = scene.wire.load("runoff");
    scene.wire.ok(json!({"cmd": "step", "steps": 2}));
    scene.expect("scheduler", runoff, json!({"state": "switch", "prev_pid": pid, "next_pid": runoff, "reason": "quantum_expired", "source": "manual"}));
    scene.wire.step(runoff, 10);
    scene.expect("vm_error", runoff, json!({"error": "pc_out_of_range", "pc": 8, "code_len": 8}));
    scene.stream.events_so_far();
    let trap = scene.wire.load("trap");
    scene.wire.step(trap, 10);
    scene.expect(
        "debug_stop",
        trap,
        json!({"reason": "brk", "pc": 4, "next_pc": 8, "code": 5, "steps": 2}),
    );
    scene.expect("debug_break", trap, json!({"reason": "brk", "pc": 4}));
}

fn time(scene: &mut Scene) {
    scene.wire.ok(json!({"cmd": "clock", "op": "rate", "rate": 1000}));
    scene.expect("clock", (), json!({"running": false, "rate_hz": 1000.0}));
    scene.wire.clock("start");
    scene.expect("clock", (), json!({"running": true, "rate_hz": 1000.0}));
    let pid = scene.wire.load("nap");
    scene.expect("sleep_request", pid, json!({"ms": 50}));
    scene.expect("sleep_complete", pid, json!({}));
    let pid = scene.wire.load(&scene.execd.program("impatient", IMPATIENT));
    scene.expect("mailbox_wait", pid, json!({"handle": 1, "timeout": 20}));
    scene.expect("mailbox_timeout", pid, json!({"handle": 1, "status": 7, "length": 0}));
}

fn messages(scene: &mut Scene) {
    let [consumer, producer] = ["consumer", "producer"].map(|name| scene.wire.load(name));
    let ping = json!({"length": 4, "flags": 0, "channel": 7, "src_pid": producer});
    scene.wire.step(consumer, 100);
    scene.expect("mailbox_wait", consumer, json!({"timeout": 65535, "deadline": null}));
    scene.wire.step(producer, 100);
    scene.expect("mailbox_send", producer, ping.clone());
    scene.expect("mailbox_wake", consumer, ping);

    let echo = scene.wire.load("echo");
    scene.wire.ok(json!({"cmd": "send", "pid": echo, "data": "hi\n"}));
    scene.wire.step(echo, 100);
    scene.expect("stdout", echo, json!({"text": "ready\n"}));
    scene.expect("mailbox_recv", echo, json!({"length": 3, "src_pid": 0}));
    let pid = scene.run(
        "complain",
        r#"LDI R1, 2; LDI32 R2, text; LDI R3, 3; SVC 0x402; RET; .data; text: .ascii "oh\n""#,
    );
    scene.expect("stderr", pid, json!({"text": "oh\n"}));
}

fn mailbox_trouble(scene: &mut Scene) {
    let pid = scene.run("bad_handle", "LDI R1, 99; SVC 0x504; RET");
    scene.expect("mailbox_error", pid, json!({"fn": 4, "status": 2}));

    let open = r#".data; name: .asciz "app:full"; .text; LDI32 R1, name; SVC 0x500"#;
    let send_twice =
        "MOV R8, R1; LDI R3, 40; LDI R4, 0; LDI R5, 6; SVC 0x502; MOV R1, R8; SVC 0x502; RET";
    let sender = format!("{open}; {send_twice}");
    scene.run("crowding", &sender);
    let full = scene.stream.expect("mailbox_backpressure");
    assert_has(&full["data"], json!({"policy": "single", "capacity": 64, "bytes_used": 48}));
    scene.checked.insert("mailbox_backpressure".into());

    scene.wire.ok(json!({"cmd": "mailbox_bind", "target": "app:fan", "capacity": 64, "mode": 27}));
    scene.wire.ok(json!({"cmd": "mailbox_open", "target": "app:fan"}));
    let pid = scene.run("overrunning", &sender.replace("app:full", "app:fan"));
    scene.expect(
        "mailbox_overrun",
        pid,
        json!({"reason": "fanout_drop", "dropped_length": 40, "channel": 6}),
    );

    let pid = scene.run("greedy", &format!("{open}; CMP R0, R9; JZ main; RET"));
    scene.expect(
        "mailbox_exhausted",
        pid,
        json!({"reason": "handle_limit", "handle_limit": 8, "handles": 8}),
    );
}

fn registry(scene: &mut Scene) {
    let pid = scene
        .run("register", "LDI R1, 3; LDI R2, 4; SVC 0x700; LDI R1, 3; LDI R2, 5; SVC 0x800; RET");
    scene.expect(
        "value_registered",
        pid,
        json!({"oid": 0x304, "group_id": 3, "value_id": 4, "caller_pid": pid}),
    );
    scene.expect(
        "cmd_registered",
        pid,
        json!({"oid": 0x305, "group_id": 3, "cmd_id": 5, "caller_pid": pid}),
    );
    let pid = scene.wire.load("motor");
    scene.wire.ok(json!({"cmd": "val.set", "oid": RPM, "value": 100}));
    scene.expect("value_changed", pid, json!({"oid": RPM, "old_value": 12.5, "new_value": 100.0, "old_f16": 0x4a40, "new_f16": 0x5640}));
    scene.wire.ok(json!({"cmd": "cmd.call", "oid": RESET}));
    scene.expect("cmd_invoked", pid, json!({"oid": RESET, "cmd_id": 7, "owner_pid": pid}));
    scene.expect("cmd_completed", pid, json!({"oid": RESET, "status": 0, "result": 0}));
}

fn debugging(scene: &mut Scene) {
    let pid = scene.wire.load("counter");
    let mut debugger = scene.execd.debugger(pid);
    scene.expect(
        "debug.stopped",
        pid,
        json!({"reason": "pause", "function": "main", "address": 0}),
    );
    debugger.ok(json!({"cmd": "debug.memory.read", "pid": pid, "address": 0, "length": 1}));
    debugger.ok(json!({"cmd": "vm_reg_set", "pid": pid, "reg": 5, "value": 1}));
    scene.expect("debug.changed", pid, json!({"part": "task"}));
    for spec in [
        json!({"trigger": {"code": {"address": BUMP_LDI32}}, "action": {"log": "adding {r1}"}}),
        json!({"trigger": {"data": {"expression": "total", "on": "change", "format": "natural"}}, "action": "report", "pid": pid}),
    ] {
        debugger.ok(json!({"cmd": "debug.breakpoint.add", "spec": spec}));
    }
    debugger.debug_continue(pid);
    scene.expect("debug.resumed", pid, json!({}));
    scene.expect("debug.log", pid, json!({"message": "adding 3"}));
    scene.expect(
        "debug.watch",
        pid,
        json!({"expression": "total", "old": "0", "new": "3", "by": {"function": "bump"}}),
    );
    scene.expect("debug.task_ended", pid, json!({"name": "counter", "exit_code": 15}));
    debugger.ok(json!({"cmd": "debug.reload"}));
    scene.expect("debug.reloaded", pid, json!({}));
    debugger.ok(json!({"cmd": "session.close"}));
    let ending = json!({"session": debugger.session, "client": "", "reason": "closed"});
    scene.expect("lock_released", pid, ending.clone());
    scene.expect("session_closed", (), ending);
}

fn advice(scene: &mut Scene) {
    scene.execd.write("echo.sym", "no symbols");
    let pid =
        scene.wire.load(&scene.execd.write("echo.hxe", std::fs::read(image("echo")).unwrap()));
    let mut debugger = scene.execd.debugger(pid);
    debugger.debug_continue(pid);
    for (kind, subject) in [("debug.warning", "symbols"), ("debug.notice", "stdio.in")] {
        let event = scene.stream.expect(kind);
        assert!(event["data"]["message"].as_str().unwrap().contains(subject), "{event}");
        scene.checked.insert(kind.into());
    }
}

fn travel(scene: &mut Scene) {
    let pid = scene.wire.load("spin");
    scene.wire.ok(json!({"cmd": "step", "pid": pid, "steps": 50_000_000}));
    let mut debugger = scene.execd.debugger(pid);
    debugger.ok(json!({"cmd": "debug.resume", "pid": pid, "motion": {"travel": "instruction"}}));
    scene.expect("debug.travelled", (), json!({"position": 49_999_999, "is_in_past": true}));
    // Every pass is a hit that has to be counted, and none stops it.
    let spec = json!({"trigger": {"code": {"address": 16}}, "hit_filter": {"only": 1u64 << 40}});
    debugger.ok(json!({"cmd": "debug.breakpoint.add", "spec": spec}));
    debugger.ok(json!({"cmd": "debug.resume", "pid": pid, "motion": {"travel": "continue"}}));
    scene.expect("debug.progress", pid, json!({"total": 49_999_999}));
    debugger.on(pid, "debug.pause");
    scene.expect("debug.travelled", (), json!({"is_in_past": true}));
}

fn loss(scene: &mut Scene) {
    let pid = scene.wire.load("spin");
    scene.stream =
        scene.execd.session_with(&["pacing"], json!({"capabilities": {"max_events": 2}}));
    scene.stream.ok(json!({"cmd": "events.subscribe", "overflow": "gaps"}));
    (0..7).for_each(|address| scene.wire.poke(pid, address, "01"));
    let sent = scene.stream.events_so_far();
    scene.stream.ack(&sent[1]);
    scene.expect("warning", (), json!({"reason": "event_dropped", "count": 3, "drops": 3}));
}

#[test]
fn every_type_in_the_reference_is_sent_with_its_data() {
    let scripts =
        [execution, time, messages, mailbox_trouble, registry, debugging, advice, travel, loss];
    let plays = scripts.map(|script| {
        std::thread::spawn(move || {
            let mut scene = Scene::new();
            script(&mut scene);
            scene.checked
        })
    });
    let outcomes = plays.map(|play| play.join());
    let mut expected = listed_types();
    // Only a script sends it, as the conformance suite shows.
    expected.remove("debug.input_wanted");
    assert_eq!(outcomes.into_iter().flat_map(Result::unwrap).collect::<BTreeSet<_>>(), expected);
}

#[test]
fn backpressure_belongs_to_no_task() {
    let mut scene = Scene::new();
    let pid = scene.wire.load("spin");
    let send = json!({"cmd": "send", "pid": pid, "data": "x".repeat(40)});
    assert_eq!([(); 2].map(|()| scene.wire.ok(send.clone())["mbx_status"].take()), [0, 1]);
    scene.expect("mailbox_backpressure", (), json!({"policy": "single"}));
}

#[test]
fn a_changed_value_is_told_as_asked_and_not_yet_rounded() {
    let mut scene = Scene::new();
    let pid = scene.wire.load("motor");
    scene.wire.ok(json!({"cmd": "val.set", "oid": RPM, "value": 100.01}));
    scene.expect("value_changed", pid, json!({"new_value": 100.01, "new_f16": 0x5640}));
}
