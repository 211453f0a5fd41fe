//! A real `hsx manager`, with a home and two ports of its own.

use std::path::PathBuf;
use std::process::Command;

use hsxdbg::{Client, Options};
use serde_json::Value;
use tempfile::TempDir;

use super::nats::Nats;
use super::{HSX, PATIENCE, ReservedPort, eventually};

/// What a busy machine must not be taken to have failed in. A test's own settings take their place.
const LENIENT: [(&str, &str); 3] =
    [("timeouts.start", "'1m'"), ("timeouts.stop", "'1m'"), ("health.timeout", "'1m'")];

pub struct Bench {
    home: TempDir,
    pub vm_port: ReservedPort,
    pub exec_port: ReservedPort,
}

/// Nothing of the user's own way to a broker or a display reaches it.
pub fn hsx_in(home: &std::path::Path) -> Command {
    let mut command = Command::new(HSX);
    for (name, _) in std::env::vars_os() {
        if ["NATS_", "HSX_", "DISPLAY", "WAYLAND_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            command.env_remove(name);
        }
    }
    command.env("HSX_HOME", home).current_dir(home);
    command
}

impl Bench {
    /// Nothing runs yet. `settings` has dotted keys.
    pub fn with(settings: &str) -> Self {
        let home = tempfile::Builder::new().prefix("hsx bænk ").tempdir().unwrap();
        let bench = Self { home, vm_port: ReservedPort::new(), exec_port: ReservedPort::new() };
        bench.configure(settings);
        bench
    }

    pub fn configure(&self, settings: &str) {
        let mut text = format!(
            "{settings}\nvm.port = {}\nexec.port = {}\n",
            self.vm_port.number(),
            self.exec_port.number()
        );
        text.extend(
            LENIENT
                .iter()
                .filter(|(key, _)| !settings.contains(key))
                .map(|(key, value)| format!("{key} = {value}\n")),
        );
        self.write("manager.toml", &text);
    }

    pub fn started(self) -> Self {
        self.ok("start");
        self
    }

    /// Started, and registered.
    pub fn node(nats: &Nats, name: &str, settings: &str) -> Self {
        let bench =
            Self::with(&format!("name = '{name}'\nnats.url = '{}'\n{settings}", nats.url()))
                .started();
        bench.await_status(|status| status["nats"]["registered"] == true);
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Empty until it is there.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn log(&self, source: &str) -> String {
        self.read(&format!("logs/{}/{source}.log", self.exec_port.number()))
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = hsx_in(self.home.path());
        command.arg("manager").args(line.split_whitespace());
        command
    }

    fn ask(&self, line: &str) -> Value {
        let output = self.command(line).arg("--json").output().unwrap();
        let reply: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(reply["status"] == "ok", output.status.success(), "{output:?}");
        reply
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Value {
        let mut reply = self.ask(line);
        assert_eq!(reply["status"], "ok", "{line}: {reply}");
        reply["result"].take()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, complaint: &str) {
        let reply = self.ask(line);
        assert!(
            reply["error"].as_str().is_some_and(|error| error.contains(complaint)),
            "{line}: {reply}"
        );
    }

    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn of(&self, component: &str) -> Value {
        self.ok("status")["components"][component].take()
    }

    /// Of a component, or of the `supervisor`.
    #[track_caller]
    pub fn pid(&self, name: &str) -> u32 {
        let pid = if name == "supervisor" {
            self.ok("status")["supervisor_pid"].take()
        } else {
            self.of(name)["pid"].take()
        };
        pid.as_u64().unwrap() as u32
    }

    #[track_caller]
    pub fn await_status(&self, is_so: impl Fn(&Value) -> bool) -> Value {
        eventually(|| Some(self.ok("status")).filter(&is_so))
    }

    /// Until another process than this one runs as the component.
    #[track_caller]
    pub fn await_successor(&self, component: &str, pid: u32) {
        self.await_status(|status| {
            let it = &status["components"][component];
            it["state"] == "running" && it["pid"] != pid
        });
    }

    pub fn options(&self) -> Options {
        Options::new("127.0.0.1", self.exec_port.number()).timeout(PATIENCE)
    }

    pub fn client(&self) -> Client {
        Client::connect(self.options()).unwrap()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = self.command("stop").output();
    }
}
