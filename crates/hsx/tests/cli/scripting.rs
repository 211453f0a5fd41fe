//! `-c`, scripts, `--json` and exit statuses.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::harness::{Debugger, Folder};

const PROGRAM: (&str, &str) = ("a.mvasm", "LDI R0, 1\nLDI R0, -2\nRET");

#[test]
fn json_is_one_line_for_each_command_and_nothing_else() {
    let stdout = Folder::with(&[PROGRAM])
        .succeeds(&["dbg", "a.mvasm", "--json", "-c", "next", "--cmd", "p r0", "-c", "c"]);
    let replies: Vec<Value> =
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(replies.len(), 3);
    assert_eq!(
        (&replies[0]["result"]["function"], &replies[1]["result"]["value"]),
        (&"_start".into(), &"1".into())
    );
    assert_eq!(
        stdout.lines().last(),
        Some(
            r#"{"status":"ok","result":{"reason":"exited","exit_code":4294967294,"pid":1,"output":""}}"#
        )
    );
}

#[test]
fn scripts_run_first_and_the_first_failure_names_its_line_and_ends_the_run() {
    let folder = Folder::with(&[
        PROGRAM,
        ("good", "# a comment\n\nprint 1 + \\\n  1"),
        ("bad", "print 3\nprnt 4\nprint 5"),
    ]);
    assert!(
        folder
            .succeeds(&["dbg", "a.mvasm", "-c", "print 9", "-x", "good"])
            .ends_with("1 +    1 = 2\n9 = 9\n")
    );
    let finished = folder.hsx(&["dbg", "a.mvasm", "--script", "bad", "-c", "print 6"]);
    assert_eq!(
        (finished.status, finished.stderr.as_str()),
        (1, "error: bad:2: unknown command 'prnt'; did you mean 'print'?\n")
    );
    assert!(finished.stdout.ends_with("3 = 3\n"));
}

#[test]
fn exit_statuses_tell_failure_from_success() {
    let folder = Folder::with(&[PROGRAM, ("loop", "source loop")]);
    let cases: [(&[&str], i32); 7] = [
        (&["a.mvasm", "-c", "continue"], 0),
        (&["a.mvasm", "-c", "quit 7", "-c", "nonsense"], 7),
        (&["a.mvasm", "-c", "continue", "-c", "continue"], 1),
        (&["a.mvasm", "--json", "-c", "next 1 2"], 1),
        (&["a.mvasm", "-x", "missing"], 1),
        (&["a.mvasm", "-x", "loop"], 1),
        (&["a.mvasm", "--no-such-flag"], 1),
    ];
    for (arguments, status) in cases {
        assert_eq!(folder.hsx(&[&["dbg"], arguments].concat()).status, status, "{arguments:?}");
    }
    let finished = folder.hsx(&["dbg", "--json", "missing.hxe"]);
    assert_eq!(
        (
            finished.status,
            serde_json::from_str::<Value>(&finished.stdout).unwrap()["code"].as_str()
        ),
        (1, Some("load_failed"))
    );
}

#[test]
fn piped_commands_go_on_after_a_failure_and_still_fail_the_run() {
    let folder = Folder::with(&[PROGRAM]);
    let mut child = folder
        .command(&["dbg", "a.mvasm"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"\xff\xfd\r\nprint 7").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code() == Some(1) && output.stdout.ends_with(b"7 = 7\n"));
}

#[test]
fn files_work_as_people_save_them() {
    let folder = Folder::with(&[]);
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()
    };
    folder.write("mitt prosjekt/Måler én.MVASM", "\u{feff}; blåbær\r\n\tldi\tr0, 5\r\n\tret\r\n");
    folder.write("mitt prosjekt/kjør", utf16("BREAK måler én.mvasm:3\r\nsource neste del\r\n"));
    folder.write("mitt prosjekt/neste del", b"# bl\xe5b\xe6r\r\ncontinue\t\r\nprint R0");
    folder.succeeds(&["asm", "mitt prosjekt/Måler én.MVASM", "-o", "UT.HXE"]);
    let stdout = folder.succeeds(&["dbg", "UT.HXE", "-x", "mitt prosjekt/kjør"]);
    assert!(stdout.ends_with("Måler én.MVASM:3\n =>    3  \tret\nR0 = 5\n"), "{stdout}");
}

