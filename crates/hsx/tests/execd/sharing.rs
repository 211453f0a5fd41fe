//! What one client must not be able to do to another.

use std::net::Shutdown;

use serde_json::json;

use crate::programs::SPIN_LOOP;
use crate::support::{Execd, eventually, image};
use crate::wire::{Wire, number};

const FOR_EVER: u64 = 1 << 50;

fn has_come_to_rest(wire: &mut Wire, pid: u32) -> Option<()> {
    (wire.steps(pid) == wire.steps(pid)).then_some(())
}

#[test]
fn a_step_ends_with_a_client_that_has_gone_but_not_with_one_that_has_said_all() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let [abandoned, awaited] = ["spin"; 2].map(|name| wire.load(name));
    let [gone, mut waiting] = [abandoned, awaited].map(|pid| {
        let mut client = execd.wire();
        client.send(json!({"cmd": "step", "pid": pid, "steps": FOR_EVER}));
        wire.see_running(pid, 1);
        client
    });
    waiting.socket.get_ref().shutdown(Shutdown::Write).unwrap();
    drop(gone);

    eventually(|| has_come_to_rest(&mut wire, abandoned));
    wire.see_running(awaited, 1);
    wire.on(awaited, "pause");
    assert_eq!(number(&waiting.reply()["result"]["executed"]), wire.steps(awaited));
}

#[test]
fn a_lock_ends_the_steps_of_others_that_are_under_way() {
    let execd = Execd::start();
    for names_the_task in [true, false] {
        let (mut wire, mut stepper) = (execd.wire(), execd.wire());
        let pid = wire.load("spin");
        stepper
            .send(json!({"cmd": "step", "pid": names_the_task.then_some(pid), "steps": FOR_EVER}));
        wire.see_running(pid, 1);
        execd.session(json!({"pid_lock": pid, "heartbeat_s": 300}));
        assert_eq!(number(&stepper.reply()["result"]["executed"]), wire.steps(pid));
    }
}

#[test]
fn a_session_outlives_its_heartbeat_while_it_waits_for_a_step() {
    let execd = Execd::start();
    let (mut closings, mut stepper) =
        (execd.stream_of(&["session_closed"]), execd.session(json!({"heartbeat_s": 5})));
    let pid = stepper.load("spin");
    stepper.send(json!({"cmd": "step", "pid": pid, "steps": FOR_EVER}));
    let later = execd.session(json!({"heartbeat_s": 5}));
    assert_eq!(closings.expect("session_closed")["data"]["session"], json!(later.session));
    closings.see_running(pid, 1);
}

#[test]
fn a_lock_covers_the_tasks_own_mailboxes() {
    let execd = Execd::start();
    let mut other = execd.session_with(&["debug"], json!({}));
    let [locked, free] = ["echo"; 2].map(|name| other.load(name));
    execd.session(json!({"pid_lock": locked, "heartbeat_s": 300}));
    let target = "svc:stdio.in@1";
    let handle = other.ok(json!({"cmd": "mailbox_open", "target": target}))["handle"].take();
    for request in [
        json!({"cmd": "send", "pid": free, "channel": target, "data": "x"}),
        json!({"cmd": "debug.send", "pid": free, "target": "pid:1", "data": "00"}),
        json!({"cmd": "mailbox_send", "target": target, "data": "x"}),
        json!({"cmd": "mailbox_send", "handle": handle, "data": "x"}),
        json!({"cmd": "mailbox_recv", "handle": handle}),
        json!({"cmd": "mailbox_bind", "target": target, "capacity": 16}),
    ] {
        assert_eq!(other.error(request), "pid_locked:1");
    }
    other.ok(json!({"cmd": "mailbox_tap", "handle": handle}));
}

#[test]
fn a_version_1_breakpoint_is_its_own_beside_a_conditional_one() {
    let execd = Execd::start();
    let pid = execd.wire().load("spin");
    let mut debugger = execd.debugger(pid);
    let spec = json!({"trigger": {"code": {"address": SPIN_LOOP}}, "condition": "r2 == 0"});
    debugger.ok(json!({"cmd": "debug.breakpoint.add", "spec": spec}));
    debugger.break_at(pid, SPIN_LOOP);
    assert_eq!(debugger.step(pid, 100)["pc"], SPIN_LOOP);
    debugger.ok(json!({"cmd": "session.close"}));
    assert_eq!(execd.wire().on(pid, "bp")["breakpoints"], json!([SPIN_LOOP]));
}

#[test]
fn a_load_into_a_locked_pid_leaves_no_task() {
    let execd = Execd::start();
    execd.session(json!({"pid_lock": 1, "heartbeat_s": 300}));
    let mut debugger = execd.session_with(&["debug"], json!({}));
    assert_eq!(debugger.error(json!({"cmd": "debug.load", "path": image("spin")})), "pid_locked:1");
    assert!(debugger.task(1).is_null());
}

#[test]
fn an_observer_reads_settings_and_changes_none() {
    let execd = Execd::start();
    let mut observer = execd.session_with(&["observer"], json!({"observer": true}));
    let refusal = observer.error(json!({"cmd": "session.settings", "set": {"theme": "dark"}}));
    assert!(refusal.starts_with("observer_read_only"), "{refusal}");
    assert_eq!(observer.ok(json!({"cmd": "session.settings"}))["settings"], json!({}));
}
