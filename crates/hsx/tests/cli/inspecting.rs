//! Frames, registers, memory, source and code.

use serde_json::json;

use crate::harness::Debugger;

const NESTED: &str = r#"
main:
    LDI R8, 11          ;@local kept reg R8
    LDI R1, 22          ;@local lost reg R1
    CALL outer          ; <call>
    ADD R0, R8, R1
    RET
outer:
    PUSH R8
    LDI32 R2, words
    CALL inner          ; <middle>
    POP R3
    RET
inner:
    LDI R1, -1
    BRK                 ; <brk>
    RET
.data
words: .word 1, -2, 0x3E00
text:  .asciz "a\x1b[2J"
gain:  .half 0          ;@type half
"#;

fn stopped() -> Debugger {
    let mut debugger = Debugger::of(&[NESTED]);
    debugger.ok("continue");
    debugger
}

#[test]
fn frameless_routines_have_exact_backtraces() {
    let mut debugger = stopped();
    let frames = debugger.ok("bt")["frames"].take();
    ["<brk>", "<middle>", "<call>"]
        .iter()
        .enumerate()
        .for_each(|(index, marker)| debugger.assert_at(&frames[index], marker));
    assert_eq!(debugger.ok("up 9")["index"], 2);
    debugger.refuses("up", "not_found", "outermost");
    debugger.refuses("frame 3", "not_found", "the outermost is 2");
    assert_eq!(debugger.print("sp"), "65532");
}

#[test]
fn a_callers_register_is_shown_only_if_no_callee_can_have_changed_it() {
    let mut debugger = stopped();
    debugger.ok("frame 2");
    assert_eq!(
        debugger.column("locals", "locals", "value"),
        "11 <a callee may have overwritten R1>"
    );
    assert_eq!(debugger.ok("regs r1")["registers"], json!({"r1": null}));
    debugger.refuses("set lost = 1", "bad_expression", "may have overwritten");
    debugger.ok("set kept += 100");
    debugger.exits("continue", 110);
}

#[test]
fn a_discarded_return_address_is_no_frame_and_a_far_jump_is_one_step() {
    let mut debugger = Debugger::of(&[
        "CALL 1\nPOP R1\nLDI32 R1, far\nCALL goto ; <jump>\nRET\ngoto: ST [R15], R1\nRET\nfar: SVC 0x100 ; <far>",
    ]);
    debugger.ok("advance <jump>");
    assert_eq!(debugger.ok("bt")["total"], 1);
    debugger.stops("next", "step", "<far>");
}

#[test]
fn a_deep_backtrace_comes_in_part() {
    let mut debugger = Debugger::of(&["again: CALL again"]);
    debugger.ok("continue");
    let trace = debugger.ok("bt");
    assert_eq!(
        (trace["frames"].as_array().unwrap().len(), trace["total"].as_u64()),
        (64, Some(1025))
    );
}

#[test]
fn registers_are_read_and_written() {
    let mut debugger = stopped();
    assert_eq!(debugger.ok("regs")["registers"]["r1"], u32::MAX);
    for line in ["regs R1 0x10", "set $r4 = 1.5", "set var sp = sp - 4", "print flags = 5"] {
        debugger.ok(line);
    }
    let registers = debugger.ok("info registers")["registers"].take();
    assert_eq!(
        ["r1", "r4", "sp", "r15", "flags"].map(|name| registers[name].as_u64().unwrap()),
        [16, 0x3E00, 65516, 65516, 5]
    );
    debugger.refuses("set sp = 0x20000", "invalid_argument", "64 KiB");
    debugger.refuses("regs r16", "not_found", "no register");
    debugger.refuses("set 1 = 2", "invalid_argument", "not a variable");
}

#[test]
fn memory_is_read_and_written() {
    let mut debugger = stopped();
    let examined = [
        ("x/3dw words", json!(["1", "-2", "15872"])),
        ("x/2xb r2 + 4", json!(["0xfe", "0xff"])),
        ("x/f &words[2]", json!(["1.5"])),
        ("x/s text", json!(["\"a\\x1b[2J\""])),
        ("x/9xw 0xFFF8", json!(["0x0000000c", "0x00000000"])),
    ];
    for (line, values) in examined {
        assert_eq!(debugger.ok(line)["values"], values, "{line}");
    }
    ["mem write words 0a 0b", "mem write text \"b\\0\"", "set words[1] = 'x'", "set gain = 0.1"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    assert_eq!(debugger.ok("mem words 5")["data"], "0a0b000078");
    assert_eq!(debugger.column("globals", "globals", "value"), "{2826, 120, 15872} \"b\" 0.1");
    assert_eq!(debugger.column("mem regions", "regions", "name"), "code data stack");

    debugger.refuses("mem write 0xFFFF 0102", "invalid_argument", "does not fit");
    assert_eq!(debugger.ok("mem 0xFFFF 99")["data"], "00");
    debugger.refuses("mem 0x10000", "invalid_argument", "beyond the 64 KiB");
    debugger.refuses("mem write 0 abc", "invalid_argument", "pairs of hex digits");
}

#[test]
fn source_is_listed_around_a_place_and_then_onwards() {
    let mut debugger = stopped();
    assert_eq!(debugger.column("list", "lines", "line"), "12 13 14 15 16 17 18 19 20 21");
    debugger.refuses("list", "invalid_argument", "ends at line 21");
    assert_eq!(debugger.column("list 2, 3", "lines", "line"), "2 3");
    assert!(debugger.column("list", "lines", "line").starts_with("4 5"));
    assert!(debugger.column("list outer", "lines", "line").starts_with("5 6"));
    assert!(debugger.column("list a.mvasm", "lines", "line").starts_with("1 2"));
}

#[test]
fn disassembly_names_what_it_touches() {
    let mut debugger = stopped();
    assert_eq!(
        debugger.column("disasm outer", "instructions", "note"),
        "null words inner null null"
    );
    assert_eq!(debugger.column("disasm 0 2", "instructions", "text"), "LDI R8, 11 LDI R1, 22");
    assert_eq!(debugger.column("x/1i pc", "instructions", "text"), "RET");
    // Going back from the PC never lands inside the LDI32.
    assert!(debugger.column("disasm", "instructions", "address").starts_with("24 32 36"));
}
