//! `hsx dbg` on a Lua script. The manual's transcripts show the rest.

use std::io::Read;

use serde_json::json;

use crate::harness::{Debugger, Folder, column};
use crate::lua_running::with_input;
use crate::pty::Terminal;

const GREETER: &str = "local seen = { count = 0 }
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
