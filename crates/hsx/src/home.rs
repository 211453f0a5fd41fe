//! Where state is kept between runs.

use std::path::PathBuf;

use clap::Args;
use etcetera::BaseStrategy;
use hsx_store::Store;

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

#[derive(Args)]
pub struct StoreFlags {
    /// Where breakpoints, settings, symbols, traces and persistent values are kept
    /// [default: store.db in HSX_HOME or the user's state folder]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,

    /// Keep nothing, and bring nothing back
    #[arg(long, conflicts_with = "store")]
    pub no_store: bool,
}

impl StoreFlags {
    pub fn open(&self) -> Option<hsxdbg::Result<Store>> {
        let path = self.store.clone().or_else(|| state_file("store.db"));
        path.filter(|_| !self.no_store).map(|path| Store::open(&path))
    }
}
