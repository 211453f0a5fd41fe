//! Going back in a launched program.

use crate::harness::{Debugger, Folder, column, repository};
use crate::pty::Terminal;

const PRODUCER: &str = r#"
.value {"group": 1, "id": 1, "name": "level"}
main:
    LDI32 R1, name
    SVC 0x500
    MOV R8, R1
    LDI R9, 1
    LDI R10, 3
again:
    LDI R0, 5
    SVC 0x600               ; <sleep>
    ST [R6], R10
    MOV R1, R8
    LDI R2, 0
    LDI R3, 4
    SVC 0x502               ; <send>
    SUB R10, R10, R9
    JNZ again
    LDI R0, 0
    RET
.data
name: .asciz "app:q"
"#;

const CONSUMER: &str = r#"
main:
    LDI32 R1, name          ; <consumer>
    SVC 0x500
    MOV R8, R1
    LDI R9, 1
again:
    MOV R1, R8
    LDI32 R2, inbox
    LDI R3, 4
    LDI R4, -1
    SVC 0x503               ; <receive>
    LDI32 R1, name          ; <got>
    LDI R2, 1
    SVC 0x101
    LDI32 R2, inbox
    LD R3, [R2]
    SUB R3, R3, R9          ; <divisor>
    DIV R0, R9, R3          ; <divide>
    JMP again
.data
name: .asciz "app:q"
inbox: .word 0
"#;

fn at_the_fault() -> Debugger {
    let mut dbg = Debugger::of(&[CONSUMER, PRODUCER]);
    assert_eq!(dbg.stops("continue", "fault", "<divide>")["output"], "aaa");
    dbg
}

#[test]
fn a_fault_is_followed_back_to_the_task_that_sent_its_cause() {
    let mut dbg = at_the_fault();
    assert_eq!(dbg.stops("last r3", "write", "<divisor>")["write"]["new"], "0");
    let write = dbg.ok("last inbox")["write"].take();
    assert!(write["old"] == "2" && write["new"] == "1");
    dbg.assert_at(&write["by"], "<receive>");
    dbg.stops("goto end", "fault", "<divide>");
    let send = dbg.stops("sender", "send", "<send>");
    assert!(send["pid"] == 2 && send["receiver"] == 1 && dbg.print("r10") == "1");
    assert_eq!(dbg.tasks("state"), "waiting_mbx ready");
    dbg.refuses("sender", "not_found", "task 2 has received no message");
    dbg.ok("bookmark sent");

    assert_eq!(dbg.ok("goto start")["reason"], "history_start");
    assert_eq!(dbg.stops("continue", "fault", "<divide>")["output"], "");
    assert_eq!(dbg.stops("goto sent", "arrived", "<send>")["pid"], 2);
}

#[test]
fn timers_and_mailboxes_rewind_and_outside_input_comes_again() {
    let mut dbg = Debugger::of(&[CONSUMER, PRODUCER]);
    dbg.ok("tbreak <got>");
    dbg.stops("continue", "breakpoint", "<got>");
    dbg.ok("send app:q \"\\x09\"");
    dbg.ok("set var inbox = 4");
    dbg.stops("continue", "fault", "<divide>");
    let changes = dbg.ok("history inbox")["changes"].take();
    assert_eq!(column(&changes, "value"), "3 4 9 2 1");
    assert!(changes[1]["by"].is_null() && changes[4]["time_us"] == 15_000);

    dbg.ok(&format!("goto {}", changes[2]["position"]));
    assert_eq!(dbg.ok("sender")["is_from_outside"], true);
    assert_eq!(dbg.print("inbox"), "3");
    dbg.ok("goto +20");
    assert_eq!(dbg.ok("tasks")["tasks"]["tasks"][1]["remaining_ms"], 5);
    assert_eq!(dbg.stops("continue", "fault", "<divide>")["output"], "");
    assert_eq!(dbg.ok("history inbox")["changes"], changes);
}

