//! The flags of a process that holds tasks, and the joining of a server, a store and an HSX node.

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hsx_server::{Options, Server};
use hsx_support::home::state_file;
use hsx_target::{HsxTarget, Launch};
use hsxdbg::v1;

use crate::listening::announce;
use crate::log::LogFlags;
use crate::machine_flags::{HistoryFlags, MachineFlags};
use crate::store_flags::StoreFlags;

#[derive(Args)]
pub struct NodeFlags {
    /// Images (.hxe), C or assembly (.mvasm) to load at the start
    #[arg(value_name = "PROGRAM")]
    pub programs: Vec<PathBuf>,

    /// Instructions in a tick of the clock, and in a `step` that gives no count [default: 1]
    #[arg(long, value_name = "N")]
    pub step: Option<NonZeroU64>,

    /// Start the clock at once
    #[arg(long)]
    pub clock: bool,

    /// A further folder to seek sources in; may be repeated
    #[arg(long = "source-dir", value_name = "DIR")]
    source_roots: Vec<PathBuf>,

    #[command(flatten)]
    machine: MachineFlags,

    #[command(flatten)]
    rewinding: HistoryFlags,

    #[command(flatten)]
    store: StoreFlags,
}

impl NodeFlags {
    /// Those on the command line that only the process with the tasks can honour.
    pub fn given_for_the_machine(&self) -> impl Iterator<Item = &'static str> {
        let flags = [
            "--source-dir",
            "--libm",
            "--mailbox-profile",
            "--rewind-memory",
            "--store",
            "--no-store",
        ];
        flags.into_iter().filter(|flag| {
            std::env::args_os().any(|word| word.to_string_lossy().split('=').next() == Some(flag))
        })
    }

    pub fn serve(self, server: Server, options: Options, log: &LogFlags) -> Result<u8> {
        let (log, _writer) = log.start()?;
        let launch = Launch {
            programs: Vec::new(),
            config: self.machine.config(false),
            source_roots: self.source_roots,
            history_bytes: if options.has_additions { self.rewinding.bytes() } else { 0 },
        };
        let mut target = HsxTarget::node(launch, self.step.map_or(1, NonZeroU64::get));
        let load = |path: &PathBuf| {
            v1::NodeRequest::Load(v1::Load { path: path.to_string_lossy().into(), symbols: None })
        };
        let start_clock = self.clock.then_some(v1::NodeRequest::StartClock(v1::StartClock {}));
        let stopper = server.stopper();
        crate::signals::stop_with(move || stopper.stop(), false)?;

        let address = server.address()?;
        let options = Options {
            store: self.store.open(),
            log: Some(log),
            uploads: state_file("uploads"),
            first_requests: self.programs.iter().map(load).chain(start_clock).collect(),
            on_ready: Box::new(move || announce(address)),
            ..options
        };
        server.run(&mut target, options)?;
        Ok(0)
    }
}
