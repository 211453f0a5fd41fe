//! The executive's events, log and sessions, and its end.

use std::time::Duration;

use hsxdbg::{ErrorCode, EventType, Filter, Result, v1};

use super::mailboxes::FOLLOW;
use super::{Call, Command, Words};
use crate::report::{Report, Tone, json};
use crate::views::{self, counted, sharing as view};

const DEFAULT_EVENTS: usize = 20;

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["events"], &["[COUNT] [-p PID] [--follow]"], events).help("Show the newest events. With --follow it shows each new one until Ctrl+C."),
    Command::new(&["dmesg"], &["[LIMIT] [session ID|NUMBER]"], log).help("Show the executive's log."),
    Command::new(&["dmesg.clear"], &[""], |call, words| {
        let cleared = call.ask(words.end(v1::ClearLog {})?)?.cleared.unwrap_or(0);
        Ok(Report::default().line(format!("Cleared {}.", counted(cleared as u64, "line"))))
    })
    .help("Empty the log."),
    Command::new(&["session"], &["[list]", "close ID|NUMBER"], session).help("Show this session or all, or end one to free its locks."),
    Command::new(&["restart"], &["[vm|exec|shell|all]"], restart).help("Kill every task (vm), reset sessions, breakpoints and the clock (exec), or connect again (shell). Without a word it does all."),
    Command::new(&["shutdown"], &[""], |call, words| {
        call.ask(words.end(v1::Shutdown {})?)?;
        call.shell.hang_up();
        Ok(Report::default().line("The executive is shutting down."))
    })
    .help("End the executive."),
    Command::new(&["ping"], &[""], |call, words| Ok(Report::default().line(call.ask(words.end(v1::Ping {})?)?.reply))).help("See whether the executive answers."),
];

/// The debuggers' own events say the same in other words, switches are only made on request, and
/// each one-shot command closes a session.
fn shown_types() -> impl Iterator<Item = EventType> {
    const LEFT_OUT: [EventType; 2] = [EventType::Scheduler, EventType::SessionClosed];
    EventType::ALL.iter().copied().filter(|kind| !kind.is_debug() && !LEFT_OUT.contains(kind))
}

fn events(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, follows) = (words.pid_option()?, words.flag(FOLLOW));
    let count = words.optional_number("a count")?.unwrap_or(DEFAULT_EVENTS);
    if words.end(follows)? {
        return follow_events(call, pid);
    }
    let categories = Some(shown_types().map(|kind| kind.name().into()).collect());
    let filters =
        Some(v1::Filters { pid: pid.map(|pid| vec![pid]), categories, ..Default::default() });
    let recent = call
        .look_up(v1::Poll { filters, newest: Some(count), ..Default::default() })
        .map_err(|error| match error.code {
            ErrorCode::UnknownCommand => ErrorCode::Unsupported.because(
                "this executive cannot list past events; 'events --follow' shows new ones",
            ),
            _ => error,
        })?;
    let events = recent.events;
    Ok(Report::default()
        .with("events", &events)
        .lines(events.iter().map(view::event))
        .or_line("No events."))
}

fn follow_events(call: &mut Call, pid: Option<hsxdbg::Pid>) -> Result<Report> {
    let filter = Filter::new(shown_types());
    let events =
        call.shell.client()?.subscribe(pid.map_or(filter.clone(), |pid| filter.pids([pid])))?;
    call.follow("Following events", |call| {
        let Some(event) = events.next_event(Duration::MAX)? else { return Ok(true) };
        let shown = if call.as_json {
            call.console.json_line(&json(&event))
        } else {
            call.console.show(vec![view::event(&event)])
        };
        Ok(shown.is_continue())
    })
}

impl Call<'_> {
    /// Does `more` until it says no, or until Ctrl+C.
    pub(super) fn follow(
        &mut self,
        what: &str,
        mut more: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<Report> {
        let interrupt = self.shell.interrupt.clone();
        let following = interrupt.hang_up_if_raised();
        if !self.as_json && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            let _ = self.console.show(vec![(Tone::Aside, format!("{what}; Ctrl+C stops."))]);
        }
        let outcome = std::iter::repeat_with(|| more(self))
            .find(|outcome| *outcome != Ok(true) || interrupt.is_raised());
        drop(following);
        // Its subscription would go on costing the executive.
        self.shell.hang_up();
        outcome.filter(|_| !interrupt.is_raised()).transpose().map(|_| Report::silent())
    }

    fn session_named(&mut self, word: &str) -> Result<Option<String>> {
        let sessions = self.look_up(v1::ListSessions {})?.sessions.into_iter().enumerate();
        let mut meant = sessions.filter(|(index, it)| {
            it.id == word || views::tasks::session_number(*index, it).to_string() == word
        });
        Ok(meant.next().map(|(_, session)| session.id))
    }
}

fn log(call: &mut Call, mut words: Words) -> Result<Report> {
    let (session, limit) =
        (words.option(&["session", "--session"])?, words.optional_number("a limit")?);
    // The log also knows sessions that have ended.
    let filter_session = words
        .end(session)?
        .map(|word| call.session_named(&word).map(|id| id.unwrap_or(word)))
        .transpose()?;
    Ok(view::log(&call.ask(v1::ReadLog { limit, filter_session })?.logs))
}

fn session(call: &mut Call, mut words: Words) -> Result<Report> {
    let op = words.choice(&["info|current", "list|ls", "close|terminate|kill"]);
    let closed = (op == Some("close")).then(|| words.word()).transpose()?;
    let sessions = match words.end(op)?.zip(closed) {
        Some((_, word)) => {
            let target = call.session_named(&word)?.ok_or_else(|| {
                ErrorCode::NotFound.because(format!("there is no session {word}"))
            })?;
            return call
                .ask(v1::TerminateSession { target })
                .map(|_| Report::default().line(format!("Closed session {word}.")));
        }
        None if op == Some("list") => call.ask(v1::ListSessions {})?.sessions,
        None => vec![call.ask(v1::CurrentSession {})?.session],
    };
    Ok(views::tasks::sessions(&sessions, &call.remote()?.session().id))
}

fn restart(call: &mut Call, mut words: Words) -> Result<Report> {
    let named: Vec<&str> =
        std::iter::from_fn(|| words.choice(&["vm", "exec", "shell", "all"])).collect();
    let is_named = |part: &&str| named.is_empty() || named.contains(part) || named.contains(&"all");
    let targets: Vec<String> =
        words.end(["vm", "exec"])?.into_iter().filter(is_named).map(String::from).collect();
    let report = Report::default().line(format!(
        "Restarted {}.",
        views::listed(["vm", "exec", "shell"].into_iter().filter(is_named))
    ));
    if !targets.is_empty() {
        call.ask(v1::Restart { targets: Some(targets) })?;
    }
    call.shell.hang_up();
    Ok(report)
}
