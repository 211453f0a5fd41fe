//! `hsx execd`: the executive, with its own VM or before one in another process.

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hsx_remote::{Stop, front};
use hsx_server::Server;
use hsxdbg::wire::DEFAULT_PORT;

use crate::listening::{self, announce};
use crate::log::LogFlags;
use crate::node_flags::NodeFlags;
use crate::{signals, terminal};

#[derive(Args)]
pub struct Execd {
    /// The port to listen on; 0 takes a free one
    #[arg(long, alias = "port", value_name = "PORT", default_value_t = DEFAULT_PORT)]
    listen: u16,

    /// A loopback address to listen on
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1")]
    listen_host: String,

    /// Leave the tasks to the `hsx vm` at this port, so that they outlive the executive
    #[arg(long, value_name = "PORT")]
    vm_port: Option<u16>,

    /// That VM's loopback address
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1")]
    vm_host: String,

    /// Start although that VM is not running yet
    #[arg(long, requires = "vm_port")]
    wait_for_vm: bool,

    /// Grant sessions nothing beyond version 1, to try a client as it would work with the Python executive
    #[arg(long, conflicts_with = "vm_port")]
    version_1_only: bool,

    #[command(flatten)]
    node: NodeFlags,

    #[command(flatten)]
    log: LogFlags,
}

impl Execd {
    pub fn execute(self) -> Result<u8> {
        let (host, port) = (&self.listen_host, self.listen);
        let Some(vm_port) = self.vm_port else {
            let server = listening::on_loopback(host, port, "executive", Server::bind)?;
            let options =
                hsx_server::Options { has_additions: !self.version_1_only, ..Default::default() };
            return self.node.serve(server, options, &self.log);
        };
        for flag in self.node.given_for_the_machine() {
            terminal::warning(format!("{flag} does nothing with --vm-port; give it to 'hsx vm'"));
        }
        let listener =
            listening::on_loopback(host, port, "executive", hsx_server::listen_on_loopback)?;
        let (address, (log, _writer), stop) =
            (listener.local_addr()?, self.log.start()?, Stop::default());
        let whole = |path: &PathBuf| Ok(std::path::absolute(path)?.to_string_lossy().into());
        let options = front::Options {
            vm: listening::loopback_peer(&self.vm_host, vm_port)?,
            waits_for_vm: self.wait_for_vm,
            programs: self.node.programs.iter().map(whole).collect::<Result<_>>()?,
            starts_clock: self.node.clock,
            step: self.node.step.map(NonZeroU64::get),
            log,
        };
        let stopper = stop.clone();
        signals::stop_with(move || stopper.stop(), false)?;
        front::run(listener, options, stop, || announce(address))?;
        Ok(0)
    }
}
