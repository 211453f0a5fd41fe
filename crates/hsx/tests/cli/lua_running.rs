//! `hsx run` on a Lua script, which behaves as `lua5.4` does.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::harness::{Finished, Folder};
use crate::pty::Terminal;

pub fn with_input(mut command: Command, input: &str) -> Finished {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn everything_after_the_script_is_its_own() {
    let text = "print(arg[-1], arg[0], #arg, ...)";
    let folder =
        Folder::with(&[("på vei.LUA", text), ("tool", &format!("#!/usr/bin/env lua\n{text}"))]);
    assert_eq!(
        folder.succeeds(&["run", "på vei.LUA", "--json", "", "--", "-h"]),
        "hsx\tpå vei.LUA\t4\t--json\t\t--\t-h\n"
    );
    assert_eq!(
        folder.succeeds(&["run", "--raw", "tool", "other.lua"]),
        "hsx\ttool\t1\tother.lua\n"
    );
    assert_eq!(with_input(folder.command(&["run", "-", "-x"]), text).stdout, "hsx\t-\t1\t-x\n");
    folder.fails(&["run", "--json", "tool"], "not for a Lua script");
    assert!(
        folder
            .succeeds(&["dbg", "tool", "a", "-c", "continue", "--", "-b", ""])
            .contains("hsx\ttool\t3\ta\t-b\t\n")
    );
}

#[test]
fn failures_have_luas_messages_and_status() {
    for (text, status, stderr) in [
        (
            "error 'no'",
            1,
            "hsx: a.lua:1: no\nstack traceback:\n\t[C]: in function 'error'\n\ta.lua:1: in main chunk\n\t[C]: in ?\n",
        ),
        ("error(setmetatable({}, { __tostring = function() return 'own' end }))", 1, "hsx: own\n"),
        ("\u{feff}#!lua\r\nx = = 1", 1, "hsx: a.lua:2: unexpected symbol near '='\n"),
        ("io.write 'flushed' os.exit(7)", 7, ""),
    ] {
        let finished = Folder::with(&[("a.lua", text)]).hsx(&["run", "a.lua"]);
        assert_eq!(
            (finished.status, finished.stderr.as_str(), finished.stdout == "flushed"),
            (status, stderr, status == 7)
        );
    }
    let folder = Folder::with(&[("table.lua", "error {}"), ("broken.lua", "\nif")]);
    folder.fails(&["run", "table.lua"], "(error object is a table value)");
    folder.fails(&["run", "missing.lua"], "cannot open missing.lua");
    folder.fails(&["dbg", "missing.lua"], "cannot read missing.lua: no such file or folder");
    for command in ["run", "dbg"] {
        folder.fails(&[command, "broken.lua"], "broken.lua:2: unexpected symbol near <eof>");
    }
}

#[test]
fn the_environment_and_the_collector_are_as_in_lua() {
    let folder = Folder::with(&[
        ("a.lua", "print(first, require 'found', collectgarbage 'incremental', io.read 'n')"),
        ("lib/found.lua", "return 'module'"),
    ]);
    let mut command = folder.command(&["run", "a.lua"]);
    command.env("LUA_INIT", "first = 1").env("LUA_PATH", "lib/?.lua;;");
    assert_eq!(with_input(command, "0x10").stdout, "1\tmodule\tgenerational\t16\n");
}

#[test]
fn a_native_module_loads_and_prints_in_its_place() {
    let module = r#"int puts(const char *); void lua_pushinteger(void *, long long);
        int luaopen_native(void *lua) { puts("from C"); lua_pushinteger(lua, 42); return 1; }"#;
    let folder = Folder::with(&[
        ("native.c", module),
        ("a.lua", "print 'before' print((require 'native'))"),
    ]);
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", "native.c", "-o", "native.so"])
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(folder.succeeds(&["run", "a.lua"]), "before\nfrom C\n42\n");
    assert!(
        folder
            .succeeds(&["dbg", "--json", "a.lua", "-c", "continue"])
            .ends_with("\"output\":\"before\\nfrom C\\n42\\n\"}}\n")
    );
}

#[test]
fn a_closed_pipe_ends_a_script() {
    let folder = Folder::with(&[("a.lua", "while true do print 'y' end")]);
    let mut child = folder.command(&["run", "a.lua"]).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "y");
    assert_eq!(child.wait().unwrap().signal(), Some(13));
}

#[test]
fn ctrl_c_is_an_error_in_the_script() {
    let folder =
        Folder::with(&[("a.lua", "print(pcall(function() print 'begun' while true do end end))")]);
    let mut terminal = Terminal::open(&folder, &["run", "a.lua"], "1");
    terminal.press("", "begun");
    terminal.press("\x03", "interrupted!");
    assert!(terminal.child.wait().unwrap().success());
}
