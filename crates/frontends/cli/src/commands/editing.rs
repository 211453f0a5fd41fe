//! Commands that change the program's code, or where it stands.

use hsxdbg::{Capability, FrameEdit, Motion, Result};

use super::running::go;
use super::{Command, Completes, Needs};
use crate::args::Args;
use crate::context::Context;
use crate::paths;
use crate::report::{Report, Tone};

pub const COMMANDS: &[Command] = &[
    Command::new(&["reload"], "[FILE]", reload)
        .only_with(Capability::Reload)
        .help("Take up the changes to the sources, or to one. Lua swaps the changed functions in and keeps its state. HSX rebuilds and stops at the entry. Breakpoints follow their lines, and an error changes nothing.")
        .completing(Completes::Paths)
        .needing(Needs::Motion),
    Command::new(&["autoreload"], "[on|off]", autoreload)
        .help("Reload whenever a source is saved. --watch starts with it on.")
        .needing(Needs::Engine),
    Command::new(&["return"], "[VALUES]", force_return)
        .only_with(Capability::Frames)
        .help("Make the selected frame return now, without running the rest of it.")
        .completing(Completes::Expressions)
        .needing(Needs::Motion),
    Command::new(&["restart-frame"], "", restart_frame)
        .only_with(Capability::Frames)
        .help("Start the selected frame's function again. What it has changed outside its frame stays changed.")
        .needing(Needs::Motion),
    Command::new(&["jump"], "LOCATION", jump)
        .only_with(Capability::Jump)
        .help("Move to another line of the innermost HSX function, and stop there. Nothing in between runs.")
        .completing(Completes::Locations)
        .needing(Needs::Motion),
];

fn reload(cx: &mut Context, mut args: Args) -> Result<Report> {
    let reload = cx.client.reload(args.rest().ok().map(paths::typed).as_deref())?;
    let text = reload.to_string();
    let report = Report::of(&reload).lines(text.lines().map(|line| (Tone::Plain, line.into())));
    cx.session.restarts += u64::from(reload.has_restarted);
    // The stop at the entry ends a command that waits.
    if !reload.has_restarted || cx.session.is_waiting {
        return Ok(report);
    }
    let stop = cx.wait_for_entry()?;
    Ok(report.and(cx.describe_stop(stop, false)?))
}

fn autoreload(cx: &mut Context, mut args: Args) -> Result<Report> {
    let wanted = args.eat("on") || !args.eat("off") && cx.session.watches_sources;
    args.finish()?;
    if wanted != cx.session.watches_sources {
        cx.client.watch_sources(wanted)?;
        cx.session.watches_sources = wanted;
    }
    let text = if wanted { "A source is reloaded when it is saved." } else { "Autoreload is off." };
    Ok(Report::default().with("autoreload", wanted).line(text))
}

fn force_return(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (frame, values) = (cx.session.frame()?.handle, args.rest().unwrap_or("").to_owned());
    go(cx, Motion::Edit(FrameEdit::Return { frame, values }), 1)
}

fn restart_frame(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let frame = cx.session.frame()?.handle;
    go(cx, Motion::Edit(FrameEdit::Restart(frame)), 1)
}

fn jump(cx: &mut Context, mut args: Args) -> Result<Report> {
    let location = cx.location(args.rest()?)?;
    go(cx, Motion::Edit(FrameEdit::Jump(location)), 1)
}
