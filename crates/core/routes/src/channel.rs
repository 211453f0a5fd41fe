//! A blocking connection along a route.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use hsx_protocol::wire::{ReplyEnvelope, Status};
use hsx_protocol::{ErrorCode, Result, v1};
use rustls::{ClientConnection, Stream};
use socket2::{SockRef, TcpKeepalive};

use crate::{Broker, Route, relay, tunnel};

pub struct Channel {
    /// For its timeouts alone.
    pub socket: TcpStream,
    pub(crate) tls: Option<ClientConnection>,
    pub is_read_only: bool,
}

pub struct Dialling<'a> {
    /// A relay's.
    pub token: Option<String>,
    /// Without one, the environment's.
    pub broker: Option<&'a Broker>,
    pub is_observer: bool,
    pub timeout: Duration,
}

impl Channel {
    /// A failure that another try may mend has the code `Disconnected`.
    pub fn open(route: &Route, dialling: Dialling) -> Result<Self> {
        match route {
            Route::Relay { host, port, pinned } => relay::dial(host, *port, *pinned, dialling),
            Route::Node { broker: url, name } => {
                let mut broker = dialling.broker.cloned().unwrap_or_else(Broker::from_environment);
                broker.url = url.clone().unwrap_or(broker.url);
                let is_read_only = dialling.is_observer;
                let socket = tunnel::dial(&broker.shared()?, name, is_read_only, dialling.timeout)?;
                Ok(Self { socket, tls: None, is_read_only })
            }
        }
    }
}

/// A machine that has lost its power or its cable closes nothing. With this, a read fails within half a minute.
pub fn notice_dead_peer(socket: SockRef) -> io::Result<()> {
    let probes = TcpKeepalive::new().with_time(Duration::from_secs(10));
    socket.set_tcp_keepalive(&probes.with_interval(Duration::from_secs(4)).with_retries(4))
}

/// The reply to a `connection.open`.
pub fn read_greeting(line: &[u8]) -> Result<v1::Greeting> {
    let garbled = |_| ErrorCode::Disconnected.because("what answers there is no executive");
    let ReplyEnvelope { status, error, code, .. } =
        serde_json::from_slice(line).map_err(garbled)?;
    let why = error.unwrap_or_default();
    match status {
        Status::Ok => serde_json::from_slice(line).map_err(garbled),
        // Version 1 has no codes.
        Status::Error if why.starts_with("unknown_cmd") => {
            Err(ErrorCode::UnknownCommand.because(why))
        }
        Status::Error => Err(code.unwrap_or(ErrorCode::Disconnected).because(why)),
    }
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.socket.read(buffer) };
        match Stream::new(tls, &mut self.socket).read(buffer) {
            // A line that is cut short shows by itself.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            outcome => outcome,
        }
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.socket.write(bytes) };
        let taken = tls.writer().write(bytes)?;
        while tls.wants_write() {
            tls.write_tls(&mut self.socket)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
