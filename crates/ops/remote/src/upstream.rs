//! A connection to the process behind, opened on a client's behalf.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use hsx_protocol::v1::{self, Command};
use hsx_protocol::wire::{ReplyEnvelope, Status};
use hsx_protocol::{Error, ErrorCode, Result};
use hsx_routes::read_greeting;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

/// Less than a client's own, so that it learns who has not answered.
pub const PATIENCE: Duration = Duration::from_secs(4);

pub struct Upstream {
    socket: BufReader<TcpStream>,
    pub is_vm: bool,
}

fn lost(why: io::Error) -> Error {
    ErrorCode::Disconnected.because(match why.kind() {
        io::ErrorKind::ConnectionRefused | io::ErrorKind::ConnectionReset => {
            "is not running".into()
        }
        _ => format!("cannot be reached: {why}"),
    })
}

/// Its error goes on from the name of whoever is waited for.
pub async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| ErrorCode::Timeout.because(format!("has not answered in {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, work).await.map_err(silent)?
}

impl Upstream {
    /// A `token` is found and shown only if the port asks for one. An error goes on from that port's name.
    pub async fn open(
        address: SocketAddr,
        is_read_only: bool,
        token: impl FnOnce() -> Option<String>,
    ) -> Result<Self> {
        in_time(async {
            let socket = TcpStream::connect(address).await.map_err(lost)?;
            socket.set_nodelay(true).map_err(lost)?;
            let mut upstream = Self { socket: BufReader::new(socket), is_vm: false };
            let mut greet = async |token| {
                let greeting = v1::Greet { token, read_only: Some(is_read_only) };
                let garbled = |why: Error| match why.code {
                    ErrorCode::Disconnected => why.code.because("is some other program"),
                    _ => why,
                };
                read_greeting(&upstream.exchange(greeting).await?).map_err(garbled)
            };
            let mut outcome = greet(None).await;
            if outcome.as_ref().is_err_and(|why| why.code == ErrorCode::Unauthorized) {
                outcome = greet(token()).await;
            }
            match outcome.map_err(|why| (why.code, why)) {
                Ok(greeting) if greeting.read_only == is_read_only => {
                    Ok(Self { is_vm: greeting.vm, ..upstream })
                }
                Err((ErrorCode::UnknownCommand, _)) if !is_read_only => Ok(upstream),
                Ok(_) | Err((ErrorCode::UnknownCommand, _)) => Err(ErrorCode::Unsupported.because(
                    "has only version 1 of the protocol, which cannot hold anybody to reading",
                )),
                Err((ErrorCode::Unauthorized, _)) => {
                    Err(ErrorCode::Refused
                        .because("needs a token of its own, which was not to be had"))
                }
                Err((_, why)) => Err(why),
            }
        })
        .await
    }

    async fn exchange(&mut self, command: impl Command) -> Result<Vec<u8>> {
        let request = format!("{}\n", serde_json::Value::from(command.to_json()));
        self.socket.write_all(request.as_bytes()).await.map_err(lost)?;
        self.next_line().await.ok_or_else(|| ErrorCode::Disconnected.because("is not running"))
    }

    pub async fn request<C: Command>(&mut self, command: C) -> Result<C::Reply> {
        let line = self.exchange(command).await?;
        let garbled = |why| ErrorCode::Disconnected.because(format!("makes no sense: {why}"));
        match serde_json::from_slice(&line).map_err(garbled)? {
            ReplyEnvelope { status: Status::Ok, .. } => {
                serde_json::from_slice(&line).map_err(garbled)
            }
            ReplyEnvelope { error, .. } => {
                Err(ErrorCode::Refused.because(format!("says: {}", error.unwrap_or_default())))
            }
        }
    }

    /// `None` once it is closed.
    pub async fn next_line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        self.socket.read_until(b'\n', &mut line).await.ok()?;
        line.ends_with(b"\n").then_some(line)
    }

    /// Nothing comes unasked, so nothing is left in the buffer.
    pub fn into_socket(self) -> TcpStream {
        self.socket.into_inner()
    }
}
