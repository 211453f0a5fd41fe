//! The manager, the relay and clusters, with real processes and a real broker.

mod brokers;
mod cluster;
mod configuration;
mod health;
mod logs;
mod manager;
mod prompt;
mod reconnecting;
mod relay;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use crate::support::{PATIENCE, repository};

/// One of the conformance suite's.
fn program(name: &str) -> String {
    let folder = repository().join("crates/hsx/tests/conformance/programs/hsx");
    folder.join(name).with_extension("mvasm").to_string_lossy().into()
}

/// A command that prints until it is ended.
struct Follower {
    child: Child,
    lines: Receiver<String>,
    seen: Vec<String>,
}

impl Follower {
    fn of(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) =
            (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, seen: Vec::new() }
    }

    /// Until some line has had all of these, earlier or now.
    #[track_caller]
    fn sees(&mut self, parts: &[&str]) {
        while self.count(parts) == 0 {
            let line = self.lines.recv_timeout(PATIENCE);
            self.seen
                .push(line.unwrap_or_else(|_| panic!("no line has {parts:?}: {:#?}", self.seen)));
        }
    }

    fn count(&self, parts: &[&str]) -> usize {
        self.seen.iter().filter(|line| parts.iter().all(|part| line.contains(part))).count()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
