//! Breakpoints, watches, faults and BRK in assembly.

use crate::harness::{Debugger, column};

const COUNTER: &str = "
main:
    LDI R8, 3           ;@local left reg R8 ; <start>
    LDI R9, 1
again:
    CALL bump           ; <call>
    SUB R8, R8, R9      ; <decrement>
    JNZ again           ; <test>
    RET
bump:
    PUSH R7             ; <bump>
    MOV R7, R15
    PUSH R9             ;@local amount stack -4
    LDI32 R2, total     ; <body>
    LD R0, [R2]
    ADD R0, R0, R9
    ST [R2], R0         ; <store>
    ST [R7-4], R0       ; <spill>
    POP R1              ; <epilogue>
    POP R7
    RET
.data
before: .word 0
total:  .word 0
pointer: .word before
";

#[test]
fn a_location_can_be_spelled_in_many_ways() {
    let mut debugger = Debugger::of(&[COUNTER]);
    for location in [
        "bump",
        "11",
        "+8",
        "0x18",
        "*bump",
        "*main + 24",
        "A.MVASM:11",
        "./a.mvasm:10",
        "\"a.mvasm\":11",
    ] {
        let breakpoint = debugger.ok(&format!("break {location}"));
        debugger.assert_at(&breakpoint, "<bump>");
    }
    assert_eq!(
        debugger.stops("continue", "breakpoint", "<bump>")["breakpoints"].as_array().unwrap().len(),
        9
    );
    debugger.refuses("break bunp", "not_found", "did you mean 'bump'?");
    debugger.refuses("break total", "not_found", "it is a variable");
    debugger.refuses("break a.mvasm:99", "invalid_argument", "no code at or after line 99");
    debugger.refuses("break 0x19", "not_found", "no instruction at 0x0019");
    debugger.refuses("break bump if totl", "bad_expression", "did you mean 'total'?");
    debugger.refuses("break bump hits %0", "invalid_argument", "hits count from 1");
}

