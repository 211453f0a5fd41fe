//! Commands for backtraces and the selected frame.

use hsxdbg::{ErrorCode, Frame, Page, Result, TaskState};
use serde_json::Value;

use super::Command;
use crate::args::{Args, invalid};
use crate::context::Context;
use crate::report::{Report, Tone};

const DEFAULT_FRAMES: usize = 64;

pub const COMMANDS: &[Command] = &[
    Command::new(&["bt", "backtrace", "stack", "where"], "[COUNT]", backtrace)
        .help("Show the calls that led here, innermost first. It shows 64 unless given a count."),
    Command::new(&["frame", "f"], "[NUMBER]", frame)
        .help("Select a frame, or show the selected one."),
    Command::new(&["up"], "[COUNT]", |cx, args| shift(cx, args, true))
        .help("Select the caller's frame.")
        .repeating(),
    Command::new(&["down"], "[COUNT]", |cx, args| shift(cx, args, false))
        .help("Select the callee's frame.")
        .repeating(),
];

/// A handle means nothing to a script.
fn fields(frame: &Frame) -> Report {
    let mut report = Report::of(frame);
    report.fields.shift_remove("handle");
    report
}

fn backtrace(cx: &mut Context, mut args: Args) -> Result<Report> {
    if args.eat("full") {
        return Err(invalid(
            "there is no 'bt full'; 'frame NUMBER' and then 'locals' show a frame's variables",
        ));
    }
    let trace = cx.client.backtrace(cx.pid()?, Page::first(args.final_count(DEFAULT_FRAMES)?))?;
    let rows = trace.frames.iter().map(|frame| {
        let (tone, mark) = if frame.index == cx.session.frame_index() {
            (Tone::Current, "=>")
        } else {
            (Tone::Plain, "  ")
        };
        let address = frame
            .place
            .address
            .filter(|_| frame.place.line.is_some())
            .map(|address| format!("{address:#06x}"))
            .or(frame.place.is_tail_call.then(|| "by a tail call".into()));
        (
            tone,
            [
                format!("{mark} #{}", frame.index),
                frame.place.to_string(),
                address.unwrap_or_default(),
            ],
        )
    });
    let more = trace.total - trace.frames.len();
    let advice = match trace.total {
        ..=Page::MAX_COUNT => format!("'bt {}' shows all", trace.total),
        total => format!("'frame {}' is the outermost", total - 1),
    };
    let more = (more > 0).then(|| (Tone::Aside, format!("   and {more} more; {advice}")));
    // Only a coroutine that is running has resumers.
    let mut tasks = cx.client.tasks()?;
    let leader = tasks
        .iter()
        .find(|task| Ok(task.pid) == cx.pid() && task.state == TaskState::Ready)
        .and_then(|task| task.leader);
    tasks.retain(|task| {
        task.state == TaskState::Resuming && Some(task.leader.unwrap_or(task.pid)) == leader
    });
    let resumers = tasks
        .iter()
        .rev()
        .map(|task| (Tone::Aside, format!("   under task {}, in {}", task.pid, task.place)));
    let frames: Vec<Value> = trace.frames.iter().map(|frame| fields(frame).fields.into()).collect();
    Ok(Report::default()
        .with("frames", frames)
        .with("total", trace.total)
        .table(None, rows)
        .lines(more)
        .lines(resumers))
}

fn select(cx: &mut Context, index: usize) -> Result<Report> {
    let pid = cx.pid()?;
    let frame = cx.client.frame(pid, index)?;
    cx.session.select(Some(pid), index);
    let heading = (Tone::Heading, format!("#{index}  {}", frame.place));
    Ok(fields(&frame).lines([heading]).lines(cx.excerpt(pid, &frame.place, false)))
}

fn frame(cx: &mut Context, mut args: Args) -> Result<Report> {
    let index = args.final_count(cx.session.frame_index())?;
    select(cx, index)
}

fn shift(cx: &mut Context, mut args: Args, outwards: bool) -> Result<Report> {
    let (count, from) = (args.final_count(1)?, cx.session.frame_index());
    let outermost = cx.client.backtrace(cx.pid()?, Page::first(0))?.total.saturating_sub(1);
    let to = if outwards {
        from.saturating_add(count).min(outermost)
    } else {
        from.saturating_sub(count)
    };
    if to == from && count > 0 {
        return Err(ErrorCode::NotFound.because(format!(
            "this is the {} frame",
            if outwards { "outermost" } else { "innermost" }
        )));
    }
    select(cx, to)
}
