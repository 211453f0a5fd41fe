//! From a host and a port to a socket, with errors that say what to do.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result, anyhow, ensure};

use crate::terminal;

pub fn resolve(host: &str, port: u16) -> Result<SocketAddr> {
    let addresses = (host, port).to_socket_addrs();
    // Clients look on 127.0.0.1 unless they are told, and IPv4 sorts first.
    let first = addresses.map_err(|why| anyhow!("cannot find the host {host}: {why}"))?.min();
    first.with_context(|| format!("the host {host} has no address"))
}

/// `what` is the kind of process that may be there already.
pub fn explain(address: SocketAddr, what: &str, why: io::Error) -> anyhow::Error {
    match why.kind() {
        io::ErrorKind::AddrInUse => anyhow!(
            "cannot listen on {address}: it is in use, perhaps by another {what}; --listen chooses another port"
        ),
        _ => anyhow!("cannot listen on {address}: {why}"),
    }
}

pub fn on_loopback<T>(
    host: &str,
    port: u16,
    what: &str,
    bind: fn(SocketAddr) -> io::Result<T>,
) -> Result<T> {
    let address = resolve(host, port)?;
    bind(address).map_err(|why| explain(address, what, why))
}

/// For a connection that is not encrypted.
pub fn loopback_peer(host: &str, port: u16) -> Result<SocketAddr> {
    let address = resolve(host, port)?;
    ensure!(
        address.ip().is_loopback(),
        "{host} is not a loopback address, and this connection is not encrypted"
    );
    Ok(address)
}

/// It serves whether or not anybody reads this.
pub fn announce(address: SocketAddr) {
    let _ = terminal::print(&format!("listening on {address}\n"));
}
