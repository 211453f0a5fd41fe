//! Filtering, polling, acking, replaying and pacing events.

use serde_json::json;

use crate::programs::*;
use crate::support::{Execd, eventually};
use crate::wire::{Wire, assert_has, column, items, number};

const WINDOW: usize = 8;

fn paced(execd: &Execd, overflow: &str, pid_lock: Option<u32>, types: &[&str]) -> Wire {
    let fields =
        json!({"pid_lock": pid_lock, "heartbeat_s": 300, "capabilities": {"max_events": WINDOW}});
    let mut wire = execd.session_with(&["pacing"], fields);
    wire.ok(
        json!({"cmd": "events.subscribe", "overflow": overflow, "filters": {"categories": types}}),
    );
    wire
}

/// One `memory_changed` for each address.
fn poke_each(wire: &mut Wire, pid: u32, addresses: std::ops::Range<u32>) {
    addresses.for_each(|address| wire.poke(pid, address, "01"));
}

#[test]
fn filters_choose_by_type_pid_and_attachment() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let [first, second] = ["spin"; 2].map(|name| wire.load(name));
    let mut attached = execd.session_with(&["debug", "observer"], json!({"observer": true}));
    attached.on(first, "session.attach");
    attached.ok(json!({"cmd": "events.subscribe", "filters": {"attached": true, "categories": ["memory_changed", "clock"]}}));
    let streams = [
        (execd.stream(json!({})), "1 2 2 null"),
        (execd.stream(json!({"categories": "memory_changed"})), "1 2"),
        (execd.stream(json!({"categories": ["memory", "flight"]})), ""),
        (execd.stream(json!({"pid": second})), "2 2"),
        (execd.stream(json!({"pid": [first, second]})), "1 2 2"),
        (execd.stream(json!({"pid": second, "categories": ["task_state"]})), "2"),
        (attached, "1 null"),
    ];
    wire.poke(first, 0, "01");
    wire.poke(second, 0, "01");
    wire.on(second, "pause");
    wire.ok(json!({"cmd": "clock", "op": "rate", "rate": 5}));
    for (mut stream, pids) in streams {
        assert_eq!(column(&stream.events_so_far(), "/pid"), pids);
    }
}

#[test]
fn a_filter_can_be_changed_and_a_new_subscription_ends_the_old_stream() {
    let execd = Execd::start();
    let mut old = paced(&execd, "gaps", None, &["task_state"]);
    let pid = old.load("spin");
    old.ok(json!({"cmd": "events.filter", "filters": {"categories": "memory_changed"}}));
    old.poke(pid, 0, "01");
    old.on(pid, "pause");
    assert_eq!(column(&old.events_so_far(), "/type"), "task_state memory_changed");
    let mut new = execd.beside(&old);
    new.ok(json!({"cmd": "events.subscribe"}));
    assert!(old.is_closed());
    assert_eq!(execd.beside(&new).ok(json!({"cmd": "events.unsubscribe"}))["unsubscribed"], true);
    assert!(new.is_closed());
}

#[test]
fn polling_pages_by_cursor_and_a_session_goes_on_from_its_last_poll() {
    let execd = Execd::start();
    let (mut wire, mut session) = (execd.wire(), execd.session(json!({})));
    let pid = wire.load("spin");
    poke_each(&mut wire, pid, 0..5);
    let poll =
        json!({"cmd": "events.poll", "limit": 2, "filters": {"categories": "memory_changed"}});
    let mut from_cursor = poll.clone();
    for (addresses, more) in [("0 1", true), ("2 3", true), ("4", false), ("", false)] {
        let page = wire.ok(from_cursor.clone());
        assert_eq!(column(items(&page["events"]), "/data/address"), addresses);
        assert_eq!(page["more"], more);
        assert_eq!(session.ok(poll.clone()), page);
        from_cursor["since_seq"] = page["cursor"].clone();
    }
    wire.poke(pid, 9, "01");
    assert_has(&session.ok(poll), json!({"events": [{"data": {"address": 9}}], "more": false}));
}

#[test]
fn acks_lower_what_is_pending_and_gate_nothing_in_version_1() {
    let execd = Execd::start();
    let mut stream = execd.session(json!({"capabilities": {"max_events": WINDOW}}));
    let mut wire = execd.beside(&stream);
    let pid = wire.load("spin");
    assert_eq!(wire.error(json!({"cmd": "events.ack", "seq": 1})), "session_required");
    stream.ok(json!({"cmd": "events.subscribe"}));
    poke_each(&mut wire, pid, 0..20);
    let events = stream.events_so_far();
    assert_eq!(events.len(), 20);
    let after_five =
        json!({"pending": 15, "high_water": 20, "drops": 0, "last_ack": events[4]["seq"]});
    assert_eq!(wire.ack(&events[4]), after_five);
    assert_eq!(wire.ack(&events[0]), after_five);
    assert_eq!(wire.ack(&events[19])["pending"], 0);
}

