//! `hsx shell`: mailboxes, standard streams, values and commands.

use crate::site::Site;
use crate::support::Execd;

#[test]
fn mailboxes_are_listed_by_namespace_and_owner() {
    let site = Site::with(&["motor", "spin"]);
    let rows = |line: &str| site.shell(line).lines().count() - 2;
    let lines = ["mbox", "mbox all", "mbox app", "mbox ns svc", "mbox pid 2", "mbox svc owner 2"];
    assert_eq!(lines.map(rows), [9, 9, 1, 6, 4, 3]);
    site.shows("mbox shared", "No mailboxes.");
    site.refuses("mbox ns other", "there is no namespace 'other'");
    site.shows("send 1 app:telemetry --hex 01 02", "Sent 2 bytes to app:telemetry.");
    site.shows("mbox app", "app - 1 10/96 0x3 telemetry");
    assert_eq!(site.json("mbox app")["descriptors"].as_array().unwrap().len(), 1);
    site.shows("list 2", "svc:stdio.in@2 0 0/64");
}

#[test]
fn a_sentence_goes_to_standard_input_and_listen_takes_the_answer() {
    let site = Site::with(&["echo"]);
    site.shows("send 1 note: two words", "Sent 15 bytes to svc:stdio.in@1.");
    site.shell("step 100");
    assert_eq!(site.shell("listen 1 1 3"), "rea");
    assert_eq!(site.shell("listen"), "[1] note: two words");
    site.shows("listen 1", "No message waits");
    site.refuses("listen 9 --follow", "unknown pid 9");
}

#[test]
fn a_full_mailbox_is_a_failure() {
    let site = Site::with(&["spin"]);
    let line = format!("send 1 stdin {}", "x".repeat(40));
    site.shell(&line);
    site.refuses(&line, "svc:stdio.in@1 is full");
}

#[test]
fn a_live_listener_hears_each_line_once() {
    for flags in [&[][..], &["--version-1-only"]] {
        let site = Site::of(Execd::with(flags), &["echo"]);
        site.shell("step 100");
        let mut listener = site.follow("listen 1 --follow");
        assert_eq!(listener.line(), "ready");
        site.shell("send 1 --line again");
        site.shell("step 100");
        assert_eq!(listener.line(), "again");
        site.comes_to_show("list 1", "svc:stdio.out@1 0 0/64");
    }
}

#[test]
fn a_live_listener_names_tasks_and_keeps_control_characters_as_text() {
    let site = Site::with(&["echo", "noisy.mvasm"]);
    site.shell("step 100 -p 1");
    let mut listener = site.follow("listen --follow");
    assert_eq!(listener.line(), "[1] ready");
    site.shell("step 3 -p 2");
    assert_eq!(listener.line(), "[2] \\x1b]0;owned\\x07!");
    assert!(!site.shell("events").contains('\x1b'));
}

#[test]
fn a_live_listener_with_json_prints_an_object_a_line() {
    let site = Site::with(&["echo"]);
    site.shell("step 100");
    let mut listener = site.follow("--json listen --follow");
    let mut object = || serde_json::from_str::<serde_json::Value>(&listener.line()).unwrap();
    assert_eq!(object()["text"], "ready\n");
    site.pipe("shell", "send 1 hi\nstep 100\n");
    assert_eq!(object()["data"]["text"], "hi");
}

#[test]
fn standard_streams_can_fan_out() {
    let site = Site::with(&["spin"]);
    site.shows("stdio", "default in off, out off, err off\ntask 1 in off");
    site.shell("stdio 1 out drop");
    site.shell("stdio default err block");
    site.shows("stdio 1", "task 1 in off, out fanout, err fanout_block");
    site.refuses("stdio 1 sideways", "unexpected 'sideways'");
}

#[test]
fn values_go_by_number_or_name() {
    let site = Site::with(&["motor", "sensor.mvasm"]);
    site.shows("val.list", "0x0105 motor:rpm 12.5 rpm 0..8000 1");
    let rows = |filter: &str| site.shell(&format!("val.list {filter}")).lines().count() - 1;
    assert_eq!(
        ["", "--pid 2", "--group motor", "--oid 0x105", "--name temp"].map(rows),
        [3, 1, 3, 1, 1]
    );
    site.refuses("val.list --group pump", "there is no group 'pump'");

    site.shows("val.set motor:rpm 100.3", "motor:rpm = 100.3125");
    for name in ["0x105", "1:5", "1:rpm", "rpm --pid 1"] {
        site.shows(&format!("val.get {name}"), "= 100.3125");
    }
    site.refuses("val.get rmp", "did you mean 'rpm'?");
    site.refuses("val.set rpm 9000", "its range is 0..8000");
    site.refuses("val.set temp 1", "read-only");
}

#[test]
fn commands_are_listed_and_called() {
    let site = Site::with(&["motor", "logger.mvasm"]);
    site.shows("cmd.list --pid 1", "0x0107 motor:reset 1 0x0 Reset the motor");
    site.shows("cmd.call motor:reset", "motor:reset returned 0.");
    site.refuses("cmd.call reset", "could be 1:7 or 1:1");
    site.shell("poke 2 total 07");
    site.shell("cmd.call reset --pid 2");
    site.shows("peek 2 total 1", " 00 ");
    site.refuses("cmd.call 1:7 --async", "asynchronously");
}
