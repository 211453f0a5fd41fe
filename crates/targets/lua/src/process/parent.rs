//! Starting a script's process, calling it, and ending it.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hsx_engine::Wake;
use hsx_protocol::{ErrorCode, Result};

use super::calls::{Answer, Call, Message, line_of};

/// Each call is answered within seconds, unless something has stopped the whole process.
const FOR_AN_ANSWER: Duration = Duration::from_secs(60);
/// It tells a script's process to record, within that many bytes.
pub const HISTORY_VARIABLE: &str = "HSX_LUA_HISTORY";
/// Before it is killed.
const FOR_ENDING: Duration = Duration::from_secs(1);
#[cfg(windows)]
const NEW_PROCESS_GROUP: u32 = 0x200;

#[derive(Clone, Default)]
pub struct Launch {
    /// A program and its first arguments, which make it call [`crate::serve_script`] with the rest.
    pub runner: Vec<OsString>,
    /// From the working folder.
    pub script: PathBuf,
    pub arguments: Vec<OsString>,
    /// The working folder, if it is not the debugger's.
    pub folder: Option<PathBuf>,
    /// Changes to the debugger's own. A variable without a value is removed.
    pub environment: Vec<(String, Option<String>)>,
    /// The bytes that its history may take. Without any, it is not recorded.
    pub history_budget: Option<usize>,
}

/// How a process tells the engine that it has news, or has gone.
#[derive(Default)]
pub struct Doorbell {
    pub wake: OnceLock<Wake>,
    pub has_rung: AtomicBool,
}

impl Doorbell {
    pub fn ring(&self) {
        self.has_rung.store(true, Ordering::SeqCst);
        self.wake.get().into_iter().for_each(|wake| wake());
    }
}

pub struct ScriptProcess {
    child: Child,
    answers: Receiver<Answer>,
}

impl ScriptProcess {
    /// Returns once the script is stopped at its entry.
    pub fn start(launch: &Launch, doorbell: Arc<Doorbell>) -> Result<Self> {
        let failed = |why: &dyn std::fmt::Display| {
            ErrorCode::LoadFailed
                .because(format!("cannot start {}: {why}", launch.script.display()))
        };
        let (program, flags) =
            launch.runner.split_first().ok_or_else(|| failed(&"nothing runs it"))?;
        let mut command = Command::new(program);
        command
            .args(flags)
            .arg(&launch.script)
            .args(&launch.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        launch.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        for (name, value) in &launch.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        match launch.history_budget {
            Some(budget) => command.env(HISTORY_VARIABLE, budget.to_string()),
            None => command.env_remove(HISTORY_VARIABLE),
        };
        // Ctrl+C at the terminal is for the debugger alone.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, NEW_PROCESS_GROUP);
        let mut child = command.spawn().map_err(|why| failed(&why))?;

        let (messages, (pass_on, answers)) =
            (child.stdout.take().expect("it is piped"), mpsc::channel());
        let process = Self { child, answers };
        let read = move || {
            for line in BufReader::new(messages).lines().map_while(std::io::Result::ok) {
                match serde_json::from_str(&line) {
                    Ok(Message::Wake) => doorbell.ring(),
                    Ok(Message::Reply(answer)) => _ = pass_on.send(answer),
                    Err(_) => break,
                }
            }
            drop(pass_on);
            doorbell.ring();
        };
        std::thread::Builder::new()
            .name("script".into())
            .spawn(read)
            .map_err(|why| failed(&why))?;
        let first = process
            .answers
            .recv_timeout(FOR_AN_ANSWER)
            .map_err(|_| failed(&"it did not get to its first line"))?;
        first.outcome.map(|_| process)
    }

    /// `None` if the process is lost.
    pub fn call(&self, call: &Call) -> Option<Answer> {
        self.child.stdin.as_ref()?.write_all(&line_of(call)).ok()?;
        self.answers.recv_timeout(FOR_AN_ANSWER).ok()
    }

    /// Gives its exit code, as a shell would, and the signal that has ended it.
    pub fn end(&mut self) -> (u32, Option<i32>) {
        self.child.stdin = None;
        while let outcome @ (Ok(_) | Err(RecvTimeoutError::Timeout)) =
            self.answers.recv_timeout(FOR_ENDING)
        {
            if outcome.is_err() {
                let _ = self.child.kill();
                break;
            }
        }
        let status = self.child.wait().ok();
        #[cfg(unix)]
        let signal =
            status.and_then(|status| std::os::unix::process::ExitStatusExt::signal(&status));
        #[cfg(not(unix))]
        let signal: Option<i32> = None;
        (
            status.and_then(|status| status.code()).unwrap_or(128 + signal.unwrap_or(0)) as u32,
            signal,
        )
    }
}

impl Drop for ScriptProcess {
    fn drop(&mut self) {
        self.end();
    }
}
