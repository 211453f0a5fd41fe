//! Commands that go through history, or save it.

use std::path::Path;

use hsx_debuggee::{syntax, words};
use hsx_support::files;
use hsxdbg::{Capability, ErrorCode, Motion, Result, Travel, ValueChange};

use super::running::{go, step};
use super::{Command, Completes, Needs};
use crate::args::{Args, invalid, number, split_count, without_quotes};
use crate::context::Context;
use crate::paths;
use crate::report::{Report, Tone};
use crate::views::{counted, row};

/// No target lists more.
const MAX_CHANGES: usize = 100_000;

const USUAL_CHANGES: usize = 50;

/// An executive returns to the present when its task is let go, so these have no form with a pid.
const fn motion(
    names: &'static [&'static str],
    arguments: &'static str,
    run: super::Handler,
) -> Command {
    Command::new(names, arguments, run).needing(Needs::Engine)
}

pub const COMMANDS: &[Command] = &[
    motion(&["reverse-continue", "rc"], "", |cx, args| args.finish().and_then(|()| travel(cx, Travel::Continue)))
        .help("Run back to a breakpoint, or to just before what a watchpoint sees. Ctrl+C stops as far back as it has got. A Lua script needs --record to go back.")
        .repeating(),
    motion(&["reverse-step", "rs"], "[COUNT]", |cx, args| step(cx, args, Motion::Travel(Travel::Into)))
        .help("Go back to the start of a line, entering calls.")
        .repeating(),
    motion(&["reverse-next", "rn"], "[COUNT]", |cx, args| step(cx, args, Motion::Travel(Travel::Over)))
        .help("Go back to the start of a line, over calls.")
        .repeating(),
    motion(&["reverse-stepi", "rsi"], "[COUNT]", |cx, args| step(cx, args, Motion::Travel(Travel::Instruction)))
        .only_with(Capability::Machine)
        .help("Go back by one instruction of the current task.")
        .repeating(),
    motion(&["reverse-nexti", "rni"], "[COUNT]", |cx, args| step(cx, args, Motion::Travel(Travel::InstructionOver)))
        .only_with(Capability::Machine)
        .help("Go back by one instruction, or one whole call.")
        .repeating(),
    motion(&["reverse-finish", "rf"], "", reverse_finish).help("Go back to the call that made the selected frame.").repeating(),
    motion(&["last"], "[/FORMAT] EXPRESSION", last)
        .help("Go back to just before the last write to a variable, a register or *ADDRESS, or in Lua the last change. Breakpoints do not stop it.")
        .completing(Completes::Expressions)
        .repeating(),
    motion(&["sender"], "", |cx, args| args.finish().and_then(|()| travel(cx, Travel::Send)))
        .help("Go back to where the last message that the current task received was sent."),
    motion(&["goto"], "POSITION|+COUNT|-COUNT|BOOKMARK|start|end", goto)
        .help("Jump to a point of history. In HSX a position counts the instructions of all tasks. In Lua it only grows, and leads to the first line that it reaches."),
    Command::new(&["history"], "[/COUNT FORMAT] EXPRESSION", history)
        .only_with(Capability::Machine)
        .help("List the values that an HSX expression has had, with time, task and line. It lists the last 50 changes; history/200x lists 200, in hex.")
        .completing(Completes::Expressions)
        .taking_over(),
    Command::new(&["bookmark"], "[NAME|--delete NAME]", bookmark).help("Name this point for 'goto', or list the bookmarks.").needing(Needs::Engine),
    Command::new(&["timeline"], "", timeline).help("Show how far history reaches, and where the program stands in it.").needing(Needs::Engine),
    Command::new(&["record", "save"], "FILE", record)
        .only_with(Capability::Machine)
        .help("Save all of an HSX run's history, with the programs and their sources, for 'hsx dbg FILE'.")
        .completing(Completes::Paths)
        .needing(Needs::Engine)
        .taking_over(),
];

fn travel(cx: &mut Context, travel: Travel) -> Result<Report> {
    go(cx, Motion::Travel(travel), 1)
}

fn reverse_finish(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let frame = cx.session.frame()?.handle;
    travel(cx, Travel::Out(frame))
}

fn last(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (format, expression) = (args.format()?, args.rest()?.to_owned());
    let frame = cx.session.frame()?.handle;
    travel(cx, Travel::Write { frame, expression, format })
}

fn goto(cx: &mut Context, mut args: Args) -> Result<Report> {
    let word = without_quotes(args.rest()?);
    if !word.starts_with(['+', '-']) {
        return travel(cx, syntax::destination(word));
    }
    let position = cx
        .client
        .timeline()?
        .position
        .checked_add_signed(number(word, "a number of instructions")?);
    travel(
        cx,
        Travel::Position(
            position.ok_or_else(|| invalid(format!("{word} is before the first instruction")))?,
        ),
    )
}

