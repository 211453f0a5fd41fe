//! The prompt, in a pseudo-terminal.

use crate::harness::Folder;
use crate::pty::Terminal;

const PROGRAM: &str = r#"
main:
    LDI32 R1, greeting
    LDI R2, 12
    SVC 0x101
spinning:
    JMP spinning
.data
greeting: .ascii "\x1b]0;owned\x07!\n"
"#;

fn debugging(folder: &Folder) -> Terminal {
    let mut terminal = Terminal::open(folder, &["dbg", "a.mvasm"], "");
    terminal.press("", "greeting\nhsxdbg>");
    terminal
}

fn project() -> Folder {
    Folder::with(&[("a.mvasm", PROGRAM), ("scripts/first steps", "print 77")])
}

#[test]
fn tab_completes_commands_symbols_registers_and_paths() {
    let folder = project();
    let mut terminal = debugging(&folder);
    terminal.press("tbr\t spi\t", "hsxdbg> tbreak spinning");
    terminal.press("\x15break a\t", "hsxdbg> break a.mvasm:");
    terminal.press("\x15print gree\t[0] + $fl\t", "hsxdbg> print greeting[0] + $flags");
    terminal.press("\x15source scr\tf\t\r", "77 = 77\nhsxdbg>");
}

#[test]
fn an_empty_line_repeats_a_step_and_a_backslash_continues_a_line() {
    let folder = project();
    let mut terminal = debugging(&folder);
    terminal.press("next\r", "LDI R2, 12\nhsxdbg>");
    terminal.press("\r", "SVC 0x101\nhsxdbg>");
    terminal.press("print 1 +\\\r2\r", "= 3\nhsxdbg>");
}

#[test]
fn history_outlives_the_session_and_can_be_searched() {
    let folder = project();
    let mut first = debugging(&folder);
    first.press("print 6 * 7\r", "= 42\nhsxdbg>");
    first.press("nonsense\r", "lists them\nhsxdbg>");
    first.press("\x04", "hsxdbg>");
    assert!(first.child.wait().unwrap().success());

    let mut second = debugging(&folder);
    second.press("\x1b[A", "hsxdbg> nonsense");
    second.press("\x15\x12 6", "print 6 * 7");
    second.press("\r", "= 42\nhsxdbg>");
}

#[test]
fn ctrl_c_pauses_the_program_and_spares_the_prompt() {
    let folder = project();
    let mut terminal = debugging(&folder);
    terminal.press("continue\r", "!");
    terminal.press("\x03", "Paused, main at a.mvasm:7\n =>    7      JMP spinning\nhsxdbg>");
    terminal.press("half a line\x03", "half a line\nhsxdbg>");
    terminal.press("print r2\r", "r2 = 12\nhsxdbg>");
}

#[test]
fn a_programs_escape_sequences_stay_text() {
    let folder = project();
    for arguments in [&["run", "a.mvasm"][..], &["dbg", "a.mvasm", "-c", "continue"]] {
        let mut terminal = Terminal::open(&folder, arguments, "");
        terminal.press("", "\\x1b]0;owned\\x07!");
        assert!(!terminal.has_written("\x1b]0;"));
    }
}

#[test]
fn colour_is_used_unless_it_is_refused() {
    let folder = project();
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let mut terminal = Terminal::open(&folder, &["dbg", "a.mvasm", "-c", "print 5"], no_color);
        terminal.press("", "5 = 5");
        assert_eq!(terminal.has_written("\x1b["), is_coloured);
    }
}
