//! Mailboxes, and tasks' standard streams.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use hsxdbg::wire::feature;
use hsxdbg::{Bytes, ErrorCode, Event, EventKind, EventType, Filter, Pid, Result, v1};

use super::{Call, Command, Words};
use crate::args::invalid;
use crate::report::{Report, Tone, json};
use crate::views::counted;
use crate::views::sharing::{self as view, NAMESPACES};

pub(super) const FOLLOW: &[&str] = &["--follow", "-f", "--live"];
/// While listening, the mailboxes are emptied at most this long after output, and at most this often.
const LISTEN_PERIOD: Duration = Duration::from_millis(50);
const BETWEEN_TAKES: Duration = Duration::from_millis(1);
const ALL_MESSAGES: Option<usize> = Some(u16::MAX as usize);

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["mbox"], &["[all|app|shared|svc|ns NAME] [pid N|owner N]"], snapshot).help("List mailboxes, by namespace and owner."),
    Command::new(&["list"], &["PID"], |call, mut words| {
        let pid = words.pid()?;
        Ok(view::channels(&call.ask(words.end(v1::ListChannels { pid })?)?.channels.channels))
    })
    .help("List the mailboxes that a task owns."),
    Command::new(&["listen"], &["[PID|all] [LIMIT] [MAX_LEN] [--follow]"], listen)
        .help("Take and show the messages in tasks' stdout mailboxes. At a terminal without a LIMIT, or with --follow, it then shows all that they print, until Ctrl+C."),
    Command::new(&["send"], &["PID [TARGET] TEXT [--line] [--hex]"], send)
        .help("Send a message to a task's standard input, or to a mailbox. A TARGET starts with pid:, svc:, app: or shared:. --line adds a line end, and with --hex the text is hex digits."),
    Command::new(&["stdio", "stdiofanout", "stdio_fanout"], &["[PID|default|all] [in|out|err|both] [off|drop|block]"], stdio)
        .help("Show or set whether standard streams fan out to several readers, and what a full one does."),
];

fn snapshot(call: &mut Call, mut words: Words) -> Result<Report> {
    let (mut namespace, mut owner) = (
        words.option(&["ns", "namespace"])?,
        words.number_option(&["pid", "owner", "--pid", "-p"], "a pid")?,
    );
    while words.len() > 0 {
        match words.choice(&["all|*", "app", "shared", "svc"]) {
            Some("all") => {}
            Some(name) => namespace = Some(name.into()),
            None => owner = Some(words.pid()?),
        }
    }
    let index_of = |name: String| {
        let known = NAMESPACES.iter().position(|known| known.eq_ignore_ascii_case(&name));
        known.ok_or_else(|| {
            invalid(format!("there is no namespace '{name}'; there are {}", NAMESPACES.join(", ")))
        })
    };
    let namespace = namespace.map(index_of).transpose()?;
    let mut snapshot = call.ask(v1::MailboxSnapshot {})?;
    snapshot.descriptors.retain(|it| {
        namespace.is_none_or(|wanted| wanted == usize::from(it.namespace))
            && owner.is_none_or(|pid: Pid| it.owner_pid == Some(pid))
    });
    let (stats, report) =
        (&snapshot.stats, Report::of(&snapshot).and(view::mailboxes(&snapshot.descriptors)));
    let summary = format!(
        "{} of {} mailboxes are in use, with {}.",
        stats.active_descriptors,
        stats.max_descriptors,
        counted(stats.queue_depth as u64, "message")
    );
    Ok(report.lines((stats.max_descriptors > 0).then_some((Tone::Aside, summary))))
}

/// Shows what tasks print. When several are heard, each line starts with its pid.
struct Speaker {
    names_tasks: bool,
    /// The task whose line is open.
    is_mid_line: Option<Pid>,
    has_spoken: bool,
}

impl Speaker {
    /// Tells whether more can be shown.
    fn say(&mut self, call: &mut Call, pid: Pid, text: &str, as_json: serde_json::Value) -> bool {
        self.has_spoken = true;
        if call.as_json {
            return call.console.json_line(&as_json).is_continue();
        }
        let mut shown = String::new();
        for line in text.split_inclusive('\n') {
            if self.names_tasks && self.is_mid_line != Some(pid) {
                shown += &format!("{}[{pid}] ", if self.is_mid_line.is_some() { "\n" } else { "" });
            }
            shown += line;
            self.is_mid_line = (!line.ends_with('\n')).then_some(pid);
        }
        call.console
            .event(Event::new(0, 0.0, Some(pid), EventKind::Stdout { text: shown }))
            .is_continue()
    }

    fn say_all(&mut self, call: &mut Call, heard: &[v1::Heard]) -> bool {
        heard.iter().all(|it| {
            self.say(
                call,
                it.message.src_pid,
                &String::from_utf8_lossy(&it.message.data_hex.0),
                json(it),
            )
        })
    }
}

