//! Commands that list, choose, add and end tasks.

use std::num::NonZeroU32;

use hsx_debuggee::together::{can_run, is_in_past};
use hsx_debuggee::words::activity;
use hsx_support::suggest::did_you_mean;
use hsxdbg::{Capability, ErrorCode, Pid, Place, Result, Task, TaskState, v1};
use serde_json::json;

use super::{Command, Completes, Needs, machine};
use crate::args::{Args, invalid, number, without_quotes};
use crate::context::Context;
use crate::driver::Interpreter;
use crate::paths;
use crate::report::{Report, Tone};

pub const COMMANDS: &[Command] = &[
    Command::new(&["ps", "tasks", "threads"], "[PID|NAME]", list).help("List the tasks and coroutines, or one, with what each waits for.")
        .needing(Needs::Engine),
    Command::new(&["task", "thread"], "[PID|NAME]", choose).help("Make a task the current one, or show the current one. In an executive it is attached first.")
        .needing(Needs::Engine)
        .taking_over(),
    Command::new(&["info", "i"], "[PID|TOPIC]", info)
        .help("Show a task with its registers. As in GDB, 'info registers', 'info locals' and the like run those commands.")
        .completing(Completes::Commands)
        .needing(Needs::Engine),
    Command::new(&["sched"], "[PID] [priority N] [quantum N]", schedule)
        .only_with(Capability::Executive)
        .help("Show or change a task's share of the turns. A lower priority number gets more; the quantum is a turn's instructions.")
        .needing(Needs::Engine),
    Command::new(&["load"], "PROGRAM", load).help("Add a task, and make it the current one.").completing(Completes::Paths)
        .needing(Needs::Engine)
        .taking_over(),
    Command::new(&["kill"], "[PID|NAME]", kill).help("End a task, and release its mailboxes, values and commands.")
        .needing(Needs::Engine)
        .taking_over(),
];

/// A typed path, for an engine that may have another working folder.
pub(super) fn engines_path(cx: &Context, text: &str) -> String {
    let path = paths::typed(text);
    if cx.client.remote().is_ok() { hsx_debuggee::absolute(path) } else { path }
}

/// In an executive, each task is paused or not by itself.
fn state(cx: &Context, task: &Task) -> String {
    match (cx.client.remote().is_ok() && can_run(task), task.is_stopped, &task.state) {
        (true, true, TaskState::Ready) => "paused".to_owned(),
        (_, _, TaskState::Suspended | TaskState::Resuming) => activity(task),
        (true, true, _) => format!("paused, {}", activity(task)),
        (true, false, TaskState::Ready) => "running".to_owned(),
        _ => activity(task),
    }
}

