//! One component's life: starting, checking, restarting and giving up.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use hsx_support::group::{Warden, signal_of};
use hsxdbg::{Result, unix_time};

use super::alerts::Event;
use super::process::{Process, command_for, describe_end};
use super::{Bench, probe};
use crate::config::{Level, Policy};
use crate::messages::Window;
use crate::status::{Component, ComponentStatus, State};
use crate::{lock, refused};

const BETWEEN_KNOCKS: Duration = Duration::from_millis(2);
/// A terminal that cannot open its display says so at once.
const TIME_FOR_A_WINDOW: Duration = Duration::from_millis(300);
/// Checks that pass are logged together, so that they do not push all else out of the files.
const BETWEEN_SUMMARIES: Duration = Duration::from_secs(600);

enum Letter {
    Launch(Option<Window>, Sender<Result<bool>>),
    Stop(Sender<&'static str>),
    /// Some process has ended, perhaps an earlier one.
    Ended,
}

pub struct Keeper(Sender<Letter>);

impl Keeper {
    pub fn start(component: Component, bench: Arc<Bench>) -> Self {
        let (sender, letters) = mpsc::channel();
        let address = bench.config.address_of(component);
        let charge = Charge {
            component,
            address,
            bench,
            own: sender.clone(),
            run: None,
            due: None,
            attempts: 0,
        };
        std::thread::spawn(move || charge.keep(&letters));
        Self(sender)
    }

    fn ask<T>(&self, letter: impl FnOnce(Sender<T>) -> Letter) -> T {
        let (sender, reply) = mpsc::channel();
        let _ = self.0.send(letter(sender));
        reply.recv().expect("a keeper answers every letter")
    }

    /// Once its port answers. Tells whether it had to be started.
    pub fn launch(&self, window: Option<Window>) -> Result<bool> {
        self.ask(|reply| Letter::Launch(window, reply))
    }

    /// Says in a word or two how that went.
    pub fn stop(&self) -> &'static str {
        self.ask(Letter::Stop)
    }
}

struct Run {
    process: Process,
    since: Instant,
    /// When it last passed a check.
    well_at: Instant,
    failures: u32,
    /// Since the last summary, and when that was.
    passes: u32,
    summed_up_at: Option<Instant>,
}

struct Charge {
    component: Component,
    address: Option<SocketAddr>,
    bench: Arc<Bench>,
    own: Sender<Letter>,
    run: Option<Run>,
    /// Of its next check or, without a process, its next attempt.
    due: Option<Instant>,
    /// In a row.
    attempts: u32,
}

impl Charge {
    fn keep(mut self, letters: &Receiver<Letter>) {
        loop {
            let patience =
                self.due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            let letter = letters.recv_timeout(patience).ok();
            if let Some(status) = self.run.as_ref().and_then(|run| run.process.wait(Duration::ZERO))
            {
                self.bury(describe_end(status), status.success());
            }
            match letter {
                Some(Letter::Launch(window, reply)) => {
                    drop(reply.send(self.launch_as_asked(window)))
                }
                Some(Letter::Stop(reply)) => drop(reply.send(self.stop())),
                _ if self.due.take_if(|due| *due <= Instant::now()).is_none() => {}
                _ if self.run.is_some() => self.check(),
                _ => self.try_again(),
            }
        }
    }

    fn update(&self, change: impl FnOnce(&mut ComponentStatus)) {
        change(lock(&self.bench.status).components.entry(self.component).or_default());
    }

    fn settle(&self, state: State, ended: Option<ExitStatus>, problem: Option<String>) {
        let (exit_code, signal) = (ended.and_then(|it| it.code()), ended.and_then(signal_of));
        self.update(|it| {
            let (port, restarts) = (it.port, it.restarts);
            *it = ComponentStatus {
                state,
                port,
                restarts,
                exit_code,
                signal,
                problem,
                ..Default::default()
            }
        });
    }

    fn note(&self, level: &str, text: impl std::fmt::Display) {
        self.bench.journal.note_at(level, &format!("{}: {text}", self.component), false);
    }

