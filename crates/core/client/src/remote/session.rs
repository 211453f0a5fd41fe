//! Opening a session, keeping it alive, and attaching it to tasks.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use hsx_protocol::v1::{self, Command, State};
use hsx_protocol::wire::feature;
use hsx_protocol::{ErrorCode, Pid, Result};

use super::exchange::Nature;
use super::options::Keepalive;
use super::{ConnectionState, Inner};
use crate::lock;

/// The most that an executive grants. Pacing needs a wide window to be fast.
const MAX_EVENTS: u64 = 2048;

/// What a request needs to know of the session.
#[derive(Clone, Default, PartialEq)]
pub struct Ticket {
    pub session: Option<Arc<str>>,
    pub with_ids: bool,
}

#[derive(Default)]
pub struct Standing {
    pub ticket: Ticket,
    pub described: v1::Session,
    /// The port has asked for a token, or a relay may have shown it one, so an expression may have effects there.
    pub can_run_code: bool,
    /// With version 1 alone: the attached tasks that are to run on when they are detached.
    found_running: Vec<Pid>,
}

impl Standing {
    pub fn has(&self, name: &str) -> bool {
        self.described.features.iter().any(|granted| granted == name)
    }
}

impl Inner {
    pub fn ticket(&self) -> Result<Ticket> {
        if self.state() == ConnectionState::Closed {
            return Err(ErrorCode::Disconnected.because("the session is closed"));
        }
        Ok(lock(&self.standing).ticket.clone())
    }

    pub fn has(&self, feature: &str) -> bool {
        lock(&self.standing).has(feature)
    }

    pub fn open_session(&self, locks: Vec<Pid>) -> Result<Standing> {
        let options = &self.options;
        let features =
            feature::VERSION_1.into_iter().chain(feature::ADDITIONS).map(String::from).collect();
        let mut open = v1::OpenSession {
            token: None,
            client: Some(options.name.clone()),
            pid_lock: Some(locks).filter(|locks| !locks.is_empty()),
            heartbeat_s: Some(options.heartbeat.as_secs_f64().ceil()),
            capabilities: Some(v1::Capabilities {
                features: Some(features),
                max_events: Some(MAX_EVENTS),
            }),
            observer: options.is_observer.then_some(true),
        };
        // A token is shown only to a port that asks for one.
        let reply: v1::SessionReply = loop {
            match self.exchange_as(&Ticket::default(), open.to_json(), Nature::Changes)?.decode() {
                Err(error) if error.code == ErrorCode::Unauthorized => {
                    let token = options.find_token().filter(|_| open.token.is_none());
                    let why = if open.token.is_some() {
                        "has refused the token"
                    } else {
                        "needs a token"
                    };
                    let hint = "set HSX_TOKEN to the one that its host has";
                    open.token = Some(token.ok_or_else(|| {
                        error.code.because(format!("{} {why}; {hint}", options.address()))
                    })?);
                }
                outcome => break outcome?,
            }
        };
        let mut standing = Standing {
            described: reply.session,
            can_run_code: open.token.is_some() || !options.is_direct(),
            ..Standing::default()
        };
        standing.described.observer = options.is_observer;
        standing.ticket = Ticket {
            session: Some(standing.described.id.as_str().into()),
            with_ids: standing.has(feature::REQUEST_IDS),
        };
        Ok(standing)
    }

