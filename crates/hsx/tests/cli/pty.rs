//! The real binary in a pseudo-terminal, with its screen.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::harness::{Folder, HSX};

/// Only a hung program takes this long.
const PATIENCE: Duration = Duration::from_secs(60);
const SIDE: NonZeroU16 = NonZeroU16::new(100).unwrap();

pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
    bytes: Vec<u8>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn open(folder: &Folder, arguments: &[&str], no_color: &str) -> Self {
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

    /// Types, and waits until the screen ends with `expected`.
    #[track_caller]
    pub fn press(&mut self, keys: &str, expected: &str) {
        self.press_until(keys, expected, |screen| screen.ends_with(expected));
    }

    /// Types, and waits until `expected` is anywhere on the screen.
    #[track_caller]
    pub fn press_and_find(&mut self, keys: &str, expected: &str) {
        self.press_until(keys, expected, |screen| screen.contains(expected));
    }

    #[track_caller]
    fn press_until(&mut self, keys: &str, expected: &str, is_shown: impl Fn(&str) -> bool) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        while !is_shown(&self.text()) {
            let Ok(more) = self.output.recv_timeout(PATIENCE) else {
                panic!("no {expected:?} in:\n{}", self.text())
            };
            self.screen.process(&more);
            self.bytes.extend(more);
        }
    }

    pub fn text(&self) -> String {
        let contents = self.screen.screen().contents();
        contents.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    pub fn has_written(&self, sequence: &str) -> bool {
        String::from_utf8_lossy(&self.bytes).contains(sequence)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
