//! Connecting to a NATS server.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{ConnectErrorKind, ConnectOptions, Event, ServerAddr, ServerError, Subscriber};
use hsx_protocol::{Error, ErrorCode, Result};
use hsx_support::{files, token};
use tokio::runtime::{Builder, Handle};
use tokio::sync::broadcast;

const USUAL_URL: &str = "nats://127.0.0.1:4222";

/// A NATS server, and how to sign in to it.
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Broker {
    /// `nats://HOST:PORT` or `tls://HOST:PORT`, or several with commas between them.
    pub url: String,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    /// A file with an NKey's seed.
    pub nkey: Option<PathBuf>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    /// A PEM file with the authority that has signed the server's certificate, in place of the system's.
    pub ca: Option<PathBuf>,
    /// PEM files, for a server that asks for a client's certificate.
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// Allows a server on another machine without TLS, or without any of the ways to sign in.
    pub insecure: bool,
}

/// A connection to a broker. It mends itself.
#[derive(Clone)]
pub struct Bus {
    pub client: async_nats::Client,
    pub url: String,
    events: broadcast::Sender<Event>,
}

/// One thread serves all of a process's connections to brokers.
static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the system has descriptors for a poll");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

pub fn spawn(work: impl Future<Output = ()> + Send + 'static) {
    RUNTIME.spawn(work);
}

/// Unlike tokio's own, it can be called from any other runtime's thread.
pub fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, outcome) = mpsc::channel();
    spawn(async move { drop(sender.send(work.await)) });
    outcome.recv().expect("the runtime never ends")
}

fn invalid(why: impl std::fmt::Display) -> Error {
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

impl Bus {
    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// From now on.
    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    fn lost(&self) -> Error {
        ErrorCode::Disconnected
            .because(format!("the connection to the broker at {} is lost", self.url))
    }

    /// Publishes a request, and gives what comes to its inbox, with the inbox's name.
    pub async fn ask(&self, subject: &str, payload: Vec<u8>) -> Result<(Subscriber, String)> {
        // It would be kept, and carried out long after its sender has given up.
        if !self.is_connected() {
            return Err(self.lost());
        }
        let inbox = self.client.new_inbox();
        let replies = self.client.subscribe(inbox.clone()).await.map_err(|_| self.lost())?;
        let sent =
            self.client.publish_with_reply(subject.to_owned(), inbox.clone(), payload.into());
        sent.await.map(|()| (replies, inbox)).map_err(|_| self.lost())
    }

    /// Ends if the broker forbids this subject from now on, which it tells only in passing.
    pub fn refusal_of(&self, subject: &str) -> impl Future<Output = Error> + use<> {
        let (mut events, subject) = (self.events(), subject.to_owned());
        async move {
            loop {
                if let Ok(Event::ServerError(ServerError::Other(text))) = events.recv().await
                    && let text = text.to_lowercase()
                    && text.contains("permissions violation")
                    && text.contains(&format!("\"{}\"", subject.to_lowercase()))
                {
                    let why = format!("the broker does not let this user use '{subject}'");
                    return ErrorCode::Unauthorized.because(why);
                }
                if events.is_closed() {
                    std::future::pending::<()>().await;
                }
            }
        }
    }

    /// The first reply of one node, and whatever follows it.
    pub async fn ask_node(
        &self,
        (node, service): (&str, &str),
        payload: Vec<u8>,
        timeout: Duration,
    ) -> Result<(bytes::Bytes, Subscriber, String)> {
        let subject = crate::subjects::of_node(node, service);
        let refusal = self.refusal_of(&subject);
        let (mut replies, inbox) = self.ask(&subject, payload).await?;
        let first = tokio::select! {
            first = tokio::time::timeout(timeout, futures_util::StreamExt::next(&mut replies)) => first,
            error = refusal => return Err(error),
        };
        match first {
            Ok(Some(reply)) if reply.status.is_none() => Ok((reply.payload, replies, inbox)),
            Ok(_) => Err(ErrorCode::Disconnected
                .because(format!("no node '{node}' is registered at {}", self.url))),
            Err(_) => Err(ErrorCode::Timeout
                .because(format!("node '{node}' has not answered in {timeout:?}"))),
        }
    }
}
