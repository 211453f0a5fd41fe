//! Breakpoints, watches, the VM's older debugger, and traces.

use hsx_support::files;
use hsxdbg::v1::{self, Field};
use hsxdbg::{ErrorCode, Pid, Result};
use serde_json::Value;

use super::{Call, Command, Words};
use crate::args::{invalid, number};
use crate::report::{Report, Tone};
use crate::views::{self, counted, inspection as view, on_off, row, timestamp};

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["bp"], &["list|clearall PID", "set|clear PID ADDRESS"], breakpoints).help("List, set or clear a task's breakpoints."),
    Command::new(&["watch"], &["list PID", "add PID EXPRESSION [--type address|symbol|local] [--length N]", "remove PID ID"], watch)
        .help("List, add or remove watches, which report changes as events. A local is local:VAR, FUNC::VAR or VAR@FUNC."),
    Command::new(&["dbg"], &["attach|detach|regs|break PID", "cont|step PID [COUNT]", "bp list PID", "bp add|remove PID ADDRESS"], dbg)
        .help("Use the VM's older debugger. It attaches first, which pauses the task."),
    Command::new(
        &["trace"],
        &[
            "PID [on|off]",
            "PID records [LIMIT]",
            "PID export [LIMIT] [--output FILE]",
            "PID import FILE [--append]",
            "PID save|load NAME",
            "saved",
            "delete NAME",
            "config changed-regs on|off",
            "config buffer N",
        ],
        trace,
    )
    .help("Record a task's instructions, and show, export or import the records. Saved traces are in the executive's store."),
];

fn breakpoints(call: &mut Call, mut words: Words) -> Result<Report> {
    let (op, pid) = (
        words.choice(&[
            "list|ls",
            "set|add",
            "clear|remove|rm|del|delete",
            "clearall|clear_all|reset",
        ]),
        words.pid()?,
    );
    let addr = matches!(op, Some("set" | "clear"))
        .then(|| call.address(pid, &mut words))
        .transpose()?
        .unwrap_or(0);
    let reply = match words.end(op)? {
        Some("set") => call.ask(v1::SetBreakpoint { pid, addr }),
        Some("clear") => call.ask(v1::ClearBreakpoint { pid, addr }),
        Some("clearall") => call.ask(v1::ClearBreakpoints { pid }),
        _ => call.ask(v1::ListBreakpoints { pid }),
    }?;
    Ok(view::breakpoints(pid, &reply.breakpoints))
}

