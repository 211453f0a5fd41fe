//! `hsx dbg` on a Lua script. The manual's transcripts show the rest.

use std::io::Read;

use serde_json::json;

use crate::harness::{Debugger, Folder, column};
use crate::lua_running::with_input;
use crate::pty::Terminal;

const GREETER: &str = "local seen = setmetatable({ count = 0 }, { __index = { reset = print } })
io.write 'name? '
local name = io.read()
print('hello ' .. tostring(name))
while true do seen.count = seen.count + 1 end";

fn debugger(text: &str) -> Debugger {
    Debugger::start(Folder::with(&[("a.lua", text)]), &["a.lua"])
}

#[test]
fn lua_is_not_mistaken_for_an_assignment_or_a_file() {
    let mut debugger = debugger(
        "local Account = {}\nfunction Account:add(n, ...)\nreturn n\nend\nAccount:add(1, 'x')",
    );
    assert_eq!(debugger.ok("break Account:add if n ~= 2")["line"], 3);
    debugger.ok("continue");
    assert_eq!(
        ["n ~= 1", "#{ x = 1 }", "n //= 1", "n ..= '!'"].map(|text| debugger.print(text)),
        ["false", "0", "1", "\"1!\""]
    );
    assert_eq!(debugger.column("locals", "locals", "name"), "self n ...[1]");
    assert_eq!(debugger.ok("eval for i = 1, 2 do print(i) end")["output"], "1\n2\n");
    debugger.refuses("break a.lua:add", "invalid_argument", "after a file comes a line number");
    debugger.refuses("regs", "unsupported", "no registers");
    debugger.refuses("rwatch n", "unsupported", "only a change of value");
    assert_eq!(debugger.ok("finish")["exit_code"], 0);
    assert_eq!(debugger.column("list a.lua:3, 3", "lines", "text"), "return n");
}

#[test]
fn breakpoints_can_be_set_after_the_end_and_follow_an_edit() {
    let main = "count = 0\nlocal other = require 'other'\nlocal mine = 1\ncount = other()";
    let folder =
        Folder::with(&[("a.lua", main), ("other.lua", "return function()\nreturn 5\nend")]);
    let mut debugger = Debugger::start(folder, &["a.lua"]);
    assert_eq!(debugger.column("list other.lua:2, 2", "lines", "text"), "return 5");
    debugger.exits("continue", 0);
    ["break 4", "break other.lua:2", "run", "display count", "display mine"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    debugger.folder.write("a.lua", format!("\n\n{main}"));
    debugger.folder.write("other.lua", "return function()\n\n  return 5\nend");
    assert_eq!([debugger.ok("run")["line"].take(), debugger.ok("continue")["line"].take()], [6, 3]);
    assert_eq!(debugger.column("watches", "watches", "expression"), "count");

    debugger.refuses("clear 3", "invalid_argument", "'delete 3' or 'delete 2' says which");
    debugger.ok("up");
    assert_eq!(debugger.ok("clear 6")["deleted"], json!([1]));
}

#[test]
fn what_a_frame_cannot_see_is_pointed_out() {
    let text = "local secret = 42\nlocal function inner(none)\nreturn 1\nend\nlocal function outer() return inner() end\ncoroutine.wrap(function() local _ = secret, outer() end)()";
    let folder = Folder::with(&[("script", text)]);
    let shown = folder.succeeds(&[
        "dbg",
        "--lua",
        "script",
        "-c",
        "b 3",
        "-c",
        "c",
        "-c",
        "bt",
        "-c",
        "p none",
        "-c",
        "p secret",
        "-c",
        "set fresh = 1",
    ]);
    for expected in [
        "inner at script:3  ",
        "by a tail call\n",
        "under task 1, in main chunk at script:6\n",
        "none = nil\nsecret = nil\nThis frame has no variable 'secret', so it is taken for a global; frame 1 has a local of that name.\n",
        "fresh = 1\nThis frame has no variable 'fresh'",
    ] {
        assert!(shown.contains(expected), "{expected} in {shown}");
    }
    assert_eq!(folder.succeeds(&["run", "--lua", "script", "--help"]), "");
}

#[test]
fn a_table_is_expanded_in_pages() {
    let mut debugger = debugger("local t = { name = 'n' } for i = 1, 120 do t[i] = i end\nreturn");
    debugger.ok("until 2");
    let first = debugger.ok("expand t");
    assert_eq!((first["children"].as_array().unwrap().len(), &first["total"]), (50, &json!(121)));
    assert_eq!(
        column(&debugger.ok("expand/x t from 120 count 5")["children"], "value"),
        "0x78 \"n\""
    );
    assert_eq!(debugger.ok("expand 5")["children"], json!([]));
    debugger.refuses("expand t from 0", "invalid_argument", "count from 1");
}

#[test]
fn a_script_gets_standard_input_unless_commands_come_there() {
    let folder = Folder::with(&[("a.lua", GREETER)]);
    for (input, expected) in [("Åse\n", "name? hello Åse\n"), ("", "name? hello nil\n")] {
        let finished = with_input(folder.command(&["dbg", "a.lua", "-c", "until 5"]), input);
        assert!(finished.stdout.contains(expected), "{}{}", finished.stdout, finished.stderr);
    }
    let mut debugger = Debugger::start(folder, &["a.lua"]);
    let stop = debugger.ok("continue");
    assert!(
        stop["reason"] == "pause"
            && stop["line"] == 3
            && stop["notices"][0].as_str().unwrap().contains("'input TEXT'"),
        "{stop}"
    );
    debugger.ok("input \"a\\tb\"");
    assert_eq!(debugger.ok("until 5")["output"], "hello a\tb\n");
}

#[test]
fn at_a_terminal_it_is_typed_to_interrupted_completed_and_remembered() {
    let folder = Folder::with(&[("a.lua", GREETER)]);
    let mut terminal = Terminal::open(&folder, &["dbg", "a.lua"], "1");
    terminal.press("", "hsxdbg>");
    terminal.press("break 4\r", "a.lua:4\nhsxdbg>");
    terminal.press("continue\r", "name?");
    terminal.press("\x03", "local name = io.read()\nhsxdbg>");
    terminal.press("input Kari\r", "read it.\nhsxdbg>");
    terminal.press("continue\r", "tostring(name))\nhsxdbg>");
    terminal.press("continue\r", "hello Kari");
    terminal.press("\x03", "+ 1 end\nhsxdbg>");
    terminal.press("print seen.co\t", "print seen.count");
    terminal.press("\x15print seen:re\t", "print seen:reset");
    terminal.press("\x15quit\r", "quit");
    terminal.child.wait().unwrap();

    folder.write("a.lua", format!("-- One line more.\n{GREETER}"));
    let mut terminal = Terminal::open(&folder, &["dbg", "a.lua"], "1");
    terminal.press("", "hsxdbg>");
    terminal.press("continue\r", "name?");
    terminal.press_and_find("Ola\r", "name? Ola\nBreakpoint 1, main chunk at a.lua:5");
}

#[test]
fn a_killed_debugger_leaves_no_process() {
    let mut debugger =
        debugger("held = io.open('gate', 'w') os.execute 'echo begun > gate; sleep 1000'");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(debugger.folder.path("gate"))
            .status()
            .unwrap()
            .success()
    );
    debugger.begin("continue");
    let mut gate = std::fs::File::open(debugger.folder.path("gate")).unwrap();
    gate.read_exact(&mut [0; 6]).unwrap();
    drop(debugger);
    // The script and its children have all inherited the writing end.
    assert_eq!(gate.read(&mut [0]).unwrap(), 0);
}
