//! The connection file, and the five sockets that it names.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};

/// For each client. A reader that is late loses nothing, and one that has stalled takes no more than this.
const MAX_QUEUED_MESSAGES: i32 = 65_536;
const MAX_FRAME_BYTES: i64 = 2 << 30;
/// For the last messages to leave.
const LINGER_MS: i32 = 1000;

#[derive(Deserialize)]
pub struct ConnectionFile {
    ip: String,
    transport: Option<String>,
    #[serde(default)]
    pub key: String,
    pub signature_scheme: Option<String>,
    shell_port: u16,
    control_port: u16,
    stdin_port: u16,
    iopub_port: u16,
    hb_port: u16,
}

impl ConnectionFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = hsx_support::files::read_text(path)?;
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
            .map_err(|why| anyhow!("{} is not a connection file: {why}", path.display()))
    }

    pub fn ports(&self) -> Value {
        json!({
            "status": "ok",
            "shell_port": self.shell_port,
            "iopub_port": self.iopub_port,
            "stdin_port": self.stdin_port,
            "control_port": self.control_port,
            "hb_port": self.hb_port,
        })
    }

    fn bind(
        &self,
        context: &zmq::Context,
        kind: zmq::SocketType,
        port: u16,
    ) -> Result<zmq::Socket> {
        let (socket, is_v6) = (context.socket(kind)?, self.ip.contains(':'));
        let address = match (self.transport.as_deref().unwrap_or("tcp"), &*self.ip) {
            ("tcp", "localhost") => format!("tcp://127.0.0.1:{port}"),
            ("tcp", ip) if is_v6 => format!("tcp://[{}]:{port}", ip.trim_matches(['[', ']'])),
            ("tcp", ip) => format!("tcp://{ip}:{port}"),
            ("ipc", path) => format!("ipc://{path}-{port}"),
            (other, _) => bail!("the transport has to be tcp or ipc, and not '{other}'"),
        };
        socket.set_ipv6(is_v6)?;
        socket.set_linger(LINGER_MS)?;
        socket.set_sndhwm(MAX_QUEUED_MESSAGES)?;
        socket.set_maxmsgsize(MAX_FRAME_BYTES)?;
        match kind {
            // A client that connects again takes its identity over.
            zmq::ROUTER => socket.set_router_handover(true)?,
            // Each subscriber is welcomed, and not only a topic's first.
            _ => socket.set_xpub_verbose(true)?,
        }
        socket.bind(&address).with_context(|| format!("cannot listen on {address}"))?;
        Ok(socket)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Shell,
    Control,
    Stdin,
}

pub struct Sockets {
    pub shell: zmq::Socket,
    pub control: zmq::Socket,
    pub stdin: zmq::Socket,
    pub iopub: zmq::Socket,
}

impl Sockets {
    /// The heartbeat is answered from now on.
    pub fn bind(context: &zmq::Context, file: &ConnectionFile) -> Result<Self> {
        let sockets = Self {
            iopub: file.bind(context, zmq::XPUB, file.iopub_port)?,
            stdin: file.bind(context, zmq::ROUTER, file.stdin_port)?,
            control: file.bind(context, zmq::ROUTER, file.control_port)?,
            shell: file.bind(context, zmq::ROUTER, file.shell_port)?,
        };
        // A prompt for a client that has yet to connect fails, and is tried again.
        sockets.stdin.set_router_mandatory(true)?;
        let heart = file.bind(context, zmq::ROUTER, file.hb_port)?;
        heart.set_linger(0)?;
        std::thread::Builder::new()
            .name("heartbeat".into())
            .spawn(move || while zmq::proxy(&heart, &heart) == Err(zmq::Error::EINTR) {})?;
        Ok(sockets)
    }

    pub fn of(&self, channel: Channel) -> &zmq::Socket {
        match channel {
            Channel::Shell => &self.shell,
            Channel::Control => &self.control,
            Channel::Stdin => &self.stdin,
        }
    }
}
