//! Mailboxes between tasks, and the cases that the vectors leave out.

use hsx_runtime::mailbox::{Address, Profile};
use hsx_runtime::{Config, Input, Stream, TaskState};

use crate::bench::{Bench, EXECUTIVE, STANDALONE};

/// Opens `target` into R8, then goes on with `rest`.
fn opening(target: &str, rest: &str) -> String {
    format!(
        "LDI32 R1, name | SVC 0x500 | MOV R8, R1\n{rest}\nRET | .data | name: .asciz \"{target}\""
    )
}

const WAIT: &str = "MOV R1, R8 | LDI R2, 0 | LDI R3, 64 | LDI R4, -1 | LDI R5, 0 | SVC 0x503";
const POLL: &str = "MOV R1, R8 | LDI R2, 0 | LDI R3, 64 | LDI R4, 0 | LDI R5, 0 | SVC 0x503";
const SEND_NAME: &str =
    "MOV R1, R8 | LDI32 R2, name | LDI R3, 4 | LDI R4, 0 | LDI R5, 0 | SVC 0x502";
const TAP: &str = "MOV R1, R8 | LDI R2, 1 | SVC 0x505";

fn post(bench: &mut Bench, target: &str, payload: &str) -> bool {
    bench
        .executive
        .apply(Input::Send { context: 1, target: target.into(), payload: payload.into() })
        .is_ok()
}

#[test]
fn targets_name_a_namespace_and_an_owner() {
    let long = "app:0123456789012345678901234567_is_cut";
    let cases = [
        ("pid:", Some("pid:7")),
        ("pid:2", Some("pid:2")),
        ("log", Some("svc:log@7")),
        ("svc:log@2", Some("svc:log@2")),
        ("app:jobs", Some("app:jobs")),
        ("app:jobs@3", Some("app:jobs@3")),
        ("shared:news@x", Some("shared:news")),
        (long, Some(&long[..32])),
        ("", None),
        ("pid:x", None),
        ("app:jobs@x", None),
    ];
    for (target, expected) in cases {
        assert_eq!(
            Address::parse(target, 7).map(|address| address.to_string()).as_deref(),
            expected
        );
    }
    assert_eq!(Bench::ran(EXECUTIVE, &[&opening("pid:x", "")]).regs(1)[0], 0xFF);
}

#[test]
fn waiters_are_served_in_the_order_that_they_came() {
    let late = opening("app:m", &format!("MOV R0, R0 | MOV R0, R0 | MOV R0, R0 | {WAIT}"));
    let mut bench = Bench::ran(EXECUTIVE, &[&late, &opening("app:m", WAIT)]);
    post(&mut bench, "app:m", "first");
    assert!(matches!(bench.task(1).state, TaskState::Receiving(_)));
    assert_eq!(
        (bench.task(2).memory.string(0), &bench.regs(2)[..5]),
        (&b"first"[..], &[0, 5, 0, 0, 0][..])
    );
}

#[test]
fn a_message_beats_the_timeout_and_fills_the_info_block() {
    let mut bench = Bench::new(EXECUTIVE);
    bench.load(&opening("app:m", "MOV R1, R8 | LDI R3, 2 | LDI R4, 50 | LDI R5, 100 | SVC 0x503"));
    bench.run_until_idle();
    assert_eq!(bench.executive.next_deadline(), Some(50_000));
    bench.load(&opening(
        "app:m",
        "MOV R1, R8 | LDI32 R2, name | LDI R3, 4 | LDI R4, 4 | LDI R5, 9 | SVC 0x502",
    ));
    bench.run_until_idle();
    let info = [100, 104, 108, 112, 116].map(|at| bench.task(1).memory.load(at, 4).unwrap());
    assert_eq!((info, bench.task(1).memory.string(0)), ([0, 2, 4, 9, 2], &b"ap"[..]));
    assert_eq!(bench.executive.next_deadline(), None);
}

#[test]
fn a_fanout_send_wakes_every_waiter() {
    let reader = format!(
        ".mailbox {{\"target\": \"shared:n\", \"mode\": \"FANOUT\"}}\n{}",
        opening("shared:n", WAIT)
    );
    let mut bench = Bench::ran(EXECUTIVE, &[&reader, &reader]);
    post(&mut bench, "shared:n", "all");
    assert_eq!([1, 2].map(|pid| bench.task(pid).memory.string(0)), [b"all"; 2]);
    assert!(bench.queued("shared:n").is_empty());
}

#[test]
fn a_slow_reader_blocks_a_blocking_fanout_and_a_tap_does_not() {
    let declared = ".mailbox {\"target\": \"shared:n\", \"capacity\": 12, \"mode\": \"FANOUT|FANOUT_BLOCK\"}\n";
    let reader = opening("shared:n", &format!("again: {WAIT} | JMP again"));
    for (other, second_send_fits) in [("", false), (TAP, true)] {
        let mut bench =
            Bench::ran(EXECUTIVE, &[&(declared.to_owned() + &reader), &opening("shared:n", other)]);
        assert!(post(&mut bench, "shared:n", "1234"));
        assert_eq!(post(&mut bench, "shared:n", "5678"), second_send_fits);
    }
}

