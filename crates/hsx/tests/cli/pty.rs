//! The real binary in a pseudo-terminal, with its screen.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::harness::{Folder, HSX};
use crate::support::PATIENCE;

/// Columns and rows.
pub type Size = (u16, u16);

pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    bytes: Vec<u8>,
    master: Box<dyn MasterPty + Send>,
    first_modes: String,
}

fn pty_size((cols, rows): Size) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn side(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap()
}

impl Terminal {
    pub fn open(folder: &Folder, arguments: &[&str], no_color: &str) -> Self {
        Self::start(folder, &[&[HSX], arguments].concat(), (100, 100), no_color)
    }

    /// `words` starts with the program.
    pub fn start(folder: &Folder, words: &[&str], size: Size, no_color: &str) -> Self {
        let pty = native_pty_system().openpty(pty_size(size)).unwrap();
        let first_modes = format!("{:?}", pty.master.get_termios().unwrap());
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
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
        let (keyboard, parser) =
            (pty.master.take_writer().unwrap(), vt100::Parser::new(side(size.1), side(size.0), 0));
        Self { child, keyboard, output, parser, bytes: Vec::new(), master: pty.master, first_modes }
    }

    pub fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Types, and waits until the screen ends with `expected`.
    #[track_caller]
    pub fn press(&mut self, keys: &str, expected: &str) {
        self.send(keys);
        self.await_screen(expected, |terminal| terminal.text().ends_with(expected));
    }

    /// Types, and waits until `expected` is anywhere on the screen.
    #[track_caller]
    pub fn press_and_find(&mut self, keys: &str, expected: &str) {
        self.send(keys);
        self.await_screen(expected, |terminal| terminal.text().contains(expected));
    }

    #[track_caller]
    pub fn await_screen(&mut self, what: &str, is_shown: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_shown(self) {
            let has_more = deadline
                .checked_duration_since(Instant::now())
                .is_some_and(|left| self.take_output(left));
            assert!(
                has_more,
                "this has not come:\n{what}\nThe screen is:\n{}",
                self.rows().join("\n")
            );
        }
    }

    /// Tells whether any came.
    pub fn take_output(&mut self, patience: Duration) -> bool {
        let Ok(more) = self.output.recv_timeout(patience) else { return false };
        self.parser.process(&more);
        self.bytes.extend(more);
        true
    }

    pub fn resize(&mut self, size: Size) {
        self.parser.set_size(side(size.1), side(size.0));
        self.master.resize(pty_size(size)).unwrap();
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// With each wrapped line as one.
    pub fn text(&self) -> String {
        let contents = self.screen().contents();
        contents.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    pub fn rows(&self) -> Vec<String> {
        self.screen().rows(0, u16::MAX).map(|row| row.trim_end().to_owned()).collect()
    }

    pub fn has_written(&self, sequence: &str) -> bool {
        String::from_utf8_lossy(&self.bytes).contains(sequence)
    }

    /// Whether the driver's modes, such as echo, are those that it began with.
    pub fn has_first_modes(&self) -> bool {
        format!("{:?}", self.master.get_termios().unwrap()) == self.first_modes
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
