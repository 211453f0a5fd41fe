//! Every line goes to its file, to whoever follows, and to the broker.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TrySendError};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use hsx_remote::node::Publisher;
use hsx_support::text::printable;
use hsxdbg::Result;

use crate::config::Logging;
use crate::log_files::{self, MANAGER};
use crate::messages::Line;
use crate::{lock, refused};

const QUEUED_LINES: usize = 1024;
/// For a new follower. Nothing is logged while they are read.
const MAX_EARLIER_LINES: usize = 10_000;
const TIME_FOR_AN_ECHO: Duration = Duration::from_millis(100);

struct Follower {
    lines: SyncSender<Line>,
    missed: u64,
}

#[derive(Default)]
struct Writing {
    followers: Vec<Follower>,
    has_failed: bool,
}

pub struct Journal {
    logging: Logging,
    /// The supervisor's own lines go to standard output too. The sender is dropped once its line has.
    echo: Option<SyncSender<(String, Sender<()>)>>,
    writing: Mutex<Writing>,
    publisher: OnceLock<Publisher>,
}

/// Laid out like the components' own.
fn own_line(level: &str, text: &str, is_alert: bool) -> Line {
    let text = format!("{level:<7} {}", printable(text).replace('\n', " "));
    Line { time: log_files::now(), source: MANAGER.into(), text, is_alert }
}

/// On a thread of its own, as a stalled pipe must not hold up a restart.
fn start_echo() -> SyncSender<(String, Sender<()>)> {
    let (echo, lines) = mpsc::sync_channel(QUEUED_LINES);
    std::thread::spawn(move || {
        for (line, _written) in lines {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    });
    echo
}

impl Follower {
    /// Tells whether it is still there. A slow one holds nothing up.
    fn take(&mut self, line: &Line) -> bool {
        if self.missed > 0 {
            let text = format!("{} lines came too fast, and are only in the files", self.missed);
            let gap = Line { source: line.source.clone(), ..own_line("warning", &text, false) };
            self.missed *= u64::from(self.lines.try_send(gap).is_err());
        }
        let outcome = self.lines.try_send(line.clone());
        self.missed += u64::from(outcome.is_err());
        !matches!(outcome, Err(TrySendError::Disconnected(_)))
    }
}

impl Journal {
    pub fn open(logging: &Logging, echoes: bool) -> Result<Self> {
        let (version, pid) = (env!("CARGO_PKG_VERSION"), std::process::id());
        let first =
            own_line("info", &format!("the supervisor begins (hsx {version}, pid {pid})"), false);
        log_files::append(logging, &first).map_err(|why| {
            refused(format!("cannot write logs in {}: {why}", logging.folder.display()))
        })?;
        Ok(Self {
            logging: logging.clone(),
            echo: echoes.then(start_echo),
            writing: Mutex::default(),
            publisher: OnceLock::new(),
        })
    }

    pub fn publish_to(&self, publisher: Publisher) {
        let _ = self.publisher.set(publisher);
    }

    pub fn note(&self, text: impl AsRef<str>) {
        self.note_at("info", text.as_ref(), false);
    }

    pub fn note_at(&self, level: &str, text: &str, is_alert: bool) {
        let line = own_line(level, text, is_alert);
        if let Some(echo) = &self.echo {
            let (written, wait) = mpsc::channel();
            drop(echo.try_send((format!("{} {}", line.time, line.text), written)));
            let _ = wait.recv_timeout(TIME_FOR_AN_ECHO);
        }
        self.add(line);
    }

    /// A line that has a time of its own keeps that.
    pub fn output(&self, source: &str, text: &str) {
        let (time, text) = log_files::split_time(text)
            .map_or_else(|| (log_files::now(), text), |(time, text)| (time.into(), text));
        self.add(Line {
            time,
            source: source.into(),
            text: printable(text).into(),
            is_alert: false,
        });
    }

    fn add(&self, line: Line) {
        let mut writing = lock(&self.writing);
        let failure = log_files::append(&self.logging, &line).err();
        let had_failed = std::mem::replace(&mut writing.has_failed, failure.is_some());
        let complaint = failure.filter(|_| !had_failed).map(|why| {
            own_line(
                "error",
                &format!("cannot write logs in {}: {why}", self.logging.folder.display()),
                true,
            )
        });
        for line in [line].into_iter().chain(complaint) {
            writing.followers.retain_mut(|follower| follower.take(&line));
            self.publisher
                .get()
                .inspect(|it| it.publish(serde_json::to_vec(&line).unwrap_or_default()));
        }
    }

    /// The newest lines so far, and all that come after them.
    pub fn follow(&self, sources: &[String], count: usize) -> (Vec<Line>, Receiver<Line>) {
        let (mut writing, (lines, later)) = (lock(&self.writing), mpsc::sync_channel(QUEUED_LINES));
        writing.followers.push(Follower { lines, missed: 0 });
        (log_files::tail(&self.logging.folder, sources, count.min(MAX_EARLIER_LINES)), later)
    }
}
