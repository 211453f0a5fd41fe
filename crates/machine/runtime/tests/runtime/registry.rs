//! Values and commands.

use hsx_runtime::registry::Failure;
use hsx_runtime::{Answer, Input, Refusal, Stream, TaskState};

use crate::bench::{Bench, EXECUTIVE, STANDALONE, assemble};

const ONE: u16 = 0x3C00;
const TWO: u16 = 0x4000;
const SPEED: &str =
    r#".value {"group": 1, "id": 2, "name": "speed", "init": 1, "min": 0, "max": 2, "persist": 9}"#;

fn bits(bench: &Bench) -> u16 {
    bench.executive.registry().value(0x102).unwrap().bits
}

fn refusal(bench: &mut Bench, input: Input) -> String {
    bench.executive.apply(input).unwrap_err().to_string()
}

fn with_command(flags: &str, main: &str, handler: &str) -> String {
    format!(
        ".cmd {{\"group\": 1, \"id\": 1, \"flags\": \"{flags}\", \"handler\": \"handler\"}}
         {main} | RET\nhandler: {handler} | RET\n.data | count: .word 0 | box: .asciz \"app:r\""
    )
}

const COUNT: &str = "LDI32 R6, count | LD R0, [R6] | LDI R1, 21 | ADD R0, R0, R1 | ST [R6], R0";

#[test]
fn a_standalone_machine_has_no_registry() {
    for call in ["SVC 0x700", "SVC 0x702", "SVC 0x8FF"] {
        assert_eq!(Bench::ran(STANDALONE, &[&format!("{SPEED}\n{call} | RET")]).regs(0)[0], 1);
    }
}

#[test]
fn a_killed_image_loads_again_with_its_saved_value() {
    let source = format!("{SPEED}\nRET");
    let mut bench = Bench::ran(EXECUTIVE, &[&source]);
    assert!(matches!(
        bench.try_load(assemble(&source)),
        Err(Refusal::Declaration(_, Failure::Exists))
    ));
    bench.apply(Input::SetValue { oid: 0x102, bits: TWO });
    bench.apply(Input::Kill(1));
    assert_eq!((bench.load(&source), bits(&bench)), (2, TWO));
}

#[test]
fn only_the_host_is_held_to_the_range() {
    let mut bench = Bench::ran(
        EXECUTIVE,
        &[&format!("{SPEED}\nLDI R1, 0x102 | LDI32 R2, 0x5000 | SVC 0x703 | RET")],
    );
    assert_eq!(bits(&bench), 0x5000);
    assert_eq!(
        refusal(&mut bench, Input::SetValue { oid: 0x102, bits: 0x5001 }),
        "its range is 0..2"
    );
}

#[test]
fn a_private_value_is_closed_to_other_tasks() {
    let owner = ".value {\"group\": 1, \"id\": 2, \"auth\": \"ADMIN\", \"init\": 2}\nLDI R1, 0x102 | SVC 0x702 | RET";
    let bench =
        Bench::ran(EXECUTIVE, &[owner, "LDI R1, 0x102 | SVC 0x702 | MOV R8, R0 | SVC 0x703 | RET"]);
    assert_eq!([bench.regs(1)[0], bench.regs(2)[8], bench.regs(2)[0]], [TWO.into(), 2, 2]);
}

#[test]
fn a_change_sends_one_message_that_wakes_the_subscriber() {
    let subscriber = "LDI R1, 0x102 | LDI32 R2, box | SVC 0x705 | LDI R2, 0 | LDI R3, 64 | LDI R4, -1 | SVC 0x503 | RET
                      .data | box: .asciz \"app:v\"";
    let setter = format!(
        "{SPEED}\nLDI R0, 1 | SVC 0x600 | LDI R1, 0x102 | LDI32 R2, {TWO} | SVC 0x703 | RET"
    );
    let bench = Bench::ran(EXECUTIVE, &[&setter, subscriber]);
    assert_eq!(bench.regs(2)[1], 6);
    assert_eq!(
        [0, 2, 4].map(|at| bench.task(2).memory.load(at, 2).unwrap() as u16),
        [0x102, ONE, TWO]
    );
    assert!(bench.queued("app:v").is_empty());
}

#[test]
fn a_subscriber_without_room_is_dropped_and_its_handle_closed() {
    let source = format!(
        "{SPEED}\nLDI R1, 0x102 | LDI32 R2, box | SVC 0x705 | MOV R8, R1 | LDI R1, 0x102 {} | MOV R1, R8 | SVC 0x504 | RET
         .data | box: .asciz \"app:v\"",
        "| SVC 0x703".repeat(6)
    );
    let bench = Bench::ran(EXECUTIVE, &[&source]);
    assert_eq!((bench.queued("app:v").len(), bench.regs(1)[0]), (4, 2));
}

fn registering(chain: &str, rest: &str) -> Bench {
    let source = format!(
        "LDI R1, 1 | LDI R2, 2 | LDI R3, 2 | LDI32 R4, chain | SVC 0x700 | {rest} | RET\n.data | chain: {chain}"
    );
    Bench::ran(EXECUTIVE, &[&source])
}

