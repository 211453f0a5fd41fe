//! Cells of assembly, of C and of the prompt's commands, in a session with an executive.

mod assembly;
mod page;

use std::ops::ControlFlow;
use std::path::Path;

use hsx_cli::{Audience, Interpreter as _, Interrupt, Runner, Session};
use hsx_debuggee::{Origin, Symbols};
use hsx_jupyter::plain::{Bundle, Interpreter, Plain, Remote, Speaker};
use hsx_jupyter::{Cell, Cells, Description, Failure, Outlet};
use hsxdbg::{Client, ErrorCode, Format, Options, Page as Span, Pid, TaskState, Variable, v1};
use serde_json::{Value, json};

use assembly::{Start, Wishes};
use page::{FAULT, Page};

pub fn start(outlet: Outlet, cells: Cells, options: Options) -> anyhow::Result<Plain> {
    let describe = || Description {
        banner: format!(
            "HSX assembly and debugger commands, in hsx {}. 'help' lists the commands.",
            env!("CARGO_PKG_VERSION")
        ),
        language: json!({"name": "mvasm", "version": "1", "mimetype": "text/x-mvasm", "file_extension": ".mvasm", "codemirror_mode": "gas", "pygments_lexer": "text"}),
        has_subshells: false,
    };
    Plain::start(outlet, describe, move |speaker| {
        let session = Session::connecting(options, None, false);
        let remote = Handle(session.interrupt());
        Ok((
            Notebook {
                session,
                page: Page::new(speaker.clone(), cells.clone()),
                speaker,
                cells,
                loaded: Vec::new(),
            },
            Box::new(remote) as _,
        ))
    })
}

struct Handle(Interrupt);

impl Remote for Handle {
    fn interrupt(&self) {
        self.0.trigger();
    }

    fn attach(&self) -> hsxdbg::Result<Option<Client>> {
        Ok(None)
    }
}

struct Notebook {
    session: Session,
    page: Page,
    speaker: Speaker,
    cells: Cells,
    /// The task that each name was last given to.
    loaded: Vec<(String, Pid)>,
}

impl Drop for Notebook {
    fn drop(&mut self) {
        self.session.end();
    }
}

impl Notebook {
    fn quietly(&mut self, line: &str) -> hsxdbg::Result<hsx_cli::Report> {
        self.page.is_quiet = true;
        let outcome = self.session.execute(line, &mut self.page);
        self.page.is_quiet = false;
        outcome
    }

    fn commands(&mut self, code: &str) -> hsxdbg::Result<()> {
        let code = self.page.with_files(&code.replace("\\\r\n", " ").replace("\\\n", " "));
        for line in code.lines().take_while(|_| !self.speaker.is_interrupted()) {
            if let ControlFlow::Break(_) = Runner::new(&mut self.session, &mut self.page).line(line)
            {
                break;
            }
        }
        self.page.failure.take().map_or(Ok(()), Err)
    }

    /// The cell becomes a task, in place of the last one with its name.
    fn program(&mut self, cell: &Cell) -> hsxdbg::Result<()> {
        let Wishes { name, start } = assembly::wishes(&cell.code)?;
        let failed = |why| ErrorCode::LoadFailed.because(why);
        let path = self.cells.save(&cell.code).map_err(failed)?;
        self.page.note_cell(&path, cell.count);
        // A task is named after its file, and the cell's is named after its code. No include may find this one.
        let (suffix, include) =
            if assembly::is_c(&cell.code) { (".c", "#include") } else { (".task", ".include") };
        let (program, file) =
            (format!("{}{name}{suffix}", self.cells.prefix()), &path[self.cells.prefix().len()..]);
        self.cells
            .write(Path::new(&program), &format!("{include} \"{file}\"\n"))
            .map_err(failed)?;
        // First, as the two may publish the same values.
        for (_, earlier) in Vec::from_iter(self.loaded.extract_if(.., |(known, _)| *known == name))
        {
            // It may have been killed already.
            let _ = self.quietly(&format!("kill {earlier}"));
        }
        self.quietly(&format!("load \"{program}\""))
            .map_err(|why| why.code.because(why.message.replace(&program, &path)))?;
        let pid = self.session.pid()?;
        self.loaded.push((name, pid));
        match start {
            Start::Paused => self.commands("task"),
            Start::Background => {
                self.quietly(&format!("detach {pid}"))?;
                self.session.client().0.remote()?.request(v1::StartClock {})?;
                self.page
                    .say(&format!("Task {pid} runs in the background; 'attach {pid}' pauses it."));
                Ok(())
            }
            Start::Run if self.speaker.outlet().is_debugged() => self.run_in_debugger(pid),
            Start::Run => self.run_alone(pid),
        }
    }

    /// The notebook's paused tasks stay where they are.
    fn run_alone(&mut self, pid: Pid) -> hsxdbg::Result<()> {
        if !self.speaker.is_interrupted() {
            let report = self.session.continue_current(&mut self.page)?;
            if report.fields.contains_key("fault") {
                let lines = Vec::from_iter(report.lines.into_iter().map(|(_, line)| line));
                return Err(ErrorCode::Ended.because(lines.join("\n")));
            }
            let _ = self.page.succeeded(report);
        }
        self.require_no_fault(pid)
    }

