//! Commands for breakpoints, watchpoints and watch expressions, which share one series of ids.

use hsx_debuggee::names;
use hsxdbg::{
    Action, Breakpoint, BreakpointId, BreakpointSpec, Capability, Client, DataAccess, ErrorCode,
    HitFilter, Location, Result, Trigger,
};

use super::{Command, Completes, Needs};
use crate::args::{Args, bytes_of, inside_quotes, invalid, number};
use crate::context::Context;
use crate::describe::breakpoint::{describe, fields, is_at, kind, summary};
use crate::report::{Report, Tone};

const CLAUSES: &[&str] = &["task", "hits", "if"];
const AT_CODE: &str = "[LOCATION] [task PID] [hits N] [if CONDITION]";
const AT_DATA: &str = "[/FORMAT] EXPRESSION [hits N] [if CONDITION]";

pub const COMMANDS: &[Command] = &[
    Command::new(&["break", "b", "bp"], AT_CODE, |cx, args| stop_at(cx, args, false))
        .help("Stop before a location runs. 'hits N' stops from the Nth hit on, 'hits ==N' on that one and 'hits %N' on every Nth.")
        .completing(Completes::Locations),
    Command::new(&["tbreak", "tb"], AT_CODE, |cx, args| stop_at(cx, args, true))
        .help("Set a breakpoint that is deleted once it has stopped.")
        .completing(Completes::Locations),
    Command::new(&["log", "logpoint"], "LOCATION \"MESSAGE\" [task PID] [hits N] [if CONDITION]", log)
        .help("Print a message at a location, without stopping. It may hold {EXPRESSION} and {EXPRESSION:FORMAT}.")
        .completing(Completes::Locations),
    Command::new(&["watch"], AT_DATA, |cx, args| watch(cx, args, DataAccess::Write))
        .only_with(Capability::Watches)
        .help("Stop after each write to a variable or memory. For a register, a formula or anything in Lua, stop when its value changes.")
        .completing(Completes::Expressions),
    Command::new(&["rwatch"], AT_DATA, |cx, args| watch(cx, args, DataAccess::Read))
        .only_with(Capability::Machine)
        .help("Stop after each read of a variable or memory.")
        .completing(Completes::Expressions),
    Command::new(&["awatch"], AT_DATA, |cx, args| watch(cx, args, DataAccess::ReadOrWrite))
        .only_with(Capability::Machine)
        .help("Stop after each read or write.")
        .completing(Completes::Expressions),
    Command::new(&["display"], AT_DATA, |cx, args| watch(cx, args, DataAccess::Change))
        .only_with(Capability::Watches)
        .help("Report each change of an expression, without stopping.")
        .completing(Completes::Expressions),
    Command::new(&["catch"], "[all|uncaught] [task PID] [hits N] [if CONDITION]", catch)
        .only_with(Capability::Errors)
        .help("Stop where a Lua error or a Python exception is raised, with its frames intact. 'all', the default, includes those that will be caught."),
    Command::new(&["breaks", "breakpoints"], "", |cx, args| list(cx, args, "breakpoints", |_| true))
        .help("List all breakpoints and watches.")
        .needing(Needs::Engine),
    Command::new(&["watches", "watchpoints"], "", |cx, args| list(cx, args, "watches", is_watch))
        .only_with(Capability::Watches)
        .help("List the watches, with their values.")
        .needing(Needs::Engine),
    Command::new(&["delete", "d"], "[ID...]", |cx, args| delete(cx, args, |_| true)).help("Delete breakpoints or watches, or all of them. An ID may be a range, such as 2-5.")
        .needing(Needs::Engine),
    Command::new(&["unwatch", "undisplay"], "[ID...]", |cx, args| delete(cx, args, is_watch)).only_with(Capability::Watches).help("Delete watches, or all of them.")
        .needing(Needs::Engine),
    Command::new(&["clear"], "[LOCATION|ID]", clear)
        .help("Delete the breakpoints at a location, or here. A number that could be an id or a line is refused.")
        .completing(Completes::Locations),
    Command::new(&["enable"], "[ID...]", |cx, args| switch(cx, args, true)).help("Switch breakpoints or watches on, or all of them.")
        .needing(Needs::Engine),
    Command::new(&["disable"], "[ID...]", |cx, args| switch(cx, args, false)).help("Switch breakpoints or watches off, or all of them.")
        .needing(Needs::Engine),
    Command::new(&["condition"], "ID [CONDITION]", condition)
        .help("Set or remove a breakpoint's condition.")
        .completing(Completes::Expressions)
        .needing(Needs::Engine),
    Command::new(&["ignore"], "ID COUNT", ignore).help("Let a breakpoint pass its next COUNT hits. It sets 'hits' to the number of the first that stops.")
        .needing(Needs::Engine),
];

