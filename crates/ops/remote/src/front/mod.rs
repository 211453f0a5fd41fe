//! `hsx execd --vm-port`: the executive's port, before a VM in another process.
//!
//! It keeps no state. Sessions, locks, breakpoints and events live with the tasks, so a client finds
//! them all again after this process has been killed.

mod conversation;
mod ledger;
mod vm;

use std::net::{SocketAddr, TcpListener};
use std::rc::Rc;
use std::time::Duration;

use hsx_protocol::{ErrorCode, Result, wire};
use hsx_server::LogSink;
use tokio::sync::Semaphore;
use tokio::task::spawn_local;

use crate::listening::{self, MAX_CONNECTIONS, Stop};
use vm::Vm;

/// For the reply to `shutdown` to reach its client.
const LINGER: Duration = Duration::from_millis(200);

pub struct Options {
    pub vm: SocketAddr,
    /// Otherwise a VM that is not there at the start is an error.
    pub waits_for_vm: bool,
    /// Each VM is given these three. A program that it runs already is not loaded again.
    pub programs: Vec<String>,
    pub starts_clock: bool,
    pub step: Option<u64>,
    pub log: LogSink,
}

/// Serves until a client shuts it down, or `stop` does.
pub fn run(
    listener: TcpListener,
    options: Options,
    stop: Stop,
    on_ready: impl FnOnce(),
) -> Result<()> {
    let failed = |why| ErrorCode::Refused.because(why);
    let serve = async {
        let vm = Rc::new(Vm::new(options, stop.clone()));
        vm.start().await?;
        on_ready();
        let places = Rc::new(Semaphore::new(MAX_CONNECTIONS));
        let take = |socket: tokio::net::TcpStream, _| {
            let (vm, places) = (vm.clone(), places.clone());
            spawn_local(async move {
                let Ok(_place) = places.try_acquire() else {
                    let why = format!("too_many_connections: the limit is {MAX_CONNECTIONS}");
                    let refusal = wire::refusal(&ErrorCode::Refused.because(why));
                    return socket
                        .writable()
                        .await
                        .and_then(|()| socket.try_write(refusal.as_bytes()))
                        .map(drop);
                };
                conversation::hold(socket, &vm).await
            });
        };
        listening::accept_until(&stop, listener, take).await.map_err(failed)?;
        vm.note("shutting down");
        let _ = tokio::time::timeout(LINGER, places.acquire_many(MAX_CONNECTIONS as u32)).await;
        Ok(())
    };
    listening::run(serve).map_err(failed)?
}
