//! What `hsx vm` answers to an executive of version 1.

use serde_json::{Value, json};

use crate::support::{Execd, image};
use crate::wire::{Wire, assert_has, column, items};

/// Its replies are not the executive's, so the schema does not hold for them.
#[track_caller]
fn ask(wire: &mut Wire, request: Value) -> Value {
    wire.send(request);
    let reply = wire.unchecked_line().unwrap();
    assert!(reply.get("version").is_none(), "{reply}");
    reply
}

#[track_caller]
fn ok(wire: &mut Wire, request: Value) -> Value {
    let reply = ask(wire, request);
    assert_eq!(reply["status"], "ok", "{reply}");
    reply
}

fn vm_with(program: &str) -> (Execd, Wire) {
    let vm = Execd::vm(0, &[&image(program)]);
    let wire = vm.wire();
    (vm, wire)
}

#[test]
fn it_has_errors_of_its_own_and_no_sessions() {
    let vm = Execd::vm(0, &[]);
    let wire = &mut vm.wire();
    for (request, error) in [
        (json!({}), "missing_cmd"),
        (json!([1]), "invalid_request"),
        (json!({"cmd": "read_mem", "addr": 0, "length": 1}), "no image loaded"),
        (json!({"cmd": "vm_trace_last"}), "no image loaded"),
        (json!({"cmd": "session.open"}), "unknown_cmd:session.open"),
        (json!({"cmd": "clock", "op": "start"}), "unknown_cmd:clock"),
        (json!({"cmd": "shutdown"}), "unknown_cmd:shutdown"),
        (json!({"cmd": "read_code", "pid": 7}), "unknown pid 7"),
    ] {
        assert_eq!(ask(wire, request)["error"], error);
    }
    assert_eq!(ok(wire, json!({"cmd": "step"}))["result"]["executed"], 0);
}

#[test]
fn registers_memory_and_code_are_those_of_the_current_task() {
    let (_vm, mut wire) = vm_with("counter");
    let wire = &mut wire;
    let result = ok(wire, json!({"cmd": "step", "cycles": 3}))["result"].take();
    assert_has(&result, json!({"executed": 3, "pc": 12, "events": []}));
    assert_has(&result["trace_last"], json!({"pid": 1, "pc": 8, "next_pc": 12}));
    assert_eq!(ok(wire, json!({"cmd": "vm_trace_last"}))["trace"]["pc"], 8);
    assert_eq!(ok(wire, json!({"cmd": "ps"}))["tasks"]["tasks"][0]["trace"], false);
    assert_eq!(ok(wire, json!({"cmd": "vm_reg_get", "reg": 8}))["value"], 5);
    ok(wire, json!({"cmd": "vm_reg_set", "reg": 3, "value": 9}));

    let refused = ask(wire, json!({"cmd": "write_regs", "registers": {"regs": [7, 1u64 << 40]}}));
    assert_eq!(refused["error"], "write_regs takes values of 32 bits");
    assert_eq!(ok(wire, json!({"cmd": "read_regs"}))["registers"]["regs"][0], 0);
    let written = ok(wire, json!({"cmd": "write_regs", "registers": {"regs": [1, 2], "pc": 8}}));
    assert_eq!(items(&written["registers"]["regs"])[..4], [1, 2, 0, 9]);
    assert_eq!(written["registers"]["pc"], 8);

    ok(wire, json!({"cmd": "write_mem", "addr": 0x4000, "data": "0102"}));
    assert_eq!(ok(wire, json!({"cmd": "read_mem", "addr": 0x4000, "length": 3}))["data"], "010200");
    let code = ok(wire, json!({"cmd": "read_code", "pid": 1, "addr": 8, "length": 4}));
    assert_eq!(code["data"], format!("{:08x}", result["trace_last"]["opcode"].as_u64().unwrap()));
}

#[test]
fn events_wait_for_the_next_step_and_come_flat() {
    let (_vm, mut wire) = vm_with("echo");
    let wire = &mut wire;
    let waiting = ok(wire, json!({"cmd": "step", "pid": 1, "steps": 50}))["result"].take();
    assert_has(
        items(&waiting["events"]).last().unwrap(),
        json!({"type": "mailbox_wait", "pid": 1, "timeout": 65535}),
    );
    ok(wire, json!({"cmd": "mailbox_send", "pid": 0, "target": "svc:stdio.in@1", "data": "hi"}));
    ok(wire, json!({"cmd": "trace", "pid": 1, "mode": 1}));
    let woken = ok(wire, json!({"cmd": "step"}))["result"].take();
    assert_eq!(column(items(&woken["events"]), "/type"), "mailbox_send mailbox_wake trace_step");
}

#[test]
fn the_whole_vm_is_paused_resumed_and_reset() {
    let (_vm, mut wire) = vm_with("spin");
    let wire = &mut wire;
    ok(wire, json!({"cmd": "pause"}));
    assert_has(&ok(wire, json!({"cmd": "step"}))["result"], json!({"executed": 0, "paused": true}));
    ok(wire, json!({"cmd": "resume"}));
    assert_eq!(ok(wire, json!({"cmd": "step", "steps": 5000}))["result"]["executed"], 5000);
    ok(wire, json!({"cmd": "dbg", "pid": 1, "op": "attach"}));
    assert_eq!(
        ok(wire, json!({"cmd": "dbg", "pid": 1, "op": "step", "count": 2}))["debug"]["result"]["executed"],
        2
    );
    ok(wire, json!({"cmd": "reset"}));
    assert_eq!(ok(wire, json!({"cmd": "ps"}))["tasks"]["tasks"], json!([]));
}
