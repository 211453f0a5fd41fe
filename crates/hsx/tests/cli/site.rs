//! A real executive, and a folder of programs in which its clients run.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::Value;

use crate::harness::{Debugger, Finished, Folder, repository};
use crate::pty::Terminal;
use crate::support::{Execd, ReservedPort, eventually};

/// Prints an escape sequence to the console, and then spins.
const NOISY: &str = r#"
main:
    LDI32 R1, greeting
    LDI R2, 12
    SVC 0x101
spinning:
    JMP spinning
.data
greeting: .ascii "\x1b]0;owned\x07!\n"
"#;

pub struct Site {
    pub execd: Execd,
    pub folder: Folder,
    pub port: String,
    /// It keeps the port for the next executive.
    _reserved: Option<ReservedPort>,
}

fn folder_of_programs() -> Folder {
    let folder = Folder::with(&[("noisy.mvasm", NOISY)]);
    for source in ["tests/vectors/protocol", "examples/mailbox"] {
        for entry in std::fs::read_dir(repository().join(source)).unwrap().flatten() {
            if entry.path().extension().is_some_and(|kind| kind != "jsonl") {
                let name = entry.file_name().into_string().unwrap();
                folder.write(&name, std::fs::read(entry.path()).unwrap());
            }
        }
    }
    folder
}

impl Site {
    /// These become tasks 1, 2, ..., and the clock is stopped.
    pub fn with(programs: &[&str]) -> Self {
        let port = ReservedPort::new();
        let site = Self::of(Execd::at(&port), programs);
        Self { _reserved: Some(port), ..site }
    }

    pub fn of(execd: Execd, programs: &[&str]) -> Self {
        let site = Self {
            port: execd.port.to_string(),
            execd,
            folder: folder_of_programs(),
            _reserved: None,
        };
        programs.iter().for_each(|program| _ = site.shell(&format!("load {program}")));
        site
    }

    pub fn kill_executive(&mut self) {
        self.execd.child.kill().unwrap();
        self.execd.child.wait().unwrap();
    }

    /// On the same port.
    pub fn replace_executive(&mut self) {
        self.kill_executive();
        self.execd = Execd::start_in(self.execd.home.clone(), self.execd.port, &[]);
    }

    /// Runs `hsx shell` or `hsx dbg` with further arguments, quoted as in a shell.
    pub fn run(&self, tool: &str, arguments: &str) -> Finished {
        self.spawn(tool, arguments).wait_with_output().unwrap().into()
    }

    pub fn pipe(&self, tool: &str, input: &str) -> Finished {
        let child = self.spawn(tool, "");
        child.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    fn spawn(&self, tool: &str, arguments: &str) -> Child {
        let mut command = self.folder.command(&[tool, "--port", &self.port]);
        command.args(shlex::split(arguments).unwrap()).env("HOME", self.folder.path(""));
        command.env_remove("HSX_DBG_LOG");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// The output of a shell command that has to succeed, with each run of blanks as one.
    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        let finished = self.run("shell", line);
        assert_eq!((finished.status, finished.stderr.as_str()), (0, ""), "{line}");
        squeezed(&finished.stdout)
    }

    #[track_caller]
    pub fn shows(&self, line: &str, expected: &str) {
        let output = self.shell(line);
        assert!(output.contains(expected), "{line}: no {expected:?} in:\n{output}");
    }

    #[track_caller]
    pub fn comes_to_show(&self, line: &str, expected: &str) {
        eventually(|| self.shell(line).contains(expected).then_some(()));
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, complaint: &str) {
        let Finished { status, stderr, .. } = self.run("shell", line);
        assert!(status == 1 && stderr.contains(complaint), "{line}: {status}: {stderr}");
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.shell(&format!("--json {line}"))).unwrap()
    }

    /// Each task's state, joined by blanks.
    pub fn states(&self) -> String {
        crate::harness::column(&self.json("ps")["tasks"]["tasks"], "state")
    }

    /// A shell command that goes on.
    pub fn follow(&self, line: &str) -> Follower {
        let mut child = self.spawn("shell", line);
        Follower { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    pub fn debugger(&self, flags: &[&str]) -> Debugger {
        Debugger::start(folder_of_programs(), &[&["--port", &self.port], flags].concat())
    }

    pub fn terminal(&self, tool: &str) -> Terminal {
        let mut terminal = Terminal::open(&self.folder, &[tool, "--port", &self.port], "");
        terminal.press("", if tool == "shell" { "\nhsx>" } else { "\nhsxdbg>" });
        terminal
    }
}

pub fn squeezed(text: &str) -> String {
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines().map(squeeze).collect::<Vec<_>>().join("\n")
}

pub struct Follower {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Follower {
    pub fn line(&mut self) -> String {
        self.lines.next().expect("it has ended").unwrap()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
