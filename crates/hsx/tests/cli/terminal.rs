//! The prompt, in a pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::harness::{Folder, HSX};

/// Only a hung debugger takes this long.
const PATIENCE: Duration = Duration::from_secs(60);
const SIDE: NonZeroU16 = NonZeroU16::new(100).unwrap();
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

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
    bytes: Vec<u8>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    fn open(folder: &Folder, arguments: &[&str], no_color: &str) -> Self {
        let pty = native_pty_system()
            .openpty(PtySize { rows: SIDE.get(), cols: SIDE.get(), ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::new(HSX);
        command.args(arguments);
        command.cwd(folder.path(""));
        command.env("HSX_HOME", folder.path("home"));
        command.env("TERM", "xterm");
        command.env("NO_COLOR", no_color);
        let child = pty.slave.spawn_command(command).unwrap();
        let (sender, output) = mpsc::channel();
        let mut reader = pty.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let (keyboard, screen) =
            (pty.master.take_writer().unwrap(), vt100::Parser::new(SIDE, SIDE, 0));
        Self { child, keyboard, output, screen, bytes: Vec::new(), _master: pty.master }
    }

    fn debugging(folder: &Folder) -> Self {
        let mut terminal = Self::open(folder, &["dbg", "a.mvasm"], "");
        terminal.press("", "greeting\nhsxdbg>");
        terminal
    }

    /// Types, and waits until the screen ends with `expected`.
    #[track_caller]
    fn press(&mut self, keys: &str, expected: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        loop {
            let text = self.screen.screen().contents();
            if text
                .lines()
                .map(str::trim_end)
                .collect::<Vec<_>>()
                .join("\n")
                .trim_end()
                .ends_with(expected)
            {
                return;
            }
            let Ok(more) = self.output.recv_timeout(PATIENCE) else {
                panic!("no {expected:?} at the end of:\n{text}")
            };
            self.screen.process(&more);
            self.bytes.extend(more);
        }
    }

    fn has_written(&self, sequence: &str) -> bool {
        String::from_utf8_lossy(&self.bytes).contains(sequence)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

fn project() -> Folder {
    Folder::with(&[("a.mvasm", PROGRAM), ("scripts/first steps", "print 77")])
}

#[test]
fn tab_completes_commands_symbols_registers_and_paths() {
    let folder = project();
    let mut terminal = Terminal::debugging(&folder);
    terminal.press("tbr\t spi\t", "hsxdbg> tbreak spinning");
    terminal.press("\x15break a\t", "hsxdbg> break a.mvasm:");
    terminal.press("\x15print gree\t[0] + $fl\t", "hsxdbg> print greeting[0] + $flags");
    terminal.press("\x15source scr\tf\t\r", "77 = 77\nhsxdbg>");
}

#[test]
fn an_empty_line_repeats_a_step_and_a_backslash_continues_a_line() {
    let folder = project();
    let mut terminal = Terminal::debugging(&folder);
    terminal.press("next\r", "LDI R2, 12\nhsxdbg>");
    terminal.press("\r", "SVC 0x101\nhsxdbg>");
    terminal.press("print 1 +\\\r2\r", "= 3\nhsxdbg>");
}

#[test]
fn history_outlives_the_session_and_can_be_searched() {
    let folder = project();
    let mut first = Terminal::debugging(&folder);
    first.press("print 6 * 7\r", "= 42\nhsxdbg>");
    first.press("nonsense\r", "lists them\nhsxdbg>");
    first.press("\x04", "hsxdbg>");
    assert!(first.child.wait().unwrap().success());

    let mut second = Terminal::debugging(&folder);
    second.press("\x1b[A", "hsxdbg> nonsense");
    second.press("\x15\x12 6", "print 6 * 7");
    second.press("\r", "= 42\nhsxdbg>");
}

#[test]
fn ctrl_c_pauses_the_program_and_spares_the_prompt() {
    let folder = project();
    let mut terminal = Terminal::debugging(&folder);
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
