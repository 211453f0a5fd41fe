//! The targets and transports that the scenarios run on.

use std::any::Any;
use std::path::{Path, PathBuf};

use hsx_python::{PythonTarget, Script};
use hsx_target::{Config, HsxTarget, Launch};
use hsxdbg::{Client, Pid, StopReason};

use crate::debuggee::Debuggee;
use crate::support::Execd;
use crate::support::lua::{self, Mode};

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Hsx,
    StandaloneHsx,
    LuaScript,
    EmbeddedLua,
    Python,
}

#[derive(Clone, Copy)]
pub enum Wire {
    InProcess,
    /// To an `hsx execd` or a host of its own.
    Tcp,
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
            Subject::LuaScript | Subject::EmbeddedLua => {
                programs.join("lua").join(name).with_extension("lua")
            }
            Subject::Python => programs.join("python").join(name).with_extension("py"),
        }
    }

    /// What the outermost function is called.
    pub fn main(self) -> &'static str {
        match self.subject {
            Subject::Hsx | Subject::StandaloneHsx => "main",
            Subject::LuaScript | Subject::EmbeddedLua => "main chunk",
            Subject::Python => "<module>",
        }
    }

    /// There a step out ends on the line of the call, `break` is a line, and an error has a type.
    pub fn unless_python(self, usual: &'static str, in_python: &'static str) -> &'static str {
        if self.subject == Subject::Python { in_python } else { usual }
    }

    pub fn launch(self, name: &str) -> Debuggee {
        let path = self.program(name);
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
            (Subject::EmbeddedLua, Wire::InProcess) => in_lua(Mode::Embedded),
            (Subject::EmbeddedLua, Wire::Tcp) => in_lua(Mode::EmbeddedOverTcp),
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
            (_, Wire::Tcp) => {
                let execd = Execd::with(&["--no-store"]);
                let client = Client::connect(execd.options().lossless()).unwrap();
                let pid = client.load(program.to_str().unwrap()).unwrap().pid;
                (client, pid, Box::new(execd))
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
