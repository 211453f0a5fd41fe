//! Python scripts, and the flags that say how Python is run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use hsx_debuggee::Launch;
use hsx_engine::Engine;
use hsx_support::files;
use hsxdbg::{Client, ErrorCode, Result};

#[derive(Args)]
pub struct PythonFlags {
    /// The Python interpreter, or its environment's folder [default: the active environment's]
    #[arg(long, value_name = "PATH")]
    pub python: Option<PathBuf>,

    /// Let a Python step enter the standard library and installed packages
    #[arg(long, env = "HSX_LIBRARY_CODE", value_parser = clap::builder::FalseyValueParser::new())]
    pub library_code: bool,
}

/// By its extension, or without one by a first line such as `#!/usr/bin/env python3`.
pub fn is_script(path: &Path) -> bool {
    ["py", "pyw"].iter().any(|extension| files::has_extension(path, extension))
        || files::is_script_for(path, "python")
}

#[cfg(unix)]
pub fn launch(
    path: PathBuf,
    arguments: Vec<OsString>,
    how: &Launch,
    engine: Engine,
) -> Result<Client> {
    if how.is_recorded {
        return Err(ErrorCode::Unsupported.because(
            "a Python script cannot be recorded; only Lua scripts and HSX programs go back",
        ));
    }
    let target = hsx_python::PythonTarget::launch(hsx_python::Script {
        python: how.python.clone(),
        path,
        arguments,
        folder: how.folder.clone(),
        environment: how.environment.clone(),
        enters_libraries: how.enters_libraries,
    })?;
    crate::launcher::serve_with(engine, target)
}

#[cfg(not(unix))]
pub fn launch(_: PathBuf, _: Vec<OsString>, _: &Launch, _: Engine) -> Result<Client> {
    Err(needs_unix("debugging Python"))
}

#[cfg(not(unix))]
pub fn needs_unix(what: &str) -> hsxdbg::Error {
    ErrorCode::Unsupported.because(format!("{what} needs Linux or macOS; on Windows, use WSL"))
}
