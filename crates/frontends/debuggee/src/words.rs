//! What programs do, as every front end says it.

use hsxdbg::{DataAccess, Observation, Place, StopReason, Task, TaskState, Wait};

use crate::Halt;

/// `total: 3 -> 5, written by add at app.c:12`
pub fn observation(observation: &Observation) -> String {
    let Observation { expression, old, new, .. } = observation;
    let (values, verb) = match observation.access {
        DataAccess::Read => (format!(" = {new}"), "read"),
        DataAccess::Change => (format!(": {old} -> {new}"), "changed"),
        _ => (format!(": {old} -> {new}"), "written"),
    };
    let by = observation
        .by
        .as_ref()
        .map_or(format!(", {verb} from the debugger"), |place| format!(", {verb} by {place}"));
    format!("{expression}{values}{by}")
}

/// An exit code is all of R0, so a negative one is shown both ways.
pub fn exit_code(code: u32) -> String {
    if (code as i32) < 0 { format!("{code} ({})", code as i32) } else { code.to_string() }
}

/// `1.250 s` or `3.100 ms`, from microseconds of virtual time.
pub fn time(micros: u64) -> String {
    let (thousandths, unit) =
        if micros < 1_000_000 { (micros, "ms") } else { (micros / 1000, "s") };
    format!("{}.{:03} {unit}", thousandths / 1000, thousandths % 1000)
}

/// The words that a fault's stop has, for where only its name in the protocol is at hand.
pub fn fault(name: &str) -> String {
    match name {
        "div_zero" => "division by zero".into(),
        "mem_fault" => "memory access beyond 0xffff".into(),
        "pc_out_of_range" => "execution left the code".into(),
        _ => name.replace('_', " "),
    }
}

/// What a stop's reason and place leave unsaid.
pub fn details(halt: &Halt) -> Option<String> {
    Some(match &halt.reason {
        StopReason::Step { returned } => format!("Returned {}", returned.as_ref()?),
        StopReason::Watchpoint { watchpoints } => {
            Vec::from_iter(watchpoints.iter().map(observation)).join("; ")
        }
        StopReason::Pause if halt.place == Place::default() => {
            "Paused in native code, with no frames until its next line".into()
        }
        StopReason::Brk { code } => format!("BRK {code}"),
        StopReason::Fault { message, .. } => message.clone(),
        StopReason::Deadlock { waiting } => {
            let wait = |it: &Wait| format!("task {} ({}) waits on {}", it.pid, it.name, it.mailbox);
            format!("Deadlock: {}", Vec::from_iter(waiting.iter().map(wait)).join(", "))
        }
        StopReason::Exited { exit_code: code } => {
            format!("The task that ran has exited with code {}", exit_code(*code))
        }
        StopReason::Terminated => "The task that ran was killed".into(),
        StopReason::HistoryStart => "This is the start of history".into(),
        StopReason::HistoryEnd => "This is the end of history".into(),
        StopReason::Write { write } => format!("Before the write to {}", observation(write)),
        StopReason::NoWrite { expression } => {
            format!("Nothing has written to {expression} since the start of history")
        }
        StopReason::Send { receiver, is_from_outside: true } => {
            format!("Before task {receiver} was sent its message from outside")
        }
        StopReason::Send { receiver, .. } => {
            format!("Before the send of the message that task {receiver} received")
        }
        _ => return None,
    })
}

/// What a task is doing, or will go on doing.
pub fn activity(task: &Task) -> String {
    match &task.state {
        TaskState::Waiting { mailbox, remaining_ms: Some(left) } => {
            format!("waiting on {mailbox}, {left} ms left")
        }
        TaskState::Waiting { mailbox, .. } => format!("waiting on {mailbox}"),
        TaskState::Sleeping { remaining_ms } => format!("sleeping, {remaining_ms} ms left"),
        TaskState::Suspended => "suspended".to_owned(),
        TaskState::Resuming => "resuming".to_owned(),
        TaskState::Returned { exit_code: code } => format!("exited with {}", exit_code(*code)),
        TaskState::Faulted { fault } => format!("faulted: {}", self::fault(fault)),
        TaskState::Ready => "ready".to_owned(),
        _ => "in a state of a later version".to_owned(),
    }
}

pub const REGAINED: &str =
    "The program has been restarted. It is attached again, with its breakpoints.";
