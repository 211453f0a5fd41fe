//! `hsx relay`: a loopback port, for other machines, over TLS and with a token.

mod identity;
mod tokens;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::rc::Rc;
use std::time::{Duration, Instant};

use hsx_protocol::{ErrorCode, Result, wire};
use hsx_server::{Level, LogSink};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, watch};
use tokio::task::{AbortHandle, spawn_local};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::listening::{self, Stop, first_line, greeting_in, welcome};
use crate::upstream::Upstream;
pub use identity::Identity;
pub use tokens::{Grant, Tokens};

/// Together they stay within the 1,024 descriptors that a process usually may have.
const MAX_FULL: usize = 300;
const MAX_READ_ONLY: usize = 100;
/// The oldest makes way for one more, so that idle connections cannot keep everybody out.
const MAX_STRANGERS: usize = 128;
const TIME_TO_GREET: Duration = Duration::from_secs(10);
const BETWEEN_TOKEN_CHECKS: Duration = Duration::from_millis(500);
/// Anybody can cause a refusal, and must not fill the disk with them.
const BETWEEN_LOGGED_REFUSALS: Duration = Duration::from_millis(100);
const BUFFER_BYTES: usize = 16 << 10;

pub struct Options {
    pub target: SocketAddr,
    /// Finds the token of a target that asks for one.
    pub target_token: Box<dyn Fn() -> Option<String>>,
    pub identity: Identity,
    pub tokens: Tokens,
    pub log: LogSink,
}

struct Relay {
    options: Options,
    acceptor: TlsAcceptor,
    /// Read-only tokens have their own, and so cannot keep a debugger out.
    full_places: Semaphore,
    read_only_places: Semaphore,
    strangers: RefCell<VecDeque<AbortHandle>>,
    grants: watch::Sender<Vec<Grant>>,
    refused_at: Cell<Option<Instant>>,
}

type Client = BufReader<TlsStream<TcpStream>>;

/// Serves until `stop`.
pub fn run(listener: TcpListener, options: Options, stop: Stop) -> Result<()> {
    let relay = Rc::new(Relay {
        acceptor: options.identity.acceptor()?,
        grants: watch::Sender::new(options.tokens.list()?),
        options,
        full_places: Semaphore::new(MAX_FULL),
        read_only_places: Semaphore::new(MAX_READ_ONLY),
        strangers: RefCell::default(),
        refused_at: Cell::default(),
    });
    let serve = async {
        spawn_local(relay.clone().follow_tokens());
        listening::accept_until(&stop, listener, |socket, peer| relay.take(socket, peer)).await
    };
    listening::run(serve).flatten().map_err(|why| ErrorCode::Refused.because(why))
}

impl Relay {
    /// While the file cannot be read, no token counts.
    fn read_grants(&self) -> Result<()> {
        let listed = self.options.tokens.list();
        let grants = listed.clone().unwrap_or_default();
        self.grants.send_if_modified(|known| std::mem::replace(known, grants) != *known);
        listed.map(drop)
    }

    async fn follow_tokens(self: Rc<Self>) {
        loop {
            tokio::time::sleep(BETWEEN_TOKEN_CHECKS).await;
            // The next stranger's refusal tells why.
            let _ = (self.grants.receiver_count() > 0).then(|| self.read_grants());
        }
    }

    fn note_refusal(&self, peer: SocketAddr, why: impl std::fmt::Display) {
        if self.refused_at.get().is_none_or(|at| at.elapsed() > BETWEEN_LOGGED_REFUSALS) {
            self.refused_at.set(Some(Instant::now()));
            self.options.log.note(Level::Warning, format!("refused {peer}: {why}"));
        }
    }

    fn take(self: &Rc<Self>, socket: TcpStream, peer: SocketAddr) {
        let relay = self.clone();
        let admitting = spawn_local(async move {
            match tokio::time::timeout(TIME_TO_GREET, relay.admit(socket)).await {
                Ok(Ok((client, grant))) => drop(spawn_local(relay.carry(client, grant, peer))),
                Ok(Err(why)) => relay.note_refusal(peer, why),
                Err(_) => relay.note_refusal(peer, "it has shown no token in time"),
            }
        });
        let mut strangers = self.strangers.borrow_mut();
        strangers.retain(|stranger| !stranger.is_finished());
        strangers.push_back(admitting.abort_handle());
        if strangers.len() > MAX_STRANGERS {
            strangers.pop_front().inspect(AbortHandle::abort);
        }
    }

    /// An error holds nothing that the peer has sent.
    async fn admit(&self, socket: TcpStream) -> io::Result<(Client, Grant)> {
        hsx_routes::notice_dead_peer((&socket).into())?;
        let mut client = BufReader::new(self.acceptor.accept(socket).await?);
        let token = greeting_in(&first_line(&mut client).await?).map(|it| (it.token, it.read_only));
        let trouble = self.read_grants().err();
        let why = match token {
            None => "the first request has to be connection.open, with a token",
            Some((None, _)) => "it needs a token; set HSX_TOKEN to one from 'hsx relay token'",
            Some((Some(token), wish)) => {
                let found = self.grants.borrow().iter().find(|grant| grant.is_for(&token)).cloned();
                match found {
                    Some(grant) => {
                        let read_only = grant.read_only || wish == Some(true);
                        return Ok((client, Grant { read_only, ..grant }));
                    }
                    None => "the token is wrong, or has been revoked",
                }
            }
        };
        refuse(&mut client, &ErrorCode::Unauthorized.because(why)).await;
        Err(io::Error::other(trouble.map_or(why.into(), |trouble| trouble.message)))
    }

    async fn carry(self: Rc<Self>, mut client: Client, grant: Grant, peer: SocketAddr) {
        let Options { target, target_token, log, .. } = &self.options;
        let (places, limit) = match grant.read_only {
            true => (&self.read_only_places, MAX_READ_ONLY),
            false => (&self.full_places, MAX_FULL),
        };
        let Ok(_place) = places.try_acquire() else {
            let why = format!("too_many_connections: the limit is {limit}");
            return refuse(&mut client, &ErrorCode::Refused.because(why)).await;
        };
        let mut upstream = match Upstream::open(*target, grant.read_only, target_token).await {
            Ok(upstream) => upstream.into_socket(),
            Err(why) => {
                let code =
                    if why.code == ErrorCode::Timeout { ErrorCode::Disconnected } else { why.code };
                let why = code.because(format!("the relay's target, {target}, {why}"));
                self.note_refusal(peer, &why);
                return refuse(&mut client, &why).await;
            }
        };
        let access = if grant.read_only { ", read-only" } else { "" };
        log.note(Level::Info, format!("admitted {peer} as '{}'{access}", grant.name));
        let mut grants = self.grants.subscribe();
        let is_revoked = |all: &Vec<Grant>| !all.iter().any(|other| other.sha256 == grant.sha256);
        let passing = async {
            client.write_all(welcome(grant.read_only).as_bytes()).await?;
            tokio::io::copy_bidirectional_with_sizes(
                &mut client,
                &mut upstream,
                BUFFER_BYTES,
                BUFFER_BYTES,
            )
            .await
        };
        tokio::select! {
            _ = passing => {}
            _ = grants.wait_for(is_revoked) => {
                log.note(Level::Warning, format!("cut off {peer}, as '{}' is revoked", grant.name));
            }
        }
    }
}

async fn refuse(client: &mut Client, why: &hsx_protocol::Error) {
    // It is closed whether or not it gets the reason.
    let _ = client.write_all(wire::refusal(why).as_bytes()).await;
    let _ = client.shutdown().await;
}
