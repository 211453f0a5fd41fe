//! What the engine needs from a language.

use std::path::Path;
use std::time::Duration;

use hsx_protocol::*;
use serde::{Deserialize, Serialize};

use crate::parts::*;
use crate::{BreakpointTable, ConcurrentPart, NodePart};

/// A frame of a stopped task; 0 is the innermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrameRef {
    pub pid: Pid,
    pub index: usize,
}

/// The target's own name for the children of a value in a task. It need only last until that resumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChildrenKey(pub Pid, pub usize);

pub type TargetVariable = Variable<ChildrenKey>;

/// An event, and the task that it concerns unless that is all of them.
pub type TargetEvent = (Option<Pid>, EventKind);

/// When a target next wants to [`Target::advance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Busy,
    /// After this long, or after a request.
    Waiting(Duration),
    /// After a request.
    Idle,
}

impl Activity {
    /// How long to wait for a request before the next advance.
    pub fn patience(self) -> Duration {
        match self {
            Self::Busy => Duration::ZERO,
            Self::Waiting(duration) => duration,
            Self::Idle => Duration::MAX,
        }
    }
}

/// What a task was loaded from.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The same for every build of one program.
    pub program: String,
    /// The same for every copy of one build.
    pub build: String,
    pub has_symbols: bool,
}

impl Identity {
    /// `path` is from the script's working `folder`.
    pub fn of_script(folder: Option<&Path>, path: &Path) -> Self {
        let path = folder.unwrap_or(Path::new("")).join(path);
        let program = dunce::canonicalize(&path).unwrap_or(path).to_string_lossy().into_owned();
        Self { build: program.clone(), program, has_symbols: true }
    }
}

/// A running program, at source level. The target alone knows what runs and what is stopped.
pub trait Target {
    fn tasks(&self) -> Vec<Task>;

    /// Announces [`EventKind::Resumed`], and later exactly one [`EventKind::Stopped`].
    /// With `alone`, no other task runs meanwhile.
    fn resume(&mut self, pid: Pid, motion: Motion<FrameRef>, alone: bool) -> Result<()>;

    /// Does nothing if the task is already stopped: a pause may always lose a race with a stop.
    fn pause(&mut self, pid: Pid) -> Result<()>;

    fn terminate(&mut self, pid: Pid) -> Result<()>;

    /// Runs for a millisecond or so. Each breakpoint whose condition holds is put to
    /// [`BreakpointTable::hit`], which says whether it takes effect. A [`ConcurrentPart`] only
    /// gathers what its program has done meanwhile.
    fn advance(&mut self, breakpoints: &mut BreakpointTable) -> Activity;

    /// What has happened since the last call, in order.
    fn take_events(&mut self) -> Vec<TargetEvent>;

    /// A number that rises whenever this part changes, if the target keeps one.
    fn version(&self, _: Part, _: Option<Pid>) -> Option<u64> {
        None
    }

    /// Sets a code breakpoint `among` some tasks or in all, replacing any with the same id, and
    /// gives its places. A failure leaves the earlier one as it was.
    fn set_breakpoint(
        &mut self,
        id: BreakpointId,
        at: &Location,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
    ) -> Result<Vec<Place>>;

    /// Forgets a breakpoint of any kind.
    fn clear_breakpoint(&mut self, id: BreakpointId);

    /// One page of a stopped task's frames, and their total number.
    fn frames(&mut self, pid: Pid, page: Page) -> Result<(Vec<Place>, usize)>;

    /// Groups of variables, innermost first.
    fn scopes(&mut self, frame: FrameRef) -> Result<Vec<TargetVariable>>;

    fn variables(
        &mut self,
        parent: ChildrenKey,
        page: Page,
        format: Format,
    ) -> Result<Vec<TargetVariable>>;

    fn evaluate(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable>;

    /// Like [`Target::evaluate`], but it fails where that would call any code.
    fn look(&mut self, frame: FrameRef, expression: &str, format: Format)
    -> Result<TargetVariable>;

    /// Gives the new value.
    fn assign(
        &mut self,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<TargetVariable>;

    /// Where a location starts in this task's program. Unlike a breakpoint's places, these include
    /// a function's prologue.
    fn locate(&mut self, pid: Pid, location: &Location) -> Result<Vec<Place>>;

    fn source(&mut self, pid: Pid, file: &str, page: Page) -> Result<SourceText>;

    fn sources(&mut self, pid: Pid) -> Result<Vec<SourceFile>>;

    /// Those that a breakpoint can lie on, in order.
    fn code_lines(&mut self, pid: Pid, file: &str) -> Result<Vec<u32>>;

    fn symbols(&mut self, pid: Pid, prefix: &str) -> Result<Vec<Symbol>>;

    /// Why it lacks this part and what to do about that, if there is more to say than that its
    /// kind of program never has it.
    fn why_not(&self, _part: Capability) -> Option<String> {
        None
    }

    fn machine(&mut self) -> Option<&mut dyn MachinePart> {
        None
    }

    fn watches(&mut self) -> Option<&mut dyn WatchPart> {
        None
    }

    fn executive(&mut self) -> Option<&mut dyn ExecutivePart> {
        None
    }

    fn loader(&mut self) -> Option<&mut dyn LoaderPart> {
        None
    }

    fn errors(&mut self) -> Option<&mut dyn ErrorsPart> {
        None
    }

    fn input(&mut self) -> Option<&mut dyn InputPart> {
        None
    }

    fn timeline(&mut self) -> Option<&mut dyn TimelinePart> {
        None
    }

    fn profiler(&mut self) -> Option<&mut dyn ProfilerPart> {
        None
    }

    fn reloader(&mut self) -> Option<&mut dyn ReloadPart> {
        None
    }

    fn frame_editor(&mut self) -> Option<&mut dyn FramePart> {
        None
    }

    fn jumper(&mut self) -> Option<&mut dyn JumpPart> {
        None
    }

    fn node(&mut self) -> Option<&mut dyn NodePart> {
        None
    }

    fn concurrent(&mut self) -> Option<&mut dyn ConcurrentPart> {
        None
    }
}
