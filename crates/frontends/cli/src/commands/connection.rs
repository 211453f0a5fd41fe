//! Commands for a shared executive: connecting, attaching and the clock.

use hsx_debuggee::together::leader_of;
use hsxdbg::{ErrorCode, Result, v1};

use super::{Command, Needs, tasks};
use crate::args::{Args, invalid};
use crate::context::Context;
use crate::report::{Report, Tone};
use crate::shell::running::clock_request;
use crate::views::{self, on_off, tasks_named};

pub const COMMANDS: &[Command] = &[
    Command::new(&["connect", "open"], "[--host HOST] [--port PORT]", connect)
        .help("Open a session with an executive, in place of any other. Other commands connect by themselves.")
        .needing(Needs::Nothing)
        .taking_over(),
    Command::new(&["disconnect"], "", |cx, args| args.finish().map(|()| disconnect(cx))).help("Detach from every task, and close the session.").needing(Needs::Nothing)
        .taking_over(),
    Command::new(&["status"], "", status).help("Show the connection, and the current task.").needing(Needs::Nothing),
    Command::new(&["attach"], "[PID|NAME]", attach)
        .help("Lock and pause a task, and make it the current one. Attached tasks run and stop together, and all others run on.")
        .needing(Needs::Engine)
        .taking_over(),
    Command::new(&["detach"], "[PID|all]", detach)
        .help("Take this session's breakpoints off a task and free it. It runs on, unless it was paused when it was attached.")
        .needing(Needs::Engine)
        .taking_over(),
    Command::new(&["session"], "[info|list]", session).help("Show this session, or all.").needing(Needs::Engine),
    Command::new(&["observer"], "[on|off|status]", observer)
        .help("Only read: attach without a lock or a pause, beside the task's owner. A change opens a new session.")
        .needing(Needs::Nothing)
        .taking_over(),
    Command::new(&["wait"], "", wait).help("Show output until somebody else's run of an attached task stops, or until Ctrl+C. A stop since the last command counts.").needing(Needs::Events).repeating()
        .taking_over(),
    Command::new(&["clock"], "[start|stop|rate HZ]", clock).help("Show, start, stop or slow the executive's clock.").needing(Needs::Engine),
];

fn connect(cx: &mut Context, args: Args) -> Result<Report> {
    let mut words = args.words()?;
    let (host, port) = (words.option(&["--host"])?, words.number_option(&["--port"], "a port")?);
    // The existing debugger's flag for a stream that it could do without. This one cannot.
    words.flag(&["--no-events"]);
    let options = words.end(cx.session.connection()?.clone().at(host.as_deref(), port))?;
    cx.connect(options)?;
    status(cx, Args::new("", "", ""))
}

fn disconnect(cx: &mut Context) -> Report {
    cx.session.hang_up();
    (cx.client, cx.session.has_disconnected) = (cx.session.client.clone(), true);
    Report::default().with("status", "disconnected").line("Not connected.")
}

fn status(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let Ok(address) = cx.session.connection().map(hsxdbg::Options::address) else {
        return tasks::attach(cx, args);
    };
    if !cx.session.has_disconnected {
        cx.connect_if_need_be()?;
    }
    let Ok(remote) = cx.client.remote().cloned() else {
        return Ok(Report::default()
            .with("status", "disconnected")
            .with("address", &address)
            .line(format!("Not connected to {address}.")));
    };
    let session = remote.request(v1::CurrentSession {})?.session;
    let (own, missing) =
        (remote.session(), if cx.session.is_host { Vec::new() } else { remote.missing() });
    let role = if own.observer { " as an observer" } else { "" };
    let attached = if own.attached.is_empty() {
        "No task is attached.".into()
    } else {
        format!("Attached to {}.", tasks_named(&own.attached))
    };
    let report = Report::default()
        .with("status", "connected")
        .with("address", &address)
        .with("session", session)
        .with("observer", own.observer);
    let report = report
        .with("attached", own.attached)
        .with("current_pid", cx.pid().ok())
        .with("missing", &missing);
    let lacks =
        missing.into_iter().map(|what| (Tone::Aside, format!("This executive lacks {what}.")));
    Ok(report.line(format!("Connected to {address}{role}. {attached}")).lines(lacks))
}

