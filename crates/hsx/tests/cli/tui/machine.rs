//! Launched HSX programs.

use super::screen::*;
use crate::harness::{Folder, vector};

#[test]
fn a_whole_session() {
    for size in [SMALL, LARGE] {
        let folder = Folder::with_example();
        let mut screen = Screen::of_example(&folder, "", size);
        screen.looks_like("machine-entry");

        screen.keys("g32\r").selects(" 32");
        screen.keys("ereading > 20\r").shows("● 32 ST [R2], R3");
        screen.keys("wtotal\r").shows("Watch 2");
        screen.keys("c").shows("●▶ 32").shows("reading = 21");
        screen.keys("n").shows("▶ 33").shows("total = 39").looks_like("machine-stopped");

        screen.keys("N").shows("▶ 32").shows("total = 18").shows("past ");
        screen.keys("4").looks_like("machine-past");
        screen.keys(">").shows("▶ 33").shows("present ");
        screen.keys("o").shows("▶ 23");
        screen.command("delete 1").shows("Deleted");
        screen.keys("0c").shows("r run").looks_like("machine-ended");
        screen
            .keys("R")
            .shows("Start the program again?")
            .keys("y")
            .shows("▶ 15")
            .keys("q")
            .ends_with(0);
    }
}

#[test]
fn the_designs_keys_do_what_the_letters_do() {
    let folder = Folder::with_example();
    let mut screen = Screen::of_example(&folder, "", SMALL);
    let [alt_s, alt_i, alt_c, f9, f10, f11, shift_f11, f5, restart] = [
        "\x1bs",
        "\x1bi",
        "\x1bc",
        "\x1b[20~",
        "\x1b[21~",
        "\x1b[23~",
        "\x1b[23;2~",
        "\x1b[15~",
        "\x1b[15;6~",
    ];
    screen.keys(alt_s).shows("▶ 16").keys(alt_i).shows("▶ 17").keys(f10).shows("▶ 19");
    screen.keys(f11).shows("▶ 43").keys(shift_f11).shows("▶ 20");
    screen.keys(f9).shows("●▶ 20").keys(f5).shows("count = 1").keys(alt_c).shows("count = 2");
    screen.keys(restart).shows("▶ 15");
    for (key, content) in [("\x1bd", "0x0000"), ("\x1bm", "4000"), ("\x1bb", "logger.mvasm:20")] {
        screen.keys(key).shows(content);
    }
    screen.keys("\x1bh").shows("Step a line, into calls").looks_like("help");
    screen.keys("q").loses("Step a line, into calls").keys("\x1bq").ends_with(0);
}

#[test]
fn a_frame_drives_the_other_panels() {
    let folder = Folder::with_example();
    let mut screen =
        Screen::open(&folder, "tui -c 'break 32' -c continue logger.mvasm sensor.mvasm", LARGE);
    screen.shows("▶ 32").shows("reading = 18").shows("pc 0x0038");
    screen
        .keys("3")
        .shows("1 main")
        .keys(DOWN)
        .shows("▷ 22")
        .loses("reading = 18")
        .shows("pc 0x0020");
    screen.keys("[").shows("▶ 32").shows("reading = 18");
}

#[test]
fn registers_variables_and_memory_can_be_edited() {
    let folder = Folder::with_example();
    let mut screen =
        Screen::open(&folder, "tui -c 'break 31' -c continue logger.mvasm sensor.mvasm", LARGE);
    screen.shows("▶ 31").shows("reading = 18").keys("2").keys(DOWN).selects("reading = 18");
    screen.keys("e").shows("Set reading to").keys(WIPE).keys("5 * 8\r").shows("r0 0x00000028");

    screen.keys("6").keys(DOWN).keys(DOWN).selects("r1  0x");
    screen.keys("\r").shows("Set $r1 to").keys(WIPE).keys("0x77\r").shows("r1 0x00000077");
    screen.keys("x").shows("r1 119");

    screen
        .keys("9")
        .shows("app:read")
        .keys("g&total\r")
        .shows("data, total")
        .keys("e")
        .keys(WIPE)
        .keys("e803\r");
    screen.shows("Write 2 bytes at").keys("n").loses("Write 2 bytes at").shows("total = 0");
    screen.keys("e").keys(WIPE).keys("e803\ry").shows("total = 1000");

    screen.keys("n").shows("▶ 32").styles("r3  40", vt100::Cell::bold);
    screen.styles("r1  119", |cell| !cell.bold());
}

