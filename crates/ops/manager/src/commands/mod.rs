//! The commands of `hsx manager`, which are the same at its prompt and on the command line.

mod configuration;
mod logs;
mod prompt;
mod reaching;
mod shell;

use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, Sender};

use clap::{Args, Subcommand, ValueEnum};
use hsx_cli::{Console, Interrupt, Report, Tone};
use hsx_support::files;
use hsxdbg::{Client, ErrorCode, Options, Pid, Result, v1};

use crate::config::Flags;
use crate::messages::{Done, Request, Step, Verb};
use crate::status::{Component, Status};
use crate::supervisor::Tenure;
use crate::views;
use configuration::Configuration;
pub use logs::Logs;

#[derive(Subcommand)]
pub enum Command {
    /// Start components, each after those that it needs, and wait until their ports answer
    Start(Targets),
    /// Ask components to end, and kill those that do not
    Stop(Targets),
    /// Stop components, and start them again
    Restart(Targets),
    /// Show each component's state and health
    Status(Look),
    /// Load a program, and print the executive's reply
    Load {
        /// An image (.hxe), C or assembly (.mvasm)
        program: PathBuf,
    },
    /// Print a task's backtrace
    Stack(Stack),
    /// Open the executive's shell in a new terminal, or else in this one
    #[command(alias = "console")]
    Shell,
    /// Show the newest lines of the logs
    Logs(Logs),
    /// Print the configuration in effect, or an example
    Config(Configuration),
    /// Be the supervisor, in the foreground: start all, keep it up, and stop it at SIGTERM
    #[command(alias = "run")]
    Supervise {
        #[arg(long, hide = true, default_value = "foreground")]
        tenure: Tenure,
    },
}

#[derive(Args)]
pub struct Targets {
    /// All, unless some are named
    #[arg(value_name = "COMPONENT", ignore_case = true)]
    targets: Vec<Target>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    Vm,
    #[value(alias = "execd")]
    Exec,
    #[value(alias = "console")]
    Shell,
    All,
}

impl Targets {
    pub(crate) fn names_shell(&self) -> bool {
        self.targets.contains(&Target::Shell)
    }

    pub(crate) fn components(&self) -> Vec<Component> {
        let is_all = self.targets.is_empty() || self.targets.contains(&Target::All);
        let known = [Target::Vm, Target::Exec, Target::Shell].into_iter().zip(Component::ALL);
        known
            .filter(|(target, _)| is_all || self.targets.contains(target))
            .map(|(_, it)| it)
            .collect()
    }
}

#[derive(Args, Default)]
pub struct Look {
    /// Fail unless the VM and the executive are healthy
    #[arg(long)]
    check: bool,
}

impl Look {
    pub(crate) fn at(&self, status: &Status) -> Result<Report> {
        match status.health.replace('_', " ") {
            health if self.check && health != "healthy" => {
                Err(crate::refused(format!("the bench is {health}")))
            }
            _ => Ok(views::status(status)),
        }
    }
}

#[derive(Args)]
pub struct Stack {
    /// The task
    pid: Pid,
    /// How many frames to show
    #[arg(default_value_t = 6)]
    frames: u16,
}

impl Stack {
    pub(crate) fn show(&self, options: Options) -> Result<Report> {
        let unwind = v1::Unwind { pid: self.pid, max: Some(self.frames.into()) };
        let stack = Client::connect(options.events(false))?.remote()?.request(unwind)?.stack;
        Ok(hsx_cli::describe_stack(&stack).with("stack", &stack))
    }
}

pub(crate) fn locate(program: &Path) -> Result<PathBuf> {
    let find = |name: &str| files::locate("".as_ref(), name);
    let found =
        find(&program.to_string_lossy()).or_else(|| find(&format!("{}.hxe", program.display())));
    let missing =
        || ErrorCode::LoadFailed.because(format!("there is no file {}", program.display()));
    found.and_then(|path| std::path::absolute(path).ok()).ok_or_else(missing)
}

pub(crate) fn load(options: Options, path: &Path) -> Result<v1::LoadReply> {
    let load = v1::Load { path: path.to_string_lossy().into(), symbols: None };
    Client::connect(options.events(false))?.remote()?.request(load)
}

