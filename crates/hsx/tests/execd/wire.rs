//! A plain connection, as any client has it. Every line that it reads is held to the schema.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::schema::{assert_valid, definition_of};
use crate::support::{Execd, PATIENCE, eventually, image};

pub struct Wire {
    pub socket: BufReader<TcpStream>,
    /// It goes with every request.
    pub session: Option<String>,
    events: VecDeque<Value>,
    last_seq: u64,
}

impl Execd {
    pub fn wire(&self) -> Wire {
        let socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_nodelay(true).unwrap();
        Wire { socket: BufReader::new(socket), session: None, events: VecDeque::new(), last_seq: 0 }
    }

    /// A connection whose requests belong to a new session, opened with these fields.
    pub fn session(&self, mut fields: Value) -> Wire {
        let mut wire = self.wire();
        fields["cmd"] = "session.open".into();
        wire.session = Some(wire.ok(fields)["session"]["id"].as_str().unwrap().into());
        wire
    }

    /// The stream of a new session with a wide queue.
    pub fn stream(&self, filters: Value) -> Wire {
        let mut wire =
            self.session(json!({"heartbeat_s": 300, "capabilities": {"max_events": 2048}}));
        wire.ok(json!({"cmd": "events.subscribe", "filters": filters}));
        wire
    }

    /// The stream of a new session that takes these types of event.
    pub fn stream_of(&self, types: &[&str]) -> Wire {
        self.stream(json!({"categories": types}))
    }

    /// A session with these features, and these further fields.
    pub fn session_with(&self, features: &[&str], mut fields: Value) -> Wire {
        fields["capabilities"]["features"] = json!(features);
        self.session(fields)
    }

    /// A session that has attached a task.
    pub fn debugger(&self, pid: u32) -> Wire {
        let mut wire = self.session_with(&["debug", "error_codes"], json!({"heartbeat_s": 300}));
        wire.on(pid, "session.attach");
        wire
    }

    /// Another connection of the same session.
    pub fn beside(&self, other: &Wire) -> Wire {
        Wire { session: other.session.clone(), ..self.wire() }
    }
}

