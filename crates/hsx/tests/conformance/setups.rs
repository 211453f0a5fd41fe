//! The targets and transports that the scenarios run on.

use std::path::{Path, PathBuf};

use hsx_target::{Config, HsxTarget, Launch};
use hsxdbg::{Client, Pid, StopReason};

use crate::support::Execd;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Hsx,
    StandaloneHsx,
}

#[derive(Clone, Copy)]
pub enum Wire {
    InProcess,
    /// To an `hsx execd` of its own.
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
        }
    }

    /// Gives a client whose program is stopped at its entry, with its pid and any server.
    pub fn start(self, program: &Path) -> (Client, Pid, Option<Execd>) {
        match self.wire {
            Wire::InProcess => {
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
                (client, entry.pid, None)
            }
            Wire::Tcp => {
                let execd = Execd::with(&["--no-store"]);
                let client = Client::connect(execd.options().lossless()).unwrap();
                let pid = client.load(program.to_str().unwrap()).unwrap().pid;
                (client, pid, Some(execd))
            }
        }
    }
}
