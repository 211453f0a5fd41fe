//! Requests that clients make and the Python executive refused, and steps by source.

use serde_json::{Value, json};

use crate::programs::*;
use crate::support::Execd;
use crate::wire::{Wire, assert_has, column, items};

fn with_task(program: &str) -> (Execd, Wire, u32) {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load(program);
    (execd, wire, pid)
}

#[test]
fn a_watch_is_removed_by_any_name_for_its_id() {
    let (_execd, mut wire, pid) = with_task("spin");
    for key in ["watch_id", "watch", "id"] {
        let id =
            wire.ok(json!({"cmd": "watch.add", "pid": pid, "expr": "quiet"}))["watch"]["id"].take();
        assert_has(
            &wire.on(pid, "watch.list")["watch"]["watches"],
            json!([{"id": id, "value": "07000000"}]),
        );
        assert_eq!(
            wire.ok(json!({"cmd": "watch", "op": "remove", "pid": pid, key: id}))["watch"]["id"],
            id
        );
        assert_eq!(
            wire.error(json!({"cmd": "watch.remove", "pid": pid, key: id})),
            format!("unknown watch {id} for pid {pid}")
        );
    }
}

#[test]
fn memory_is_read_dumped_and_written() {
    let (_execd, mut wire, pid) = with_task("counter");
    wire.ok(json!({"cmd": "mem.write", "pid": pid, "address": FIRST_GLOBAL, "data": "01000200"}));
    let mut read = |address: &str, format: &str| {
        let read = json!({"cmd": "memory", "op": "read", "pid": pid, "address": address, "count": 2, "width": 2, "format": format});
        wire.ok(read)["data"].take()
    };
    // The forms that the existing debugger prints.
    assert_eq!(
        read("0x4002", "x"),
        json!([{"address": 0x4002, "value": "0x0002"}, {"address": 0x4004, "value": "0x3344"}])
    );
    assert_eq!(read("0x4000", "d")[1]["value"], 2);
    assert_eq!(read("8", "i"), json!(["0x0008: LDI R8, 5", "0x000c: LDI R9, 1"]));
    assert_eq!(read("0x4004", "s"), "D3\"\u{11}");
    let dump = |start: u32, end: u32| json!({"cmd": "memory", "op": "dump", "pid": pid, "start": start, "end": end});
    assert_eq!(wire.ok(dump(0x4004, 0x4007))["data"], "443322");
    assert_eq!(wire.ok(dump(0xfffe, 0x10000))["data"], "0000");
    wire.error(dump(8, 4));
    assert_eq!(
        wire.ok(json!({"cmd": "mem.read", "pid": pid, "address": 0xffff, "length": 9}))["data"],
        "00"
    );
}

#[test]
fn dbg_attaches_breaks_steps_and_detaches() {
    let (_execd, mut wire, pid) = with_task("spin");
    assert_eq!(
        wire.error(json!({"cmd": "dbg", "pid": pid, "op": "regs"})),
        format!("pid {pid} is not attached to debugger")
    );
    for (mut request, expected) in [
        (
            json!({"op": "attach"}),
            json!({"pid": pid, "attached": true, "halted": true, "breakpoints": []}),
        ),
        (
            json!({"op": "bp", "action": "add", "addr": SPIN_STORE}),
            json!({"action": "add", "breakpoints": [SPIN_STORE]}),
        ),
        (json!({"op": "step"}), json!({"result": {"executed": 1}})),
        (
            json!({"op": "cont"}),
            json!({"result": {"pc": SPIN_STORE, "debug_event": {"reason": "breakpoint"}}}),
        ),
        (json!({"op": "regs"}), json!({"registers": {"pc": SPIN_STORE}})),
        (json!({"op": "bp", "action": "remove", "addr": SPIN_STORE}), json!({"breakpoints": []})),
        (json!({"op": "bp", "action": "list"}), json!({"breakpoints": []})),
        (json!({"op": "step", "count": 3}), json!({"result": {"executed": 3}})),
        (json!({"op": "cont"}), json!({"result": {"executed": 1000}})),
        (json!({"op": "cont", "cycles": 7}), json!({"result": {"executed": 7}})),
        (json!({"op": "break"}), json!({"halted": true})),
        (json!({"op": "detach"}), json!({"attached": false})),
    ] {
        (request["cmd"], request["pid"]) = ("dbg".into(), pid.into());
        let reply = wire.ok(request.clone());
        assert_eq!(reply["debug"]["op"], request["op"]);
        assert_has(&reply["debug"], expected);
    }
    assert_ne!(wire.task(pid)["state"], "paused");
}

