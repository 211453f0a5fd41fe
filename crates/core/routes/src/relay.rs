//! Dialling a relay, which is known by its certificate alone.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::{fmt, str};

use hsx_protocol::v1::{self, Command};
use hsx_protocol::{Error, ErrorCode, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ClientConnection, DigitallySignedStruct, SignatureScheme};
use sha2::{Digest, Sha256};

use crate::{Channel, Dialling, notice_dead_peer, read_greeting};

const MAX_GREETING_BYTES: u64 = 4096;

/// For both ends of a relay.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange; aws-lc has, but is a large C library to build for every platform"
)]
pub fn cryptography() -> Arc<crypto::CryptoProvider> {
    crypto::ring::default_provider().into()
}

/// The SHA-256 of a certificate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub fn of(certificate: &CertificateDer) -> Self {
        Self(Sha256::digest(certificate).into())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// With or without the colons that OpenSSL prints.
impl str::FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.replace(':', ""), &mut bytes).map(|()| Self(bytes)).map_err(
            |_| {
                ErrorCode::InvalidArgument.because(
                    "a relay's fingerprint is 64 hex digits; 'hsx relay address' prints it",
                )
            },
        )
    }
}

/// Names and dates say nothing of a certificate that has signed itself, so it ignores them.
#[derive(Debug)]
struct Pin {
    pinned: Option<Fingerprint>,
    shown: OnceLock<Fingerprint>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let shown = Fingerprint::of(certificate);
        let _ = self.shown.set(shown);
        match self.pinned == Some(shown) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(rustls::CertificateError::ApplicationVerificationFailure.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Pin {
    fn objection(&self) -> Option<Error> {
        let shown = self.shown.get().filter(|&&shown| Some(shown) != self.pinned)?;
        Some(ErrorCode::Unauthorized.because(match self.pinned {
            Some(_) => format!("its certificate is not the one in the address, so no token was sent. It shows {shown}; trust that only if 'hsx relay address' on its machine prints the same"),
            None => format!("the address has no fingerprint. The relay shows {shown}; 'hsx relay address' on its machine prints the whole address"),
        }))
    }
}

fn connect(host: &str, port: u16, dialling: &Dialling) -> io::Result<TcpStream> {
    let mut attempt = Err(io::Error::other("the name has no address"));
    for address in (host, port).to_socket_addrs()? {
        attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, dialling.timeout));
    }
    let socket = attempt?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(dialling.timeout))?;
    socket.set_write_timeout(Some(dialling.timeout))?;
    notice_dead_peer((&socket).into())?;
    Ok(socket)
}

fn lost(why: io::Error) -> Error {
    ErrorCode::Disconnected.because(match why.kind() {
        io::ErrorKind::ConnectionRefused => "nothing listens there".into(),
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => "it does not answer".into(),
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => {
            "it has closed the connection; is it a relay's port?".into()
        }
        _ => why.to_string(),
    })
}

pub fn dial(
    host: &str,
    port: u16,
    pinned: Option<Fingerprint>,
    dialling: Dialling,
) -> Result<Channel> {
    let provider = cryptography();
    let algorithms = provider.signature_verification_algorithms;
    let pin = Arc::new(Pin { pinned, shown: OnceLock::new(), algorithms });
    let config = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .dangerous()
        .with_custom_certificate_verifier(pin.clone())
        .with_no_client_auth();
    let name = ServerName::try_from("hsx-relay").expect("it is a valid name");
    let mut tls =
        ClientConnection::new(config.into(), name).map_err(|why| lost(io::Error::other(why)))?;
    let mut socket = connect(host, port, &dialling).map_err(lost)?;
    while tls.is_handshaking() {
        tls.complete_io(&mut socket).map_err(|why| pin.objection().unwrap_or_else(|| lost(why)))?;
    }

    let mut channel = Channel { socket, tls: Some(tls), is_read_only: false };
    let greeting = v1::Greet { token: dialling.token, read_only: None }.to_json();
    channel
        .write_all(format!("{}\n", serde_json::Value::from(greeting)).as_bytes())
        .map_err(lost)?;
    // Nothing follows the reply unasked, so the buffer takes nothing with it.
    let mut reply = Vec::new();
    BufReader::new((&mut channel).take(MAX_GREETING_BYTES))
        .read_until(b'\n', &mut reply)
        .map_err(lost)?;
    channel.is_read_only = read_greeting(&reply)?.read_only;
    channel.socket.set_read_timeout(None).map_err(lost)?;
    Ok(channel)
}