fn is_watch(breakpoint: &Breakpoint) -> bool {
    matches!(breakpoint.spec.trigger, Trigger::Data { .. } | Trigger::Bytes { .. })
}

fn add(cx: &mut Context, mut args: Args, mut spec: BreakpointSpec) -> Result<Report> {
    let is_code = !matches!(spec.trigger, Trigger::Data { .. });
    while !args.is_empty() {
        if is_code && args.eat("task") {
            spec.pid = Some(args.number("a pid")?);
        } else if args.eat("hits") {
            spec.hit_filter = Some(args.until(CLAUSES)?.parse()?);
        } else if args.eat("if") {
            spec.condition = Some(args.until(&CLAUSES[..2])?.to_owned());
        } else {
            args.finish()?;
        }
    }
    // An address means nothing in another task's program.
    if let Trigger::Code(Location::Address(_)) = spec.trigger {
        spec.pid = spec.pid.or(Some(cx.pid()?));
    }
    let frame = if is_code { None } else { Some(cx.session.frame()?.handle) };
    let added = cx.client.add_breakpoint(spec, frame)?;
    // Its code may yet be loaded, but a slip of the finger is as likely.
    if let Trigger::Code(location) = &added.spec.trigger
        && added.places.is_empty()
        && let Err(why) = cx.client.locate(cx.pid()?, location.clone())
    {
        cx.warn(why.message);
    }
    Ok(describe(&added))
}

fn catch(cx: &mut Context, mut args: Args) -> Result<Report> {
    let caught = args.eat("all") || !args.eat("uncaught");
    add(cx, args, BreakpointSpec::new(Trigger::Errors { caught }))
}

fn location_or_here(cx: &Context, args: &mut Args) -> Result<Location> {
    if args.peek().is_some_and(|word| word != "if") {
        return cx.location(args.until(CLAUSES)?);
    }
    let here = cx.session.frame()?.place;
    match (here.path.or(here.file).zip(here.line), here.address) {
        (Some((file, line)), _) => Ok(Location::Line { file, line }),
        (None, address) => address.map(Location::Address).ok_or_else(|| args.misused()),
    }
}

fn stop_at(cx: &mut Context, mut args: Args, temporary: bool) -> Result<Report> {
    let mut spec = BreakpointSpec::at(location_or_here(cx, &mut args)?);
    spec.temporary = temporary;
    add(cx, args, spec)
}

fn log(cx: &mut Context, mut args: Args) -> Result<Report> {
    let mut spec = BreakpointSpec::at(cx.location(args.word()?)?);
    let is_quoted = args.peek().and_then(inside_quotes).is_some();
    let message = bytes_of(if is_quoted { args.word() } else { args.rest() }?)?;
    spec.action = Action::Log(String::from_utf8_lossy(&message).trim_end_matches('\n').to_owned());
    add(cx, args, spec)
}

fn watch(cx: &mut Context, mut args: Args, on: DataAccess) -> Result<Report> {
    // GDB's -l asks for what is done anyway: watching the address.
    args.eat("-l");
    let (format, expression) = (args.format()?, args.until(&CLAUSES[1..])?.to_owned());
    let note = names::note_on_name(&cx.client, cx.pid()?, cx.session.frame_index(), &expression);
    let mut spec = BreakpointSpec::new(Trigger::Data { expression, on, format });
    if on == DataAccess::Change {
        spec.action = Action::Report;
    }
    Ok(add(cx, args, spec)?.noting(note))
}

fn list(
    cx: &mut Context,
    args: Args,
    key: &str,
    is_wanted: fn(&Breakpoint) -> bool,
) -> Result<Report> {
    args.finish()?;
    let mut listed = cx.client.breakpoints()?;
    listed.retain(is_wanted);
    Ok(table(key, &listed))
}

pub fn table(key: &str, listed: &[Breakpoint]) -> Report {
    let rows = listed.iter().map(|breakpoint| {
        let (id, enabled) =
            (breakpoint.id.to_string(), if breakpoint.spec.enabled { "on" } else { "off" });
        (
            Tone::Plain,
            [
                id,
                kind(&breakpoint.spec).into(),
                enabled.into(),
                breakpoint.hits.to_string(),
                summary(breakpoint),
            ],
        )
    });
    let report = Report::default()
        .with(key, listed.iter().map(|breakpoint| fields(breakpoint).fields).collect::<Vec<_>>());
    report.table(Some(["Id", "Kind", "State", "Hits", "What"]), rows).or_line(&format!("No {key}."))
}

fn with_id(all: &[Breakpoint], id: BreakpointId) -> Result<Breakpoint> {
    let found = all.iter().find(|breakpoint| breakpoint.id == id).cloned();
    found.ok_or_else(|| {
        ErrorCode::NotFound.because(format!("there is no such breakpoint or watch: {id}"))
    })
}

