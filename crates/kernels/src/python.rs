//! IPython in a worker, whose side is `python/_hsx_kernel`.
//!
//! It takes the orders `request`, `interrupt`, `close` and `answer`. What it says back is [`News`], by
//! the same names.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hsx_jupyter::{
    Debugging, Description, Failure, Job, Language, News, Outlet, Question, Stream, json_bytes,
    lock,
};
use hsx_python::{Inbox, Parcel, PythonTarget, Recipe, Tiding, Worker, describe_death};
use hsxdbg::{Client, ErrorCode};
use serde_json::{Map, Value, json};

const MODULES: &[(&str, &str)] = hsx_python::modules![
    "_hsx_kernel/__init__",
    "_hsx_kernel/application",
    "_hsx_kernel/comms",
    "_hsx_kernel/disguise",
    "_hsx_kernel/explorer",
    "_hsx_kernel/late_tls",
    "_hsx_kernel/origins",
    "_hsx_kernel/prompts",
    "_hsx_kernel/requests",
    "_hsx_kernel/start",
    "_hsx_kernel/streams",
    "_hsx_kernel/subshells",
    "_hsx_kernel/waiting",
    "_hsx_kernel/zmqshell",
];
/// For exit handlers to run, and history to be written.
const FOR_ENDING: Duration = Duration::from_secs(2);

pub struct Settings {
    /// Without one, it is the active environment's.
    pub python: Option<PathBuf>,
    pub enters_libraries: bool,
    /// Otherwise their output goes to the cell that began last.
    pub threads_keep_their_cell: bool,
}

/// Whether IPython has come up.
enum Health {
    /// With the job that waits, and what Python has written to its standard error.
    Starting(Vec<(u32, Option<u64>)>, String),
    Ready,
    /// The kernel stays, to say why where the user looks. Jupyter would only start it again and again.
    Unusable(Failure),
}

struct Shared {
    outlet: Outlet,
    health: Mutex<Health>,
    /// While the debugger is attached.
    inbox: Mutex<Option<Arc<Inbox>>>,
}

#[derive(Clone)]
pub struct Python {
    worker: Option<Arc<Worker>>,
    shared: Arc<Shared>,
}

impl Python {
    pub fn start(settings: &Settings, outlet: Outlet) -> Self {
        let health = Health::Starting(Vec::new(), String::new()).into();
        let shared = Arc::new(Shared { outlet, health, inbox: Mutex::default() });
        let launch = || {
            let recipe = Recipe {
                python: hsx_python::find_interpreter(settings.python.as_deref())
                    .map_err(|why| why.message)?,
                entry: "_hsx_kernel.start",
                modules: MODULES,
                settings: Map::from_iter([
                    ("enters_libraries".into(), settings.enters_libraries.into()),
                    ("threads_keep_their_cell".into(), settings.threads_keep_their_cell.into()),
                ]),
                ..Recipe::default()
            };
            let hearer = shared.clone();
            Worker::start(&recipe, move |tiding| hearer.hear(tiding))
                .map_err(|why| format!("cannot start {}: {why}", recipe.python.display()))
        };
        let worker = launch().inspect_err(|why| shared.give_up(why)).ok().map(Arc::new);
        Self { worker, shared }
    }

    fn order(&self, name: &'static str, details: &Value) {
        self.worker.iter().for_each(|worker| worker.order(name, [json_bytes(details)]));
    }

    fn worker(&self) -> hsxdbg::Result<&Arc<Worker>> {
        match (&*lock(&self.shared.health), &self.worker) {
            (Health::Unusable(failure), _) => Err(ErrorCode::LoadFailed.because(&failure.message)),
            (_, worker) => {
                worker.as_ref().ok_or_else(|| ErrorCode::Ended.because("Python has ended"))
            }
        }
    }

    fn explore(&self, function: &str, arguments: Value) -> hsxdbg::Result<Value> {
        self.worker()?.call(&format!("_hsx_kernel.explorer.{function}"), arguments)
    }
}

impl Shared {
    fn hear(&self, tiding: Tiding) {
        match tiding {
            Tiding::Text { stream, origin, text } => {
                if let Health::Starting(_, said) = &mut *lock(&self.health) {
                    return said.push_str(&text);
                }
                let stream = if stream == hsx_python::Stream::Stdout {
                    Stream::Stdout
                } else {
                    Stream::Stderr
                };
                self.outlet.tell_in_turn(origin, News::Text(stream, text));
            }
            Tiding::Parcel { ref parcel, .. } if parcel.name() == b"debug" => {
                let inbox = lock(&self.inbox).clone();
                if let Some(inbox) = inbox {
                    inbox.hear(tiding);
                }
            }
            Tiding::Parcel { origin, parcel } => self
                .translate(parcel)
                .into_iter()
                .for_each(|news| self.outlet.tell_in_turn(origin, news)),
            Tiding::Ended(status) => {
                let death = format!("Python {}", describe_death(status));
                let said = match &*lock(&self.health) {
                    Health::Starting(_, said) => Some(said.trim().to_owned()),
                    _ => None,
                };
                match said {
                    Some(said) => self.give_up(if said.is_empty() { &death } else { &said }),
                    None => {
                        self.outlet.tell(0, News::Ended(Some(Failure::new("KernelDied", death))))
                    }
                }
            }
        }
    }

