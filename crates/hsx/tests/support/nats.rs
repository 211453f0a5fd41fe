//! A real `nats-server` on a free loopback port.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use hsxdbg::{Broker, Options};
use tempfile::TempDir;

use super::{PATIENCE, ReservedPort};

pub struct Nats {
    pub child: Child,
    /// Files that its configuration names are here.
    pub folder: TempDir,
    port: ReservedPort,
}

fn run(folder: &TempDir, port: &ReservedPort) -> Child {
    let program =
        std::env::var_os("HSX_NATS_SERVER").expect("run the tests with 'cargo xtask test'");
    let mut server = Command::new(program);
    server.args([
        "--addr",
        "127.0.0.1",
        "--port",
        &port.number().to_string(),
        "--config",
        "nats.conf",
    ]);
    let mut child = server.current_dir(folder).stderr(Stdio::piped()).spawn().unwrap();
    let (mut log, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    while !said.contains("Server is ready") {
        assert!(log.read_line(&mut said).unwrap() > 0, "{said}");
    }
    std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
    child
}

impl Nats {
    pub fn start() -> Self {
        Self::with(&[("nats.conf", "")])
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), ReservedPort::new());
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self { child: run(&folder, &port), folder, port }
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }

    pub fn revive(&mut self) {
        self.child = run(&self.folder, &self.port);
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port.number())
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_string_lossy().into()
    }

    /// For a node's executive, without signing in.
    pub fn options(&self, node: &str) -> Options {
        Options::new(format!("{}/{node}", self.url()), 0)
            .broker(Broker::default())
            .timeout(PATIENCE)
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.kill();
    }
}
