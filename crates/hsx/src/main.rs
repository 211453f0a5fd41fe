//! The `hsx` command: flags, and the wiring between crates.

mod build;
mod connection_flags;
mod dap;
mod dbg;
mod execd;
mod input;
#[cfg(unix)]
mod kernel;
mod launcher;
mod listening;
mod log;
mod lua;
mod machine_flags;
mod manager;
mod manuals;
mod mcp;
mod node_flags;
mod profile;
mod python;
mod relay;
mod run;
mod session_flags;
mod shell;
mod signals;
mod store_flags;
mod streams;
mod terminal;
mod tui;
mod vm;

use std::path::Path;
use std::process::ExitCode;

use anstyle::AnsiColor;
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser, Subcommand};

/// Debug programs for the HSX virtual machine, and Lua and Python scripts.
#[derive(Parser)]
#[command(name = "hsx", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Debug programs, or the tasks of an executive or a Lua host
    Dbg(dbg::Dbg),
    /// Debug on the full screen, with source, stack and variables in view
    Tui(tui::Tui),
    /// Watch an executive's tasks, mailboxes and values
    Monitor(tui::Monitor),
    /// Serve an editor as a debug adapter, on standard input and output
    Dap(dap::Dap),
    /// Serve an MCP client, on standard input and output
    Mcp,
    /// Install the Jupyter kernels for Python, Lua and HSX, or be one
    #[cfg(unix)]
    Kernel(kernel::Kernel),
    #[cfg(not(unix))]
    #[command(hide = true)]
    Kernel {
        #[arg(allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Run the executive, for clients to share
    Execd(execd::Execd),
    /// Hold an executive's tasks in a process of their own
    Vm(vm::Vm),
    /// Start, stop and watch over a VM and its executive
    #[command(version)]
    Manager(manager::Manager),
    /// Let other machines reach an executive or a Lua host, over TLS and with a token
    Relay(relay::Relay),
    /// List, manage and follow the nodes at a NATS server
    Cluster(hsx_manager::Cluster),
    /// Load, run and inspect an executive's tasks
    #[command(version)]
    Shell(shell::Shell),
    /// Run a program
    Run(run::Run),
    /// Run a program, and show or export where it spends its instructions or its time
    Profile(profile::Profile),
    /// Compile C into an image, with its symbols
    Cc(build::Cc),
    /// Assemble and link sources into an image, with its symbols
    Asm(build::Asm),
    /// Link objects into an image, with its symbols
    Link(build::Link),
    /// Print an image as assembly
    Disasm(build::Disasm),
    /// Print a script that lets a shell complete hsx's commands and flags
    Completions(manuals::Completions),
    /// Write a man page for each command
    Man(manuals::Man),
    /// What a debugger runs a script in
    #[command(hide = true)]
    LuaProcess(lua::LuaProcess),
}

const FAILED: u8 = 1;

fn main() -> ExitCode {
    let words = dap::drop_unknown_flags(lua::shield_arguments(std::env::args_os().collect()));
    let command = match Cli::try_parse_from(words) {
        Ok(cli) => cli.command,
        // Clap would give status 2, which means a lost connection to scripts that use `hsx dbg`.
        Err(error) => {
            let _ = error.print();
            if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand)
                && (word == "debug" || Path::new(word).is_file())
            {
                terminal::labelled(
                    "tip",
                    AnsiColor::Green,
                    "'hsx dbg FILE' debugs a program, and 'hsx run FILE' runs it",
                );
            }
            return ExitCode::from(if error.use_stderr() { FAILED } else { 0 });
        }
    };
    let outcome = match command {
        Command::Dbg(dbg) => dbg.execute(),
        Command::Tui(tui) => tui.execute(),
        Command::Monitor(monitor) => monitor.execute(),
        Command::Dap(dap) => dap.execute(),
        Command::Mcp => mcp::execute(),
        #[cfg(unix)]
        Command::Kernel(kernel) => kernel.execute(),
        #[cfg(not(unix))]
        Command::Kernel { .. } => Err(python::needs_unix("a Jupyter kernel").into()),
        Command::Execd(execd) => execd.execute(),
        Command::Vm(vm) => vm.execute(),
        Command::Manager(manager) => manager.execute(),
        Command::Relay(relay) => relay.execute(),
        Command::Cluster(cluster) => Ok(manager::cluster(cluster)),
        Command::Shell(shell) => shell.execute(),
        Command::LuaProcess(process) => process.execute(),
        Command::Run(run) => run.execute(),
        Command::Profile(profile) => profile.execute(),
        Command::Cc(cc) => cc.execute().map(|()| 0),
        Command::Asm(asm) => asm.execute().map(|()| 0),
        Command::Link(link) => link.execute().map(|()| 0),
        Command::Completions(completions) => completions.execute(Cli::command()),
        Command::Man(man) => man.execute(Cli::command()),
        Command::Disasm(disasm) => disasm.execute().map(|()| 0),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if terminal::is_closed_pipe(&error) {
            return 0;
        }
        terminal::error(error);
        FAILED
    }))
}
