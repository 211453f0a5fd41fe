//! The flags that say how Python is run, for the debugger and the kernel.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use hsx_python::{PythonTarget, Script};

#[derive(Args)]
pub struct PythonFlags {
    /// The Python interpreter, or its environment's folder [default: the active environment's]
    #[arg(long, value_name = "PATH")]
    pub python: Option<PathBuf>,

    /// Let a Python step enter the standard library and installed packages
    #[arg(long, env = "HSX_LIBRARY_CODE", value_parser = clap::builder::FalseyValueParser::new())]
    pub library_code: bool,
}

impl PythonFlags {
    pub fn launch(&self, script: &Path, arguments: &[OsString]) -> hsxdbg::Result<PythonTarget> {
        PythonTarget::launch(Script {
            python: self.python.clone(),
            path: script.into(),
            arguments: arguments.into(),
            enters_libraries: self.library_code,
            ..Script::default()
        })
    }
}

pub fn cannot_record() -> hsxdbg::Error {
    hsxdbg::ErrorCode::Unsupported
        .because("a Python script cannot be recorded; only Lua scripts and HSX programs go back")
}
