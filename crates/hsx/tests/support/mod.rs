//! A real `hsx execd` on a free port, with a home of its own.
#![allow(dead_code, reason = "each test program uses its own part of this")]

pub mod bench;
pub mod debuggee;
pub mod lua;
pub mod nats;
pub mod relay;
pub mod schema;
pub mod shorthand;

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hsxdbg::{Client, Options};
pub use rustix::process::Signal;
use socket2::{Domain, Socket, Type};
use tempfile::TempDir;

pub const HSX: &str = env!("CARGO_BIN_EXE_hsx");
/// Only something that hangs takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().to_owned()
}

/// `cargo xtask docs` writes the page instead.
pub fn keep_current(page: &Path, expected: &str) {
    if std::env::var_os("HSX_UPDATE_DOCS").is_some() {
        std::fs::write(page, expected).unwrap();
    }
    let actual = std::fs::read_to_string(page).unwrap();
    let difference =
        actual.lines().zip(expected.lines()).find(|(actual, expected)| actual != expected);
    assert!(actual == expected, "{page:?} is stale; run cargo xtask docs: {difference:#?}");
}

/// The interpreter of the environment that `cargo xtask test` makes.
pub fn python() -> PathBuf {
    let python = Path::new(HSX).ancestors().nth(2).unwrap().join("tools/python/bin/python");
    assert!(python.is_file(), "{python:?} is missing; run the tests with 'cargo xtask test'");
    python
}

/// The program that one of the workspace's examples makes.
pub fn example(name: &str) -> PathBuf {
    // Unless single tests were asked for, this is the build that has just been made.
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--workspace", "--locked", "--quiet", "--no-run"]);
    // ring builds again whenever these differ from its last build's.
    for (name, _) in std::env::vars_os() {
        let starts = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
        if starts.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    assert!(cargo.current_dir(repository()).status().unwrap().success());
    Path::new(HSX).with_file_name("examples").join(name)
}

/// One of the programs beside the protocol's transcripts.
pub fn image(name: &str) -> String {
    repository()
        .join("tests/vectors/protocol")
        .join(name)
        .with_extension("hxe")
        .to_string_lossy()
        .into()
}

/// For a state that no event tells of. Each try is a request, which paces it.
#[track_caller]
pub fn eventually<T>(mut outcome: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        assert!(start.elapsed() < PATIENCE, "it never came to that");
        match outcome() {
            Some(outcome) => return outcome,
            None => std::thread::yield_now(),
        }
    }
}

/// For a process that the test has started, or that one of those has.
pub fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal)
        .unwrap();
}

/// A process that nobody has waited for yet counts as gone.
pub fn is_alive(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub struct Execd {
    pub child: Child,
    pub port: u16,
    pub home: Arc<TempDir>,
}

impl Execd {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(flags: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap().into(), 0, flags)
    }

    pub fn at(port: &ReservedPort) -> Self {
        Self::start_in(tempfile::tempdir().unwrap().into(), port.number(), &[])
    }

    /// An `hsx vm`.
    pub fn vm(port: u16, flags: &[&str]) -> Self {
        Self::serve("vm", tempfile::tempdir().unwrap().into(), port, flags)
    }

    /// The executive of the VM at a port.
    pub fn before(vm_port: u16, port: u16, flags: &[&str]) -> Self {
        let vm_port = vm_port.to_string();
        Self::start_in(
            tempfile::tempdir().unwrap().into(),
            port,
            &[&["--vm-port", &vm_port], flags].concat(),
        )
    }

    pub fn start_in(home: Arc<TempDir>, port: u16, flags: &[&str]) -> Self {
        Self::serve("execd", home, port, flags)
    }

    /// Any command that takes `--listen`, and says where it does.
    pub fn serve(name: &str, home: Arc<TempDir>, port: u16, flags: &[&str]) -> Self {
        let log = std::fs::File::create(home.path().join("execd.log")).unwrap();
        let mut command = Command::new(HSX);
        command.args([name, "--listen", &port.to_string()]).args(flags).current_dir(home.path());
        command
            .env("HSX_HOME", home.path())
            .env_remove("HSX_MAILBOX_PROFILE")
            .env_remove("HSX_REWIND_MEMORY");
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut greeting).unwrap();
        let mut execd = Self { child, port, home };
        execd.port = greeting
            .trim()
            .rsplit(':')
            .next()
            .unwrap()
            .parse()
            .unwrap_or_else(|_| panic!("{}", execd.log()));
        execd
    }

    /// Kills it without warning, and starts another with the same home.
    pub fn crash(self) -> Self {
        let home = self.home.clone();
        drop(self);
        Self::start_in(home, 0, &[])
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("execd.log")).unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        self.home.path().join(name).to_string_lossy().into()
    }

    /// Writes a file into its home, and gives the path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn options(&self) -> Options {
        Options::new("127.0.0.1", self.port).timeout(PATIENCE)
    }

    pub fn client(&self) -> Client {
        Client::connect(self.options()).unwrap()
    }
}

impl Drop for Execd {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A port that refuses connections until a server takes it, and that no other test is given.
pub struct ReservedPort(Socket);

impl ReservedPort {
    pub fn new() -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.set_reuse_address(true).unwrap();
        socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        Self(socket)
    }

    pub fn number(&self) -> u16 {
        self.0.local_addr().unwrap().as_socket().unwrap().port()
    }
}