#[test]
fn since_seq_replays_the_matching_events_and_then_goes_on_live() {
    let execd = Execd::start();
    let (mut wire, mut first) = (execd.wire(), execd.stream_of(&["memory_changed"]));
    let pid = wire.load("spin");
    poke_each(&mut wire, pid, 0..4);
    wire.on(pid, "pause");
    let since_seq = first.expect("memory_changed")["seq"].take();
    let mut late = execd.stream(json!({"categories": "memory_changed", "since_seq": since_seq}));
    wire.poke(pid, 4, "01");
    let replayed = late.events_so_far();
    assert_eq!(column(&replayed, "/data/address"), "1 2 3 4");
    assert_eq!(replayed, first.events_so_far());
}

#[test]
fn since_seq_replays_what_tasks_did_before_anyone_subscribed() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("echo");
    wire.clock("start");
    eventually(|| (wire.task(pid)["state"] == "waiting_mbx").then_some(()));
    let mut late = execd.stream(json!({"categories": "task_state", "since_seq": 0}));
    assert_eq!(column(&late.events_so_far(), "/data/reason"), "loaded mailbox_wait");
}

#[test]
fn each_gap_has_one_marker_that_counts_it_and_no_stop_is_dropped() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("counter");
    let mut stream = paced(&execd, "gaps", None, &["trace_step", "debug_break"]);
    wire.on(pid, "trace");
    wire.break_at(pid, BUMP);
    (0..6).for_each(|_| _ = wire.step(pid, 1000));
    assert_eq!(wire.task(pid)["state"], "returned");

    let events = stream.drain();
    assert!(!column(&events, "/type").contains("warning warning"));
    assert_eq!(events.iter().filter(|event| event["type"] == "debug_break").count(), 5);
    let (mut steps, mut drops) = (0, 0);
    for event in events.iter().filter(|event| event["type"] != "debug_break") {
        let data = &event["data"];
        if event["type"] == "warning" {
            steps += number(&data["count"]);
            drops += number(&data["count"]);
            assert_eq!(data["reason"], "event_dropped");
            assert!(number(&data["dropped_seq"]) <= number(&event["seq"]));
        } else {
            steps += 1;
            assert_eq!(data["steps"], steps);
        }
    }
    assert!(drops > 0);
    assert_eq!(steps, wire.steps(pid));
    assert_has(&stream.ack(events.last().unwrap()), json!({"pending": 0, "drops": drops}));
}

#[test]
fn a_new_connection_gets_what_the_old_one_left_unacked() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let mut old = paced(&execd, "gaps", None, &["memory_changed"]);
    poke_each(&mut wire, pid, 0..10);
    let sent = old.events_so_far();
    assert_eq!(sent.len(), WINDOW);
    old.ack(&sent[2]);
    let mut new = execd.beside(&old);
    drop(old);
    wire.poke(pid, 10, "01");
    let filters = json!({"categories": "memory_changed", "since_seq": sent[2]["seq"]});
    new.ok(json!({"cmd": "events.subscribe", "overflow": "gaps", "filters": filters}));
    assert_eq!(column(&new.drain(), "/data/address"), "3 4 5 6 7 8 9 10");
}

#[test]
fn a_lossless_subscriber_holds_its_own_task_until_it_acks_and_misses_nothing() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let [own, other] = ["spin"; 2].map(|name| wire.load(name));
    let mut stream = paced(&execd, "lossless", Some(own), &["trace_step"]);
    stream.on(own, "trace");
    wire.clock("start");
    let clock =
        eventually(|| Some(wire.clock("status")).filter(|clock| clock["throttled"] == true));
    assert!(clock["mode"] == "throttled" && clock["throttle_reason"].is_string(), "{clock}");
    let held_at = wire.steps(own);
    wire.see_running(other, 10_000);
    assert_eq!(wire.steps(own), held_at);
    wire.on(other, "kill");

    let mut events = Vec::new();
    while events.len() as u64 <= held_at {
        events.extend(stream.events_so_far());
        stream.ack(events.last().unwrap());
    }
    stream.ok(json!({"cmd": "trace", "pid": own, "mode": "off"}));
    events.extend(stream.drain());
    assert!(events.iter().zip(1..).all(|(event, steps)| event["data"]["steps"] == steps));
    assert_has(&wire.clock("status"), json!({"throttled": false, "mode": "active"}));
    wire.see_running(own, 100_000);
}

