//! Programs that stand beside their assertions. `<name>` in a comment marks a line.

use hsxdbg::*;

pub use crate::support::debuggee::{Debuggee, code};
pub use crate::support::lua::Mode;
use crate::support::lua::start;

/// The first file is the program. In all of them `HERE` stands for their folder.
pub fn debug_files(mode: Mode, files: &[(&str, &str)]) -> Debuggee {
    let folder = tempfile::Builder::new().prefix("på vei ").tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.replace("HERE", &format!("{:?}", folder.path()))).unwrap();
    }
    let path = folder.path().join(files[0].0);
    let (client, pid, hosting) = start(mode, &path);
    Debuggee::new(path, client, pid, Box::new((hosting, folder)))
}

pub fn script(text: &str) -> Debuggee {
    debug_files(Mode::Script, &[("main.lua", text)])
}

pub fn recorded(text: &str) -> Debuggee {
    debug_files(Mode::Recorded, &[("main.lua", text)])
}

pub const MODES: [Mode; 3] = [Mode::Script, Mode::Recorded, Mode::Embedded];

/// As a script, as a recorded one, and in a host.
pub fn each_way(text: &str) -> impl Iterator<Item = Debuggee> {
    MODES.into_iter().map(move |mode| debug_files(mode, &[("main.lua", text)]))
}

/// The same, stopped at `<here>`.
pub fn each_here(text: &str) -> impl Iterator<Item = Debuggee> {
    each_way(text).map(|mut program| {
        program.run_to("here");
        program
    })
}

impl Debuggee {
    /// Builds `name`.c, which lies beside the script, as a native module.
    pub fn build_module(&self, name: &str) {
        let built = std::process::Command::new("cc")
            .args(["-shared", "-fPIC", "-o", &format!("{name}.so"), &format!("{name}.c")])
            .current_dir(self.path.parent().unwrap())
            .status();
        assert!(built.unwrap().success());
    }

    /// The coroutine that it stops in becomes the one that is looked at and stepped.
    #[track_caller]
    pub fn follow(&mut self, motion: Motion, marker: &str) -> StopReason {
        let stop = self.go(motion);
        assert_eq!(stop.place.line, Some(self.line(marker)), "expected <{marker}>: {stop:?}");
        self.pid = stop.pid;
        stop.reason
    }

    #[track_caller]
    pub fn run_to(&mut self, marker: &str) {
        self.break_at(marker, |spec| spec.temporary = true);
        self.follow(Motion::Continue, marker);
    }

    pub fn catch(&self, caught: bool) -> Breakpoint {
        self.add_breakpoint(BreakpointSpec::new(Trigger::Errors { caught }), None).unwrap()
    }

    pub fn try_value(&self, frame: usize, text: &str) -> Result<Variable> {
        self.evaluate(self.handle(frame), text, Format::Natural)
    }

    pub fn complaint(&self, text: &str) -> String {
        self.try_value(0, text).unwrap_err().message
    }

    pub fn children(&self, parent: &Variable) -> Vec<Variable> {
        self.variables(parent.children.unwrap().handle, Page::ALL, Format::Natural).unwrap()
    }

    pub fn scope(&self, frame: usize, name: &str) -> Vec<Variable> {
        self.children(
            self.scopes(self.handle(frame))
                .unwrap()
                .iter()
                .find(|scope| scope.name == name)
                .expect(name),
        )
    }

    pub fn functions(&self) -> Vec<String> {
        self.backtrace(self.pid, Page::ALL)
            .unwrap()
            .frames
            .into_iter()
            .map(|frame| frame.place.function.unwrap())
            .collect()
    }

    pub fn notices(&self) -> String {
        let said = |event: &EventKind| {
            if let EventKind::Notice { message } = event { Some(message.clone()) } else { None }
        };
        self.events.iter().filter_map(said).collect()
    }

    pub fn warnings(&self) -> String {
        let said = |event: &EventKind| {
            if let EventKind::Warning { message } = event { Some(message.clone()) } else { None }
        };
        self.events.iter().filter_map(said).collect()
    }

    pub fn wait_for_output(&mut self, text: &str) {
        while !self.transcript().contains(text) {
            assert!(
                !matches!(self.event(), EventKind::Stopped(_)),
                "it stopped after {:?}",
                self.transcript()
            );
        }
    }
}

/// `a = 1; b = 2`
pub fn listed(variables: &[Variable]) -> String {
    variables
        .iter()
        .map(|variable| format!("{} = {}", variable.name, variable.value))
        .collect::<Vec<_>>()
        .join("; ")
}
