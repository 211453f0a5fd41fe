//! Several debuggers and a shell, on one executive.

use serde_json::json;

use crate::site::Site;
use crate::support::eventually;

#[test]
fn two_debuggers_run_their_own_tasks() {
    let site = Site::with(&["counter", "counter"]);
    let [mut first, mut second] = [1, 2].map(|pid| {
        let mut debugger = site.debugger(&[]);
        debugger.ok(&format!("attach {pid}"));
        debugger
    });
    first.ok("break bump hits 3");
    assert_eq!(first.ok("continue")["pid"], 1);
    assert_eq!(second.ok("breaks")["breakpoints"], json!([]));
    second.exits("continue", 15);
    let seen = first.ok("print total");
    assert!(seen["value"] == "6" && seen["ended"].is_null(), "{seen}");
}

#[test]
fn a_lock_keeps_others_from_changing_the_task() {
    let site = Site::with(&["counter"]);
    let (mut owner, mut other) = (site.debugger(&[]), site.debugger(&[]));
    owner.ok("attach 1");
    other.refuses("attach 1", "locked", "(hsx dbg); 'observer on' attaches");
    for line in ["continue 1", "step 1", "finish 1", "regs 1 r1 1", "break add 1 bump", "kill 1"] {
        other.refuses(line, "locked", "task 1 is locked");
    }
    assert_eq!(other.print("1 total"), "0");
    owner.ok("detach");
    other.ok("attach 1");
}

#[test]
fn an_observer_follows_the_owners_stops() {
    let site = Site::with(&["counter"]);
    let (mut owner, mut observer) = (site.debugger(&[]), site.debugger(&["--observer"]));
    observer.refuses("wait", "invalid_argument", "no task is attached");
    owner.ok("attach 1");
    observer.ok("attach 1");
    observer.refuses("continue", "read_only", "can only read");

    owner.ok("break bump");
    observer.begin("wait");
    owner.ok("continue");
    assert_eq!(observer.reply()["result"]["function"], "bump");

    // Of the stops that it has missed, only the last one stands.
    owner.ok("continue");
    let stop = owner.ok("next");
    assert_eq!(observer.ok("wait")["line"], stop["line"]);
    assert_eq!(observer.print("total"), "3");

    observer.begin("wait");
    owner.ok("kill");
    assert_eq!(observer.reply()["result"]["reason"], "terminated");
}

#[test]
fn an_observer_stays_one_while_the_task_is_locked() {
    let site = Site::with(&["spin"]);
    let (mut owner, mut other) = (site.debugger(&[]), site.debugger(&[]));
    owner.ok("attach 1");
    other.ok("observer on");
    other.ok("attach 1");
    other.refuses("observer off", "locked", "observer mode stays on");
    let status = other.ok("status");
    assert!(status["observer"] == true && status["current_pid"] == 1, "{status}");
    owner.ok("detach");
    assert_eq!(other.ok("observer off")["observer"], false);
    site.refuses("kill 1", "locked");
}

#[test]
fn a_continue_ends_when_somebody_kills_its_tasks() {
    let site = Site::with(&["spin", "spin"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("attach 1");
    debugger.ok("attach 2");
    debugger.begin("continue");
    eventually(|| (site.states() == "running running").then_some(()));
    site.shell("restart vm");
    let reply = debugger.reply();
    assert_eq!(reply["result"]["reason"], "terminated", "{reply}");
    assert_eq!(debugger.ok("status")["attached"], json!([]));
}
