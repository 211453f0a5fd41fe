//! A Python process, and the ways to and from it.
//!
//! Orders go down a socket, which is its standard input at first. What it says comes up the pipe behind
//! its descriptor 1, in marked frames among whatever else is written there, so all of that has one
//! order. A large parcel takes the socket, and leaves a frame in its place. Most answers to calls take
//! the socket too, as they must pass output that nobody reads.

mod calls;
mod ending;
mod frames;
mod output;
mod parcel;

use std::io::{self, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Map, Value, json};

use calls::Calls;
use ending::Ending;
use hsx_support::group::{Group, Signal, Warden};
use output::Output;
pub use parcel::Parcel;

const BOOT: &str = include_str!("../../python/boot.py");
const MODULES: &[(&str, &str)] = crate::modules![
    "_hsx/__init__",
    "_hsx/channel",
    "_hsx/outlet",
    "_hsx/script",
    "_hsx/debug/__init__",
    "_hsx/debug/code",
    "_hsx/debug/errors",
    "_hsx/debug/evaluation",
    "_hsx/debug/events",
    "_hsx/debug/inspection",
    "_hsx/debug/points",
    "_hsx/debug/stacks",
    "_hsx/debug/stops",
    "_hsx/debug/texts",
    "_hsx/debug/tracer",
    "_hsx/debug/values",
];

#[derive(Clone, Default)]
pub struct Recipe {
    pub python: PathBuf,
    /// The module whose `main` is run, and any that it needs besides this crate's.
    pub entry: &'static str,
    pub modules: &'static [(&'static str, &'static str)],
    /// What Python finds in `_hsx.settings`.
    pub settings: Map<String, Value>,
    pub folder: Option<PathBuf>,
    /// Changes to hsx's own. A variable without a value is removed.
    pub environment: Vec<(String, Option<String>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// An origin is a number that Python has given. It is 0 for what was written to a descriptor.
#[derive(Debug)]
pub enum Tiding {
    Text {
        stream: Stream,
        origin: u32,
        text: String,
    },
    Parcel {
        origin: u32,
        parcel: Parcel,
    },
    /// It comes last.
    Ended(ExitStatus),
}

/// Dropping it ends the process and those that it has started.
pub struct Worker {
    orders: Sender<Parcel>,
    calls: Arc<Calls>,
    version: Arc<OnceLock<Option<String>>>,
    group: Group,
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

impl Worker {
    /// Another thread calls `hear`. While that blocks, so in the end does Python's output.
    pub fn start(recipe: &Recipe, hear: impl FnMut(Tiding) + Send + 'static) -> io::Result<Self> {
        let (socket, far_end) = UnixStream::pair()?;
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(&recipe.python);
        if recipe.settings.get("enters_libraries") == Some(&Value::Bool(true)) {
            // Frozen modules have no files to step through.
            command.arg("-Xfrozen_modules=off");
        }
        // Unbuffered, C's output keeps its place too.
        command.args(["-u", "-c", BOOT]);
        command.stdin(Stdio::from(OwnedFd::from(far_end))).stdout(to_stdout).stderr(to_stderr);
        recipe.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        for (name, value) in &recipe.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (ending, on_end) = Ending::new()?;
        let group = Group::start(command, Warden::default(), on_end)?;

        let (mark, calls) = (frames::new_mark(), Arc::<Calls>::default());
        let ((orders, to_send), (pass_on, large)) = (mpsc::channel::<Parcel>(), mpsc::channel());
        let (mut writer, greeting) = (socket.try_clone()?, greeting(recipe, mark));
        spawn("python orders", move || {
            let _ = writer.write_all(&greeting);
            let _ = to_send.iter().try_for_each(|parcel| parcel.write_to(&mut writer));
        })?;
        let (version, answered) = (Arc::<OnceLock<_>>::default(), calls.clone());
        let (told, reader) = (version.clone(), socket.try_clone()?);
        spawn("python socket", move || {
            let (mut reader, mut padded) = (BufReader::new(reader), [0; 32]);
            let read = reader.read_exact(&mut padded).ok();
            told.get_or_init(|| read.map(|()| String::from_utf8_lossy(&padded).trim().into()));
            while let Ok(parcel) = Parcel::read_from(&mut reader) {
                if !answered.take_answer(&parcel, false) && pass_on.send(parcel).is_err() {
                    return;
                }
            }
        })?;
        let output = Output::new([stdout, stderr], mark, large, calls.clone(), Box::new(hear));
        spawn("python output", move || output.pass_on(ending, socket))?;
        Ok(Self { orders, calls, version, group })
    }

    /// Python tells it before it imports anything. `None` if it has not got so far.
    pub fn version(&self) -> Option<&str> {
        self.version.wait().as_deref()
    }

    /// It never blocks. If the process has gone, `hear` is told so.
    pub fn order(&self, name: &'static str, parts: impl IntoIterator<Item = Bytes>) {
        let _ = self.orders.send(Parcel([name.into()].into_iter().chain(parts).collect()));
    }

    /// Like Ctrl+C, it reaches the processes that Python has started too.
    pub fn interrupt(&self) {
        self.group.signal(Signal::INT);
    }

    /// Gives the process that long to end by itself.
    pub fn end(&self, patience: Duration) {
        self.group.wait(patience);
        self.group.kill();
    }

    /// Lets whatever the process has left running outlive hsx.
    pub fn disown(&self) {
        self.group.disown();
    }
}

fn greeting(recipe: &Recipe, mark: frames::Mark) -> Vec<u8> {
    let named = |&(path, text): &(&str, &str)| (path.replace('/', "."), Value::from(text));
    let sources = Map::from_iter(MODULES.iter().chain(recipe.modules).map(named));
    let mut settings = recipe.settings.clone();
    settings.insert("mark".into(), json!(mark));
    format!("{}\n", json!([recipe.entry, settings, sources])).into_bytes()
}

/// As in "Python has died of SIGSEGV".
pub fn describe_death(status: ExitStatus) -> String {
    match status.signal() {
        Some(number) => match signal_hook::low_level::signal_name(number) {
            Some(name) => format!("has died of {name} (signal {number})"),
            None => format!("has died of signal {number}"),
        },
        None => format!("has exited with code {}", status.code().unwrap_or_default()),
    }
}
