//! Python scripts.

use super::screen::*;
use crate::harness::{Folder, repository};
use crate::support::python;

#[test]
fn a_script_has_its_source_and_variables() {
    let folder = Folder::with(&[]);
    folder.write("stock.py", std::fs::read(repository().join("examples/python/stock.py")).unwrap());
    std::os::unix::fs::symlink(python().ancestors().nth(2).unwrap(), folder.path("env")).unwrap();
    let mut screen = Screen::open(&folder, "tui --python env stock.py", LARGE);
    screen.shows("from dataclasses").keys("g12\r").selects(" 12").keys("b").shows("● 12");
    screen.keys("c").shows("●▶ 12").shows("item = 'bolt'").keys("n").shows("left = 28");
    screen.keys("q").ends_with(0);
}

#[test]
fn a_lists_elements_count_from_0() {
    let folder = Folder::with(&[("a.py", "t = list(range(0, 2000, 2))\npass")]);
    std::os::unix::fs::symlink(python().ancestors().nth(2).unwrap(), folder.path("env")).unwrap();
    let mut screen = Screen::open(&folder, "tui --python env -c next a.py", LARGE);
    screen.shows("▸ t = ").keys("2").keys("w").shows("choose a variable first");
    screen.keys(DOWN).selects("▸ t = ").keys(RIGHT).shows("[0] = 0");
    screen.keys("g500\r").selects("[500] = 1000").keys("q").ends_with(0);
}
