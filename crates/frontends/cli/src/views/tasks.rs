//! Tasks, the clock, steps and sessions.

use hsx_debuggee::words::exit_code;
use hsxdbg::Pid;
use hsxdbg::v1::*;

use super::{address, counted, inspection, listed, on_off, or_dash, row};
use crate::report::{Report, Tone};

pub fn tasks(tasks: &[Task], current: Option<Pid>) -> Report {
    let rows = tasks.iter().map(|task| {
        let pid = format!("{} {}", if current == Some(task.pid) { '*' } else { ' ' }, task.pid);
        let state = task
            .fault
            .as_ref()
            .map_or(task.state.name().into(), |fault| format!("paused ({fault})"));
        let (sleep, exit) = (
            or_dash(task.sleep_pending_ms.map(|ms| format!("{ms} ms"))),
            or_dash(task.exit_status.map(exit_code)),
        );
        let (trace, debug) = (on_off(task.trace), on_off(task.debug_state));
        row([
            &pid,
            &state,
            &task.priority,
            &task.quantum,
            &task.accounted_steps,
            &sleep,
            &exit,
            &trace,
            &debug,
            &task.program,
        ])
    });
    let headings = [
        "  PID", "State", "Prio", "Quantum", "Steps", "Sleep", "Exit", "Trace", "Debug", "Program",
    ];
    Report::default().table(Some(headings), rows).or_line("No tasks.")
}

pub fn task(task: &Task) -> Report {
    Report::default().line(format!(
        "Task {} ({}) is {} at {}.",
        task.pid,
        task.app_name,
        task.state.name(),
        address(task.pc)
    ))
}

pub fn overview(info: &Executive) -> Report {
    let shown: Vec<Task> = info
        .tasks
        .iter()
        .filter(|task| info.selected_pid.is_none_or(|pid| pid == task.pid))
        .cloned()
        .collect();
    let report = tasks(&shown, info.current_pid);
    if let Some(registers) = &info.selected_registers {
        return report.and(inspection::registers(registers));
    }
    report
        .and(info.clock.as_ref().map(clock).unwrap_or_default())
        .line(format!("Attached: {}.", if info.attached { "yes" } else { "no" }))
}

pub fn image(image: &Image, is_verbose: bool) -> Report {
    let symbols = image
        .symbols
        .count
        .filter(|_| image.symbols.loaded)
        .map_or("no symbols".into(), |count| counted(count as u64, "symbol"));
    let Image { pid, app_name, code_len, ro_len, metadata, .. } = image;
    let report = Report::default().line(format!(
        "Loaded {app_name} as task {pid}: {code_len} bytes of code, {ro_len} of data, {symbols}."
    ));
    let details = [
        ("Entry", address(image.entry)),
        (
            "Format",
            format!(
                "version {}, flags {:#x}, capabilities {:#x}",
                image.version, image.flags, image.req_caps
            ),
        ),
        ("Bss", image.bss.to_string()),
        ("Symbols", or_dash(image.symbols.path.as_ref())),
        (
            "Values",
            listed(metadata.values.iter().map(|it| it.name.clone().unwrap_or(it.oid.to_string()))),
        ),
        (
            "Commands",
            listed(
                metadata.commands.iter().map(|it| it.name.clone().unwrap_or(it.oid.to_string())),
            ),
        ),
        ("Mailboxes", listed(metadata.mailboxes.iter().map(|it| &it.target))),
    ];
    let details = details.iter().filter(|(_, text)| is_verbose && !text.is_empty());
    let warnings =
        image.warnings.iter().flatten().map(|warning| (Tone::Aside, load_warning(warning)));
    report
        .table(None, details.map(|(name, text)| row([&format!("  {name}"), text])))
        .lines(warnings)
}

/// A warning at a load, which version 1 gives as a code.
fn load_warning(warning: &str) -> String {
    match warning.split_once(':') {
        Some(("symbols_missing", path)) => format!("There is no symbol file {path}."),
        Some(("symbols_failed", why)) => format!("Its symbols cannot be used: {why}."),
        _ => warning.to_owned(),
    }
}