/// The request for the arguments after `watch add PID`.
pub(crate) fn watch_request(pid: Pid, mut words: Words) -> Result<v1::AddWatch> {
    let (r#type, length) =
        (words.option(&["--type"])?, words.number_option(&["--length"], "a length")?);
    let expr = words.word()?;
    words.end(v1::AddWatch { pid, expr, r#type, length })
}

fn watch(call: &mut Call, mut words: Words) -> Result<Report> {
    let (op, pid) = (words.choice(&["list|ls", "add", "remove|rm|del|delete"]), words.pid()?);
    match op {
        Some("add") => Ok(view::watches(&[call.ask(watch_request(pid, words)?)?.watch])),
        Some("remove") => {
            let watch = words.number("a watch's id")?;
            call.ask(words.end(v1::RemoveWatch { pid, watch })?)
                .map(|_| Report::default().line(format!("Removed watch {watch}.")))
        }
        _ => Ok(view::watches(&call.ask(words.end(v1::ListWatches { pid })?)?.watch.watches)),
    }
}

fn dbg(call: &mut Call, mut words: Words) -> Result<Report> {
    let op = words
        .choice(&[
            "attach",
            "detach",
            "regs|registers",
            "cont|continue",
            "step",
            "break",
            "bp",
            "list|ls",
        ])
        .ok_or_else(|| words.misused())?;
    let action = match op {
        "bp" => Some(
            words
                .choice(&["list|ls", "add", "remove|rm|del|delete"])
                .ok_or_else(|| words.misused())?,
        ),
        "list" => Some(op),
        _ => None,
    };
    let pid = words.pid()?;
    let addr = matches!(action, Some("add" | "remove"))
        .then(|| call.address(pid, &mut words))
        .transpose()?;
    let cycles =
        if matches!(op, "cont" | "step") { words.optional_number("a count")? } else { None };
    let request = v1::Dbg {
        pid,
        op: action.map_or(op, |_| "bp").into(),
        action: action.map(String::from),
        addr,
        cycles,
    };
    let state = call.ask(words.end(request)?)?.debug;

    let why = state
        .stop
        .as_ref()
        .map(|stop| format!(" by {}", views::tasks::stop(stop)))
        .unwrap_or_default();
    let standing = state.halted.map(|is_halted| {
        let (attached, halted) = (
            if op == "detach" { "detached" } else { "attached" },
            if is_halted { "halted" } else { "not halted" },
        );
        (Tone::Plain, format!("Task {pid} is {attached}, and {halted}{why}."))
    });
    let parts = [
        state.result.as_ref().map(views::tasks::step),
        state
            .breakpoints
            .filter(|all| action.is_some() || !all.is_empty())
            .map(|all| view::breakpoints(pid, &all)),
        state.registers.as_ref().filter(|_| op != "detach").map(view::registers),
    ];
    Ok(parts.into_iter().flatten().fold(Report::default().lines(standing), Report::and))
}

fn trace(call: &mut Call, mut words: Words) -> Result<Report> {
    match words.choice(&["config", "saved", "delete"]) {
        Some("config") => return configure_trace(call, words),
        Some("saved") => {
            let saved = call.ask(words.end(v1::ListSavedTraces {})?)?.saved;
            let rows = saved
                .iter()
                .map(|it| row([&it.name, &it.count, &timestamp(it.saved_at), &it.program]));
            return Ok(Report::default()
                .table(Some(["Name", "Records", "Saved", "Program"]), rows)
                .or_line("No trace is saved."));
        }
        Some(_) => {
            let name = words.word()?;
            return call
                .ask(words.end(v1::DeleteSavedTrace { name: name.clone() })?)
                .map(|_| Report::default().line(format!("Deleted {name}.")));
        }
        None => {}
    }
    let pid = words.pid()?;
    match words.choice(&["records|history", "export", "import", "save", "load"]) {
        Some("records") => {
            let limit = words.optional_number("a limit")?;
            Ok(view::trace(&call.ask(words.end(v1::TraceRecords { pid, limit })?)?.trace))
        }
        Some("export") => export_trace(call, pid, words),
        Some("save") => {
            let name = words.word()?;
            let saved = call.ask(words.end(v1::SaveTrace { pid, name })?)?.saved;
            Ok(Report::default().line(format!(
                "Saved {} as {}.",
                counted(saved.count as u64, "record"),
                saved.name
            )))
        }
        Some(op) => {
            let (replace, name) = (Some(!words.flag(&["--append"])), words.word()?);
            let records = match words.end(op)? {
                "load" => v1::Records(call.look_up(v1::LoadTrace { name })?.trace.records),
                _ => read_records(&name, pid)?,
            };
            let (given, trace) =
                (records.0.len(), call.ask(v1::ImportTrace { pid, records, replace })?.trace);
            let room = if given > trace.capacity {
                "; 'trace config buffer' makes room for more"
            } else {
                ""
            };
            Ok(Report::default().line(format!(
                "Read {}. Task {pid}'s buffer holds {}{room}.",
                counted(given as u64, "record"),
                trace.count
            )))
        }
        None => {
            let mode = words.switch();
            let state = call.ask(words.end(v1::SetTrace { pid, mode })?)?.trace;
            Ok(Report::default().line(format!(
                "Task {pid}'s trace is {}, with room for {} records.",
                on_off(state.enabled),
                state.buffer_size
            )))
        }
    }
}

fn configure_trace(call: &mut Call, mut words: Words) -> Result<Report> {
    let mut request = v1::ConfigureTrace::default();
    match words.choice(&["changed-regs|changed_regs", "buffer|buffer-size|buffer_size"]) {
        Some("buffer") => {
            request.buffer_size = Some(number(&words.word()?, "a number of records")?)
        }
        Some(_) => request.changed_regs = Some(words.switch().ok_or_else(|| words.misused())?),
        None => return Err(words.misused()),
    }
    let config = call.ask(words.end(request)?)?.trace;
    Ok(Report::default().line(match config.buffer_size {
        Some(size) => format!("Each task's buffer has room for {size} records."),
        None => {
            format!("Listing changed registers is {}.", on_off(config.changed_regs == Some(true)))
        }
    }))
}

/// As JSON, which `import` reads.
fn export_trace(call: &mut Call, pid: Pid, mut words: Words) -> Result<Report> {
    let (output, limit) = (words.option(&["--output", "-o"])?, words.optional_number("a limit")?);
    let trace = call.ask(words.end(v1::ExportTrace { pid, limit })?)?.trace;
    let text = serde_json::to_string_pretty(&trace).expect("every map has string keys");
    let Some(path) = output else {
        return Ok(Report::default().line(hsx_support::text::printable_json(&text)));
    };
    files::write_together(&[(path.as_ref(), (text + "\n").as_bytes())])
        .map_err(|why| ErrorCode::Refused.because(why))?;
    Ok(Report::default()
        .line(format!("Wrote {} to {path}.", counted(trace.returned as u64, "record"))))
}

/// A list of records, an object with `records`, or a whole reply of `trace export`.
fn read_records(path: &str, pid: Pid) -> Result<v1::Records> {
    let text = files::read_text(path.as_ref()).map_err(|why| ErrorCode::LoadFailed.because(why))?;
    let document: Value =
        serde_json::from_str(&text).map_err(|why| invalid(format!("{path} is not JSON: {why}")))?;
    let candidates = [&document, &document["records"], &document["trace"]["records"]];
    let list = candidates
        .into_iter()
        .find_map(Value::as_array)
        .ok_or_else(|| invalid(format!("{path} has no list of records")))?;
    let read = |(number, record): (usize, &Value)| {
        let mut record = v1::TraceRecord::read(record)
            .map_err(|problem| invalid(format!("{path}, record {number}: {problem}")))?;
        record.pid = pid;
        Ok(record)
    };
    (1..).zip(list).map(read).collect::<Result<_>>().map(v1::Records)
}
