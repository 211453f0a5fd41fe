//! Commands that run the program.

use hsx_debuggee::together;
use hsxdbg::{Capability, ErrorCode, Motion, Result, Stop, StopReason, Travel};

use super::{Command, Completes, Needs};
use crate::args::{Args, bytes_of, invalid};
use crate::context::Context;
use crate::report::Report;

pub const COMMANDS: &[Command] = &[
    Command::new(&["continue", "c", "cont", "resume"], "", |cx, args| args.finish().and_then(|()| go(cx, Motion::Continue, 1)))
        .help("Run until something stops the program. Ctrl+C pauses it.")
        .repeating(),
    Command::new(&["step", "s"], "[COUNT]", |cx, args| step(cx, args, Motion::Into))
        .help("Run to the next line, entering calls. Code without lines is stepped over.")
        .repeating(),
    Command::new(&["next", "n"], "[COUNT]", |cx, args| step(cx, args, Motion::Over))
        .help("Run to the next line, over calls.")
        .repeating(),
    Command::new(&["stepi", "si"], "[COUNT]", |cx, args| step(cx, args, Motion::Instruction))
        .only_with(Capability::Machine)
        .help("Run one instruction.")
        .repeating()
        .needing(Needs::Motion),
    Command::new(&["nexti", "ni"], "[COUNT]", |cx, args| step(cx, args, Motion::InstructionOver))
        .only_with(Capability::Machine)
        .help("Run one instruction, or one whole call.")
        .repeating()
        .needing(Needs::Motion),
    Command::new(&["finish", "fin", "out"], "", finish).help("Run until the selected frame returns, and show its result.").repeating()
        .needing(Needs::Motion),
    Command::new(&["until", "u"], "[LOCATION]", until)
        .help("Run to a location in this frame, or past a loop. It also stops if the frame returns.")
        .completing(Completes::Locations)
        .repeating()
        .needing(Needs::Motion),
    Command::new(&["advance"], "LOCATION", |cx, args| reach(cx, args, true))
        .help("Run to a location in any frame. It also stops if the selected frame returns.")
        .completing(Completes::Locations)
        .needing(Needs::Motion),
    Command::new(&["pause"], "", pause).help("Pause the current task if it runs, and show where it is.")
        .taking_over(),
    Command::new(&["input"], "TEXT|--eof", input)
        .only_with(Capability::Input)
        .help("Give a script a line of standard input, or the end of it. Text in quotes may have C escapes."),
    Command::new(&["restart", "start"], "", restart)
        .help("Read the programs again and stop at their entry. Breakpoints stay, with their hit counts reset.")
        .needing(Needs::Motion)
        .taking_over(),
    Command::new(&["run", "r"], "", run).help("Restart, unless nothing has run yet, and continue.")
        .needing(Needs::Motion)
        .taking_over(),
    Command::new(&["solo"], "[on|off]", solo)
        .only_with(Capability::Machine)
        .help("Hold the other tasks while the current one runs. It is off at first, which keeps the program's own schedule.")
        .needing(Needs::Engine),
];

/// Makes the motion `count` times, or until something else stops the program.
pub fn go(cx: &mut Context, motion: Motion, count: usize) -> Result<Report> {
    if cx.session.is_waiting {
        return Err(ErrorCode::Running.because("the program is running; pause it first"));
    }
    let is_travel = matches!(motion, Motion::Travel(_));
    // History still has a launched program's tasks when all have been killed.
    let pid = cx.pid().or_else(|error| {
        if is_travel && cx.session.connection.is_none() { Ok(0) } else { Err(error) }
    })?;
    let (client, interrupt, is_solo) =
        (cx.client.clone(), cx.session.interrupt.clone(), cx.session.is_solo);
    let (resume, is_tied) =
        (|| together::resume(&client, pid, &motion, is_solo), motion != Motion::Continue);
    let (_waiting, running) = interrupt.start(resume).map_err(|error| match error.code {
        ErrorCode::Ended => error.code.because(format!("{error}; 'run' starts again")),
        _ => error,
    })?;
    let mut stop = cx.wait_for_stop(&running, is_tied)?;
    for _ in 1..count {
        if !matches!(stop.reason, StopReason::Step { .. }) {
            break;
        }
        match interrupt.unless_raised(resume)? {
            Some(running) => stop = cx.wait_for_stop(&running, is_tied)?,
            None => stop.reason = StopReason::Pause,
        }
    }
    let by_instruction = matches!(
        motion,
        Motion::Instruction
            | Motion::InstructionOver
            | Motion::Travel(Travel::Instruction | Travel::InstructionOver)
    );
    Ok(cx.describe_stop(stop, by_instruction)?.and(cx.describe_position(is_travel)))
}

pub(super) fn step(cx: &mut Context, mut args: Args, motion: Motion) -> Result<Report> {
    match args.final_count(1)? {
        0 => Err(invalid("the count must be at least 1")),
        count => go(cx, motion, count),
    }
}

fn finish(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let frame = cx.session.frame()?.handle;
    go(cx, Motion::Out(frame), 1)
}

fn until(cx: &mut Context, args: Args) -> Result<Report> {
    if args.is_empty() { go(cx, Motion::Onward, 1) } else { reach(cx, args, false) }
}

fn reach(cx: &mut Context, mut args: Args, in_callees: bool) -> Result<Report> {
    let (location, frame) = (cx.location(args.rest()?)?, cx.session.frame()?.handle);
    go(cx, Motion::Until { frame, location, in_callees }, 1)
}

fn pause(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let pid = cx.pid()?;
    cx.client.pause(pid)?;
    // A task that was stopped already brings no event, and only the wire's form can make a stop.
    let place = Report::of(cx.client.frame(pid, 0)?.place);
    let fields = place.with("reason", "pause").with("pid", pid).fields;
    let stop: Stop = serde_json::from_value(fields.into()).expect("these are a stop's fields");
    cx.describe_stop(stop, false)
}

fn input(cx: &mut Context, mut args: Args) -> Result<Report> {
    if args.eat("--eof") {
        args.finish().and_then(|()| cx.client.close_input(cx.pid()?))?;
        return Ok(Report::default()
            .with("closed", true)
            .line("The input ends after what it has."));
    }
    let line = [bytes_of(args.rest().unwrap_or(""))?, b"\n".into()].concat();
    cx.client.input(cx.pid()?, &line)?;
    Ok(Report::default()
        .with("bytes", line.len())
        .line("The line waits for the program to read it."))
}

fn restart(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    cx.client.restart()?;
    cx.session.restarts += 1;
    let stop = cx.wait_for_entry()?;
    cx.describe_stop(stop, false)
}

fn run(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    if !cx.session.is_at_entry {
        restart(cx, args)?;
    }
    go(cx, Motion::Continue, 1)
}

fn solo(cx: &mut Context, mut args: Args) -> Result<Report> {
    let wanted = args.eat("on") || !args.eat("off") && cx.session.is_solo;
    args.finish()?;
    if wanted && !cx.client.capabilities()?.contains(&Capability::Machine) {
        return Err(ErrorCode::Unsupported
            .because("a script chooses by itself which coroutine or thread runs"));
    }
    cx.session.is_solo = wanted;
    let text = if wanted { "Only the current task runs." } else { "All tasks take their turns." };
    Ok(Report::default().with("solo", wanted).line(text))
}
