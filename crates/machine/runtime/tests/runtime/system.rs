//! Instructions at their edges, faults, sleep, files and the memory layout.

use hsx_runtime::cpu::{Fault, flag};
use hsx_runtime::{Ending, Halt, Input, Refusal, Register, Stream, TaskState};

use crate::bench::{Bench, EXECUTIVE, STANDALONE, assemble};

fn result(source: &str) -> u32 {
    Bench::ran(STANDALONE, &[source]).regs(0)[0]
}

fn binary(mnemonic: &str, a: u32, b: u32) -> u32 {
    result(&format!("LDI32 R1, {a} | LDI32 R2, {b} | {mnemonic} R0, R1, R2 | RET"))
}

#[test]
fn memory_holds_the_data_and_nothing_else() {
    let bench = Bench::ran(STANDALONE, &["RET | .data | .byte 7"]);
    let memory = bench.task(0).memory.read(0, usize::MAX);
    assert_eq!(
        memory.iter().enumerate().filter(|(_, byte)| **byte != 0).collect::<Vec<_>>(),
        [(0x4000, &7)]
    );
}

#[test]
fn half_division_by_zero_follows_ieee() {
    assert_eq!([0x3C00, 0xBC00, 0].map(|a| binary("FDIV", a, 0)), [0x7C00, 0xFC00, 0x7E00]);
}

#[test]
fn conversion_to_integer_saturates_and_libm_takes_anything() {
    let after = |operation: &str, a: u32| result(&format!("LDI32 R1, {a} | {operation} | RET"));
    assert_eq!(
        [0x7C00, 0xFC00, 0x7E00].map(|a| after("F2I R0, R1", a)),
        [0x7FFF_FFFF, 0x8000_0000, 0]
    );
    assert_eq!(
        [after("SVC 0xE00", 0x7C00), after("SVC 0xE02", 0x7BFF), after("SVC 0xE03", 1)],
        [0x7E00, 0x7C00, 0]
    );
}

#[test]
fn a_subnormal_can_round_up_to_the_smallest_normal() {
    assert_eq!(binary("FMUL", 0x07FF, 0x3800), 0x0400);
}

#[test]
fn carry_counts_towards_signed_overflow() {
    let overflows = |setup: &str, operation: &str| {
        let source = format!("LDI32 R2, 0x7FFFFFFF | {setup} | {operation} | RET");
        Bench::ran(STANDALONE, &[&source]).task(0).cpu.flags & flag::OVERFLOW != 0
    };
    assert!(overflows("CMP R0, R0", "ADC R3, R1, R2"));
    assert!(!overflows("LDI R1, -1 | CMP R0, R0", "ADC R3, R1, R2"));
    assert!(overflows("LDI R1, -1", "SBC R3, R1, R2"));
    assert!(!overflows("LDI R1, 0", "SBC R3, R1, R2"));
}

#[test]
fn a_sleep_ends_on_time_in_both_modes() {
    for config in [STANDALONE, EXECUTIVE] {
        let mut bench = Bench::new(config);
        let pid = bench.load("LDI R0, 5 | SVC 0x600 | LDI R0, 1 | RET");
        bench.apply(Input::Clock(1000));
        bench.run_until_idle();
        bench.apply(Input::Clock(5999));
        assert_eq!(bench.task(pid).state, TaskState::Sleeping { until: 6000 });
        bench.apply(Input::Clock(6000));
        bench.run_until_idle();
        assert_eq!(bench.task(pid).exit_code(), Some(1));
    }
}

#[test]
fn each_ending_is_told_apart_and_stops_only_its_task() {
    let faulted = |fault, at| Ending::Faulted { fault, at };
    let endings = [
        ("LDI R1, 1 | DIV R0, R1, R2", faulted(Fault::DivisionByZero, 4)),
        ("LDI R1, -1 | LD R0, [R1]", faulted(Fault::Memory, 4)),
        ("again: PUSH R0 | JMP again", faulted(Fault::StackOverflow, 0)),
        ("again: POP R0 | JMP again", faulted(Fault::StackUnderflow, 0)),
        ("LDI R0, 1 | .org 8", faulted(Fault::IllegalOpcode, 4)),
        ("LDI R0, 1", faulted(Fault::PcOutOfRange, 4)),
        ("LDI R0, 9 | SVC 0x100", Ending::Exited),
    ];
    for (source, ending) in endings {
        let bench = Bench::ran(EXECUTIVE, &[source, "LDI R0, 1 | SVC 0x600 | LDI R0, 3 | RET"]);
        assert_eq!(bench.task(1).state, TaskState::Ended(ending), "{source}");
        assert_eq!(bench.task(1).exit_code(), (ending == Ending::Exited).then_some(9));
        assert_eq!(bench.task(2).exit_code(), Some(3));
    }
}

#[test]
fn a_brk_names_its_task_and_can_be_resumed() {
    let mut bench = Bench::new(EXECUTIVE);
    let pid = bench.load("LDI R0, 1 | BRK 17 | LDI R0, 2 | RET");
    assert_eq!(bench.run_until_idle(), Halt::Break { pid, at: 4, code: 17 });
    bench.run_until_idle();
    assert_eq!(bench.task(pid).exit_code(), Some(2));
}

