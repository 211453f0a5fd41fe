//! `hsx asm`, `hsx link` and `hsx disasm`

use crate::harness::{Debugger, Folder, vector};

#[test]
fn one_step_and_separate_steps_give_the_recorded_image() {
    let (folder, expected) =
        (Folder::with(&[]), std::fs::read(vector("asm/link_main.hxe")).unwrap());
    let sources = ["asm/link_main.mvasm", "asm/link_lib.mvasm"].map(vector);
    folder.succeeds(&["asm", &sources[0], &sources[1], "-o", "link_main.hxe"]);
    assert_eq!(folder.read("link_main.hxe"), expected);

    std::fs::remove_file(folder.path("link_main.hxe")).unwrap();
    folder.succeeds(&["asm", "-c", &sources[0], "-o", "main.hxo"]);
    folder.succeeds(&["asm", "-c", &sources[1], "-o", "lib.hxo"]);
    folder.succeeds(&["link", "main.hxo", "lib.hxo", "-o", "link_main.hxe"]);
    assert_eq!(folder.read("link_main.hxe"), expected);

    let mut debugger = Debugger::start(folder, &["link_main.hxe"]);
    debugger.ok("break link_lib.mvasm:16");
    assert_eq!(debugger.ok("continue")["function"], "scale");
    assert!(debugger.column("list", "lines", "text").contains("SUB R2, R2, R3"));
}

#[test]
fn format_1_is_written_on_request_if_it_can_hold_the_program() {
    let folder = Folder::with(&[]);
    folder.succeeds(&["asm", "--format", "1", &vector("asm/call_ret.mvasm"), "-o", "a.hxe"]);
    assert_eq!(folder.read("a.hxe"), std::fs::read(vector("asm/call_ret.hxe")).unwrap());
    folder.fails(
        &["asm", "--format", "1", &vector("asm/meta_v2.mvasm"), "-o", "a.hxe"],
        "no room for .value",
    );
}

#[test]
fn a_failed_build_leaves_the_old_output_whole() {
    let folder = Folder::with(&[("a.mvasm", "RET")]);
    folder.succeeds(&["asm", "a.mvasm"]);
    let before = ["a.hxe", "a.sym"].map(|name| folder.read(name));
    for (source, complaint) in
        [("RET\nRTE", " --> a.mvasm:2:1"), (".import gone\nRET", "no object exports 'gone'")]
    {
        folder.write("a.mvasm", source);
        folder.fails(&["asm", "a.mvasm"], complaint);
        assert_eq!(["a.hxe", "a.sym"].map(|name| folder.read(name)), before);
    }
}

#[test]
fn an_output_that_would_destroy_something_is_refused() {
    let folder = Folder::with(&[("a.mvasm", "RET")]);
    folder.fails(&["asm", "a.mvasm", "-o", "./a.mvasm"], "would be overwritten");
    folder.fails(&["asm", "a.mvasm", "-o", "a.sym"], "cannot be a .sym file");
    folder.fails(
        &["asm", "a.mvasm", "-o", "nowhere/a.hxe"],
        "cannot write nowhere/a.hxe: no such file or folder",
    );
    assert_eq!(folder.read("a.mvasm"), b"RET");
}

#[test]
fn a_single_instance_loads_once() {
    let folder = Folder::with(&[("a.mvasm", "RET")]);
    folder.succeeds(&["asm", "a.mvasm", "--single-instance", "--app-name", "pump"]);
    folder
        .fails(&["run", "--executive", "a.hxe", "a.hxe"], "an app named 'pump' is already loaded");
}

#[test]
fn a_listing_has_repaired_labels_and_lines() {
    let listing = Folder::with(&[]).succeeds(&["disasm", &vector("c/c_sort.hxe")]);
    assert!(
        listing.contains("main:\n    PUSH R7                     ; 02c8  40070000"),
        "{listing}"
    );
    assert!(listing.contains("CALL sort") && listing.contains("c_sort.c:23"), "{listing}");
}

#[test]
fn files_that_this_version_wrote_still_link_and_debug() {
    let samples = crate::harness::repository().join("tests/samples");
    let [object, image] =
        ["logger.hxo", "logger.hxe"].map(|name| samples.join(name).to_string_lossy().into_owned());
    let folder = Folder::with(&[]);
    folder.succeeds(&["link", &object, "-o", "logger.hxe"]);
    assert_eq!(folder.read("logger.hxe"), std::fs::read(&image).unwrap());

    for program in [object, image] {
        let mut debugger = Debugger::start(Folder::with(&[]), &[&program]);
        debugger.ok("send app:readings --hex 07000000");
        debugger.ok("break print.inc:11");
        assert_eq!(debugger.ok("continue")["function"], "print_number");
        assert_eq!(
            ["total", "length", "*first"].map(|name| debugger.print(name)),
            ["7", "1", "10 '\\n'"]
        );
        assert_eq!(debugger.column("commands", "commands", "handler"), "reset");
    }
}

#[test]
fn a_compilers_debug_information_is_used_and_never_overwritten() {
    let debug = r#"{"version": 1, "functions": [{"function": "main", "mvasm_start_ordinal": 0, "mvasm_end_ordinal": 1}],
        "line_map": [{"mvasm_ordinal": 1, "source_kind": "source", "source_file": "a.c", "source_line": 2}]}"#;
    let folder = Folder::with(&[
        ("a.mvasm", "main: LDI32 R0, 7\nRET"),
        ("a.dbg", debug),
        ("a.c", "int main() {\nreturn 7; }"),
    ]);
    folder.succeeds(&["asm", "-c", "a.mvasm"]);
    assert_eq!(folder.read("a.dbg"), debug.as_bytes());
    for program in ["a.mvasm", "a.hxo"] {
        assert!(
            folder
                .succeeds(&["dbg", program, "-c", "break a.c:2", "-c", "continue"])
                .ends_with("2  return 7; }\n")
        );
    }
}

#[test]
fn a_source_that_was_edited_after_the_build_is_pointed_out() {
    let folder = Folder::with(&[("a.mvasm", "RET\n")]);
    folder.succeeds(&["asm", "a.mvasm"]);
    folder.write("a.mvasm", "\u{feff}RET\r\n");
    folder.succeeds(&["dbg", "a.hxe", "-c", "list"]);
    folder.write("a.mvasm", "\nRET");
    assert!(
        folder
            .hsx(&["dbg", "a.hxe", "-c", "list"])
            .stderr
            .starts_with("warning: a.mvasm has changed since a.hxe was built")
    );
}
