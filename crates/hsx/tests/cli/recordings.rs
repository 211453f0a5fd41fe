//! Saving a run, and opening it somewhere else.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::harness::{Debugger, Folder, repository};
use crate::support::eventually;

const RECORD: [&str; 6] =
    ["run", "--executive", "--record", "run.hsxr", "logger.mvasm", "sensor.mvasm"];
const READINGS: &str = "18\n21\n25\n24\n19\n22\n";

fn elsewhere(recording: &[u8]) -> Debugger {
    let folder = Folder::with(&[]);
    folder.write("målt kjøring", recording);
    Debugger::start(folder, &["målt kjøring"])
}

fn recorded_example() -> Vec<u8> {
    let folder = Folder::with_example();
    assert_eq!(folder.succeeds(&RECORD), READINGS);
    folder.read("run.hsxr")
}

fn assert_is_the_example(mut dbg: Debugger) {
    assert!(dbg.ok("list")["lines"].to_string().contains("; open it"));
    dbg.ok("tbreak record if reading == 25");
    assert_eq!(dbg.ok("continue")["output"], "18\n21\n");
    assert_eq!(dbg.column("history total", "changes", "value"), "18 39 64 88 107 129");
    assert_eq!(dbg.ok("sender")["file"], "sensor.mvasm");
    assert_eq!(dbg.exits("continue", 0)["output"], "25\n24\n19\n22\n");
    dbg.ok("goto start");
    assert_eq!(dbg.exits("continue", 0)["output"], "");
    assert_eq!(dbg.exits("run", 0)["output"], READINGS);

    for line in ["restart", "goto 300"] {
        dbg.ok(line);
    }
    assert_eq!(dbg.exits("continue", 0)["output"], "19\n22\n");
    dbg.ok("goto start");
    assert_eq!(dbg.exits("continue", 0)["output"], "18\n21\n25\n24\n");
    dbg.refuses("record ./målt kjøring", "refused", "is being debugged");
}

#[test]
fn a_run_opens_without_its_files() {
    assert_is_the_example(elsewhere(&recorded_example()));
}

#[test]
fn the_first_format_still_opens() {
    let mut dbg =
        elsewhere(&std::fs::read(repository().join("tests/samples/recording-1.hsxr")).unwrap());
    assert_eq!(dbg.column("bookmark", "bookmarks", "name"), "third");
    assert_is_the_example(dbg);
}

#[test]
fn the_first_format_still_replays_every_input_from_a_state_in_mid_run() {
    let mut dbg = elsewhere(
        &std::fs::read(repository().join("tests/samples/recording-1-node.hsxr")).unwrap(),
    );
    assert!(dbg.ok("timeline")["start"].as_u64().unwrap() > 0);
    dbg.ok("goto end");
    assert_eq!(
        (dbg.tasks("name"), dbg.tasks("steps")),
        ("logger keeper sensor".into(), "296 21 10".into())
    );
    assert_eq!(dbg.column("values", "values", "value"), "7");
    dbg.ok("task 1");
    assert_eq!(
        ["total", "count", "r11", "*0x200"].map(|name| dbg.print(name)),
        ["11", "2", "77", "42"]
    );
}

#[test]
fn the_debugger_saves_its_edits_and_bookmarks() {
    let mut dbg = Debugger::start(Folder::with_example(), &["logger.mvasm", "sensor.mvasm"]);
    for line in [
        "tbreak record",
        "continue",
        "set var total = 1000",
        "next 8",
        "bookmark edited",
        "reverse-next",
        "record 'my run'",
    ] {
        dbg.ok(line);
    }
    dbg.refuses("record sensor.mvasm", "refused", "it exists, and is not a recording");
    dbg.refuses("record full", "invalid_argument", "history is always kept");

    let mut opened = elsewhere(&dbg.folder.read("my run"));
    assert_eq!(opened.ok("continue")["reason"], "history_end");
    assert_eq!(opened.print("total"), "1018");
    assert_eq!(opened.exits("continue", 0)["output"], READINGS);
    assert_eq!(opened.ok("goto edited")["function"], "record");
}

