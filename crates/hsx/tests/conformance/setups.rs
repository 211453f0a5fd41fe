//! The targets and transports that the scenarios run on.

use std::any::Any;
use std::path::{Path, PathBuf};

use hsx_python::{PythonTarget, Script};
use hsx_target::{Config, HsxTarget, Launch};
use hsxdbg::{Client, Options, Pid, StopReason};

use crate::debuggee::Debuggee;
use crate::support::Execd;
use crate::support::bench::Bench;
use crate::support::lua::{self, Mode};
use crate::support::nats::Nats;
use crate::support::relay::Relay;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Hsx,
    StandaloneHsx,
    LuaScript,
    RecordedLua,
    EmbeddedLua,
    Python,
}

#[derive(Clone, Copy)]
pub enum Wire {
    InProcess,
    /// To an `hsx execd` or a host of its own.
    Tcp,
    /// To the executive of an `hsx vm`.
    SplitVm,
    Relay,
    /// To a manager's node.
    Nats,
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub subject: Subject,
    pub wire: Wire,
}

impl Setup {
    pub fn program(self, name: &str) -> PathBuf {
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/programs");
        match self.subject {
            Subject::Hsx | Subject::StandaloneHsx => {
                programs.join("hsx").join(name).with_extension("mvasm")
            }
            Subject::LuaScript | Subject::RecordedLua | Subject::EmbeddedLua => {
                programs.join("lua").join(name).with_extension("lua")
            }
            Subject::Python => programs.join("python").join(name).with_extension("py"),
        }
    }

    /// What the outermost function is called.
    pub fn main(self) -> &'static str {
        match self.subject {
            Subject::Hsx | Subject::StandaloneHsx => "main",
            Subject::LuaScript | Subject::RecordedLua | Subject::EmbeddedLua => "main chunk",
            Subject::Python => "<module>",
        }
    }

    /// There a step out ends on the line of the call, `break` is a line, and an error has a type.
    pub fn unless_python(self, usual: &'static str, in_python: &'static str) -> &'static str {
        if self.subject == Subject::Python { in_python } else { usual }
    }

    pub fn launch(self, name: &str) -> Debuggee {
        self.launch_file(self.program(name))
    }

    pub fn launch_file(self, path: PathBuf) -> Debuggee {
        let (client, pid, server) = self.start(&path);
        Debuggee::new(path, client, pid, server)
    }

    /// Gives a client whose program is stopped at its entry, with its pid and any server.
    fn start(self, program: &Path) -> (Client, Pid, Box<dyn Any>) {
        let in_lua = |mode| {
            let (client, pid, hosting) = lua::start(mode, program);
            (client, pid, Box::new(hosting) as _)
        };
        match (self.subject, self.wire) {
            (Subject::LuaScript, _) => in_lua(Mode::Script),
            (Subject::RecordedLua, _) => in_lua(Mode::Recorded),
            (Subject::EmbeddedLua, Wire::InProcess) => in_lua(Mode::Embedded),
            (Subject::EmbeddedLua, Wire::Tcp) => in_lua(Mode::EmbeddedOverTcp),
            (Subject::EmbeddedLua, _) => in_lua(Mode::EmbeddedBehindRelay),
            (Subject::Python, _) => {
                let script = Script {
                    python: Some(crate::support::python()),
                    path: program.into(),
                    ..Script::default()
                };
                at_entry(PythonTarget::launch(script).unwrap())
            }
            (_, Wire::InProcess) => {
                let config = Config {
                    standalone: self.subject == Subject::StandaloneHsx,
                    ..Config::default()
                };
                let launch = Launch { programs: vec![program.into()], config, ..Launch::default() };
                at_entry(HsxTarget::launch(launch).unwrap())
            }
            (_, wire) => {
                let (options, servers) = wire.serve();
                let client = Client::connect(options.lossless()).unwrap();
                let pid = client.load(program.to_str().unwrap()).unwrap().pid;
                (client, pid, servers)
            }
        }
    }
}

impl Wire {
    fn serve(self) -> (Options, Box<dyn Any>) {
        match self {
            Self::InProcess | Self::Tcp => {
                let execd = Execd::with(&["--no-store"]);
                (execd.options(), Box::new(execd))
            }
            Self::SplitVm => {
                let vm = Execd::vm(0, &["--no-store"]);
                let execd = Execd::before(vm.port, 0, &[]);
                (execd.options(), Box::new((execd, vm)))
            }
            Self::Relay => {
                let execd = Execd::with(&["--no-store"]);
                let relay = Relay::to(execd.port);
                (relay.options(), Box::new((relay, execd)))
            }
            Self::Nats => {
                let nats = Nats::start();
                let node = Bench::node(&nats, "node", "vm.arguments = ['--no-store']");
                (nats.options("node"), Box::new((node, nats)))
            }
        }
    }
}

fn at_entry(target: impl hsx_engine::Target + Send + 'static) -> (Client, Pid, Box<dyn Any>) {
    let client = Client::new(hsx_engine::spawn(Default::default(), target).unwrap());
    let entry = client.wait_for_stop(|event| panic!("{event:?}")).unwrap();
    assert_eq!(entry.reason, StopReason::Entry);
    (client, entry.pid, Box::new(()))
}
