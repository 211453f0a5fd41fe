//! `hsx mcp`: joins the MCP server to the targets.

use anyhow::Result;

use crate::{launcher, signals};

pub fn execute() -> Result<u8> {
    let server = hsx_mcp::Server::new(launcher::launcher());
    let signalled = server.clone();
    let stop = move || {
        signalled.end_all();
        std::process::exit(0);
    };
    signals::stop_with(stop, true)?;
    server.serve_stdio()?;
    Ok(0)
}
