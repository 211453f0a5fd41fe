//! A child whose output is logged, and the command that makes each component.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hsx_support::group::{Group, Warden, signal_of};

use super::journal::Journal;
use crate::config::Config;
use crate::lock;
use crate::messages::Window;
use crate::status::Component;

/// A longer line is logged as several.
const MAX_LINE_BYTES: u64 = 16 << 10;
const LAST_WORDS: usize = 8;

/// Dropping it kills all that it has started.
pub struct Process {
    group: Group,
    last_words: Arc<Mutex<VecDeque<String>>>,
    output_ended: Receiver<()>,
}

/// It goes on from a name.
pub fn describe_end(status: ExitStatus) -> String {
    match signal_of(status) {
        Some(signal) => format!("was killed by signal {signal}"),
        None => format!("exited with code {}", status.code().unwrap_or_default()),
    }
}

impl Process {
    pub fn start(
        mut command: Command,
        warden: Warden,
        (journal, source): (Arc<Journal>, &'static str),
        on_end: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let (output, writer) = io::pipe()?;
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .env("NO_COLOR", "1");
        let group = Group::start(command, warden, |_| on_end())?;
        let (last_words, (is_reading, output_ended)) =
            (Arc::<Mutex<VecDeque<_>>>::default(), mpsc::channel());
        let kept = last_words.clone();
        std::thread::Builder::new().name(source.into()).spawn(move || {
            let (mut output, mut line) = (BufReader::new(output), Vec::new());
            while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
                let text =
                    String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end().to_owned();
                journal.output(source, &text);
                let mut kept = lock(&kept);
                kept.push_front(text);
                kept.truncate(LAST_WORDS);
            }
            drop(is_reading);
        })?;
        Ok(Self { group, last_words, output_ended })
    }

    pub fn pid(&self) -> u32 {
        self.group.pid()
    }

    /// `None` if it is still running by then.
    pub fn wait(&self, patience: Duration) -> Option<ExitStatus> {
        self.group.wait(patience)
    }

    /// Asks first, and tells whether that was enough.
    pub fn stop(&self, patience: Duration) -> bool {
        self.group.ask_to_end();
        let has_obeyed = self.wait(patience).is_some();
        self.kill();
        has_obeyed
    }

    /// With whatever it has left behind. Its last output is in the log by then.
    pub fn kill(&self) -> Option<ExitStatus> {
        let status = self.group.kill();
        let _ = self.output_ended.recv_timeout(Duration::from_millis(200));
        status
    }

    pub fn disown(&self) {
        self.group.disown();
    }

    /// For an error's message.
    pub fn last_words(&self) -> String {
        let lines = lock(&self.last_words);
        lines
            .iter()
            .rev()
            .filter(|line| !line.is_empty())
            .map(|line| format!("\n  {line}"))
            .collect()
    }
}

pub fn command_for(
    component: Component,
    config: &Config,
    window: Option<&Window>,
) -> io::Result<Command> {
    let Config { vm, exec, paths, logging, .. } = config;
    let (own, subcommand, arguments) = match (component, window) {
        (Component::Vm, _) => (&vm.command, "vm", &vm.arguments),
        (Component::Exec, _) => (&exec.command, "execd", &exec.arguments),
        (Component::Shell, Some(Window { command: words, environment })) if !words.is_empty() => {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).envs(environment.iter().cloned());
            return Ok(command);
        }
        (Component::Shell, _) => return Err(io::Error::other("no terminal is named for it")),
    };
    let mut words: Vec<OsString> = match own {
        Some(words) => words.iter().map(OsString::from).collect(),
        None => vec![hsx_support::home::own_program()?.into(), subcommand.into()],
    };
    let (ip, port) =
        (config.executive().ip(), config.address_of(component).map_or(0, |it| it.port()));
    let mut flags =
        format!("--listen {port} --listen-host {ip} --log-level {}", <&str>::from(logging.level));
    match component {
        Component::Exec => {
            flags += &format!(" --vm-port {} --vm-host {ip} --wait-for-vm", vm.port.0)
        }
        _ if vm.clock => flags += " --clock",
        _ => {}
    }
    words.extend(flags.split(' ').map(OsString::from));
    if component == Component::Vm {
        words.extend(paths.store.iter().flat_map(|store| ["--store".into(), store.into()]));
        words
            .extend(paths.sources.iter().flat_map(|folder| ["--source-dir".into(), folder.into()]));
        words.extend(vm.programs.iter().map(OsString::from));
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(arguments).current_dir(&paths.working_folder);
    // A relative one would move with the working folder.
    let home = std::env::var_os("HSX_HOME").and_then(|home| std::path::absolute(home).ok());
    command.envs(home.map(|home| ("HSX_HOME", home)));
    Ok(command)
}
