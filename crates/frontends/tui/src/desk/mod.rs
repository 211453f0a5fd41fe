//! The thread that has the session. It runs commands one after another, and tells the screen what happens.

mod clerk;
mod job;
mod link;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hsx_cli::{Interpreter, Interrupt, Session, Tone};
use hsxdbg::{Error, Event};

pub use job::{Job, Manner, Work};
pub use link::{Connection, Standing};

use crate::effect::Outcome;
use crate::waker::Waker;
use clerk::Clerk;

/// A program that writes faster than the screen takes it in waits when this much is unread.
const MAX_UNREAD: usize = 256;
/// After this, a pause that the desk has not come to is forced on whatever keeps it busy.
const PAUSE_PATIENCE: Duration = Duration::from_millis(50);
/// For leaving an executive in good order.
const PARTING_PATIENCE: Duration = Duration::from_secs(2);

pub enum News {
    Event(Event),
    /// What a command shows as it goes.
    Lines(Vec<(Tone, String)>),
    Standing(Standing),
    /// A command has set the program off and waits for it, or does so no longer.
    Waiting(bool),
    /// Something has happened between commands.
    Changed,
    Outcome(Manner, Result<Outcome, Error>),
    /// For `line`, each of `words` can replace the text from byte `start` on.
    Completions {
        line: String,
        start: usize,
        words: Vec<String>,
    },
    /// Each job ends with this, however it has gone.
    Done,
    Quit(Option<u8>),
}

enum Letter {
    Job(Job),
    /// The client has events.
    Ring,
    Leave,
}

pub struct Desk {
    letters: Sender<Letter>,
    news: Receiver<News>,
    interrupt: Interrupt,
}

impl Desk {
    /// Opening the session counts as its first job.
    pub fn start(session: Session, waker: Waker) -> io::Result<Self> {
        let ((letters, inbox), (outbox, news)) = (mpsc::channel(), mpsc::sync_channel(MAX_UNREAD));
        let (interrupt, clerk) =
            (session.interrupt(), Clerk::new(inbox, letters.clone(), outbox, waker));
        thread::Builder::new().name("desk".into()).spawn(move || clerk.serve(session))?;
        Ok(Self { letters, news, interrupt })
    }

    pub fn submit(&self, job: Job) {
        // Only a desk that has said it quits is gone.
        let _ = self.letters.send(Letter::Job(job));
    }

    /// The job that ends whichever command waits.
    pub fn pause(&self) -> Job {
        let (is_heard, interrupt) = (Arc::<AtomicBool>::default(), self.interrupt.clone());
        let job = Job::new(Work::Pause(is_heard.clone()), Manner::Keyed);
        // Without the thread, only a search through history cannot be cut short.
        let _ = thread::Builder::new().name("pause".into()).spawn(move || {
            thread::sleep(PAUSE_PATIENCE);
            if !is_heard.load(Ordering::Relaxed) {
                interrupt.trigger();
            }
        });
        job
    }

    pub fn next_news(&self) -> Option<News> {
        self.news.try_recv().ok()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        let _ = self.letters.send(Letter::Leave);
        // Nobody will hear of this one, so it is forced on a desk that is still busy.
        drop(self.pause());
        let deadline = Instant::now() + PARTING_PATIENCE;
        while deadline
            .checked_duration_since(Instant::now())
            .is_some_and(|left| self.news.recv_timeout(left).is_ok())
        {}
    }
}
