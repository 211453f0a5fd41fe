//! A machine's place at a broker: it answers for its manager, and leads tunnels to its executive.

mod name;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::{Event, Message};
use bytes::Bytes;
use futures_util::StreamExt;
use hsx_protocol::{ErrorCode, Result, wire};
use hsx_routes::tunnel::{self, Outlet};
use hsx_routes::{Broker, Bus, subjects};
use tokio::sync::{Semaphore, mpsc};

use crate::listening::welcome;
use crate::upstream::Upstream;
use name::Claim;

/// Observers have places of their own, and so cannot keep a debugger out.
const MAX_DEBUGGERS: usize = 300;
const MAX_OBSERVERS: usize = 100;
const MAX_WAITING_COMMANDS: usize = 16;
/// Of one tunnel. What does not fit is sent again.
const QUEUED_FRAMES: usize = 1024;
const QUEUED_LINES: usize = 1024;
const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(2);

/// The manager, as a node needs it.
pub trait Bench: Send + Sync + 'static {
    fn status(&self) -> Vec<u8>;

    /// It may take seconds.
    fn control(&self, request: &[u8], may_change: bool) -> Vec<u8>;

    /// Whether the node can be reached, or else why not.
    fn note_standing(&self, standing: std::result::Result<(), String>);
}

/// Takes the lines of the logs. Those that the broker cannot take at once are only in the files.
pub struct Publisher(mpsc::Sender<Vec<u8>>);

impl Publisher {
    pub fn publish(&self, line: Vec<u8>) {
        let _ = self.0.try_send(line);
    }
}

struct Node {
    name: String,
    executive: SocketAddr,
    bench: Arc<dyn Bench>,
    bus: Bus,
    tunnels: HashMap<String, mpsc::Sender<Bytes>>,
    commands: Arc<Semaphore>,
}

/// It keeps trying, for as long as the process lasts.
pub fn register(
    broker: Broker,
    name: String,
    executive: SocketAddr,
    bench: Arc<dyn Bench>,
) -> Publisher {
    let (sender, mut lines) = mpsc::channel(QUEUED_LINES);
    hsx_routes::spawn(async move {
        let mut delay = FIRST_DELAY;
        loop {
            let start = Instant::now();
            let attempt = async {
                let (bus, commands) =
                    (broker.connect(&name).await?, Semaphore::new(MAX_WAITING_COMMANDS).into());
                let (name, bench) = (name.clone(), bench.clone());
                Node { name, executive, bench, bus, tunnels: HashMap::new(), commands }
                    .serve(&mut lines)
                    .await
            };
            bench.note_standing(attempt.await.map_err(|why| why.message));
            delay = if start.elapsed() > LONGEST_DELAY {
                FIRST_DELAY
            } else {
                LONGEST_DELAY.min(2 * delay)
            };
            tokio::time::sleep(delay).await;
        }
    });
    Publisher(sender)
}

impl Node {
    /// It ends only with an error.
    async fn serve(mut self, lines: &mut mpsc::Receiver<Vec<u8>>) -> Result<()> {
        let claim = Claim::make(&self.bus, &self.name).await?;
        let (own, client) = (subjects::of_node(&self.name, ">"), self.bus.client.clone());
        let lost = || ErrorCode::Disconnected.because("the connection to the broker has ended");
        let mut events = self.bus.events();
        let mut refusal = std::pin::pin!(self.bus.refusal_of(&own));
        let mut roll_calls = client.subscribe(subjects::ROLL_CALL).await.map_err(|_| lost())?;
        let mut requests = client.subscribe(own).await.map_err(|_| lost())?;
        let (bus, bench) = (self.bus.clone(), self.bench.clone());
        let mut elder = std::pin::pin!(claim.defend(&bus, || bench.note_standing(Ok(()))));
        loop {
            tokio::select! {
                message = requests.next() => self.route(message.ok_or_else(lost)?, &claim).await,
                message = roll_calls.next() => self.reply(&message.ok_or_else(lost)?, self.bench.status()).await,
                Some(line) = lines.recv() => {
                    let subject = subjects::log_of(&self.name).into();
                    Outlet { bus: self.bus.clone(), subject, reply: None }.send(line).await;
                }
                why = &mut refusal => return Err(why),
                why = &mut elder => return Err(why),
                Ok(event) = events.recv() => match event {
                    Event::Disconnected => {
                        let why = format!("the connection to the broker at {} is lost", self.bus.url);
                        self.bench.note_standing(Err(why));
                    }
                    // A new connection says why.
                    Event::ServerError(async_nats::ServerError::AuthorizationViolation) => return Err(lost()),
                    _ => {}
                },
            }
        }
    }