    fn state_of(&self, pid: Pid) -> hsxdbg::Result<Option<TaskState>> {
        Ok(self
            .session
            .client()
            .0
            .tasks()?
            .into_iter()
            .find(|task| task.pid == pid)
            .map(|task| task.state))
    }

    fn require_no_fault(&self, pid: Pid) -> hsxdbg::Result<()> {
        let task = self.session.client().0.tasks()?.into_iter().find(|task| task.pid == pid);
        let Some((TaskState::Faulted { fault }, place)) = task.map(|it| (it.state, it.place))
        else {
            return Ok(());
        };
        Err(ErrorCode::Ended
            .because(format!("{FAULT}: {}, {place}", hsx_debuggee::words::fault(&fault))))
    }

    /// The notebook's debugger needs the task's lock meanwhile.
    fn run_in_debugger(&mut self, pid: Pid) -> hsxdbg::Result<()> {
        let remote = self.session.client().0.remote()?.clone();
        // A task that is let go runs, and nothing of it may before the debugger has it.
        let is_ticking = remote.request(v1::ClockStatus {})?.clock.running;
        is_ticking.then(|| remote.request(v1::StopClock {})).transpose()?;
        let paused =
            self.quietly(&format!("detach {pid}")).and_then(|_| remote.request(v1::Pause { pid }));
        is_ticking.then(|| remote.request(v1::StartClock {})).transpose()?;
        paused?;
        if !self.speaker.is_interrupted() {
            let task = Origin::Attached {
                options: remote.options().clone(),
                pids: vec![pid],
                symbols: Symbols::AsFound,
            };
            self.speaker
                .outlet()
                .follow(task)
                .into_iter()
                .for_each(|(stream, text)| self.speaker.write(stream, text));
        }
        self.quietly(&format!("attach {pid}"))?;
        match self.state_of(pid)? {
            Some(TaskState::Returned { exit_code }) => {
                self.page.say(&format!(
                    "Task {pid} exited with code {}.",
                    hsx_debuggee::words::exit_code(exit_code)
                ));
                Ok(())
            }
            Some(TaskState::Faulted { .. }) => self.require_no_fault(pid),
            _ => self.run_alone(pid),
        }
    }

    fn look(&self, text: &str) -> hsxdbg::Result<Variable> {
        self.session.client().0.look(self.session.frame()?.handle, text, Format::Natural)
    }

    /// The current task's registers and globals.
    fn globals(&self) -> hsxdbg::Result<Vec<Variable>> {
        let client = self.session.client().0;
        let scopes = client
            .scopes(self.session.frame()?.handle)?
            .into_iter()
            .filter_map(|scope| scope.children);
        let listed = scopes
            .map(|children| client.variables(children.handle, Span::first(1000), Format::Natural));
        Ok(listed.collect::<hsxdbg::Result<Vec<_>>>()?.concat())
    }
}

impl Interpreter for Notebook {
    fn execute(&mut self, cell: &Cell) -> Result<Option<Bundle>, Failure> {
        let code = cell.code.trim_start_matches('\u{feff}');
        let outcome = if assembly::is_c(code) || assembly::is_assembly(code) {
            self.program(cell)
        } else {
            self.commands(code).map_err(|error| assembly::reconsider(code, error))
        };
        let result = self.page.take_result();
        match outcome {
            Ok(()) if !self.speaker.is_interrupted() => return Ok(result),
            _ => result.into_iter().for_each(|data| self.page.display(data)),
        }
        Err(match outcome {
            Err(error) if !self.speaker.is_interrupted() => self.page.explain(&error),
            _ => Failure::interrupted(),
        })
    }

    fn complete(&mut self, before_cursor: &str) -> (usize, Vec<(String, String)>) {
        let line_start = before_cursor.rfind('\n').map_or(0, |at| at + 1);
        let line = &before_cursor[line_start..];
        let (start, words) = if assembly::is_assembly(before_cursor)
            || line.trim().starts_with(char::is_uppercase)
        {
            assembly::complete(before_cursor, line)
        } else {
            self.session.complete(line).resolve(line)
        };
        (line_start + start, words.into_iter().map(|word| (word, "keyword".into())).collect())
    }

    fn inspect(&mut self, code: &str, cursor: usize, _: bool) -> Option<String> {
        let is_outside = |it: char| !it.is_alphanumeric() && !"_.-".contains(it);
        let start = code[..cursor].trim_end_matches(|it| !is_outside(it)).len();
        let word = code[start..].split(is_outside).next().filter(|word| !word.is_empty())?;
        let value = self.look(word).ok().map(|it| format!("{word} = {}", it.value));
        value.or_else(|| assembly::describe(word).filter(|_| assembly::is_assembly(code))).or_else(
            || {
                let help = self.quietly(&format!("help {word}")).ok()?;
                Some(Vec::from_iter(help.lines.into_iter().map(|(_, line)| line)).join("\n"))
            },
        )
    }

    /// Assembly goes on until a blank line.
    fn judge(&mut self, code: &str) -> &'static str {
        let goes_on = code.trim_end().ends_with('\\')
            || assembly::is_assembly(code) && !code.trim_end_matches(' ').ends_with('\n');
        if goes_on { "incomplete" } else { "complete" }
    }

    fn variables(&mut self, _: Option<u32>, _: usize, _: usize) -> Value {
        let flat = |it: Variable| json!({"name": it.name, "value": it.value, "type": it.type_name});
        self.globals().unwrap_or_default().into_iter().map(flat).collect()
    }
}
