//! The flags that say where an executive is, for each of its clients.

use std::path::PathBuf;
use std::time::Duration;

use anstyle::AnsiColor;
use clap::Args;
use hsxdbg::wire::DEFAULT_PORT;
use hsxdbg::{ConnectionState, Options};

use crate::log::LevelName;
use crate::terminal;

#[derive(Args)]
pub struct ConnectionFlags {
    /// The executive's host, or relay://HOST:PORT/FINGERPRINT, nats://BROKER/NODE or node:NODE
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1")]
    pub host: String,

    /// The executive's port
    #[arg(long, value_name = "PORT", default_value_t = DEFAULT_PORT)]
    pub port: u16,

    /// A file with the token that a relay or a Lua host asks for [default: HSX_TOKEN, or the one that the host has left]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Only read, and take no locks
    #[arg(long)]
    observer: bool,

    /// Seconds between keepalives [default: a third of the session's heartbeat]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    keepalive_interval: Option<Duration>,

    /// Send no keepalives, so that an idle session expires
    #[arg(long, conflicts_with = "keepalive_interval")]
    no_keepalive: bool,

    /// What is said of the connection: debug tells each change, and error nothing
    #[arg(
        long,
        value_name = "LEVEL",
        env = "HSX_DBG_LOG",
        default_value = "info",
        ignore_case = true
    )]
    log_level: LevelName,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("it has to be a number above 0")
}

impl ConnectionFlags {
    pub fn options(&self, name: &str) -> anyhow::Result<Options> {
        let level = self.log_level;
        let tell = move |state: &ConnectionState| match state {
            _ if level == LevelName::Debug => terminal::labelled(
                "debug",
                AnsiColor::Cyan,
                format!("the connection's state is {state:?}"),
            ),
            // The first attempt is made at once, and mostly works.
            ConnectionState::Reconnecting { attempt: 2, .. } if level <= LevelName::Warning => {
                terminal::warning("the connection is lost; trying again");
            }
            _ => {}
        };
        let mut options =
            Options::new(&self.host, self.port).name(name).observer(self.observer).on_state(tell);
        if let Some(path) = &self.token_file {
            options = options.token(hsx_support::token::read(path)?);
        }
        Ok(match self.keepalive_interval {
            // A session has to outlast the longest interval.
            Some(period) => options
                .keepalive(Some(period))
                .heartbeat(period.saturating_mul(3).max(Duration::from_secs(30))),
            None if self.no_keepalive => options.keepalive(None),
            None => options,
        })
    }
}
