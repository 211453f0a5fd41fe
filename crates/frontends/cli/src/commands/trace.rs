//! The command for a task's record of its last instructions.

use hsx_debuggee::code::instructions_at;
use hsxdbg::{Pid, Result};

use super::{Command, Completes};
use crate::args::{Args, invalid};
use crate::context::Context;
use crate::paths;
use crate::report::Report;
use crate::shell::traces::write_trace;
use crate::views::{self, on_off};

const USUAL_RECORDS: usize = 20;

pub const COMMANDS: &[Command] = &[Command::new(&["trace"], "[on|off|COUNT|export FILE]", trace)
    .help(
        "Show the task's last instructions, with what each changed, or write them to a file as JSON. \
         They are recorded only while the trace is on, which slows the task.",
    )
    .completing(Completes::Paths)];

fn trace(cx: &mut Context, mut args: Args) -> Result<Report> {
    let pid = cx.pid()?;
    if args.eat("on") {
        return args.finish().and_then(|()| switch(cx, pid, true));
    } else if args.eat("off") {
        return args.finish().and_then(|()| switch(cx, pid, false));
    } else if args.eat("export") {
        let mut trace = cx.client.trace_records(pid, None)?;
        trace.enabled = None;
        return write_trace(&trace, paths::typed(args.rest()?));
    }
    let trace = cx.client.trace_records(pid, Some(args.final_count(USUAL_RECORDS)?))?;
    if trace.records.is_empty() && trace.enabled == Some(false) {
        return Err(invalid("nothing has been traced; 'trace on' starts that"));
    }
    let code = instructions_at(&cx.client, pid, trace.records.iter().map(|record| record.pc));
    let text = |pc| code.get(&pc).map(|instruction| instruction.text.clone());
    Ok(Report::of(&trace).and(views::inspection::trace(&trace, |record| text(record.pc))))
}

fn switch(cx: &mut Context, pid: Pid, is_on: bool) -> Result<Report> {
    let was_on = cx.client.trace_records(pid, Some(1))?.enabled == Some(true);
    let state = cx.client.set_trace(pid, Some(is_on))?;
    let is_attached =
        cx.client.remote().is_ok_and(|remote| remote.session().attached.contains(&pid));
    cx.session.traced.extend((is_on && !was_on && is_attached).then_some(pid));
    Ok(Report::of(state).line(format!("Task {pid}'s trace is {}.", on_off(is_on))))
}