    fn raise(&self, event: Event, text: String) {
        self.bench.alerts.raise(self.component.name(), event, text);
    }

    fn launch_as_asked(&mut self, window: Option<Window>) -> Result<bool> {
        if self.run.is_some() {
            return Ok(false);
        }
        (self.attempts, self.due) = (0, None);
        self.update(|it| (it.restarts, it.problem) = (0, None));
        match self.launch(window.as_ref()) {
            Ok(pid) => self.note("info", format!("started (pid {pid})")),
            Err(why) => {
                self.note("error", &why);
                self.settle(State::Stopped, None, Some(why.clone()));
                return Err(refused(format!("{} {why}", self.component)));
            }
        }
        Ok(true)
    }

    /// An error goes on from its name.
    fn launch(&mut self, window: Option<&Window>) -> std::result::Result<u32, String> {
        let Bench { config, journal, nursery, .. } = &*self.bench;
        // Whoever has the port would answer in its place.
        if let Some((address, Err(why))) =
            self.address.map(|address| (address, TcpListener::bind(address)))
        {
            let flag = format!("--{}-port", self.component);
            return Err(match why.kind() {
                io::ErrorKind::AddrInUse => format!(
                    "cannot start: port {} is in use by another program; {flag} chooses another",
                    address.port()
                ),
                _ => format!("cannot listen on {address}: {why}"),
            });
        }
        let start = || {
            let (command, own) = (command_for(self.component, config, window)?, self.own.clone());
            let program = command.get_program().display().to_string();
            let warden = Warden { grace: config.timeouts.stop.0, lock: Some(nursery.try_clone()?) };
            let log = (journal.clone(), self.component.name());
            Process::start(command, warden, log, move || drop(own.send(Letter::Ended)))
                .map_err(|why| io::Error::other(format!("{program}: {why}")))
        };
        let process = start().map_err(|why| format!("cannot start: {why}"))?;
        let pid = process.pid();
        self.update(|it| (it.state, it.pid) = (State::Starting, Some(pid)));
        self.await_port(&process).map_err(|why| {
            process.kill();
            why + &process.last_words()
        })?;

        self.settle(State::Running, None, None);
        self.update(|it| {
            (it.pid, it.healthy, it.started_at) =
                (Some(pid), self.address.map(|_| true), Some(unix_time()))
        });
        let now = Instant::now();
        self.run = Some(Run {
            process,
            since: now,
            well_at: now,
            failures: 0,
            passes: 0,
            summed_up_at: None,
        });
        self.due = self.address.map(|_| now + config.health.interval.0);
        Ok(pid)
    }

    fn await_port(&self, process: &Process) -> std::result::Result<(), String> {
        let Some(address) = self.address else {
            let failure = process.wait(TIME_FOR_A_WINDOW).filter(|status| !status.success());
            return failure.map_or(Ok(()), |status| Err(describe_end(status)));
        };
        let (start, limit) = (Instant::now(), self.bench.config.timeouts.start.0);
        let mut left = limit;
        while let Err(why) = probe::ask(address, left) {
            if let Some(status) = process.wait(BETWEEN_KNOCKS.max(start.elapsed() / 10)) {
                return Err(format!(
                    "{} before it answered on port {}",
                    describe_end(status),
                    address.port()
                ));
            }
            left = limit.saturating_sub(start.elapsed());
            if left.is_zero() {
                let why = if why.starts_with("has not") {
                    "it listens, but is silent"
                } else {
                    &format!("it {why}")
                };
                return Err(format!(
                    "was killed, as it had not answered within {limit:?} of its start: {why}"
                ));
            }
        }
        Ok(())
    }

