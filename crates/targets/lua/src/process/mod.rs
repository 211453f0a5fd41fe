//! A script under the debugger has a process of its own.
//!
//! So it has its own working folder and standard streams, which its native modules and child
//! processes share; it can be ended whatever it does; and its crash is only its own.

mod calls;
#[cfg(unix)]
mod child;
mod parent;
mod stand_in;

use std::path::Path;

use hsx_support::files;

#[cfg(unix)]
pub use child::serve_script;
pub use parent::Launch;
pub use stand_in::ScriptTarget;

#[cfg(not(unix))]
pub fn serve_script(
    _: &Path,
    _: &[std::ffi::OsString],
) -> std::io::Result<std::convert::Infallible> {
    Err(std::io::Error::other("scripts can be debugged only on Unix"))
}

/// By its extension, or without one by a first line such as `#!/usr/bin/env lua`.
pub fn is_script(path: &Path) -> bool {
    ["lua", "luac"].iter().any(|extension| files::has_extension(path, extension))
        || files::is_script_for(path, "lua")
}
