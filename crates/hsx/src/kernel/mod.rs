//! `hsx kernel`: joins the Jupyter kernel to a language.

mod install;
mod lifetime;

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use hsx_jupyter::{Cells, Language, Outlet};
use hsx_kernels::python::{Python, Settings};
use hsx_server::Server;
use hsx_target::HsxTarget;
use hsxdbg::Options;

use crate::python::PythonFlags;

#[derive(Args)]
pub struct Kernel {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the kernelspecs hsx-python, hsx-lua and hsx-machine
    Install(install::Install),
    /// Be the Python kernel. Jupyter runs this
    Python {
        #[command(flatten)]
        serving: Serving,
        #[command(flatten)]
        notebook: PythonNotebook,
    },
    /// Be the Lua kernel
    Lua(Serving),
    /// Be the HSX kernel
    Machine {
        #[command(flatten)]
        serving: Serving,
        #[command(flatten)]
        executive: Executive,
    },
}

#[derive(Args)]
struct Serving {
    /// The file that names its ports and its key
    #[arg(short = 'f', long, value_name = "FILE")]
    connection_file: PathBuf,

    /// Some launchers add ipykernel's options
    #[arg(hide = true, allow_hyphen_values = true)]
    ignored: Vec<String>,
}

#[derive(Args)]
struct PythonNotebook {
    #[command(flatten)]
    flags: PythonFlags,

    /// The cell that gets a Python thread's output
    #[arg(long, value_name = "CELL", env = "HSX_THREAD_OUTPUT", default_value = "origin")]
    thread_output: ThreadOutput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ThreadOutput {
    /// The one that has started the thread
    Origin,
    /// The one that began last
    Current,
}

#[derive(Args)]
struct Executive {
    /// The host of an executive for the HSX kernel, in place of one of its own
    #[arg(long, value_name = "HOST")]
    host: Option<String>,

    /// That executive's port
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
}

impl Executive {
    fn options(&self) -> Result<Options> {
        let port = if self.host.is_some() || self.port.is_some() {
            self.port
        } else {
            Some(start_executive()?)
        };
        Ok(Options::default().at(self.host.as_deref(), port).name("hsx kernel"))
    }
}

/// It has a port like any other, so that a monitor or a shell can come too.
fn start_executive() -> Result<u16> {
    let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let port = server.address()?.port();
    std::thread::Builder::new().name("executive".into()).spawn(move || {
        let mut target = HsxTarget::node(Default::default(), 1);
        server.run(&mut target, Default::default())
    })?;
    Ok(port)
}

fn serve<L: Language + 'static>(
    file: &Path,
    suffix: &'static str,
    start: impl FnOnce(Outlet, Cells) -> Result<L>,
) -> Result<u8> {
    // Lua takes the descriptor over.
    let log = std::fs::File::from(io::stderr().as_fd().try_clone_to_owned()?);
    let signals = lifetime::hold_signals()?;
    let kernel = hsx_jupyter::Kernel::bind(file, suffix, Box::new(log), |outlet, cells| {
        Ok(Box::new(start(outlet, cells)?))
    })?;
    lifetime::watch(signals, &kernel.outlet())?;
    Ok(kernel.serve())
}

impl Kernel {
    pub fn execute(self) -> Result<u8> {
        match self.command {
            Command::Install(install) => install.execute().map(|()| 0),
            Command::Python { serving, notebook: PythonNotebook { flags, thread_output } } => {
                let settings = Settings {
                    python: flags.python,
                    enters_libraries: flags.library_code,
                    threads_keep_their_cell: thread_output == ThreadOutput::Origin,
                };
                serve(&serving.connection_file, ".py", |outlet, _| {
                    Ok(Python::start(&settings, outlet))
                })
            }
            Command::Lua(serving) => {
                lifetime::guard_own_group()?;
                serve(&serving.connection_file, ".lua", hsx_kernels::lua::start)
            }
            Command::Machine { serving, executive } => {
                serve(&serving.connection_file, ".mvasm", |outlet, cells| {
                    hsx_kernels::machine::start(outlet, cells, executive.options()?)
                })
            }
        }
    }
}