#[test]
fn the_host_binds_opens_taps_and_closes_mailboxes() {
    let (_execd, mut wire, producer) = with_task("producer");
    let bound =
        wire.ok(json!({"cmd": "mailbox_bind", "target": "app:link", "capacity": 128, "mode": 3}));
    assert_has(&bound, json!({"mbx_status": 0, "capacity": 128, "mode": 3}));
    let [handle, tap] = [(); 2].map(|()| {
        wire.ok(json!({"cmd": "mailbox_open", "pid": 0, "target": "app:link"}))["handle"].take()
    });
    assert_eq!(
        wire.ok(json!({"cmd": "mailbox_tap", "handle": tap, "enable": true}))["mbx_status"],
        0
    );
    wire.step(producer, 100);
    let sent =
        wire.ok(json!({"cmd": "mailbox_send", "handle": handle, "data_hex": "ff00", "channel": 2}));
    assert_has(&sent, json!({"mbx_status": 0, "length": 2, "descriptor": bound["descriptor"]}));

    let mut through = |handle: &Value, cmd: &str| wire.ask(json!({"cmd": cmd, "handle": handle}));
    assert_eq!(through(&tap, "mailbox_recv")["text"], "ping");
    assert_has(
        &through(&handle, "mailbox_peek")["info"],
        json!({"depth": 2, "bytes_used": 22, "next_len": 4}),
    );
    assert_has(
        &through(&handle, "mailbox_recv"),
        json!({"text": "ping", "channel": 7, "src_pid": producer}),
    );
    assert_has(
        &through(&handle, "mailbox_recv"),
        json!({"text": "", "data_hex": "ff00", "channel": 2, "src_pid": 0}),
    );
    assert_eq!(through(&handle, "mailbox_recv")["mbx_status"], 3);
    assert_eq!(through(&handle, "mailbox_close")["mbx_status"], 0);
    let closed = through(&handle, "mailbox_recv");
    assert!(closed["status"] == "error" || closed["mbx_status"] == 2, "{closed}");
}

#[test]
fn standard_streams_are_configured_by_mask() {
    let (_execd, mut wire, pid) = with_task("echo");
    let changed = wire.ok(json!({"cmd": "mailbox_config_stdio", "stream": "out", "mode": 27, "update_existing": true}));
    assert_eq!(items(&changed["updated_descriptors"]).len(), 1);
    assert_has(
        &wire.on(pid, "mailbox_stdio_summary")["summary"],
        json!({"default": {"out": 27, "err": 3}, "task": {"streams": {"out": 27}}}),
    );
}

#[test]
fn dotted_names_mean_the_same_as_ops() {
    let (_execd, mut wire, pid) = with_task("counter");
    for (cmd, address, left) in [
        ("bp.add", 8, json!([8])),
        ("bp.set", 4, json!([4, 8])),
        ("bp.list", 0, json!([4, 8])),
        ("bp.remove", 8, json!([4])),
        ("bp.clear", 4, json!([])),
    ] {
        assert_eq!(
            wire.ok(json!({"cmd": cmd, "pid": pid, "address": address}))["breakpoints"],
            left
        );
    }
    for (dotted, plain) in
        [("stack.info", "stack"), ("symbols.list", "symbols"), ("memory.regions", "memory")]
    {
        assert_eq!(wire.on(pid, dotted), wire.on(pid, plain));
    }
    wire.on(pid, "pause");
    assert_ne!(wire.on(pid, "continue")["task"]["state"], "paused");
    assert_eq!(wire.clock("status")["running"], false);
}

