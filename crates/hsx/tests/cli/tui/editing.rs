//! The keys that change the program.

use super::screen::*;
use crate::harness::Folder;

const SUMS: &str = include_str!("../../conformance/programs/hsx/sums.mvasm");

#[test]
fn frames_are_edited_and_sources_reloaded() {
    let folder = Folder::with(&[("sums.mvasm", SUMS)]);
    let mut screen = Screen::open(&folder, "tui -c 'tbreak sum' -c continue sums.mvasm", SMALL);
    screen.shows("▶ 35").keys("g37\r").selects(" 37").keys("J").shows("▶ 37");
    screen.keys("3A").shows("▶ 35");
    screen.keys("X").shows("Return:").keys("40\r").shows("Returned 40").shows("▶ 23");
    screen.looks_like("returned");

    folder.write("sums.mvasm", SUMS.replace("<second>", "<new>"));
    screen.keys("\x12").shows("Reloaded sums.mvasm").shows("<new>");
    screen.command("autoreload on").shows("when it is saved");
    folder.write("sums.mvasm", SUMS.replace("<second>", "<saved>"));
    screen.shows("<saved>");
}
