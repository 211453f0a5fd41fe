//! What happens between stops, in words.

use hsx_debuggee::words;
use hsxdbg::v1::DeliveryWarning;
use hsxdbg::{Event, EventKind, StopReason};

use crate::report::json;

pub fn trouble(warning: &DeliveryWarning) -> &'static str {
    match &*warning.reason {
        DeliveryWarning::VM_LOST => "the VM has ended, and its tasks with it",
        _ => "some events came too fast or were lost, and are left out",
    }
}

/// Nothing for output, for warnings, and for what needs no mention.
pub fn describe(event: &Event) -> Option<String> {
    let pid = event.pid.unwrap_or(0);
    Some(match &event.kind {
        EventKind::Log { message, .. } | EventKind::Notice { message } => message.clone(),
        EventKind::Watch(seen) => format!("Watch {}, {}", seen.id, words::observation(seen)),
        EventKind::TaskEnded { name, exit_code: Some(code) } => {
            format!("Task {pid} ({name}) exited with code {}.", words::exit_code(*code))
        }
        EventKind::TaskEnded { name, .. } => format!("Task {pid} ({name}) was killed."),
        // The others are of the debugger's own making, or are told as the task's end.
        EventKind::Stopped(stop)
            if let StopReason::Breakpoint { .. }
            | StopReason::Watchpoint { .. }
            | StopReason::Brk { .. }
            | StopReason::Fault { .. } = stop.reason =>
        {
            format!(
                "Task {pid} has stopped ({}), in {}.",
                json(stop)["reason"].as_str()?,
                stop.place
            )
        }
        EventKind::Clock(clock) if !clock.running => {
            "The executive's clock has been stopped.".into()
        }
        _ => return None,
    })
}
