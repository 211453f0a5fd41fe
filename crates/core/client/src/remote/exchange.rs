//! One request and its reply, across connections that may break.

use std::io;
use std::sync::atomic::Ordering;

use hsx_protocol::v1::{self, Command};
use hsx_protocol::wire::{MAX_LINE_BYTES, ReplyEnvelope, Status, VERSION};
use hsx_protocol::{Error, ErrorCode, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::link::Link;
use super::session::Ticket;
use super::{ConnectionState, Inner, Options};
use crate::lock;

pub type Object = Map<String, Value>;

/// A reading request is asked this many times before a lost connection is its answer.
const READ_ATTEMPTS: usize = 3;
const IDLE_LINKS: usize = 4;

/// What may be done about a request whose reply does not come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// It can be asked again.
    Reads,
    Changes,
    /// It changes things, and may rightly take any time.
    Runs,
}

pub struct Answer {
    pub envelope: ReplyEnvelope,
    pub line: Vec<u8>,
}

enum Failure {
    Lost(io::Error),
    Other(Error),
}

pub fn garbled(why: impl std::fmt::Display) -> Error {
    ErrorCode::Disconnected.because(format!("the reply is not that of an executive: {why}"))
}

/// Version 1 has no codes, but its few fixed texts stand for them.
fn code_in(text: &str) -> ErrorCode {
    let known = [
        ("pid_locked:", ErrorCode::Locked),
        ("unknown pid", ErrorCode::UnknownPid),
        ("session_required", ErrorCode::SessionRequired),
        ("unknown_cmd", ErrorCode::UnknownCommand),
        ("seq_evicted", ErrorCode::Evicted),
    ];
    known
        .into_iter()
        .find(|(start, _)| text.starts_with(start))
        .map_or(ErrorCode::Refused, |(_, code)| code)
}

impl Answer {
    pub fn error(&self) -> Option<Error> {
        let ReplyEnvelope { status: Status::Error, error, code, holder, .. } = &self.envelope
        else {
            return None;
        };
        let text = error.as_deref().unwrap_or("the request has failed");
        let code = code.unwrap_or_else(|| code_in(text));
        Some(match (code, text.split_once(':')) {
            (ErrorCode::Locked, Some((_, pid))) => code.because(format!(
                "task {pid} is locked by {}",
                holder.as_deref().unwrap_or("another session")
            )),
            (ErrorCode::UnknownCommand, Some((_, cmd))) => {
                code.because(format!("this executive has no command '{cmd}'"))
            }
            (ErrorCode::ReadOnly, Some(("read_only", why)))
            | (ErrorCode::Disconnected, Some(("vm_unavailable", why))) => code.because(why.trim()),
            (ErrorCode::ReadOnly, _) => observers_only_read(),
            _ => code.because(text),
        })
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        self.error().map_or_else(|| serde_json::from_slice(&self.line).map_err(garbled), Err)
    }
}

pub fn observers_only_read() -> Error {
    ErrorCode::ReadOnly.because("this session is an observer, and can only read")
}

pub fn out_of_reach(options: &Options, why: Error) -> Error {
    why.code.because(format!("cannot reach an executive at {}: {why}", options.address()))
}

impl Inner {
    /// In the current session. If that has ended, a new one is opened.
    pub fn exchange(&self, request: Object, nature: Nature) -> Result<Answer> {
        let ticket = self.ticket()?;
        let answer = self.exchange_as(&ticket, request.clone(), nature)?;
        if answer.error().is_none_or(|error| error.code != ErrorCode::SessionRequired)
            || self.is_alive(&ticket)?
        {
            return Ok(answer);
        }
        self.renew_session(&ticket)?;
        match nature {
            Nature::Reads => self.exchange_as(&self.ticket()?, request, nature),
            // The locks are gone, and the pids may be other programs' by now.
            _ => Err(ErrorCode::SessionRequired
                .because("the session had ended, so this was not done; a new one is open")),
        }
    }

    /// Version 1 says `session_required` of a missing subscription too.
    pub fn is_alive(&self, ticket: &Ticket) -> Result<bool> {
        Ok(self.exchange_as(ticket, v1::KeepAlive {}.to_json(), Nature::Reads)?.error().is_none())
    }

