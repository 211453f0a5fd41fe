//! Going back in an executive that others share.

use crate::harness::Debugger;
use crate::site::Site;
use crate::support::{Execd, eventually};

/// The logger has stopped at its third reading. The sensor is nobody's, and has run to its end.
fn at_the_third_reading(site: &Site) -> Debugger {
    let mut dbg = site.debugger(&[]);
    for line in ["attach 1", "tbreak record if reading == 25", "continue"] {
        dbg.ok(line);
    }
    eventually(|| (dbg.ok("tasks")["tasks"]["tasks"][1]["state"] == "returned").then_some(()));
    dbg
}

fn example() -> Site {
    Site::with(&["logger.mvasm", "sensor.mvasm"])
}

#[test]
fn every_task_goes_back_and_the_executive_stands_still_until_the_return() {
    let site = example();
    let mut dbg = at_the_third_reading(&site);
    let end = dbg.ok("timeline")["end"].take();
    assert_eq!(dbg.ok("last total")["write"]["new"], "39");
    assert_ne!(dbg.ok("tasks")["tasks"]["tasks"][1]["state"], "returned");
    site.refuses("send 2 hello", "has taken the executive into the past");
    site.debugger(&[]).refuses("attach 2", "locked", "hsx dbg");
    site.shows("ps", "sensor");

    assert_eq!(dbg.ok("next")["is_in_past"], true);
    assert_eq!(dbg.print("total"), "39");
    let stop = dbg.ok("continue");
    assert!(
        stop["reason"] == "history_end" && stop["function"] == "record" && stop["output"] == "",
        "{stop}"
    );
    assert_eq!(dbg.ok("timeline")["end"], end);
    site.shell("send 2 hello");
    assert_eq!(dbg.exits("continue", 0)["output"], "25\n24\n19\n22\n");
}

#[test]
fn the_send_of_a_task_that_is_not_attached_is_shown() {
    let site = example();
    let mut dbg = at_the_third_reading(&site);
    let send = dbg.ok("sender");
    assert!(send["pid"] == 2 && send["function"] == "send", "{send}");
    assert_eq!(dbg.print("*r9"), "25");
    assert_eq!(dbg.ok("reverse-finish")["function"], "main");
    assert_eq!(dbg.ok("step")["function"], "send");
    dbg.refuses("watch r9", "refused", "only in the present");
    dbg.refuses("attach 2", "refused", "only in the present");
    dbg.ok("task 1");
    dbg.ok("task 2");
    assert_eq!(dbg.ok("goto end")["pid"], 1);
    assert_eq!(dbg.print("reading"), "25");
}

#[test]
fn it_is_refused_while_another_session_has_a_task_locked() {
    let site = example();
    let (mut dbg, mut rival) = (at_the_third_reading(&site), site.debugger(&[]));
    rival.ok("load noisy.mvasm");
    dbg.refuses("reverse-step", "locked", "has task 3 locked");
    dbg.refuses("goto start", "locked", "(hsx dbg)");
    assert_eq!(dbg.column("history total", "changes", "value"), "18 39");
    rival.ok("kill 3");
    assert_eq!(dbg.ok("reverse-step")["reason"], "step");
    site.debugger(&["--observer"]).refuses("bookmark mine", "read_only", "can only read");
}

#[test]
fn a_debugger_that_leaves_takes_the_executive_back_to_the_present() {
    let site = example();
    let mut dbg = at_the_third_reading(&site);
    dbg.ok("goto start");
    assert_eq!(dbg.ok("tasks")["tasks"]["tasks"].as_array().unwrap().len(), 1);
    dbg.ok("detach");
    eventually(|| (site.states() == "returned returned").then_some(()));
    assert_eq!(dbg.ok("history 1 total")["changes"][5]["value"], "129");
}

#[test]
fn an_edit_gives_the_other_tasks_a_new_future_too() {
    let site = example();
    let mut dbg = at_the_third_reading(&site);
    dbg.ok("last total");
    assert!(dbg.ok("set var r3 = 1000")["notices"][0].as_str().unwrap().contains("A new future"));
    eventually(|| (site.states() == "paused returned").then_some(()));
    assert_eq!(dbg.exits("continue", 0)["output"], "21\n25\n24\n19\n22\n");
    assert_eq!(dbg.print("total"), "1090");
}

