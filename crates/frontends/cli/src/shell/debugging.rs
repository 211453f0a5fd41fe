//! Breakpoints, watches, and the VM's older debugger.

use hsxdbg::{Pid, Result, v1};

use super::{Call, Command, Words};
use crate::report::{Report, Tone};
use crate::views::{self, inspection as view};

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["bp"], &["list|clearall PID", "set|clear PID ADDRESS"], breakpoints).help("List, set or clear a task's breakpoints."),
    Command::new(&["watch"], &["list PID", "add PID EXPRESSION [--type address|symbol|local] [--length N]", "remove PID ID"], watch)
        .help("List, add or remove watches, which report changes as events. A local is local:VAR, FUNC::VAR or VAR@FUNC."),
    Command::new(&["dbg"], &["attach|detach|regs|break PID", "cont|step PID [COUNT]", "bp list PID", "bp add|remove PID ADDRESS"], dbg)
        .help("Use the VM's older debugger. It attaches first, which pauses the task."),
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
