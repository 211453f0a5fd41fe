//! `hsx execd`: joins a server, a store and an HSX node.

use std::io;
use std::net::ToSocketAddrs;
use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use hsx_server::{Options, Server};
use hsx_target::{HsxTarget, Launch};
use hsxdbg::v1;
use hsxdbg::wire::DEFAULT_PORT;

use crate::log::LogFlags;
use crate::machine_flags::{HistoryFlags, MachineFlags};
use crate::store_flags::StoreFlags;
use crate::terminal;

#[derive(Args)]
pub struct Execd {
    /// Images (.hxe) or assembly (.mvasm) to load at the start
    #[arg(value_name = "PROGRAM")]
    programs: Vec<PathBuf>,

    /// The port to listen on; 0 takes a free one
    #[arg(long, alias = "port", value_name = "PORT", default_value_t = DEFAULT_PORT)]
    listen: u16,

    /// A loopback address to listen on
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1")]
    listen_host: String,

    /// Instructions in a tick of the clock, and in a `step` that gives no count
    #[arg(long, value_name = "N", default_value = "1")]
    step: NonZeroU64,

    /// Start the clock at once
    #[arg(long)]
    clock: bool,

    /// A further folder to seek sources in; may be repeated
    #[arg(long = "source-dir", value_name = "DIR")]
    source_roots: Vec<PathBuf>,

    /// Grant sessions nothing beyond version 1, to try a client as it would work with the Python executive
    #[arg(long)]
    version_1_only: bool,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    rewinding: HistoryFlags,

    #[command(flatten)]
    store: StoreFlags,

    #[command(flatten)]
    log: LogFlags,
}

impl Execd {
    fn bind(&self) -> Result<Server> {
        let (host, port) = (self.listen_host.as_str(), self.listen);
        let mut addresses: Vec<_> = (host, port)
            .to_socket_addrs()
            .map_err(|why| anyhow!("cannot find the host {host}: {why}"))?
            .collect();
        // Clients look on 127.0.0.1 unless they are told.
        addresses.sort();
        let address =
            *addresses.first().with_context(|| format!("the host {host} has no address"))?;
        Server::bind(address).map_err(|why| match why.kind() {
            io::ErrorKind::AddrInUse => anyhow!("cannot listen on {address}: it is in use, perhaps by another executive; --listen chooses another port"),
            _ => anyhow!("cannot listen on {address}: {why}"),
        })
    }

    pub fn execute(self) -> Result<u8> {
        let server = self.bind()?;
        let (log, _writer) = self.log.start()?;
        let launch = Launch {
            programs: Vec::new(),
            config: self.machine.config(false),
            source_roots: self.source_roots,
            history_bytes: if self.version_1_only { 0 } else { self.rewinding.bytes() },
        };
        let mut target = HsxTarget::node(launch, self.step.get());
        let load = |path: &PathBuf| {
            v1::NodeRequest::Load(v1::Load {
                path: path.to_string_lossy().into_owned(),
                symbols: None,
            })
        };
        let first_requests = self
            .programs
            .iter()
            .map(load)
            .chain(self.clock.then_some(v1::NodeRequest::StartClock(v1::StartClock {})));
        let stopper = server.stopper();
        crate::signals::stop_with(move || stopper.stop(), false)?;

        let address = server.address()?;
        let options = Options {
            token: None,
            store: self.store.open(),
            log: Some(log),
            has_additions: !self.version_1_only,
            first_requests: first_requests.collect(),
            // It serves whether or not anybody reads this.
            on_ready: Box::new(move || drop(terminal::print(&format!("listening on {address}\n")))),
        };
        server.run(&mut target, options)?;
        Ok(0)
    }
}
