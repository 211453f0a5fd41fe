//! `hsx cluster`: the manager's commands, for the nodes at a broker.

mod following;
mod roll_call;
mod roster;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use hsx_cli::{Console, Report, Sequel, Tone};
use hsx_routes::{Bus, subjects};
use hsxdbg::{Broker, ErrorCode, EventType, Options, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::commands::{self, Logs, Look, Stack, Targets};
use crate::contact::PATIENCE;
use crate::messages::{self, Request, Verb};
use crate::status::Component;
use crate::{invalid, refused, views};
use following::Wishes;
use roll_call::Census;

/// So many nodes are asked at a time.
const AT_ONCE: usize = 64;
/// A node's own timeouts may be longer than the usual.
const TIME_FOR_A_CHANGE: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(
    after_help = "It signs in as NATS's own tools do: with NATS_CREDS, NATS_NKEY, NATS_USER and NATS_PASSWORD, \
    or NATS_TOKEN, and for TLS with NATS_CA, NATS_CERT and NATS_KEY.\n\
    To debug a node's task, give any front end the host node:NAME."
)]
pub struct Cluster {
    /// The NATS server [default: NATS_URL, or nats://127.0.0.1:4222]
    #[arg(long, alias = "server", global = true, value_name = "URL")]
    nats: Option<String>,

    /// A .creds file to sign in with [default: NATS_CREDS]
    #[arg(long, global = true, value_name = "FILE")]
    creds: Option<PathBuf>,

    /// A node to act on; may be repeated, or have commas
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    node: Vec<String>,

    /// Act on every node. Commands that only look do so unless nodes are named
    #[arg(long, global = true, conflicts_with = "node")]
    all: bool,

    /// The longest that it waits to hear which nodes there are
    #[arg(long, global = true, value_name = "TIME", default_value = "800ms", value_parser = humantime::parse_duration)]
    wait: Duration,

    /// Print one line of JSON, or one for each event and each line of a log that is followed
    #[arg(long, global = true)]
    pub json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// List the nodes with their health, as it does without a command
    #[command(aliases = ["ls", "nodes"])]
    List,
    /// Show each component's state and health
    Status(Look),
    /// Start components
    Start(Targets),
    /// Stop components. The node stays registered
    Stop(Targets),
    /// Stop components, and start them again
    Restart(Targets),
    /// Send a program with its symbols and sources, and load it
    Load {
        /// An image (.hxe), C or assembly (.mvasm)
        program: PathBuf,
    },
    /// Print a task's backtrace
    Stack(Stack),
    /// Show the newest lines of the nodes' logs, merged
    Logs(Logs),
    /// Follow the executives' events, merged
    Events(Events),
    /// Follow events and logs together
    Follow(Events),
    /// Stop listing nodes that have gone for good
    Forget {
        /// Their names, as `list` shows them
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

#[derive(Args)]
struct Events {
    /// A type of event; may be repeated [default: output, stops, faults, the clock, and tasks that come and go]
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = |name: &str| EventType::named(name).ok_or("there is no such type"))]
    types: Vec<EventType>,
}

/// The broker, and the nodes that are meant.
#[derive(Clone)]
struct Fleet {
    broker: Broker,
    bus: Bus,
    /// None stands for all.
    named: Vec<String>,
    wait: Duration,
    as_json: bool,
}

impl Cluster {
    pub fn perform(self, console: &mut dyn Console) -> Result<Report> {
        let mut broker = Broker::from_environment();
        broker.url = self.nats.unwrap_or(broker.url);
        broker.credentials = self.creds.or(broker.credentials);
        self.node.iter().try_for_each(|name| hsx_routes::check_node_name(name))?;
        let command = self.command.unwrap_or(Command::List);
        match &command {
            Command::Forget { names } => return roster::forget(&broker.url, names),
            Command::Start(_) | Command::Stop(_) | Command::Restart(_) | Command::Load { .. }
                if self.node.is_empty() && !self.all =>
            {
                return Err(invalid("say which nodes: --node NAME, or --all"));
            }
            _ => {}
        }
        let mut named = self.node;
        named.sort();
        named.dedup();
        let wait = self.wait.min(TIME_FOR_A_CHANGE);
        let fleet = Fleet { bus: broker.shared()?, broker, named, wait, as_json: self.json };
        match command {
            Command::List | Command::Forget { .. } => {
                fleet.census().map(|census| census.report(&fleet.bus.url))
            }
            Command::Status(look) => fleet.on_each(console, |node| {
                fleet
                    .ask(node, subjects::STATUS, &Request::Status, PATIENCE)
                    .and_then(|status| look.at(&status))
            }),
            Command::Start(targets) => fleet.change(Verb::Start, &targets, console),
            Command::Stop(targets) => fleet.change(Verb::Stop, &targets, console),
            Command::Restart(targets) => fleet.change(Verb::Restart, &targets, console),
            Command::Load { program } => {
                let program = commands::locate(&program)?;
                fleet.on_each(console, |node| {
                    let reply = commands::load(fleet.executive_of(node), &program)?;
                    let line =
                        format!("loaded {} as task {}", reply.image.app_name, reply.image.pid);
                    Ok(Report::of(reply).line(line))
                })
            }
            Command::Stack(stack) => {
                fleet.on_each(console, |node| stack.show(fleet.executive_of(node).observer(true)))
            }
            Command::Logs(logs) => fleet.show(
                Wishes {
                    follows: logs.follow,
                    logs: Some((logs.sources(), logs.lines)),
                    events: None,
                },
                console,
            ),
            Command::Events(Events { types }) => {
                fleet.show(Wishes { follows: true, logs: None, events: Some(types) }, console)
            }
            Command::Follow(Events { types }) => fleet.show(
                Wishes { follows: true, logs: Some((Vec::new(), 0)), events: Some(types) },
                console,
            ),
        }
    }
}