impl Wire {
    pub fn send_raw(&mut self, line: impl AsRef<[u8]>) {
        self.socket.get_mut().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn send(&mut self, mut request: Value) {
        self.session.iter().for_each(|id| request["session"] = id.as_str().into());
        self.send_raw(request.to_string());
    }

    /// `None` once the server has closed the connection.
    pub fn unchecked_line(&mut self) -> Option<Value> {
        let mut text = String::new();
        match self.socket.read_line(&mut text) {
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionReset => return None,
            read => read.expect("no line came"),
        };
        let line: Value = serde_json::from_str(text.strip_suffix('\n')?).unwrap();
        if let Some(seq) = line["seq"].as_u64() {
            assert!(
                seq > std::mem::replace(&mut self.last_seq, seq) && line.get("status").is_none(),
                "{line}"
            );
        }
        Some(line)
    }

    fn line(&mut self) -> Option<Value> {
        self.unchecked_line().inspect(|line| match line["status"].as_str() {
            None => assert_valid("event", line),
            Some("error") => assert_valid("error", line),
            Some(_) => {}
        })
    }

    #[track_caller]
    pub fn reply(&mut self) -> Value {
        loop {
            match self.line().expect("the connection was closed") {
                event if event.get("status").is_none() => self.events.push_back(event),
                reply => return reply,
            }
        }
    }

    #[track_caller]
    pub fn ask(&mut self, request: Value) -> Value {
        self.send(request.clone());
        let reply = self.reply();
        if reply["status"] == "ok" {
            let definition = definition_of(&request);
            assert_valid(&format!("reply.{definition}"), &reply);
            // Version 1 has many more spellings than the schema shows.
            if definition == "debug" {
                assert_valid("request.debug", &request);
            }
        }
        reply
    }

    #[track_caller]
    pub fn ok(&mut self, request: Value) -> Value {
        let reply = self.ask(request.clone());
        assert_eq!(reply["status"], "ok", "{request}: {reply}");
        reply
    }

    #[track_caller]
    pub fn error(&mut self, request: Value) -> String {
        let reply = self.ask(request.clone());
        reply["error"]
            .as_str()
            .unwrap_or_else(|| panic!("{request} was not refused: {reply}"))
            .into()
    }

    /// For the many commands that take just a pid.
    #[track_caller]
    pub fn on(&mut self, pid: u32, cmd: &str) -> Value {
        self.ok(json!({"cmd": cmd, "pid": pid}))
    }

    /// Takes a path, or the name of one of the transcripts' programs.
    #[track_caller]
    pub fn load(&mut self, program: &str) -> u32 {
        let path = if program.contains('.') { program.into() } else { image(program) };
        self.ok(json!({"cmd": "load", "path": path}))["image"]["pid"].as_u64().unwrap() as u32
    }

    #[track_caller]
    pub fn step(&mut self, pid: u32, steps: u64) -> Value {
        self.ok(json!({"cmd": "step", "pid": pid, "steps": steps}))["result"].take()
    }

    #[track_caller]
    pub fn clock(&mut self, op: &str) -> Value {
        self.ok(json!({"cmd": "clock", "op": op}))["clock"].take()
    }

    #[track_caller]
    pub fn break_at(&mut self, pid: u32, addr: u32) {
        self.ok(json!({"cmd": "bp", "op": "set", "pid": pid, "addr": addr}));
    }

    /// Through `debug.breakpoint.add`, which makes it the session's own.
    #[track_caller]
    pub fn debug_break_at(&mut self, address: u32) {
        self.ok(json!({"cmd": "debug.breakpoint.add", "spec": {"trigger": {"code": {"address": address}}}}));
    }

    #[track_caller]
    pub fn debug_continue(&mut self, pid: u32) {
        self.ok(json!({"cmd": "debug.resume", "pid": pid, "motion": "continue"}));
    }

    #[track_caller]
    pub fn poke(&mut self, pid: u32, addr: u32, data: &str) {
        self.ok(json!({"cmd": "poke", "pid": pid, "addr": addr, "data": data}));
    }

    #[track_caller]
    pub fn ack(&mut self, event: &Value) -> Value {
        self.ok(json!({"cmd": "events.ack", "seq": event["seq"]}))["events"].take()
    }

    /// Acks and reads until a paced stream has no more.
    pub fn drain(&mut self) -> Vec<Value> {
        let mut all = Vec::new();
        loop {
            let batch = self.events_so_far();
            let Some(last) = batch.last() else { return all };
            self.ack(last);
            all.extend(batch);
        }
    }

    /// Returns once the task has run so many more instructions.
    #[track_caller]
    pub fn see_running(&mut self, pid: u32, instructions: u64) {
        let goal = self.steps(pid) + instructions;
        eventually(|| (self.steps(pid) >= goal).then_some(()));
    }

    /// Null if there is no such task.
    pub fn task(&mut self, pid: u32) -> Value {
        let reply = self.ok(json!({"cmd": "ps"}));
        reply["tasks"]["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|task| task["pid"] == pid)
            .cloned()
            .unwrap_or_default()
    }

    pub fn steps(&mut self, pid: u32) -> u64 {
        self.task(pid)["accounted_steps"].as_u64().unwrap()
    }

    /// `None` once the server has closed the connection.
    pub fn event(&mut self) -> Option<Value> {
        self.events.pop_front().or_else(|| self.line())
    }

    /// The next event of this type.
    #[track_caller]
    pub fn expect(&mut self, kind: &str) -> Value {
        std::iter::from_fn(|| self.event())
            .find(|event| event["type"] == kind)
            .unwrap_or_else(|| panic!("no {kind} came"))
    }

    /// The next `task_state` with this reason.
    #[track_caller]
    pub fn expect_state(&mut self, reason: &str) -> Value {
        std::iter::repeat_with(|| self.expect("task_state"))
            .find(|event| event["data"]["reason"] == reason)
            .unwrap()
    }

    /// All the events that the server has had for this stream up to now.
    pub fn events_so_far(&mut self) -> Vec<Value> {
        // The first reply may overtake events of the same moment.
        (0..2).for_each(|_| _ = self.ok(json!({"cmd": "ping"})));
        self.events.drain(..).collect()
    }

    pub fn is_closed(&mut self) -> bool {
        std::iter::from_fn(|| self.unchecked_line()).all(|line| line.get("status").is_none())
    }
}

/// One field of each, as text, joined by blanks.
pub fn column<'a>(items: impl IntoIterator<Item = &'a Value>, pointer: &str) -> String {
    let text = |item: &Value| {
        item.pointer(pointer)
            .map_or("-".into(), |field| field.as_str().map_or(field.to_string(), str::to_owned))
    };
    items.into_iter().map(text).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

#[track_caller]
pub fn number(field: &Value) -> u64 {
    field.as_u64().unwrap_or_else(|| panic!("{field} is no number"))
}

/// Objects may have more fields than expected, at any depth.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(fields)) => fields
                .iter()
                .all(|(key, field)| actual.get(key).is_some_and(|found| has(found, field))),
            (Value::Array(actual), Value::Array(wanted)) => {
                actual.len() == wanted.len() && actual.iter().zip(wanted).all(|(a, b)| has(a, b))
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "\n     got {actual}\nexpected {expected}");
}
