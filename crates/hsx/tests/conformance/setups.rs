//! The targets and transports that the scenarios run on.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hsx_engine::LocalConnection;
use hsx_target::{Config, HsxTarget, Launch};
use hsxdbg::{Client, Event, Reply, Request, Result, Transport};

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Hsx,
    StandaloneHsx,
}

#[derive(Clone, Copy)]
pub enum Wire {
    InProcess,
    /// Every message is written as JSON and read back, as it would be between processes.
    Json,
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

    pub fn connect(self, program: &Path) -> Client {
        let config =
            Config { standalone: self.subject == Subject::StandaloneHsx, ..Config::default() };
        let launch = Launch { programs: vec![program.into()], config, ..Launch::default() };
        let connection = hsx_engine::spawn(HsxTarget::launch(launch).unwrap()).unwrap();
        match self.wire {
            Wire::InProcess => Client::new(connection),
            Wire::Json => Client::new(ThroughJson(connection)),
        }
    }
}

struct ThroughJson(LocalConnection);

macro_rules! round_trip {
    ($message:expr) => {
        serde_json::from_str(&serde_json::to_string(&$message).unwrap()).unwrap()
    };
}

impl Transport for ThroughJson {
    fn call(&self, request: Request) -> Result<Reply> {
        round_trip!(self.0.call(round_trip!(request)))
    }

    fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        round_trip!(self.0.next_event(timeout))
    }
}
