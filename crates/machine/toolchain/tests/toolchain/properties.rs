//! Random programs and random text.

use hsx_image::isa::{Form, Instruction, Opcode, Reg};
use hsx_toolchain::listing;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::project::{image, try_link};

const WORDS: &[&str] = &[
    "LDI",
    "LDI32",
    "LD",
    "ST",
    "CALL",
    "JMP",
    "SVC",
    "RET",
    "R1",
    "r15",
    "[",
    "]",
    "+",
    "-",
    ",",
    " ",
    " ",
    "\t",
    "\n",
    "\n",
    "a",
    "a:",
    "b:",
    "0x",
    "7",
    "99999999999999999999",
    "'",
    "\"",
    "\\",
    "æ",
    "\u{a0}",
    ";",
    ";@local",
    ";@type",
    ";@func",
    "reg",
    ".data",
    ".text",
    ".byte",
    ".word",
    ".ascii",
    ".zero",
    ".org",
    ".align",
    ".entry",
    ".export",
    ".extern",
    ".value",
    ".cmd",
    "{",
    "}",
    "lo16(",
    ")",
    "MOD=",
    ":",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn an_instruction_assembles_from_its_own_text(
        opcode in select(Opcode::ALL),
        [rd, rs1, rs2] in [select(&Reg::ALL[..]), select(&Reg::ALL[..]), select(&Reg::ALL[..])],
        field in 0..0x1000u16,
        literal: u32,
    ) {
        let text = Instruction { opcode, rd, rs1, rs2, field, literal }.to_string();
        let assembled = Instruction::fetch(&image(&text).code, 0).unwrap();
        prop_assert_eq!(assembled.to_string(), text);
        if matches!(opcode.form(), Form::Load | Form::Immediate | Form::Jump | Form::Call) {
            prop_assert_eq!(assembled.field, field);
        }
    }

    #[test]
    fn any_text_gives_an_image_or_an_error_that_names_the_file(words in prop::collection::vec(select(WORDS), 0..12)) {
        match try_link(&[&format!("RET\n{}", words.concat())]) {
            Ok(linked) => prop_assert_eq!(image(&listing(&linked.image, Some(&linked.symbols))).code, linked.image.code),
            Err(error) => prop_assert!(error.contains("0.mvasm"), "{}", error),
        }
    }
}
