//! A language that runs one cell at a time, on a thread of this process, and has no comms.

mod history;
mod speaker;

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hsxdbg::{Client, ErrorCode};
use serde_json::{Map, Value, json};

use crate::wire::read_json;
use crate::{Cell, Debugging, Description, Failure, Job, Language, News, Outlet, Question, lock};
use history::History;
pub use speaker::Speaker;

/// For a language to close its files and leave its executive.
const FOR_ENDING: Duration = Duration::from_secs(1);

/// Data by MIME type.
pub type Bundle = Value;

/// Offsets count bytes.
pub trait Interpreter {
    /// Gives its result, if it has one. A user expression is a silent cell.
    fn execute(&mut self, cell: &Cell) -> Result<Option<Bundle>, Failure>;

    /// Where the words start that could follow, and each with its kind.
    fn complete(&mut self, before_cursor: &str) -> (usize, Vec<(String, String)>);

    fn inspect(&mut self, code: &str, cursor: usize, is_detailed: bool) -> Option<String>;

    /// `complete`, `incomplete` or `invalid`.
    fn judge(&mut self, code: &str) -> &'static str;

    /// As for [`Question::Variables`].
    fn variables(&mut self, parent: Option<u32>, start: usize, count: usize) -> Value;
}

/// What other threads can do with an interpreter.
pub trait Remote: Send + Sync {
    fn interrupt(&self);

    /// As [`Debugging::attach`].
    fn attach(&self) -> hsxdbg::Result<Option<Client>>;
}

enum Work {
    Job(Job),
    Variables(Option<u32>, usize, usize, Sender<Value>),
    End,
}

pub struct Plain {
    describe: fn() -> Description,
    shared: Arc<Shared>,
    has_ended: Receiver<()>,
}

struct Shared {
    work: Sender<Work>,
    speaker: Speaker,
    remote: Box<dyn Remote>,
    /// The variables as they were last asked for, which is all there is while a cell runs.
    last_variables: Mutex<Value>,
}

impl Plain {
    /// `start` runs on the interpreter's thread.
    pub fn start<I: Interpreter>(
        outlet: Outlet,
        describe: fn() -> Description,
        start: impl FnOnce(Speaker) -> anyhow::Result<(I, Box<dyn Remote>)> + Send + 'static,
    ) -> anyhow::Result<Self> {
        let ((work, to_do), (tell_started, started), (tell_ended, has_ended)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let speaker = Speaker::new(outlet);
        let own = speaker.clone();
        // As much as a program's main thread has.
        std::thread::Builder::new().name("cells".into()).stack_size(8 << 20).spawn(move || {
            match start(own.clone()) {
                Ok((interpreter, remote)) => {
                    let _ = tell_started.send(Ok(remote));
                    Server { interpreter, speaker: own, history: History::default() }.serve(to_do);
                }
                Err(error) => _ = tell_started.send(Err(error)),
            }
            drop::<Sender<()>>(tell_ended);
        })?;
        let shared =
            Shared { work, speaker, remote: started.recv()??, last_variables: json!([]).into() };
        Ok(Self { describe, shared: shared.into(), has_ended })
    }
}

impl Language for Plain {
    fn describe(&self) -> Description {
        (self.describe)()
    }

    fn submit(&mut self, job: Job) {
        if self.shared.work.send(Work::Job(job)).is_err() {
            self.shared
                .speaker
                .outlet()
                .tell(0, News::Ended(Some(Failure::new("Crash", "the interpreter has failed"))));
        }
    }

    fn interrupt(&mut self, _: u32) {
        let shared = self.shared.clone();
        if let Some(origin) = shared.speaker.raise_interrupt() {
            // It may take a request over the network.
            std::thread::spawn(move || {
                shared.speaker.while_running(origin, || shared.remote.interrupt())
            });
        }
    }

    fn answer(&mut self, prompt: u32, text: String) {
        self.shared.speaker.answer(prompt, text);
    }

    fn debugging(&self) -> Arc<dyn Debugging> {
        self.shared.clone()
    }

    fn shut_down(&mut self) {
        self.interrupt(0);
        let _ = self.shared.work.send(Work::End);
        let _ = self.has_ended.recv_timeout(FOR_ENDING);
    }
}

impl Debugging for Shared {
    fn attach(&self) -> hsxdbg::Result<Option<Client>> {
        self.remote.attach()
    }

    fn await_interrupt(&self) {
        if let Some(origin) = self.speaker.raise_interrupt() {
            self.speaker.while_running(origin, || self.remote.interrupt());
        }
    }

