//! Many nodes' logs and events, as one stream.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use futures_util::StreamExt;
use hsx_cli::{Console, Report, Tone};
use hsx_routes::subjects;
use hsxdbg::{Client, ErrorCode, Event, EventKind, EventType, Filter, Result};
use serde_json::{Value, json};

use super::Fleet;
use crate::contact::PATIENCE;
use crate::messages::{Line, Request};
use crate::{log_files, refused, views};

const QUEUED: usize = 4096;
const BETWEEN_ROLL_CALLS: Duration = Duration::from_secs(2);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(500);

const USUAL_EVENTS: [EventType; 6] = {
    use EventType::*;
    [TaskState, Stdout, Stderr, DebugBreak, VmError, Clock]
};

pub struct Wishes {
    pub follows: bool,
    /// The sources, and how many of their earlier lines.
    pub logs: Option<(Vec<String>, usize)>,
    /// None stands for the usual.
    pub events: Option<Vec<EventType>>,
}

enum News {
    Line(Line),
    Event(Event),
    Remark(String),
}

type Feed = SyncSender<Result<(String, News)>>;

impl News {
    fn to_json(&self, node: &str) -> Value {
        match self {
            Self::Line(line) => json!({"node": node, "log": line}),
            Self::Event(event) => json!({"node": node, "event": event}),
            Self::Remark(text) => json!({"node": node, "remark": text}),
        }
    }

    fn to_line(&self, node: &str, width: usize) -> (Tone, String) {
        let (tone, time, source, text) = match self {
            Self::Line(line) => {
                (views::tone_of(line), line.time.clone(), &*line.source, line.text.clone())
            }
            Self::Remark(text) => (Tone::Aside, log_files::now(), "", text.clone()),
            Self::Event(event) => {
                let task = event.pid.map(|pid| format!("task {pid} ")).unwrap_or_default();
                let text = format!(
                    "{task}{} {}",
                    event.kind.event_type().name(),
                    hsx_cli::event_data(event)
                );
                (Tone::Plain, hsx_cli::timestamp(event.ts), "event", text)
            }
        };
        (tone, format!("{time} {node:<width$} {source:<7} {text}"))
    }
}

impl Fleet {
    pub(super) fn show(
        &self,
        Wishes { follows, logs, events }: Wishes,
        console: &mut dyn Console,
    ) -> Result<Report> {
        let (feed, news) = mpsc::sync_channel(QUEUED);
        // Before the earlier lines are asked for, so that none falls between.
        if let Some((sources, _)) = logs.clone().filter(|_| follows) {
            self.follow_logs(sources, feed.clone())?;
        }
        let nodes = match self.nodes() {
            Err(why) if follows && why.code == ErrorCode::Refused => Vec::new(),
            nodes => nodes?,
        };
        let mut width = nodes.iter().map(String::len).max().unwrap_or(0);
        let asked = nodes.len();
        let earlier = logs
            .map(|(sources, lines)| self.earlier_lines(nodes, sources, lines))
            .unwrap_or_default();
        if !follows {
            let report = Report::default()
                .with("lines", Vec::from_iter(earlier.iter().map(|(node, it)| it.to_json(node))));
            let report = report.lines(earlier.iter().map(|(node, it)| it.to_line(node, width)));
            let failures = earlier.iter().filter(|(_, it)| matches!(it, News::Remark(_))).count();
            return match failures {
                0 => Ok(report.or_line("Nothing is logged.")),
                _ => self.fail(console, report, ErrorCode::Refused, failures, asked),
            };
        }
        events.into_iter().for_each(|types| self.follow_events(types, feed.clone()));

        let key = |node: &str, it: &News| match it {
            News::Line(line) => Some((node.to_owned(), Line { is_alert: false, ..line.clone() })),
            _ => None,
        };
        let mut shown =
            HashSet::<_>::from_iter(earlier.iter().filter_map(|(node, it)| key(node, it)));
        let later = news.iter().filter(|item| !matches!(item, Ok((node, it)) if key(node, it).is_some_and(|key| shown.remove(&key))));
        for item in earlier.into_iter().map(Ok).chain(later) {
            let (node, it) = item?;
            width = width.max(node.len());
            let flow = if self.as_json {
                console.json_line(&it.to_json(&node))
            } else {
                console.show(vec![it.to_line(&node, width)])
            };
            if flow == ControlFlow::Break(()) {
                break;
            }
        }
        Ok(Report::silent())
    }

