//! One program. Its news is read as it comes, so it runs on between calls.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hsx_debuggee::{Debuggee, Launcher, News, Origin, Status, words};
use hsxdbg::{
    BreakpointId, BreakpointSpec, Client, ErrorCode, Frame, Motion, Pid, Result, StopReason,
    Trigger,
};

use crate::transcript::Transcript;

/// Then a tool may have the lock.
const NEWS_PER_TURN: usize = 256;
/// How long a cancellation may go unnoticed.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub struct Program {
    pub session: u32,
    pub name: String,
    pub debuggee: Debuggee,
    pub transcript: Transcript,
    /// How much of the transcript replies have covered.
    pub reported: usize,
    pub wants_input: bool,
    /// A reply has told of the present stop, or of the end.
    pub is_told: bool,
    /// The breakpoint of a run's `until`, which goes at the next stop.
    pub destination: Option<BreakpointId>,
    /// That alone has caused the present stop.
    pub has_arrived: bool,
    /// The last motion was one instruction.
    pub shows_machine: bool,
    /// To set again: in an executive as they were after the last tool, and otherwise at the end.
    breakpoints: Vec<BreakpointSpec>,
    watches_sources: bool,
    origin: Origin,
    open: Box<Opener>,
}

type Opener = dyn Fn(&Origin) -> Result<Debuggee> + Send;

impl Program {
    /// Tells whether there may be more.
    fn catch_up(&mut self) -> bool {
        for _ in 0..NEWS_PER_TURN {
            match self.debuggee.next_news() {
                None => return false,
                Some(News::Output(_, text)) => self.transcript.push(&text),
                Some(News::Log(id, message)) => {
                    self.transcript.remark(&format!("breakpoint {id}: {message}"))
                }
                Some(News::Remark(line)) => self.transcript.remark(&line),
                Some(News::InputWanted) => self.wants_input = true,
                Some(News::Stopped(halt)) => {
                    self.has_arrived = matches!(halt.reason, StopReason::Breakpoint { breakpoints } if breakpoints == self.destination.as_slice());
                    (self.wants_input, self.is_told) = (false, false);
                    // It is gone already if it was reached.
                    let _ = self
                        .destination
                        .take()
                        .map(|id| self.debuggee.client().remove_breakpoint(id));
                }
                Some(News::Ended(_)) if self.regain().is_some() => {}
                Some(News::Ended(_)) => {
                    self.is_told = false;
                    self.name_unloaded_breakpoints();
                    if self.debuggee.is_launched() {
                        self.keep_breakpoints();
                    }
                    let _ = self.debuggee.tidy_up();
                }
                Some(_) => {}
            }
        }
        true
    }

    /// In an executive that has been restarted. It runs or stands as it did.
    fn regain(&mut self) -> Option<()> {
        let ((origin, moves), was_running) =
            (self.debuggee.successor()?, self.debuggee.was_running());
        self.debuggee = (self.open)(&origin).ok()?;
        (self.destination, self.is_told, self.has_arrived) = (None, false, false);
        self.transcript.remark(words::REGAINED);
        for mut spec in self.breakpoints.clone() {
            spec.pid = spec
                .pid
                .map(|was| moves.iter().find(|(old, _)| *old == was).map_or(was, |(_, new)| *new));
            if let Err(why) = self.debuggee.client().add_breakpoint(spec, None) {
                self.transcript.remark(&format!("One could not be set again: {why}"));
            }
        }
        if was_running && !self.debuggee.is_observer() {
            // If that fails, the reply shows it standing.
            let _ = self.debuggee.resume(self.debuggee.current_pid(), &Motion::Continue, false);
        }
        Some(())
    }

    pub fn watch_sources(&mut self) -> Result<()> {
        self.client()?.watch_sources(true)?;
        self.watches_sources = true;
        Ok(())
    }

    /// It is launched anew, as a script that has ended has no engine left to ask.
    pub fn restart(&mut self) -> Result<()> {
        if !self.debuggee.is_launched() {
            return Err(ErrorCode::Refused
                .because("only a launched program can be restarted. Call end, and attach again."));
        }
        if self.client().is_ok() {
            self.keep_breakpoints();
        }
        self.debuggee = (self.open)(&self.origin)?;
        self.destination = None;
        (self.wants_input, self.has_arrived, self.shows_machine) = (false, false, false);
        for spec in self.breakpoints.clone() {
            if let Err(why) = self.debuggee.client().add_breakpoint(spec.clone(), None) {
                self.transcript.remark(&match spec.trigger {
                    Trigger::Data { expression, .. } => {
                        format!("The watch on {expression} is deleted, as its frame is gone.")
                    }
                    _ => format!("A breakpoint could not be set again: {why}"),
                });
            }
        }
        if self.watches_sources { self.watch_sources() } else { Ok(()) }
    }

