//! Breakpoints and watches that stay in the executive.

use hsx_support::text::integer;
use hsxdbg::{Breakpoint, BreakpointSpec, ErrorCode, Location, Pid, Result, Trigger, v1};

use super::Form;
use crate::context::Context;
use crate::describe::breakpoint;
use crate::report::Report;
use crate::shell::debugging::watch_request;
use crate::shell::words::Words;
use crate::views::{inspection as view, listed};

pub const FORMS: &[Form] = &[
    Form {
        command: "break",
        usages: &[
            "break add|clear|enable|disable PID ADDRESS|SYMBOL|FILE:LINE",
            "break delete PID ID",
            "break clearall|list PID",
        ],
        help: "Set, change or list a task's breakpoints. A bare number is an address.",
        run: breakpoints,
    },
    Form {
        command: "watch",
        usages: &[
            "watch add PID EXPRESSION [--type address|symbol|local] [--length N]",
            "watch remove PID ID",
            "watch list PID",
        ],
        help: "Add, remove or list watches on bytes, which report changes and do not stop.",
        run: watches,
    },
];

fn location(cx: &Context, word: &str) -> Result<Location> {
    integer(word).map_or_else(
        || cx.location(word),
        |_| crate::args::number(word, "an address").map(Location::Address),
    )
}

fn addresses_of(breakpoints: &[Breakpoint]) -> Vec<u32> {
    breakpoints
        .iter()
        .flat_map(|breakpoint| &breakpoint.places)
        .filter_map(|place| place.address)
        .collect()
}

fn outcome(pid: Pid, breakpoints: &[Breakpoint]) -> Report {
    let ids: Vec<_> = breakpoints.iter().map(|breakpoint| breakpoint.id).collect();
    Report::default().with("pid", pid).with("addresses", addresses_of(breakpoints)).with("ids", ids)
}

fn breakpoints(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let op = words
        .choice(&["add|set", "clear", "enable", "disable", "delete", "clearall", "list"])
        .unwrap_or("add");
    let pid = words.pid()?;
    let word = (!matches!(op, "clearall" | "list")).then(|| words.word()).transpose()?;
    let sites = cx.remote()?.request(words.end(v1::ListBreakpoints { pid })?)?.breakpoints;
    cx.use_chosen_symbols(pid)?;
    let mut chosen = cx.client.breakpoints()?;
    // One of a session that has attached several tasks names none of them.
    let is_its = |it: &Breakpoint| {
        it.spec.pid.map_or(
            addresses_of(std::slice::from_ref(it)).iter().any(|at| sites.contains(at)),
            |only| only == pid,
        )
    };
    chosen.retain(|it| matches!(it.spec.trigger, Trigger::Code(_)) && is_its(it));

    match (op, word) {
        ("add", Some(word)) => {
            let mut spec = BreakpointSpec::at(location(cx, &word)?);
            spec.pid = Some(pid);
            let added = chosen
                .into_iter()
                .find(|other| other.spec == spec)
                .map_or_else(|| cx.client.add_breakpoint(spec, None), Ok)?;
            return Ok(breakpoint::describe(&added).and(outcome(pid, &[added])));
        }
        ("list", _) => {
            return Ok(crate::commands::list_breakpoints("breakpoints", &chosen).with("pid", pid));
        }
        ("delete", Some(word)) => {
            let id: u32 = crate::args::number(&word, "an id")?;
            chosen.retain(|it| it.id == id);
        }
        (_, Some(word)) => {
            let location = location(cx, &word)?;
            let starts = cx.client.locate(pid, location.clone()).unwrap_or_default();
            chosen.retain(|it| breakpoint::is_at(it, &location, &starts));
        }
        _ => {}
    }
    if chosen.is_empty() && op != "clearall" {
        return Err(ErrorCode::NotFound
            .because(format!("task {pid} has no such breakpoint; 'break list {pid}' lists them")));
    }
    for Breakpoint { id, mut spec, .. } in chosen.iter().cloned() {
        spec.enabled = op == "enable";
        if op.ends_with("able") {
            cx.client.change_breakpoint(id, spec).map(drop)
        } else {
            cx.client.remove_breakpoint(id)
        }?;
    }
    let verb = [("enable", "Enabled"), ("disable", "Disabled")]
        .into_iter()
        .find(|(known, _)| *known == op)
        .map_or("Deleted", |(_, verb)| verb);
    let ids =
        if chosen.is_empty() { "nothing".into() } else { listed(chosen.iter().map(|it| it.id)) };
    Ok(outcome(pid, &chosen).line(format!("{verb} {ids}.")))
}

fn watches(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let (op, pid, remote) = (words.choice(&["add", "remove", "list"]), words.pid()?, cx.remote()?);
    match op {
        Some("remove") => {
            let watch = words.number("a watch's id")?;
            remote.request(words.end(v1::RemoveWatch { pid, watch })?)?;
            Ok(Report::default().with("watch_id", watch).line(format!("Removed watch {watch}.")))
        }
        Some("list") => {
            let watches = remote.request(words.end(v1::ListWatches { pid })?)?.watch.watches;
            Ok(view::watches(&watches).with("watches", watches))
        }
        _ => {
            cx.use_chosen_symbols(pid)?;
            let watch = remote.request(watch_request(pid, words)?)?.watch;
            Ok(Report::default().with("watch", &watch).and(view::watches(&[watch])))
        }
    }
}