    fn earlier_lines(
        &self,
        nodes: Vec<String>,
        sources: Vec<String>,
        count: usize,
    ) -> Vec<(String, News)> {
        let (request, mut lines, mut troubles) =
            (Request::Logs { sources, lines: count }, Vec::new(), Vec::new());
        let nodes = if count == 0 { Vec::new() } else { nodes };
        for (node, outcome) in self
            .gather(nodes, |node| self.ask::<Vec<Line>>(node, subjects::LOGS, &request, PATIENCE))
        {
            match outcome {
                Ok(told) => lines.extend(told.into_iter().map(|line| (node.clone(), line))),
                Err(why) => troubles.push((node, News::Remark(why.message))),
            }
        }
        lines.sort_by(|one, other| one.1.time.cmp(&other.1.time));
        let newest = lines.split_off(lines.len().saturating_sub(count));
        newest.into_iter().map(|(node, line)| (node, News::Line(line))).chain(troubles).collect()
    }

    fn follow_logs(&self, sources: Vec<String>, feed: Feed) -> Result<()> {
        let names = if self.named.is_empty() { vec!["*".into()] } else { self.named.clone() };
        for subject in names.iter().map(|name| subjects::log_of(name)) {
            let (client, sources, feed) = (self.bus.client.clone(), sources.clone(), feed.clone());
            let (refusal, to_refuse) = (self.bus.refusal_of(&subject), feed.clone());
            hsx_routes::spawn(async move { drop(to_refuse.try_send(Err(refusal.await))) });
            let mut messages = hsx_routes::block_on(async move { client.subscribe(subject).await })
                .map_err(refused)?;
            hsx_routes::spawn(async move {
                let mut missed = 0;
                while let Some(message) = messages.next().await {
                    let node = message.subject.rsplit('.').next().unwrap_or_default();
                    let line = serde_json::from_slice::<Line>(&message.payload).ok();
                    let Some(line) = line.filter(|line| line.is_among(&sources)) else { continue };
                    // This thread serves the broker too, and must not wait for the terminal.
                    let offer = |news| feed.try_send(Ok((node.into(), news))).is_ok();
                    if missed > 0
                        && offer(News::Remark(format!(
                            "{missed} lines came too fast, and are left out"
                        )))
                    {
                        missed = 0;
                    }
                    missed += u64::from(!offer(News::Line(line)));
                }
            });
        }
        Ok(())
    }

    /// Of the nodes that there are, and of those that come later.
    fn follow_events(&self, types: Vec<EventType>, feed: Feed) {
        let (fleet, mut followed) = (self.clone(), BTreeSet::new());
        std::thread::spawn(move || {
            loop {
                for node in fleet
                    .nodes()
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|node| followed.insert(node.clone()))
                {
                    let (fleet, types, feed) = (fleet.clone(), types.clone(), feed.clone());
                    std::thread::spawn(move || fleet.keep_following(&node, &types, &feed));
                }
                std::thread::sleep(BETWEEN_ROLL_CALLS);
            }
        });
    }

    fn keep_following(&self, node: &str, types: &[EventType], feed: &Feed) {
        let tell = |news| feed.send(Ok((node.into(), news))).map_err(refused);
        let mut was_lost = false;
        loop {
            let mut follow = || -> Result<()> {
                let client = Client::connect(self.executive_of(node).observer(true).events(false))?;
                let wanted = if types.is_empty() { &USUAL_EVENTS } else { types };
                let events = client.subscribe(Filter::new(wanted.iter().copied()))?;
                was_lost = false;
                tell(News::Remark("following its events".into()))?;
                loop {
                    let Some(event) = events.next_event(Duration::MAX)? else { continue };
                    match &event.kind {
                        EventKind::TaskState(_) if types.is_empty() && !event.kind.is_vital() => {}
                        EventKind::Delivery(warning) => {
                            tell(News::Remark(hsx_cli::describe_delivery(warning).into()))?
                        }
                        _ => tell(News::Event(event))?,
                    }
                }
            };
            match follow() {
                Err(why) if why.code == ErrorCode::Unauthorized => {
                    return drop(feed.send(Err(why)));
                }
                Err(why) if !std::mem::replace(&mut was_lost, true) => {
                    drop(tell(News::Remark(format!("{why}; trying again"))))
                }
                _ => {}
            }
            std::thread::sleep(BETWEEN_ATTEMPTS);
        }
    }
}
