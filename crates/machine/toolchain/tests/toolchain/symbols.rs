//! The `.sym` that a build writes, and the one that a load finds.

use hsx_image::symbols::{Location, SourceKind};
use hsx_toolchain::{LinkOptions, Program, Unit, link};

use crate::project::{Project, try_link, vectors};

const SOURCE: &str = "\
    LDI32 R1, table
    CALL sum
    RET
sum:
    PUSH R7         ;@compiler
    LDI R2, 0       ;@local total reg R2
loop: JNZ loop
    LDI R2, 1       ;@local flag reg R2 uint8_t
    RET
.data
table: .word 1, 2, 3
text: .asciz \"hi\"
.align 4
gain: .half 0x3C00  ;@type half
buffer: .zero 64
";

#[test]
fn assembly_gets_true_addresses_functions_and_typed_variables() {
    let file = try_link(&[SOURCE]).unwrap().symbols;
    let lines: Vec<_> =
        file.instructions.iter().map(|record| (record.pc, record.line.unwrap())).collect();
    assert_eq!(lines, [(0, 1), (8, 2), (12, 3), (16, 5), (20, 6), (24, 7), (28, 8), (32, 9)]);
    assert_eq!(file.instructions[3].source_kind, SourceKind::Compiler);

    let functions: Vec<_> =
        file.symbols.functions.iter().map(|f| (&*f.name, f.address, f.size)).collect();
    assert_eq!(functions, [("_start", 0, 16), ("sum", 16, 20)]);
    let variables: Vec<_> = file
        .symbols
        .variables
        .iter()
        .map(|v| (&*v.name, v.size, v.type_name.as_deref().unwrap()))
        .collect();
    assert_eq!(
        variables,
        [
            ("table", 12, "int[3]"),
            ("text", 3, "char[3]"),
            ("gain", 2, "half"),
            ("buffer", 64, "uint8_t[64]")
        ]
    );

    let locals: Vec<_> = file
        .symbols
        .locals
        .iter()
        .map(|l| (&*l.name, l.locations[0].start, l.locations[0].end))
        .collect();
    assert_eq!(locals, [("total", 24, 32), ("flag", 32, 32)]);
    assert_eq!(
        file.symbols.locals[0].locations[0].location,
        Some(Location::Register { name: "R2".into() })
    );
}

#[test]
fn a_mistaken_annotation_is_only_a_warning() {
    let unit = Unit::assemble("a.mvasm".as_ref(), b"RET ;@local x in R2").unwrap();
    assert!(unit.warnings[0].to_string().starts_with("expected 'reg' or 'stack'"));
}

#[test]
fn separate_steps_give_the_same_symbols_and_find_the_source() {
    let project = Project::new(&[("src/a.mvasm", SOURCE), ("obj/keep", ""), ("out/bin/keep", "")]);
    let direct = project.build("src/a.mvasm", "out/bin/a.hxe").unwrap().symbols;
    Unit::load(&project.path("src/a.mvasm")).unwrap().write(&project.path("obj/a.hxo")).unwrap();
    assert_eq!(project.build("obj/a.hxo", "out/bin/a.hxe").unwrap().symbols, direct);

    let mut program = Program::load(&project.path("out/bin/a")).unwrap();
    program.find_symbols();
    assert_eq!(program.symbols.as_ref(), Some(&direct));
    assert_eq!(
        direct.instructions[0].directory.as_deref().map(std::path::Path::new),
        Some("../../src".as_ref())
    );
    assert!(program.sources.find("a.mvasm", Some("../../src"), &[]).is_some());
}

#[test]
fn an_object_without_debug_information_still_gives_its_labels() {
    let units = ["asm/link_main.mvasm", "asm/link_lib.hxo"]
        .map(|name| Unit::load(&vectors().join(name)).unwrap());
    let file = link(&units, "app.hxe".as_ref(), &LinkOptions::default()).unwrap().symbols;
    assert_eq!(
        file.symbols.exports().collect::<Vec<_>>(),
        [(8, "_start"), (36, "scale"), (0x400C, "factor")]
    );
    assert_eq!(file.instructions.len(), 8);
}

#[test]
fn foreign_or_broken_symbols_are_a_warning() {
    let project = Project::new(&[("a.mvasm", "RET"), ("b.mvasm", "RET\nRET")]);
    project.build("a.mvasm", "a.hxe").unwrap();
    project.build("b.mvasm", "b.hxe").unwrap();
    let foreign = std::fs::read_to_string(project.path("b.sym")).unwrap();
    for (text, expected) in [
        (&*foreign, "belongs to another image"),
        (&foreign[..99], "is not a valid symbol file: EOF"),
    ] {
        std::fs::write(project.path("a.sym"), text).unwrap();
        let mut program = Program::load(&project.path("a.hxe")).unwrap();
        program.find_symbols();
        assert!(
            program.symbols.is_none() && program.warnings[0].to_string().contains(expected),
            "{:?}",
            program.warnings
        );
    }
}
