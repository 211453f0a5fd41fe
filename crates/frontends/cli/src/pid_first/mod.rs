//! The commands of a debugger without a current task, which take the pid first.
//!
//! The existing debugger's forms keep their meaning and their JSON. They take no lock, work on a
//! task that is running, and leave their breakpoints in the executive.

mod breakpoints;
mod inspecting;
mod running;

use hsxdbg::{ErrorCode, Pid, Remote, Result, v1};

use crate::args::{Args, number};
use crate::commands::{Command, Needs};
use crate::context::Context;
use crate::report::Report;
use crate::shell::words::Words;

pub struct Form {
    /// The command that it stands in for.
    pub command: &'static str,
    pub usages: &'static [&'static str],
    pub help: &'static str,
    run: fn(&mut Context, &str, Words) -> Result<Report>,
}

pub fn forms() -> impl Iterator<Item = &'static Form> {
    [running::FORMS, breakpoints::FORMS, inspecting::FORMS].into_iter().flatten()
}

pub fn form_of(command: &Command) -> Option<&'static Form> {
    forms().find(|form| form.command == command.name())
}

impl Context<'_> {
    fn remote(&self) -> Result<Remote> {
        self.client.remote().cloned()
    }

    /// Gives a task the symbols that the user has named, once.
    pub fn use_chosen_symbols(&mut self, pid: Pid) -> Result<()> {
        let Some(path) = self
            .session
            .chosen_symbols
            .clone()
            .filter(|_| !self.session.given_symbols.contains(&pid))
        else {
            return Ok(());
        };
        let (remote, path) = (self.remote()?, hsx_debuggee::absolute(path));
        if remote.request(v1::SymbolInfo { pid })?.symbols.path.as_ref() != Some(&path) {
            let status = remote.request(v1::LoadSymbols { pid, path: path.clone() })?.symbols;
            if !status.loaded {
                return Err(ErrorCode::LoadFailed
                    .because(status.error.unwrap_or(format!("the executive has no file {path}"))));
            }
        }
        self.session.given_symbols.push(pid);
        Ok(())
    }

    pub fn run_without_current_task(
        &mut self,
        command: &Command,
        mut args: Args,
    ) -> Result<Report> {
        if let Some(form) = form_of(command) {
            let words = crate::shell::words::split(args.rest().unwrap_or(""))?;
            let names_no_pid = words.iter().all(|word| number::<Pid>(word, "a pid").is_err());
            let words = Words::new(words, form.usages.join(" | "));
            return (form.run)(self, args.modifier, words).map_err(|error| match error.code {
                // Most likely it was meant for a current task.
                ErrorCode::InvalidArgument if names_no_pid => error.code.because(format!(
                    "there is no current task; 'attach PID' first, or use: {}",
                    form.usages.join(" | ")
                )),
                _ => error,
            });
        }
        if !matches!(command.needs, Needs::Task | Needs::Motion) {
            return (command.run)(self, args);
        }
        let no_task = || {
            ErrorCode::InvalidArgument.because(format!(
                "there is no current task; 'attach PID' first, or '{} PID ...'",
                command.name()
            ))
        };
        let pid =
            args.next_word().and_then(|word| number(word, "a pid").ok()).ok_or_else(no_task)?;
        self.with_task(pid, command.needs == Needs::Motion, |cx| (command.run)(cx, args))
    }

    /// Makes a task the current one for one command. To run it takes its lock meanwhile.
    fn with_task(
        &mut self,
        pid: Pid,
        runs: bool,
        act: impl FnOnce(&mut Self) -> Result<Report>,
    ) -> Result<Report> {
        self.use_chosen_symbols(pid)?;
        if runs {
            // Detaching leaves a task paused if it was paused before.
            self.client.pause(pid)?;
            self.remote()?.attach(pid)?;
        }
        self.session.select(Some(pid), if runs { 0 } else { self.session.frame_of(pid) });
        let outcome = act(self);
        self.session.select(None, 0);
        if runs && self.remote()?.session().attached.contains(&pid) {
            self.remote()?.detach(Some(pid))?;
        }
        outcome
    }
}