#[test]
fn setting_the_pc_revives_a_faulted_task() {
    let mut bench = Bench::ran(STANDALONE, &["DIV R0, R1, R2 | LDI R0, 4 | RET"]);
    bench.apply(Input::WriteRegister { pid: 0, register: Register::Pc, value: 4 });
    bench.settle();
    assert_eq!(bench.task(0).exit_code(), Some(4));
}

#[test]
fn discarded_return_addresses_count_as_depth_without_filling_memory() {
    let bench = Bench::ran(
        STANDALONE,
        &[
            "LDI32 R1, 100000 | LDI R2, 1 | again: CALL 1 | POP R3 | SUB R1, R1, R2 | JNZ again | SVC 0x100",
        ],
    );
    let calls = &bench.task(0).cpu.calls;
    assert_eq!(calls.depth(), 100_000);
    assert!(calls.records().len() <= 0x8000);
}

#[test]
fn any_number_of_tasks_keep_their_data_clear_of_their_stacks() {
    let source = "LDI R1, 1024 | LDI R2, 1 | fill: PUSH R2 | SUB R1, R1, R2 | JNZ fill
                  LDI32 R1, kept | LD R0, [R1] | SVC 0x100 | .data | kept: .word 77";
    let bench = Bench::ran(EXECUTIVE, &[source; 80]);
    assert!(bench.executive.tasks().iter().all(|task| task.exit_code() == Some(77)));
    let tops = [1, 2, 11, 12, 13, 15].map(|pid| bench.task(pid).stack_top);
    assert_eq!(tops, [0xFFFC, 0xEFFC, 0x5FFC, 0xFFFC, 0x3FFC, 0xFFFC]);
}

#[test]
fn the_slot_freed_last_is_taken_first_and_pids_are_not_reused() {
    let mut bench = Bench::ran(EXECUTIVE, &["RET"; 3]);
    bench.apply(Input::Kill(1));
    bench.apply(Input::Kill(3));
    assert_eq!((bench.load("RET"), bench.task(4).stack_top), (4, 0xDFFC));
}

#[test]
fn instances_are_numbered_unless_the_image_forbids_them() {
    let mut bench = Bench::ran(EXECUTIVE, &["RET"; 3]);
    assert_eq!([1, 2, 3].map(|pid| bench.task(pid).name.clone()), ["app", "app_#0", "app_#1"]);
    let single = hsx_image::Image { single_instance: true, ..(*assemble("RET")).clone() };
    assert_eq!(bench.try_load(single.into()), Err(Refusal::AppExists("app".into())));
}

#[test]
fn standard_output_reaches_the_host_whatever_its_mailbox_does() {
    let source = format!(
        "LDI R1, 1 | LDI32 R2, text | LDI R3, 100 | SVC 0x402 | MOV R8, R0
         LDI R1, 2 | LDI R3, 2 | SVC 0x402 | RET | .data | text: .ascii \"{}\"",
        "x".repeat(100)
    );
    for (config, pid) in [(STANDALONE, 0), (EXECUTIVE, 1)] {
        let bench = Bench::ran(config, &[&source]);
        assert_eq!((bench.output(pid, Stream::Stdout).len(), bench.regs(pid)[8]), (100, 100));
        assert_eq!(bench.output(pid, Stream::Stderr), "xx");
    }
}

#[test]
fn the_file_table_starts_empty_and_a_deleted_file_is_unknown() {
    let bench = Bench::ran(
        STANDALONE,
        &["LDI R2, 0 | LDI R3, 99 | SVC 0x40A | MOV R8, R0
           LDI32 R1, b | SVC 0x400 | LDI32 R1, a | SVC 0x400 | MOV R6, R0
           LDI R2, 16 | SVC 0x40A | MOV R9, R0
           MOV R1, R6 | SVC 0x402 | LDI32 R1, a | SVC 0x400 | MOV R6, R0 | SVC 0x40B
           MOV R1, R6 | SVC 0x401 | MOV R10, R0 | SVC 0x402 | MOV R11, R0 | SVC 0x403 | RET
           .data | a: .asciz \"a\" | b: .asciz \"b/c\""],
    );
    assert_eq!((&bench.regs(0)[8..12], bench.regs(0)[0]), (&[0, 5, 0, 0][..], u32::MAX));
    assert_eq!(bench.task(0).memory.string(16), b"a\nb/c");
}

#[test]
fn a_service_stops_writing_at_the_end_of_memory() {
    let bench = Bench::ran(
        STANDALONE,
        &["LDI32 R1, a | SVC 0x400 | MOV R1, R0 | LDI32 R2, a | LDI R3, 6 | SVC 0x402
           LDI32 R1, a | SVC 0x400 | MOV R1, R0 | LDI R2, -2 | SVC 0x401 | RET | .data | a: .asciz \"abcdef\""],
    );
    assert_eq!(bench.regs(0)[0], 2);
    assert_eq!(
        (bench.task(0).memory.string(0xFFFE), bench.task(0).memory.string(0)),
        (&b"ab"[..], &b""[..])
    );
}

#[test]
fn files_cannot_outgrow_their_limit() {
    let source = "LDI32 R1, a | SVC 0x400 | MOV R1, R0 | LDI32 R3, 0x8000
                  more: SVC 0x402 | ADD R8, R8, R0 | CMP R0, R2 | JNZ more | MOV R0, R8 | RET | .data | a: .asciz \"a\"";
    assert_eq!(result(source), 16 << 20);
}