pub struct Manager {
    flags: Flags,
    as_json: bool,
    /// That of a supervisor which it has to start.
    tenure: Tenure,
    is_interactive: bool,
    /// A prompt's own supervisor.
    child: Option<Child>,
    interrupt: Interrupt,
    alerts: Sender<(Tone, String)>,
    /// Until the prompt takes them.
    unshown: Option<Receiver<(Tone, String)>>,
    /// The supervisor whose alerts come.
    heard: Option<u32>,
}

impl Manager {
    /// For a single command. What it starts stays.
    pub fn new(flags: Flags, as_json: bool) -> Self {
        let (alerts, unshown) = mpsc::channel();
        Self {
            flags,
            as_json,
            tenure: Tenure::Background,
            is_interactive: false,
            child: None,
            interrupt: Interrupt::default(),
            alerts,
            unshown: Some(unshown),
            heard: None,
        }
    }

    /// A supervisor that it starts ends with it.
    pub fn with_prompt(self) -> Self {
        Self { tenure: Tenure::Prompt, ..self }
    }

    pub fn perform(&mut self, command: Command, console: &mut dyn Console) -> Result<Report> {
        match command {
            Command::Start(targets) => self.change(Verb::Start, &targets, console),
            Command::Stop(targets) => self.change(Verb::Stop, &targets, console),
            Command::Restart(targets) => self.change(Verb::Restart, &targets, console),
            Command::Shell => {
                self.change(Verb::Start, &Targets { targets: vec![Target::Shell] }, console)
            }
            Command::Status(look) => self.status(look),
            Command::Load { program } => {
                let reply = load(self.executive()?, &locate(&program)?).map_err(with_hint)?;
                let line = serde_json::json!({"version": 1, "status": "ok", "image": reply.image});
                Ok(Report::of(reply).line(line.to_string()))
            }
            Command::Stack(stack) => stack.show(self.executive()?).map_err(with_hint),
            Command::Logs(logs) => self.show_logs(logs, console),
            Command::Config(configuration) => configuration.perform(&self.flags),
            Command::Supervise { .. } => {
                Err(crate::invalid("'supervise' is for the command line; here, use 'start'"))
            }
        }
    }

    fn executive(&self) -> Result<Options> {
        let address = match self.find()? {
            Some(contact) => contact.executive,
            None => self.flags.load(false)?.executive(),
        };
        Ok(Options::new(address.ip().to_string(), address.port()).name("hsx manager"))
    }

    fn status(&self, look: Look) -> Result<Report> {
        let Some(contact) = self.find()? else {
            return look.at(&Status::at_rest(&self.flags.load(false)?));
        };
        Ok(look.at(&contact.ask(Request::Status)?)?.and(self.note_on_configuration(&contact)))
    }

    fn change(
        &mut self,
        verb: Verb,
        targets: &Targets,
        console: &mut dyn Console,
    ) -> Result<Report> {
        let mut components = targets.components();
        if verb == Verb::Stop {
            let Some(done) = self.stop(components.clone())? else {
                let not_running = |&component| Step { component, outcome: "not running".into() };
                let (steps, status) = (
                    components.iter().map(not_running).collect(),
                    Status::at_rest(&self.flags.load(false)?),
                );
                return Ok(Report::of(Done { steps, status }).line("No supervisor is running."));
            };
            return Ok(views::done(&done));
        }
        // A script that starts a bench wants no window.
        let wants_shell = components.contains(&Component::Shell)
            && (targets.names_shell() || self.is_interactive);
        let contact = self.find_or_start()?;
        let window = wants_shell.then(|| shell::window(contact.executive)).transpose()?.flatten();
        if window.is_none()
            && components.pop_if(|last| *last == Component::Shell).is_some()
            && components.is_empty()
        {
            components.extend((verb == Verb::Start).then_some(Component::Exec));
        }
        let done: Done = self.ask_for_change(
            &contact,
            Request::Change { verb, components, window: window.clone() },
        )?;
        let report = views::done(&done).and(self.note_on_configuration(&contact));
        if targets.names_shell() && window.is_none() {
            let news = report
                .lines
                .into_iter()
                .filter(|(_, line)| !line.contains("already") && !self.as_json);
            let _ = console.show(news.collect());
            return shell::run_here(contact.executive).map(|()| Report::of(done));
        }
        Ok(report)
    }
}

fn with_hint(error: hsxdbg::Error) -> hsxdbg::Error {
    match error.code {
        // A lost connection would end a piped prompt, and with it the bench.
        ErrorCode::Disconnected => {
            ErrorCode::Refused.because(format!("{error}; 'start' starts it"))
        }
        _ => error,
    }
}
