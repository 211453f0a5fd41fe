//! A connection to a NATS server, and the thread that serves it.

use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Event, ServerError, Subscriber};
use hsx_protocol::{Error, ErrorCode, Result};
use tokio::runtime::{Builder, Handle};
use tokio::sync::broadcast;

/// A connection to a broker. It mends itself.
#[derive(Clone)]
pub struct Bus {
    pub client: async_nats::Client,
    pub url: String,
    pub(crate) events: broadcast::Sender<Event>,
}

/// One thread serves all of a process's connections to brokers.
static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the system has descriptors for a poll");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

pub fn spawn(work: impl Future<Output = ()> + Send + 'static) {
    RUNTIME.spawn(work);
}

/// Unlike tokio's own, it can be called from any other runtime's thread.
pub fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, outcome) = mpsc::channel();
    spawn(async move { drop(sender.send(work.await)) });
    outcome.recv().expect("the runtime never ends")
}

impl Bus {
    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// From now on.
    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    fn lost(&self) -> Error {
        ErrorCode::Disconnected
            .because(format!("the connection to the broker at {} is lost", self.url))
    }

    /// Publishes a request, and gives what comes to its inbox, with the inbox's name.
    pub async fn ask(&self, subject: &str, payload: Vec<u8>) -> Result<(Subscriber, String)> {
        // It would be kept, and carried out long after its sender has given up.
        if !self.is_connected() {
            return Err(self.lost());
        }
        let inbox = self.client.new_inbox();
        let replies = self.client.subscribe(inbox.clone()).await.map_err(|_| self.lost())?;
        let sent =
            self.client.publish_with_reply(subject.to_owned(), inbox.clone(), payload.into());
        sent.await.map(|()| (replies, inbox)).map_err(|_| self.lost())
    }

    /// Ends if the broker forbids this subject from now on, which it tells only in passing.
    pub fn refusal_of(&self, subject: &str) -> impl Future<Output = Error> + use<> {
        let (mut events, subject) = (self.events(), subject.to_owned());
        async move {
            loop {
                if let Ok(Event::ServerError(ServerError::Other(text))) = events.recv().await
                    && let text = text.to_lowercase()
                    && text.contains("permissions violation")
                    && text.contains(&format!("\"{}\"", subject.to_lowercase()))
                {
                    let why = format!("the broker does not let this user use '{subject}'");
                    return ErrorCode::Unauthorized.because(why);
                }
                if events.is_closed() {
                    std::future::pending::<()>().await;
                }
            }
        }
    }

    /// The first reply of one node, and whatever follows it.
    pub async fn ask_node(
        &self,
        (node, service): (&str, &str),
        payload: Vec<u8>,
        timeout: Duration,
    ) -> Result<(bytes::Bytes, Subscriber, String)> {
        let subject = crate::subjects::of_node(node, service);
        let refusal = self.refusal_of(&subject);
        let (mut replies, inbox) = self.ask(&subject, payload).await?;
        let first = tokio::select! {
            first = tokio::time::timeout(timeout, futures_util::StreamExt::next(&mut replies)) => first,
            error = refusal => return Err(error),
        };
        match first {
            Ok(Some(reply)) if reply.status.is_none() => Ok((reply.payload, replies, inbox)),
            Ok(_) => Err(ErrorCode::Disconnected
                .because(format!("no node '{node}' is registered at {}", self.url))),
            Err(_) => Err(ErrorCode::Timeout
                .because(format!("node '{node}' has not answered in {timeout:?}"))),
        }
    }
}
