//! What programs, files and people can throw at the screen.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::screen::*;
use crate::harness::Folder;
use crate::support::eventually;

#[test]
fn a_programs_text_stays_text() {
    let folder = Folder::with(&[]);
    let script: &[u8] = b"local t = { ['\\27]0;owned\\7'] = '\\255\\27[2J' } -- \x1b[31m \xff \xe6\xbc\xa2\xe5\xad\x97\n\
        print('\\27]0;owned\\7\\27[?1049l\\u{9b}2J', '\\255', ('\\u{6f22}'):rep(90))\n\
        error('\\27]0;owned\\7')";
    folder.write("\x1b[7m.lua", script);
    let mut screen = Screen::open(&folder, "tui -c continue '\x1b[7m.lua'", LARGE);
    screen
        .shows("▶ 3")
        .shows("▸ t")
        .keys("2")
        .keys(DOWN)
        .selects("▸ t")
        .keys(RIGHT)
        .shows("▾ t")
        .looks_like("escapes");
    screen.keys("y").shows("clipboard");
    for sequence in ["\x1b]0;", "\x1b[?1049l", "\u{9b}", "\x07", "\x1b[7m.lua"] {
        assert!(!screen.terminal.has_written(sequence), "{sequence:?}");
    }
}

#[test]
fn a_copy_is_measured_with_its_escapes() {
    let folder = Folder::with(&[("a.lua", &format!("print(1) -- {}", "\x01".repeat(20_000)))]);
    let mut screen = Screen::open(&folder, "tui a.lua", LARGE);
    screen.shows("print(1)").keys("y").shows("no more than 64 KiB can be copied");
}

#[test]
fn a_flood_of_output_can_be_paused() {
    let folder =
        Folder::with(&[("flood.lua", "for i = 1, math.huge do print(i, ('x'):rep(i % 9000)) end")]);
    let mut screen = Screen::open(&folder, "tui -c continue flood.lua", SMALL);
    screen.shows("xxxx").keys("p").shows("│ stopped").keys("q").ends_with(0);
}

#[test]
fn a_missing_source_gives_way_to_the_instructions() {
    let folder = Folder::with_example();
    folder.succeeds(&["asm", "logger.mvasm", "-o", "logger.hxe"]);
    std::fs::remove_file(folder.path("logger.mvasm")).unwrap();
    let mut screen = Screen::open(&folder, "tui logger.hxe", SMALL);
    screen.shows("logger.mvasm").shows("▶0x0000").keys("n").shows("▶0x0008");

    std::fs::remove_file(folder.path("print.inc")).unwrap();
    let mut screen = Screen::open(&folder, "tui logger.hxe", SMALL);
    screen.shows("▶0x0000").keys("1").shows("none of this program's sources is found");
}

#[test]
fn a_paste_is_never_taken_for_keys() {
    let folder = Folder::with_example();
    let mut screen = Screen::of_example(&folder, "", SMALL);
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    screen
        .keys(&paste("cq"))
        .keys("=")
        .keys(&paste("6 *\r7"))
        .keys("\r")
        .shows("= 42")
        .shows("▶ 15");
}

#[test]
fn a_program_that_cannot_be_loaded_is_told_without_a_screen() {
    let folder = Folder::with(&[("bad.mvasm", "LDI R1, 1\nLDX R2")]);
    let mut screen = Screen::open(&folder, "tui bad.mvasm", SMALL);
    screen.shows("bad.mvasm:2").ends_with(1);
    assert!(!screen.terminal.has_written("\x1b[?1049h"));
    folder.fails(&["tui", "bad.mvasm"], "hsx tui needs a terminal");
    folder.fails(&["monitor"], "hsx monitor needs a terminal");
}

/// Every key that neither quits nor suspends, a few answers, and the mouse anywhere.
fn gesture() -> impl Strategy<Value = String> {
    let named = [
        "\r", "\t", "\x1b[Z", UP, DOWN, RIGHT, "\x1b[D", END, "\x1b[H", PAGE_DOWN, "\x1b[5~", BACK,
    ];
    let mouse = (prop::sample::select(&[0, 32, 64, 65][..]), 1..130, 1..45);
    prop_oneof![
        6 => "[ -pr-~]",
        4 => prop::sample::select(named.map(String::from).to_vec()),
        1 => "[ge/a=](0|7|-1|99999999999999999999|漢|total)\r",
        2 => mouse.prop_map(|(button, x, y)| format!("\x1b[<{button};{x};{y}M")),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_keys_in_any_window_end_it(rounds in prop::collection::vec(((1..130u16, 1..45u16), prop::collection::vec(gesture(), 40)), 6)) {
        for (folder, programs) in [(Folder::with_example(), "logger.mvasm sensor.mvasm"), (with_stock(), "stock.lua")] {
            let mut screen = Screen::open(&folder, &format!("tui {programs}"), SMALL);
            screen.shows("▶");
            for (round, (size, gestures)) in rounds.iter().enumerate() {
                screen.terminal.resize(*size);
                // Ctrl+C closes whatever is open, and the saved file tells in any window that all keys are taken.
                screen.keys(&gestures.concat()).keys("\x03").command(&format!("layout save round{round}"));
                eventually(|| {
                    assert!(screen.terminal.child.try_wait().unwrap().is_none(), "{}", screen.terminal.text());
                    screen.terminal.take_output(Duration::from_millis(10));
                    let saved = std::fs::read_to_string(folder.path("home/tui.toml")).ok()?;
                    saved.contains(&format!("round{round}")).then_some(())
                });
            }
        }
    }
}
