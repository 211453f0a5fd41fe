//! What this machine is called, and where configuration and state are kept on it.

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

fn file_in(name: &str, choose: fn(&dyn BaseStrategy) -> PathBuf) -> Option<PathBuf> {
    let usual = || etcetera::choose_base_strategy().ok().map(|base| choose(&base).join("hsx"));
    let home = std::env::var_os("HSX_HOME").filter(|home| !home.is_empty());
    home.map(PathBuf::from).or_else(usual).map(|folder| folder.join(name))
}
