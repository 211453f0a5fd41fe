//! `hsx vm`: the tasks, in a process that outlives executives.

use anyhow::Result;
use clap::Args;
use hsx_server::{Options, Server};
use hsxdbg::wire::DEFAULT_VM_PORT;

use crate::listening;
use crate::log::LogFlags;
use crate::node_flags::NodeFlags;

#[derive(Args)]
pub struct Vm {
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "PORT", default_value_t = DEFAULT_VM_PORT)]
    listen: u16,

    /// A loopback address to listen on
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1")]
    listen_host: String,

    #[command(flatten)]
    node: NodeFlags,

    #[command(flatten)]
    log: LogFlags,
}

impl Vm {
    pub fn execute(self) -> Result<u8> {
        let server = listening::on_loopback(&self.listen_host, self.listen, "VM", Server::bind)?;
        self.node.serve(server, Options { is_vm: true, ..Options::default() }, &self.log)
    }
}