#[test]
fn a_rate_limit_refuses_changes_until_it_has_passed() {
    let set = "LDI32 R2, 0x3C00 | SVC 0x703";
    let rest = format!("{set} | {set} | MOV R8, R0 | LDI R0, 10 | SVC 0x600 | {set}");
    let bench = registering(".byte 3, 0 | .half 0xFFFF | .ascii \"degC\" | .half 0, 10", &rest);
    assert_eq!((bench.regs(1)[8], bench.regs(1)[0]), (6, 0));
    assert_eq!(bench.executive.registry().values()[0].declared.unit.as_deref(), Some("degC"));
}

#[test]
fn a_save_that_is_still_being_debounced_survives_a_kill() {
    let mut bench =
        registering(".byte 5, 0 | .half 0xFFFF, 9, 500", "LDI32 R2, 0x4000 | SVC 0x703");
    bench.apply(Input::Kill(1));
    bench.load(&format!("{SPEED}\nRET"));
    assert_eq!(bits(&bench), TWO);
}

#[test]
fn a_broken_descriptor_chain_is_invalid() {
    for chain in
        [".byte 2, 0 | .half chain, 0", ".byte 9, 0 | .half 0xFFFF", ".byte 2, 0 | .half 0xFFFD, 0"]
    {
        assert_eq!(registering(chain, "").regs(1)[0], 4, "{chain}");
    }
}

#[test]
fn the_registry_holds_256_values() {
    let source =
        "LDI R9, 1 | again: LDI R3, 8 | LSR R1, R8, R3 | MOV R2, R8 | SVC 0x700 | ADD R8, R8, R9
                  OR R0, R0, R0 | JZ again | RET";
    let bench = Bench::ran(EXECUTIVE, &[source]);
    assert_eq!((bench.regs(1)[0], bench.executive.registry().values().len()), (3, 256));
}

#[test]
fn a_call_runs_the_handler_and_keeps_the_callers_registers() {
    let main = "LDI R6, 5 | LDI R1, 0x101 | SVC 0x802 | LDI R1, 0x101 | CMP R6, R6 | SVC 0x802";
    let bench =
        Bench::ran(EXECUTIVE, &[&with_command("", main, COUNT), "LDI R1, 0x101 | SVC 0x802 | RET"]);
    let cpu = &bench.task(1).cpu;
    assert_eq!(
        (cpu.regs.0[0], cpu.regs.0[1], cpu.regs.0[6], cpu.flags, cpu.sp),
        (0, 42, 5, 3, 0xFFFC)
    );
    assert_eq!(bench.regs(2)[0], 2);
}

#[test]
fn an_asynchronous_call_posts_its_result() {
    let main = "LDI R1, 0x101 | LDI32 R3, box | SVC 0x803";
    let bench = Bench::ran(EXECUTIVE, &[&with_command("ASYNC", main, COUNT)]);
    assert_eq!(bench.regs(1)[..2], [0, 4]);
    assert_eq!(bench.queued("app:r"), [[1, 1, 0, 0, 21, 0, 0, 0]]);
}

#[test]
fn the_hosts_call_leaves_only_its_effects() {
    let handler =
        format!("LDI32 R1, box | LDI R2, 3 | SVC 0x101 | LDI R0, 9 | SVC 0x600 | {COUNT}");
    let mut bench = Bench::new(EXECUTIVE);
    bench.load(&with_command("", "LDI R0, 50 | SVC 0x600", &handler));
    bench.run_until_idle();
    let before = bench.task(1).clone();
    assert_eq!(
        [(); 2].map(|()| bench.apply(Input::CallCommand(0x101))),
        [21, 42].map(|r| Answer::Called(Some(r)))
    );
    assert_eq!((&bench.task(1).cpu, &bench.task(1).state), (&before.cpu, &before.state));
    bench.settle();
    assert_eq!(bench.output(1, Stream::Console), "appapp");
}

#[test]
fn a_handler_can_wake_its_own_task() {
    let main = "LDI32 R1, box | SVC 0x500 | LDI R3, 64 | LDI R4, -1 | SVC 0x503";
    let mut bench = Bench::ran(
        EXECUTIVE,
        &[&with_command("", main, "LDI R1, 4 | LDI32 R2, box | LDI R3, 3 | SVC 0x502")],
    );
    bench.apply(Input::CallCommand(0x101));
    assert_eq!(
        (&bench.task(1).state, bench.task(1).memory.string(0)),
        (&TaskState::Ready, &b"app"[..])
    );
}

#[test]
fn a_handler_that_spins_faults_or_needs_a_pin_fails_the_hosts_call() {
    let cases = [
        ("", "JMP handler", "had not returned after 1000000 instructions"),
        ("", "SVC 0\nJMP handler", "after 10000 services"),
        ("", "LDI R2, 2000\nSVC 0x101\nJMP handler", "after 1048576 bytes of output"),
        ("", "DIV R0, R0, R9", "faulted with division by zero at 0x0008"),
        ("PIN", "", "protected by a PIN"),
    ];
    for (flags, handler, failure) in cases {
        let mut bench = Bench::ran(EXECUTIVE, &[&with_command(flags, "LDI R0, 7", handler)]);
        assert!(refusal(&mut bench, Input::CallCommand(0x101)).contains(failure), "{failure}");
        assert_eq!(bench.task(1).exit_code(), Some(7));
    }
}
