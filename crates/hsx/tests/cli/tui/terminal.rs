//! The window, and giving the terminal back.

use std::process::Command;

use super::screen::*;
use crate::harness::{Folder, HSX};
use crate::pty::Terminal;

#[test]
fn the_layout_follows_the_window() {
    let folder = Folder::with_example();
    let mut screen = Screen::of_example(&folder, "", LARGE);
    screen.terminal.resize((50, 20));
    screen.looks_like("narrow");
    screen.terminal.resize((20, 3));
    screen.shows("hsx needs 24x6");
    screen.terminal.resize(SMALL);
    screen.looks_like("machine-entry");
}

#[test]
fn a_signal_gives_the_terminal_back() {
    let folder = Folder::with(&[("spin.lua", "while true do end")]);
    for signal in ["TERM", "INT", "HUP", "QUIT"] {
        let mut screen = Screen::open(&folder, "tui -c continue spin.lua", SMALL);
        assert!(screen.shows("│ running").is_taken_over() && !screen.terminal.has_first_modes());
        let kill = format!("kill -{signal} {}", screen.terminal.child.process_id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        screen.ends_with(0);
    }
}

#[test]
fn it_is_suspended_to_the_shell_and_comes_back() {
    let folder = Folder::with_example();
    let script = format!(
        "set -m; sh -c \"'{HSX}' tui logger.mvasm sensor.mvasm; exit\"; echo suspended; read line; fg"
    );
    let mut screen =
        Screen { terminal: Terminal::start(&folder, &["sh", "-c", &script], SMALL, "") };
    screen.shows("▶ 15").keys("\x1a").shows("suspended");
    assert!(!screen.is_taken_over() && screen.terminal.has_first_modes());
    screen.keys("\n").shows("▶ 15").shows("q quit").keys("q").ends_with(0);
}
