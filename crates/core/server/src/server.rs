//! The loop: wait, accept, answer, run the target, send.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hsx_engine::Target;
use hsx_protocol::ErrorCode;
use hsx_protocol::v1::NodeRequest;
use hsx_store::Store;
use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token, Waker};
use socket2::{Domain, Socket, Type};

use crate::connection::{Connection, ConnectionId};
use crate::envelope::Manner;
use crate::journal::LogSink;
use crate::serve::Uploads;
use crate::service::{Call, Service};

const LISTENER: Token = Token(0);
const WAKER: Token = Token(1);

/// Just below the 1,024 descriptors that a process usually may have.
const MAX_CONNECTIONS: usize = 1000;
const LISTEN_QUEUE: i32 = 4096;
const READ_BYTES: usize = 64 << 10;
/// Of all the lines together that are still coming in.
const MAX_BUFFERED_BYTES: usize = 32 << 20;
/// One connection's requests in a row, before the others and the target get their turns.
const TURN_TIME: Duration = Duration::from_micros(250);
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

pub struct Options {
    /// `None` to do without. If it could not be opened, whatever needs it is refused with the reason.
    pub store: Option<hsx_protocol::Result<Store>>,
    pub log: Option<LogSink>,
    /// Without them, it grants no session anything beyond version 1.
    pub has_additions: bool,
    /// With one, nothing is served to a client that has not shown it.
    pub token: Option<String>,
    /// It speaks the VM RPC until it is greeted, and outlives `shutdown`.
    pub is_vm: bool,
    /// Where it keeps the files that clients send. Without one it takes none.
    pub uploads: Option<PathBuf>,
    /// They are made before any client's, and a failure ends the server.
    pub first_requests: Vec<NodeRequest>,
    /// Called after those.
    pub on_ready: Box<dyn FnOnce() + Send>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            store: None,
            log: None,
            has_additions: true,
            token: None,
            is_vm: false,
            uploads: None,
            first_requests: Vec::new(),
            on_ready: Box::new(|| {}),
        }
    }
}

/// Ends a server from another thread, as `shutdown` does.
#[derive(Clone)]
pub struct Stopper {
    waker: Arc<Waker>,
    is_wanted: Arc<AtomicBool>,
}

impl Stopper {
    pub fn stop(&self) {
        self.is_wanted.store(true, Ordering::SeqCst);
        self.wake();
    }

    fn wake(&self) {
        // It fails only if the server has gone.
        let _ = self.waker.wake();
    }
}

pub struct Server {
    poll: Poll,
    listener: TcpListener,
    stopper: Stopper,
    last_connection: ConnectionId,
    /// Set while the system has no descriptor for a connection that waits.
    accept_again_at: Option<Instant>,
}