fn attach(cx: &mut Context, args: Args) -> Result<Report> {
    match cx.client.remote() {
        // The existing debugger's form, which marks the whole executive.
        Ok(remote) if args.is_empty() && cx.pid().is_err() && !cx.session.is_host => {
            let info = remote.request(v1::Attach {})?.info;
            Ok(Report::default()
                .with("result", "attached")
                .with("info", info)
                .line("Attached to the executive; 'attach PID' takes a task."))
        }
        _ => tasks::attach(cx, args),
    }
}

fn detach(cx: &mut Context, mut args: Args) -> Result<Report> {
    let remote = cx.client.remote()?.clone();
    if args.is_empty() && cx.pid().is_err() && !cx.session.is_host {
        // The existing debugger's form, which stops the clock too.
        remote.request(v1::Detach {})?;
        return Ok(Report::default()
            .with("result", "detached")
            .line("Detached from the executive; its clock is stopped."));
    }
    let pid = if args.eat("all") {
        None
    } else {
        Some(leader_of(&cx.client, args.optional_number("a pid")?.map_or_else(|| cx.pid(), Ok)?))
    };
    args.finish()?;
    let left = pid.map_or(remote.session().attached, |pid| vec![pid]);
    cx.session.stop_tracing(pid);
    remote.detach(pid)?;
    cx.session.check_current();
    Ok(Report::default().with("result", "detached").with("pids", &left).line(match left[..] {
        [] => "No task is attached.".to_owned(),
        _ => format!("Detached from {}.", tasks_named(&left)),
    }))
}

fn session(cx: &mut Context, args: Args) -> Result<Report> {
    let (mut words, remote) = (args.words()?, cx.client.remote()?);
    let is_all = words.choice(&["info", "list"]) == Some("list");
    let (report, sessions) = if words.end(is_all)? {
        let sessions = remote.request(v1::ListSessions {})?.sessions;
        (Report::default().with("sessions", &sessions), sessions)
    } else {
        let session = remote.request(v1::CurrentSession {})?.session;
        (Report::default().with("session", &session), vec![session])
    };
    Ok(report.and(views::tasks::sessions(&sessions, &remote.session().id)))
}

fn observer(cx: &mut Context, args: Args) -> Result<Report> {
    let mut words = args.words()?;
    let wanted = words.choice(&["status"]).map_or_else(|| words.switch(), |_| None);
    let options = words.end(cx.session.connection()?.clone())?;
    if let Some(is_observer) = wanted.filter(|&wanted| wanted != options.is_observer()) {
        let (attached, current) = (
            cx.client.remote().map(|remote| remote.session().attached).unwrap_or_default(),
            cx.pid().ok(),
        );
        let mut reopen = |is_observer| {
            cx.connect(options.clone().observer(is_observer))?;
            // The current one goes last, and so stays current.
            let mut pids = attached.iter().filter(|&&pid| Some(pid) != current).chain(&current);
            pids.try_for_each(|&pid| cx.attach(pid))
        };
        match reopen(is_observer) {
            Err(error) if error.code == ErrorCode::Locked => {
                reopen(true)?;
                return Err(error.code.because(format!("{error}; observer mode stays on")));
            }
            outcome => outcome?,
        }
    }
    let is_observer = cx.session.connection()?.is_observer();
    Ok(Report::default()
        .with("observer", is_observer)
        .line(format!("Observer mode is {}.", on_off(is_observer))))
}

fn wait(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    if cx.session.pid().is_err() {
        return Err(invalid("no task is attached, so there is none to wait for"));
    }
    match cx.wait_for_anothers_stop()? {
        Some(stop) => {
            cx.session.select(Some(stop.pid), 0);
            cx.describe_stop(stop, false)
        }
        None if cx.client.remote()?.session().attached.is_empty() => {
            Ok(Report::default().with("reason", "terminated").line("No task is attached."))
        }
        None => Ok(Report::default().with("reason", "interrupted").line("No longer waiting.")),
    }
}

fn clock(cx: &mut Context, args: Args) -> Result<Report> {
    let (mut reply, error) = cx.client.remote()?.request_json(clock_request(args.words()?)?)?;
    error.map_or(Ok(()), Err)?;
    let clock = serde_json::from_value(reply["clock"].take())
        .map_err(|why| ErrorCode::Refused.because(why))?;
    Ok(Report::default().with("clock", &clock).and(views::tasks::clock(&clock)))
}
