//! Where a NATS server is, and signing in to it. `hsxdbg` re-exports [`Broker`].

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_nats::{ConnectErrorKind, ConnectOptions, ServerAddr};
use hsx_protocol::{Error, ErrorCode, Result};
use hsx_support::{files, token};
use tokio::sync::broadcast;

use crate::{Bus, block_on};

const USUAL_URL: &str = "nats://127.0.0.1:4222";

/// A NATS server, and how to sign in to it. Start with [`Broker::from_environment`] or the empty
/// default, and set the fields that differ.
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Broker {
    /// `nats://HOST:PORT` or `tls://HOST:PORT`, or several with commas between them.
    pub url: String,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    /// A file with an NKey's seed.
    pub nkey: Option<PathBuf>,
    /// With `password`.
    pub user: Option<String>,
    /// The `user`'s.
    pub password: Option<String>,
    /// The server's own, which is not a relay's or a Lua host's.
    pub token: Option<String>,
    /// A PEM file with the authority that has signed the server's certificate, in place of the system's.
    pub ca: Option<PathBuf>,
    /// A PEM file, for a server that asks for a client's certificate.
    pub certificate: Option<PathBuf>,
    /// A PEM file with that certificate's key.
    pub key: Option<PathBuf>,
    /// Allows a server on another machine without TLS, or without any of the ways to sign in.
    pub insecure: bool,
}

/// It shows no password or token, nor an address that holds one.
impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = if self.url.contains('@') { "<hidden>" } else { &self.url };
        f.debug_struct("Broker")
            .field("url", &url)
            .field("user", &self.user)
            .field("insecure", &self.insecure)
            .finish_non_exhaustive()
    }
}

fn invalid(why: impl fmt::Display) -> Error {
    ErrorCode::InvalidArgument.because(why)
}

impl Broker {
    /// From `NATS_URL`, `NATS_CREDS`, `NATS_NKEY`, `NATS_USER`, `NATS_PASSWORD`, `NATS_TOKEN`, `NATS_CA`,
    /// `NATS_CERT` and `NATS_KEY`, as NATS's own tools read them, and `HSX_NATS_INSECURE`.
    pub fn from_environment() -> Self {
        let text = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        Self {
            url: text("NATS_URL").unwrap_or(USUAL_URL.into()),
            credentials: path("NATS_CREDS"),
            nkey: path("NATS_NKEY"),
            user: text("NATS_USER"),
            password: text("NATS_PASSWORD"),
            token: text("NATS_TOKEN"),
            ca: path("NATS_CA"),
            certificate: path("NATS_CERT"),
            key: path("NATS_KEY"),
            insecure: text("HSX_NATS_INSECURE").is_some_and(|value| value != "0"),
        }
    }

    fn servers(&self) -> Result<Vec<ServerAddr>> {
        if self.url.contains('@') {
            return Err(invalid(
                "a broker's address holds no user, password or token, as others could see it; they have settings of their own",
            ));
        }
        let read = |url: &str| {
            let server = url.trim().parse::<ServerAddr>().ok();
            let is_whole = |it: &ServerAddr| it.clone().into_inner().has_host();
            server.filter(is_whole).ok_or_else(|| {
                invalid(format!("'{url}' is no broker's address, such as {USUAL_URL}"))
            })
        };
        self.url.split(',').map(read).collect()
    }

    /// Whether its settings make sense, without asking the server.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        self.options().map(drop)
    }

    fn options(&self) -> Result<ConnectOptions> {
        let is_here = |server: &ServerAddr| {
            let host = server.host();
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        let needs_care = !self.insecure && !self.servers()?.iter().all(is_here);
        let files = [&self.credentials, &self.nkey, &self.certificate];
        let signs_in =
            self.user.is_some() || self.token.is_some() || files.iter().any(|it| it.is_some());
        if needs_care && !signs_in {
            return Err(invalid(format!(
                "{} is another machine, and whoever can use it can run code on its nodes, so it needs credentials and TLS. On a trusted network, HSX_NATS_INSECURE=1 or 'insecure = true' does without",
                self.url
            )));
        }
        let mut options = ConnectOptions::new()
            .require_tls(needs_care)
            .custom_inbox_prefix(crate::subjects::inboxes_of(self.user.as_deref()));
        if let Some(path) = &self.credentials {
            let text = files::read_text(path).map_err(invalid)?.replace("\r\n", "\n");
            let garbled = |why| invalid(format!("{}: {why}", path.display()));
            options = options.credentials(&text).map_err(garbled)?;
        }
        if let Some(path) = &self.nkey {
            options = options.nkey(token::read(path).map_err(invalid)?);
        }
        if let Some(user) = self.user.clone() {
            options = options.user_and_password(user, self.password.clone().unwrap_or_default());
        }
        if let Some(token) = self.token.clone() {
            options = options.token(token);
        }
        for path in [&self.ca, &self.certificate, &self.key].into_iter().flatten() {
            files::read(path).map_err(invalid)?;
        }
        if let Some(path) = self.ca.clone() {
            options = options.add_root_certificates(path);
        }
        match (self.certificate.clone(), self.key.clone()) {
            (Some(certificate), Some(key)) => Ok(options.add_client_certificate(certificate, key)),
            (None, None) => Ok(options),
            _ => Err(invalid("a client's certificate and its key go together")),
        }
    }

    /// `name` is what the server's monitoring shows.
    #[doc(hidden)]
    pub async fn connect(&self, name: &str) -> Result<Bus> {
        let events = broadcast::Sender::new(64);
        let sender = events.clone();
        let options = (self.options()?.name(name))
            .ping_interval(Duration::from_secs(5))
            .reconnect_delay_callback(|attempt| Duration::from_millis(50 * attempt.min(20) as u64))
            .event_callback(move |event| {
                let _ = sender.send(event);
                std::future::ready(())
            });
        let url = self.url.clone();
        let client = options.connect(self.servers()?).await.map_err(|why| match why.kind() {
            ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
                ErrorCode::Unauthorized.because(format!(
                    "the broker at {url} has refused the credentials, or needs some"
                ))
            }
            _ => ErrorCode::Disconnected.because(format!("cannot reach a broker at {url}: {why}")),
        })?;
        Ok(Bus { client, url, events })
    }

    /// The one connection that this process has with these settings.
    #[doc(hidden)]
    pub fn shared(&self) -> Result<Bus> {
        static BUSES: Mutex<Vec<(Broker, Bus)>> = Mutex::new(Vec::new());
        let mut buses = BUSES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bus)) = buses.iter().find(|(broker, _)| broker == self) {
            return Ok(bus.clone());
        }
        let broker = self.clone();
        let bus = block_on(async move { broker.connect("hsx client").await })?;
        buses.push((self.clone(), bus.clone()));
        Ok(bus)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_holds_no_secret() {
        let (password, token) = (Some("secret".into()), Some("secret".into()));
        let url = "nats://ann:secret@broker".into();
        let shown = format!("{:?}", Broker { url, password, token, ..Broker::default() });
        assert!(!shown.contains("secret"), "{shown}");
    }
}
