//! Layouts, keys and colours.

use vt100::Color;

use super::screen::*;
use crate::harness::{Folder, HSX, repository};
use crate::pty::Terminal;

fn sample() -> String {
    std::fs::read_to_string(repository().join("tests/samples/tui-1.toml")).unwrap()
}

#[test]
fn the_sample_of_version_1_is_obeyed_however_it_was_saved() {
    let as_on_windows = format!("\u{feff}{}", sample().replace('\n', "\r\n").replace("  ", "\t"));
    for (name, flags, text) in [
        ("home/tui.toml", "", sample()),
        (".hsxdbg/tui.toml", "", as_on_windows),
        (
            "min mappe/særlig.toml",
            "--config 'min mappe/særlig.toml'",
            sample().replace("light", "Light"),
        ),
    ] {
        let folder = Folder::with_example();
        folder.write(name, text);
        let mut screen = Screen::of_example(&folder, flags, SMALL);
        assert_eq!(screen.place_of("Stack"), (2, 0));
        assert_eq!(screen.terminal.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        screen.styles("15     LDI32", |cell| {
            (cell.fgcolor(), cell.bgcolor()) == (Color::Rgb(0xaf, 0, 0xaf), Color::Idx(230))
        });
        screen
            .shows("F8 next")
            .keys("nv")
            .shows("▶ 16")
            .keys("\x0e")
            .shows("▶ 17")
            .shows("2 steps");
    }
}

#[test]
fn a_saved_layout_is_there_next_time() {
    let folder = Folder::with_example();
    folder.write("home/tui.toml", "\u{feff}# Kept.\r\ntheme = 'dark'\r\n");
    let mut screen = Screen::of_example(&folder, "", LARGE);
    screen.command("close registers").loses("Registers").keys("9(((").command("layout save mine");
    let places = ["┬", "Memory"].map(|text| screen.shows("Saved the layout mine").place_of(text));
    screen.command("layout wide").shows("Registers").keys("q").ends_with(0);
    assert!(
        folder
            .read("home/tui.toml")
            .starts_with("\u{feff}# Kept.\r\ntheme = 'dark'\r\n".as_bytes())
    );

    let mut screen = Screen::of_example(&folder, "", LARGE);
    assert_eq!(screen.shows("4000").place_of("┬"), places[0]);
    assert!(!screen.terminal.text().contains("Registers"));

    folder.write("home/tui.toml", "layout = 'machine'");
    screen.command("layout reload").shows("▶0x0000");
}

#[test]
fn a_bad_file_is_named_with_its_line_and_left_alone() {
    let folder = Folder::with_example();
    let text = "theme = 'dark'\n[keys]\nnxet = 'n'\n";
    folder.write(".hsxdbg/tui.toml", text);
    let mut screen = Screen::of_example(&folder, "", LARGE);
    screen.shows(".hsxdbg/tui.toml:3: there is no action 'nxet'; did you mean 'next'?");
    screen.command("layout save mine").shows("nothing is saved").keys("n").shows("▶ 16");
    assert_eq!(folder.read(".hsxdbg/tui.toml"), text.as_bytes());

    for (flags, complaint) in [
        ("--config .hsxdbg/tui.toml", "tui.toml:3: there is no action"),
        ("--layout wdie", "did you mean 'wide'?"),
    ] {
        Screen::open(&folder, &format!("tui {flags} logger.mvasm"), LARGE)
            .shows(complaint)
            .ends_with(1);
    }
}

#[test]
fn no_color_leaves_every_mark() {
    let folder = Folder::with_example();
    folder.write("home/tui.toml", sample());
    let words = [HSX, "tui", "-c", "break 32", "-c", "continue", "logger.mvasm", "sensor.mvasm"];
    let mut screen = Screen { terminal: Terminal::start(&folder, &words, SMALL, "1") };
    screen
        .shows("●▶ 32")
        .shows("reading = 18")
        .shows("total = 0")
        .keys("v")
        .styles("total = 18", vt100::Cell::underline)
        .keys("1")
        .selects("Source");
    screen.command("theme dark").shows("NO_COLOR is set");
    for (y, x) in (0..SMALL.1).flat_map(|y| (0..SMALL.0).map(move |x| (y, x))) {
        let cell = screen.terminal.screen().cell(y, x).unwrap();
        assert_eq!((cell.fgcolor(), cell.bgcolor()), (Color::Default, Color::Default));
    }
}
