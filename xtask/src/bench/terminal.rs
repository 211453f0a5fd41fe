//! `hsx` in a pseudo-terminal, timed from a key until the screen shows its answer.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::target;

const COLUMNS: NonZeroU16 = NonZeroU16::new(120).unwrap();
const ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    /// `folder` is also its home.
    pub fn open(folder: &Path, arguments: &[&str]) -> Result<Self> {
        let size = PtySize { rows: ROWS.get(), cols: COLUMNS.get(), ..PtySize::default() };
        let pty = native_pty_system().openpty(size)?;
        let mut command = CommandBuilder::new(target().join("release/hsx"));
        command.args(arguments);
        command.cwd(folder);
        command.env("HSX_HOME", folder);
        command.env("TERM", "xterm");
        command.env_remove("NO_COLOR");
        let ((sender, output), mut reader) = (mpsc::channel(), pty.master.try_clone_reader()?);
        let child = pty.slave.spawn_command(command)?;
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let (keyboard, parser) = (pty.master.take_writer()?, vt100::Parser::new(ROWS, COLUMNS, 0));
        Ok(Self { child, keyboard, output, parser, _master: pty.master })
    }

    pub fn process(&self) -> Result<u32> {
        self.child.process_id().context("it has ended")
    }

    pub fn text(&self) -> String {
        self.parser.screen().contents()
    }

    /// Goes on showing what comes, as a terminal does while its user looks.
    pub fn watch(&mut self, time: Duration) {
        let end = Instant::now() + time;
        while let Some(left) = end.checked_duration_since(Instant::now())
            && let Ok(more) = self.output.recv_timeout(left)
        {
            self.parser.process(&more);
        }
    }

    /// Gives the milliseconds until the screen's text is so.
    pub fn press_until(&mut self, keys: &str, is_answer: impl Fn(&str) -> bool) -> Result<f64> {
        let start = Instant::now();
        self.keyboard.write_all(keys.as_bytes())?;
        while !is_answer(&self.text()) {
            let more = PATIENCE
                .checked_sub(start.elapsed())
                .and_then(|left| self.output.recv_timeout(left).ok())
                .with_context(|| format!("{keys:?} got no answer:\n{}", self.text()))?;
            self.parser.process(&more);
        }
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }

    pub fn press(&mut self, keys: &str, answer: &str) -> Result<f64> {
        self.press_until(keys, |text| text.contains(answer))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
