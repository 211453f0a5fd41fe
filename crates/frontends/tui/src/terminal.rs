//! Taking over the terminal, and giving it back whatever happens.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    Event, KeyEventKind, MouseEventKind,
};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::buffer::Buffer;
use ratatui::prelude::CrosstermBackend;
use ratatui::{Frame, Terminal};

use crate::waker::Waker;

/// That of any Rust program.
const PANIC_STATUS: i32 = 101;
/// Enough for a whole frame, so that none is seen half written.
const FRAME_BYTES: usize = 1 << 16;

/// `name` is that of the command, and `instead` says what works without a terminal.
pub fn require_terminal(name: &str, instead: &str) -> io::Result<()> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb {
        return Ok(());
    }
    Err(io::Error::other(format!("{name} needs a terminal that can move its cursor; {instead}")))
}

/// Ends the screen in good order, from any thread.
#[derive(Clone, Default)]
pub struct Stopper {
    is_raised: Arc<AtomicBool>,
    pub(crate) waker: Waker,
}

impl Stopper {
    pub fn stop(&self) {
        self.is_raised.store(true, Ordering::Relaxed);
        self.waker.wake();
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Relaxed)
    }
}

/// What the user does. Each event wakes the screen, and the terminal's end stops it.
pub fn listen(stopper: Stopper) -> io::Result<Receiver<Event>> {
    let (sender, events) = mpsc::channel();
    thread::Builder::new().name("keyboard".into()).spawn(move || {
        while let Ok(event) = event::read() {
            match event {
                Event::Key(key) if key.kind == KeyEventKind::Release => {}
                Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved => {}
                _ if sender.send(event).is_err() => return,
                _ => stopper.waker.wake(),
            }
        }
        stopper.stop();
    })?;
    Ok(events)
}

pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_mouse: bool,
    shown: Buffer,
}

fn take(has_mouse: bool) -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
    if has_mouse { execute!(io::stdout(), EnableMouseCapture) } else { Ok(()) }
}

/// Each part is tried, as the terminal may be half gone.
fn give_back() {
    let _ = execute!(io::stdout(), DisableMouseCapture);
    let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

impl Screen {
    pub fn open(has_mouse: bool) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            std::process::exit(PANIC_STATUS)
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout()));
        let screen =
            Self { terminal: Terminal::new(backend)?, has_mouse, shown: Buffer::default() };
        take(has_mouse).map(|()| screen)
    }

    /// Tells whether the frame differs from the one before.
    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<bool> {
        let frame = self.terminal.draw(render)?;
        let differs = *frame.buffer != self.shown;
        if differs {
            self.shown.clone_from(frame.buffer);
        }
        Ok(differs)
    }

    /// Makes the next frame be written whole.
    pub fn wipe(&mut self) -> io::Result<()> {
        // `Terminal::clear` asks where the cursor is, and the keyboard's thread would take the answer.
        self.terminal.swap_buffers();
        execute!(io::stdout(), Clear(ClearType::All))
    }

    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Returns once the shell has brought it back.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        // As the terminal would, so that a script that has started it stops too.
        #[cfg(unix)]
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        take(self.has_mouse).and_then(|()| self.wipe())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Ratatui would otherwise try this itself, and panic if it cannot report a failure.
        if self.terminal.show_cursor().is_err() {
            give_back();
            std::process::exit(1)
        }
        give_back();
    }
}