#[test]
fn a_held_task_is_let_go_when_its_subscriber_leaves() {
    for cmd in ["events.unsubscribe", "session.close"] {
        let execd = Execd::start();
        let mut wire = execd.wire();
        let pid = wire.load("spin");
        let stream = paced(&execd, "lossless", Some(pid), &["trace_step"]);
        execd.beside(&stream).on(pid, "trace");
        wire.clock("start");
        eventually(|| (wire.clock("status")["throttled"] == true).then_some(()));
        execd.beside(&stream).ok(json!({"cmd": cmd}));
        wire.see_running(pid, 1000);
        assert_eq!(wire.clock("status")["throttled"], false);
    }
}

#[test]
fn a_lossless_subscriber_without_the_lock_holds_nothing_and_is_told_of_its_gaps() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let mut stream = paced(&execd, "lossless", None, &["trace_step"]);
    wire.on(pid, "trace");
    wire.clock("start");
    wire.see_running(pid, 5000);
    assert_eq!(wire.clock("status")["throttled"], false);
    wire.clock("stop");
    assert_eq!(stream.drain()[WINDOW]["data"]["reason"], "event_dropped");
}

#[test]
fn a_version_1_subscriber_that_never_acks_is_warned_and_then_cut_off() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let mut stream = execd.session(json!({"capabilities": {"max_events": 32}}));
    let token =
        stream.ok(json!({"cmd": "events.subscribe", "filters": {"pid": pid}}))["events"]["token"]
            .take();
    poke_each(&mut wire, pid, 0..64);
    let data = json!({"reason": "slow_consumer", "subscription": token, "pending": 64, "drops": 0});
    assert_has(&stream.expect("warning"), json!({"pid": null, "data": data}));

    poke_each(&mut wire, pid, 64..256);
    let last = std::iter::from_fn(|| stream.event()).last().unwrap();
    assert_has(&last["data"], json!({"reason": "slow_consumer_drop", "subscription": token}));
    assert!(number(&last["data"]["pending"]) >= 256);
    execd.beside(&stream).ok(json!({"cmd": "session.keepalive"}));
}

#[test]
fn a_history_that_has_left_out_a_tasks_unheard_events_says_so_of_that_task() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    // Each pass fails to send, which is an event.
    let chatty = wire.load(&execd.program("chatty", "again: LDI R1, 99; SVC 0x502; JMP again"));
    let [waiting, stepped] = ["echo", "consumer"].map(|name| wire.load(name));
    wire.step(waiting, 100);
    wire.on(stepped, "pause");
    let since = wire.ok(json!({"cmd": "events.poll"}))["cursor"].take();
    wire.clock("start");
    let mut poll = |pid: u32| {
        let filters = json!({"pid": pid, "categories": ["sleep_request"]});
        wire.ask(json!({"cmd": "events.poll", "since_seq": since, "filters": filters}))
    };
    eventually(|| (poll(chatty)["error"] == "seq_evicted").then_some(()));
    assert_eq!(poll(waiting)["status"], "ok");
    assert!(column(items(&wire.step(stepped, 100)["events"]), "/type").contains("mailbox_wait"));
}

#[test]
fn a_look_at_the_newest_leaves_the_cursor_and_a_cursor_from_the_future_is_refused() {
    let execd = Execd::start();
    let mut wire = execd.session(json!({}));
    let pid = wire.load("spin");
    let cursor = wire.ok(json!({"cmd": "events.poll"}))["cursor"].take();
    poke_each(&mut wire, pid, 0..2);
    wire.ok(json!({"cmd": "events.poll", "newest": 1}));
    assert_eq!(
        column(items(&wire.ok(json!({"cmd": "events.poll"}))["events"]), "/data/address"),
        "0 1"
    );
    assert_eq!(
        wire.error(json!({"cmd": "events.poll", "since_seq": number(&cursor) + 99})),
        "seq_evicted"
    );
}

#[test]
fn a_resumption_with_a_wider_filter_gets_what_the_old_one_passed_over() {
    let execd = Execd::start();
    let mut stream = paced(&execd, "gaps", None, &["clock"]);
    let pid = stream.load("trap");
    stream.step(pid, 100);
    let filters = json!({"categories": ["clock", "debug_break"], "since_seq": 0});
    stream.ok(json!({"cmd": "events.subscribe", "overflow": "gaps", "filters": filters}));
    assert_eq!(column(&stream.events_so_far(), "/type"), "debug_break");
}

#[test]
fn a_step_on_a_lossless_stream_ends_before_it_would_wait_for_its_own_acks() {
    let execd = Execd::start();
    let pid = execd.wire().load("spin");
    let mut stream = paced(&execd, "lossless", Some(pid), &["trace_step"]);
    stream.on(pid, "trace");
    let executed = number(&stream.step(pid, 100_000)["executed"]);
    assert!(executed < 100_000 && stream.drain().len() as u64 == executed);
}
