//! One connection's bytes, as NATS messages.
//!
//! NATS may lose a message, and does when its server restarts. So each end keeps what it has sent until
//! the other has it, and a connection outlasts a short outage.

mod window;

use std::collections::VecDeque;
use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use async_nats::Subject;
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use hsx_protocol::{ErrorCode, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, MissedTickBehavior};

use crate::{Bus, block_on, read_greeting, spawn, subjects};
use window::{Frame, MAX_FRAME_BYTES, Window};

/// A client's first message, which the node answers as `connection.open` is answered.
pub const OPEN: &[u8] = b"open 1";
/// The sender has no such tunnel, or no longer.
pub const GONE: &[u8] = b"gone";

const TICK: Duration = Duration::from_millis(500);
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// Where one end sends.
pub struct Outlet {
    pub bus: Bus,
    pub subject: Subject,
    /// A client's inbox, so that a node that has been restarted can say [`GONE`].
    pub reply: Option<Subject>,
}

impl Outlet {
    /// What fails or is left out here is sent again.
    pub async fn send(&self, payload: impl Into<Bytes>) {
        let (client, subject) = (&self.bus.client, self.subject.clone());
        let _ = match self.reply.clone() {
            _ if !self.bus.is_connected() => return,
            Some(reply) => client.publish_with_reply(subject, reply, payload.into()).await,
            None => client.publish(subject, payload.into()).await,
        };
    }
}

/// Until either end's socket is closed, or the other end has long been silent.
pub async fn carry(mut socket: TcpStream, outlet: Outlet, incoming: impl Stream<Item = Bytes>) {
    let ((mut reader, mut writer), mut incoming) = (socket.split(), std::pin::pin!(incoming));
    let (mut window, mut unwritten) = (Window::default(), VecDeque::new());
    let (mut buffer, mut heard_at) = (vec![0; MAX_FRAME_BYTES], Instant::now());
    let mut ticks = tokio::time::interval_at(heard_at + TICK, TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    while heard_at.elapsed() < LONGEST_SILENCE && !(window.has_all() && unwritten.is_empty()) {
        let room = window.room();
        let frames = tokio::select! {
            read = reader.read(&mut buffer[..room]), if room > 0 => {
                vec![window.send(&buffer[..read.unwrap_or(0)])]
            }
            written = writer.write(unwritten.as_slices().0), if !unwritten.is_empty() => {
                let Ok(written) = written else { break };
                unwritten.drain(..written);
                Vec::from_iter(window.note_written(written))
            }
            payload = incoming.next() => {
                let Some(payload) = payload.filter(|payload| payload != GONE) else { break };
                let Some(frame) = Frame::read(payload) else { continue };
                heard_at = Instant::now();
                unwritten.extend(&window.receive(frame)[..]);
                continue;
            }
            _ = ticks.tick() => window.tick(),
        };
        for frame in frames {
            outlet.send(frame.write()).await;
        }
    }
    outlet.send(GONE).await;
}

/// Windows has no `socketpair`.
fn socket_pair() -> io::Result<(std::net::TcpStream, std::net::TcpStream)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let near = std::net::TcpStream::connect(listener.local_addr()?)?;
    loop {
        let (far, peer) = listener.accept()?;
        if peer == near.local_addr()? {
            near.set_nodelay(true).and(far.set_nodelay(true)).and(far.set_nonblocking(true))?;
            return Ok((near, far));
        }
    }
}

/// Gives a socket that leads to a node's executive.
pub(crate) fn dial(
    bus: &Bus,
    node: &str,
    is_read_only: bool,
    timeout: Duration,
) -> Result<std::net::TcpStream> {
    let unusable = |why: io::Error| ErrorCode::Disconnected.because(why);
    let ((near, far), bus, node) = (socket_pair().map_err(unusable)?, bus.clone(), node.to_owned());
    let access = if is_read_only { subjects::OBSERVE } else { subjects::DEBUG };
    let service = format!("{access}.{}", uuid::Uuid::new_v4().simple());
    block_on(async move {
        let asked = bus.ask_node((&node, &service), OPEN.into(), timeout).await;
        let (greeting, replies, inbox) = asked.map_err(|why| match why.code {
            ErrorCode::Unauthorized => {
                let hint = if is_read_only { "" } else { "; it may allow an observer" };
                let subject = subjects::of_node(&node, access);
                why.code
                    .because(format!("the broker does not let this user use '{subject}.*'{hint}"))
            }
            _ => ErrorCode::Disconnected.because(why),
        })?;
        read_greeting(&greeting)?;
        let subject = subjects::of_node(&node, &service).into();
        // That nobody listens is no news while the node may be on its way back.
        let frames = replies.filter_map(async |it| it.status.is_none().then_some(it.payload));
        let far = TcpStream::from_std(far).map_err(unusable)?;
        spawn(carry(far, Outlet { bus, subject, reply: Some(inbox.into()) }, frames));
        Ok(near)
    })
}