#[test]
fn a_row_of_the_trace_drives_the_code_and_the_registers() {
    let folder = Folder::with_example();
    let mut screen = Screen::open(&folder, "tui --layout machine logger.mvasm sensor.mvasm", LARGE);
    screen.shows("The trace is on").command("advance 33").shows("[0x4015]").shows("pc 0x003c");
    screen
        .keys("8")
        .keys(UP)
        .shows("pc 0x0038")
        .keys(UP)
        .keys(UP)
        .shows("pc 0x0030")
        .shows("r3 0x00000000");
    screen.shows("▷0x0030").looks_like("machine-trace");
    screen
        .keys("F")
        .shows("pc 0x003c")
        .keys("f")
        .shows("branches")
        .shows("CALL 0x0028")
        .loses("[0x4015]");

    screen.keys("E\r").shows("trace.json.");
    let exported: serde_json::Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    assert_eq!(exported["records"].as_array().unwrap().last().unwrap()["pc"], 0x38);

    screen.keys(UP).shows("go back there").keys("\r").shows("past ").shows("pc 0x001c");
}

#[test]
fn the_command_line_is_the_debuggers() {
    let folder = Folder::with_example();
    let mut screen = Screen::of_example(&folder, "", SMALL);
    let source = folder.read("logger.mvasm");
    screen.keys(":tbre\t").shows(":tbreak").keys("recor\t").shows(":tbreak record");
    screen.keys("\r").shows("record at logger.mvasm:29").command("continue").shows("▶ 29");
    screen.command("print reading * 2").shows("reading * 2 = 36");
    screen.command("stpe").shows("did you mean 'step'?");
    screen.keys(":").keys(UP).keys(UP).shows(":print reading * 2").keys("0\r").shows("= 360");

    // An answer that the log has no room for fills the screen until the next key.
    screen.command("info registers").shows("z all panes").loses("▶ 29").keys("n").shows("▶ 30");
    folder.write("logger.mvasm", "main:\n    BOGUS R2");
    screen.keys("Ry").shows("2 | BOGUS R2");
    folder.write("logger.mvasm", source);
    screen.command("exit 7").ends_with(7);
    Screen::of_example(&folder, "", SMALL).keys(":pr").keys(UP).shows(":print reading * 20");
}

#[test]
fn the_source_is_searched_and_run_to() {
    let folder = Folder::with_example();
    let mut screen = Screen::of_example(&folder, "", SMALL);
    screen.keys("/ld r3\r").selects(" 30").keys("n").selects(" 34").keys("N").selects(" 30");
    screen.keys("/nothing\r").shows("'nothing' is not in logger.mvasm");
    screen.keys(BACK).keys("u").shows("▶ 30");
    screen
        .keys("gsensor.mvasm:33\r")
        .shows("33 SVC 0x502")
        .keys("bc")
        .shows("●▶ 33")
        .shows("pid 2");
}

#[test]
fn a_prologue_marks_its_functions_first_line() {
    let folder = Folder::with(&[]);
    let mut screen = Screen::open(&folder, &format!("tui '{}'", vector("c/c_fib.hxe")), SMALL);
    screen.shows("stopped").looks_like("c-entry");
}

#[test]
fn a_running_program_is_watched_and_paused() {
    let folder = Folder::with(&[("spin.mvasm", "LDI R2, 1\nagain: ADD R1, R1, R2\nJMP again")]);
    let mut screen = Screen::open(&folder, "tui spin.mvasm", SMALL);
    screen
        .shows("▶ 1")
        .keys("8")
        .shows("The trace is on")
        .keys("c")
        .shows("│ running")
        .shows("JMP");
    screen.keys("?").shows("Step a line").keys("q").keys("\x03").shows("│ stopped");
    screen.keys("c").shows("│ running").keys("g3\r1g3\rb").shows("●▶ 3");
    screen.keys("b").loses("●▶").keys("c").shows("│ running").keys("q").ends_with(0);
}

#[test]
fn a_recording_opens() {
    let folder = Folder::with_example();
    folder.hsx(&["run", "--executive", "--record", "run.hsxr", "logger.mvasm", "sensor.mvasm"]);
    let mut screen = Screen::open(&folder, "tui run.hsxr", SMALL);
    screen.shows("past ").command("break logger.mvasm:32").shows("Breakpoint 1");
    screen.keys(">").shows("present ").keys("C").shows("●▶ 32").shows("reading = 22");
}