/// The protocol is not encrypted, so any address but a loopback one is refused.
pub fn listen_on_loopback(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    if !address.ip().is_loopback() {
        let why = "whoever reaches this port can run code, so it listens on loopback only; 'hsx relay' serves other machines";
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
    }
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // On Windows this would let a second server take the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(LISTEN_QUEUE)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

impl Server {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let (poll, mut listener) =
            (Poll::new()?, TcpListener::from_std(listen_on_loopback(address)?));
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        let stopper = Stopper {
            waker: Waker::new(poll.registry(), WAKER)?.into(),
            is_wanted: Arc::default(),
        };
        Ok(Self { poll, listener, stopper, last_connection: WAKER.0, accept_again_at: None })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Serves until a client or a [`Stopper`] ends it.
    pub fn run(mut self, target: &mut dyn Target, options: Options) -> io::Result<()> {
        let Options { store, log, has_additions, token, is_vm, uploads, first_requests, on_ready } =
            options;
        if let Some(part) = target.concurrent() {
            let stopper = self.stopper();
            part.set_wake(Arc::new(move || stopper.wake()));
        }
        let uploads = uploads.map(Uploads::new);
        let mut service =
            Service { token, is_vm, uploads, ..Service::new(target, store, log, has_additions) };
        for request in first_requests {
            Call::new(&mut service, 0).ask_node(request).map_err(io::Error::other)?;
        }
        on_ready();
        let (mut events, mut scratch) = (Events::with_capacity(1024), vec![0; READ_BYTES]);
        let mut patience = Duration::ZERO;

        while !(service.is_ending && service.connections.is_empty()) {
            match self
                .poll
                .poll(&mut events, Some(patience).filter(|&patience| patience != Duration::MAX))
            {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                outcome => outcome?,
            }
            self.take_note(&events, &mut service);
            answer_requests(&mut service, &mut scratch);
            service.send();

            service.cancel_steps_that_await_their_own_acks();
            service.state_demand();
            let activity = if service.is_ending {
                hsx_engine::Activity::Idle
            } else {
                service.engine.advance(service.target)
            };
            service.publish();
            let now = Instant::now();
            let due = service.keep_time(now);
            service.send();
            // What has just been done may have given the target something to do.
            let has_changed = sweep(&mut service, now) | std::mem::take(&mut service.has_released);

            let closings = service.connections.values().map(Connection::due);
            let due = closings.chain([due, self.accept_again_at]).flatten().min();
            let is_busy =
                has_changed || service.connections.values().any(Connection::wants_attention);
            patience = if is_busy {
                Duration::ZERO
            } else {
                due.map_or(Duration::MAX, |due| due - now).min(activity.patience())
            };
        }
        service.save_values().map_err(io::Error::other)
    }

    fn take_note(&mut self, events: &Events, service: &mut Service) {
        for event in events {
            match (event.token(), service.connections.get_mut(&event.token().0)) {
                (LISTENER, _) => self.accept(service),
                (WAKER, _) if self.stopper.is_wanted.swap(false, Ordering::SeqCst) => service.end(),
                (_, Some(connection)) if event.is_error() => connection.break_off(),
                (Token(id), Some(connection)) => {
                    if event.is_read_closed() {
                        connection.note_hangup();
                    }
                    connection.may_have_input |= event.is_readable() || event.is_read_closed();
                    service.unflushed.extend((!connection.outbox.is_empty()).then_some(id));
                }
                (_, None) => {}
            }
        }
        if self.accept_again_at.take_if(|due| *due <= Instant::now()).is_some() {
            self.accept(service);
        }
    }

    fn accept(&mut self, service: &mut Service) {
        loop {
            let mut socket = match self.listener.accept() {
                Ok((socket, _)) => socket,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::ConnectionAborted | io::ErrorKind::Interrupted
                    ) =>
                {
                    continue;
                }
                Err(_) => return self.accept_again_at = Some(Instant::now() + ACCEPT_RETRY),
            };
            if service.connections.len() >= MAX_CONNECTIONS {
                let (why, mut reply) =
                    (format!("too_many_connections: the limit is {MAX_CONNECTIONS}"), Vec::new());
                Manner::default().seal(Err(ErrorCode::Refused.because(why)), &mut reply);
                // It is closed whether or not it gets the reason.
                let _ = socket.write(&reply);
                continue;
            }
            self.last_connection += 1;
            let (token, both) =
                (Token(self.last_connection), Interest::READABLE | Interest::WRITABLE);
            if !service.is_ending
                && socket
                    .set_nodelay(true)
                    .and_then(|()| self.poll.registry().register(&mut socket, token, both))
                    .is_ok()
            {
                service.connections.insert(self.last_connection, Connection::new(socket));
            }
        }
    }
}

/// Gives each connection that has input a turn.
fn answer_requests(service: &mut Service, scratch: &mut [u8]) {
    let ready = service.connections.iter().filter(|(_, connection)| connection.wants_attention());
    let mut ready: Vec<ConnectionId> = ready.map(|(&id, _)| id).collect();
    // What a client sent on one connection before it opened the next comes first.
    ready.sort_unstable();
    for id in ready {
        let Some(connection) = service.connections.get_mut(&id) else { continue };
        connection.fill(scratch);
        let may_grow = connection.buffered_input() <= READ_BYTES
            || service.connections.values().map(Connection::buffered_input).sum::<usize>()
                <= MAX_BUFFERED_BYTES;
        let start = Instant::now();
        while let Some(connection) =
            service.connections.get_mut(&id).filter(|connection| connection.wants_attention())
            && let Some(line) = connection.next_line(may_grow)
        {
            service.answer(id, line);
            if start.elapsed() > TURN_TIME {
                break;
            }
        }
    }
}

/// Drops the connections that are finished, and tells whether there were any.
fn sweep(service: &mut Service, now: Instant) -> bool {
    service.connections.values_mut().for_each(|connection| connection.probe(now));
    // A host that is stopped sends nothing, and so would never learn from a write that its client has died.
    let is_host = service.target.concurrent().is_some();
    let is_over = |connection: &Connection| {
        connection.is_finished(now) || is_host && connection.is_stream && connection.has_hung_up()
    };
    let finished: Vec<_> =
        service.connections.extract_if(|_, connection| is_over(connection)).collect();
    finished
        .iter()
        .for_each(|(id, connection)| service.connection_closed(*id, connection.is_stream));
    !finished.is_empty()
}
