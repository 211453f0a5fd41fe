//! A script under the debugger has a process of its own.
//!
//! So it has its own working folder and standard streams, which its native modules and child
//! processes share; it can be ended whatever it does; and its crash is only its own.

mod calls;
#[cfg(unix)]
mod child;
mod parent;
mod stand_in;

use std::io::Read;
use std::path::Path;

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
    let first_line = || {
        let mut start = Vec::new();
        std::fs::File::open(path).and_then(|file| file.take(128).read_to_end(&mut start)).ok()?;
        Some(crate::text_of(&start).trim_start_matches('\u{feff}').lines().next()?.to_owned())
    };
    ["lua", "luac"].iter().any(|extension| hsx_support::files::has_extension(path, extension))
        || path.extension().is_none()
            && path.is_file()
            && first_line().is_some_and(|line| line.starts_with("#!") && line.contains("lua"))
}