#[test]
fn breakpoints_are_changed_and_removed_by_id_or_place() {
    let mut debugger = Debugger::of(&[COUNTER]);
    ["break <call>", "break bump", "break <store>", "disable 2 3", "ignore 1 1"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    debugger.stops("continue", "breakpoint", "<call>");
    assert_eq!(debugger.print("left"), "2");
    ["clear", "enable 3", "condition 3 r0 == 3", "clear bump"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    debugger.refuses("delete 3 7", "not_found", "7");
    assert_eq!(debugger.column("breaks", "breakpoints", "id"), "3");
    debugger.stops("continue", "breakpoint", "<store>");
    assert_eq!(debugger.print("r8"), "1");
}

#[test]
fn a_breakpoint_set_where_the_task_stands_waits_for_the_next_pass() {
    let mut debugger = Debugger::of(&[COUNTER]);
    debugger.stops("next 2", "step", "<call>");
    debugger.ok("break");
    debugger.stops("continue", "breakpoint", "<call>");
    assert_eq!(debugger.print("left"), "2");
}

#[test]
fn a_step_leaves_a_breakpoint_and_a_one_line_loop() {
    let mut debugger = Debugger::of(&["LDI R0, 1 ; <first>\nspin: JMP spin ; <spin>"]);
    debugger.ok("break <first>");
    debugger.stops("next", "step", "<spin>");
    debugger.stops("next", "step", "<spin>");
    assert_eq!(debugger.print("steps"), "2");
}

#[test]
fn a_condition_that_cannot_be_evaluated_stops() {
    let mut debugger = Debugger::of(&[COUNTER]);
    debugger.ok("break <call> if 6 / (left - 2) == 0");
    debugger.stops("continue", "breakpoint", "<call>");
    assert_eq!(debugger.print("left"), "2");
}

#[test]
fn a_log_point_formats_its_values() {
    let mut debugger = Debugger::of(&[COUNTER]);
    debugger.ok("log <store> \"{{r0}} if {r0:x}\\t{r2:a}\" hits 2 if r0 > 0");
    assert_eq!(
        debugger.exits("continue", 3)["log"],
        serde_json::json!(["{r0} if 0x2\t0x4004 <total>", "{r0} if 0x3\t0x4004 <total>"])
    );
}

#[test]
fn a_watchpoint_sees_any_overlap_and_no_neighbour() {
    let mut debugger = Debugger::of(&[COUNTER]);
    ["watch before", "watch pointer", "watch *(uint8_t *)(0x4004 + 3) hits 2"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    let stop = debugger.stops("continue", "watchpoint", "<spill>");
    debugger.assert_at(&stop["watchpoints"][0]["by"], "<store>");
    assert_eq!(
        (column(&stop["watchpoints"], "id"), debugger.print("total")),
        ("3".into(), "2".into())
    );
    debugger.refuses("watch 0x4004", "invalid_argument", "write *ADDRESS");
    debugger.refuses("rwatch r1", "invalid_argument", "only something in memory");
}

#[test]
fn a_register_or_formula_stops_when_it_changes() {
    let mut debugger = Debugger::of(&[COUNTER]);
    debugger.ok("watch r8 if r8 < 3");
    assert_eq!(
        column(&debugger.stops("continue", "watchpoint", "<test>")["watchpoints"], "new"),
        "2"
    );
    debugger.ok("unwatch");
    debugger.ok("watch total > 2");
    debugger.stops("continue", "watchpoint", "<spill>");
    assert_eq!(debugger.print("total"), "3");
}

#[test]
fn a_watch_on_a_local_ends_with_its_frame() {
    let mut debugger = Debugger::of(&[COUNTER]);
    debugger.ok("advance <body>");
    debugger.ok("watch amount");
    debugger.stops("continue", "watchpoint", "<epilogue>");
    assert!(
        debugger.exits("continue", 3)["notices"][0]
            .as_str()
            .unwrap()
            .contains("its frame has returned")
    );
    assert_eq!(debugger.column("watches", "watches", "id"), "");
}

#[test]
fn a_watch_expression_reports_each_change_and_follows_its_pointer() {
    let mut debugger = Debugger::of(&[COUNTER]);
    debugger.ok("display *pointer * 10");
    debugger.ok("display/x r8");
    debugger.ok("until <test>");
    assert_eq!(debugger.column("set pointer = &total", "changes", "new"), "10");
    assert_eq!(column(&debugger.exits("continue", 3)["changes"], "new"), "20 0x1 30 0x0");
}

#[test]
fn a_restart_keeps_breakpoints_and_global_watches_and_reads_the_source_again() {
    let mut debugger = Debugger::of(&[COUNTER]);
    ["advance <body>", "watch amount", "display total", "break <test>"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    debugger.folder.write("a.mvasm", "RTE");
    debugger.refuses("run", "load_failed", "unknown instruction");
    debugger.folder.write("a.mvasm", COUNTER.replace("LDI R9, 1", "LDI R9, 3"));
    assert_eq!(column(&debugger.stops("run", "breakpoint", "<test>")["changes"], "new"), "3");
    assert_eq!(debugger.column("breaks", "breakpoints", "kind"), "display break");
}

#[test]
fn each_fault_stops_at_its_instruction() {
    let cases = [
        ("DIV R0, R1, R2 ; <here>\nRET", "div_zero"),
        ("LDI R1, -1\nLD R0, [R1] ; <here>", "mem_fault"),
        ("again: CALL again ; <here>", "stack_overflow"),
        ("again: POP R1 ; <here>\nJMP again", "stack_underflow"),
    ];
    for (source, fault) in cases {
        let mut debugger = Debugger::of(&[source]);
        let stop = debugger.stops("continue", "fault", "<here>");
        assert_eq!(stop["fault"], fault);
        assert_eq!(stop["message"], hsx_debuggee::words::fault(fault));
        debugger.refuses("continue", "ended", "'run' starts again");
    }
    let mut debugger = Debugger::of(&["CALL f ; <call>\nf: LDI R0, 1\n.org 12"]);
    let stop = debugger.ok("continue");
    assert_eq!(
        (stop["fault"].as_str(), stop["address"].as_u64()),
        (Some("illegal_opcode"), Some(8))
    );
    let caller = debugger.ok("up");
    debugger.assert_at(&caller, "<call>");
}

#[test]
fn a_fault_can_be_mended_and_retried() {
    let mut debugger = Debugger::of(&["LDI R1, 8\nDIV R0, R1, R2\nRET"]);
    ["continue", "set r2 = 2", "set pc = pc"].iter().for_each(|line| _ = debugger.ok(line));
    debugger.exits("continue", 4);
}

#[test]
fn a_brk_is_shown_on_its_line_and_skips_nothing() {
    let source = "BRK 17 ; <brk>\nLDI R0, 6 ; <next>\nRET ; <last>";
    for (setup, command, reason, marker) in [
        ("ps", "next", "step", "<next>"),
        ("break <next>", "continue", "breakpoint", "<next>"),
        ("ps", "stepi", "step", "<last>"),
    ] {
        let mut debugger = Debugger::of(&[source]);
        assert_eq!(debugger.stops("continue", "brk", "<brk>")["code"], 17);
        debugger.ok(setup);
        debugger.stops(command, reason, marker);
        debugger.exits("continue", 6);
    }
}

#[test]
fn a_step_does_not_use_up_the_breakpoint_that_it_leaves() {
    let mut debugger = Debugger::of(&[COUNTER]);
    ["watch total", "tbreak <spill>", "continue", "delete 1-1"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    debugger.stops("next", "step", "<epilogue>");
    debugger.stops("continue", "breakpoint", "<spill>");
    assert_eq!(debugger.print("total"), "2");
}

#[test]
fn a_watch_that_depends_on_the_moment_is_deleted_and_never_moved() {
    let mut debugger = Debugger::of(&[COUNTER]);
    for line in ["advance <store>", "watch before if amount", "finish", "watch *r2"] {
        debugger.ok(line);
    }
    assert_eq!(debugger.column("watches", "watches", "expression"), "*r2");
    debugger.ok("restart");
    assert_eq!(debugger.column("watches", "watches", "expression"), "");
}

#[test]
fn reading_symbols_again_keeps_the_stop_and_the_watches() {
    let mut debugger = Debugger::of(&[COUNTER]);
    debugger.folder.succeeds(&["asm", "a.mvasm"]);
    for line in ["break <body>", "continue", "watch amount", "symbols a.sym"] {
        debugger.ok(line);
    }
    debugger.stops("continue", "watchpoint", "<epilogue>");
}

#[test]
fn a_line_that_is_included_twice_stops_twice() {
    let files =
        [("a.mvasm", ".include \"b.inc\"\n.include \"b.inc\"\nRET"), ("b.inc", "LDI R0, 1")];
    let mut debugger = Debugger::start(crate::harness::Folder::with(&files), &["a.mvasm"]);
    assert_eq!(debugger.column("break b.inc:1", "places", "address"), "0 4");
}

#[test]
fn a_watch_expression_sees_the_code_that_a_fault_leaves() {
    let mut debugger = Debugger::of(&["DIV R3, R1, R2 ; <fault>"]);
    debugger.ok("display/x r0");
    let changes = debugger.stops("continue", "fault", "<fault>")["changes"].take();
    assert_eq!(column(&changes, "new"), "0xffffff05");
    debugger.assert_at(&changes[0]["by"], "<fault>");
}