    fn stop(&mut self) -> &'static str {
        (self.attempts, self.due) = (0, None);
        let patience = self.bench.config.timeouts.stop.0;
        let outcome = self.run.take().map_or("not running", |run| {
            self.update(|it| (it.state, it.healthy) = (State::Stopping, None));
            if run.process.stop(patience) {
                self.note("info", "stopped");
                return "stopped";
            }
            self.note(
                "warning",
                format!("killed, as it had not ended {patience:?} after it was asked to"),
            );
            "killed"
        });
        self.settle(State::Stopped, None, None);
        outcome
    }

    fn check(&mut self) {
        let (bench, start) = (self.bench.clone(), Instant::now());
        let (Some(address), Some(mut run)) = (self.address, self.run.take()) else { return };
        let (outcome, limit) = (
            probe::ask(address, bench.config.health.timeout.0),
            bench.config.health.failures.get(),
        );
        self.due = Some(start + bench.config.health.interval.0);
        // One that has just died is buried, and not reported twice.
        if outcome.is_err() && run.process.wait(BETWEEN_KNOCKS * 25).is_some() {
            return self.run = Some(run);
        }
        self.update(|it| (it.healthy, it.problem) = (Some(outcome.is_ok()), outcome.clone().err()));
        let Err(why) = outcome else {
            self.note_pass(&mut run, start.elapsed());
            return self.run = Some(run);
        };
        run.failures += 1;
        let (failures, text) =
            (run.failures, format!("health check {} of {limit} failed: it {why}", run.failures));
        self.run = Some(run);
        if failures == 1 {
            self.raise(Event::Unhealthy, text)
        } else {
            self.note("warning", text)
        }
        if failures >= limit {
            self.bury(format!("was killed, as it {why}"), false);
        }
    }

    fn note_pass(&self, run: &mut Run, took: Duration) {
        (run.passes, run.well_at) = (run.passes + 1, Instant::now());
        if std::mem::take(&mut run.failures) > 0 {
            self.raise(Event::Recovered, "answers again".into());
        }
        if self.bench.config.logging.level == Level::Debug
            || run.summed_up_at.is_none_or(|at| at.elapsed() >= BETWEEN_SUMMARIES)
        {
            let checks = hsx_cli::counted(std::mem::take(&mut run.passes), "health check");
            self.note(
                "info",
                format!("{checks} passed, the last in {:.1} ms", took.as_secs_f64() * 1e3),
            );
            run.summed_up_at = Some(Instant::now());
        }
    }

    /// For a process that has ended unasked, or has to.
    fn bury(&mut self, how: String, is_clean: bool) {
        let Some(run) = self.run.take() else { return };
        let (ended, restart) = (run.process.kill(), &self.bench.config.restart);
        self.due = None;
        // The time for which it was frozen is not to its credit.
        let last_well = if run.failures == 0 { Instant::now() } else { run.well_at };
        if last_well - run.since >= restart.reset_after.0 {
            self.attempts = 0;
        }
        match restart.policy {
            _ if self.address.is_none() => self.note("info", &how),
            Policy::Always => return self.plan_attempt(ended, how),
            Policy::OnFailure if !is_clean => return self.plan_attempt(ended, how),
            _ => self.raise(Event::Exited, format!("{how}, and is not restarted")),
        }
        self.settle(State::Exited, ended, (!is_clean).then_some(how));
    }

    fn plan_attempt(&mut self, ended: Option<ExitStatus>, why: String) {
        let restart = &self.bench.config.restart;
        let is_hopeless = self.attempts >= restart.limit;
        self.settle(
            if is_hopeless { State::GivenUp } else { State::Restarting },
            ended,
            Some(why.clone()),
        );
        if is_hopeless {
            let restarts = hsx_cli::counted(self.attempts, "restart");
            return self.raise(
                Event::GivenUp,
                format!("{why}; given up after {restarts}, until 'start {}'", self.component),
            );
        }
        let delay = restart
            .first_delay
            .0
            .saturating_mul(2u32.saturating_pow(self.attempts))
            .min(restart.longest_delay.0);
        (self.attempts, self.due) = (self.attempts + 1, Some(Instant::now() + delay));
        self.raise(
            Event::Exited,
            format!("{why}; restart {} of {} in {delay:?}", self.attempts, restart.limit),
        );
    }

    fn try_again(&mut self) {
        self.update(|it| it.restarts += 1);
        match self.launch(None) {
            Ok(pid) => self.raise(Event::Restarted, format!("restarted (pid {pid})")),
            Err(why) => self.plan_attempt(None, why),
        }
    }
}
