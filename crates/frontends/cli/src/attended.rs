//! What a front end with a screen of its own needs of a session, beside its commands.
//!
//! What it takes from a program, such as a file's name, comes here as data and never as part of a line.

use std::time::Duration;

use hsxdbg::{
    BreakpointSpec, Client, Event, EventKind, FrameEdit, Location, Motion, Result, Stop, StopReason,
};

use crate::commands::{self, Needs};
use crate::describe::breakpoint::{describe, is_at};
use crate::report::Report;
use crate::session::{Console, Session, split_command};
use crate::waiting::MAX_PENDING_EVENTS;

/// Somebody who can give commands and input while the program runs.
pub trait Attendant {
    /// Called between events while a command waits for a stop. It may run any command that does not
    /// [take over](Session::takes_over). If `is_quiet`, it blocks until something may have happened.
    /// An error ends the command that waits.
    fn attend(&mut self, session: &mut Session, is_quiet: bool) -> Result<()>;
}

impl Session {
    /// With a number that changes whenever it is replaced.
    pub fn client(&self) -> (&Client, u64) {
        (&self.client, self.client_changes)
    }

    /// Each has read its programs anew.
    pub fn restarts(&self) -> u64 {
        self.restarts
    }

    /// Of its executive or host, unless it has launched its programs.
    pub fn address(&self) -> Option<String> {
        self.connection.as_ref().map(hsxdbg::Options::address)
    }

    /// Whether the program has to be paused before this line can run.
    pub fn takes_over(&self, line: &str) -> bool {
        self.find(split_command(&self.expand_alias(line)).0).is_ok_and(|command| command.takes_over)
    }

    pub fn needs_engine(&self, line: &str) -> bool {
        self.find(split_command(&self.expand_alias(line)).0)
            .is_ok_and(|command| command.needs != Needs::Nothing)
    }

    /// Between commands: passes on the events that have come. If one is a stop that no command has
    /// waited for, its task becomes the current one, and the report describes it.
    pub fn follow(&mut self, console: &mut dyn Console) -> Result<Option<Report>> {
        let (current, mut cx) = (self.pid().ok(), self.context(console));
        let mut standing: Option<Stop> = None;
        for _ in 0..MAX_PENDING_EVENTS {
            let Some(event) = cx.next_event(Duration::ZERO)? else { break };
            match event {
                Event { kind: EventKind::Stopped(stop), pid, .. } => match stop.reason {
                    // The owner's other tasks are paused because of the stop that matters.
                    StopReason::Pause if standing.is_some() || pid != current => {}
                    StopReason::Terminated => {}
                    _ => standing = Some(stop),
                },
                Event { kind: EventKind::Resumed, pid, .. } => {
                    standing.take_if(|stop| Some(stop.pid) == pid);
                }
                event => _ = cx.console.event(event),
            }
        }
        cx.session.check_current();
        let Some(stop) = standing.filter(|_| cx.pid().is_ok()) else { return Ok(None) };
        let own =
            cx.client.remote().map(|remote| remote.session()).ok().filter(|own| !own.observer);
        own.iter().flat_map(|own| &own.attached).for_each(|&pid| _ = cx.client.pause(pid));
        cx.session.select(Some(stop.pid), 0);
        cx.describe_stop(stop, false).map(Some)
    }

    /// Deletes the breakpoints at a location, or else sets one.
    pub fn toggle_breakpoint(&mut self, location: Location) -> Result<Report> {
        let (pid, client) = (self.pid()?, &self.client);
        let starts = client.locate(pid, location.clone()).unwrap_or_default();
        let mut there = client.breakpoints()?;
        there.retain(|it| {
            it.spec.pid.is_none_or(|only| only == pid) && is_at(it, &location, &starts)
        });
        if !there.is_empty() {
            return commands::remove_breakpoints(client, &there);
        }
        // An address means nothing in another task's program.
        let pid = matches!(location, Location::Address(_)).then_some(pid);
        let mut spec = BreakpointSpec::at(location);
        spec.pid = pid;
        Ok(describe(&client.add_breakpoint(spec, None)?))
    }

    /// Runs until a location is reached, in whichever frame.
    pub fn run_to(&mut self, location: Location, console: &mut dyn Console) -> Result<Report> {
        let (pid, mut cx) = (self.pid()?, self.context(console));
        let outermost = cx.client.backtrace(pid, hsxdbg::Page::first(0))?.total.saturating_sub(1);
        let frame = cx.client.frame(pid, outermost)?.handle;
        let report = commands::go(&mut cx, Motion::Until { frame, location, in_callees: true }, 1)?;
        cx.pass_on_pending_events().map(|()| report)
    }

    /// Like the command `jump`.
    pub fn jump_to(&mut self, location: Location, console: &mut dyn Console) -> Result<Report> {
        let mut cx = self.context(console);
        let report = commands::go(&mut cx, Motion::Edit(FrameEdit::Jump(location)), 1)?;
        cx.pass_on_pending_events().map(|()| report)
    }

    /// Like `continue` in an executive, but the other attached tasks stay paused.
    pub fn continue_current(&mut self, console: &mut dyn Console) -> Result<Report> {
        let (pid, interrupt) = (self.pid()?, self.interrupt.clone());
        let mut cx = self.context(console);
        let (_waiting, running) =
            interrupt.start(|| cx.client.resume(pid, Motion::Continue).map(|()| vec![pid]))?;
        let stop = cx.wait_for_stop(&running, true)?;
        let report = cx.describe_stop(stop, false)?;
        cx.pass_on_pending_events().map(|()| report)
    }

    /// The file and line of whatever `list` takes.
    pub fn line_of(&mut self, text: &str, console: &mut dyn Console) -> Result<(String, u32)> {
        commands::file_and_line(&self.context(console), text)
    }

    /// The address of whatever `disasm` takes.
    pub fn code_address_of(&mut self, text: &str, console: &mut dyn Console) -> Result<u32> {
        let cx = self.context(console);
        let location = crate::args::number(text, "an address")
            .map(Location::Address)
            .or_else(|_| cx.location(text))?;
        if let Location::Address(address) = location {
            return Ok(address);
        }
        let start =
            cx.client.locate(cx.pid()?, location)?.into_iter().find_map(|place| place.address);
        start.ok_or_else(|| crate::args::invalid(format!("{text} has no address")))
    }

    /// The address of whatever `mem` takes.
    pub fn data_address_of(&mut self, text: &str, console: &mut dyn Console) -> Result<u32> {
        self.context(console).address(text)
    }
}