#[test]
fn a_full_tap_drops_its_oldest_and_says_so() {
    let tap = opening("app:m", &format!("{TAP} | LDI R0, 1 | SVC 0x600 | {POLL}"));
    let mut bench = Bench::new(EXECUTIVE);
    bench.load(&tap);
    bench.load(&opening("app:m", &format!("again: {WAIT} | JMP again")));
    for payload in ["a", "b", "c"] {
        bench.run_until_idle();
        post(&mut bench, "app:m", &payload.repeat(20));
    }
    bench.settle();
    assert_eq!((bench.task(1).memory.read(0, 1), bench.regs(1)[2]), (&b"b"[..], 8));
}

#[test]
fn binding_a_smaller_capacity_drops_the_oldest() {
    let mut bench = Bench::new(EXECUTIVE);
    bench.load(&opening("app:m", "LDI32 R1, name | LDI R2, 20 | LDI R3, 0 | SVC 0x501"));
    ["a", "b", "c"].iter().for_each(|payload| _ = post(&mut bench, "app:m", payload));
    bench.settle();
    assert_eq!(bench.queued("app:m"), [b"b", b"c"]);
}

#[test]
fn profiles_limit_handles_mailboxes_and_tap_copies() {
    let count = |call: &str| {
        format!(
            "LDI R9, 1 | LDI R2, 0 | again: LDI32 R1, name | {call} | CMP R0, R2 | JNZ full | ADD R8, R8, R9 | JMP again
             full: RET | .data | name: .asciz \"app:aa\""
        )
    };
    let rename =
        "LDI R3, 15 | AND R4, R8, R3 | ADD R4, R4, R9 | STB [R1+4], R4 | LDI R3, 4 | LSR R4, R8, R3
                  ADD R4, R4, R9 | STB [R1+5], R4 | LDI R3, 0 | SVC 0x501";
    for (mailbox_profile, handles, mailboxes) in
        [(Profile::DESKTOP, 64, 256), (Profile::EMBEDDED, 8, 16)]
    {
        let config = Config { mailbox_profile, ..EXECUTIVE };
        let made = |call| Bench::ran(config, &[&count(call)]).regs(1);
        assert_eq!((made("SVC 0x500")[0], made("SVC 0x500")[8] + 3), (5, handles));
        assert_eq!((made(rename)[0], made(rename)[8] + 4), (5, mailboxes));
    }

    let drain = format!(
        "{TAP} | LDI R0, 1 | SVC 0x600 | LDI R9, 1 | again: ADD R10, R10, R9 | {POLL} | OR R0, R0, R0 | JZ again"
    );
    let mut bench = Bench::new(Config { mailbox_profile: Profile::EMBEDDED, ..EXECUTIVE });
    bench.load(&format!(
        ".mailbox {{\"target\": \"app:m\", \"capacity\": 900}}\n{}",
        opening("app:m", &drain)
    ));
    bench.run_until_idle();
    (0..30).for_each(|_| assert!(post(&mut bench, "app:m", "x")));
    bench.settle();
    assert_eq!(bench.regs(1)[10] - 1, 20);
}

#[test]
fn many_tasks_leave_room_for_their_mailboxes() {
    let source = opening("app:m", "");
    let bench = Bench::ran(EXECUTIVE, &[source.as_str(); 100]);
    assert!(bench.executive.tasks().iter().all(|task| task.exit_code() == Some(0)));
}

#[test]
fn standalone_mailboxes_never_wait_and_have_fewer_statuses() {
    let status = |rest: &str| Bench::ran(STANDALONE, &[&opening("m", rest)]).regs(0)[0];
    assert_eq!(
        [status(WAIT), status(&format!("{SEND_NAME} | {WAIT}")), status("LDI R1, 9 | SVC 0x506")],
        [3, 0, 0xFF]
    );
}

#[test]
fn a_write_to_standard_output_wakes_its_reader() {
    let writer = "LDI R0, 1 | SVC 0x600 | LDI R1, 1 | LDI32 R2, text | LDI R3, 2 | SVC 0x402 | RET | .data | text: .ascii \"hi\"";
    let bench = Bench::ran(EXECUTIVE, &[writer, &opening("svc:stdio.out@1", WAIT)]);
    assert_eq!((bench.task(2).memory.string(0), bench.regs(2)[2]), (&b"hi"[..], 1));
}

#[test]
fn a_send_to_the_output_mailbox_is_output() {
    assert_eq!(
        Bench::ran(EXECUTIVE, &[&opening("svc:stdio.out", SEND_NAME)]).output(1, Stream::Stdout),
        "svc:"
    );
}

#[test]
fn a_kill_removes_owned_mailboxes_and_fails_their_waiters() {
    let mut bench =
        Bench::ran(EXECUTIVE, &[&opening("app:kept", SEND_NAME), &opening("pid:1", WAIT)]);
    bench.apply(Input::Kill(1));
    bench.settle();
    assert_eq!(bench.task(2).exit_code(), Some(2));
    assert!(bench.executive.mailboxes().iter().all(|mailbox| mailbox.address.owner != Some(1)));
    assert_eq!(bench.queued("app:kept"), [b"app:"]);
}

#[test]
fn switching_to_fanout_frees_what_its_readers_have_passed() {
    let source = opening(
        "app:m",
        &format!("{SEND_NAME} | LDI32 R1, name | LDI R2, 0 | LDI R3, 11 | SVC 0x501"),
    );
    assert!(Bench::ran(EXECUTIVE, &[&source]).queued("app:m").is_empty());
}
