//! Listing, pausing, continuing and stepping.

use std::time::{Duration, Instant};

use hsxdbg::v1::{self, Command};
use hsxdbg::{ErrorCode, EventKind, EventTypes, Pid, Result};

use super::Form;
use crate::context::Context;
use crate::report::Report;
use crate::shell::words::Words;
use crate::views;

/// The existing scripts go on at once after a `continue`, and must not hang on a stop that never comes.
const STOP_PATIENCE: Duration = Duration::from_secs(1);
const BETWEEN_POLLS: Duration = Duration::from_millis(5);

pub const FORMS: &[Form] = &[
    Form { command: "ps", usages: &["ps [PID]"], help: "List the tasks, or show one.", run: list },
    Form {
        command: "info",
        usages: &["info [PID]"],
        help: "Show the executive, or a task with its registers.",
        run: info,
    },
    Form { command: "pause", usages: &["pause PID"], help: "Pause a task.", run: pause },
    Form {
        command: "continue",
        usages: &["continue PID"],
        help: "Resume a task and start the clock. It reports a stop that comes within a second.",
        run: resume,
    },
    Form {
        command: "step",
        usages: &["step PID [COUNT]"],
        help: "Run instructions, not lines.",
        run: step,
    },
    Form { command: "next", usages: &["next PID [COUNT]"], help: "The same.", run: step },
];

fn list(cx: &mut Context, modifier: &str, words: Words) -> Result<Report> {
    if words.len() > 0 {
        return info(cx, modifier, words);
    }
    let list = cx.remote()?.request(v1::Ps {})?.tasks;
    Ok(Report::default().with("tasks", &list).and(views::tasks::tasks(&list.tasks, None)))
}

fn info(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let pid = words.optional_number("a pid")?;
    let mut info = cx.remote()?.request(words.end(v1::Info { pid })?)?.info;
    if let Some(why) = &info.selected_error {
        return Err(ErrorCode::UnknownPid.because(why));
    }
    let report = Report::default().with("info", &info);
    // In the debugger a mark would mean that the task is attached.
    info.current_pid = None;
    Ok(report.and(views::tasks::overview(&info)))
}

fn done(result: &str, pid: Pid) -> Report {
    Report::default().with("result", result).with("pid", pid)
}

fn pause(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let pid = words.pid()?;
    Ok(done("paused", pid)
        .and(views::tasks::task(&cx.remote()?.request(words.end(v1::Pause { pid })?)?.task)))
}

fn resume(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let (pid, remote) = (words.pid().and_then(|pid| words.end(pid))?, cx.remote()?);
    // The task is not attached, so its events are not on the stream.
    let types = EventTypes::DEBUGGING.iter().chain([hsxdbg::EventType::WatchUpdate]);
    let categories = Some(types.map(|kind| kind.name().into()).collect());
    let poll = v1::Poll {
        filters: Some(v1::Filters { pid: Some(vec![pid]), categories, ..Default::default() }),
        ..Default::default()
    };
    let mut cursor = remote
        .request(v1::Poll { newest: Some(0), ..poll.clone() })
        .ok()
        .map(|polled| polled.cursor);
    if remote.request(v1::Resume { pid })?.task.state == v1::State::Returned {
        return Err(ErrorCode::Ended.because(format!("task {pid} has ended")));
    }
    remote.request(v1::StartClock {})?;
    cx.session.selected_frames.remove(&pid);

    let (start, mut watch_id) = (Instant::now(), None);
    while cursor.is_some() && start.elapsed() < STOP_PATIENCE {
        let polled = remote.request(v1::Poll { since_seq: cursor, ..poll.clone() }).ok();
        cursor = polled.as_ref().map(|polled| polled.cursor);
        for mut event in polled.into_iter().flat_map(|polled| polled.events) {
            match event.kind {
                EventKind::Stopped(stop) => {
                    return Ok(done("resumed", pid).and(cx.describe_stop(stop, false)?));
                }
                EventKind::TaskEnded { .. } => {}
                // These forms know a watch by the id of version 1, which its update has just given.
                EventKind::WatchUpdate(update) => watch_id = Some(update.watch_id),
                EventKind::Watch(ref mut seen) => {
                    seen.id = watch_id.take().unwrap_or(seen.id);
                    let _ = cx.console.event(event);
                }
                _ => drop(cx.console.event(event)),
            }
        }
        std::thread::sleep(BETWEEN_POLLS);
    }
    Ok(done("resumed", pid)
        .line(format!("Task {pid} runs on; 'attach {pid}' and 'continue' wait for its stop.")))
}

fn step(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let (pid, count) = (words.pid()?, words.optional_number("a count")?.unwrap_or(1));
    let request = words.end(v1::Step { pid: Some(pid), steps: Some(count), source_only: None })?;
    let (mut response, error) = cx.remote()?.request_json(request.to_json())?;
    error.map_or(Ok(()), Err)?;
    response.retain(|key, _| key != "id" && key != "last_event");
    cx.session.selected_frames.remove(&pid);
    let result: v1::StepResult =
        serde_json::from_value(response["result"].clone()).unwrap_or_default();
    if result.executed == 0 && result.debug_event.is_none() && result.events.is_empty() {
        let state = cx.remote()?.request(v1::DumpRegisters { pid })?.registers.context;
        let why = match (state.state, state.wait_kind) {
            (v1::State::Returned, _) => {
                return Err(ErrorCode::Ended.because(format!("task {pid} has ended")));
            }
            (_, Some(kind)) => format!("it waits for its {kind}"),
            (state, None) => format!("it is {}", state.name()),
        };
        return Err(ErrorCode::Refused.because(format!("task {pid} has run nothing: {why}")));
    }
    Ok(done("stepped", pid).with("response", response).and(views::tasks::step(&result)))
}
