//! The debugger's thread. It carries requests to the adapter of `hsx dap`, and mends what a notebook
//! has otherwise: the program is there already, outlives the session, and has no `configurationDone`.

mod extras;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};

use hsx_dap::{Adapter, Defaults};
use hsx_debuggee::Origin;
use hsxdbg::{ErrorCode, Result};
use serde_json::{Value, json};

use crate::kernel::Request;
use crate::outlet::Mail;
use crate::{Cells, Debugging, Outlet, Stream};

pub enum Errand {
    Request(Box<Request>),
    Follow(Box<Origin>, SyncSender<(Stream, String)>),
    /// The program has news.
    Attend,
    /// The cells have been interrupted, which a stopped one cannot notice.
    Interrupted,
}

struct Debugger {
    outlet: Outlet,
    cells: Cells,
    language: Arc<dyn Debugging>,
    adapter: Option<Adapter>,
    last_seq: u64,
    /// They go after the response that is being made.
    events: Vec<Value>,
    /// Of the task that is followed.
    output: Option<SyncSender<(Stream, String)>>,

    // What a client that comes later is told.
    breakpoints: BTreeMap<String, Value>,
    stopped_threads: BTreeSet<u64>,
    exception_filters: Value,
}

pub fn spawn(
    outlet: Outlet,
    cells: Cells,
    language: Arc<dyn Debugging>,
    errands: Receiver<Errand>,
) -> std::io::Result<()> {
    let serve = move || {
        let (adapter, last_seq, events, output, breakpoints, stopped_threads) = Default::default();
        let mut debugger = Debugger {
            outlet,
            cells,
            language,
            adapter,
            last_seq,
            events,
            output,
            breakpoints,
            stopped_threads,
            exception_filters: json!([]),
        };
        errands.into_iter().for_each(|errand| debugger.run(errand));
    };
    std::thread::Builder::new().name("debugger".into()).spawn(serve).map(drop)
}

fn not_started() -> hsxdbg::Error {
    ErrorCode::Refused.because("the debugger has not been started; send initialize and attach")
}

impl Debugger {
    fn run(&mut self, errand: Errand) {
        match errand {
            Errand::Request(request) => {
                let response = self.respond(request.message.content());
                self.outlet.post(Mail::DebugReply(request, response));
            }
            Errand::Follow(task, output) if self.outlet.is_debugged() => {
                let adopted = self.adapter.as_mut().map(|adapter| adapter.adopt(&task));
                self.output = adopted.is_some_and(|outcome| outcome.is_ok()).then_some(output);
            }
            Errand::Interrupted if self.output.is_some() => self.let_go(),
            Errand::Interrupted => {
                self.attend();
                if let Some(thread) = self.stopped_threads.first().copied() {
                    self.language.await_interrupt();
                    let _ = self.perform("continue", json!({"threadId": thread}));
                }
            }
            Errand::Follow(..) | Errand::Attend => {}
        }
        self.attend();
        for mut event in std::mem::take(&mut self.events) {
            event["seq"] = self.next_seq();
            self.outlet.post(Mail::DebugEvent(event));
        }
    }

    fn next_seq(&mut self) -> Value {
        self.last_seq += 1;
        self.last_seq.into()
    }

    fn respond(&mut self, mut request: Value) -> Value {
        let command = request["command"].as_str().unwrap_or_default().to_owned();
        let arguments = request.get_mut("arguments").map(Value::take).filter(Value::is_object);
        let outcome = self.perform(&command, arguments.unwrap_or(json!({})));
        let mut response = json!({
            "seq": self.next_seq(),
            "type": "response",
            "request_seq": request["seq"],
            "command": command,
            "success": outcome.is_ok(),
            "body": {},
        });
        match outcome {
            Ok(Value::Null) => {}
            Ok(body) => response["body"] = self.without_foreign_types(body),
            Err(error) => response["message"] = error.message.into(),
        }
        response
    }

    /// JupyterLab shows a variable's type in place of its value, unless that is one of Python's.
    fn without_foreign_types(&self, mut body: Value) -> Value {
        let listed = body.get_mut("variables").and_then(Value::as_array_mut);
        for variable in listed.filter(|_| !self.language.is_python()).into_iter().flatten() {
            variable.as_object_mut().map(|fields| fields.remove("type"));
        }
        body
    }

    fn perform(&mut self, command: &str, arguments: Value) -> Result<Value> {
        if let Some(outcome) = self.extra(command, &arguments) {
            return outcome;
        }
        match command {
            "initialize" => self.initialize(arguments),
            "attach" | "launch" => self.attach(),
            "configurationDone" => Ok(Value::Null),
            "terminate" => {
                self.outlet.interrupt();
                Ok(Value::Null)
            }
            "disconnect" => {
                self.disconnect();
                if arguments["terminateDebuggee"] == true {
                    self.outlet.interrupt();
                }
                Ok(Value::Null)
            }
            "restart" | "terminateThreads" => {
                Err(ErrorCode::Unsupported.because("restart or interrupt the kernel instead"))
            }
            "setBreakpoints" => self.set_breakpoints(arguments),
            "setExceptionBreakpoints" => self
                .forward(command, arguments.clone())
                .inspect(|_| self.exception_filters = arguments["filters"].clone()),
            // JupyterLab shows a stop until it hears this, and a step may well run to the cell's end.
            "continue" | "next" | "stepIn" | "stepOut" | "stepBack" | "reverseContinue" => {
                self.attend();
                let (earlier, stopped) =
                    (self.events.len(), std::mem::take(&mut self.stopped_threads));
                let outcome = self.forward(command, arguments);
                match (&outcome, stopped.first()) {
                    (Ok(_), Some(&thread)) => self.events.insert(earlier, continued(thread)),
                    _ => self.stopped_threads.extend(stopped),
                }
                outcome
            }
            _ => self.forward(command, arguments),
        }
    }

