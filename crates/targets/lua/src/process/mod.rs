//! A script under the debugger has a process of its own.
//!
//! So it has its own working folder and standard streams, which its native modules and child
//! processes share; it can be ended whatever it does; and its crash is only its own.

mod calls;
mod child;
mod parent;
mod pipes;
mod stand_in;

use std::path::Path;

use hsx_support::files;

pub use child::serve_script;
pub use parent::Launch;
pub use stand_in::ScriptTarget;

/// By its extension, or without one by a first line such as `#!/usr/bin/env lua`.
pub fn is_script(path: &Path) -> bool {
    ["lua", "luac"].iter().any(|extension| files::has_extension(path, extension))
        || files::is_script_for(path, "lua")
}
