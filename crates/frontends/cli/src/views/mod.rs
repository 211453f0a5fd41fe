//! Replies of protocol version 1, in words. The shell and the debugger's pid-first forms share them.

pub mod inspection;
pub mod sharing;
pub mod tasks;

use std::time::{Duration, UNIX_EPOCH};

use crate::report::Tone;

pub fn row<const N: usize>(cells: [&dyn std::fmt::Display; N]) -> (Tone, [String; N]) {
    (Tone::Plain, cells.map(ToString::to_string))
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

pub fn address(address: u32) -> String {
    format!("{address:#06x}")
}

pub fn on_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}

/// `1 task`, `2 tasks`
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `task 1`, `tasks 1, 2`
pub fn tasks_named(pids: &[hsxdbg::Pid]) -> String {
    format!("task{} {}", if pids.len() == 1 { "" } else { "s" }, listed(pids))
}

/// `2026-01-31T12:00:00.000Z`, from Unix seconds.
pub fn timestamp(seconds: f64) -> String {
    const YEAR_9999: f64 = 253_370_764_800.0;
    let since = Duration::try_from_secs_f64(seconds.min(YEAR_9999)).unwrap_or_default();
    humantime::format_rfc3339_millis(UNIX_EPOCH + since).to_string()
}

/// `12:00:00.000`, in UTC.
pub fn time_of_day(seconds: f64) -> String {
    timestamp(seconds)[11..23].to_owned()
}
