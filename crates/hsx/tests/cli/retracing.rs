//! A property test: going back visits exactly the stops that going forwards did.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::harness::Debugger;

/// Each takes very different numbers of instructions, so that stops fall anywhere in a search's stretches.
const PIECES: &[&str] = &[
    "CALL bump",
    "LDI R1, 3\nCALL deep",
    "LDI R1, 7\nCALL spin",
    "LDI R1, 700\nCALL spin",
    "LDI32 R1, 30000\nCALL spin",
    "LDI R0, 1\nSVC 0x600",
    "MOV R1, R8\nLDI32 R2, total\nLDI R3, 4\nSVC 0x502",
    "MOV R1, R8\nLDI32 R2, total\nLDI R3, 4\nLDI R4, 1\nLDI R5, 0\nSVC 0x503",
];

fn program() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 2..7).prop_map(|pieces| {
        format!(
            "main: LDI32 R1, name\nSVC 0x500\nMOV R8, R1\nLDI R9, 1\nLDI R10, 3
             again: {}\nSUB R10, R10, R9\nJNZ again\nRET
             bump: LDI32 R2, total\nLD R3, [R2]\nADD R3, R3, R10\nST [R2], R3\nRET
             deep: SUB R1, R1, R9\nJZ bump\nCALL deep\nRET
             spin: SUB R1, R1, R9\nJNZ spin\nRET
             .data\ntotal: .word 0\nname: .asciz \"app:q\"",
            pieces.join("\n")
        )
    })
}

/// Each stop's position, task and cause. A watchpoint stops after its write, and before it on the way back.
fn trail(dbg: &mut Debugger, command: &str, most: usize) -> Vec<(u64, Value, Value)> {
    let mut stops = Vec::new();
    while stops.len() < most {
        let stop = dbg.ok(command);
        let is_past_a_write = stop["reason"] == "watchpoint" && !command.starts_with("reverse");
        let position =
            dbg.ok("timeline")["position"].as_u64().unwrap() - u64::from(is_past_a_write);
        match stop["reason"].as_str().unwrap() {
            "exited" | "history_start" => break,
            "watchpoint" => {
                stops.push((position, stop["pid"].clone(), stop["watchpoints"].clone()))
            }
            _ => stops.push((position, stop["pid"].clone(), stop["breakpoints"].clone())),
        }
    }
    stops
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn the_way_back_has_the_stops_of_the_way_there(programs in prop::collection::vec(program(), 1..4), step in select(&["stepi", "step", "next"][..])) {
        let mut dbg = Debugger::of(&Vec::from_iter(programs.iter().map(String::as_str)));
        let mut there = trail(&mut dbg, step, 25);
        let last = there.pop().unwrap();
        dbg.ok(&format!("goto {}", last.0));
        there.reverse();
        prop_assert_eq!(trail(&mut dbg, &format!("reverse-{step}"), there.len()), there);

        for line in ["goto start", "break bump if r10 != 2", "break spin if r1 == 5", "task 1", "watch total"] {
            dbg.ok(line);
        }
        let there = trail(&mut dbg, "continue", usize::MAX);
        let mut back = trail(&mut dbg, "reverse-continue", usize::MAX);
        back.reverse();
        prop_assert_eq!(&back, &there);
        prop_assert_eq!(trail(&mut dbg, "continue", usize::MAX), there);
    }
}
