//! The executive's shell, in a new terminal or in this one.

use std::net::SocketAddr;
use std::process::Command;

use hsx_support::home::own_program;
use hsxdbg::Result;

use crate::messages::Window;
use crate::{invalid, refused};

/// What a terminal needs to find the display of whoever asks, which may not be the supervisor's.
const OF_THE_DISPLAY: [&str; 5] =
    ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn shell(executive: SocketAddr) -> Result<Vec<String>> {
    let program = own_program().map_err(refused)?.to_string_lossy().into_owned();
    let (host, port) = (executive.ip().to_string(), executive.port().to_string());
    Ok([&program, "shell", "--host", &host, "--port", &port].map(String::from).into())
}

/// `None` if there is no display, or no terminal for it.
pub fn window(executive: SocketAddr) -> Result<Option<Window>> {
    let is_installed = |name: &&str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .any(|folder| folder.join(name).is_file())
    };
    let has_display = OF_THE_DISPLAY[..2].iter().any(|name| variable(name).is_some());
    let mut command = match variable("HSX_SHELL_TERMINAL") {
        Some(path) if std::path::Path::new(&path).is_file() => vec![path],
        Some(line) => shlex::split(&line)
            .ok_or_else(|| invalid("HSX_SHELL_TERMINAL: a quote is not closed"))?,
        None if cfg!(windows) => {
            ["cmd", "/C", "start", "hsx shell", "/wait"].map(String::from).into()
        }
        None => match ["x-terminal-emulator", "xterm"]
            .into_iter()
            .find(is_installed)
            .filter(|_| has_display)
        {
            Some(name) => vec![name.into()],
            None => return Ok(None),
        },
    };
    // With words of its own, it says itself how it takes a command.
    command.extend((command.len() == 1).then(|| "-e".into()));
    command.extend(shell(executive)?);
    let environment =
        OF_THE_DISPLAY.iter().filter_map(|&name| Some((name.into(), variable(name)?))).collect();
    Ok(Some(Window { command, environment }))
}

pub fn run_here(executive: SocketAddr) -> Result<()> {
    let words = shell(executive)?;
    let ended = Command::new(&words[0]).args(&words[1..]).status();
    ended.map(drop).map_err(|why| refused(format!("cannot start the shell: {why}")))
}
