//! Machine code, and what a trace says of it.

use std::collections::{BTreeMap, BTreeSet};

use hsxdbg::v1::{MemoryOp, TraceRecord};
use hsxdbg::{Client, Instruction, Pid};

/// The most that version 1 gives.
const READ_AT_ONCE: usize = 64;

/// Those that can be read, by address, and others that follow them.
pub fn instructions_at(
    client: &Client,
    pid: Pid,
    addresses: impl IntoIterator<Item = u32>,
) -> BTreeMap<u32, Instruction> {
    let mut code = BTreeMap::new();
    for address in BTreeSet::from_iter(addresses) {
        if !code.contains_key(&address) {
            let read = client.disassemble(pid, address, 0, READ_AT_ONCE).unwrap_or_default();
            code.extend(read.into_iter().filter_map(|it| Some((it.place.address?, it))));
        }
    }
    code
}

/// `Z-N-`
pub fn flag_letters(flags: u32) -> String {
    let letter = |(bit, letter)| if flags >> bit & 1 != 0u32 { letter } else { '-' };
    (0u32..).zip("ZCNV".chars()).map(letter).collect()
}

/// `R3=0x12 [0x4014] <- 0x12`
pub fn effects(record: &TraceRecord) -> String {
    let change = |name: &String| {
        let number = name.strip_prefix('R')?.parse::<usize>().ok()?;
        Some(format!("{name}={:#x}", record.regs.as_ref()?.get(number)?))
    };
    // The first record has every register.
    let changes = record.changed_regs.iter().filter(|names| names.len() < 16).flatten();
    let access = record.mem_access.map(|access| {
        let arrow = if access.op == MemoryOp::Read { "->" } else { "<-" };
        let value = access.value.map_or("-".into(), |value| format!("{value:#x}"));
        format!("[{:#06x}] {arrow} {value}", access.address)
    });
    Vec::from_iter(changes.filter_map(change).chain(access)).join(" ")
}