    /// Whoever asks names the subject, and must not have this node publish just anywhere.
    fn outlet_to(&self, message: &Message) -> Option<Outlet> {
        let subject = message.reply.clone().filter(|subject| subjects::is_inbox(subject))?;
        Some(Outlet { bus: self.bus.clone(), subject, reply: None })
    }

    async fn reply(&self, message: &Message, payload: impl Into<Bytes>) {
        if let Some(outlet) = self.outlet_to(message) {
            outlet.send(payload).await;
        }
    }

    async fn route(&mut self, message: Message, claim: &Claim) {
        let Some(outlet) = self.outlet_to(&message) else { return };
        let prefix = subjects::of_node(&self.name, "");
        let service = message.subject.strip_prefix(&prefix).unwrap_or_default();
        let refusal = |why: &str| wire::refusal(&ErrorCode::Refused.because(why));
        match service.split_once('.').map_or(service, |(kind, _)| kind) {
            subjects::STATUS if message.payload == name::QUESTION => {
                outlet.send(claim.answer()).await
            }
            subjects::STATUS => outlet.send(self.bench.status()).await,
            service @ (subjects::CONTROL | subjects::LOGS) => {
                let Ok(place) = self.commands.clone().try_acquire_owned() else {
                    let why =
                        format!("too many commands wait: the limit is {MAX_WAITING_COMMANDS}");
                    return outlet.send(refusal(&why)).await;
                };
                let (bench, may_change) = (self.bench.clone(), service == subjects::CONTROL);
                tokio::spawn(async move {
                    let answering = tokio::task::spawn_blocking(move || {
                        bench.control(&message.payload, may_change)
                    });
                    outlet.send(answering.await.unwrap_or_default()).await;
                    drop(place);
                });
            }
            access @ (subjects::DEBUG | subjects::OBSERVE) if message.payload == tunnel::OPEN => {
                self.tunnels.retain(|_, tunnel| !tunnel.is_closed());
                let limit = if access == subjects::DEBUG { MAX_DEBUGGERS } else { MAX_OBSERVERS };
                if self.tunnels.keys().filter(|name| name.starts_with(access)).count() >= limit {
                    let why = format!("too_many_connections: the limit is {limit}");
                    return outlet.send(refusal(&why)).await;
                }
                let (sender, frames) = mpsc::channel(QUEUED_FRAMES);
                self.tunnels.insert(service.into(), sender);
                tokio::spawn(lead(self.executive, access == subjects::OBSERVE, outlet, frames));
            }
            _ => match self.tunnels.get(service).filter(|tunnel| !tunnel.is_closed()) {
                Some(tunnel) => drop(tunnel.try_send(message.payload)),
                None if message.payload == tunnel::GONE => {}
                None => outlet.send(tunnel::GONE).await,
            },
        }
    }
}

async fn lead(
    executive: SocketAddr,
    is_read_only: bool,
    outlet: Outlet,
    mut frames: mpsc::Receiver<Bytes>,
) {
    match Upstream::open(executive, is_read_only, || None).await {
        Ok(upstream) => {
            outlet.send(welcome(is_read_only)).await;
            let frames = futures_util::stream::poll_fn(|context| frames.poll_recv(context));
            tunnel::carry(upstream.into_socket(), outlet, frames).await;
        }
        Err(why) => {
            let why = ErrorCode::Disconnected.because(format!("the node's executive {why}"));
            outlet.send(wire::refusal(&why)).await;
        }
    }
}