#[test]
fn aliases_take_arguments_and_cannot_hide_a_command() {
    let mut debugger = Debugger::of(&[PROGRAM.1]);
    debugger.ok("alias hex print/x");
    debugger.ok("alias twice hex 2 *");
    assert_eq!(debugger.ok("twice 8")["value"], "0x10");
    debugger.refuses("twise 8", "unknown_command", "did you mean 'twice'?");
    debugger.refuses("alias print step", "invalid_argument", "cannot be an alias");
    debugger.refuses("alias x2 nothing", "unknown_command", "nothing");
    debugger.ok("alias --clear");
    debugger.refuses("twice 8", "unknown_command", "twice");
}

#[test]
fn every_command_has_help_and_answers_any_arguments() {
    let mut debugger = Debugger::of(&[PROGRAM.1]);
    let commands = debugger.ok("help")["commands"].take();
    let arguments = [
        "",
        "/",
        "0",
        "-1",
        "99999999999999999999",
        "4294967295 4294967295",
        "æ",
        "\"",
        "'\\",
        "*",
        ":",
        "a.mvasm:0",
        "1 if",
        "1, 0",
        "= =",
        "*0xffffffff",
    ];
    for command in commands.as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        assert!(debugger.ok(&format!("help {command}"))["help"].as_str().unwrap().ends_with('.'));
        for argument in arguments.iter().filter(|_| !["quit", "source"].contains(&command)) {
            debugger.answers(&format!("{command} {argument} ."));
            debugger.answers(format!("{command} {argument}").trim_end_matches('\\'));
            debugger.ok("restart");
        }
    }
}

#[test]
fn a_json_reply_that_fills_up_pauses_the_program_and_loses_nothing() {
    let mut debugger = Debugger::of(&[
        "LDI32 R1, text\nLDI32 R2, 4000\nLDI R3, 1\nagain: SVC 0x101\nADD R8, R8, R3\nJMP again\n.data\ntext: .zero 4000",
    ]);
    debugger.ok(&format!("mem write text \"{}\"", "x".repeat(4000)));
    let stop = debugger.ok("continue");
    let passes: usize = debugger.print("r8").parse().unwrap();
    assert_eq!(stop["reason"], "pause");
    assert!([passes, passes + 1].contains(&(stop["output"].as_str().unwrap().len() / 4000)));
}

#[test]
fn an_alias_may_have_the_name_of_its_topic() {
    let mut debugger = Debugger::of(&[PROGRAM.1]);
    debugger.ok("alias stack info stack");
    assert_eq!(debugger.ok("stack")["frames"], debugger.ok("bt")["frames"]);
}

#[test]
fn help_lists_what_the_program_can_use() {
    let folder = Folder::with(&[("a.lua", "print(1)")]);
    let [some, all] =
        ["help", "help all"].map(|line| folder.succeeds(&["dbg", "a.lua", "-c", line]));
    assert!(
        some.contains("\n  catch ") && !some.contains("\n  stepi") && !some.contains("Traces"),
        "{some}"
    );
    assert!(all.contains("\n  stepi") && all.contains("Traces"), "{all}");
}

#[test]
fn slips_get_a_way_forward() {
    let folder = Folder::with(&[("a.lua", "local price = 1\nprint(price)")]);
    let mut debugger = Debugger::start(folder, &["a.lua"]);
    debugger.ok("next");
    debugger.refuses("price", "unknown_command", "'print price'");
    debugger.refuses("bt full", "invalid_argument", "'locals'");
    for line in ["print prize", "watch prize", "display prize", "set prize = 2"] {
        assert!(
            debugger.ok(line)["note"].as_str().unwrap().contains("no variable 'prize'"),
            "{line}"
        );
    }
}
