//! Statuses, changes and log lines, in words.

use std::time::Duration;

use hsx_cli::{Report, Tone};

use crate::messages::{Done, Line};
use crate::status::{ComponentStatus, State, Status};

/// In its two largest units.
pub fn span(seconds: f64) -> String {
    let text = humantime::format_duration(Duration::from_secs(seconds as u64)).to_string();
    Vec::from_iter(text.split(' ').take(2)).join(" ")
}

pub fn state(it: &ComponentStatus) -> String {
    match (it.state, it.pid, it.signal) {
        (State::Running, Some(pid), _) => format!("running (pid {pid})"),
        (State::Exited, _, Some(signal)) => format!("exited (signal {signal})"),
        (State::Exited, ..) => format!("exited (code {})", it.exit_code.unwrap_or_default()),
        (state, ..) => serde_json::json!(state).as_str().unwrap_or_default().replace('_', " "),
    }
}

/// What follows is in the logs.
pub fn first_line(problem: &str) -> &str {
    problem.lines().next().unwrap_or_default()
}

fn registration(status: &Status) -> Option<(Tone, String)> {
    let (node, nats) = (&status.node, status.supervisor_pid.and(status.nats.as_ref())?);
    Some(match &nats.problem {
        Some(problem) => (Tone::Alarm, format!("Node {node} is not registered: {problem}.")),
        None if nats.registered => {
            (Tone::Plain, format!("Node {node} is registered at {}.", nats.url))
        }
        None => (Tone::Plain, format!("Node {node} is registering at {}.", nats.url)),
    })
}

pub fn status(status: &Status) -> Report {
    let rows = status.components.iter().map(|(component, it)| {
        let health = match (&it.problem, it.healthy) {
            (Some(problem), _) => first_line(problem),
            (_, Some(true)) => "healthy",
            _ => "",
        };
        let cells = [
            format!("{component}:"),
            state(it),
            it.port.map(|port| format!("port {port}")).unwrap_or_default(),
            it.uptime_s.map(|seconds| format!("up {}", span(seconds))).unwrap_or_default(),
            if it.restarts > 0 { hsx_cli::counted(it.restarts, "restart") } else { String::new() },
            health.into(),
        ];
        (if it.problem.is_some() { Tone::Alarm } else { Tone::Plain }, cells)
    });
    let supervisor = match status.supervisor_pid {
        Some(pid) => format!("The supervisor has pid {pid}, and logs in {}.", status.log_folder),
        None => "No supervisor is running.".into(),
    };
    Report::of(status)
        .table(None, rows)
        .lines(registration(status))
        .lines([(Tone::Aside, supervisor)])
}

pub fn done(done: &Done) -> Report {
    let has_acted = done.steps.iter().any(|step| step.outcome != "not running");
    let steps = done.steps.iter().filter(|step| step.outcome != "not running" || !has_acted);
    Report::of(done)
        .lines(steps.map(|step| {
            let now = done.status.components.get(&step.component).cloned().unwrap_or_default();
            let details = match (&*step.outcome, now.pid, now.port) {
                ("started" | "already running", Some(pid), Some(port)) => {
                    format!(" (pid {pid}, port {port})")
                }
                ("started" | "already running", Some(pid), None) => format!(" (pid {pid})"),
                ("killed", ..) => ", as it did not end when asked".into(),
                _ => String::new(),
            };
            (Tone::Plain, format!("{}: {}{details}", step.component, step.outcome))
        }))
        .lines(registration(&done.status).filter(|(tone, _)| *tone == Tone::Alarm))
}

pub fn tone_of(line: &Line) -> Tone {
    if line.text.starts_with("error") || line.text.starts_with("warning") {
        Tone::Alarm
    } else {
        Tone::Plain
    }
}

pub fn log_line(line: &Line) -> (Tone, String) {
    (tone_of(line), format!("{} {:<7} {}", line.time, line.source, line.text))
}
