//! Launching programs, adding one, and starting them all again.

use std::path::{Path, PathBuf};

use hsx_engine::{Identity, KeptSymbols, LoaderPart};
use hsx_protocol::{Error, ErrorCode, EventKind, Pid, Result, StopReason, Task};
use hsx_runtime::{Config, Input};
use hsx_support::files;
use hsx_toolchain::Program;

use super::HsxTarget;
use super::shared::require_plain_file;
use crate::debugged::Debugged;
use crate::info::ProgramInfo;
use crate::recording::{self, Recording};
use crate::run;

#[derive(Clone, Debug)]
pub struct Launch {
    /// In load order.
    pub programs: Vec<ProgramSpec>,
    pub config: Config,
    /// Further folders to seek sources in.
    pub source_roots: Vec<PathBuf>,
    /// The memory that history may take. With 0 none is kept.
    pub history_bytes: usize,
}

impl Launch {
    pub(super) fn is_of_recording(&self) -> bool {
        self.programs.first().is_some_and(|spec| recording::is_recording(&spec.path))
    }
}

impl Default for Launch {
    fn default() -> Self {
        let (programs, config, source_roots) = Default::default();
        Self { programs, config, source_roots, history_bytes: super::USUAL_HISTORY_BYTES }
    }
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

pub(super) fn load_failed(why: impl std::fmt::Display) -> Error {
    ErrorCode::LoadFailed.because(why)
}

/// Several C files are easily taken for one program, as a compiler would take them.
fn with_advice_on_linking(error: Error, programs: &[ProgramSpec]) -> Error {
    let has_c = programs.iter().any(|spec| files::has_extension(&spec.path, "c"));
    if !(has_c && programs.len() > 1 && error.message.contains("in any of the sources")) {
        return error;
    }
    load_failed(format!(
        "{error}\nnote: each file given to a debugger is a task of its own; 'hsx cc' links several into one image"
    ))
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
    /// Loads the programs, and announces the first as stopped at its entry. A recording stands at its start.
    pub fn launch(launch: Launch) -> Result<Self> {
        let programs = launch.programs.clone();
        if let Some(ProgramSpec { path, .. }) =
            programs.iter().find(|spec| recording::is_recording(&spec.path))
        {
            if programs.len() > 1 {
                return Err(load_failed(format!(
                    "{} is a recording, which is opened by itself",
                    path.display()
                )));
            }
            return Ok(Self::replaying(
                Recording::open(path, launch.history_bytes).map_err(load_failed)?,
                launch,
            ));
        }
        let mut target = Self::empty(launch, false);
        let pids = programs
            .iter()
            .enumerate()
            .map(|(index, spec)| target.add(spec, Some(index)))
            .collect::<Result<Vec<Pid>>>()
            .map_err(|error| with_advice_on_linking(error, &programs))?;
        let first = pids.first().ok_or_else(|| load_failed("there is no program to debug"))?;
        target.start_history();
        target.announce_stop(*first, StopReason::Entry);
        Ok(target)
    }

    /// The stop at the entry ends the resume that is under way, or else one of its own.
    pub(super) fn launch_again(&mut self) -> Result<()> {
        let (mut launch, is_stopped) = (self.launch.clone(), self.resume.is_none());
        if launch.is_of_recording() {
            launch.programs.truncate(1);
        }
        *self = Self { generation: self.generation + 1, ..Self::launch(launch)? };
        self.events.splice(0..0, is_stopped.then_some((None, EventKind::Resumed)));
        Ok(())
    }

    /// It becomes one of the launch's programs, which a restart loads, unless it is listed there already.
    fn add(&mut self, spec: &ProgramSpec, listed_at: Option<usize>) -> Result<Pid> {
        let mut program = spec.read()?;
        let refused = |why| load_failed(format!("{}: {why}", spec.path.display()));
        self.prepare_edit(&Input::Load { image: program.image.clone(), name: program.stem() })
            .map_err(refused)?;
        let (pid, warnings) =
            run::load(&mut self.executive, &mut program, None).map_err(refused)?;
        let (info, index) =
            (self.index(pid, program, warnings), listed_at.unwrap_or_else(|| self.list(spec)));
        self.debugged.insert(
            pid,
            Debugged {
                program: Some(index),
                ..Debugged::new(self.executive.moment().inputs, info, spec.clone())
            },
        );
        Ok(pid)
    }

    /// Loading a killed program again takes its place, so that a restart loads it once.
    fn list(&mut self, spec: &ProgramSpec) -> usize {
        let identity = |spec: &ProgramSpec| dunce::canonicalize(&spec.path).ok();
        let is_vacant =
            |index: usize| self.debugged.values().all(|debugged| debugged.program != Some(index));
        let mut programs = self.launch.programs.iter().enumerate();
        programs
            .position(|(index, other)| is_vacant(index) && identity(other) == identity(spec))
            .unwrap_or_else(|| {
                self.launch.programs.push(spec.clone());
                self.launch.programs.len() - 1
            })
    }

    /// Indexes task `pid`'s program, and passes on the warnings about it.
    pub(super) fn index(
        &mut self,
        pid: Pid,
        program: Program,
        mut warnings: Vec<String>,
    ) -> ProgramInfo {
        let info = ProgramInfo::new(program, self.launch.source_roots.clone());
        let built = info.path.display();
        warnings.extend(info.edited_sources.iter().map(|name| {
            let is_c = ["c", "h"].iter().any(|end| files::has_extension(Path::new(name), end));
            format!(
                "{name} has changed since {built} was built, so the old code runs and lines may not match; rebuild it with 'hsx {}'",
                if is_c { "cc" } else { "asm" }
            )
        }));
        self.events.extend(
            warnings.into_iter().map(|message| (Some(pid), EventKind::Warning { message })),
        );
        info
    }

    /// Gives a task the symbols that `program` has. A restart goes by `spec` from now on, if given.
    pub(super) fn replace_symbols(
        &mut self,
        pid: Pid,
        mut program: Program,
        spec: Option<ProgramSpec>,
    ) {
        let warnings = program.warnings.drain(..).map(|warning| warning.to_string()).collect();
        let info = self.index(pid, program, warnings);
        let Some(debugged) = self.debugged.get_mut(&pid) else { return };
        debugged.info = info.into();
        if let Some(spec) = spec {
            debugged
                .program
                .into_iter()
                .for_each(|index| self.launch.programs[index] = spec.clone());
            debugged.spec = spec;
        }
        self.generation += 1;
    }
}

impl LoaderPart for HsxTarget {
    fn load(&mut self, path: &str) -> Result<Task> {
        if self.is_shared {
            let pid = self.load_stopped(path.into(), None)?;
            return self.describe_task(pid);
        }
        let pid = self.add(&path.into(), None)?;
        self.describe_task(pid)
    }