    fn translate(&self, mut parcel: Parcel) -> Option<News> {
        let details = parcel.part(1);
        Some(match parcel.name() {
            b"begun" => News::Begun,
            b"publish" => News::Publish {
                kind: String::from_utf8_lossy(details).into(),
                parts: parcel.0.split_off(2),
            },
            b"prompt" => {
                let (number, text, is_secret) = serde_json::from_slice(details).ok()?;
                News::Prompt { number, text, is_secret }
            }
            b"withdrawn" => News::Withdrawn(serde_json::from_slice(details).ok()?),
            b"done" => {
                let (has_failed, released): (bool, Vec<u32>) =
                    serde_json::from_slice(details).ok()?;
                released.into_iter().for_each(|origin| self.outlet.tell(origin, News::Released));
                News::Done { reply: parcel.0.pop().filter(|reply| !reply.is_empty()), has_failed }
            }
            b"exit" => News::Ended(None),
            b"ready" => {
                // What startup files have printed belongs to no cell.
                if let Health::Starting(_, said) =
                    std::mem::replace(&mut *lock(&self.health), Health::Ready)
                {
                    eprint!("{said}");
                }
                return None;
            }
            _ => return None,
        })
    }

    fn give_up(&self, why: &str) {
        eprintln!("hsx kernel: {why}");
        let (failure, mut health) = (Failure::new("KernelUnusable", why), lock(&self.health));
        if let Health::Starting(jobs, _) =
            std::mem::replace(&mut *health, Health::Unusable(failure.clone()))
        {
            jobs.into_iter().for_each(|(origin, count)| self.refuse(origin, count, &failure));
        }
    }

    /// A cell has a `count`.
    fn refuse(&self, origin: u32, count: Option<u64>, failure: &Failure) {
        let mut content = failure.content();
        if let Some(count) = count {
            self.outlet.tell(origin, News::publish("error", &content));
            content["execution_count"] = count.into();
        }
        [News::reply(&content), News::Released]
            .into_iter()
            .for_each(|news| self.outlet.tell(origin, news));
    }
}

impl Language for Python {
    fn describe(&self) -> Description {
        let version = self.worker.as_ref().and_then(|worker| worker.version()).unwrap_or("3");
        Description {
            banner: format!("Python {version}, with IPython, in hsx {}", env!("CARGO_PKG_VERSION")),
            language: json!({
                "name": "python",
                "version": version,
                "mimetype": "text/x-python",
                "file_extension": ".py",
                "codemirror_mode": {"name": "ipython", "version": 3},
                "pygments_lexer": "ipython3",
                "nbconvert_exporter": "python",
            }),
            has_subshells: true,
        }
    }

    fn submit(&mut self, Job { origin, subshell, kind, cell, parts }: Job) {
        let count = cell.as_ref().map(|cell| cell.count);
        match &mut *lock(&self.shared.health) {
            Health::Unusable(failure) => return self.shared.refuse(origin, count, failure),
            Health::Starting(jobs, _) => jobs.push((origin, count)),
            Health::Ready => {}
        }
        let details = json_bytes(
            &json!({"origin": origin, "subshell": subshell, "kind": kind, "cell": cell}),
        );
        if let Some(worker) = &self.worker {
            worker.order("request", [details].into_iter().chain(parts));
        }
    }

    /// A signal reaches the main thread in a system call, and in native code that looks for one.
    fn interrupt(&mut self, subshell: u32) {
        match &self.worker {
            Some(worker)
                if subshell == 0 && matches!(*lock(&self.shared.health), Health::Ready) =>
            {
                worker.interrupt()
            }
            _ if subshell != 0 => self.order("interrupt", &subshell.into()),
            _ => {}
        }
    }

    fn close_subshell(&mut self, subshell: u32) {
        self.order("close", &subshell.into());
    }

    fn answer(&mut self, prompt: u32, text: String) {
        self.order("answer", &json!([prompt, text]));
    }

    fn debugging(&self) -> Arc<dyn Debugging> {
        Arc::new(self.clone())
    }

    fn shut_down(&mut self) {
        self.interrupt(0);
        if lock(&self.shared.inbox).is_some() {
            // A cell that is stopped has to go on to be interrupted.
            let own = self.clone();
            std::thread::spawn(move || own.detach());
        }
        self.close_subshell(0);
        self.worker.iter().for_each(|worker| worker.end(FOR_ENDING));
    }
}

impl Debugging for Python {
    fn attach(&self) -> hsxdbg::Result<Option<Client>> {
        let inbox = lock(&self.shared.inbox).insert(Arc::default()).clone();
        self.explore("attach", json!([]))?;
        let engine = hsx_engine::spawn(
            Default::default(),
            PythonTarget::join(self.worker()?.clone(), inbox),
        );
        engine
            .map(|connection| Some(Client::new(connection)))
            .map_err(|why| ErrorCode::Refused.because(why))
    }

    fn detach(&self) {
        // If Python has ended, so has its debugger.
        let _ = self.explore("detach", json!([]));
        *lock(&self.shared.inbox) = None;
    }

    fn is_python(&self) -> bool {
        true
    }

    fn ask(&self, question: Question) -> hsxdbg::Result<Value> {
        match question {
            Question::Variables { parent, start, count } => {
                self.explore("variables", json!([parent, start, count]))
            }
            Question::Render { name, frame } => self.explore("render", json!([name, frame])),
            Question::CopyToGlobals { name, to, frame } => {
                self.explore("copy_to_globals", json!([name, to, frame]))
            }
            Question::Modules => self.explore("modules", json!([])),
        }
    }
}
