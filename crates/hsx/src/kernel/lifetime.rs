//! What interrupts or ends a kernel from outside, and what ends with it.

use std::io;
use std::time::Duration;

use hsx_jupyter::Outlet;
use rustix::process::{Pid, getpgrp, getpid, getppid, test_kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// From now on they wait to be [watched](watch).
pub fn hold_signals() -> io::Result<Signals> {
    Signals::new([SIGINT, SIGTERM, SIGHUP])
}

pub fn watch(mut signals: Signals, outlet: &Outlet) -> io::Result<()> {
    let (signalled, orphaned) = (outlet.clone(), outlet.clone());
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        signals.forever().for_each(|signal| {
            if signal == SIGINT { signalled.interrupt() } else { signalled.stop() }
        })
    })?;
    let named = std::env::var("JPY_PARENT_PID").ok().and_then(|pid| pid.parse().ok());
    let Some(launcher) = named.filter(|&pid| pid > 1).and_then(Pid::from_raw) else {
        return Ok(());
    };
    // A parent that has died can still be signalled until it is reaped. One in another namespace never can.
    let is_parent = getppid() == Some(launcher);
    let is_there = move || {
        if is_parent { getppid() == Some(launcher) } else { test_kill_process(launcher).is_ok() }
    };
    if is_there() {
        std::thread::Builder::new().name("launcher".into()).spawn(move || {
            while is_there() {
                std::thread::sleep(BETWEEN_LOOKS);
            }
            orphaned.stop();
        })?;
    }
    Ok(())
}

/// Jupyter gives a kernel a process group. However this process ends, the commands that it has
/// started there are then killed.
pub fn guard_own_group() -> io::Result<()> {
    if getpgrp() == getpid() {
        hsx_support::group::guard_own_group()?;
    }
    Ok(())
}
