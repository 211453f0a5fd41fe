//! The way to the kernel's thread from any other.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use bytes::Bytes;
use hsx_debuggee::{Origin, Stream};
use serde_json::{Value, json};

use crate::debugger::Errand;
use crate::{json_bytes, lock};

/// With this many waiting, whoever writes output is held up.
const FULL: usize = 256;

#[derive(Clone, Debug)]
pub struct Failure {
    pub name: String,
    pub message: String,
    /// What is shown after the name and the message.
    pub details: Vec<String>,
}

impl Failure {
    pub fn new(name: &str, message: impl ToString) -> Self {
        Self { name: name.into(), message: message.to_string(), details: Vec::new() }
    }

    pub fn interrupted() -> Self {
        Self::new("KeyboardInterrupt", "")
    }

    /// The content of an `error`, and of a reply.
    pub fn content(&self) -> Value {
        let headline = format!(
            "\x1b[31m{}\x1b[0m: {}",
            self.name,
            hsx_support::text::printable(&self.message)
        );
        let details =
            self.details.iter().map(|line| hsx_support::text::printable(line).into_owned());
        let traceback = Vec::from_iter([headline].into_iter().chain(details));
        json!({"status": "error", "ename": self.name, "evalue": self.message, "traceback": traceback})
    }
}

/// What has come of a job. Output of origin 0 belongs to the cell that runs, or ran last.
pub enum News {
    /// It can be interrupted from now on.
    Begun,
    Text(Stream, String),
    /// For IOPub. The parts are the metadata, the content and any buffers.
    Publish {
        kind: String,
        parts: Vec<Bytes>,
    },
    Prompt {
        number: u32,
        text: String,
        is_secret: bool,
    },
    /// Nothing waits for that prompt's answer any more.
    Withdrawn(u32),
    /// With the reply's content, if its kind of request has one.
    Done {
        reply: Option<Bytes>,
        has_failed: bool,
    },
    /// No more output will name this origin.
    Released,
    /// The kernel ends, as the user wishes or because the language has died.
    Ended(Option<Failure>),
}

impl News {
    pub fn publish(kind: &str, content: &Value) -> Self {
        Self::Publish { kind: kind.into(), parts: vec!["{}".into(), json_bytes(content)] }
    }

    pub fn reply(content: &Value) -> Self {
        Self::Done { reply: Some(json_bytes(content)), has_failed: content["status"] == "error" }
    }
}

pub(crate) enum Mail {
    News(u32, News),
    DebugReply(Box<crate::kernel::Request>, Value),
    DebugEvent(Value),
    Interrupt,
    Stop,
}

struct Shared {
    /// With the socket that wakes the kernel's poll.
    queue: Mutex<(VecDeque<Mail>, Option<zmq::Socket>)>,
    has_room: Condvar,
    is_debugged: AtomicBool,
    errands: Sender<Errand>,
}

#[derive(Clone)]
pub struct Outlet(Arc<Shared>);

impl Outlet {
    /// Gives the socket that is readable when there is mail.
    pub(crate) fn new(
        context: &zmq::Context,
        errands: Sender<Errand>,
    ) -> zmq::Result<(Self, zmq::Socket)> {
        let (bell, rope) = (context.socket(zmq::PULL)?, context.socket(zmq::PUSH)?);
        bell.bind("inproc://mail")?;
        rope.set_linger(0)?;
        rope.connect("inproc://mail")?;
        let (queue, (has_room, is_debugged)) =
            (Mutex::new((VecDeque::new(), Some(rope))), Default::default());
        Ok((Self(Arc::new(Shared { queue, has_room, is_debugged, errands })), bell))
    }

    pub fn tell(&self, origin: u32, news: News) {
        self.post(Mail::News(origin, news));
    }

    /// The same for a thread that may write without end, which then waits for the kernel's.
    pub fn tell_in_turn(&self, origin: u32, news: News) {
        let waited =
            self.0.has_room.wait_while(lock(&self.0.queue), |(mail, _)| mail.len() >= FULL);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        self.tell(origin, news);
    }

    /// As if a client had asked for that.
    pub fn interrupt(&self) {
        self.post(Mail::Interrupt);
    }

    pub fn stop(&self) {
        self.post(Mail::Stop);
    }

    pub fn is_debugged(&self) -> bool {
        self.0.is_debugged.load(Ordering::SeqCst)
    }

    /// Has the debugger run a task, and gives its output. That ends when the task does, when the cell
    /// is interrupted or when the debugger leaves. A task that is left is paused.
    pub fn follow(&self, task: Origin) -> Receiver<(Stream, String)> {
        let (sender, output) = mpsc::sync_channel(FULL);
        self.errand(Errand::Follow(Box::new(task), sender));
        output
    }

    pub(crate) fn set_debugged(&self, is_debugged: bool) {
        self.0.is_debugged.store(is_debugged, Ordering::SeqCst);
    }

    pub(crate) fn errand(&self, errand: Errand) {
        // That thread ends only with the kernel.
        let _ = self.0.errands.send(errand);
    }

    pub(crate) fn post(&self, mail: Mail) {
        let (queue, rope) = &mut *lock(&self.0.queue);
        let Some(rope) = rope else { return };
        queue.push_back(mail);
        while queue.len() == 1 && rope.send("", zmq::DONTWAIT) == Err(zmq::Error::EINTR) {}
    }

    /// Whatever comes later is dropped.
    pub(crate) fn close(&self) {
        *lock(&self.0.queue) = Default::default();
        self.0.has_room.notify_all();
    }

    pub(crate) fn take(&self) -> VecDeque<Mail> {
        let mail = std::mem::take(&mut lock(&self.0.queue).0);
        if mail.len() >= FULL {
            self.0.has_room.notify_all();
        }
        mail
    }
}
