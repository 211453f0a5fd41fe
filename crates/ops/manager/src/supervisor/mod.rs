//! The process that starts the components, and keeps them up.
//!
//! Each component has a `keeper` thread, which alone touches its process. Changes go to them one at a
//! time, so two clients cannot start and stop across each other.

mod alerts;
mod journal;
mod keeper;
mod probe;
mod process;
mod serving;

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hsx_remote::node;
use hsx_support::{files, token};
use hsxdbg::{ErrorCode, Result};

use crate::config::{Config, Flags};
use crate::contact::{Contact, PATIENCE, Post};
use crate::messages::{Done, Step, Verb, Window};
use crate::status::{Component, State, Status};
use crate::{lock, refused};
use alerts::Alerts;
use journal::Journal;
use keeper::Keeper;

/// When a supervisor ends, beside at a signal.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Tenure {
    /// Never. It starts the VM and the executive by itself, and prints its log.
    Foreground,
    /// When it is left with nothing to look after.
    Background,
    /// When its standard input ends, which is when its prompt has.
    Prompt,
}

/// What its threads share.
struct Bench {
    config: Config,
    status: Mutex<Status>,
    journal: Arc<Journal>,
    alerts: Alerts,
    /// Locked for as long as any child's warden lives.
    nursery: File,
}

struct Supervisor {
    bench: Arc<Bench>,
    /// `None` once it is ending.
    keepers: Mutex<Option<[Keeper; 3]>>,
    tenure: Tenure,
    end: Sender<()>,
}

pub struct Supervision {
    supervisor: Arc<Supervisor>,
    ended: Receiver<()>,
    post: Post,
    _lock: File,
}

impl Supervision {
    /// It answers requests from now on. Another that has the port gives the code `Locked`.
    pub fn begin(flags: &Flags, tenure: Tenure) -> Result<Self> {
        #[cfg(unix)]
        if tenure != Tenure::Foreground {
            // So no Ctrl+C or hangup of the terminal reaches it.
            let _ = rustix::process::setsid();
        }
        let config = flags.load(true)?;
        let (executive, timeouts) = (config.executive(), config.timeouts.clone());
        let post = Post::of(executive.port())?;
        // Whoever looks for a supervisor holds its lock for a moment.
        let held = post.take(Duration::from_millis(200))?.ok_or_else(|| {
            ErrorCode::Locked
                .because(format!("a supervisor for port {} is running already", executive.port()))
        })?;
        post.withdraw();
        let nursery = post.take_nursery(timeouts.stop.0 + PATIENCE)?;
        let nursery = nursery
            .ok_or_else(|| refused("the processes of an earlier supervisor will not end"))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(refused)?;
        let contact = Contact {
            pid: std::process::id(),
            port: listener.local_addr().map_err(refused)?.port(),
            token: token::random(),
            executive,
            log_folder: config.logging.folder.clone(),
            config_text: flags.file().and_then(|path| files::read_text(&path).ok()),
            config_file: flags.file(),
            flags: flags.overrides().collect(),
            patience: 6 * (timeouts.start.0 + timeouts.stop.0 + config.health.timeout.0) + PATIENCE,
        };

        let journal = Arc::new(Journal::open(&config.logging, tenure == Tenure::Foreground)?);
        let status =
            Status { supervisor_pid: Some(contact.pid), ..Status::at_rest(&config) }.into();
        let alerts = Alerts::start(&config, journal.clone());
        let bench = Arc::new(Bench { config, status, journal, alerts, nursery });
        let keepers =
            Some(Component::ALL.map(|component| Keeper::start(component, bench.clone()))).into();
        let (end, ended) = mpsc::channel();
        let supervisor = Arc::new(Supervisor { bench, keepers, tenure, end });
        let Bench { config, journal, .. } = &*supervisor.bench;
        if let Some(nats) = &config.nats {
            journal.publish_to(node::register(
                nats.broker()?,
                config.name.clone(),
                executive,
                supervisor.clone(),
            ));
        }
        post.publish(&contact)?;
        serving::start(listener, contact.token, supervisor.clone());
        Ok(Self { supervisor, ended, post, _lock: held })
    }

    /// It can be called from any thread.
    pub fn ender(&self) -> impl Fn() + Send + 'static {
        let end = self.supervisor.end.clone();
        move || _ = end.send(())
    }

    /// Until its tenure is over. Then it stops all that runs.
    pub fn finish(self) -> Result<()> {
        let (supervisor, end) = (&self.supervisor, self.ender());
        let mut outcome = Ok(());
        match supervisor.tenure {
            Tenure::Foreground => {
                outcome = supervisor.change(Verb::Start, &[Component::Exec], None).map(drop)
            }
            Tenure::Prompt => drop(std::thread::spawn(move || {
                let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
                end()
            })),
            // The command that has started it may never get to ask for anything.
            Tenure::Background => {
                if self.ended.recv_timeout(4 * PATIENCE).is_ok() || supervisor.end_if_idle(false) {
                    end()
                }
            }
        }
        if outcome.is_ok() {
            let _ = self.ended.recv();
        }
        let keepers = lock(&supervisor.keepers).take();
        keepers.iter().flatten().rev().for_each(|keeper| _ = keeper.stop());
        self.post.withdraw();
        supervisor.bench.journal.note("the supervisor ends");
        outcome
    }
}

impl Supervisor {
    fn status(&self) -> Status {
        lock(&self.bench.status).clone().summed_up()
    }

    /// A start that fails stops again what it has started.
    fn change(&self, verb: Verb, named: &[Component], window: Option<Window>) -> Result<Done> {
        let keepers = lock(&self.keepers);
        let keepers = keepers
            .as_ref()
            .ok_or_else(|| ErrorCode::Disconnected.because("the supervisor is ending"))?;
        let all = || Component::ALL.into_iter().zip(keepers);
        let mut steps = Vec::new();
        for (component, keeper) in
            all().rev().filter(|(it, _)| verb != Verb::Start && named.contains(it))
        {
            steps.push(Step { component, outcome: keeper.stop().into() });
        }
        // Each needs those before it.
        let last = named.iter().max().filter(|_| verb != Verb::Stop);
        let mut started = Vec::<&Keeper>::new();
        for (component, keeper) in all().filter(|(it, _)| Some(it) <= last) {
            let is_new = keeper.launch(window.clone()).inspect_err(|_| {
                started.iter().rev().filter(|_| verb == Verb::Start).for_each(|it| _ = it.stop())
            })?;
            started.extend(is_new.then_some(keeper));
            if is_new || named.contains(&component) {
                steps.push(Step {
                    component,
                    outcome: if is_new { "started" } else { "already running" }.into(),
                });
            }
        }
        Ok(Done { steps, status: self.status() })
    }

    /// After a change from this machine. A node stays for a cluster to start, unless it is told to stop all.
    fn end_if_idle(&self, has_failed_or_stopped_all: bool) -> bool {
        let mut keepers = lock(&self.keepers);
        let is_idle = |state| matches!(state, State::Stopped | State::Exited);
        let ends = self.tenure == Tenure::Background
            && (has_failed_or_stopped_all || self.bench.config.nats.is_none())
            && self.status().components.values().all(|it| is_idle(it.state));
        keepers.take_if(|_| ends);
        lock(&self.bench.status).supervisor_pid.take_if(|_| ends);
        ends
    }
}
