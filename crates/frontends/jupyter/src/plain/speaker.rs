//! An interpreter's voice: what it says belongs to the job that runs.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use serde_json::Value;

use crate::wire::END_OF_INPUT;
use crate::{Failure, Job, News, Outlet, Stream, lock};

#[derive(Default)]
struct Current {
    /// 0 between jobs.
    origin: u32,
    may_ask: bool,
    is_interrupted: bool,
    prompt: u32,
    answer: Option<String>,
}

struct Shared {
    outlet: Outlet,
    current: Mutex<Current>,
    changed: Condvar,
    /// Held while a job is being interrupted, so that it cannot give way to the next meanwhile.
    turn: Mutex<()>,
}

#[derive(Clone)]
pub struct Speaker(Arc<Shared>);

impl Speaker {
    pub(super) fn new(outlet: Outlet) -> Self {
        let (current, changed, turn) = Default::default();
        Self(Arc::new(Shared { outlet, current, changed, turn }))
    }

    pub fn outlet(&self) -> &Outlet {
        &self.0.outlet
    }

    fn tell(&self, news: News) {
        let origin = lock(&self.0.current).origin;
        self.0.outlet.tell_in_turn(origin, news);
    }

    pub fn write(&self, stream: Stream, text: String) {
        if !text.is_empty() {
            self.tell(News::Text(stream, text));
        }
    }

    pub fn publish(&self, kind: &str, content: &Value) {
        self.tell(News::publish(kind, content));
    }

    pub fn is_interrupted(&self) -> bool {
        lock(&self.0.current).is_interrupted
    }

    /// Waits for a line from the client. `None` is the end of the input.
    pub fn ask(&self, text: &str) -> Result<Option<String>, Failure> {
        let mut current = lock(&self.0.current);
        if !current.may_ask {
            return Err(Failure::new("StdinNotImplementedError", "this client takes no input"));
        }
        (current.prompt, current.answer) = (current.prompt + 1, None);
        let (origin, number) = (current.origin, current.prompt);
        self.0.outlet.tell(origin, News::Prompt { number, text: text.into(), is_secret: false });
        let waited =
            self.0.changed.wait_while(current, |it| it.answer.is_none() && !it.is_interrupted);
        let answer = waited.unwrap_or_else(PoisonError::into_inner).answer.take();
        self.0.outlet.tell(origin, News::Withdrawn(number));
        answer.map(|line| (line != END_OF_INPUT).then_some(line)).ok_or_else(Failure::interrupted)
    }

    pub(super) fn answer(&self, prompt: u32, text: String) {
        let mut current = lock(&self.0.current);
        if current.prompt == prompt {
            current.answer = Some(text);
            self.0.changed.notify_all();
        }
    }

    pub(super) fn is_running(&self) -> bool {
        lock(&self.0.current).origin != 0
    }

    /// Gives the job that runs.
    pub(super) fn raise_interrupt(&self) -> Option<u32> {
        let mut current = lock(&self.0.current);
        current.is_interrupted = true;
        self.0.changed.notify_all();
        Some(current.origin).filter(|&origin| origin != 0)
    }

    pub(super) fn while_running(&self, origin: u32, act: impl FnOnce()) {
        let _turn = lock(&self.0.turn);
        if lock(&self.0.current).origin == origin {
            act();
        }
    }

    pub(super) fn begin(&self, job: &Job) {
        let mut current = lock(&self.0.current);
        let may_ask = job.cell.as_ref().is_some_and(|cell| cell.allow_stdin);
        *current =
            Current { origin: job.origin, may_ask, prompt: current.prompt, ..Current::default() };
        self.0.outlet.tell(job.origin, News::Begun);
    }

    pub(super) fn end(&self, reply: Option<&Value>) {
        let _turn = lock(&self.0.turn);
        let origin = std::mem::take(&mut lock(&self.0.current).origin);
        self.0
            .outlet
            .tell(origin, reply.map_or(News::Done { reply: None, has_failed: false }, News::reply));
        self.0.outlet.tell(origin, News::Released);
    }
}
