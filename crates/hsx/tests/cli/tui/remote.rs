//! Tasks of a shared executive.

use super::screen::*;
use crate::site::Site;
use crate::support::Execd;

const EXAMPLE: [&str; 2] = ["logger.mvasm", "sensor.mvasm"];

#[test]
fn a_task_is_chosen_debugged_and_left() {
    let site = Site::with(&EXAMPLE);
    let mut screen = Screen::at(&site, "tui", SMALL);
    screen.shows(&format!("port {} │ 2 tasks", site.port)).shows("2 sensor").shows("clock off");
    screen.keys("\r").shows("▶ 15").shows("pid 1 │ stopped");
    site.refuses("kill 1", "locked by session");

    screen.keys("t").shows("clock on").keys("-").shows("clock 10000 Hz");
    screen.command("break 32").shows("Breakpoint 1").keys("c").shows("●▶ 32").shows("reading = 18");

    // It follows what others do.
    screen.keys("V").shows("period 10 ms");
    site.shell("val.set 1:1 25");
    screen.shows("period 25 ms");
    site.shell("clock stop");
    screen.shows("clock off").keys("q").ends_with(0);
    site.shell("kill 1");
}

#[test]
fn a_lost_connection_is_told_and_mended() {
    let mut site = Site::with(&EXAMPLE);
    let mut screen = Screen::at(&site, "tui --pid 1", SMALL);
    screen.shows("▶ 15");
    site.kill_executive();
    screen.shows("No connection to 127.0.0.1").shows("lost port").shows("LDI32 R1, mailbox");
    screen.keys("n?").shows("Step a line").keys("q");

    site.replace_executive();
    screen.loses("lost port").shows("0 tasks");
    site.shell("load sensor.mvasm");
    screen.shows("1 sensor").keys("\r").shows("▶ 12").keys("n").shows("▶ 13");
}

#[test]
fn it_waits_for_an_executive_that_is_not_there_yet() {
    let mut site = Site::with(&[]);
    site.kill_executive();
    let mut screen = Screen::at(&site, "tui", SMALL);
    screen.shows("No connection to");
    site.replace_executive();
    screen.shows("There are no tasks.").command("load logger.mvasm").shows("logger");
}

#[test]
fn an_observer_follows_and_changes_nothing() {
    let site = Site::with(&EXAMPLE);
    let mut owner = site.debugger(&[]);
    owner.ok("attach 1");
    let mut screen = Screen::at(&site, "tui --observer --pid 1", SMALL);
    screen.shows("observing port").shows("▶ 15");
    owner.ok("next");
    screen.shows("▶ 16").keys("n").shows("can only read").keys("8").shows("The trace is off.");
    assert_eq!(owner.ok("frame")["line"], 16);
}

#[test]
fn an_executive_of_version_1_gets_the_panels_that_it_can_fill() {
    let site = Site::of(Execd::with(&["--version-1-only"]), &["counter.hxe"]);
    let mut screen = Screen::at(&site, "tui --pid 1", LARGE);
    screen.shows("pc 0x0000").shows("▶0x0000").keys("i").loses("pc 0x0000");
    screen.keys("2").shows("this executive cannot evaluate expressions");
    screen.command("break bump").shows("Breakpoint 1").keys("c").shows("bump").shows("●▶");
}
