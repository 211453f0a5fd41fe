//! A program under test. It fails the test on any stop that the scenario did not ask for.

use std::any::Any;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use hsxdbg::*;

use super::PATIENCE;

pub struct Debuggee {
    client: Client,
    pub path: PathBuf,
    pub pid: Pid,
    /// Every event but resumes and stops.
    pub events: Vec<EventKind>,
    last_seq: u64,
    _server: Box<dyn Any>,
}

impl Deref for Debuggee {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Debuggee {
    /// `server` is whatever has to last as long as the program.
    pub fn new(path: PathBuf, client: Client, pid: Pid, server: Box<dyn Any>) -> Self {
        Self { client, path, pid, events: Vec::new(), last_seq: 0, _server: server }
    }

    pub fn file(&self) -> String {
        self.path.file_name().unwrap().to_string_lossy().into()
    }

    pub fn line(&self, marker: &str) -> u32 {
        let source = std::fs::read_to_string(&self.path).unwrap();
        source.lines().position(|line| line.contains(&format!("<{marker}>"))).expect(marker) as u32
            + 1
    }

    pub fn location(&self, marker: &str) -> Location {
        Location::Line { file: self.file(), line: self.line(marker) }
    }

    pub fn break_at(&self, marker: &str, adjust: impl FnOnce(&mut BreakpointSpec)) -> Breakpoint {
        let mut spec = BreakpointSpec::at(self.location(marker));
        adjust(&mut spec);
        self.add_breakpoint(spec, None).unwrap()
    }

    pub fn event(&mut self) -> EventKind {
        let event = self.next_event(PATIENCE).unwrap().expect("no event came");
        assert!(event.seq > self.last_seq && !event.is_gap(), "{event:?}");
        self.last_seq = event.seq;
        if !matches!(event.kind, EventKind::Resumed | EventKind::Stopped(_)) {
            self.events.push(event.kind.clone());
        }
        event.kind
    }

    pub fn stop(&mut self) -> Stop {
        loop {
            if let EventKind::Stopped(stop) = self.event() {
                return stop;
            }
        }
    }

    pub fn go(&mut self, motion: Motion) -> Stop {
        self.resume(self.pid, motion).unwrap();
        self.stop()
    }

    #[track_caller]
    pub fn go_to(&mut self, motion: Motion, marker: &str) -> StopReason {
        let stop = self.go(motion);
        assert_eq!(stop.place.line, Some(self.line(marker)), "expected <{marker}>: {stop:?}");
        stop.reason
    }

    #[track_caller]
    pub fn run_to_exit(&mut self) -> u32 {
        match self.go(Motion::Continue) {
            Stop { reason: StopReason::Exited { exit_code }, .. } => exit_code,
            other => panic!("expected the exit: {other:?}"),
        }
    }

    pub fn handle(&self, index: usize) -> Handle {
        self.frame(self.pid, index).unwrap().handle
    }

    pub fn value(&self, expression: &str) -> String {
        self.evaluate(self.handle(0), expression, Format::Natural).unwrap().value
    }

    pub fn depth(&self) -> usize {
        self.backtrace(self.pid, Page::first(0)).unwrap().total
    }

    /// Output and log messages, in order.
    pub fn transcript(&self) -> String {
        let texts = self.events.iter().filter_map(|event| match event {
            EventKind::Stdout { text } | EventKind::Log { message: text, .. } => {
                Some(text.as_str())
            }
            _ => None,
        });
        texts.collect()
    }
}

impl Drop for Debuggee {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        // After a reply, whatever came before it has arrived.
        self.tasks().unwrap();
        while let Some(event) = self.next_event(Duration::ZERO).unwrap() {
            assert!(!matches!(event.kind, EventKind::Stopped(_)), "an unexpected stop: {event:?}");
        }
    }
}

#[track_caller]
pub fn code<T: std::fmt::Debug>(outcome: Result<T>) -> ErrorCode {
    outcome.unwrap_err().code
}
