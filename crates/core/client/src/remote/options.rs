//! Where an executive is, and how to behave towards it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use hsx_support::token;

/// How a [`Remote`](crate::Remote) stands with its executive.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConnectionState {
    /// Requests can be made.
    Connected,
    /// A connection is lost. Another attempt at a new one is coming.
    Reconnecting {
        /// Counts from 1.
        attempt: usize,
        /// The wait before it.
        delay: Duration,
    },
    /// The attempts have run out. The next request starts a new round.
    Disconnected,
    /// By [`Remote::close`](crate::Remote::close).
    Closed,
}

/// How to connect. Start with [`Options::new`], and change what differs.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) name: String,
    token: Option<String>,
    #[cfg(feature = "routes")]
    pub(crate) broker: Option<crate::Broker>,
    pub(crate) timeout: Duration,
    pub(crate) heartbeat: Duration,
    pub(crate) keepalive: Keepalive,
    pub(crate) is_observer: bool,
    pub(crate) is_lossless: bool,
    pub(crate) wants_events: bool,
    pub(crate) only_attached: bool,
    backoff: ExponentialBuilder,
    pub(crate) on_state: Arc<dyn Fn(&ConnectionState) + Send + Sync>,
}

#[derive(Clone, Copy)]
pub(crate) enum Keepalive {
    ByHeartbeat,
    Every(Duration),
    Never,
}

/// It shows no token or password.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("address", &self.address())
            .field("name", &self.name)
            .field("is_observer", &self.is_observer)
            .finish_non_exhaustive()
    }
}

/// `127.0.0.1`, port 9998.
impl Default for Options {
    fn default() -> Self {
        Self::new("127.0.0.1", hsx_protocol::wire::DEFAULT_PORT)
    }
}

impl Options {
    /// For the executive or the Lua host at `host` and `port`. In place of a host's name, and with any port:
    ///
    /// - `relay://HOST:PORT/FINGERPRINT` is a relay, as `hsx relay address` prints it. It needs a [token](Self::token).
    /// - `nats://BROKER/NODE` or `tls://BROKER/NODE` is a node, and so is `node:NODE` at the broker in `NATS_URL`.
    ///
    /// There a load sends the program's files along, if they are on this machine.
    pub fn new(host: impl Into<String>, port: u16) -> Self {
        let options = Self {
            host: host.into(),
            port,
            name: "hsxdbg".into(),
            token: None,
            #[cfg(feature = "routes")]
            broker: None,
            timeout: Duration::from_secs(5),
            heartbeat: Duration::from_secs(30),
            keepalive: Keepalive::ByHeartbeat,
            is_observer: false,
            is_lossless: false,
            wants_events: true,
            only_attached: false,
            backoff: ExponentialBuilder::new(),
            on_state: Arc::new(|_| {}),
        };
        options.reconnect(6, Duration::from_millis(50), Duration::from_secs(2))
    }

    /// The same options for another executive.
    pub fn at(self, host: Option<&str>, port: Option<u16>) -> Self {
        Self {
            host: host.map_or(self.host.clone(), str::to_owned),
            port: port.unwrap_or(self.port),
            ..self
        }
    }

    /// `host:port`, or a relay's or a node's address without any fingerprint.
    pub fn address(&self) -> String {
        let Self { host, port, .. } = self;
        match host.trim().split_once("://") {
            // It is refused, and the refusal must not repeat a password.
            Some((scheme, rest)) if rest.contains('@') => {
                format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or_default())
            }
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("relay") => {
                format!("relay://{}", rest.split('/').next().unwrap_or_default())
            }
            _ if !self.is_direct() => host.clone(),
            _ if host.contains('@') => host.rsplit('@').next().unwrap_or_default().to_owned(),
            _ if host.contains(':') => format!("[{host}]:{port}"),
            _ => format!("{host}:{port}"),
        }
    }

    /// Whether it is neither a relay nor a node.
    pub fn is_direct(&self) -> bool {
        !self.host.contains("://") && !self.host.trim().to_ascii_lowercase().starts_with("node:")
    }

    /// How to sign in to a node's broker. At first it is [`Broker::from_environment`](crate::Broker::from_environment).
    #[cfg(feature = "routes")]
    pub fn broker(self, broker: crate::Broker) -> Self {
        Self { broker: Some(broker), ..self }
    }

    /// What others see the session as, and what its settings are kept under.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// For a relay, or a port that asks for one. Without this it is `HSX_TOKEN`, or else the token that a host
    /// on this machine has left for its user.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    pub(crate) fn find_token(&self) -> Option<String> {
        let is_here = self.host == "localhost"
            || self.host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let left_here = || token::read(&token::file_of(self.port).filter(|_| is_here)?).ok();
        self.token.clone().or_else(token::from_environment).or_else(left_here)
    }

    /// For connecting, and for each reply: 5 s at first. A long step is waited for as long as the
    /// executive answers other requests.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.max(Duration::from_millis(1)), ..self }
    }

    /// The silence after which the session expires: 30 s at first, and from 5 s to 5 minutes.
    pub fn heartbeat(self, heartbeat: Duration) -> Self {
        Self { heartbeat, ..self }
    }

    /// How often a thread keeps the session alive, or `None` for never. At first it is three times
    /// in each heartbeat.
    pub fn keepalive(self, period: Option<Duration>) -> Self {
        Self { keepalive: period.map_or(Keepalive::Never, Keepalive::Every), ..self }
    }

    /// An observer takes no locks, and whatever would change anything is refused. A read-only token makes one.
    pub fn observer(self, is_observer: bool) -> Self {
        Self { is_observer, ..self }
    }

    /// As [`Options::observer`] has set it, or a read-only token.
    pub fn is_observer(&self) -> bool {
        self.is_observer
    }

    /// The attached tasks then wait for a client that is behind with their events. At first they run
    /// on, and gaps are marked. Do not wait for a long step of such a task without reading its events.
    pub fn lossless(self) -> Self {
        Self { is_lossless: true, ..self }
    }

    /// Whether events come from the start, as they do at first, or only once something subscribes.
    pub fn events(self, wants_events: bool) -> Self {
        Self { wants_events, ..self }
    }

    /// Only events of the attached tasks come, and those without a pid.
    pub fn only_attached_tasks(self) -> Self {
        Self { only_attached: true, ..self }
    }

    /// After a lost connection, tries so many times. Each delay is twice the one before, up to
    /// `longest`. At first it is 6 times, from 50 ms.
    pub fn reconnect(self, attempts: usize, first: Duration, longest: Duration) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(first)
            .with_max_delay(longest)
            .with_max_times(attempts);
        Self { backoff, ..self }
    }

    /// Called at each change of state, on whichever thread noticed it. It must not use the client.
    pub fn on_state(self, callback: impl Fn(&ConnectionState) + Send + Sync + 'static) -> Self {
        Self { on_state: Arc::new(callback), ..self }
    }

    pub(crate) fn delays(&self) -> impl Iterator<Item = Duration> + use<> {
        self.backoff.build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_never_repeats_a_password() {
        for host in ["user:secret@bench", "nats://user:secret@bench"] {
            let address = Options::default().at(Some(host), None).address();
            assert!(address.ends_with("bench") && !address.contains("secret"), "{address}");
        }
    }
}