    fn load_symbols(&mut self, pid: Pid, path: &str) -> Result<()> {
        self.require_stopped(pid)?;
        let (task, debugged) = self.task(pid)?;
        if self.is_shared {
            [&debugged.info.path, Path::new(path)].into_iter().try_for_each(require_plain_file)?;
        }
        let spec = ProgramSpec { path: debugged.info.path.clone(), symbols: Some(path.into()) };
        let program = spec.read()?;
        if program.image != task.image {
            return Err(load_failed(format!(
                "{} has changed since it was loaded; restart first",
                spec.path.display()
            )));
        }
        // A node reads a relative name from the image's folder.
        let symbols = std::path::absolute(path).ok().filter(|_| self.is_shared).or(spec.symbols);
        self.replace_symbols(pid, program, Some(ProgramSpec { symbols, ..spec }));
        Ok(())
    }

    /// If a program no longer loads, its task stays as it is. So do all, in a launched program.
    fn restart(&mut self, tasks: Option<&[Pid]>) -> Result<()> {
        if self.is_shared {
            return self.restart_shared(tasks.unwrap_or_default());
        }
        self.require_stopped(0)?;
        self.launch_again()
    }

    /// An image and the assembly that it was built from count as one program.
    fn identity(&self, pid: Pid) -> Result<Identity> {
        let info = &self.task(pid)?.1.info;
        let path = dunce::canonicalize(&info.path).unwrap_or(info.path.clone());
        Ok(Identity {
            program: path.with_extension("").to_string_lossy().into_owned(),
            build: format!(
                "{:08x}-{}-{}",
                info.header.checksum,
                info.image.code.len(),
                info.image.data.len()
            ),
            has_symbols: info.symbols.is_some(),
        })
    }

    fn symbol_file(&self, pid: Pid) -> Option<KeptSymbols> {
        let path =
            std::path::absolute(self.debugged.get(&pid)?.info.symbols_path.as_ref()?).ok()?;
        Some(KeptSymbols {
            text: files::read_text(&path).ok()?,
            path: path.to_string_lossy().into_owned(),
        })
    }

    fn adopt_symbols(&mut self, pid: Pid, symbols: &KeptSymbols) -> Result<()> {
        let mut program = self.task(pid)?.1.info.without_symbols();
        program.adopt_symbols(&symbols.text, symbols.path.as_ref()).map_err(load_failed)?;
        self.replace_symbols(pid, program, None);
        Ok(())
    }
}