#[test]
fn a_search_that_finds_nothing_moves_nothing_and_bad_goals_are_refused() {
    let mut dbg = at_the_fault();
    let end = dbg.ok("timeline")["end"].take();
    let stop = dbg.stops("last *0x100", "no_write", "<divide>");
    assert!(stop["position"] == end && stop["is_in_past"] == false);
    dbg.refuses("goto 99999", "invalid_argument", &format!("runs from 0 to {end}"));
    dbg.refuses("goto -99999", "invalid_argument", "before the first instruction");
    dbg.refuses("bookmark 12", "invalid_argument", "means a position");
    dbg.ok("bookmark fault");
    dbg.refuses("goto fualt", "not_found", "did you mean 'fault'");
    dbg.refuses("last 3", "invalid_argument", "is a constant");
    dbg.refuses("history/0 inbox", "invalid_argument", "from 1 to");
    dbg.ok("bookmark --delete fault");
    assert_eq!(dbg.column("bookmark", "bookmarks", "name"), "");
}

#[test]
fn a_killed_task_comes_back_with_its_breakpoints_and_a_later_one_goes() {
    let mut dbg = at_the_fault();
    dbg.ok("kill 2");
    dbg.ok("break <send>");
    dbg.folder.write("late.mvasm", "RET");
    dbg.ok("load late.mvasm");
    assert_eq!(dbg.tasks("name"), "a late");
    dbg.ok("task 1");
    dbg.stops("reverse-next 2", "step", "<divisor>");
    assert_eq!(dbg.tasks("name"), "a b");
    dbg.stops("reverse-continue", "breakpoint", "<send>");
    dbg.ok("goto end");
    assert_eq!(dbg.tasks("name"), "a late");
    dbg.ok("kill 1");
    dbg.ok("kill 3");
    dbg.stops("goto start", "history_start", "<consumer>");
}

#[test]
fn a_refused_load_keeps_the_future_and_a_forgotten_one_is_not_restarted() {
    let mut dbg = at_the_fault();
    dbg.folder.write("late.mvasm", "RET");
    for line in ["load late.mvasm", "task 1", "goto 3"] {
        dbg.ok(line);
    }
    dbg.refuses("load b.mvasm", "load_failed", "already in use");
    assert_eq!(dbg.ok("timeline")["is_in_past"], true);
    dbg.ok("set var r5 = 1");
    dbg.ok("restart");
    assert_eq!(dbg.tasks("name"), "a b");
}

#[test]
fn a_timeout_is_blamed_on_its_receive_however_long_ago_that_began() {
    let waiter = "LDI R1, 1\nLDI R4, 1\nSVC 0x503 ; <wait>\nRET ; <woken>";
    let mut dbg = Debugger::of(&[waiter, "spin: JMP spin"]);
    dbg.ok("break <woken>");
    dbg.stops("continue", "breakpoint", "<woken>");
    let by = dbg.ok("last r0")["write"]["by"].take();
    dbg.assert_at(&by, "<wait>");
}

#[test]
fn holding_the_other_tasks_in_the_past_is_an_edit() {
    let mut dbg = at_the_fault();
    dbg.ok("goto 3");
    dbg.ok("solo on");
    let stop = dbg.ok("continue");
    assert!(
        stop["reason"] == "deadlock"
            && stop["notices"][0].as_str().unwrap().contains("A new future starts here")
    );
}

const LOCALS: &str = "
main:
    LDI R9, 1
    CALL work
    CALL work               ; <second call>
    RET
work:
    LDI R8, 10              ;@local n reg R8 ; <init>
    CALL borrow
    ADD R8, R8, R9          ; <bump>
    CALL borrow
    RET                     ; <leave>
borrow:
    PUSH R8
    LDI32 R8, 30000
spin:
    SUB R8, R8, R9
    JNZ spin
    POP R8
    RET
";

#[test]
fn a_local_is_followed_in_its_own_frame_only() {
    let mut dbg = Debugger::of(&[LOCALS]);
    dbg.ok("tbreak <leave> hits 2");
    dbg.stops("continue", "breakpoint", "<leave>");
    assert_eq!(dbg.column("history n", "changes", "value"), "10 11");
    dbg.ok("watch n");
    assert_eq!(
        dbg.stops("reverse-continue", "watchpoint", "<bump>")["watchpoints"][0]["new"],
        "11"
    );
    dbg.stops("reverse-continue", "watchpoint", "<init>");
    let stop = dbg.ok("reverse-continue");
    assert_eq!(stop["reason"], "history_start");
    assert_eq!(dbg.column("breakpoints", "breakpoints", "id"), "");

    let mut dbg = Debugger::of(&[
        "CALL other\nCALL own\nRET\nother: RET\nown: LDI R8, 1 ;@local n reg R8\nRET ; <own>",
    ]);
    for line in ["tbreak <own>", "continue", "watch n"] {
        dbg.ok(line);
    }
    assert!(dbg.ok("goto 1").to_string().contains("its frame does not exist here"));
}

