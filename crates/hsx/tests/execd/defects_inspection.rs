//! The Python executive's defects in stacks, disassembly and symbols.

use serde_json::{Value, json};

use crate::programs::*;
use crate::support::{Execd, repository};
use crate::wire::{assert_has, column, items, number};

#[test]
fn p17_sp_is_reported_as_it_is_and_the_entry_function_ends_a_walk_cleanly() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("counter");
    wire.break_at(pid, BUMP_LDI32);
    wire.step(pid, 100);
    let sp = 65532 - 16;
    assert_has(&wire.on(pid, "dumpregs")["registers"], json!({"sp": sp, "sp_effective": sp}));
    let frames = json!([
        {"func_name": "bump", "sp": sp, "fp": sp + 4, "return_pc": CALL_OF_BUMP + 4},
        {"func_name": "main", "sp": sp + 12, "pc": CALL_OF_BUMP + 4},
    ]);
    assert_has(
        &wire.on(pid, "stack")["stack"],
        json!({"initial_sp": sp, "truncated": false, "errors": [], "frames": frames}),
    );
}

#[test]
fn p18_disassembly_honours_0_targets_and_boundaries_and_only_real_symbols_are_listed() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("counter");
    wire.break_at(pid, BUMP_LDI32 + 8);
    wire.step(pid, 100);
    let from_0 = wire.ok(json!({"cmd": "disasm", "pid": pid, "addr": 0}))["disasm"].take();
    assert_has(&from_0["instructions"][0], json!({"pc": 0, "mnemonic": "PUSH"}));
    assert_has(
        &from_0["instructions"][5],
        json!({"pc": CALL_OF_BUMP, "target": BUMP, "target_symbol": {"name": "bump"}}),
    );

    // Four bytes before the pc lies the second word of an LDI32.
    let around = wire.ok(json!({"cmd": "disasm", "pid": pid, "view": "around_pc", "count": 3}));
    let pcs = column(items(&around["disasm"]["instructions"]), "/pc");
    assert!(["52 60 64", "60 64 68"].contains(&pcs.as_str()), "{pcs}");
    assert_eq!(
        column(items(&wire.on(pid, "symbols")["symbols"]["symbols"]), "/name"),
        "main bump total tag"
    );
}

#[test]
fn p23_addresses_that_count_ldi32_as_four_bytes_are_repaired() {
    let path = repository().join("tests/vectors/hsx/c/c_sort.hxe");
    let file: Value =
        serde_json::from_slice(&std::fs::read(path.with_extension("sym")).unwrap()).unwrap();
    assert_has(&file["symbols"]["functions"][1], json!({"name": "main", "address": 692}));

    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load(path.to_str().unwrap());
    assert_eq!(wire.task(pid)["pc"], 712);
    assert_eq!(
        wire.ok(json!({"cmd": "sym", "op": "name", "pid": pid, "name": "main"}))["symbol"]["address"],
        712
    );

    let mut pc = 0;
    for record in items(&file["instructions"]) {
        if record["line"].as_u64().is_some_and(|line| line > 0) {
            let found = wire.ok(json!({"cmd": "sym", "op": "line", "pid": pid, "address": pc}));
            assert_eq!(found["line"]["line"], record["line"], "at {pc}");
        }
        let decoded = wire.ok(json!({"cmd": "disasm", "pid": pid, "addr": pc, "count": 1}));
        pc += number(&decoded["disasm"]["instructions"][0]["size"]);
    }
    assert_eq!(wire.on(pid, "memory")["memory"]["layout"]["code_len"], pc);
}
