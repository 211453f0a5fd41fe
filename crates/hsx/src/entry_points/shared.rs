//! An entry point is the `hsx` beside it, with the command that its name ends in.

use std::io;
use std::process::{Command, ExitCode};

pub fn run(command: &str) -> ExitCode {
    hand_over(command).unwrap_or_else(|why| {
        eprintln!("error: hsx-{command} cannot start the hsx that has to lie beside it: {why}");
        ExitCode::FAILURE
    })
}

fn hand_over(command: &str) -> io::Result<ExitCode> {
    let own = std::env::current_exe()?.canonicalize()?;
    let mut hsx =
        Command::new(own.with_file_name("hsx").with_extension(std::env::consts::EXE_EXTENSION));
    hsx.arg(command).args(std::env::args_os().skip(1));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut hsx));
    #[cfg(not(unix))]
    {
        // Ctrl+C reaches both, and is for hsx to answer.
        ctrlc::set_handler(|| {}).map_err(io::Error::other)?;
        Ok(ExitCode::from(hsx.status()?.code().unwrap_or(1) as u8))
    }
}
