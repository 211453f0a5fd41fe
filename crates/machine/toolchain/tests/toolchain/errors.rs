//! What the assembler and linker refuse, and how they say it.

use crate::project::{Project, try_link};

#[test]
fn an_error_shows_the_file_the_line_and_the_place() {
    let expected = "\
unknown label 'lopo'; did you mean 'loop'?
 --> 0.mvasm:2:9
  |
2 |     JNZ lopo ; again
  |         ^^^^";
    assert_eq!(try_link(&["loop:\n    JNZ lopo ; again\n"]).unwrap_err(), expected);
}

#[test]
fn each_mistake_is_named_at_its_column() {
    let cases = [
        ("LID R1, 1", "1:1", "unknown instruction 'LID'; did you mean 'LDI'?"),
        (".wrod 1", "1:1", "unknown directive '.wrod'; did you mean '.word'?"),
        ("LDI R16, 1", "1:5", "expected a register from R0 to R15, found 'R16'"),
        ("LDI R1, 2048", "1:9", "2048 is outside -2048..2047; LDI32 takes any number"),
        ("LDI R1, R2", "1:9", "found the register R2"),
        ("LDI R1, 1.5", "1:9", "'1.5' is not an integer"),
        ("ADD R1, R2", "1:11", "expected a register"),
        ("MOV R1, R2, R3", "1:13", "expected the end of the line, found 'R3'"),
        ("RET 1", "1:5", "expected the end of the line"),
        ("SVC 1, 2", "1:8", "SVC MOD=1, FN=2"),
        ("BRK 256", "1:5", "outside 0..255"),
        ("LD R1, [R2+4", "1:13", "expected ']'"),
        ("LD R1, [R2-2049]", "1:12", "outside -2048..2047"),
        ("a: LDI32 R1, a+4", "1:15", "a label takes no arithmetic"),
        ("CALL R0", "1:6", "cannot go through R0"),
        ("CALL R1+2", "1:9", "multiple of 4"),
        ("r1: CALL r1", "1:10", "both a register and a label"),
        ("a:\na: RET", "2:1", "already defined"),
        (".word 1", "1:1", "put .data before it"),
        (".data\nRET", "2:1", "put .text before it"),
        (".data\n.ascii \"open", "2:8", "no closing quote"),
        (".data\n.zero 99999999999", "2:7", "outside 0..49152"),
        (".data\n.zero 49152\n.byte 1", "3:7", "exceeds the 48 KiB"),
        (".data\n.align 0", "2:8", "outside 1.."),
        (".org 0x7FFFFFFF", "1:6", "outside 0..65536"),
        (".org 0x10000\nRET", "2:1", "exceeds 64 KiB"),
        (".export gone\nRET", "1:9", "unknown label 'gone'"),
        (".value {\"group\": 1 \"id\": 2}", "1:20", "invalid JSON: expected `,` or `}`"),
        (".value {\"group\": 256, \"id\": 2}", "1:8", "'group' must be an integer from 0 to 255"),
        (".mailbox {\"target\": \"a\", \"mode\": \"FANOTU\"}", "1:10", "did you mean 'FANOUT'?"),
        (".cmd {\"group\": 1, \"id\": 2, \"handler\": \"h\"}\nRET", "1:6", "no object exports 'h'"),
        (
            ".value {\"group\": 1, \"id\": 2, \"unti\": \"V\"}",
            "1:8",
            "unknown key 'unti'; did you mean 'unit'?",
        ),
        ("JMP far\n.org 4096\nfar: RET", "1:5", "a jump reaches only the first 4 KiB"),
        ("CALL far\n.org 8192\nfar: RET", "1:6", "2048 words away"),
        ("LDI R1, far\n.org 2048\nfar: RET", "1:9", "load it with LDI32"),
        ("LD R1, [R0+far]\n.org 2048\nfar: RET", "1:12", "outside -2048..2047"),
        ("JMP a\n.data\na: .word 1", "1:5", "is data"),
    ];
    for (source, place, message) in cases {
        let error = try_link(&[source]).unwrap_err();
        assert!(
            error.contains(message) && error.contains(&format!("0.mvasm:{place}\n")),
            "{source}:\n{error}"
        );
    }
}

#[test]
fn linking_names_the_units_that_disagree() {
    let value = ".value {\"group\": 1, \"id\": 2}\nRET";
    let cases: [(&[&str], &str); 5] = [
        (
            &[".export a\na: RET", ".export a\na: RET"],
            "1.mvasm: 'a' is already exported by 0.mvasm",
        ),
        (
            &[".import prnt\nRET", ".export print\nprint: RET"],
            "0.mvasm: no object exports 'prnt'; did you mean 'print'?",
        ),
        (&[value, value], "value 1:2 is declared twice"),
        (&[".org 0x10000", "RET"], "1.mvasm: with it the code takes 65540 bytes"),
        (&["; nothing"], "0.mvasm: there are no instructions"),
    ];
    for (sources, expected) in cases {
        let error = try_link(sources).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn several_errors_are_reported_up_to_a_limit() {
    assert_eq!(
        try_link(&[&"NOP\n".repeat(500)]).unwrap_err().matches("unknown instruction").count(),
        20
    );
}

#[test]
fn an_excerpt_cannot_drive_the_terminal() {
    let error = try_link(&["\x1b[2J RET \u{9b}1m"]).unwrap_err();
    assert!(!error.contains(['\x1b', '\u{9b}']), "{error:?}");
}

#[test]
fn includes_cannot_loop_or_explode() {
    let mut files = vec![
        ("a.inc".to_owned(), ".include \"b.inc\"".to_owned()),
        ("b.inc".into(), ".include \"a.inc\"".into()),
    ];
    files.push(("lost.inc".into(), ".include \"nowhere.inc\"".into()));
    files.extend(
        (0..40).map(|n| (format!("{n}.inc"), format!(".include \"{}.inc\"\n", n + 1).repeat(2))),
    );
    files.push(("40.inc".into(), String::new()));
    let project =
        Project::new(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    let cases = [
        ("a.inc", "include cycle: a.inc -> b.inc -> a.inc"),
        ("0.inc", "more than 10000 includes"),
        ("lost.inc", "cannot find 'nowhere.inc'"),
    ];
    for (input, expected) in cases {
        let error = project.build(input, "out.hxe").unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_damaged_object_is_refused() {
    let relocation = r#""relocs": [{"type": "imm32", "index": 9, "symbol": "a"}], "local_symbols": {"a": {"section": "text", "offset": 0}}"#;
    let cases = [
        (
            "{\"version\": 1, \"code\": [1".to_owned(),
            "not a valid object file: EOF while parsing a list at line 1",
        ),
        ("{\"version\": 2, \"code\": []}".to_owned(), "version 2"),
        (format!("{{\"version\": 1, \"code\": [0], {relocation}}}"), "lies outside its section"),
    ];
    for (text, expected) in cases {
        let error = Project::new(&[("a.hxo", &text)]).build("a.hxo", "a.hxe").unwrap_err();
        assert!(error.contains(expected) && error.contains("a.hxo"), "{error}");
    }
}
