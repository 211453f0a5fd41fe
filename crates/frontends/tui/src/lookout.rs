//! Reading on another thread, so that a slow answer never holds up a frame.
//!
//! A panel says at each frame what it wants to see. An answer that comes within the frame's budget
//! is drawn at once. For a later one the panel draws its last answer, and another frame follows.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hsxdbg::{ErrorCode, Result};

use crate::waker::Waker;

/// How long an answer holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    /// Until a program may have been loaded again.
    Lasting,
    /// Until anything has happened, and it cannot be read while the task runs.
    Still,
    /// Until anything has happened.
    Live,
}

type Errand<R> = Box<dyn FnOnce(&mut R) + Send>;

/// A thread that reads with an `R`.
pub struct Lookout<R> {
    errands: Sender<Errand<R>>,
    has_answered: Arc<AtomicBool>,
    /// Both rise, the first with every change and the second with every program.
    edition: u64,
    lasting_edition: u64,
    /// The edition at which the present thread began. Answers that an earlier one owes are given up.
    first_edition: u64,
    pub is_task_moving: bool,
    deadline: Instant,
    has_missed: bool,
    silent_since: Option<Instant>,
}

impl<R: 'static> Lookout<R> {
    /// `make` runs on the new thread, which wakes the screen after each answer.
    pub fn start(waker: &Waker, make: impl FnOnce() -> R + Send + 'static) -> io::Result<Self> {
        let (errands, asked) = mpsc::channel::<Errand<R>>();
        let has_answered = Arc::<AtomicBool>::default();
        let (flag, waker) = (has_answered.clone(), waker.clone());
        thread::Builder::new().name("lookout".into()).spawn(move || {
            let mut reader = make();
            for errand in asked {
                errand(&mut reader);
                flag.store(true, Ordering::Release);
                waker.wake();
            }
        })?;
        Ok(Self {
            errands,
            has_answered,
            edition: 0,
            lasting_edition: 0,
            first_edition: 0,
            is_task_moving: false,
            deadline: Instant::now(),
            has_missed: false,
            silent_since: None,
        })
    }

    /// With a new thread, as the old one may be stuck on a dead connection.
    pub fn replace_reader(
        &mut self,
        waker: &Waker,
        make: impl FnOnce() -> R + Send + 'static,
    ) -> io::Result<()> {
        let edition = self.edition + 1;
        *self = Self {
            edition,
            lasting_edition: edition,
            first_edition: edition,
            ..Self::start(waker, make)?
        };
        Ok(())
    }

    pub fn edition(&self) -> u64 {
        self.edition
    }

    /// Whatever has this life or a shorter one is read again when it is next wanted.
    pub fn outdate(&mut self, life: Life) {
        self.edition += 1;
        if life == Life::Lasting {
            self.lasting_edition = self.edition;
        }
    }

    pub fn begin_frame(&mut self, budget: Duration) {
        if self.has_answered.swap(false, Ordering::Acquire) || !self.has_missed {
            self.silent_since = None;
        }
        (self.deadline, self.has_missed) = (Instant::now() + budget, false);
    }

    /// Whether something that the last frame went without may have come.
    pub fn has_late_answer(&self) -> bool {
        self.has_missed && self.has_answered.load(Ordering::Acquire)
    }

    /// Since when it has owed an answer and given none.
    pub fn silent_since(&self) -> Option<Instant> {
        self.silent_since.filter(|_| self.has_missed)
    }
}

/// The newest answer, if there has been any. It may be to an earlier question.
pub type Seen<T> = Option<Result<Arc<T>>>;

/// One thing that is read again and again. `K` holds whatever the question depends on.
pub struct Reading<K, T> {
    asked: Option<(K, u64)>,
    awaited: Option<Receiver<Result<T>>>,
    seen: Seen<T>,
}

impl<K, T> Default for Reading<K, T> {
    fn default() -> Self {
        Self { asked: None, awaited: None, seen: None }
    }
}

