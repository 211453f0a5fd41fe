//! What this machine is called, and where hsx, its configuration and its state are kept on it.

use std::io;
use std::path::PathBuf;

use etcetera::BaseStrategy;

/// A file in `HSX_HOME`, or else in the user's state folder.
pub fn state_file(name: &str) -> Option<PathBuf> {
    file_in(name, |base| base.state_dir().unwrap_or(base.data_dir()))
}

/// A file in `HSX_HOME`, or else in the user's configuration folder.
pub fn config_file(name: &str) -> Option<PathBuf> {
    file_in(name, |base| base.config_dir())
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into()
}

/// After an upgrade, Linux calls the running one deleted. The new one at its path is the one to run.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map_or(path.clone(), PathBuf::from))
}

fn file_in(name: &str, choose: fn(&dyn BaseStrategy) -> PathBuf) -> Option<PathBuf> {
    let usual = || etcetera::choose_base_strategy().ok().map(|base| choose(&base).join("hsx"));
    let home = std::env::var_os("HSX_HOME").filter(|home| !home.is_empty());
    home.map(PathBuf::from).or_else(usual).map(|folder| folder.join(name))
}
