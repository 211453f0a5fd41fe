//! A new connection, straight to an executive or along a route.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};

use hsx_protocol::{ErrorCode, Result};

use super::Options;

pub trait Duplex: Read + Write + Send {
    fn socket(&self) -> &TcpStream;

    fn is_read_only(&self) -> bool {
        false
    }
}

impl Duplex for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

/// Another try may mend a failure with the code `Disconnected`, and no other.
pub fn dial(options: &Options) -> Result<Box<dyn Duplex>> {
    if !options.is_direct() {
        return along_route(options);
    }
    let connect = || {
        let mut attempt = Err(io::Error::other("the name has no address"));
        for address in (options.host.as_str(), options.port).to_socket_addrs()? {
            attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, options.timeout));
        }
        attempt.and_then(|socket| socket.set_nodelay(true).map(|()| socket))
    };
    connect().map(|socket| Box::new(socket) as _).map_err(|why| match why.kind() {
        io::ErrorKind::ConnectionRefused => {
            ErrorCode::Disconnected.because("nothing listens there")
        }
        _ => ErrorCode::Disconnected.because(why),
    })
}

#[cfg(feature = "routes")]
impl Duplex for hsx_routes::Channel {
    fn socket(&self) -> &TcpStream {
        &self.socket
    }

    fn is_read_only(&self) -> bool {
        self.is_read_only
    }
}

#[cfg(feature = "routes")]
fn along_route(options: &Options) -> Result<Box<dyn Duplex>> {
    let dialling = hsx_routes::Dialling {
        token: options.find_token(),
        broker: options.broker.as_ref(),
        is_observer: options.is_observer,
        timeout: options.timeout,
    };
    Ok(Box::new(hsx_routes::Channel::open(&hsx_routes::Route::parse(&options.host)?, dialling)?))
}

#[cfg(not(feature = "routes"))]
fn along_route(_: &Options) -> Result<Box<dyn Duplex>> {
    Err(ErrorCode::Unsupported.because("hsxdbg was built without its feature 'routes'"))
}
