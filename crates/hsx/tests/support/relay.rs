//! A real `hsx relay` on a free loopback port.

use std::process::Command;
use std::sync::Arc;

use hsxdbg::Options;
use tempfile::TempDir;

use super::{Execd, HSX, PATIENCE};

pub struct Relay {
    pub process: Execd,
    pub address: String,
    pub token: String,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        Self::start_in(tempfile::tempdir().unwrap().into(), 0, target, &[])
    }

    pub fn to_host(target: u16, hosts_token: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("host.token"), hosts_token).unwrap();
        Self::start_in(home.into(), 0, target, &["--host-token-file", "host.token"])
    }

    pub fn start_in(home: Arc<TempDir>, port: u16, target: u16, flags: &[&str]) -> Self {
        let target = target.to_string();
        let flags =
            [&["--listen-host", "127.0.0.1", "--log-level", "debug", "--port", &target], flags]
                .concat();
        let process = Execd::serve("relay", home, port, &flags);
        let token =
            std::fs::read_to_string(process.path("relay/owner.token")).unwrap().trim().into();
        let mut relay = Self { process, address: String::new(), token };
        let port = relay.process.port.to_string();
        relay.address = relay.run(&["address", "--listen-host", "127.0.0.1", "--listen", &port]);
        relay
    }

    /// One of its commands, on its machine.
    pub fn run(&self, words: &[&str]) -> String {
        let mut command = Command::new(HSX);
        let output = command
            .arg("relay")
            .args(words)
            .env("HSX_HOME", self.process.home.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    pub fn options(&self) -> Options {
        Options::new(&self.address, 0).token(&self.token).timeout(PATIENCE)
    }
}
