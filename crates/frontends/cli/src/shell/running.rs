//! The clock, steps and scheduling.

use hsxdbg::v1::{self, Command as _};
use hsxdbg::{Pid, Result};
use serde_json::{Map, Value};

use super::{Call, Command, Words};
use crate::args::real;
use crate::report::Report;
use crate::views::{self, on_off};

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["clock"], &["[status|start|stop]", "rate HZ", "step [COUNT] [-p PID]"], clock)
        .help("Show, start or stop the clock, or limit its ticks a second. A rate of 0 is full speed."),
    Command::new(&["step"], &["[COUNT] [-p PID] [--source]"], step)
        .help("Run instructions of one task, paused or not, or of all. With --source, those that the compiler added do not count."),
    Command::new(&["debugstate", "stepmode"], &["PID on|off"], debug_state).help("Pause a task and let its steps pass breakpoints, or end that."),
    Command::new(&["sched"], &["PID [priority N] [quantum N]", "stats [LIMIT]"], schedule)
        .help("Change a task's share of the turns, or show the scheduler's counters. A lower priority number gets more turns."),
    Command::new(&["attach"], &[""], |call, words| call.ask(words.end(v1::Attach {})?).map(|_| Report::default().line("Attached.")))
        .help("Mark the executive as attached."),
    Command::new(&["detach"], &[""], |call, words| call.ask(words.end(v1::Detach {})?).map(|_| Report::default().line("Detached; the clock is stopped.")))
        .help("Mark it as detached, and stop the clock."),
    Command::new(&["start_auto"], &[""], |call, words| Ok(views::tasks::clock(&call.ask(words.end(v1::StartClock {})?)?.clock))).help("Start the clock."),
    Command::new(&["stop_auto"], &[""], |call, words| Ok(views::tasks::clock(&call.ask(words.end(v1::StopClock {})?)?.clock))).help("Stop the clock."),
];

/// The request for `clock`'s arguments, other than `step`.
pub(crate) fn clock_request(mut words: Words) -> Result<Map<String, Value>> {
    let request = match words.choice(&["status", "start|run", "stop|halt", "rate"]) {
        Some("start") => v1::StartClock {}.to_json(),
        Some("stop") => v1::StopClock {}.to_json(),
        Some("rate") => v1::SetClockRate { rate: real(&words.word()?, "a rate")? }.to_json(),
        _ => v1::ClockStatus {}.to_json(),
    };
    words.end(request)
}

fn clock(call: &mut Call, mut words: Words) -> Result<Report> {
    if words.choice(&["step"]).is_some() {
        return step(call, words);
    }
    Ok(views::tasks::clock(&call.ask_raw::<v1::ClockReply>(clock_request(words)?)?.clock))
}

fn step(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, source_only) =
        (words.pid_option()?, words.flag(&["--source", "--source-only"]).then_some(true));
    let steps = words
        .number_option(&["--steps"], "a count")?
        .map_or_else(|| words.optional_number("a count"), |steps| Ok(Some(steps)))?;
    let request = words.end(v1::Step { pid, steps, source_only })?;
    call.remote()?;
    let interrupt = call.shell.interrupt.clone();
    let _stepping = interrupt.hang_up_if_raised();
    Ok(views::tasks::step(&call.ask(request)?.result))
}

fn debug_state(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, mode) = (words.pid()?, words.switch().ok_or_else(|| words.misused())?);
    call.ask(words.end(v1::SetDebugState { pid, mode })?)?;
    Ok(Report::default().line(format!("Task {pid}'s debug state is {}.", on_off(mode))))
}

fn schedule(call: &mut Call, mut words: Words) -> Result<Report> {
    if words.len() == 0 || words.choice(&["stats"]).is_some() {
        let limit = words.optional_number("a limit")?;
        return Ok(views::tasks::scheduler(
            &call.ask(words.end(v1::SchedulerStats { limit })?)?.scheduler,
        ));
    }
    let priority = words
        .number_option::<u8>(&["priority", "--priority"], "a priority from 0 to 255")?
        .map(i64::from);
    let (quantum, pid): (_, Pid) =
        (words.number_option(&["quantum", "--quantum"], "a number of instructions")?, words.pid()?);
    Ok(views::tasks::tasks(
        &[call.ask(words.end(v1::Schedule { pid, priority, quantum })?)?.task],
        None,
    ))
}
