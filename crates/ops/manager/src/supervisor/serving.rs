//! Answering the user's commands on a loopback port, and a cluster's through the broker.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use hsx_remote::node;
use hsx_support::token;
use hsxdbg::{ErrorCode, Result};
use serde_json::{Value, json};

use super::Supervisor;
use super::alerts::Event;
use crate::contact::{Envelope, PATIENCE};
use crate::messages::{Request, Verb, seal};
use crate::status::Component;
use crate::{invalid, lock, log_files, refused};

const MAX_CLIENTS: usize = 256;
const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// Half of what a broker takes in a message, unless it is told otherwise.
const MAX_REMOTE_LOG_BYTES: usize = 512 << 10;
const MAX_REMOTE_LOG_LINES: usize = 10_000;

pub fn start(listener: TcpListener, token: String, supervisor: Arc<Supervisor>) {
    let token = Arc::new(token);
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            // Each client's thread has a share of the token.
            let Some(socket) = socket.ok().filter(|_| Arc::strong_count(&token) <= MAX_CLIENTS)
            else {
                std::thread::sleep(Duration::from_millis(10));
                continue;
            };
            let (token, supervisor) = (token.clone(), supervisor.clone());
            let _ = std::thread::Builder::new().spawn(move || supervisor.converse(&socket, &token));
        }
    });
}

impl Supervisor {
    fn converse(&self, mut socket: &TcpStream, token: &str) -> io::Result<()> {
        socket.set_read_timeout(Some(PATIENCE))?;
        let mut line = Vec::new();
        BufReader::new(socket.take(MAX_REQUEST_BYTES)).read_until(b'\n', &mut line)?;
        let envelope = serde_json::from_slice::<Envelope>(&line).ok();
        let Some(Envelope { request, .. }) = envelope.filter(|it| token::is_same(&it.token, token))
        else {
            let why = "this is the port of an hsx supervisor, which only 'hsx manager' can use";
            return socket.write_all(&seal(Err(ErrorCode::Unauthorized.because(why))));
        };
        match request {
            Request::Follow { sources, lines } => self.follow(socket, &sources, lines),
            Request::Change { verb, components, window } => {
                let mut outcome = self.change(verb, &components, window);
                let stops_all =
                    verb == Verb::Stop && Component::ALL.iter().all(|it| components.contains(it));
                let ends = self.end_if_idle(stops_all || outcome.is_err());
                outcome
                    .iter_mut()
                    .for_each(|done| _ = done.status.supervisor_pid.take_if(|_| ends));
                let written = socket.write_all(&seal(outcome.map(|done| json!(done))));
                let _ = ends.then(|| self.end.send(()));
                written
            }
            request => socket.write_all(&seal(self.answer(request))),
        }
    }

    fn answer(&self, request: Request) -> Result<Value> {
        match request {
            Request::Status => Ok(json!(self.status())),
            Request::Logs { sources, lines } => {
                let folder = &self.bench.config.logging.folder;
                let mut lines = log_files::tail(folder, &sources, lines.min(MAX_REMOTE_LOG_LINES));
                let mut room = MAX_REMOTE_LOG_BYTES;
                let oldest_left_out = lines.iter().rposition(|line| {
                    room = room.saturating_sub(json!(line).to_string().len());
                    room == 0
                });
                Ok(json!(lines.split_off(oldest_left_out.map_or(0, |index| index + 1))))
            }
            // A window is any program at all.
            Request::Change { verb, components, window: None }
                if verb == Verb::Stop || !components.contains(&Component::Shell) =>
            {
                let names = Vec::from_iter(components.iter().map(|it| it.name())).join(", ");
                self.bench.journal.note(format!(
                    "the cluster asks to {} {names}",
                    json!(verb).as_str().unwrap_or_default()
                ));
                self.change(verb, &components, None).map(|done| json!(done))
            }
            _ => Err(refused("this cannot be done from another machine")),
        }
    }

    fn follow(&self, mut socket: &TcpStream, sources: &[String], count: usize) -> io::Result<()> {
        let (earlier, lines) = self.bench.journal.follow(sources, count);
        socket.write_all(&seal(Ok(json!(earlier))))?;
        loop {
            match lines.recv_timeout(Duration::from_secs(30)) {
                Ok(line) if line.is_among(sources) => {
                    socket.write_all(format!("{}\n", json!(line)).as_bytes())?
                }
                Ok(_) => {}
                // Only a write tells that the follower has gone.
                Err(RecvTimeoutError::Timeout) => socket.write_all(b"\n")?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }
}

impl node::Bench for Supervisor {
    fn status(&self) -> Vec<u8> {
        seal(self.answer(Request::Status))
    }

    fn control(&self, request: &[u8], may_change: bool) -> Vec<u8> {
        let unknown = |why| invalid(format!("this node's hsx does not know the request: {why}"));
        seal(serde_json::from_slice(request).map_err(unknown).and_then(|request| match request {
            Request::Change { .. } if !may_change => {
                Err(ErrorCode::ReadOnly.because("this subject is for reading"))
            }
            request => self.answer(request),
        }))
    }

    fn note_standing(&self, standing: std::result::Result<(), String>) {
        let (bench, problem) = (&self.bench, standing.err());
        let mut status = lock(&bench.status);
        let Some(nats) = &mut status.nats else { return };
        if (nats.registered, &nats.problem) == (problem.is_none(), &problem) {
            return;
        }
        let had_problem = std::mem::replace(&mut nats.problem, problem.clone()).is_some();
        nats.registered = problem.is_none();
        let news = format!("registered as '{}' at {}", bench.config.name, nats.url);
        drop(status);
        match problem {
            Some(why) => {
                bench.alerts.raise("nats", Event::Unhealthy, format!("{why}; trying again"))
            }
            None if had_problem => bench.alerts.raise("nats", Event::Recovered, news),
            None => bench.journal.note(format!("nats: {news}")),
        }
    }
}