#[test]
fn a_parameter_starts_with_the_value_that_it_was_called_with() {
    let mut dbg = Debugger::start(Folder::with_example(), &["logger.mvasm", "sensor.mvasm"]);
    dbg.ok("break record hits 2");
    dbg.ok("continue");
    let history = dbg.ok("history reading");
    assert!(
        history["initial"] == "21" && column(&history["changes"], "value").is_empty(),
        "{history}"
    );
}

#[test]
fn hits_count_backwards_too_through_more_than_a_stretch_holds() {
    let mut dbg = Debugger::of(&[LOCALS]);
    dbg.ok("continue");
    dbg.ok("break spin hits 100000");
    assert_eq!(dbg.ok("reverse-continue")["reason"], "breakpoint");
    assert_eq!(dbg.print("r8"), "10000");
}

#[test]
fn in_compiled_code_a_step_back_lands_on_each_line_that_a_step_forwards_did() {
    for (forwards, backwards) in [("next", "reverse-next"), ("step", "reverse-step")] {
        for entry in std::fs::read_dir(repository().join("tests/vectors/hsx"))
            .unwrap()
            .flatten()
            .flat_map(|it| std::fs::read_dir(it.path()))
            .flatten()
            .flatten()
        {
            if entry.path().extension().is_none_or(|kind| kind != "c")
                || !entry.path().with_extension("sym").exists()
            {
                continue;
            }
            let mut dbg = Debugger::start(
                Folder::with(&[]),
                &[entry.path().with_extension("hxe").to_str().unwrap()],
            );
            let mut trail = Vec::new();
            while trail.len() < 60 && dbg.ok(forwards)["reason"] == "step" {
                trail.push(dbg.ok("timeline")["position"].take());
            }
            assert!(trail.len() > 1, "{entry:?}");
            dbg.ok(&format!("goto {}", trail.pop().unwrap()));
            for expected in trail.iter().rev() {
                assert_eq!(&dbg.ok(backwards)["position"], expected, "{backwards} in {entry:?}");
            }
        }
    }
}

#[test]
fn without_memory_for_it_there_is_no_history() {
    let folder = Folder::with(&[("a.mvasm", LOCALS), ("a.lua", "print(1)")]);
    for arguments in [&["a.mvasm", "--rewind-memory", "0"][..], &["a.lua"]] {
        folder.fails(&[&["dbg", "-c", "reverse-step"], arguments].concat(), "keeps no history");
    }
    folder.fails(
        &["dbg", "-c", "reverse-step", "a.mvasm", "--rewind-memory", "0"],
        "--rewind-memory above 0",
    );
    folder.fails(&["dbg", "-c", "history x", "a.lua"], "only for HSX");
}

#[test]
fn a_long_search_shows_progress_and_ctrl_c_ends_it() {
    let folder = Folder::with(&[(
        "a.mvasm",
        "LDI32 R1, 40000000\nLDI R9, 1\nagain: SUB R1, R1, R9\nJNZ again\nRET",
    )]);
    let mut terminal = Terminal::open(&folder, &["dbg", "a.mvasm"], "");
    terminal.press("", "40000000\nhsxdbg>");
    terminal.press("continue\r", "code 0.\nhsxdbg>");
    terminal.press_and_find("profile\r", "%. Ctrl+C interrupts.");
    terminal.press("\x03", "\nhsxdbg>");
    assert!(terminal.has_written("It was interrupted, and covers only the first"));
    // The interrupt may come before the search has moved, so it starts in the past.
    terminal.press("goto 80000000\r", "of 80000003.\nhsxdbg>");
    terminal.press("watch r1 if r1 < 0\r", "r1 < 0\nhsxdbg>");
    terminal.press_and_find("reverse-continue\r", "reverse-continue\nReading history");
    terminal.press("\x03", "of 80000003.\nhsxdbg>");
    assert!(terminal.text().contains("Paused, "), "{}", terminal.text());
}