    fn ask(&self, question: Question) -> hsxdbg::Result<Value> {
        const FOR_A_TURN: Duration = Duration::from_millis(200);
        let (parent, start, count) = match question {
            Question::Variables { parent, start, count } => (parent, start, count),
            Question::Modules => return Ok(json!([])),
            _ => return Err(ErrorCode::Unsupported.because("only the Python kernel can do that")),
        };
        let (reply_to, reply) = mpsc::channel();
        if !self.speaker.is_running() {
            let _ = self.work.send(Work::Variables(parent, start, count, reply_to));
        } else {
            drop(reply_to);
        }
        match (reply.recv_timeout(FOR_A_TURN), parent) {
            (Ok(listed), None) => {
                Ok(listed).inspect(|listed| lock(&self.last_variables).clone_from(listed))
            }
            (Ok(listed), Some(_)) => Ok(listed),
            (Err(_), None) => Ok(lock(&self.last_variables).clone()),
            (Err(_), Some(_)) => Err(ErrorCode::Running.because("a cell is running")),
        }
    }
}

struct Server<I> {
    interpreter: I,
    speaker: Speaker,
    history: History,
}

impl<I: Interpreter> Server<I> {
    fn serve(mut self, work: Receiver<Work>) {
        for work in work {
            match work {
                Work::Job(job) => {
                    self.speaker.begin(&job);
                    let reply = self.answer(&job);
                    self.speaker.end(reply.as_ref());
                }
                Work::Variables(parent, start, count, reply_to) => {
                    _ = reply_to.send(self.interpreter.variables(parent, start, count))
                }
                Work::End => return,
            }
        }
    }

    fn answer(&mut self, job: &Job) -> Option<Value> {
        let content = read_json(&job.parts[3]).unwrap_or_default();
        let code = content["code"].as_str().unwrap_or_default();
        // The protocol counts code points.
        let asked =
            content["cursor_pos"].as_u64().and_then(|at| code.char_indices().nth(at as usize));
        let cursor = asked.map_or(code.len(), |(at, _)| at);
        let mut reply = match (&*job.kind, &job.cell) {
            (_, Some(cell)) => return Some(self.execute(cell, &content["user_expressions"])),
            ("complete_request", _) => {
                let (start, words) = self.interpreter.complete(&code[..cursor]);
                let [start, end] = [start, cursor].map(|at| code[..at].chars().count());
                let typed = words.iter().map(
                    |(word, kind)| json!({"start": start, "end": end, "text": word, "type": kind}),
                );
                json!({
                    "matches": Vec::from_iter(words.iter().map(|(word, _)| word)),
                    "cursor_start": start,
                    "cursor_end": end,
                    "metadata": {"_jupyter_types_experimental": Vec::from_iter(typed)},
                })
            }
            ("inspect_request", _) => {
                let text = self.interpreter.inspect(code, cursor, content["detail_level"] == 1);
                json!({"found": text.is_some(), "data": text.map_or(json!({}), |text| json!({"text/plain": text})), "metadata": {}})
            }
            ("is_complete_request", _) => {
                return Some(match self.interpreter.judge(code) {
                    "incomplete" => json!({"status": "incomplete", "indent": "  "}),
                    status => json!({"status": status}),
                });
            }
            ("history_request", _) => json!({"history": self.history.query(&content)}),
            ("comm_info_request", _) => json!({"comms": {}}),
            ("comm_open", _) => {
                self.speaker
                    .publish("comm_close", &json!({"comm_id": content["comm_id"], "data": {}}));
                return None;
            }
            _ => return None,
        };
        reply["status"] = "ok".into();
        Some(reply)
    }

    fn execute(&mut self, cell: &Cell, expressions: &Value) -> Value {
        let outcome = self.interpreter.execute(cell);
        if cell.store_history {
            let shown = outcome
                .as_ref()
                .ok()
                .and_then(|result| Some(result.as_ref()?["text/plain"].clone()));
            self.history.add(cell.count, &cell.code, shown.unwrap_or_default());
        }
        let mut reply = match outcome {
            Ok(result) => {
                if let Some(data) = result {
                    self.speaker.publish(
                        "execute_result",
                        &json!({"execution_count": cell.count, "data": data, "metadata": {}}),
                    );
                }
                let evaluate = |(name, code): (&String, &Value)| {
                    let cell = Cell {
                        code: code.as_str().unwrap_or_default().into(),
                        silent: true,
                        store_history: false,
                        ..cell.clone()
                    };
                    let shown = |data: Option<Bundle>| json!({"status": "ok", "data": data.unwrap_or(json!({})), "metadata": {}});
                    (
                        name.clone(),
                        self.interpreter
                            .execute(&cell)
                            .map_or_else(|failure| failure.content(), shown),
                    )
                };
                let evaluated =
                    Map::from_iter(expressions.as_object().into_iter().flatten().map(evaluate));
                json!({"status": "ok", "payload": [], "user_expressions": evaluated})
            }
            Err(failure) => {
                self.speaker.publish("error", &failure.content());
                failure.content()
            }
        };
        reply["execution_count"] = cell.count.into();
        reply
    }
}
