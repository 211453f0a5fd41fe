//! Which supervisor is meant, starting one, and seeing one off.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hsx_cli::{Report, Tone};
use hsx_support::home::own_program;
use hsx_support::{files, group};
use hsxdbg::{ErrorCode, Result};

use super::Manager;
use crate::contact::{self, Contact, PATIENCE, Post};
use crate::messages::{Done, Request, Step, Verb};
use crate::refused;
use crate::status::{Component, Status};
use crate::supervisor::Tenure;

#[cfg(windows)]
const NO_WINDOW: u32 = 0x0800_0000;

impl Manager {
    /// The one with the executive's port. Unless a flag has named that, the only one of the same file will do.
    pub(super) fn find(&self) -> Result<Option<Contact>> {
        let mut living = contact::living()?;
        // A file that has been broken since must not keep anybody from stopping its bench.
        let port =
            self.flags.exec_port.or_else(|| Some(self.flags.load(false).ok()?.executive().port()));
        if let Some(index) = living.iter().position(|it| Some(it.executive.port()) == port) {
            return Ok(Some(living.swap_remove(index)));
        }
        let file = self.flags.file();
        living.retain(|it| {
            self.flags.exec_port.is_none()
                && (self.flags.config.is_none() || it.config_file == file)
        });
        Ok(living.pop().filter(|_| living.is_empty()))
    }

    pub(super) fn find_or_start(&mut self) -> Result<Contact> {
        let start = Instant::now();
        loop {
            let trouble = match self.find()? {
                Some(contact) => match contact.ask::<Status>(Request::Status) {
                    Ok(_) => return self.hear_alerts_of(&contact).map(|()| contact),
                    Err(error) => Some(error),
                },
                None => self.start_supervisor().err(),
            };
            // Another command may be starting or ending one just now.
            let may_pass = |why: &hsxdbg::Error| {
                matches!(why.code, ErrorCode::Locked | ErrorCode::Disconnected)
            };
            match trouble {
                Some(why) if !may_pass(&why) || start.elapsed() > 2 * PATIENCE => return Err(why),
                Some(_) => std::thread::sleep(Duration::from_millis(5)),
                None => {}
            }
        }
    }

    fn start_supervisor(&mut self) -> Result<()> {
        self.flags.load(true)?;
        let is_own = self.tenure == Tenure::Prompt;
        let start = || {
            let mut command = Command::new(own_program()?);
            // With a console of its own, no Ctrl+C at this one reaches it, nor its closing.
            #[cfg(windows)]
            std::os::windows::process::CommandExt::creation_flags(&mut command, NO_WINDOW);
            let mut child = command
                .args([
                    "manager",
                    "supervise",
                    "--tenure",
                    if is_own { "prompt" } else { "background" },
                ])
                .args(self.flags.words())
                .stdin(if is_own { Stdio::piped() } else { Stdio::null() })
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
            let mut reply = Vec::new();
            let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            BufReader::new(output.take(64 << 10))
                .read_until(b'\n', &mut reply)
                .map(|_| (child, reply))
        };
        let (mut child, reply) =
            start().map_err(|why| refused(format!("cannot start a supervisor: {why}")))?;
        crate::messages::open::<serde_json::Value>(&reply).inspect_err(|_| drop(child.wait()))?;
        self.child = is_own.then_some(child);
        Ok(())
    }

    /// If the supervisor ends with it, that is over too.
    pub(super) fn ask_for_change(&self, contact: &Contact, request: Request) -> Result<Done> {
        let outcome = contact.ask::<Done>(request);
        let is_ending = match &outcome {
            Ok(done) => done.status.supervisor_pid.is_none(),
            Err(_) => contact
                .ask::<Status>(Request::Status)
                .map_or(true, |status| status.supervisor_pid.is_none()),
        };
        if is_ending {
            Post::of(contact.executive.port())?.take(PATIENCE)?;
        }
        outcome
    }

    /// `None` without a supervisor. Even then it waits for the children of one that has been killed.
    pub(super) fn stop(&self, components: Vec<Component>) -> Result<Option<Done>> {
        let Some(contact) = self.find()? else {
            let config = self.flags.load(false)?;
            Post::of(config.executive().port())?.take_nursery(config.timeouts.stop.0 + PATIENCE)?;
            return Ok(None);
        };
        match contact.ask::<Status>(Request::Status) {
            Err(error) if error.code == ErrorCode::Timeout && components == Component::ALL => {
                group::kill_process(contact.pid).map_err(refused)?;
                Post::of(contact.executive.port())?.take_nursery(contact.patience)?;
                let stopped = |component| Step { component, outcome: "stopped".into() };
                let status = Status::at_rest(&self.flags.load(false)?);
                Ok(Some(Done {
                    steps: [Component::Exec, Component::Vm].map(stopped).into(),
                    status,
                }))
            }
            Err(error) => Err(error),
            Ok(_) => self
                .ask_for_change(
                    &contact,
                    Request::Change { verb: Verb::Stop, components, window: None },
                )
                .map(Some),
        }
    }

    /// A supervisor keeps the configuration that it began with.
    pub(super) fn note_on_configuration(&self, contact: &Contact) -> Report {
        let text = contact.config_file.as_deref().and_then(|path| files::read_text(path).ok());
        let is_another_file =
            self.flags.config.is_some() && self.flags.file() != contact.config_file;
        let has_other_flags = self.flags.overrides().any(|setting| {
            // The port is how it was found.
            !setting.starts_with("exec.port") && !contact.flags.contains(&setting)
        });
        if text == contact.config_text && !is_another_file && !has_other_flags {
            return Report::default();
        }
        if let Err(mistake) = self.flags.load(true) {
            let note =
                format!("The supervisor could not start again as it is configured now: {mistake}");
            return Report::default()
                .with("configuration_error", &mistake.message)
                .lines([(Tone::Alarm, note)]);
        }
        let how = if self.child.is_some() {
            "a new prompt takes"
        } else {
            "'stop' and then 'start' take"
        };
        let note = format!("The supervisor began with another configuration; {how} this one up.");
        Report::default().with("configuration_differs", true).lines([(Tone::Alarm, note)])
    }
}