#[test]
fn registers_are_read_and_written_by_number_or_name() {
    let (_execd, mut wire, pid) = with_task("spin");
    wire.step(pid, 3);
    let set = wire.ok(json!({"cmd": "vm_reg_set", "pid": pid, "reg": 1, "value": 40}));
    assert_has(&set, json!({"pid": pid, "reg": 1, "value": 40}));
    wire.ok(json!({"cmd": "reg.set", "pid": pid, "reg": "r2", "value": "0x2"}));
    wire.step(pid, 1);
    assert_eq!(wire.ok(json!({"cmd": "vm_reg_get", "pid": pid, "reg": 1}))["value"], 42);
    assert_eq!(wire.ok(json!({"cmd": "reg.get", "pid": pid, "reg": "pc"}))["value"], SPIN_STORE);
    wire.error(json!({"cmd": "vm_reg_get", "pid": pid, "reg": 16}));
}

#[test]
fn setting_the_pc_lets_a_faulted_task_run_again() {
    let (_execd, mut wire, pid) = with_task("runoff");
    wire.step(pid, 10);
    wire.error(json!({"cmd": "resume", "pid": pid}));
    wire.ok(json!({"cmd": "reg.set", "pid": pid, "reg": "pc", "value": 0}));
    assert_has(&wire.step(pid, 1), json!({"executed": 1, "pc": 4}));
}

#[test]
fn vm_trace_last_gives_the_newest_instruction_of_a_task_or_of_any() {
    let (_execd, mut wire, first) = with_task("spin");
    let second = wire.load("spin");
    for (pid, steps) in [(first, 4), (second, 2)] {
        wire.on(pid, "trace");
        wire.step(pid, steps);
    }
    assert_has(
        &wire.on(first, "vm_trace_last")["trace"],
        json!({"pid": first, "pc": SPIN_LOOP, "next_pc": SPIN_STORE}),
    );
    assert_has(&wire.ok(json!({"cmd": "vm_trace_last"}))["trace"], json!({"pid": second, "pc": 4}));
}

#[test]
fn a_source_only_step_does_not_count_the_compilers_instructions() {
    let (_execd, mut wire, pid) = with_task("counter");
    let results = [("source_only", 1), ("source_only", 3), ("source", 1)].map(|(key, steps)| {
        wire.ok(json!({"cmd": "step", "pid": pid, "steps": steps, key: true}))["result"].take()
    });
    assert_eq!(column(&results, "/executed"), "3 3 3");
    assert_eq!(column(&results, "/pc"), format!("12 {BUMP} {BUMP_LDI32}"));
}

#[test]
fn a_change_of_fan_out_says_what_it_touched_and_the_default_reaches_every_task() {
    let (_execd, mut wire, pid) = with_task("echo");
    let change = |pid: serde_json::Value, mode: &str| json!({"cmd": "stdio_fanout", "pid": pid, "mode": mode});
    assert_has(
        &wire.ok(change(pid.into(), "block"))["config"]["applied"][0],
        json!({"stream": "out", "mode": 43, "target": "svc:stdio.out@1"}),
    );
    assert_has(
        &wire.ok(change("default".into(), "drop"))["config"],
        json!({"scope": "all", "tasks": [{"streams": [{"mode_mask": 27}]}]}),
    );
    let later = wire.load("echo");
    assert_eq!(wire.on(later, "stdio_fanout")["config"]["streams"][1]["mode"], "fanout");
}

#[test]
fn a_step_lists_the_machines_events_flat_and_the_executives_whole() {
    let (_execd, mut wire, pid) = with_task("trap");
    let result = wire.step(pid, 9);
    assert_has(&result["debug_event"], json!({"type": "debug_stop", "pid": pid, "code": 5}));
    assert_has(
        &result["events"],
        json!([{"type": "debug_stop", "code": 5}, {"type": "task_state"}, {"data": {"reason": "brk"}}]),
    );
}