    /// Replaces a session that has ended, unless another thread has. It takes no lock again: the
    /// old one may have been ended to free them.
    pub fn renew_session(&self, ended: &Ticket) -> Result<()> {
        let mut standing = lock(&self.standing);
        if standing.ticket != *ended {
            return Ok(());
        }
        let mut fresh = self.open_session(Vec::new())?;
        self.promised.store(0, Ordering::Relaxed);
        let lost = &standing.described.attached;
        let cause = match fresh.described.instance == standing.described.instance {
            true => "",
            false => "the VM or host has been restarted, so ",
        };
        let loss = (!lost.is_empty()).then(|| {
            let pids: Vec<String> = lost.iter().map(Pid::to_string).collect();
            ErrorCode::SessionRequired.because(format!(
                "{cause}the session has ended, and is no longer attached to task {}",
                pids.join(", ")
            ))
        });
        self.offer_stream(&fresh, None, loss)?;
        std::mem::swap(&mut *standing, &mut fresh);
        self.renewals.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    pub fn close(&self) {
        let Some(ticket) = self.ticket().ok().filter(|ticket| ticket.session.is_some()) else {
            return;
        };
        if !self.has(feature::DEBUG)
            && !self.attached().is_empty()
            && self.state() == ConnectionState::Connected
        {
            let _ = self.without_clock(|| self.detach(None));
        }
        let ticket = self.ticket().unwrap_or(ticket);
        self.set_state(ConnectionState::Closed);
        // If this is lost, the session expires.
        let _ = self.exchange_as(&ticket, v1::CloseSession {}.to_json(), Nature::Changes);
        lock(&self.idle).clear();
        lock(&self.keeps_alive).take();
    }

    pub fn start_keepalive(self: &Arc<Self>) -> std::io::Result<()> {
        let period = match self.options.keepalive {
            Keepalive::ByHeartbeat => {
                Duration::from_secs(lock(&self.standing).described.heartbeat_s.max(1)) / 3
            }
            Keepalive::Every(period) => period.max(Duration::from_millis(10)),
            Keepalive::Never => return Ok(()),
        };
        let ((sender, ended), inner) = (mpsc::channel::<()>(), Arc::downgrade(self));
        *lock(&self.keeps_alive) = Some(sender);
        let beat = move || {
            while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                // Trouble shows in the state, and at the next request.
                let _ = Weak::upgrade(&inner).map(|inner| inner.request(v1::KeepAlive {}));
            }
        };
        std::thread::Builder::new().name("keepalive".into()).spawn(beat).map(drop)
    }

    pub fn attach(&self, pid: Pid) -> Result<()> {
        if self.has(feature::DEBUG) {
            let session = self.request(v1::AttachSession { pid })?.session;
            lock(&self.standing).described = session;
            return Ok(());
        }
        let was_running =
            self.request(v1::DumpRegisters { pid })?.registers.context.state != State::Paused;
        let mut attached = lock(&self.standing).described.attached.clone();
        if !attached.contains(&pid) {
            attached.push(pid);
            self.reopen_with(attached)?;
            lock(&self.standing).found_running.extend(was_running.then_some(pid));
        }
        if self.options.is_observer {
            return Ok(());
        }
        self.sites_in(pid)?;
        self.pause_if_alive(pid)
    }

    pub fn detach(&self, pid: Option<Pid>) -> Result<()> {
        if self.has(feature::DEBUG) {
            let session = self.request(v1::DetachSession { pid })?.session;
            lock(&self.standing).described = session;
            return Ok(());
        }
        let attached = lock(&self.standing).described.attached.clone();
        let (leaving, staying): (Vec<Pid>, _) =
            attached.into_iter().partition(|&other| pid.is_none_or(|pid| pid == other));
        match (pid, leaving.is_empty()) {
            (Some(pid), true) => {
                return Err(ErrorCode::NotFound.because(format!("task {pid} is not attached")));
            }
            (None, true) => return Ok(()),
            _ => {}
        }
        for pid in leaving.into_iter().filter(|_| !self.options.is_observer) {
            self.lift_breakpoints(pid);
            if lock(&self.standing).found_running.extract_if(.., |other| *other == pid).count() > 0
            {
                // It may have ended meanwhile.
                let _ = self.request(v1::Resume { pid });
            }
        }
        self.reopen_with(staying)
    }

    /// Notes what the executive has attached or detached by itself, at a load or a kill.
    pub fn note_attachment(&self, pid: Pid, is_attached: bool) {
        let attached = &mut lock(&self.standing).described.attached;
        attached.retain(|&other| other != pid);
        attached.extend(is_attached.then_some(pid));
    }

    /// Version 1 takes locks only when a session is opened.
    fn reopen_with(&self, attached: Vec<Pid>) -> Result<()> {
        if self.options.is_observer {
            lock(&self.standing).described.attached = attached;
            return Ok(());
        }
        let sessions = self.request(v1::ListSessions {})?.sessions;
        let mut standing = lock(&self.standing);
        for other in sessions.iter().filter(|other| other.id != standing.described.id) {
            if let Some(pid) = other.pid_locks.iter().find(|pid| attached.contains(pid)) {
                return Err(ErrorCode::Locked.because(format!(
                    "task {pid} is locked by session {} ({})",
                    other.id, other.client
                )));
            }
        }
        self.exchange_as(&standing.ticket, v1::CloseSession {}.to_json(), Nature::Changes)?;
        let mut fresh = self.open_session(attached.clone())?;
        self.offer_stream(&fresh, Some(self.received.load(Ordering::Relaxed)), None)?;
        (fresh.described.attached, fresh.found_running) =
            (attached, std::mem::take(&mut standing.found_running));
        *standing = fresh;
        Ok(())
    }
}
