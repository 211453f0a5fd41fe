//! Clicks, drags and the wheel.

use super::screen::*;
use crate::harness::Folder;

const PRESS: u8 = 0;
const DRAG: u8 = 32;
const WHEEL_DOWN: u8 = 65;

/// As xterm tells it. `m` ends a press.
fn report(button: u8, (x, y): (u16, u16), end: char) -> String {
    format!("\x1b[<{button};{};{}{end}", x + 1, y + 1)
}

impl Screen {
    fn click(&mut self, at: (u16, u16)) -> &mut Self {
        self.keys(&(report(PRESS, at, 'M') + &report(PRESS, at, 'm')))
    }

    #[track_caller]
    fn click_on(&mut self, text: &str) -> &mut Self {
        let at = self.place_of(text);
        self.click(at)
    }
}

#[test]
fn all_that_is_shown_can_be_clicked() {
    let folder = Folder::with_example();
    let mut screen = Screen::of_example(&folder, "", LARGE);
    screen.click_on("23     JMP").shows("● 23").keys("g32\r").click_on("32     ST").shows("● 32");
    screen.click_on("continue").shows("●▶ 32").click_on("main  logger.mvasm:22").shows("▷ 22");
    screen.click_on("Breakpoints").shows("1×").click_on("Globals").loses("total =");

    let (_, timeline) = screen.place_of("present");
    screen.click((1, timeline)).shows("past 0 of").shows("▶ 15");

    let source = screen.place_of("LDI32 R1");
    screen.keys(&report(WHEEL_DOWN, source, 'M').repeat(20)).shows(".include");

    let (edge, _) = screen.place_of("┬");
    let (from, to) = ((edge, 3), (edge - 20, 3));
    screen
        .keys(&[report(PRESS, from, 'M'), report(DRAG, to, 'M'), report(PRESS, to, 'm')].concat());
    screen.terminal.await_screen("the edge has moved", |terminal| {
        terminal.screen().cell(0, to.0).unwrap().contents() == "┬"
    });
    screen.click_on("quit").ends_with(0);
}