fn table(cx: &Context, report: Report, tasks: &[Task]) -> Report {
    fn or_blank(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let rows = tasks.iter().map(|task| {
        let (tone, mark) =
            if cx.pid() == Ok(task.pid) { (Tone::Current, '*') } else { (Tone::Plain, ' ') };
        let (priority, quantum, steps) =
            (or_blank(task.priority), or_blank(task.quantum), or_blank(task.steps));
        (
            tone,
            [
                format!("{mark} {}", task.pid),
                task.name.clone(),
                state(cx, task),
                priority,
                quantum,
                steps,
                if task.place == Place::default() { String::new() } else { task.place.to_string() },
            ],
        )
    });
    if tasks.iter().all(|task| task.priority.is_none() && task.steps.is_none()) {
        let rows =
            rows.map(|(tone, [pid, name, state, .., place])| (tone, [pid, name, state, place]));
        return report.table(Some(["  Pid", "Name", "State", "Where"]), rows);
    }
    report.table(Some(["  Pid", "Name", "State", "Prio", "Quantum", "Steps", "Where"]), rows)
}

/// The task with this pid or name, or the current one.
fn find(cx: &Context, wanted: Option<&str>) -> Result<Task> {
    let tasks = cx.client.tasks()?;
    let wanted = wanted.map_or_else(
        || cx.pid().map(|pid| pid.to_string()),
        |word| Ok(without_quotes(word).to_owned()),
    )?;
    let pid = number(&wanted, "a pid").ok();
    tasks
        .iter()
        .find(|task| Some(task.pid) == pid)
        .or(tasks.iter().find(|task| task.name == wanted))
        .cloned()
        .ok_or_else(|| {
            let hint = did_you_mean(&wanted, tasks.iter().map(|task| task.name.as_str()));
            ErrorCode::UnknownPid.because(format!("there is no task {wanted}{hint}"))
        })
}

fn list(cx: &mut Context, mut args: Args) -> Result<Report> {
    let tasks = match args.rest() {
        Ok(wanted) => vec![find(cx, Some(wanted))?],
        Err(_) => cx.client.tasks()?,
    };
    // Nested as the existing debugger has it.
    let report =
        Report::default().with("tasks", json!({"tasks": tasks, "current_pid": cx.pid().ok()}));
    Ok(table(cx, report, &tasks).or_line("No tasks."))
}

fn make_current(cx: &mut Context, pid: Pid) -> Result<Report> {
    cx.attach(pid).map_err(|error| match error.code {
        ErrorCode::Locked => {
            error.code.because(format!("{error}; 'observer on' attaches without the lock"))
        }
        _ => error,
    })?;
    describe_current(cx)
}

fn describe_current(cx: &mut Context) -> Result<Report> {
    let task = find(cx, None)?;
    let place =
        if task.place == Place::default() { String::new() } else { format!(", in {}", task.place) };
    let (pid, heading) =
        (task.pid, format!("Task {} ({}), {}{place}", task.pid, task.name, state(cx, &task)));
    Ok(Report::of(&task).lines([(Tone::Heading, heading)]).lines(cx.excerpt(
        pid,
        &task.place,
        false,
    )))
}

pub(super) fn attach(cx: &mut Context, mut args: Args) -> Result<Report> {
    let task = find(cx, args.rest().ok())?;
    make_current(cx, task.pid)
}

/// In the past every task stands still, so none needs attaching.
fn choose(cx: &mut Context, mut args: Args) -> Result<Report> {
    if !is_in_past(&cx.client) || cx.pid().is_err() {
        return attach(cx, args);
    }
    let task = find(cx, args.rest().ok())?;
    cx.session.select(Some(task.pid), 0);
    describe_current(cx)
}

fn info(cx: &mut Context, mut args: Args) -> Result<Report> {
    let topic = args.next_word();
    // Only first names, which no alias can have. One might otherwise lead back here for ever.
    let command = match topic {
        Some("b" | "break" | "breakpoints") => "breaks",
        Some("r" | "reg" | "regs" | "registers") => "regs",
        Some("watch" | "watchpoints" | "display") => "watches",
        Some("line" | "source") => "frame",
        Some("args" | "locals") => "locals",
        Some("upvalues") => "upvalues",
        Some("variables" | "globals") => "globals",
        Some("functions" | "symbols") => "symbols",
        Some("stack") => "bt",
        Some("threads" | "tasks") => "ps",
        Some(same @ ("frame" | "mailboxes" | "values" | "commands" | "breaks" | "watches")) => same,
        _ => {
            args.finish()?;
            let task = find(cx, topic)?;
            let registers = match cx.client.remote() {
                _ if !cx.client.capabilities()?.contains(&Capability::Machine) => Report::default(),
                // A running task has no frames, but its registers can be sampled.
                Ok(remote) if !task.is_stopped => {
                    let sample = remote.request(v1::DumpRegisters { pid: task.pid })?.registers;
                    crate::views::inspection::registers(&sample).with("sample", sample)
                }
                _ => machine::describe_registers(
                    &cx.client.registers(cx.client.frame(task.pid, 0)?.handle)?,
                ),
            };
            let mut report = table(cx, Report::of(&task), &[task]).lines(registers.lines);
            report.fields.extend(registers.fields);
            return Ok(report);
        }
    };
    cx.session.execute(&format!("{command} {}", args.rest().unwrap_or("")), cx.console)
}

fn schedule(cx: &mut Context, mut args: Args) -> Result<Report> {
    let names_task = args.peek().is_some_and(|word| word != "priority" && word != "quantum");
    let task = find(cx, if names_task { args.next_word() } else { None })?;
    let (mut priority, mut quantum) = (None, None);
    while !args.is_empty() {
        if args.eat("priority") {
            priority = Some(args.number("a priority from 0 to 255")?);
        } else if args.eat("quantum") {
            quantum = Some(
                NonZeroU32::new(args.number("a number of instructions")?)
                    .ok_or_else(|| invalid("a turn is at least 1 instruction"))?
                    .get(),
            );
        } else {
            args.finish()?;
        }
    }
    let task = cx.client.schedule(task.pid, priority, quantum)?;
    Ok(table(cx, Report::of(&task), &[task]))
}

fn load(cx: &mut Context, mut args: Args) -> Result<Report> {
    let task = cx.client.load(&engines_path(cx, args.rest()?))?;
    cx.session.is_at_entry |= cx.client.remote().is_ok() && cx.pid().is_err();
    make_current(cx, task.pid)
}

fn kill(cx: &mut Context, mut args: Args) -> Result<Report> {
    let task = find(cx, args.rest().ok())?;
    let is_only = cx.client.remote().is_ok_and(|remote| remote.session().attached == [task.pid]);
    cx.client.terminate(task.pid)?;
    let has_left = is_only && cx.leave_host_if_done();
    cx.session.is_at_entry = false;
    if cx.pid() == Ok(task.pid) && cx.client.remote().is_err() && !has_left {
        cx.session.select(cx.client.tasks()?.first().map(|next| next.pid), 0);
    }
    // The end of a task that is not attached brings no event.
    let is_told = !has_left && (cx.pid() == Ok(task.pid) || cx.client.remote().is_err());
    Ok(Report::default().with("pid", task.pid).lines(
        (!is_told).then(|| (Tone::Aside, format!("Task {} ({}) was killed.", task.pid, task.name))),
    ))
}