    pub fn exchange_as(&self, ticket: &Ticket, request: Object, nature: Nature) -> Result<Answer> {
        let name = v1::word(&request, "cmd");
        let (line, id) = self.stamp(ticket, request)?;
        for attempt in 1.. {
            let mut link = self.free_link()?;
            match self.converse(&mut link, &line, id, nature) {
                Ok(answer) => {
                    self.promised
                        .fetch_max(answer.envelope.last_event.unwrap_or(0), Ordering::Relaxed);
                    let mut idle = lock(&self.idle);
                    let has_room = idle.len() < IDLE_LINKS;
                    idle.extend(has_room.then_some(link));
                    return Ok(answer);
                }
                Err(Failure::Other(error)) => return Err(error),
                Err(Failure::Lost(why)) => {
                    lock(&self.idle).clear();
                    self.is_broken.store(true, Ordering::Relaxed);
                    if nature != Nature::Reads {
                        let doubt = format!(
                            "the connection was lost after '{name}' was sent ({why}); it may or may not have been done"
                        );
                        return Err(ErrorCode::Uncertain.because(doubt));
                    } else if attempt == READ_ATTEMPTS {
                        break;
                    }
                }
            }
        }
        self.set_state(ConnectionState::Disconnected);
        Err(ErrorCode::Disconnected
            .because(format!("{} keeps closing the connection", self.options.address())))
    }

    /// For a request that has to travel on one particular connection.
    pub fn exchange_on(&self, link: &mut Link, ticket: &Ticket, request: Object) -> Result<Answer> {
        let (line, id) = self.stamp(ticket, request)?;
        self.converse(link, &line, id, Nature::Changes).map_err(|failure| match failure {
            Failure::Lost(why) => ErrorCode::Disconnected
                .because(format!("the connection to {} is lost: {why}", self.options.address())),
            Failure::Other(error) => error,
        })
    }

    pub fn stamp(&self, ticket: &Ticket, mut request: Object) -> Result<(Vec<u8>, Option<u64>)> {
        let id = ticket.with_ids.then(|| self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        request.insert("version".into(), VERSION.into());
        request.extend(ticket.session.as_deref().map(|session| ("session".into(), session.into())));
        request.extend(id.map(|id| ("id".into(), id.into())));
        let mut line = serde_json::to_vec(&request).expect("every map has string keys");
        if line.len() > MAX_LINE_BYTES {
            return Err(ErrorCode::InvalidArgument
                .because(format!("a request is limited to {} MiB", MAX_LINE_BYTES >> 20)));
        }
        line.push(b'\n');
        Ok((line, id))
    }

    fn converse(
        &self,
        link: &mut Link,
        line: &[u8],
        id: Option<u64>,
        nature: Nature,
    ) -> std::result::Result<Answer, Failure> {
        link.send(line).map_err(Failure::Lost)?;
        let line = loop {
            match link.read_line(self.options.timeout).map_err(Failure::Lost)? {
                Some(line) => break line.to_vec(),
                None if nature == Nature::Runs
                    && self
                        .exchange_as(&Ticket::default(), v1::Ping {}.to_json(), Nature::Reads)
                        .is_ok() => {}
                None => {
                    let (address, timeout) = (self.options.address(), self.options.timeout);
                    return Err(Failure::Other(
                        ErrorCode::Timeout
                            .because(format!("{address} has not answered in {timeout:?}")),
                    ));
                }
            }
        };
        let envelope: ReplyEnvelope =
            serde_json::from_slice(&line).map_err(|why| Failure::Other(garbled(why)))?;
        // An error has no id if the executive no longer knows the session that asked for ids.
        if id.is_some_and(|id| {
            envelope.id.as_ref().map_or(envelope.status == Status::Ok, |echoed| *echoed != id)
        }) {
            return Err(Failure::Other(garbled("it answers another request")));
        }
        Ok(Answer { envelope, line })
    }

    fn free_link(&self) -> Result<Link> {
        loop {
            let Some(mut link) = lock(&self.idle).pop() else { return self.new_link() };
            if !link.has_died() {
                return Ok(link);
            }
            self.is_broken.store(true, Ordering::Relaxed);
        }
    }

    /// The first connection is tried once, and later ones again and again with growing delays.
    pub fn new_link(&self) -> Result<Link> {
        if self.is_broken.swap(false, Ordering::Relaxed) {
            self.set_state(ConnectionState::Reconnecting {
                attempt: 1,
                delay: std::time::Duration::ZERO,
            });
        }
        let is_trying = || {
            self.has_connected.load(Ordering::Relaxed) && self.state() != ConnectionState::Closed
        };
        let mut delays = (2..).zip(self.options.delays().take_while(|_| is_trying()));
        loop {
            match (Link::connect(&self.options), delays.next()) {
                (Ok(link), _) => {
                    self.set_state(ConnectionState::Connected);
                    return Ok(link);
                }
                (Err(why), Some((attempt, delay))) if why.code == ErrorCode::Disconnected => {
                    self.set_state(ConnectionState::Reconnecting { attempt, delay });
                    self.back_off(delay);
                }
                (Err(why), _) => {
                    self.set_state(ConnectionState::Disconnected);
                    return Err(out_of_reach(&self.options, why));
                }
            }
        }
    }
}
