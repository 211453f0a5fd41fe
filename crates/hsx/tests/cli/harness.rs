//! Running the real binary in a folder of its own.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use serde_json::Value;

pub const HSX: &str = env!("CARGO_BIN_EXE_hsx");

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

pub fn vector(name: &str) -> String {
    repository().join("tests/vectors/hsx").join(name).to_string_lossy().into()
}

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// With copies of the mailbox example's files.
    pub fn with_example() -> Self {
        let folder = Self::with(&[]);
        for name in ["logger.mvasm", "sensor.mvasm", "print.inc"] {
            folder.write(
                name,
                std::fs::read(repository().join("examples/mailbox").join(name)).unwrap(),
            );
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(HSX);
        command.env("VIRTUAL_ENV", crate::support::python().ancestors().nth(2).unwrap());
        command.args(arguments).current_dir(self.path("")).env("HSX_HOME", self.path("home"));
        command
            .env("HSX_CC_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cc"))
            .env_remove("HSX_MAILBOX_PROFILE")
            .env_remove("HSX_REWIND_MEMORY")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn hsx(&self, arguments: &[&str]) -> Finished {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeds(&self, arguments: &[&str]) -> String {
        let finished = self.hsx(arguments);
        assert_eq!((finished.status, finished.stderr.as_str()), (0, ""));
        finished.stdout
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str], complaint: &str) {
        let finished = self.hsx(arguments);
        assert!(
            finished.status == 1 && finished.stderr.contains(complaint),
            "{}: {}",
            finished.status,
            finished.stderr
        );
    }
}

/// `hsx dbg --json`, talked to through pipes.
pub struct Debugger {
    pub folder: Folder,
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
    sources: Vec<(String, String)>,
}

impl Debugger {
    /// Debugs these sources as `a.mvasm`, `b.mvasm`, ... In a command, `<name>` stands for the line
    /// that has it.
    pub fn of(sources: &[&str]) -> Self {
        let named: Vec<(String, String)> = ('a'..)
            .zip(sources)
            .map(|(stem, text)| (format!("{stem}.mvasm"), text.to_string()))
            .collect();
        let files: Vec<(&str, &str)> =
            named.iter().map(|(name, text)| (&**name, &**text)).collect();
        let names: Vec<&str> = files.iter().map(|(name, _)| *name).collect();
        let mut debugger = Self::start(Folder::with(&files), &names);
        debugger.sources = named;
        debugger
    }

    pub fn start(folder: Folder, arguments: &[&str]) -> Self {
        let mut command = folder.command(&["dbg", "--json"]);
        let mut child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { folder, child, replies, sources: Vec::new() }
    }

    fn find(&self, marker: &str) -> Option<(&str, usize)> {
        self.sources.iter().find_map(|(name, text)| {
            Some((&**name, text.lines().position(|line| line.contains(marker))? + 1))
        })
    }

    fn ask(&mut self, line: &str) -> Value {
        self.begin(line);
        self.reply()
    }

    /// Gives a command without waiting for its [`Debugger::reply`].
    pub fn begin(&mut self, line: &str) {
        let expand = |word: &str| match self
            .find(word)
            .filter(|_| word.starts_with('<') && word.ends_with('>'))
        {
            Some((file, line)) => format!("{file}:{line}"),
            None => word.to_owned(),
        };
        let line: Vec<String> = line.split(' ').map(expand).collect();
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", line.join(" ")).unwrap();
    }

    pub fn reply(&mut self) -> Value {
        serde_json::from_str(&self.replies.next().expect("the debugger has ended").unwrap())
            .unwrap()
    }

    #[track_caller]
    pub fn ok(&mut self, line: &str) -> Value {
        let mut reply = self.ask(line);
        assert_eq!(reply["status"], "ok", "{line}: {reply}");
        reply["result"].take()
    }

    /// With a result or a coded error, and without losing the engine.
    #[track_caller]
    pub fn answers(&mut self, line: &str) -> Value {
        let reply = self.ask(line);
        assert!(
            reply["status"] == "ok" || reply["code"].as_str().unwrap() != "disconnected",
            "{line}: {reply}"
        );
        reply
    }

    #[track_caller]
    pub fn refuses(&mut self, line: &str, code: &str, complaint: &str) {
        let reply = self.ask(line);
        assert!(
            reply["code"] == code && reply["error"].as_str().unwrap().contains(complaint),
            "{line}: {reply}"
        );
    }

    #[track_caller]
    pub fn print(&mut self, expression: &str) -> String {
        self.ok(&format!("print {expression}"))["value"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn assert_at(&self, place: &Value, marker: &str) {
        let (file, line) = self.find(marker).expect(marker);
        assert!(
            place["file"] == file && place["line"] == line,
            "expected {marker} at {file}:{line}: {place}"
        );
    }

    #[track_caller]
    pub fn stops(&mut self, line: &str, reason: &str, marker: &str) -> Value {
        let stop = self.ok(line);
        assert_eq!(stop["reason"], reason, "{line}: {stop}");
        self.assert_at(&stop, marker);
        stop
    }

    #[track_caller]
    pub fn exits(&mut self, line: &str, exit_code: u32) -> Value {
        let stop = self.ok(line);
        assert!(stop["reason"] == "exited" && stop["exit_code"] == exit_code, "{line}: {stop}");
        stop
    }

    /// One field of each task, joined by blanks.
    pub fn tasks(&mut self, field: &str) -> String {
        column(&self.ok("ps")["tasks"]["tasks"], field)
    }

    /// One field of each item of a list in the reply, joined by blanks.
    pub fn column(&mut self, line: &str, list: &str, field: &str) -> String {
        column(&self.ok(line)[list], field)
    }
}

pub fn column(list: &Value, field: &str) -> String {
    let text = |item: &Value| item[field].as_str().map_or(item[field].to_string(), str::to_owned);
    list.as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(" ")
}

impl Drop for Debugger {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
