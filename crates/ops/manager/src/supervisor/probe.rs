//! Asking a component for a real reply.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use hsxdbg::wire::ReplyEnvelope;

/// A VM answers it from the thread that runs its tasks, and an executive without asking its VM. So the
/// one that has frozen is the one that fails.
const QUESTION: &[u8] = b"{\"cmd\":\"connection.open\"}\n";

/// An error goes on from the component's name.
pub fn ask(address: SocketAddr, timeout: Duration) -> Result<(), String> {
    let exchange = || {
        let (mut socket, mut reply) = (TcpStream::connect_timeout(&address, timeout)?, Vec::new());
        socket.set_read_timeout(Some(timeout))?;
        socket.write_all(QUESTION)?;
        BufReader::new(socket.take(4096)).read_until(b'\n', &mut reply).map(|_| reply)
    };
    match exchange().map_err(|why| why.kind()) {
        Ok(reply) if serde_json::from_slice::<ReplyEnvelope>(&reply).is_ok() => Ok(()),
        Ok(_) => Err(format!("gives no reply of the protocol on {address}")),
        Err(io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
            Err(format!("has not answered in {timeout:?}"))
        }
        Err(io::ErrorKind::ConnectionRefused) => Err(format!("does not listen on {address}")),
        Err(why) => Err(format!("cannot be asked on {address}: {why}")),
    }
}