impl Fleet {
    fn executive_of(&self, node: &str) -> Options {
        Options::new(format!("node:{node}"), 0).broker(self.broker.clone()).name("hsx cluster")
    }

    fn ask<T: DeserializeOwned>(
        &self,
        node: &str,
        service: &'static str,
        request: &Request,
        patience: Duration,
    ) -> Result<T> {
        let (bus, node, request) = (self.bus.clone(), node.to_owned(), json!(request).to_string());
        let asking = async move {
            bus.ask_node((&node, service), request.into(), patience).await.map(|(reply, ..)| reply)
        };
        messages::open(&hsx_routes::block_on(asking)?)
    }

    fn change(&self, verb: Verb, targets: &Targets, console: &mut dyn Console) -> Result<Report> {
        if targets.names_shell() && verb != Verb::Stop {
            return Err(invalid("a node's shell is 'hsx shell --host node:NAME'"));
        }
        let mut components = targets.components();
        components.retain(|it| *it != Component::Shell || targets.names_shell());
        let request = Request::Change { verb, components, window: None };
        self.on_each(console, |node| {
            // A frozen node would keep everybody waiting for the whole time, and do it when it thaws.
            self.ask::<Value>(node, subjects::STATUS, &Request::Status, PATIENCE)?;
            self.ask(node, subjects::CONTROL, &request, TIME_FOR_A_CHANGE)
                .map(|done| views::done(&done))
        })
    }

    /// Those that are named, or else all that answer now or have before.
    fn nodes(&self) -> Result<Vec<String>> {
        if !self.named.is_empty() {
            return Ok(self.named.clone());
        }
        let Census { present, missing } = self.census()?;
        let mut names = Vec::from_iter(
            present.into_iter().map(|status| status.node).chain(missing.into_keys()),
        );
        names.sort();
        names.dedup();
        if names.is_empty() {
            Err(refused(format!("no node is registered at {}", self.bus.url)))
        } else {
            Ok(names)
        }
    }

    /// For all at once, and in their order.
    fn gather<T: Send>(
        &self,
        nodes: Vec<String>,
        act: impl Fn(&str) -> Result<T> + Sync,
    ) -> Vec<(String, Result<T>)> {
        let of_some = |nodes: &[String]| {
            std::thread::scope(|scope| {
                let threads = Vec::from_iter(nodes.iter().map(|node| scope.spawn(|| act(node))));
                Vec::from_iter(
                    threads.into_iter().map(|thread| thread.join().expect("it does not panic")),
                )
            })
        };
        let outcomes = Vec::from_iter(nodes.chunks(AT_ONCE).flat_map(of_some));
        nodes.into_iter().zip(outcomes).collect()
    }

    /// One node's failure stops no other, and makes the whole a failure.
    fn on_each(
        &self,
        console: &mut dyn Console,
        act: impl Fn(&str) -> Result<Report> + Sync,
    ) -> Result<Report> {
        let outcomes = self.gather(self.nodes()?, act);
        let width = outcomes.iter().map(|(node, _)| node.len()).max().unwrap_or(0);
        let (mut lines, mut results, mut errors) = (Vec::new(), serde_json::Map::new(), Vec::new());
        for (node, outcome) in outcomes {
            let (result, said) = match outcome {
                Ok(report) => (json!({"status": "ok", "result": report.fields}), report.lines),
                Err(error) => {
                    errors.push(error.code);
                    let result =
                        json!({"status": "error", "error": error.message, "code": error.code});
                    (result, vec![(Tone::Alarm, format!("error: {error}"))])
                }
            };
            for (tone, text) in said {
                lines.extend(text.lines().map(|line| (tone, format!("{node:<width$}  {line}"))));
            }
            results.insert(node, result);
        }
        let (asked, report) =
            (results.len(), Report::default().with("nodes", results).lines(lines));
        match errors.first() {
            Some(&code) => self.fail(console, report, code, errors.len(), asked),
            None => Ok(report),
        }
    }

    /// With what the other nodes have said.
    fn fail(
        &self,
        console: &mut dyn Console,
        report: Report,
        code: ErrorCode,
        failures: usize,
        asked: usize,
    ) -> Result<Report> {
        let why = format!("it failed on {failures} of {}", hsx_cli::counted(asked as u64, "node"));
        if !self.as_json {
            let _ = console.show(report.lines);
            return Err(refused(why));
        }
        let _ = console.json_line(
            &json!({"status": "error", "error": why, "code": code, "result": report.fields}),
        );
        Ok(Report { sequel: Sequel::Quit(Some(1)), ..Report::silent() })
    }
}
