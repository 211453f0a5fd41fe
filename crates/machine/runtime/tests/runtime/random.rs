//! Random programs and inputs, for the property tests.

use std::sync::Arc;

use hsx_image::Image;
use hsx_image::isa::{Form, Instruction, Opcode, Reg};
use hsx_runtime::{Executive, Input, MailboxCall, Register};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::bench::{Bench, EXECUTIVE, assemble};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Few registers, so that instructions depend on each other.
fn register() -> impl Strategy<Value = Reg> {
    select(&[Reg::R0, Reg::R1, Reg::R2, Reg::R3, Reg::R7, Reg::R15][..])
}

fn instruction(opcodes: Vec<Opcode>) -> impl Strategy<Value = Instruction> {
    let edges = select(&[0, 1, 31, 32, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF, 0xFFFD, 0x3C00][..]);
    let fields =
        (register(), register(), register(), 0..0x1000u16, prop_oneof![edges, any::<u32>()]);
    (select(opcodes), fields).prop_map(|(opcode, (rd, rs1, rs2, field, literal))| Instruction {
        opcode,
        rd,
        rs1,
        rs2,
        field,
        literal,
    })
}

/// Single instructions, the sequences that the fast path fuses, and whatever `extra` offers.
fn piece(extra: &'static [&'static str]) -> impl Strategy<Value = Vec<Instruction>> {
    use Opcode::*;
    let rarely_faults = |opcode: &Opcode| !matches!(opcode, Svc | Brk | Div | Ret | Call | Jmp);
    let common = Opcode::ALL.iter().copied().filter(rarely_faults).collect();
    let branch = || instruction(vec![Jz, Jnz]);
    let less_than = (instruction(vec![Cmp]), instruction(vec![Adc]), branch()).prop_map(
        |(compare, add, branch)| vec![compare, Instruction { rs2: add.rs1, ..add }, branch],
    );
    let written = select(extra).prop_map(|source| {
        let code = &assemble(source).code;
        hsx_image::isa::boundaries(code, 0)
            .map(|pc| Instruction::fetch(code, pc).unwrap())
            .collect()
    });
    prop_oneof![
        30 => instruction(common).prop_map(|one| vec![one]),
        4 => instruction(vec![Div, Ret, Call, Call, Jmp, Ldi32]).prop_map(|one| vec![one]),
        3 => (instruction(vec![Cmp, Sub]), branch()).prop_map(|(a, b)| vec![a, b]),
        2 => less_than,
        2 => written,
    ]
}

/// Jumps and calls stay inside the program, but may land inside an LDI32 or between words.
pub fn image(extra: &'static [&'static str]) -> impl Strategy<Value = Arc<Image>> {
    prop::collection::vec(piece(extra), 1..40).prop_map(|pieces| {
        let mut program = pieces.concat();
        program.push(Instruction::new(Opcode::Jmp));
        let words = program.iter().map(|it| it.size() as u16 / 4).sum::<u16>();
        let mut code = Vec::new();
        for mut it in program {
            let target = it.field % words;
            match it.opcode.form() {
                Form::Jump => it.field = target * 4 + u16::from(it.field > 0xFF8),
                Form::Call if it.rd != Reg::R1 => {
                    (it.rs1, it.field) =
                        (Reg::R0, target.wrapping_sub(code.len() as u16 / 4) & 0xFFF);
                }
                Form::Load | Form::Store => it.field %= 16,
                _ => {}
            }
            code.extend(it.words().flat_map(u32::to_be_bytes));
        }
        Arc::new(Image { code, data: b"app:m\0".to_vec(), ..Image::default() })
    })
}

pub const NO_SERVICES: &[&str] = &["LDI R1, 5 | PUSH R1 | POP R2"];
const SERVICES: &[&str] = &[
    "LDI R0, 2 | SVC 0x600",
    "SVC 0x000",
    "LDI32 R1, 0x4000 | SVC 0x500",
    "LDI R1, 4 | LDI R2, 0 | LDI R3, 8 | SVC 0x502",
    "LDI R1, 4 | LDI R2, 4 | LDI R3, 8 | LDI R4, 3 | SVC 0x503",
    "LDI R1, 0 | LDI R2, 4 | SVC 0x101",
    "BRK",
];

/// Computes in memory and on the stack for long stretches, so that the others run ahead and are undone.
fn steady_worker() -> impl Strategy<Value = Arc<Image>> {
    (5..200u32, select(SERVICES)).prop_map(|(period, service)| {
        assemble(&format!(
            "LDI32 R1, name | SVC 0x500 | LDI R9, 1
             again: LDI R8, {period}
             work: CALL bump | SUB R8, R8, R9 | JNZ work | {service} | JMP again
             bump: PUSH R8 | LD R2, [R8+100] | ADD R2, R2, R8 | ST [R8+100], R2 | STB [R8+101], R9 | POP R3 | RET
             .data | name: .asciz \"app:m\""
        ))
    })
}

pub fn tasks() -> impl Strategy<Value = Vec<(Arc<Image>, u8, u32)>> {
    prop::collection::vec(
        (
            prop_oneof![1 => image(SERVICES), 2 => steady_worker()],
            select(&[10, 10, 10, 8][..]),
            select(&[1, 1, 1, 3, 70][..]),
        ),
        2..5,
    )
}

pub fn loaded(tasks: &[(Arc<Image>, u8, u32)]) -> Executive {
    let mut bench = Bench::new(EXECUTIVE);
    for (image, priority, quantum) in tasks.iter().cloned() {
        let pid = bench.try_load(image).unwrap();
        bench.apply(Input::Schedule { pid, priority, quantum });
    }
    bench.executive
}

pub fn input() -> impl Strategy<Value = Input> {
    prop_oneof![
        4 => (0..20_000u64).prop_map(Input::Clock),
        1 => (1..4u32, any::<bool>()).prop_map(|(pid, paused)| Input::SetPaused { pid, paused }),
        1 => prop::option::of(prop::collection::vec(1..4u32, 1..3)).prop_map(Input::RunOnly),
        1 => (1..4u32, 8..12u8, 1..9u32).prop_map(|(pid, priority, quantum)| Input::Schedule { pid, priority, quantum }),
        1 => (1..4u32, 0..16u32).prop_map(|(pid, value)| Input::WriteRegister { pid, register: Register::Flags, value }),
        1 => (1..4u32, 0..9u32).prop_map(|(pid, word)| Input::WriteRegister { pid, register: Register::Pc, value: word * 4 }),
        1 => (1..4u32, any::<[u8; 3]>()).prop_map(|(pid, bytes)| Input::WriteMemory { pid, address: 2, bytes: bytes.into() }),
        1 => Just(Input::Send { context: 1, target: "app:m".into(), payload: b"host".into() }),
        1 => (3..5u32).prop_map(Input::Kill),
        1 => (1..9u32).prop_map(|mailbox| Input::Mailbox(0, MailboxCall::Take { mailbox })),
        1 => (1..4u32, 3..6u16).prop_map(|(pid, handle)| Input::Mailbox(pid, MailboxCall::Close { handle })),
    ]
}