fn history(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (limit, letters) = split_count(args.modifier, USUAL_CHANGES)?;
    args.modifier = letters;
    let (format, expression, frame) = (args.format()?, args.rest()?, cx.session.frame()?.handle);
    let found = cx.with_progress(|client, on_progress| {
        client.value_history(frame, expression, format, limit, on_progress)
    })?;

    // In the past, the value that it has there is marked.
    let here = Some(cx.client.timeline()?).filter(|timeline| timeline.is_in_past);
    let current =
        here.map(|here| found.changes.partition_point(|change| change.position <= here.position));
    let current = current.filter(|&index| index > 0 || !found.has_more);
    let cells = |ValueChange { value, position, time_us, pid, by, .. }: &ValueChange| {
        let by = by.as_ref().map_or("the debugger".to_owned(), ToString::to_string);
        [position.to_string(), words::time(*time_us), pid.to_string(), value.clone(), by]
    };
    let first = [if found.has_more { "earlier" } else { "at first" }, "", "", &found.initial, ""]
        .map(str::to_owned);
    let rows = [first].into_iter().chain(found.changes.iter().map(cells)).enumerate().map(
        |(index, [position, time, task, value, by])| {
            let (tone, mark) =
                if current == Some(index) { (Tone::Current, "=>") } else { (Tone::Plain, "") };
            (tone, [mark.to_owned(), position, time, task, value, by])
        },
    );
    let more = (found.has_more && limit < MAX_CHANGES).then(|| {
        (
            Tone::Aside,
            format!(
                "These are the last {limit}; 'history/{} {expression}' goes further back.",
                MAX_CHANGES.min(limit * 10)
            ),
        )
    });
    Ok(Report::of(&found)
        .with("expression", expression)
        .table(Some(["", "Position", "Time", "Task", "Value", "Written by"]), rows)
        .lines(more))
}

fn bookmark(cx: &mut Context, mut args: Args) -> Result<Report> {
    if args.is_empty() {
        let bookmarks = cx.client.timeline()?.bookmarks;
        let rows = bookmarks.iter().map(|it| row([&it.name, &it.position]));
        return Ok(Report::default()
            .with("bookmarks", &bookmarks)
            .table(Some(["Bookmark", "Position"]), rows)
            .or_line("There are no bookmarks."));
    }
    let (is_deleted, name) = (args.eat("--delete"), without_quotes(args.rest()?));
    if is_deleted {
        cx.client.remove_bookmark(name)?;
        return Ok(Report::default()
            .with("deleted", name)
            .line(format!("Deleted the bookmark '{name}'.")));
    }
    cx.client.set_bookmark(cx.pid().unwrap_or(0), syntax::bookmark_name(name)?)?;
    let position = cx
        .client
        .timeline()?
        .bookmarks
        .into_iter()
        .find(|it| it.name == name)
        .map_or(0, |it| it.position);
    Ok(Report::default()
        .with("name", name)
        .with("position", position)
        .line(format!("Bookmark '{name}' is at position {position}.")))
}

fn size(bytes: usize) -> String {
    if bytes < 1_000_000 {
        format!("{} kB", bytes.div_ceil(1000))
    } else {
        format!("{:.1} MB", bytes as f64 / 1e6)
    }
}

fn timeline(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let timeline = cx.client.timeline()?;
    let tense = if timeline.is_in_past { "In the past" } else { "In the present" };
    let time = match cx.client.capabilities()?.contains(&Capability::Machine) {
        true => format!(" The virtual time is {}.", words::time(timeline.time_us)),
        false => String::new(),
    };
    Ok(Report::of(&timeline)
        .line(format!("{tense}, at position {}.{time}", timeline.position))
        .line(format!(
            "History runs from {} to {}, and takes {} of {}.",
            timeline.start,
            timeline.end,
            size(timeline.bytes),
            size(timeline.budget)
        )))
}

fn record(cx: &mut Context, mut args: Args) -> Result<Report> {
    let path = paths::typed(args.rest()?);
    let path = Path::new(&path);
    // GDB's way to switch recording on or off would leave a file of that name.
    if ["full", "stop", "on", "off", "save"].iter().any(|word| path.as_os_str() == *word) {
        return Err(invalid(
            "history is always kept for HSX, and with --record for Lua; 'record FILE' saves HSX's",
        ));
    }
    if path.canonicalize().is_ok_and(|path| Some(path) == cx.session.opened) {
        return Err(ErrorCode::Refused.because(format!(
            "{} is the file that is being debugged; choose another name",
            path.display()
        )));
    }
    let timeline = cx.client.timeline()?;
    let bytes = cx.with_progress(|client, on_progress| client.recording(on_progress))?;
    files::require_replaceable(path, &bytes[..bytes.len().min(4)], "a recording")
        .and_then(|()| files::write_together(&[(path, &bytes)]))
        .map_err(|why| ErrorCode::Refused.because(why))?;
    let instructions = timeline.end - timeline.start;
    Ok(Report::default()
        .with("path", path.to_string_lossy())
        .with("bytes", bytes.len())
        .with("instructions", instructions)
        .line(format!("Saved {} to {}.", counted(instructions, "instruction"), path.display())))
}