#[test]
fn two_attached_tasks_move_as_one_in_the_past() {
    let site = example();
    let mut dbg = site.debugger(&[]);
    for line in [
        "attach 1",
        "attach 2",
        "task 1",
        "tbreak record if reading == 25",
        "continue",
        "task 2",
        "break send",
    ] {
        dbg.ok(line);
    }
    let readings =
        |dbg: &mut Debugger, command: &str| [(); 2].map(|()| (dbg.ok(command), dbg.print("*r9")).1);
    dbg.ok("task 1");
    assert_eq!(readings(&mut dbg, "reverse-continue"), ["25", "21"]);
    assert_eq!(readings(&mut dbg, "continue")[0], "25");
}

#[test]
fn replay_of_a_visited_task_ends_in_an_attached_one_and_a_failed_kill_moves_nothing() {
    let site = Site::with(&["logger.mvasm", "sensor.mvasm", "noisy.mvasm"]);
    let mut dbg = at_the_third_reading(&site);
    site.shell("kill 2");
    dbg.ok("sender");
    dbg.refuses("kill 2", "unknown_pid", "2");
    dbg.ok("task 3");
    let stop = dbg.ok("continue");
    assert!(stop["reason"] == "history_end" && stop["pid"] == 1, "{stop}");
}

#[test]
fn a_recording_of_an_executive_opens_with_its_first_tasks() {
    let site = example();
    let path = site.folder.path("node.hsxr");
    at_the_third_reading(&site).ok(&format!("record {}", path.display()));
    let mut dbg =
        Debugger::start(crate::harness::Folder::with_example(), &[path.to_str().unwrap()]);
    dbg.ok("break send");
    assert_eq!(dbg.ok("continue")["pid"], 2);
    assert_eq!(dbg.ok("reverse-continue")["reason"], "history_start");
    assert_eq!(dbg.ok("continue")["reason"], "breakpoint");
    dbg.folder.write("late.mvasm", "RET");
    dbg.ok("load late.mvasm");
    dbg.ok("restart");
    assert_eq!(dbg.tasks("name"), "logger sensor");
}

#[test]
fn a_recording_of_an_executive_starts_where_its_history_does() {
    let site = Site::of(Execd::with(&["--rewind-memory", "1"]), &["logger.mvasm", "noisy.mvasm"]);
    let mut dbg = site.debugger(&[]);
    dbg.ok("attach 1");
    dbg.ok("next 3");
    site.shell("clock step 50");
    for _ in 0..30 {
        dbg.ok(&format!("mem write 0 {}", "ab".repeat(16_000)));
        dbg.ok(&format!("mem write 0x8000 {}", "cd".repeat(16_000)));
    }
    let timeline = dbg.ok("timeline");
    assert!(
        timeline["start"].as_u64().unwrap() > 0 && timeline["bytes"].as_u64().unwrap() <= 1_000_000,
        "{timeline}"
    );
    dbg.refuses("goto 0", "evicted", "outside history");
    dbg.ok("stepi");
    let (path, registers) = (site.folder.path("node.hsxr"), dbg.ok("regs"));
    dbg.ok(&format!("record {}", path.display()));

    let mut opened = Debugger::start(crate::harness::Folder::with(&[]), &[path.to_str().unwrap()]);
    assert_eq!(opened.ok("goto end")["pid"], 1);
    assert_eq!(opened.ok("regs"), registers);
    assert_eq!(opened.print("*(unsigned char *)0x8000"), "205");
}

#[test]
fn steps_go_back_over_long_pauses_beside_a_busy_task() {
    let site = Site::with(&["sensor.mvasm", "noisy.mvasm"]);
    let mut dbg = site.debugger(&[]);
    dbg.ok("attach 1");
    site.shell("clock start");
    let busy_steps = || site.json("ps")["tasks"]["tasks"][1]["accounted_steps"].as_u64().unwrap();
    let mut lines = Vec::new();
    for _ in 0..4 {
        lines.push(dbg.ok("step")["line"].take());
        let enough = busy_steps() + 100_000_000;
        eventually(|| (busy_steps() > enough).then_some(()));
    }
    for line in lines.iter().rev().skip(1) {
        assert_eq!(&dbg.ok("reverse-step")["line"], line);
    }
    assert_eq!(dbg.ok("last $r1")["line"], 12);
}