/// Those that the arguments name, or all without arguments. One wrong id and none is touched.
fn chosen(
    cx: &Context,
    mut args: Args,
    is_eligible: fn(&Breakpoint) -> bool,
) -> Result<Vec<Breakpoint>> {
    let mut all = cx.client.breakpoints()?;
    all.retain(is_eligible);
    let mut ids = std::collections::BTreeSet::new();
    if args.is_empty() && cx.pid().is_err() && cx.client.remote().is_ok() {
        return Err(invalid("without a current task, all would be everybody's; name the ids"));
    } else if args.is_empty() {
        return Ok(all);
    }
    while let Some(word) = args.next_word() {
        match word.split_once('-') {
            Some((first, last)) => {
                let range = number(first, "an id")?..=number(last, "an id")?;
                ids.extend(
                    all.iter().map(|breakpoint| breakpoint.id).filter(|id| range.contains(id)),
                );
            }
            None => _ = ids.insert(number(word, "an id")?),
        }
    }
    ids.into_iter().map(|id| with_id(&all, id)).collect()
}

fn done(verb: &str, breakpoints: &[Breakpoint]) -> Report {
    let ids: Vec<BreakpointId> = breakpoints.iter().map(|breakpoint| breakpoint.id).collect();
    let listed: Vec<String> = ids.iter().map(u32::to_string).collect();
    let listed = if ids.is_empty() { "nothing".to_owned() } else { listed.join(", ") };
    Report::default().with(&verb.to_lowercase(), ids).line(format!("{verb} {listed}."))
}

pub fn remove(client: &Client, doomed: &[Breakpoint]) -> Result<Report> {
    doomed.iter().try_for_each(|breakpoint| client.remove_breakpoint(breakpoint.id))?;
    Ok(done("Deleted", doomed))
}

fn delete(cx: &mut Context, args: Args, is_eligible: fn(&Breakpoint) -> bool) -> Result<Report> {
    remove(&cx.client, &chosen(cx, args, is_eligible)?)
}

fn clear(cx: &mut Context, mut args: Args) -> Result<Report> {
    if let Some(word) = args.peek().filter(|word| word.bytes().all(|byte| byte.is_ascii_digit())) {
        let (all, line) = (cx.client.breakpoints()?, cx.location(word).ok());
        let on_line = line.and_then(|line| {
            let starts = cx.client.locate(cx.pid().ok()?, line.clone()).ok()?;
            all.iter()
                .find(|breakpoint| is_at(breakpoint, &line, &starts))
                .map(|breakpoint| breakpoint.id)
        });
        match (with_id(&all, number(word, "an id")?), on_line) {
            (Ok(named), Some(other)) if named.id != other => {
                return Err(invalid(format!(
                    "that is an id, and also the line of breakpoint {other}; 'delete {word}' or 'delete {other}' says which"
                )));
            }
            (Err(_), Some(_)) => {}
            _ => return delete(cx, args, |_| true),
        }
    }
    let location = location_or_here(cx, &mut args)?;
    args.finish()?;
    let mut starts = Vec::new();
    for task in cx.client.tasks()?.iter().filter(|task| task.leader.is_none()) {
        starts.extend(cx.client.locate(task.pid, location.clone()).unwrap_or_default());
    }
    let mut doomed = cx.client.breakpoints()?;
    doomed.retain(|breakpoint| is_at(breakpoint, &location, &starts));
    if doomed.is_empty() {
        return Err(ErrorCode::NotFound.because(format!("there is no breakpoint at {location}")));
    }
    remove(&cx.client, &doomed)
}

fn switch(cx: &mut Context, args: Args, enabled: bool) -> Result<Report> {
    let switched = chosen(cx, args, |_| true)?;
    for mut breakpoint in switched.iter().cloned() {
        breakpoint.spec.enabled = enabled;
        cx.client.change_breakpoint(breakpoint.id, breakpoint.spec)?;
    }
    Ok(done(if enabled { "Enabled" } else { "Disabled" }, &switched))
}

fn condition(cx: &mut Context, mut args: Args) -> Result<Report> {
    let mut breakpoint = with_id(&cx.client.breakpoints()?, args.number("an id")?)?;
    breakpoint.spec.condition = args.rest().ok().map(str::to_owned);
    Ok(describe(&cx.client.change_breakpoint(breakpoint.id, breakpoint.spec)?))
}

fn ignore(cx: &mut Context, mut args: Args) -> Result<Report> {
    let mut breakpoint = with_id(&cx.client.breakpoints()?, args.number("an id")?)?;
    let count: u64 = args.number("a count")?;
    args.finish()?;
    breakpoint.spec.hit_filter =
        (count > 0).then_some(HitFilter::From(breakpoint.hits + count + 1));
    Ok(describe(&cx.client.change_breakpoint(breakpoint.id, breakpoint.spec)?))
}
