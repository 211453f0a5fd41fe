//! The in-process transport: the protocol's messages over a channel.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use hsx_protocol::{Event, Reply, Request, Result, Transport};

use crate::engine::{Mail, Subscriber, receive};
use crate::event_queue::{EventQueue, engine_gone};
use crate::{Engine, Target};

/// Gives a target a thread and an engine of its own, which end when the connection is dropped.
/// The connection gets every event from the first.
pub fn spawn(mut target: impl Target + Send + 'static) -> std::io::Result<LocalConnection> {
    let (mut engine, connector) = Engine::new();
    let connection = connector.connect();
    std::thread::Builder::new().name("target".into()).spawn(move || engine.serve(&mut target))?;
    Ok(connection)
}

/// Makes connections to one engine, from any thread.
#[derive(Clone)]
pub struct Connector {
    inbox: Sender<Mail>,
}

impl Connector {
    pub(crate) fn new(inbox: Sender<Mail>) -> Self {
        Self { inbox }
    }

    /// If the engine has ended, the connection reports that when it is used.
    pub fn connect(&self) -> LocalConnection {
        let events = Arc::new(EventQueue::default());
        let _ = self.inbox.send(Mail::Subscribe(Subscriber(events.clone())));
        LocalConnection { inbox: self.inbox.clone(), events }
    }
}

pub struct LocalConnection {
    inbox: Sender<Mail>,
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
}

impl Drop for LocalConnection {
    fn drop(&mut self) {
        self.events.close();
        self.wake_engine();
    }
}
