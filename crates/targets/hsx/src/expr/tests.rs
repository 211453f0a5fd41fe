use hsx_protocol::Format;
use hsx_runtime::{Config, Executive, Unmonitored};
use hsx_toolchain::Program;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Scope, compile, show};
use crate::info::ProgramInfo;

const SOURCE: &str = "
main:
    LDI R1, -5      ;@local debt reg R1
    LDI32 R2, table
    LDI32 R3, 0x3E00 ;@local level reg R3 half
    LDI32 R4, name  ;@local text reg R4 char *
    BRK
    RET
.data
table: .word 10, 20, 30
name: .asciz \"hi\\n\"
gain: .half 0xC100  ;@type half
sp: .byte 200
big: .zero 100
";

struct Stopped {
    executive: Executive,
    info: ProgramInfo,
}

impl Stopped {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.mvasm"), SOURCE).unwrap();
        let mut program = Program::load(&folder.path().join("a.mvasm")).unwrap();
        let mut executive = Executive::new(Config::default());
        crate::run::load(&mut executive, &mut program, None).unwrap();
        executive.run(100, &mut Unmonitored);
        Self { executive, info: ProgramInfo::new(program, Vec::new()) }
    }

    fn print(&self, source: &str, format: Format) -> Result<String, String> {
        let task = &self.executive.tasks()[0];
        let expr = compile(source, &self.info, Scope::At(task.cpu.pc))
            .map_err(|error| error.message)?
            .expr;
        let value = expr.clone().into_node().evaluate(task.into());
        value
            .and_then(|value| show(value, &expr.ty, format, &task.memory, &self.info))
            .map_err(|why| why.to_string())
    }
}

#[test]
fn expressions_have_their_c_values() {
    let cases = [
        ("1 + 2 * 3 - 8 / 3 % 2", "7"),
        ("1 << 4 | 3 & 6 ^ 1", "19"),
        ("-7 / 2", "-3"),
        ("(u64)-1 / 2 > (u64)-1 >> 2", "1"),
        ("-2147483648 < 0", "1"),
        ("debt < 0 && !(debt < 0u)", "1"),
        ("r1 == 0xFFFFFFFB", "1"),
        ("R1 >> 1", "-3"),
        ("(unsigned)$r1 >> 28", "15"),
        ("(unsigned char)debt + (short)0x18000", "-32517"),
        ("0x7FFFFFFF + 1", "-2147483648"),
        ("0x100000000 + 1", "4294967297"),
        ("0 && 1 / 0 || 2", "1"),
        ("debt > 0 ? 1 : 2.5", "2.5"),
        ("1.5e-1 * 2", "0.3"),
        ("table", "{10, 20, 30}"),
        ("table[1] + *(table + 2) + *r2", "60"),
        ("r2[2] + [r2 + 4] + *0x4000", "60"),
        ("&table[2] - table", "2"),
        ("&table[1]", "0x4004"),
        ("table[1]@2", "{20, 30}"),
        ("*(uint8_t *)r2@5", "{10, 0, 0, 0, 20}"),
        ("sizeof table + sizeof(long long)", "20"),
        ("name", "\"hi\\n\""),
        ("text", "0x400c \"hi\\n\""),
        ("text[1]", "105 'i'"),
        ("name[2] == '\\n'", "1"),
        ("gain * level", "-3.75"),
        ("(int)gain", "-2"),
        ("(half)0.1", "0.1"),
        ("sp", "200"),
        ("$sp + steps", "65537"),
        ("main + 4", "0x0004 <main+4>"),
    ];
    let stopped = Stopped::new();
    for (source, expected) in cases {
        assert_eq!(stopped.print(source, Format::Natural).as_deref(), Ok(expected), "{source}");
    }
    assert!(stopped.print("big", Format::Natural).unwrap().ends_with("0, 0, ...}"));
}