#[test]
fn standard_input_and_a_fault_are_recorded() {
    let source =
        "LDI R1, 1\nLDI R2, 0\nLDI R3, 1\nLDI R4, -1\nSVC 0x503\nLDB R5, [R6]\nDIV R0, R0, R6\n";
    let folder = Folder::with(&[("a.mvasm", source)]);
    let mut command = folder.command(&["run", "--executive", "--record", "a.hsxr", "a.mvasm"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"Q").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(70));

    let mut dbg = elsewhere(&folder.read("a.hsxr"));
    assert_eq!(dbg.ok("goto end")["fault"], "div_zero");
    assert_eq!(dbg.print("r5"), "81");
    assert_eq!(dbg.ok("reverse-next 2")["line"], 6);
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_opens_up_to_its_last_part_and_an_interrupted_one_whole() {
    for (signal, warning) in [("-KILL", true), ("-INT", false)] {
        let folder = Folder::with(&[(
            "a.mvasm",
            "LDI32 R1, text\nLDI R2, 3\nSVC 0x101\nspin: JMP spin\n.data\ntext: .ascii \"up\\n\"",
        )]);
        let mut child = folder
            .command(&["run", "--record", "a.hsxr", "a.mvasm"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let length = folder.read("a.hsxr").len();
        eventually(|| (folder.read("a.hsxr").len() > length).then_some(()));
        assert!(
            // The shell's own, as a small system has no program of that name.
            std::process::Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().code(), (!warning).then_some(130));
        let opened = folder.hsx(&["dbg", "a.hsxr", "-c", "continue"]);
        assert!(
            opened.status == 0 && opened.stdout.contains("up\nEnd of history"),
            "{}",
            opened.stdout
        );
        assert_eq!(opened.stderr.contains("is cut short"), warning, "{}", opened.stderr);
    }
}

#[test]
fn any_cut_opens_or_says_that_it_is_one_and_any_damage_is_named() {
    let (whole, folder) = (recorded_example(), Folder::with(&[]));
    let open = |bytes: &[u8]| {
        folder.write("x.hsxr", bytes);
        folder.hsx(&["dbg", "x.hsxr", "-c", "goto end"])
    };
    let places = Vec::from_iter(
        (0..18).chain((18..whole.len()).step_by(211)).chain(whole.len() - 30..whole.len()),
    );
    let mut opened = 0;
    for &at in &places {
        let cut = open(&whole[..at]);
        assert!(
            cut.stderr.contains("cut short")
                && cut.status == i32::from(!cut.stdout.contains("history")),
            "{at}: {}",
            cut.stderr
        );
        opened += usize::from(cut.status == 0);

        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        let refused = open(&damaged);
        assert!(
            refused.status == 1
                && refused.stderr.contains("x.hsxr")
                && refused.stderr.contains("damaged"),
            "{at}: {}",
            refused.stderr
        );
    }
    assert!(opened >= 30);
    let zeroed = [&whole[..whole.len() - 20], &[0; 4096]].concat();
    assert!(open(&zeroed).stderr.contains("opened up to its last whole part"));
}

#[test]
fn a_slip_replaces_no_file() {
    let folder = Folder::with_example();
    folder.fails(
        &["run", "--executive", "--record", "logger.mvasm", "sensor.mvasm"],
        "logger.mvasm: it exists, and is not a recording",
    );
    folder.succeeds(&RECORD);
    let recording = folder.read("run.hsxr");
    folder.fails(&["run", "--record", "run.hsxr", "missing.mvasm"], "missing.mvasm");
    assert_eq!(folder.read("run.hsxr"), recording);
    folder.fails(&["run", "run.hsxr"], "is a recording, which 'hsx dbg'");
    folder.fails(&["dbg", "run.hsxr", "sensor.mvasm"], "opened by itself");
    folder.fails(&["run", "--record", "no/such.hsxr", "sensor.mvasm"], "cannot write no/such.hsxr");
}
