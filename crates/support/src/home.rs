//! Where state is kept between runs.

use std::path::PathBuf;

use etcetera::BaseStrategy;

/// A file in `HSX_HOME`, or else in the user's state folder.
pub fn state_file(name: &str) -> Option<PathBuf> {
    let usual = || {
        etcetera::choose_base_strategy()
            .ok()
            .map(|base| base.state_dir().unwrap_or(base.data_dir()).join("hsx"))
    };
    let home = std::env::var_os("HSX_HOME").filter(|home| !home.is_empty());
    home.map(PathBuf::from).or_else(usual).map(|folder| folder.join(name))
}