    fn note_breakpoints(&mut self) {
        let is_own = !self.debuggee.is_launched()
            && !self.debuggee.is_observer()
            && !self.debuggee.has_ended();
        if is_own {
            self.keep_breakpoints();
        }
    }

    fn keep_breakpoints(&mut self) {
        // The request may itself have reached a new VM, which has none yet.
        if let Ok(listed) = self.debuggee.client().breakpoints()
            && !self.debuggee.has_reached_successor()
        {
            let lasting = listed.into_iter().filter(|it| Some(it.id) != self.destination);
            self.breakpoints = lasting.map(|it| it.spec).collect();
        }
    }

    /// In Lua a slip of the finger only makes a breakpoint wait.
    fn name_unloaded_breakpoints(&mut self) {
        let listed = self.debuggee.is_launched().then(|| self.debuggee.client().breakpoints());
        for breakpoint in listed.and_then(Result::ok).unwrap_or_default() {
            if let (Trigger::Code(location), []) =
                (&breakpoint.spec.trigger, &breakpoint.places[..])
            {
                self.transcript.remark(&format!("'{location}' was never loaded; check the name"));
            }
        }
    }

    /// Reads all that came before the last reply, unless the program is running and has no end of it.
    pub fn settle(&mut self) {
        while self.catch_up() && !matches!(self.debuggee.status(), Status::Running) {}
    }

    /// One that came after a wait had timed out. To resume now would pass it unseen.
    pub fn has_unseen_stop(&self) -> bool {
        !self.is_told && !matches!(self.debuggee.status(), Status::Running)
    }

    pub fn client(&self) -> Result<&Client> {
        let client = Some(self.debuggee.client())
            .filter(|_| !self.debuggee.has_ended() || self.debuggee.has_history());
        client.ok_or_else(|| ErrorCode::Ended.because("the program has ended"))
    }

    /// Without a name, the one that has stopped.
    pub fn task(&self, named: Option<Pid>) -> Pid {
        named.unwrap_or(self.debuggee.current_pid())
    }

    pub fn frame(&self, task: Option<Pid>, index: Option<usize>) -> Result<Frame> {
        self.client()?.frame(self.task(task), index.unwrap_or(0))
    }
}

#[derive(Default)]
pub struct Session {
    /// `None` once it is closed.
    program: Mutex<Option<Program>>,
    changed: Condvar,
}

fn closed() -> hsxdbg::Error {
    ErrorCode::NotFound.because("the session has been ended. Call launch or attach.")
}

impl Session {
    pub fn open(id: u32, origin: &Origin, launcher: &Launcher) -> Result<Arc<Self>> {
        let session = Arc::<Self>::default();
        let (rung, mut slot) = (Arc::downgrade(&session), session.lock());
        let launcher = launcher.clone();
        let open = Box::new(move |origin: &Origin| {
            let rung = rung.clone();
            Debuggee::open(origin, &launcher, move || {
                rung.upgrade().iter().for_each(|session| session.read_news())
            })
        });
        let debuggee = open(origin)?;
        let name = debuggee.tasks()?.first().map(|task| task.program.clone()).unwrap_or_default();
        let (transcript, reported, wants_input, is_told, destination, has_arrived, shows_machine) =
            Default::default();
        *slot = Some(Program {
            session: id,
            name,
            debuggee,
            transcript,
            reported,
            wants_input,
            is_told,
            destination,
            has_arrived,
            shows_machine,
            breakpoints: Vec::new(),
            watches_sources: false,
            origin: origin.clone(),
            open,
        });
        drop(slot);
        Ok(session)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Program>> {
        self.program.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_news(&self) {
        loop {
            let has_more = self.lock().as_mut().is_some_and(Program::catch_up);
            self.changed.notify_all();
            if !has_more {
                return;
            }
            std::thread::yield_now();
        }
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Program) -> Result<T>) -> Result<T> {
        let mut slot = self.lock();
        let program = slot.as_mut().ok_or_else(closed)?;
        program.settle();
        let outcome = work(program);
        program.note_breakpoints();
        program.settle();
        self.changed.notify_all();
        outcome
    }

    /// Until the program no longer runs or wants input, the deadline, or a cancellation. Other tools
    /// can be called meanwhile.
    pub fn wait(&self, deadline: Instant, is_cancelled: &dyn Fn() -> bool) {
        let runs = |program: &Program| match program.debuggee.status() {
            Status::Running => !program.wants_input,
            // An observer waits for the owner's next stop.
            Status::Stopped(_) => program.is_told && program.debuggee.is_observer(),
            Status::Ended(_) => false,
        };
        let mut slot = self.lock();
        while let Some(left) = deadline
            .checked_duration_since(Instant::now())
            .filter(|_| slot.as_ref().is_some_and(runs) && !is_cancelled())
        {
            slot = self
                .changed
                .wait_timeout(slot, left.min(BETWEEN_LOOKS))
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }

    pub fn close(&self) {
        *self.lock() = None;
        self.changed.notify_all();
    }
}
