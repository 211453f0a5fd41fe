//! The optional parts of a target, and the capabilities that they give.

use hsx_protocol::*;

use crate::{FrameRef, Identity, KeptSymbols, NodePart, Target};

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

/// [`Capability::Reload`]. Each method is for some tasks, or without those for all.
pub trait ReloadPart {
    /// Takes up the changes to one source, or to all. An error changes nothing. A target that
    /// restarts announces that like [`LoaderPart::restart`].
    fn reload(&mut self, tasks: Option<&[Pid]>, file: Option<&str>) -> Result<Reload>;

    /// Called after every `reload`, once the breakpoints have been set again. A program that
    /// runs by itself is held until then, so that it never runs new code with old breakpoints.
    fn settle(&mut self) {}

    /// Looks at the files. It is true once for each save, when they have stopped changing.
    fn has_saved_sources(&mut self, tasks: Option<&[Pid]>) -> bool;
}

/// [`Capability::Frames`]. Like a resume, each announces `Resumed` and then a step's stop, unless
/// it fails and changes nothing.
pub trait FramePart {
    fn restart_frame(&mut self, frame: FrameRef) -> Result<()>;
    /// `values` is evaluated in that frame, and may be empty.
    fn force_return(&mut self, frame: FrameRef, values: &str) -> Result<()>;
}

/// [`Capability::Jump`]. It announces or fails like a [`FramePart`].
pub trait JumpPart {
    fn jump(&mut self, pid: Pid, to: &Location) -> Result<()>;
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
                let why = target.$accessor().is_none().then(|| target.why_not(Capability::$capability));
                let missing = || {
                    let general = concat!("this kind of program ", $what);
                    ErrorCode::Unsupported.because(why.flatten().as_deref().unwrap_or(general))
                };
                target.$accessor().ok_or_else(missing)
            })*
        }
    };
}

optional_parts! {
    machine: MachinePart, Machine, "has no registers, memory or machine code";
    watches: WatchPart, Watches, "cannot watch data; a breakpoint with a condition comes closest";
    executive: ExecutivePart, Executive, "has no executive, and so no shared mailboxes, values or commands";
    loader: LoaderPart, Loader, "cannot load or restart programs";
    errors: ErrorsPart, Errors, "has no errors to catch; a fault always stops it";
    input: InputPart, Input, "does not take its standard input from the debugger";
    node: NodePart, Node, "is not an HSX executive";
    timeline: TimelinePart, Timeline, "keeps no history, and so cannot go back";
    profiler: ProfilerPart, Profiler, "makes no profiles";
    reloader: ReloadPart, Reload, "cannot reload its sources; a restart takes up the changes";
    frame_editor: FramePart, Frames, "cannot restart a frame or force a return";
    jumper: JumpPart, Jump, "cannot jump to a line; only HSX can";
}
