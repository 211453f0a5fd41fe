//! Which Python runs a program, and which files are programs for it.

use std::env;
use std::path::{Path, PathBuf};

use hsx_protocol::{ErrorCode, Result};
use hsx_support::files;

/// The one that is named, or else the active environment's. Links are not followed, as that would
/// leave a virtual environment.
pub fn find_interpreter(named: Option<&Path>) -> Result<PathBuf> {
    let on_path = |name: &Path| {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).map(|folder| folder.join(name)).find(|file| file.is_file())
    };
    let inside = |folder: &Path| Some(folder.join("bin/python")).filter(|file| file.is_file());
    let found = match named {
        Some(named) if named.is_dir() => inside(named),
        Some(named) if named.components().count() == 1 => on_path(named),
        Some(named) => named.is_file().then(|| named.into()),
        None => ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .into_iter()
            .find_map(|name| inside(env::var_os(name).filter(|it| !it.is_empty())?.as_ref()))
            .or_else(|| ["python3", "python"].into_iter().find_map(|name| on_path(name.as_ref()))),
    };
    found.and_then(|file| std::path::absolute(file).ok()).ok_or_else(|| {
        ErrorCode::LoadFailed.because(match named {
            Some(named) => format!("there is no Python at {}", named.display()),
            None => "no Python was found; activate an environment, or name one with --python, \
                     or with the key 'python' in launch.json"
                .into(),
        })
    })
}

/// By its extension, or without one by a first line such as `#!/usr/bin/env python3`.
pub fn is_script(path: &Path) -> bool {
    ["py", "pyw"].iter().any(|extension| files::has_extension(path, extension))
        || files::is_script_for(path, "python")
}