pub fn clock(clock: &Clock) -> Report {
    let rate = match clock.rate_hz {
        0.0 => "at full speed".to_owned(),
        rate => {
            format!("at {rate} ticks a second, each of {}", counted(clock.step_size, "instruction"))
        }
    };
    let idleness = clock.throttle_reason.as_deref().or(match clock.mode.as_str() {
        "sleep" | "wait_mbx" => Some("the tasks sleep or wait"),
        "paused" | "idle" => Some("no task can run"),
        _ => None,
    });
    let state = match (clock.running, idleness) {
        (true, Some(why)) => format!("The clock runs {rate}, but {why}."),
        (true, None) => format!("The clock runs {rate}."),
        (false, _) => format!("The clock is stopped, and set to run {rate}."),
    };
    let (clocked, stepped) = (clock.auto_total_steps, clock.manual_total_steps);
    Report::default().line(state).lines([(
        Tone::Aside,
        format!("Instructions so far: {clocked} by the clock, {stepped} by steps."),
    )])
}

pub fn stop(stop: &DebugStop) -> String {
    match (&stop.error, stop.code) {
        (Some(fault), _) => format!("fault {fault} at {}", address(stop.pc)),
        (_, Some(code)) => format!("BRK {code} at {}", address(stop.pc)),
        _ => format!("{} at {}", stop.reason, address(stop.pc)),
    }
}

pub fn step(result: &StepResult) -> Report {
    let ran = format!("Ran {}.", counted(result.executed, "instruction"));
    let Some((pid, pc)) = result.current_pid.zip(result.pc) else {
        return Report::default().line(ran + " No task can run.");
    };
    let state = match &result.debug_event {
        Some(event) => format!(", paused by {}", stop(event)),
        None if result.paused => ", paused".into(),
        None if result.sleep_pending => ", sleeping".into(),
        None if result.running => String::new(),
        None => ", waiting or ended".into(),
    };
    Report::default().line(format!(
        "{ran} Task {pid} is at {} after {}{state}.",
        address(pc),
        counted(result.steps, "step")
    ))
}

pub fn scheduler(scheduler: &Scheduler) -> Report {
    let mut counters: Vec<_> = scheduler.counters.iter().collect();
    counters.sort_by_key(|(pid, _)| pid.parse::<Pid>().ok());
    let rows = counters.into_iter().map(|(pid, counts)| {
        let [steps, blocks, wakes, timeouts] =
            ["step", "block", "wake", "timeout"].map(|name| counts.get(name).unwrap_or(&0));
        row([pid, steps, blocks, wakes, timeouts])
    });
    let decisions = scheduler
        .trace
        .iter()
        .map(|entry| row([&format!("{:.6}", entry.ts), &entry.event, &or_dash(entry.pid)]));
    let report = Report::default()
        .table(Some(["PID", "Steps", "Blocks", "Wakes", "Timeouts"]), rows)
        .or_line("No tasks.");
    report.table(Some(["Time", "Event", "PID"]), decisions)
}

/// An executive that does not number its sessions has them in order.
pub fn session_number(index: usize, session: &Session) -> u64 {
    if session.number == 0 { index as u64 + 1 } else { session.number }
}

pub fn sessions(sessions: &[Session], own_id: &str) -> Report {
    let rows = sessions.iter().enumerate().map(|(index, session)| {
        let number = format!(
            "{} {}",
            if session.id == own_id { '*' } else { ' ' },
            session_number(index, session)
        );
        let tasks = if session.observer {
            format!("observer {}", listed(&session.attached))
        } else {
            listed(&session.pid_locks)
        };
        let age = or_dash(
            session
                .age_s
                .map(|age| humantime::format_duration(std::time::Duration::from_secs(age as u64))),
        );
        row([
            &number,
            &session.client,
            &or_dash(Some(tasks).filter(|tasks| !tasks.is_empty())),
            &age,
            &format!("{} s", session.heartbeat_s),
            &session.id,
        ])
    });
    Report::default().table(Some(["  No", "Client", "Locks", "Age", "Heartbeat", "Id"]), rows)
}
