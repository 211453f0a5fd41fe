//! `hsx relay`: serving, and its tokens.

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use hsx_cli::{Report, Tone};
use hsx_remote::Stop;
use hsx_remote::relay::{self, Identity, Tokens};
use hsx_routes::{DEFAULT_RELAY_PORT, Route};
use hsx_support::{files, home, token};
use hsxdbg::ErrorCode;
use hsxdbg::wire::DEFAULT_PORT;

use crate::log::LogFlags;
use crate::{listening, signals, terminal};

#[derive(Args)]
pub struct Relay {
    /// The port to listen on; 0 takes a free one
    #[arg(long, global = true, value_name = "PORT", default_value_t = DEFAULT_RELAY_PORT)]
    listen: u16,

    /// The address to listen on
    #[arg(long, global = true, value_name = "HOST", default_value = "0.0.0.0")]
    listen_host: String,

    /// The port of the executive or the Lua host
    #[arg(long, value_name = "PORT", default_value_t = DEFAULT_PORT)]
    port: u16,

    /// Its loopback address
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1")]
    host: String,

    /// A file with the token that a Lua host asks for [default: the one that the host has left, or HSX_TOKEN]
    #[arg(long, value_name = "FILE")]
    host_token_file: Option<PathBuf>,

    /// Where its certificate and tokens are kept [default: relay in HSX_HOME or the user's state folder]
    #[arg(long, global = true, value_name = "DIR")]
    dir: Option<PathBuf>,

    #[command(flatten)]
    log: LogFlags,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the address that clients take as their host
    Address,
    /// Issue a token, and print it this once
    Token {
        /// Whom it is for, as the log shows it
        name: String,

        /// It can look, but change and evaluate nothing
        #[arg(long)]
        read_only: bool,

        /// Write it to a new file that only you can read
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// List whom tokens have been issued to
    Tokens {
        /// Print one line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Withdraw a token, and cut off its connections
    Revoke {
        /// The name that it was made for
        name: String,
    },
}

fn write_token(path: &Path, token: &str) -> hsxdbg::Result<()> {
    files::write_private(path, format!("{token}\n").as_bytes())
        .map_err(|why| ErrorCode::Refused.because(why))
}

fn route_to(listening: SocketAddr, identity: &Identity) -> Route {
    let host = if listening.ip().is_unspecified() {
        home::host_name()
    } else {
        listening.ip().to_string()
    };
    Route::Relay { host, port: listening.port(), pinned: Some(identity.fingerprint()) }
}

impl Relay {
    pub fn execute(self) -> Result<u8> {
        let folder = self.dir.clone().or_else(|| home::state_file("relay"));
        let folder = folder.context("there is no home folder; name one with --dir")?;
        let (tokens, address) =
            (Tokens::of(&folder), listening::resolve(&self.listen_host, self.listen)?);
        match &self.command {
            None => self.serve(address, &folder)?,
            Some(Command::Address) => {
                terminal::print(&format!("{}\n", route_to(address, &Identity::open(&folder)?)))?
            }
            Some(Command::Token { name, read_only, output: Some(path) }) => {
                ensure!(!path.exists(), "{} exists already", path.display());
                tokens.issue(name, *read_only, |token| write_token(path, token))?
            }
            Some(Command::Token { name, read_only, output: None }) => {
                tokens.issue(name, *read_only, |token| {
                    terminal::print(&format!("{token}\n"))
                        .map_err(|why| ErrorCode::Refused.because(why))
                })?
            }
            Some(Command::Tokens { json }) => {
                let grants = tokens.list()?;
                let fields = grants
                    .iter()
                    .map(|it| serde_json::json!({"name": it.name, "read_only": it.read_only}));
                let rows = grants.iter().map(|it| {
                    (
                        Tone::Plain,
                        [it.name.clone(), if it.read_only { "read-only" } else { "full" }.into()],
                    )
                });
                let report = Report::default()
                    .with("tokens", Vec::from_iter(fields))
                    .table(Some(["Name", "Access"]), rows);
                hsx_cli::print(report.or_line("No tokens."), *json)?
            }
            Some(Command::Revoke { name }) => tokens.revoke(name)?,
        }
        Ok(0)
    }

    fn serve(&self, address: SocketAddr, folder: &Path) -> Result<()> {
        let target = listening::loopback_peer(&self.host, self.port)?;
        let named = self.host_token_file.as_deref().map(token::read).transpose()?;
        let listener =
            TcpListener::bind(address).map_err(|why| listening::explain(address, "relay", why))?;
        let (address, identity, tokens) =
            (listener.local_addr()?, Identity::open(folder)?, Tokens::of(folder));
        // Its output may go to a journal, so the token does not.
        let first_token = folder.join("owner.token");
        if tokens.is_new() {
            tokens.issue("owner", false, |token| write_token(&first_token, token))?;
        }
        let hint = match tokens.list()?.iter().any(|grant| grant.name == "owner")
            && first_token.exists()
        {
            true => format!("the one in {}, or ", first_token.display()),
            false => String::new(),
        };
        let route = route_to(address, &identity);
        let ((log, _writer), stop) = (self.log.start()?, Stop::default());
        let stopper = stop.clone();
        signals::stop_with(move || stopper.stop(), false)?;
        let _ = terminal::print(&format!(
            "listening on {address}\naddress: {route}\ntoken: {hint}a new one from 'hsx relay token NAME'\n"
        ));
        // A host makes up a new token each time that it starts.
        let left = move || token::read(&token::file_of(target.port())?).ok();
        let target_token =
            Box::new(move || named.clone().or_else(left).or_else(token::from_environment));
        Ok(relay::run(
            listener,
            relay::Options { target, target_token, identity, tokens, log },
            stop,
        )?)
    }
}
