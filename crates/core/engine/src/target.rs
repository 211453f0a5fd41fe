//! What the engine needs from a language.

use std::path::Path;
use std::time::Duration;

use hsx_protocol::*;
use serde::{Deserialize, Serialize};

use crate::{BreakpointTable, ConcurrentPart, KeptSymbols, NodePart};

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

    fn node(&mut self) -> Option<&mut dyn NodePart> {
        None
    }

    fn concurrent(&mut self) -> Option<&mut dyn ConcurrentPart> {
        None
    }
}

/// [`Capability::Machine`]. Registers are written with [`Target::assign`].
pub trait MachinePart {
    fn registers(&mut self, frame: FrameRef) -> Result<Vec<Register>>;
    fn regions(&mut self, pid: Pid) -> Result<Vec<Region>>;
    fn read_memory(&mut self, pid: Pid, address: u32, length: usize) -> Result<Vec<u8>>;
    fn write_memory(&mut self, pid: Pid, address: u32, data: Vec<u8>) -> Result<()>;
    fn examine(
        &mut self,
        pid: Pid,
        address: u32,
        count: usize,
        width: usize,
        format: Format,
    ) -> Result<Vec<Cell>>;
    fn disassemble(
        &mut self,
        pid: Pid,
        address: u32,
        before: usize,
        count: usize,
    ) -> Result<Vec<Instruction>>;
    fn set_trace(&mut self, pid: Pid, enabled: Option<bool>) -> Result<v1::TraceState>;
    fn trace_records(&mut self, pid: Pid, limit: Option<usize>) -> Result<v1::Trace>;
}

/// [`Capability::Watches`]
pub trait WatchPart {
    /// Sets a breakpoint with a data trigger. Its names are looked up in `frame`; without one, it
    /// keeps the meaning that it has, or else may name only what is global to `spec.pid`.
    fn set_watch(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        frame: Option<FrameRef>,
    ) -> Result<()>;

    /// The last value of its expression.
    fn watched_value(&mut self, id: BreakpointId) -> Option<String>;
}

/// [`Capability::Errors`]
pub trait ErrorsPart {
    /// Sets a breakpoint with the trigger [`Trigger::Errors`], like [`Target::set_breakpoint`].
    fn catch_errors(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
    ) -> Result<()>;
}

/// [`Capability::Input`]
pub trait InputPart {
    fn feed(&mut self, pid: Pid, data: Vec<u8>, close: bool) -> Result<()>;
}

/// [`Capability::Executive`]
pub trait ExecutivePart {
    fn mailboxes(&self) -> Vec<Mailbox>;
    fn send(&mut self, pid: Pid, target: String, data: Vec<u8>) -> Result<()>;
    fn values(&self) -> Vec<PublishedValue>;
    fn set_value(&mut self, oid: Oid, value: f64) -> Result<()>;
    fn commands(&self) -> Vec<PublishedCommand>;
    fn call_command(&mut self, oid: Oid) -> Result<CommandOutcome>;
    fn schedule(&mut self, pid: Pid, priority: Option<u8>, quantum: Option<u32>) -> Result<Task>;
}

/// [`Capability::Loader`]. After each change of code the engine sets the breakpoints again.
pub trait LoaderPart {
    fn load(&mut self, path: &str) -> Result<Task>;
    /// Starts some tasks afresh, or all. Like a resume, it announces `Resumed` and then a stop.
    fn restart(&mut self, tasks: Option<&[Pid]>) -> Result<()>;
    fn identity(&self, pid: Pid) -> Result<Identity>;

    fn load_symbols(&mut self, _: Pid, _path: &str) -> Result<()> {
        Err(ErrorCode::LoadFailed.because("a script has no symbol file"))
    }

    /// A task's symbols, if they came from a file of their own.
    fn symbol_file(&self, _: Pid) -> Option<KeptSymbols> {
        None
    }

    fn adopt_symbols(&mut self, pid: Pid, symbols: &KeptSymbols) -> Result<()> {
        self.load_symbols(pid, &symbols.path)
    }
}

/// [`Capability::Timeline`]. In the past all tasks stand and move together, and [`Target::resume`] replays.
pub trait TimelinePart {
    /// Like [`Target::resume`]. Only the `own` tasks can stop it, or without those all.
    fn travel(&mut self, pid: Pid, travel: Travel<FrameRef>, own: Option<&[Pid]>) -> Result<()>;
    fn state(&mut self) -> Timeline;
    /// At once, for when whoever went back has left.
    fn return_to_present(&mut self);
    fn set_bookmark(&mut self, name: String, pid: Pid) -> Result<()>;
    fn remove_bookmark(&mut self, name: &str) -> Result<()>;
    fn value_history(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
        limit: usize,
    ) -> Result<Work>;
    fn recording(&mut self) -> Result<Work>;
    fn work(&mut self, job: u64, settles: bool) -> Result<Work>;
}

/// [`Capability::Profiler`]. Only a target with a [`TimelinePart`] may leave a profile unfinished.
pub trait ProfilerPart {
    fn start_profile(&mut self, pid: Pid, with_coverage: bool) -> Result<()>;
    fn stop_profile(&mut self, pid: Pid, forgets: bool) -> Result<()>;
    fn profile(&mut self, pid: Pid, with_spans: bool) -> Result<Work>;
}

/// Declares `require`, which gets a part or says plainly that it is missing, and `capabilities`,
/// from one list so that the two cannot disagree.
macro_rules! optional_parts {
    ($($accessor:ident: $part:ident, $capability:ident, $what:literal;)*) => {
        pub(crate) fn capabilities(target: &mut dyn Target) -> Vec<Capability> {
            [$(target.$accessor().map(|_| Capability::$capability),)*].into_iter().flatten().collect()
        }

        pub mod require {
            use super::*;

            $(pub fn $accessor(target: &mut dyn Target) -> Result<&mut dyn $part> {
                let missing = || ErrorCode::Unsupported.because(concat!("this target ", $what));
                target.$accessor().ok_or_else(missing)
            })*
        }
    };
}

optional_parts! {
    machine: MachinePart, Machine, "has no registers, memory or machine code";
    watches: WatchPart, Watches, "cannot watch data";
    executive: ExecutivePart, Executive, "has no executive, and so no shared mailboxes, values or commands";
    loader: LoaderPart, Loader, "cannot load or restart programs";
    errors: ErrorsPart, Errors, "has no errors to catch; a fault always stops it";
    input: InputPart, Input, "does not take its standard input from the debugger";
    node: NodePart, Node, "is not an HSX executive";
    timeline: TimelinePart, Timeline, "keeps no history, and so cannot go back: a script never does, and HSX does unless that is switched off";
    profiler: ProfilerPart, Profiler, "makes no profiles: Python never does, and HSX needs its history for one";
}
