//! `hsx shell`: registers, memory, code, symbols, breakpoints and watches.

use crate::site::Site;

#[test]
fn registers_and_memory_are_read_and_written() {
    let site = Site::with(&["counter"]);
    site.shows("setreg 1 r3 -1", "r3 = 0xffffffff");
    site.shows("dumpregs 1", "r2 0x00000000 r3 0xffffffff");
    site.shows("poke 1 total 0x41 42", "Wrote 2 bytes at 0x4000.");
    assert_eq!(site.shell("peek 1 0x4000 6"), "0x4000 41 42 00 00 44 33 AB..D3");
    site.refuses("poke 1 total xyz", "'xyz' is not pairs of hex digits");
    site.refuses("peek 1 0x10000", "not an address from 0 to 0xffff");
    site.refuses("peek 1 nothing", "neither an address nor a symbol");
    site.shows("memory regions 1", "code 0x0000 0x0054 84 rx");
}

#[test]
fn stacks_and_code_have_names_and_lines() {
    let site = Site::with(&["counter"]);
    site.shell("step 9 -p 1");
    site.shows("stack 1", "#0 0x0034 bump+12 counter.mvasm:20 0xffec 0xfff0\n#1 0x0018 main+24");
    site.shows("stack 1 1", "0xfff0\nMore frames follow.");
    site.shows("disasm 1", "=> 0x0034 60200000 LDI32 R2, 0x4000 ; counter.mvasm:20");
    assert_eq!(
        site.shell("disasm 1 bump 1 --mode cached"),
        "bump:\n0x0028 40070000 PUSH R7 ; counter.mvasm:17"
    );
}

#[test]
fn symbols_are_looked_up_listed_and_replaced() {
    let site = Site::with(&[]);
    site.shows("load counter --symbols none.sym", "no symbols.\nThere is no symbol file");
    site.shows("sym info 1", "Task 1 has no symbols.");
    site.refuses("sym load 1 none.sym", "there is no file");
    site.shows("sym load 1 counter.sym", "Task 1 has 4 symbols from");
    site.shows("sym addr 1 0x2c", "function bump+4");
    site.shows("sym name 1 tag", "0x4004 4 variable tag");
    site.refuses("sym name 1 tug", "no symbol 'tug'");
    site.shows("sym line 1 0x10", "counter.mvasm:10");
    assert_eq!(site.shell("symbols 1 --type variables").lines().count(), 3);
    site.shows("symbols 1 --type functions --offset 1 --limit 1", "bump counter.mvasm:16\n1 of 2.");
}

#[test]
fn breakpoints_stop_the_task_and_outlive_the_shell() {
    let site = Site::with(&["counter"]);
    site.shell("bp set 1 bump");
    site.shows("bp set 1 0x10", "Task 1 has breakpoints at 0x0010, 0x0028.");
    site.shows("bp clear 1 0x10", "Task 1 has a breakpoint at 0x0028.");
    site.shows("step 100 -p 1", "Ran 6 instructions.");
    site.shell("bp clearall 1");
    site.shows("bp list 1", "no breakpoints");
}

#[test]
fn watches_report_changes_as_events() {
    let site = Site::with(&["counter"]);
    site.shows("watch add 1 total", "1 total symbol 0x4000 00000000 0");
    site.shows(
        "watch add 1 0x4004 --type address --length 2",
        "2 0x4004 address 0x4004 4433 13124",
    );
    site.shell("step 14 -p 1");
    site.shows("watch list 1", "total symbol 0x4000 03000000 3");
    site.shows("events", "watch_update");
    site.shows("watch remove 1 1", "Removed watch 1.");
    site.refuses("watch remove 1 1", "unknown watch 1");
}

#[test]
fn the_older_debugger_works_through_the_executive() {
    let site = Site::with(&["counter"]);
    site.shows("dbg attach 1", "Task 1 is attached, and halted.");
    site.shell("dbg bp add 1 bump");
    site.shows("dbg bp list 1", "a breakpoint at 0x0028");
    site.shows("dbg cont 1", "paused by breakpoint at 0x0028");
    site.shows("dbg step 1", "Task 1 is at 0x002c");
    site.shows("dbg regs 1", "r1 0x00000003");
    site.shows("dbg break 1", "halted");
    site.shows("dbg bp remove 1 bump", "no breakpoints");
    site.shows("dbg detach 1", "Task 1 is detached");
    site.refuses("dbg regs 9", "unknown pid 9");
}
