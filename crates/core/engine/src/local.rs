//! The in-process transport: the protocol's messages over a channel.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender, TryRecvError};
use std::time::{Duration, Instant};

use hsx_protocol::{Event, EventTypes, Pid, Reply, Request, Result, Transport, unix_time};

use crate::event_queue::{EventQueue, engine_gone};
use crate::{Activity, Caller, Engine, Target, Wake};

/// Gives a target and its engine a thread, which ends when the connection is dropped. The
/// connection gets every event from the first.
pub fn spawn(
    engine: Engine,
    target: impl Target + Send + 'static,
) -> std::io::Result<LocalConnection> {
    let (server, connector) = LocalServer::new(engine);
    let connection = connector.connect();
    server.spawn(target, &connector).map(|()| connection)
}

/// The same for clients that come and go. Without one, events are dropped.
pub fn spawn_shared(target: impl Target + Send + 'static) -> std::io::Result<Connector> {
    let (server, connector) = LocalServer::new(Engine::default());
    server.spawn(target, &connector).map(|()| connector)
}

/// All that crosses to the target's thread.
enum Mail {
    Subscribe(Subscriber),
    Call(Box<Request>, SyncSender<Result<Reply>>),
    /// An event queue has drained or closed, or the program has news.
    Wake,
}

/// Waits like `recv_timeout`, but stays awake for a moment first. Requests come in bursts, and
/// waking a thread takes longer than answering one.
fn receive<T>(
    channel: &Receiver<T>,
    patience: Duration,
) -> std::result::Result<T, RecvTimeoutError> {
    const AWAKE: Duration = Duration::from_micros(100);
    let start = Instant::now();
    loop {
        match channel.try_recv() {
            Ok(message) => return Ok(message),
            Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
            Err(TryRecvError::Empty) if patience.is_zero() => {
                return Err(RecvTimeoutError::Timeout);
            }
            Err(TryRecvError::Empty) if start.elapsed() < AWAKE => std::thread::yield_now(),
            Err(TryRecvError::Empty) => {
                return channel.recv_timeout(patience.saturating_sub(AWAKE));
            }
        }
    }
}

/// The engine's end of a queue. However the engine ends, a waiting client learns of it.
struct Subscriber(Arc<EventQueue>);

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// The loop on the target's thread: answer requests, let the target run, pass its events on.
struct LocalServer {
    engine: Engine,
    inbox: Receiver<Mail>,
    subscribers: Vec<Subscriber>,
    last_seq: u64,
}

impl LocalServer {
    fn new(engine: Engine) -> (Self, Connector) {
        let (sender, inbox) = mpsc::channel();
        (
            Self { engine, inbox, subscribers: Vec::new(), last_seq: 0 },
            Connector { inbox: sender.into() },
        )
    }

    fn spawn(
        mut self,
        mut target: impl Target + Send + 'static,
        connector: &Connector,
    ) -> std::io::Result<()> {
        target.concurrent().into_iter().for_each(|part| part.set_wake(connector.wake()));
        std::thread::Builder::new()
            .name("target".into())
            .spawn(move || self.serve(&mut target))
            .map(drop)
    }

    /// Runs the target in slices until no client is left and none can come.
    fn serve(&mut self, target: &mut dyn Target) {
        let mut patience = Duration::ZERO;
        while self.attend(target, patience) {
            let is_held = self.subscribers.iter().any(|subscriber| subscriber.0.holds_target());
            let activity = if is_held { Activity::Idle } else { self.engine.advance(target) };
            self.publish(target);
            patience = activity.patience();
        }
    }

    /// Waits up to `patience` for mail, and deals with one piece. Tells whether more can come.
    fn attend(&mut self, target: &mut dyn Target, patience: Duration) -> bool {
        match receive(&self.inbox, patience) {
            Ok(Mail::Subscribe(subscriber)) => self.subscribers.push(subscriber),
            Ok(Mail::Call(request, reply_to)) => {
                let reply = self.engine.answer(target, Caller::SOLE, *request);
                self.publish(target);
                // A client that has gone needs no reply.
                let _ = reply_to.send(reply);
            }
            Ok(Mail::Wake) => self.subscribers.retain(|subscriber| !subscriber.0.is_closed()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return false,
        }
        true
    }

    fn publish(&mut self, target: &mut dyn Target) {
        let happened = self.engine.take_events(target);
        if happened.is_empty() {
            return;
        }
        let (ts, numbered) = (unix_time(), (self.last_seq + 1..).zip(happened));
        let events: Vec<Event> =
            numbered.map(|(seq, (pid, kind))| Event { seq, ts, pid, kind }).collect();
        self.last_seq += events.len() as u64;
        self.subscribers.iter().for_each(|subscriber| subscriber.0.extend(&events));
    }
}

/// Makes connections to one engine, from any thread.
#[derive(Clone)]
pub struct Connector {
    inbox: Arc<Sender<Mail>>,
}

impl Connector {
    /// It does not keep the engine alive.
    fn wake(&self) -> Wake {
        let inbox = Arc::downgrade(&self.inbox);
        Arc::new(move || _ = inbox.upgrade().map(|inbox| inbox.send(Mail::Wake)))
    }

    /// If the engine has ended, the connection reports that when it is used.
    pub fn connect(&self) -> LocalConnection {
        let events = Arc::new(EventQueue::default());
        let _ = self.inbox.send(Mail::Subscribe(Subscriber(events.clone())));
        LocalConnection { inbox: self.inbox.clone(), events }
    }
}

pub struct LocalConnection {
    inbox: Arc<Sender<Mail>>,
    events: Arc<EventQueue>,
}

impl LocalConnection {
    fn wake_engine(&self) {
        let _ = self.inbox.send(Mail::Wake);
    }
}

impl Transport for LocalConnection {
    fn call(&self, request: Request) -> Result<Reply> {
        let (reply_to, reply) = mpsc::sync_channel(1);
        self.inbox.send(Mail::Call(Box::new(request), reply_to)).map_err(|_| engine_gone())?;
        receive(&reply, Duration::MAX).map_err(|_| engine_gone())?
    }

    fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        self.events.pop(timeout, || self.wake_engine())
    }

    fn promised_event(&self) -> u64 {
        self.events.newest()
    }

    fn add_event_types(&self, types: EventTypes) -> Result<()> {
        self.events.add_types(types);
        Ok(())
    }

    fn reports_changes(&self, _: Option<Pid>) -> bool {
        true
    }
}

impl Drop for LocalConnection {
    fn drop(&mut self) {
        self.events.close();
        self.wake_engine();
    }
}
