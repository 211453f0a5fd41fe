//! Ending in good order when asked to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

pub const INTERRUPTED_STATUS: u8 = 130;

/// `stop` is called on another thread, at each Ctrl+C or SIGTERM, and with `on_hangup` at SIGHUP and SIGQUIT too.
pub fn stop_with(stop: impl Fn() + Send + 'static, on_hangup: bool) -> Result<()> {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
        let mut signals = signal_hook::iterator::Signals::new(
            [SIGINT, SIGTERM]
                .into_iter()
                .chain([SIGHUP, SIGQUIT].into_iter().filter(|_| on_hangup)),
        )?;
        std::thread::Builder::new()
            .name("signals".into())
            .spawn(move || signals.forever().for_each(|_| stop()))?;
    }
    #[cfg(not(unix))]
    {
        let _ = on_hangup;
        ctrlc::set_handler(stop)?;
    }
    Ok(())
}

/// Gives a flag that each Ctrl+C or SIGTERM raises. One that finds it still raised ends the process.
pub fn flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::<AtomicBool>::default();
    let raised = flag.clone();
    let raise = move || {
        if raised.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED_STATUS.into())
        }
    };
    stop_with(raise, false).map(|()| flag)
}
