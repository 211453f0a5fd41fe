//! Launching programs, adding one, and starting them all again.

use std::path::{Path, PathBuf};

use hsx_engine::LoaderPart;
use hsx_protocol::{Error, ErrorCode, EventKind, Pid, Result, StopReason, Task};
use hsx_runtime::{Config, Executive};
use hsx_toolchain::Program;

use super::HsxTarget;
use crate::debugged::Debugged;
use crate::info::ProgramInfo;
use crate::run;

#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// In load order.
    pub programs: Vec<ProgramSpec>,
    pub config: Config,
    /// Further folders to seek sources in.
    pub source_roots: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct ProgramSpec {
    pub path: PathBuf,
    /// Instead of the `.sym` beside it.
    pub symbols: Option<PathBuf>,
}

impl<P: AsRef<Path>> From<P> for ProgramSpec {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().to_owned(), symbols: None }
    }
}

fn load_failed(why: impl std::fmt::Display) -> Error {
    ErrorCode::LoadFailed.because(why)
}

impl ProgramSpec {
    fn read(&self) -> Result<Program> {
        let mut program = Program::load(&self.path).map_err(load_failed)?;
        match &self.symbols {
            Some(symbols) => program.choose_symbols(symbols).map_err(load_failed)?,
            None => program.find_symbols(),
        }
        Ok(program)
    }
}

impl HsxTarget {
    /// Loads the programs, and announces the first as stopped at its entry.
    pub fn launch(launch: Launch) -> Result<Self> {
        let (debugged, resume, containers, output, events) = Default::default();
        let (executive, programs) = (Executive::new(launch.config), launch.programs.clone());
        let mut target = Self { launch, executive, debugged, resume, containers, output, events };
        let pids = programs
            .iter()
            .enumerate()
            .map(|(index, spec)| target.add(spec, index))
            .collect::<Result<Vec<Pid>>>()?;
        let first = pids.first().ok_or_else(|| load_failed("there is no program to debug"))?;
        target.announce_stop(*first, StopReason::Entry);
        Ok(target)
    }

    fn add(&mut self, spec: &ProgramSpec, index: usize) -> Result<Pid> {
        let mut program = spec.read()?;
        let loaded = run::load(&mut self.executive, &mut program);
        let (pid, warnings) =
            loaded.map_err(|why| load_failed(format!("{}: {why}", spec.path.display())))?;
        let info = self.index(pid, program, warnings);
        self.debugged.insert(pid, Debugged::new(info, index));
        Ok(pid)
    }

    /// Indexes task `pid`'s program, and passes on the warnings about it.
    fn index(&mut self, pid: Pid, program: Program, mut warnings: Vec<String>) -> ProgramInfo {
        let info = ProgramInfo::new(program, self.launch.source_roots.clone());
        let built = info.path.display();
        warnings.extend(info.edited_sources.iter().map(|name| {
            format!("{name} has changed since {built} was built, so lines may not match")
        }));
        self.events.extend(
            warnings.into_iter().map(|message| (Some(pid), EventKind::Warning { message })),
        );
        info
    }
}

impl LoaderPart for HsxTarget {
    fn load(&mut self, path: &str) -> Result<Task> {
        // Loading a killed program again takes its place, so that a restart loads it once.
        let identity = |path: &Path| dunce::canonicalize(path).ok();
        let is_vacant =
            |index: usize| self.debugged.values().all(|debugged| debugged.program != index);
        let mut programs = self.launch.programs.iter().enumerate();
        let vacant = programs.position(|(index, spec)| {
            is_vacant(index) && identity(&spec.path) == identity(path.as_ref())
        });
        let pid = self.add(&path.into(), vacant.unwrap_or(self.launch.programs.len()))?;
        self.launch.programs.extend(vacant.is_none().then(|| path.into()));
        self.describe_task(pid)
    }

    fn load_symbols(&mut self, pid: Pid, path: &str) -> Result<()> {
        self.require_stopped()?;
        let (task, debugged) = self.task(pid)?;
        let spec = ProgramSpec { path: debugged.info.path.clone(), symbols: Some(path.into()) };
        let mut program = spec.read()?;
        if program.image != task.image {
            return Err(load_failed(format!(
                "{} has changed since it was loaded; restart first",
                spec.path.display()
            )));
        }
        let warnings = program.warnings.drain(..).map(|warning| warning.to_string()).collect();
        let info = self.index(pid, program, warnings);
        if let Some(debugged) = self.debugged.get_mut(&pid) {
            debugged.info = info.into();
            self.launch.programs[debugged.program] = spec;
        }
        Ok(())
    }

    /// If a program no longer loads, everything stays as it is.
    fn restart(&mut self) -> Result<()> {
        self.require_stopped()?;
        *self = Self::launch(self.launch.clone())?;
        self.events.insert(0, (None, EventKind::Resumed));
        Ok(())
    }
}
