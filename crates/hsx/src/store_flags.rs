//! The flags that say where the store is.

use std::path::PathBuf;

use clap::Args;
use hsx_store::Store;
use hsx_support::home::state_file;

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
