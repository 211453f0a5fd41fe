//! `hsx monitor`.

use super::screen::*;
use crate::site::Site;
use crate::support::Execd;

/// Publishes a rising number and sends it, for ever.
const COUNTER: &str = r#"
.value {"group": 2, "id": 1, "name": "level", "unit": "cm", "init": 0}
.data
mailbox: .asciz "app:readings"
word: .word 0
.text
main:
    LDI32 R1, mailbox
    SVC 0x500
    MOV R8, R1
    LDI R10, 1
again:
    ADD R9, R9, R10
    LDI R1, 0x201
    I2F R2, R9
    SVC 0x703
    LDI32 R2, word
    ST [R2], R9
    MOV R1, R8
    LDI R3, 4
    LDI R4, 0
    LDI R5, 0
    SVC 0x502
    LDI R0, 10
    SVC 0x600
    JMP again
"#;

#[test]
fn it_shows_messages_and_leaves_them_where_they_are() {
    for size in [SMALL, LARGE] {
        let site = Site::with(&["logger.mvasm", "sensor.mvasm"]);
        site.shell("pause 2");
        site.shell("clock step 20");
        let mut screen = Screen::at(&site, "monitor", size);
        screen.shows("app:readings").shows("0/128 0 1 logger");
        site.shell("pause 1");
        ["first", "second", "\x1b[2J"]
            .iter()
            .for_each(|text| _ = site.shell(&format!("send 1 app:readings {text}")));
        screen
            .shows("taken from host 5 B \"first\"")
            .shows("held from host 6 B \"second\"")
            .shows("held from host 4 B 1b 5b 32 4a");
        screen.keys("q").ends_with(0);
        site.shows("mbox app", " 2 26/128 ");
    }
}

#[test]
fn it_shows_shares_rates_and_plots() {
    let site = Site::with(&["logger.mvasm"]);
    site.folder.write("counter.mvasm", COUNTER);
    site.shell("load counter.mvasm");
    let mut screen = Screen::at(&site, "monitor", LARGE);
    screen.shows("level 0 cm");
    site.shell("clock start");
    screen.shows("taken from 2 counter 4 B").shows("▁").shows("█ 0..");
    screen.terminal.await_screen("shares that add up, and a rate", |terminal| {
        let rows = terminal.rows();
        let word = |start: &str, index| {
            let row = rows.iter().find(|row| crate::site::squeezed(row).starts_with(start))?;
            row.split_whitespace().nth(index)?.trim_end_matches('%').parse::<f64>().ok()
        };
        let shares = word("1 logger", 2).zip(word("2 counter", 2));
        shares.is_some_and(|(one, other)| {
            one > other && other > 0.0 && (one + other - 100.0).abs() < 0.2
        }) && word("app:readings", 5).is_some_and(|rate| rate > 0.0)
    });
}

#[test]
fn it_changes_nothing_and_stays_out_of_the_log() {
    let site = Site::with(&["logger.mvasm", "sensor.mvasm"]);
    let mut screen = Screen::at(&site, "monitor", SMALL);
    screen.shows("period 10 ms").keys("t").shows("the monitor only watches");
    screen
        .keys("V")
        .loses("the monitor only watches")
        .command("kill 1")
        .shows("the monitor only watches");
    screen.keys("\x03").ends_with(0);
    assert_eq!(site.states(), "running running");
    let log = site.shell("dmesg");
    assert!(!log.contains("debug.") && !log.contains("clock"), "{log}");
}

#[test]
fn an_executive_of_version_1_is_watched_too() {
    let site = Site::of(Execd::with(&["--version-1-only"]), &["logger.mvasm", "sensor.mvasm"]);
    site.shell("send 1 app:readings hello");
    let mut screen = Screen::at(&site, "monitor", SMALL);
    screen.shows("2 sensor").shows("app:readings").shows("13/128 1").shows("period 10 ms");
}