fn listen(call: &mut Call, mut words: Words) -> Result<Report> {
    let follows = words.flag(FOLLOW);
    let pid =
        if words.choice(&["all|*"]).is_some() { None } else { words.optional_number("a pid")? };
    let (limit, max_len) = (words.optional_number("a limit")?, words.optional_number("a length")?);
    let mut speaker =
        words.end(Speaker { names_tasks: pid.is_none(), is_mid_line: None, has_spoken: false })?;
    if follows || limit.is_none() && !call.as_json && std::io::stdout().is_terminal() {
        return listen_live(call, pid, speaker);
    }
    let heard = call.ask(v1::Listen { pid, limit, max_len })?.messages;
    if !call.as_json {
        speaker.say_all(call, &heard);
    }
    let hint =
        "No message waits in stdout. 'listen --follow' and 'events' also show console output.";
    Ok(Report::default().lines((!speaker.has_spoken).then(|| (Tone::Aside, hint.to_owned()))))
}

fn listen_live(call: &mut Call, pid: Option<Pid>, mut speaker: Speaker) -> Result<Report> {
    let take = v1::Listen { pid, limit: ALL_MESSAGES, max_len: ALL_MESSAGES };
    let session = call.remote()?.session();
    // Events have all that a task prints, and a mailbox only what fits. Version 1 sends none.
    let has_events = session.features.iter().any(|name| name == feature::PACING);
    let may_take = !(has_events && session.observer);
    let filter = Filter::new([EventType::Stdout, EventType::Stderr]);
    let output =
        call.shell.client()?.subscribe(pid.map_or(filter.clone(), |pid| filter.pids([pid])))?;
    // Subscribing comes first so that nothing is lost, and what is taken is not shown again.
    let (mut waiting, mut shown_up_to) = (Vec::new(), 0);
    if may_take {
        waiting = call.ask(take.clone())?.messages;
        shown_up_to = call.last_event;
        call.replies.clear();
    } else if let Some(pid) = pid {
        call.look_up(v1::ListChannels { pid })?;
    }
    let is_news = |event: &Event| has_events && event.seq > shown_up_to;
    let mut taken_at = Instant::now();
    let mut has_heard = false;
    call.follow("Listening", |call| {
        let mut goes_on = speaker.say_all(call, &std::mem::take(&mut waiting));
        if let Some(event) = output.next_event(LISTEN_PERIOD)?.filter(is_news) {
            has_heard = true;
            goes_on &= match (&event.kind, event.pid) {
                (EventKind::Stdout { text } | EventKind::Stderr { text }, Some(pid)) => {
                    speaker.say(call, pid, text, json(&event))
                }
                _ if call.as_json => call.console.json_line(&json(&event)).is_continue(),
                // A gap, whose warning ends any open line.
                _ => {
                    speaker.is_mid_line = None;
                    call.console.event(event).is_continue()
                }
            };
        }
        // A program that prints through its mailbox needs the room.
        if may_take && (has_heard || !has_events) && taken_at.elapsed() >= BETWEEN_TAKES {
            let taken = call.look_up(take.clone())?.messages;
            (taken_at, has_heard) = (Instant::now(), false);
            goes_on &= has_events || speaker.say_all(call, &taken);
        }
        Ok(goes_on)
    })
}

fn send(call: &mut Call, mut words: Words) -> Result<Report> {
    let (is_hex, is_line, pid) = (words.flag(&["--hex"]), words.flag(&["--line"]), words.pid()?);
    // Any name makes a mailbox, so the first word of a sentence must not be taken for one.
    let is_target = |word: &str| {
        word == "stdin"
            || word.starts_with("stdio.")
            || word.split_once(':').is_some_and(|(namespace, _)| NAMESPACES.contains(&namespace))
    };
    let channel = words.leading(is_target).filter(|target| target != "stdin");
    let mut bytes = if is_hex { words.hex_bytes()? } else { words.rest()?.into_bytes() };
    bytes.extend(is_line.then_some(b'\n'));
    let sent =
        call.ask(v1::SendMessage { pid, data: None, data_hex: Some(Bytes(bytes)), channel })?;
    let target = sent.target.unwrap_or_default();
    match sent.mbx_status {
        0 => Ok(Report::default()
            .line(format!("Sent {} to {target}.", counted(sent.length as u64, "byte")))),
        1 => Err(ErrorCode::Refused.because(format!("{target} is full"))),
        status => Err(ErrorCode::Refused
            .because(format!("the send to {target} has failed with status {status}"))),
    }
}

fn stdio(call: &mut Call, mut words: Words) -> Result<Report> {
    const STREAMS: &[&str] = &["in|stdin", "out|stdout", "err|stderr", "both", "all"];
    const MODES: &[&str] = &["off|none|default", "drop|fanout|fanout_drop", "block|fanout_block"];
    let pid =
        words.choice(&["default", "all|*"]).map(String::from).or_else(|| words.next_if_number());
    let (stream, mode) = (words.choice(STREAMS), words.choice(MODES));
    let request =
        v1::StdioFanout { pid, stream: stream.map(String::from), mode: mode.map(String::from) };
    Ok(view::stdio(&call.ask(words.end(request)?)?.config))
}
