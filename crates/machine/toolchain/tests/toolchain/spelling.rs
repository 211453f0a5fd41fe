//! What the assembler accepts, and what it makes of it.

use hsx_image::isa::word_at;
use hsx_toolchain::Unit;

use crate::project::{Project, image, try_link};

#[test]
fn natural_spellings_mean_the_same_as_the_strict_ones() {
    let pairs = [
        ("LD R1, [R2]", "LD R1, [R2+0]"),
        ("LD R1, [R2-4]", "LD R1, [R2+-4]"),
        ("st [ r2 + 0x10 ] r1", "ST [R2+16], R1"),
        ("ST [R2 - 4], R1", "ST [R2+-4], R1"),
        ("a: b: JMP a", "a:\nb:\nJMP a"),
        ("LDI R1, -0x10", "LDI R1, -16"),
        ("LDI R1, ';' ; a comment", "LDI R1, 59"),
        ("JMP 0xFFC", "JMP -4"),
        ("\tsvc fn=3 mod=5", "SVC 0x503"),
        ("\u{feff}.TEXT\r\nRET\r\n", "RET"),
    ];
    for (natural, strict) in pairs {
        assert_eq!(image(natural), image(strict), "{natural}");
    }
}

#[test]
fn a_call_can_go_through_a_register() {
    let code = image("CALL R3\nCALL R3+4\nCALL [R15 - 8]").code;
    assert_eq!(
        [0, 4, 8].map(|pc| word_at(&code, pc).unwrap()),
        [0x2403_0000, 0x2403_0001, 0x240F_0FFE]
    );
}

#[test]
fn strings_keep_semicolons_and_give_one_byte_per_escape() {
    let data =
        image("RET\n.data\n.asciz \"a\\nb;\\x00\\\"æ\" ; comment\n.byte 'x', \"y,z\", -1").data;
    assert_eq!(data, b"a\nb;\0\"\xc3\xa6\0xy,z\xff");
}

#[test]
fn metadata_may_hold_semicolons_and_be_followed_by_a_comment() {
    let metadata = image(".cmd [{\"group\": 1, \"id\": \"0x10\", \"help\": \"a; b\", \"handler\": \"h\"}] ; why\nRET\nh: RET").metadata;
    let command = &metadata.commands[0];
    assert_eq!((command.oid, command.help.as_deref(), command.handler), (0x110, Some("a; b"), 4));
}

#[test]
fn an_export_may_follow_its_label() {
    let linked = try_link(&[".import late\nCALL late", "late: RET\n.export late"]).unwrap();
    assert_eq!(word_at(&linked.image.code, 0), Some(0x2400_0001));
}

#[test]
fn an_own_label_wins_over_anothers_export() {
    let linked = try_link(&["RET\nsame: JMP same", ".export same\nsame: RET"]).unwrap();
    assert_eq!(word_at(&linked.image.code, 4), Some(0x2100_0004));
}

#[test]
fn data_is_joined_without_padding() {
    assert_eq!(
        try_link(&["RET\n.data\n.byte 1", ".data\n.align 4\n.byte 2"]).unwrap().image.data,
        [1, 2]
    );
}

#[test]
fn the_entry_is_start_then_an_entry_label_then_an_address() {
    let entry = |sources: &[&str]| try_link(sources).unwrap().image.entry;
    assert_eq!(entry(&[".entry a\nRET\na: RET", ".export _start\n_start: RET"]), 8);
    assert_eq!(entry(&[".entry 4\nRET\nRET", ".entry b\nb: RET"]), 8);
    assert_eq!(entry(&["RET\n.entry\nRET"]), 4);
}

#[test]
fn includes_are_relative_to_their_file_in_any_spelling() {
    let project = Project::new(&[
        ("mitt prosjekt/main.mvasm", ".include \"lib\\Første.inc\"\nRET"),
        ("mitt prosjekt/lib/første.inc", ".include 'next.inc'"),
        ("mitt prosjekt/lib/next.inc", "LDI R0, 1"),
    ]);
    let linked = project.build("mitt prosjekt/main.mvasm", "mitt prosjekt/prøve.hxe").unwrap();
    assert_eq!(
        (linked.image.code, linked.image.app_name),
        (image("LDI R0, 1\nRET").code, "pr_ve".to_owned())
    );
}

#[test]
fn an_object_carries_its_metadata_through_a_file() {
    let source =
        std::fs::read_to_string(crate::project::vectors().join("asm/meta_v2.mvasm")).unwrap();
    let project =
        Project::new(&[("a.mvasm", &source.replace(".include \"show.inc\"", "show: RET"))]);
    Unit::load(&project.path("a.mvasm")).unwrap().write(&project.path("a.hxo")).unwrap();
    assert_eq!(
        project.build("a.hxo", "a.hxe").unwrap().bytes,
        project.build("a.mvasm", "a.hxe").unwrap().bytes
    );
}

#[test]
fn declarations_take_the_python_tools_other_spellings() {
    let usual = r#".value {"group": 1, "id": 2, "auth": 3, "group_name": "g", "unit": "V", "flags": "RO", "persist_key": 1}"#;
    let other = r#".value {"groupId": 1, "valueId": 2.0, "authLevel": "factory", "groupName": "g", "unitName": "V", "flags": "READ_ONLY", "persist": true, "rate_ms": 5}"#;
    assert_eq!(image(&format!("{other}\nRET")), image(&format!("{usual}\nRET")));
    let linked = try_link(&[
        ".cmd {\"group\": 1, \"commandId\": 1, \"handler\": \"h\"}\nRET",
        ".export h\nh: RET",
    ]);
    assert_eq!(linked.unwrap().image.metadata.commands[0].handler, 4);
}
