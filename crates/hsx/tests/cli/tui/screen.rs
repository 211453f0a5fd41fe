//! A full screen, used as a person would: do something, and wait until it shows.

use std::path::Path;
use std::time::Duration;

use crate::harness::{Folder, HSX, repository};
use crate::pty::{Size, Terminal};
use crate::site::{Site, squeezed};
use crate::support::PATIENCE;

pub const SMALL: Size = (80, 24);
pub const LARGE: Size = (120, 40);

pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const END: &str = "\x1b[F";
pub const PAGE_DOWN: &str = "\x1b[6~";
/// It does what Esc does, and cannot be taken for the start of the next key.
pub const BACK: &str = "\x7f";
/// Empties a prompt.
pub const WIPE: &str = "\x15";

pub struct Screen {
    pub terminal: Terminal,
}

pub fn with_stock() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("stock.lua", std::fs::read(repository().join("examples/lua/stock.lua")).unwrap());
    folder
}

impl Screen {
    /// `arguments` follow `hsx`, and are quoted as in a shell.
    pub fn open(folder: &Folder, arguments: &str, size: Size) -> Self {
        let words = shlex::split(arguments).unwrap();
        let words = Vec::from_iter([HSX].into_iter().chain(words.iter().map(String::as_str)));
        Self { terminal: Terminal::start(folder, &words, size, "") }
    }

    /// Once it is stopped at the start of the mailbox example.
    pub fn of_example(folder: &Folder, flags: &str, size: Size) -> Self {
        let mut screen =
            Self::open(folder, &format!("tui {flags} logger.mvasm sensor.mvasm"), size);
        screen.shows("▶ 15 LDI32 R1, mailbox").shows("pid 1 │ stopped");
        screen
    }

    pub fn at(site: &Site, arguments: &str, size: Size) -> Self {
        Self::open(&site.folder, &format!("{arguments} --port {}", site.port), size)
    }

    fn has(terminal: &Terminal, text: &str) -> bool {
        squeezed(&terminal.rows().join("\n")).contains(text)
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.terminal.send(keys);
        self
    }

    pub fn command(&mut self, line: &str) -> &mut Self {
        self.keys(&format!(":{line}\r"))
    }

    /// Waits for it. Each run of blanks on the screen counts as one.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.terminal.await_screen(text, |terminal| Self::has(terminal, text));
        self
    }

    /// Waits until it is gone.
    #[track_caller]
    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.terminal.await_screen(&format!("no {text}"), |terminal| !Self::has(terminal, text));
        self
    }

    /// The column and the row of its first character.
    fn find(terminal: &Terminal, text: &str) -> Option<(u16, u16)> {
        let mut rows = terminal.rows().into_iter().zip(0..);
        rows.find_map(|(row, y)| Some((row[..row.find(text)?].chars().count() as u16, y)))
    }

    #[track_caller]
    pub fn place_of(&mut self, text: &str) -> (u16, u16) {
        self.terminal.await_screen(text, |terminal| Self::find(terminal, text).is_some());
        Self::find(&self.terminal, text).unwrap()
    }

    /// Waits until the text's last character looks so.
    #[track_caller]
    pub fn styles(&mut self, text: &str, is_so: impl Fn(&vt100::Cell) -> bool) -> &mut Self {
        self.terminal.await_screen(&format!("a style on {text}"), |terminal| {
            let last = |(x, y)| terminal.screen().cell(y, x + text.chars().count() as u16 - 1);
            Self::find(terminal, text).and_then(last).is_some_and(&is_so)
        });
        self
    }

    /// Waits until the cursor of a panel is on it.
    #[track_caller]
    pub fn selects(&mut self, text: &str) -> &mut Self {
        self.styles(text, vt100::Cell::inverse)
    }

    /// Waits until the whole screen is as in `screens/NAME-80x24.txt`, which `cargo xtask docs` writes.
    #[track_caller]
    pub fn looks_like(&mut self, name: &str) -> &mut Self {
        let (rows, columns) = self.terminal.screen().size();
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("tests/cli/tui/screens/{name}-{columns}x{rows}.txt"));
        let whole = |terminal: &Terminal| terminal.rows().join("\n") + "\n";
        if std::env::var_os("HSX_UPDATE_DOCS").is_some() {
            while self.terminal.take_output(Duration::from_secs(1)) {}
            std::fs::write(&path, whole(&self.terminal)).unwrap();
        }
        let expected = std::fs::read_to_string(&path).unwrap();
        self.terminal.await_screen(&expected, |terminal| whole(terminal) == expected);
        self
    }

    pub fn is_taken_over(&self) -> bool {
        let screen = self.terminal.screen();
        screen.alternate_screen()
            || screen.hide_cursor()
            || screen.bracketed_paste()
            || screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None
    }

    /// Waits for its end, and sees that it has left the terminal as it was.
    #[track_caller]
    pub fn ends_with(&mut self, status: u32) {
        while self.terminal.take_output(PATIENCE) {}
        let ended = crate::support::eventually(|| self.terminal.child.try_wait().unwrap());
        assert_eq!(ended.exit_code(), status, "{}", self.terminal.text());
        assert!(!self.is_taken_over() && self.terminal.has_first_modes());
    }
}
