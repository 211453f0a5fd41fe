//! `hsx dbg` without a current task: the forms that name a pid first.

use serde_json::json;

use crate::harness::column;
use crate::site::Site;

#[test]
fn running_gives_the_json_that_existing_scripts_read() {
    let site = Site::with(&["counter"]);
    let mut debugger = site.debugger(&[]);
    assert_eq!(debugger.ok("ps")["tasks"]["tasks"][0]["pid"], 1);
    assert_eq!(debugger.ok("pause 1"), json!({"result": "paused", "pid": 1}));
    let stepped = debugger.ok("step 1 3");
    assert!(stepped["result"] == "stepped" && stepped["response"]["result"]["executed"] == 3);
    debugger.ok("next 1");
    assert_eq!(debugger.ok("info 1")["info"]["selected_registers"]["steps"], 4);
    assert_eq!(debugger.ok("resume 1")["result"], "resumed");
    site.comes_to_show("ps", "returned");
    debugger.refuses("step 1", "ended", "task 1 has ended");
    debugger.refuses("continue 1", "ended", "task 1 has ended");
    debugger.refuses("ps 9", "unknown_pid", "9");

    assert_eq!(debugger.ok("detach")["result"], "detached");
    site.shows("info", "The clock is stopped");
    assert_eq!(debugger.ok("attach")["result"], "attached");
}

#[test]
fn a_step_that_runs_nothing_fails() {
    let site = Site::with(&["echo"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("step 1 100");
    debugger.refuses("step 1", "refused", "it waits for its mailbox");
}

#[test]
fn breakpoints_last_from_one_run_of_the_debugger_to_the_next() {
    let site = Site::with(&["counter"]);
    let added = site
        .run("dbg", "-c 'break add 1 counter.mvasm:22' -c 'bp add 1 0x18' -c 'break add 1 main'");
    assert_eq!(added.status, 0, "{}", added.stderr);

    let mut debugger = site.debugger(&[]);
    assert_eq!(debugger.column("break list 1", "breakpoints", "address"), "64 24 8");
    debugger.ok("break delete 1 3");
    debugger.ok("break disable 1 counter.mvasm:22");
    assert_eq!(debugger.column("break list 1", "breakpoints", "enabled"), "false true");
    debugger.ok("continue 1");
    site.comes_to_show("ps 1", "paused");
    assert_eq!(debugger.ok("regs 1 pc")["value"], "24");

    debugger.ok("break enable 1 0x40");
    debugger.ok("break clear 1 0x18");
    site.shows("bp list 1", "a breakpoint at 0x0040");
    debugger.refuses("break clear 1 0x18", "not_found", "no such breakpoint");
    debugger.ok("break clearall 1");
    site.shows("bp list 1", "no breakpoints");
}

/// Task 1 is paused in the first call of `bump`.
fn in_bump() -> Site {
    let site = Site::with(&["counter"]);
    site.pipe("shell", "pause 1\nstep 9 -p 1\n");
    site
}

#[test]
fn frames_are_selected_for_later_commands() {
    let site = in_bump();
    let mut debugger = site.debugger(&[]);
    assert_eq!(debugger.column("bt 1", "frames", "pc"), "52 24");
    assert_eq!(debugger.column("stack bt 1 --frames 1", "frames", "pc"), "52");
    assert_eq!(debugger.print("1 amount"), "3");
    assert_eq!(debugger.ok("up 1 --count 5")["frame"]["index"], 1);
    assert_eq!(debugger.ok("stack info 1")["frame"]["index"], 1);
    assert_eq!(debugger.print("1 left"), "5");
    assert_eq!(debugger.ok("stack down 1")["frame"]["index"], 0);
    debugger.refuses("frame 1 2", "not_found", "the outermost is 1");
}

#[test]
fn memory_and_code_are_read_in_each_form() {
    let site = in_bump();
    let mut debugger = site.debugger(&[]);
    assert_eq!(debugger.column("mem regions 1", "regions", "name"), "code registers rodata stack");
    debugger.ok("mem write 1 total 4869");
    assert_eq!(debugger.ok("mem dump 1 0x4000 0x4005")["data"], "4869000044");
    assert_eq!(
        debugger.ok("mem read 1 tag --count 2 --format d --width 1")["values"],
        json!(["68", "51"])
    );
    assert_eq!(debugger.ok("memory read 1 total --format s")["values"], json!(["\"Hi\""]));
    assert_eq!(debugger.ok("x/2xh 1 tag")["values"], json!(["0x3344", "0x1122"]));
    assert_eq!(debugger.column("x/2i 1 bump", "instructions", "mnemonic"), "PUSH MOV");
    debugger.refuses("mem dump 1 8 4", "invalid_argument", "the end lies before the start");
    debugger.ok("regs 1 r5 0x10");
    assert_eq!(debugger.ok("regs 1")["registers"]["regs"][5], 16);

    let code = site.run("dbg", "-c 'disasm 1 --count 1 --source'").stdout;
    assert!(code.starts_with("   20      LDI32 R2, total\n => 0x0034"), "{code}");
}

#[test]
fn watches_are_added_listed_and_removed() {
    let site = in_bump();
    let mut debugger = site.debugger(&[]);
    assert_eq!(debugger.ok("watch add 1 tag --length 2")["watch"]["value"], "4433");
    assert_eq!(debugger.column("watch list 1", "watches", "expr"), "tag");
    debugger.ok("watch remove 1 1");
    site.shows("watch list 1", "No watches.");
}

#[test]
fn a_watch_reports_under_the_id_that_it_was_given() {
    let site = Site::with(&["counter"]);
    let mut debugger = site.debugger(&[]);
    debugger.ok("break add 1 24");
    let id = debugger.ok("watch add 1 total")["watch"]["id"].take();
    assert_eq!(debugger.ok("continue 1")["changes"][0]["id"], id);
}

#[test]
fn a_motion_holds_the_lock_only_while_it_runs() {
    let site = in_bump();
    let mut debugger = site.debugger(&[]);
    assert_eq!(debugger.ok("finish 1")["function"], "main");
    assert_eq!(debugger.ok("status")["attached"], json!([]));
    assert_eq!(site.states(), "paused");
    site.shell("kill 1");
}

#[test]
fn symbols_can_be_named_for_a_bare_image() {
    let site = Site::with(&[]);
    site.folder.write("bare.hxe", site.folder.read("counter.hxe"));
    site.pipe("shell", "load bare\nload bare\n");
    assert_eq!(site.run("dbg", "-c 'break add 1 bump'").status, 1);
    assert_eq!(site.run("dbg", "--symbols counter.sym -c 'break add 1 bump'").status, 0);
    let mut debugger = site.debugger(&[]);
    debugger.ok("symbols counter.sym");
    assert!(column(&debugger.ok("symbols 2")["symbols"], "name").contains("bump"));
}

#[test]
fn a_command_meant_for_a_current_task_says_that_there_is_none() {
    let site = Site::with(&["counter"]);
    let mut debugger = site.debugger(&[]);
    for line in ["bt", "break main", "continue", "print total"] {
        debugger.refuses(line, "invalid_argument", "there is no current task; 'attach PID' first");
    }
}
