//! The targets and transports that the scenarios run on.

use std::any::Any;
use std::path::{Path, PathBuf};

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
        }
    }

    /// What the outermost function is called.
    pub fn main(self) -> &'static str {
        if matches!(self.subject, Subject::Hsx | Subject::StandaloneHsx) {
            "main"
        } else {
            "main chunk"
        }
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
            (_, Wire::InProcess) => {
                let config = Config {
                    standalone: self.subject == Subject::StandaloneHsx,
                    ..Config::default()
                };
                let launch = Launch { programs: vec![program.into()], config, ..Launch::default() };
                let client = Client::new(
                    hsx_engine::spawn(Default::default(), HsxTarget::launch(launch).unwrap())
                        .unwrap(),
                );
                let entry = client.wait_for_stop(|event| panic!("{event:?}")).unwrap();
                assert_eq!(entry.reason, StopReason::Entry);
                (client, entry.pid, Box::new(()))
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
