//! Taking connections until told to stop.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hsx_protocol::v1::{self, AnyRequest, ServerRequest};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::Notify;
use tokio::task::LocalSet;

/// Each takes two of the 1,024 descriptors that a process usually may have.
pub const MAX_CONNECTIONS: usize = 500;
const MAX_GREETING_BYTES: u64 = 4096;

/// Ends a front or a relay from another thread.
#[derive(Clone, Default)]
pub struct Stop(Arc<Notify>);

impl Stop {
    pub fn stop(&self) {
        self.0.notify_one();
    }
}

/// All of it runs on this thread.
pub fn run<T>(work: impl Future<Output = T>) -> io::Result<T> {
    Ok(LocalSet::new().block_on(&Builder::new_current_thread().enable_all().build()?, work))
}

pub async fn accept_until(
    stop: &Stop,
    listener: std::net::TcpListener,
    mut take: impl FnMut(TcpStream, SocketAddr),
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    loop {
        tokio::select! {
            () = stop.0.notified() => return Ok(()),
            accepted = listener.accept() => match accepted {
                Ok((socket, peer)) if socket.set_nodelay(true).is_ok() => take(socket, peer),
                // Descriptors have run out, and some will be closed.
                _ => tokio::time::sleep(Duration::from_millis(50)).await,
            },
        }
    }
}

/// With its end, or else as much as a greeting could be long.
pub async fn first_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MAX_GREETING_BYTES).read_until(b'\n', &mut line).await.map(|_| line)
}

/// If it is a request of version 1's tables.
pub fn request_in(line: &[u8]) -> Option<AnyRequest> {
    let object = serde_json::from_slice(line).ok()?;
    v1::route(&v1::word(&object, "cmd"), &object).and_then(|routed| routed.read()).ok()
}

pub fn greeting_in(line: &[u8]) -> Option<v1::Greet> {
    match request_in(line)? {
        AnyRequest::Server(ServerRequest::Greet(greeting)) => Some(greeting),
        _ => None,
    }
}

/// The reply to a greeting.
pub fn welcome(read_only: bool) -> String {
    format!("{{\"version\":1,\"status\":\"ok\",\"read_only\":{read_only},\"vm\":false}}\n")
}