impl<K: Clone + PartialEq + Send + 'static, T: Send + 'static> Reading<K, T> {
    /// At most one question is under way, so a slow reader is asked only for the newest.
    pub fn get<R>(
        &mut self,
        lookout: &mut Lookout<R>,
        life: Life,
        key: K,
        read: impl FnOnce(&mut R, K) -> Result<T> + Send + 'static,
    ) -> Seen<T> {
        let asked_at = self.asked.as_ref().map(|(_, edition)| *edition);
        self.awaited.take_if(|_| asked_at < Some(lookout.first_edition));
        self.collect(lookout);
        let oldest = if life == Life::Lasting { lookout.lasting_edition } else { lookout.edition };
        let is_current =
            self.asked.as_ref().is_some_and(|(asked, at)| *asked == key && *at >= oldest);
        let has_to_wait = self.awaited.is_some() || life == Life::Still && lookout.is_task_moving;
        if !is_current && !has_to_wait {
            let (answer, awaited) = mpsc::channel();
            (self.asked, self.awaited) = (Some((key.clone(), lookout.edition)), Some(awaited));
            // Either end may be gone, and then nobody cares.
            let _ =
                lookout.errands.send(Box::new(move |reader| _ = answer.send(read(reader, key))));
            self.collect(lookout);
        }
        self.last()
    }

    pub fn last(&self) -> Seen<T> {
        self.seen.clone()
    }

    pub fn is_awaited(&self) -> bool {
        self.awaited.is_some()
    }

    /// The last answer, unless it was an error.
    pub fn value(&self) -> Option<Arc<T>> {
        self.last()?.ok()
    }

    fn collect<R>(&mut self, lookout: &mut Lookout<R>) {
        let Some(awaited) = self.awaited.take() else { return };
        match awaited.recv_timeout(lookout.deadline.saturating_duration_since(Instant::now())) {
            // What was last seen tells more than these, which the status bar shows.
            Ok(Err(error))
                if matches!(error.code, ErrorCode::Running | ErrorCode::Disconnected) => {}
            Ok(answer) => self.seen = Some(answer.map(Arc::new)),
            Err(RecvTimeoutError::Timeout) => {
                (self.awaited, lookout.has_missed) = (Some(awaited), true);
                lookout.silent_since.get_or_insert_with(Instant::now);
            }
            Err(RecvTimeoutError::Disconnected) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);

    fn count(reads: &mut u32, key: u32) -> Result<(u32, u32)> {
        *reads += 1;
        Ok((key, *reads))
    }

    #[test]
    fn an_answer_holds_for_its_life() {
        let waker = Waker::default();
        let (mut lookout, mut reading) =
            (Lookout::start(&waker, || 0).unwrap(), Reading::default());
        lookout.begin_frame(AMPLE);
        let mut get =
            |lookout: &mut _, life, key| *reading.get(lookout, life, key, count).unwrap().unwrap();
        assert_eq!(
            [7, 7, 8].map(|key| get(&mut lookout, Life::Live, key)),
            [(7, 1), (7, 1), (8, 2)]
        );
        lookout.outdate(Life::Live);
        lookout.is_task_moving = true;
        let lives = [Life::Lasting, Life::Still, Life::Live];
        assert_eq!(lives.map(|life| get(&mut lookout, life, 8)), [(8, 2), (8, 2), (8, 3)]);
    }

    #[test]
    fn a_slow_reader_is_asked_only_for_the_newest() {
        let waker = Waker::default();
        let (mut lookout, mut reading) =
            (Lookout::start(&waker, || 0).unwrap(), Reading::default());
        let (release, gate) = mpsc::channel();
        lookout.begin_frame(Duration::ZERO);
        let held = move |reads: &mut u32, key| gate.recv().map(|()| count(reads, key)).unwrap();
        assert!(reading.get(&mut lookout, Life::Live, 1, held).is_none());
        assert!(reading.get(&mut lookout, Life::Live, 2, count).is_none());
        release.send(()).unwrap();
        while !lookout.has_late_answer() {
            waker.sleep(None);
        }
        lookout.begin_frame(AMPLE);
        assert_eq!(*reading.get(&mut lookout, Life::Live, 3, count).unwrap().unwrap(), (3, 2));
    }
}
