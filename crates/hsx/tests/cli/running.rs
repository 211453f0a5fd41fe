//! `hsx run`

use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::harness::{Folder, vector};

const GREETING: &str = "LDI32 R1, text\nLDI R2, 3\nagain: SVC 0x101\n";
const TEXT: &str = "\n.data\ntext: .ascii \"hi\\n\"";

#[test]
fn every_vector_gives_its_recorded_json_and_status() {
    let folder = Folder::with(&[]);
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(vector("cases.json")).unwrap()).unwrap();
    for case in &cases {
        let images = case["load"].as_array().cloned().unwrap_or(vec![case["image"].clone()]);
        let paths: Vec<String> =
            images.iter().map(|image| vector(image.as_str().unwrap())).collect();
        let mut arguments = vec!["run", "--json"];
        arguments.extend((case["libm"] == true).then_some("--libm"));
        arguments.extend((case["mode"] == "executive").then_some("--executive"));
        arguments.extend(paths.iter().map(String::as_str));
        let finished = folder.hsx(&arguments);

        let all: Value = serde_json::from_str(&finished.stdout).unwrap();
        let position = images.iter().position(|image| *image == case["image"]).unwrap();
        let state = if position == 0 { &all } else { &all["others"][position - 1] };
        let keys = ["stop", "fault", "exit_code", "steps", "regs", "flags", "pc", "sp", "stdout"];
        for key in keys {
            assert_eq!(state[key], case[key], "{key} of {}", case["name"]);
        }
        assert!(case["mode"] == "executive" || all.as_object().unwrap().keys().eq(keys));
        let status =
            if case["stop"] == "fault" { 70 } else { all["exit_code"].as_u64().unwrap() & 0xFF };
        assert_eq!(finished.status as u64, status, "{}", case["name"]);
    }
}

#[test]
fn output_and_can_frames_go_to_their_streams() {
    let finished = Folder::with(&[]).hsx(&["run", &vector("asm/svc_uart_can.mvasm")]);
    assert_eq!(finished.stdout, "hello, HSX\næ\n");
    assert_eq!(finished.stderr, "[CAN.tx] id=0x123 data=68656c6c6f\n[CAN.tx] id=0x001 data=\n");
}

#[test]
fn a_fault_is_shown_with_its_source_lines() {
    let finished = Folder::with(&[("a.mvasm", "main: CALL half\nhalf: DIV R0, R1, R2")])
        .hsx(&["run", "a.mvasm"]);
    let expected = "fault: division by zero, after 1 steps\n  #0  half at a.mvasm:2\n  #1  main at a.mvasm:1\n";
    assert_eq!((finished.status, finished.stderr.as_str()), (70, expected));
}

#[test]
fn a_step_limit_is_exact() {
    let folder = Folder::with(&[("spin.mvasm", "again: JMP again"), ("short.mvasm", "RET")]);
    for programs in [&["spin.mvasm"][..], &["--executive", "spin.mvasm", "short.mvasm"]] {
        let finished =
            folder.hsx(&[&["run", "--json", "--max-steps", "300001"], programs].concat());
        let state: Value = serde_json::from_str(&finished.stdout).unwrap();
        assert_eq!(
            (finished.status, state["stop"].as_str(), state["steps"].as_u64()),
            (124, Some("max_steps"), Some(300_001))
        );
    }
}

#[test]
fn a_sleeper_wakes_beside_a_busy_task() {
    let sleeper = "LDI R0, 5\nSVC 0x600\nLDI32 R1, name\nSVC 0x500\nLDI R3, 1\nSVC 0x502\nRET\n.data\nname: .asciz \"pid:1\"";
    let poller = "LDI32 R1, name\nSVC 0x500\nMOV R8, R1\nagain: MOV R1, R8\nSVC 0x503\nOR R0, R0, R0\nJNZ again\nLDI R0, 9\nRET\n.data\nname: .asciz \"pid:\"";
    let folder = Folder::with(&[("sleeper.mvasm", sleeper), ("poller.mvasm", poller)]);
    assert_eq!(folder.hsx(&["run", "--executive", "poller.mvasm", "sleeper.mvasm"]).status, 9);
}

#[test]
fn a_deadlock_names_the_mailbox_instead_of_hanging() {
    let finished = Folder::with(&[]).hsx(&["run", "--executive", &vector("c/c_consumer.hxe")]);
    assert_eq!(finished.status, 75);
    assert!(
        finished.stderr.contains("waiting for ever on app:jobs")
            && finished.stderr.contains("main at c_consumer.c:12"),
        "{}",
        finished.stderr
    );
}

#[test]
fn the_mailbox_profile_comes_from_the_environment() {
    let count_handles = "LDI R9, 1\nagain: LDI32 R1, name\nSVC 0x500\nOR R0, R0, R0\nJNZ full\nADD R8, R8, R9\nJMP again\nfull: MOV R0, R8\nRET\n.data\nname: .asciz \"m\"";
    let folder = Folder::with(&[("a.mvasm", count_handles)]);
    let status = |profile| {
        folder
            .command(&["run", "a.mvasm"])
            .env("HSX_MAILBOX_PROFILE", profile)
            .status()
            .unwrap()
            .code()
    };
    assert_eq!([status("desktop"), status("EMBEDDED")], [Some(64), Some(8)]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[("a.mvasm", &format!("{GREETING}JMP again{TEXT}"))]);
    for arguments in [
        &["run", "a.mvasm"][..],
        &["dbg", "a.mvasm", "-c", "continue", "-c", "continue"],
        &["dbg", "a.mvasm", "-c", "stepi 1000000000"],
    ] {
        let mut child = folder
            .command(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 1000]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
fn bad_programs_are_named_with_their_trouble() {
    let folder = Folder::with(&[
        ("text.hxe", "just some text that is long enough"),
        ("script.py", "print(1)"),
        ("empty.mvasm", ""),
    ]);
    let mut image = std::fs::read(vector("asm/meta_v2.hxe")).unwrap();
    folder.write("cut.hxe", &image[..200]);
    folder.write("elf", b"\x7fELF\0\0\0\0");
    image[100] ^= 1;
    folder.write("corrupt.hxe", image);
    let cases = [
        ("cut.hxe", "cut.hxe: the image is cut short"),
        ("corrupt.hxe", "corrupt.hxe: the image is corrupt"),
        ("text.hxe", "text.hxe: not an HSX image"),
        ("elf", "elf is neither an HSX image nor assembly text"),
        ("empty.mvasm", "empty.mvasm: there are no instructions"),
        ("missing.hxe", "cannot read missing.hxe: no such file"),
        (".", "it is a folder"),
    ];
    for (name, complaint) in cases {
        ["run", "dbg", "disasm"]
            .iter()
            .for_each(|command| folder.fails(&[command, name], complaint));
    }
    folder.fails(&["disasm", "script.py"], "script.py is a .py file");
    folder.fails(&["run", "a.hxe", "b.hxe"], "add --executive");
}

#[test]
fn standard_input_reaches_a_waiting_task_without_loss() {
    let echo = "again: LDI R1, 1\nLDI R2, 0\nLDI R3, 7\nLDI R4, -1\nSVC 0x503\nMOV R2, R1\nLDI R1, 0\nSVC 0x101\nJMP again";
    let folder = Folder::with(&[("echo.mvasm", echo), ("input", &"a line of text\n".repeat(1000))]);
    let mut command = folder.command(&["run", "--executive", "echo.mvasm"]);
    let output =
        command.stdin(std::fs::File::open(folder.path("input")).unwrap()).output().unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(75), folder.read("input")));
}