#[test]
fn formats_show_the_same_bits_differently() {
    let cases = [
        ("debt", 'x', "0xfffffffb"),
        ("debt", 'u', "4294967291"),
        ("sp", 'd', "-56"),
        ("5", 't', "0b101"),
        ("8", 'o', "0o10"),
        ("65", 'c', "65 'A'"),
        ("r3", 'f', "1.5"),
        ("gain", 'x', "0xc100"),
        ("r4", 's', "\"hi\\n\""),
        ("r2 + 4", 'a', "0x4004 <table+4>"),
        ("table", 'x', "{0xa, 0x14, 0x1e}"),
    ];
    let stopped = Stopped::new();
    for (source, letter, expected) in cases {
        assert_eq!(
            stopped.print(source, Format::from_letter(letter).unwrap()).as_deref(),
            Ok(expected),
            "{source}"
        );
    }
}

#[test]
fn mistakes_are_named_with_their_column() {
    let (long, deep) = ("1+".repeat(600), "(".repeat(100));
    let members = format!("table{}", format!("->a{}", ".a".repeat(60)).repeat(10));
    let cases = [
        ("tabel", "nothing is named 'tabel' here; did you mean 'table'?"),
        ("main(1, 2)", "functions cannot be called"),
        ("1 + (2", "column 7: expected ')'"),
        ("1 2", "column 3: expected an operator, found '2'"),
        ("debt = 1", "column 6: '=' is not allowed here"),
        ("12abc", "'12abc' is not a number"),
        ("&r1", "column 1: it is not in memory"),
        ("gain % 2", "column 6: this operator takes integers"),
        ("*main", "does not point into data memory"),
        ("table[0]@99999", "fits in memory"),
        ("1 / (debt + 5)", "division by zero"),
        ("*0x10000", "beyond the 64 KiB"),
        ("*0xFFFE", "crosses the end of memory"),
        ("", "expected a value"),
        (&long, "512 tokens at most"),
        (&members, "512 tokens at most"),
        (&deep, "nest 64 deep at most"),
    ];
    let stopped = Stopped::new();
    for (source, expected) in cases {
        let error = stopped.print(source, Format::Natural).unwrap_err();
        assert!(error.contains(expected), "{source}: {error}");
    }
}

/// Fully parenthesised integer arithmetic, with the value that Rust gives it.
fn arithmetic() -> impl Strategy<Value = (String, i32)> {
    let leaf =
        prop_oneof![-9..9i32, any::<i32>()].prop_map(|n| (format!("(int){:#x}", n as u32), n));
    leaf.prop_recursive(4, 24, 2, |inner| {
        (inner.clone(), 0..10usize, inner).prop_map(|((left, a), choice, (right, b))| {
            let operations = [
                ("+", a.wrapping_add(b)),
                ("-", a.wrapping_sub(b)),
                ("*", a.wrapping_mul(b)),
                if b == 0 { ("&", 0) } else { ("/", a.wrapping_div(b)) },
                if b == 0 { ("|", a) } else { ("%", a.wrapping_rem(b)) },
                ("^", a ^ b),
                ("<<", a.wrapping_shl(b as u32)),
                (">>", a.wrapping_shr(b as u32)),
                ("<=", (a <= b).into()),
                ("&&", (a != 0 && b != 0).into()),
            ];
            (format!("({left} {} {right})", operations[choice].0), operations[choice].1)
        })
    })
}

const WORDS: &[&str] = &[
    "(", ")", "[", "]", "*", "&", "-", "+", "/", "<<", "@", "?", ":", "!", "~", "'", "\\", "æ",
    " ", "0", "3", "1.5", "1e", "0xFFFF", "r2", "table", "big", "gain", "text", "main", "(char *)",
    "(half)", "(u64)", "int", "sizeof",
];

#[test]
fn random_expressions_agree_with_rust_and_random_text_gives_an_answer() {
    let stopped = Stopped::new();
    let config = ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let formats = select(
        "xdutcfsa"
            .chars()
            .filter_map(Format::from_letter)
            .chain([Format::Natural])
            .collect::<Vec<_>>(),
    );
    proptest!(config, |((source, value) in arithmetic(), words in prop::collection::vec(select(WORDS), 0..7), format in formats)| {
        prop_assert_eq!(stopped.print(&source, Format::Natural), Ok(value.to_string()));
        let (Ok(answer) | Err(answer)) = stopped.print(&words.concat(), format);
        prop_assert!(!answer.is_empty());
    });
}