    /// A second client leaves the first one's session as it is.
    fn initialize(&mut self, arguments: Value) -> Result<Value> {
        let (outlet, launcher) = (self.outlet.clone(), Arc::new(|_: &_| Err(not_started())));
        let fresh =
            Adapter::new(launcher, Defaults::default(), move || outlet.errand(Errand::Attend));
        let earlier = self.adapter.replace(fresh).filter(|_| self.outlet.is_debugged());
        let outcome = self.forward("initialize", arguments);
        self.adapter = earlier.or(self.adapter.take().filter(|_| outcome.is_ok()));
        outcome.map(|mut capabilities| {
            capabilities["supportsRestartRequest"] = false.into();
            capabilities["supportsModulesRequest"] = true.into();
            capabilities
        })
    }

    fn attach(&mut self) -> Result<Value> {
        if self.adapter.is_none() {
            self.initialize(json!({}))?;
        }
        if !self.outlet.is_debugged() {
            if let (Some(client), Some(adapter)) = (self.language.attach()?, &mut self.adapter) {
                adapter.adopt(&Origin::Joined(client))?;
            }
            self.outlet.set_debugged(true);
        }
        self.events.push(json!({"type": "event", "event": "initialized"}));
        Ok(Value::Null)
    }

    fn disconnect(&mut self) {
        self.let_go();
        self.adapter = None;
        self.breakpoints.clear();
        self.exception_filters = json!([]);
        if self.outlet.is_debugged() {
            self.outlet.set_debugged(false);
            self.language.detach();
        }
    }

    fn let_go(&mut self) {
        self.adapter.iter_mut().for_each(Adapter::let_go);
        self.output = None;
        self.events.extend(std::mem::take(&mut self.stopped_threads).into_iter().map(continued));
    }

    /// JupyterLab draws only what the response names, and a cell has mostly yet to run.
    fn set_breakpoints(&mut self, arguments: Value) -> Result<Value> {
        let mut body = self.forward("setBreakpoints", arguments.clone())?;
        let (source, asked) = (&arguments["source"], &arguments["breakpoints"]);
        let last_line = source["path"].as_str().and_then(|path| self.cells.line_count(path));
        for (index, set) in body["breakpoints"].as_array_mut().into_iter().flatten().enumerate() {
            let line = set.get("line").unwrap_or(&asked[index]["line"]).clone();
            if set["reason"] == "pending" {
                *set = json!({"id": set["id"], "verified": true});
                if line.as_u64().zip(last_line).is_some_and(|(line, last)| line > last as u64) {
                    (set["verified"], set["reason"]) = (false.into(), "failed".into());
                    set["message"] = format!("the cell has no code at or after line {line}").into();
                }
            }
            (set["line"], set["source"]) = (line, source.clone());
        }
        if let Some(path) = source["path"].as_str() {
            self.breakpoints.insert(path.into(), asked.clone());
            self.breakpoints.retain(|_, asked| asked.get(0).is_some());
        }
        Ok(body)
    }

    fn forward(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let request = hsx_dap::Request {
            seq: 1,
            command: command.into(),
            arguments: Ok(arguments),
            is_cancelled: false,
        };
        self.adapter.as_mut().ok_or_else(not_started)?.handle(request);
        let mut response = self.gather().unwrap_or_default();
        match response["body"]["error"]["format"].as_str() {
            Some(why) if response["success"] != true => Err(ErrorCode::Refused.because(why)),
            _ => Ok(response["body"].take()),
        }
    }

    fn attend(&mut self) {
        self.adapter.iter_mut().for_each(Adapter::attend);
        self.gather();
    }

    /// Gives the response, if the adapter has one.
    fn gather(&mut self) -> Option<Value> {
        let mut response = None;
        for message in self.adapter.as_mut()?.take_messages() {
            let (body, thread) = (&message["body"], message["body"]["threadId"].as_u64());
            match message["event"].as_str() {
                None => response = Some(message),
                Some("output") if let Some(output) = &self.output => {
                    let stream = match body["category"].as_str() {
                        Some("stderr" | "important") => Stream::Stderr,
                        _ if body["category"] == "stdout" || body.get("line").is_some() => {
                            Stream::Stdout
                        }
                        _ => continue,
                    };
                    let _ =
                        output.send((stream, body["output"].as_str().unwrap_or_default().into()));
                }
                Some("terminated") => self.let_go(),
                // Its own life is not the kernel's, and its breakpoints are not yet the cells'.
                Some("initialized" | "exited" | "process" | "capabilities" | "breakpoint") => {}
                Some(event) => {
                    if let "stopped" | "continued" = event {
                        self.stopped_threads =
                            thread.filter(|_| event == "stopped").into_iter().collect();
                    }
                    self.events.push(message);
                }
            }
        }
        response
    }
}

fn continued(thread: u64) -> Value {
    json!({"type": "event", "event": "continued", "body": {"threadId": thread, "allThreadsContinued": true}})
}
