//! An executive whose VM is another process, while either is killed or frozen.

use std::process::Command;

use serde_json::json;

use crate::support::{Execd, HSX, ReservedPort, Signal, eventually, image, signal};
use crate::wire::{assert_has, column, items};

#[test]
fn a_killed_executive_loses_no_task_session_breakpoint_or_event() {
    let (vm, counter) = (Execd::vm(0, &[]), image("counter"));
    let execd = Execd::before(vm.port, 0, &[&counter]);
    let mut owner = execd.session(json!({"pid_lock": 1, "heartbeat_s": 300}));
    owner.break_at(1, 0x28);
    let cursor = owner.ok(json!({"cmd": "events.subscribe"}))["events"]["cursor"].take();
    drop(execd);

    // Its program is not loaded a second time, and the stop comes before anybody listens.
    let execd = Execd::before(vm.port, 0, &[&counter, "--clock", "--step", "7"]);
    let mut again = execd.beside(&owner);
    eventually(|| (again.task(1)["state"] == "paused").then_some(()));
    again.ok(json!({"cmd": "events.subscribe", "filters": {"since_seq": cursor}}));
    assert_eq!(again.expect("debug_break")["data"]["pc"], 0x28);
    assert_eq!(column(items(&again.ok(json!({"cmd": "ps"}))["tasks"]["tasks"]), "/pid"), "1");
    assert_eq!(again.clock("status")["step_size"], 7);
    assert_eq!(execd.wire().error(json!({"cmd": "kill", "pid": 1})), "pid_locked:1");
}

#[test]
fn an_executive_that_is_started_again_undoes_nothing() {
    let (vm, flags) = (Execd::vm(0, &[]), [&*image("spin"), "--clock"].map(String::from));
    let start = || Execd::before(vm.port, 0, &[&flags[0], &flags[1]]);
    let execd = start();
    execd.wire().clock("stop");
    execd.wire().ok(json!({"cmd": "kill", "pid": 1}));
    drop(execd);
    let execd = start();
    assert_eq!(execd.wire().ok(json!({"cmd": "ps"}))["tasks"]["tasks"], json!([]));
    assert_eq!(execd.wire().clock("status")["running"], false);
}

#[test]
fn p11_the_vms_death_is_announced_and_the_executive_takes_up_with_the_next() {
    let port = ReservedPort::new();
    let vm = Execd::vm(port.number(), &[]);
    let execd = Execd::before(vm.port, 0, &[&image("spin")]);
    let (mut idle, mut stepping) = (execd.wire(), execd.wire());
    let mut stream = execd.stream(json!({"pid": [1], "categories": ["debug_break"]}));
    stepping.send(json!({"cmd": "step", "pid": 1, "steps": u64::MAX / 4}));
    eventually(|| (idle.steps(1) > 0).then_some(()));
    drop(vm);

    assert_has(&stream.event().unwrap(), json!({"type": "warning", "pid": null}));
    assert!(stream.is_closed());
    assert!(
        stepping.reply()["error"].as_str().unwrap().ends_with("has ended, and its tasks with it")
    );
    for cmd in ["ping", "ps"] {
        assert!(
            idle.error(json!({"cmd": cmd}))
                .starts_with(&format!("vm_unavailable: the VM at 127.0.0.1:{}", port.number()))
        );
    }

    let _vm = Execd::vm(port.number(), &[]);
    assert_eq!((idle.steps(1), stepping.step(1, 2)["executed"].as_u64()), (0, Some(2)));
    assert_eq!(execd.beside(&stream).error(json!({"cmd": "ps"})), "session_required");
    eventually(|| execd.log().contains("has ended, and its tasks with it; waiting").then_some(()));
}

#[test]
fn a_frozen_vm_is_named_and_loses_nothing_when_it_thaws() {
    let vm = Execd::vm(0, &[&image("spin")]);
    let execd = Execd::before(vm.port, 0, &[]);
    let mut earlier = execd.session(json!({"pid_lock": 1, "heartbeat_s": 300}));
    signal(vm.child.id(), Signal::STOP);
    earlier.send(json!({"cmd": "step", "pid": 1, "steps": 3}));
    assert!(execd.wire().error(json!({"cmd": "ping"})).ends_with("has not answered in 4s"));
    signal(vm.child.id(), Signal::CONT);
    assert_eq!(earlier.reply()["result"]["executed"], 3);
}

#[test]
fn a_read_only_connection_stays_so_with_the_next_vm_and_without_any() {
    let port = ReservedPort::new();
    let vm = Execd::vm(port.number(), &[]);
    let mut execd = Execd::before(vm.port, 0, &[]);
    let mut wire = execd.wire();
    assert_eq!(wire.ok(json!({"cmd": "connection.open", "read_only": true}))["read_only"], true);
    assert!(
        wire.error(json!({"cmd": "connection.open"})).contains("only a connection's first request")
    );
    drop(vm);
    assert!(wire.error(json!({"cmd": "shutdown"})).starts_with("vm_unavailable"));
    let vm = Execd::vm(port.number(), &[]);
    assert!(wire.error(json!({"cmd": "shutdown"})).starts_with("read_only"));

    drop(vm);
    execd.wire().ok(json!({"cmd": "shutdown"}));
    assert!(execd.child.wait().unwrap().success());
}

#[test]
fn a_web_page_cannot_drive_it_with_or_without_a_vm() {
    let mut vm = Some(Execd::vm(0, &[]));
    let mut execd = Execd::before(vm.as_ref().unwrap().port, 0, &[]);
    for _ in 0..2 {
        let mut page = execd.wire();
        page.send_raw("POST / HTTP/1.1\r\nHost: localhost\r\n\r\n{\"cmd\":\"shutdown\"}");
        while let Some(reply) = page.unchecked_line() {
            assert_eq!(reply["status"], "error");
        }
        execd.wire().ok(json!({"cmd": "connection.open"}));
        vm = None;
    }
    assert!(vm.is_none() && execd.child.try_wait().unwrap().is_none());
}

#[test]
fn restart_leaves_the_executive_usable() {
    let vm = Execd::vm(0, &[&image("spin")]);
    let execd = Execd::before(vm.port, 0, &[]);
    execd.wire().ok(json!({"cmd": "restart", "targets": ["exec"]}));
    assert_eq!(execd.wire().step(1, 1)["executed"], 1);
    execd.wire().ok(json!({"cmd": "restart"}));
    assert_eq!(execd.wire().load("spin"), 2);
    assert!(!execd.log().contains("has ended"));
}

#[test]
fn a_missing_or_wrong_vm_is_an_error_unless_it_is_waited_for() {
    let (port, other) = (ReservedPort::new(), Execd::start());
    for (port, complaint) in [
        (port.number(), "is not running; start it with 'hsx vm --listen"),
        (other.port, "is not 'hsx vm'"),
    ] {
        let output = Command::new(HSX)
            .args(["execd", "--listen", "0", "--vm-port", &port.to_string()])
            .output()
            .unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(complaint),
            "{output:?}"
        );
    }
    let execd = Execd::before(port.number(), 0, &["--wait-for-vm", "--libm"]);
    assert!(execd.log().contains("--libm does nothing with --vm-port"));
    let _vm = Execd::vm(port.number(), &[]);
    assert_eq!(execd.wire().ok(json!({"cmd": "ping"}))["reply"], "pong");
}
