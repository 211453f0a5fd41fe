//! The engine's thread, and how clients reach it.

use std::fmt;
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::Duration;

use hsx_lua::{Host, Listening};
use hsx_server::{Options, Server, Stopper};
use hsx_support::token;
use hsxdbg::{Client, Pid};
use mlua::Lua;

use crate::state;

/// Makes a debugger without Lua states, which [`Debugger::add`] then gives it.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    token: Option<String>,
    captures_output: bool,
}

/// It does not show the token.
impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("captures_output", &self.captures_output)
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// What a client has to show. Without this it is `HSX_TOKEN`. Without that one is made up, and
    /// left in a file where the same user's clients find it.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// While a client follows a state, what that prints goes to the client alone. At first it goes
    /// to the host's own streams too.
    pub fn capture_output(self) -> Self {
        Self { captures_output: true, ..self }
    }

    fn listening(&self) -> Listening {
        if self.captures_output { Listening::Alone } else { Listening::Along }
    }

    /// Serves clients on a loopback port, or with 0 on a free one.
    pub fn listen(self, port: u16) -> io::Result<Debugger> {
        let in_context = |what: String| {
            move |why: io::Error| {
                io::Error::new(why.kind(), format!("the debugger cannot {what}: {why}"))
            }
        };
        if self.token.as_ref().is_some_and(|token| token.trim().is_empty()) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "the debugger's token is empty",
            ));
        }
        let server = Server::bind((Ipv4Addr::LOCALHOST, port).into())
            .map_err(in_context(format!("listen on port {port}")))?;
        let (port, stopper) = (server.address()?.port(), server.stopper());
        let (host, mut target) = Host::new(self.listening(), true);
        let (token, token_file) = match self.token.or_else(token::from_environment) {
            Some(token) => (token, None),
            None => {
                let token = hsx_support::token::random();
                let file = token::publish(port, &token)
                    .map_err(in_context("leave its token for clients, so set HSX_TOKEN".into()))?;
                (token, Some(file))
            }
        };
        let options = Options { token: Some(token.clone()), ..Options::default() };
        // However the server ends, dropping the target lets every state run on.
        let thread = std::thread::Builder::new()
            .name("debugger".into())
            .spawn(move || drop(server.run(&mut target, options)))?;
        Ok(Debugger {
            host,
            port: Some(Port { number: port, token, token_file, stopper, thread: Some(thread) }),
        })
    }

    /// Gives the one client, which debugs every state until its last clone is dropped. A stop blocks
    /// the thread that runs the Lua, so use the client on another.
    pub fn in_process(self) -> io::Result<(Debugger, Client)> {
        let (host, target) = Host::new(self.listening(), false);
        Ok((
            Debugger { host, port: None },
            Client::new(hsx_engine::spawn(Default::default(), target)?),
        ))
    }
}

struct Port {
    number: u16,
    token: String,
    token_file: Option<PathBuf>,
    stopper: Stopper,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Port {
    fn drop(&mut self) {
        self.token_file.iter().for_each(|file| _ = std::fs::remove_file(file));
        self.stopper.stop();
        self.thread.take().into_iter().for_each(|thread| _ = thread.join());
    }
}

/// Serves Lua states to clients. Dropping it closes its port, and lets every state run on.
#[must_use = "the port is closed when this is dropped"]
pub struct Debugger {
    host: Host,
    port: Option<Port>,
}

/// It does not show the token.
impl fmt::Debug for Debugger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Debugger").field("port", &self.port()).finish_non_exhaustive()
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        self.host.close();
    }
}

impl Debugger {
    /// Serves one state on a loopback port, as [`Builder::listen`] does.
    pub fn listen(lua: &Lua, port: u16) -> io::Result<Self> {
        let debugger = Self::builder().listen(port)?;
        debugger.add(lua, "lua").map(|_| debugger)
    }

    /// For several states, a token of your own, or a client in this process.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Makes a state a task that clients see as `name`, until it is dropped or [removed](crate::remove).
    /// Its chunks and coroutines may be there already. Each state stops by itself, while the others run on.
    pub fn add(&self, lua: &Lua, name: &str) -> io::Result<Pid> {
        state::add(&self.host, lua, name)
    }

    /// Blocks until a client has attached a state, which then stops at its next line.
    pub fn wait_for_client(&self) {
        self.host.wait_for_client(Duration::MAX);
    }

    /// The same, for at most this long. Tells whether one came.
    pub fn wait_for_client_timeout(&self, timeout: Duration) -> bool {
        self.host.wait_for_client(timeout)
    }

    /// The port that it listens on, or `None` in process.
    pub fn port(&self) -> Option<u16> {
        self.port.as_ref().map(|port| port.number)
    }

    /// What a client has to show, or `None` in process.
    pub fn token(&self) -> Option<&str> {
        self.port.as_ref().map(|port| &*port.token)
    }
}
