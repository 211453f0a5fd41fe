//! Requests and their replies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::*;

/// `hsxdbg::Client` has a documented method for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "cmd")]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
#[doc(hidden)]
pub enum Request {
    /// Lists the optional parts that the target has.
    #[serde(rename = "debug.capabilities")]
    Capabilities,
    /// Lists the tasks.
    #[serde(rename = "debug.tasks")]
    Tasks,
    /// Lets a stopped task run, and answers at once. Exactly one `debug.stopped` follows.
    #[serde(rename = "debug.resume")]
    Resume {
        pid: Pid,
        motion: Motion,
        #[serde(default)]
        alone: bool,
    },
    /// Stops a task, unless it is stopped.
    #[serde(rename = "debug.pause")]
    Pause { pid: Pid },
    /// Kills a task.
    #[serde(rename = "debug.terminate")]
    Terminate { pid: Pid },

    /// Lists the breakpoints and watches of the session's tasks, or of all if it has none.
    #[serde(rename = "debug.breakpoints")]
    Breakpoints,
    /// Sets a breakpoint of any kind, in the session's tasks unless it names one.
    #[serde(rename = "debug.breakpoint.add")]
    AddBreakpoint { spec: BreakpointSpec, frame: Option<Handle> },
    /// Changes anything but its trigger and its task.
    #[serde(rename = "debug.breakpoint.change")]
    ChangeBreakpoint { breakpoint: BreakpointId, spec: BreakpointSpec },
    /// Removes a breakpoint.
    #[serde(rename = "debug.breakpoint.remove")]
    RemoveBreakpoint { breakpoint: BreakpointId },

    /// Gives a stopped task's frames, each with a handle.
    #[serde(rename = "debug.frames")]
    Frames {
        pid: Pid,
        #[serde(default)]
        page: Page,
    },
    /// Gives the groups of variables that a frame sees.
    #[serde(rename = "debug.scopes")]
    Scopes { frame: Handle },
    /// Gives the children of a scope or a value.
    #[serde(rename = "debug.variables")]
    Variables {
        parent: Handle,
        #[serde(default)]
        page: Page,
        #[serde(default)]
        format: Format,
    },
    /// Evaluates an expression. In Lua that can run code, so there it needs the task's lock.
    #[serde(rename = "debug.evaluate")]
    Evaluate {
        frame: Handle,
        expression: String,
        #[serde(default)]
        format: Format,
    },
    /// Evaluates an expression, unless that would call any code. It needs no lock.
    #[serde(rename = "debug.look")]
    Look {
        frame: Handle,
        expression: String,
        #[serde(default)]
        format: Format,
    },
    /// Stores an expression in a variable, a register or memory.
    #[serde(rename = "debug.assign")]
    Assign {
        frame: Handle,
        target: String,
        value: String,
        #[serde(default)]
        format: Format,
    },
    /// Finds where a location starts.
    #[serde(rename = "debug.locate")]
    Locate { pid: Pid, location: Location },
    /// Gives lines of one of a program's sources.
    #[serde(rename = "debug.source")]
    Source {
        pid: Pid,
        file: String,
        #[serde(default)]
        page: Page,
    },
    /// Lists the sources that a program has loaded.
    #[serde(rename = "debug.sources")]
    Sources { pid: Pid },
    /// Lists the lines of a source that have code, in order.
    #[serde(rename = "debug.lines")]
    CodeLines { pid: Pid, file: String },
    /// Lists the names that start with a prefix.
    #[serde(rename = "debug.symbols")]
    Symbols { pid: Pid, prefix: String },

    /// Adds to the program's standard input, and with `close` ends it.
    #[serde(rename = "debug.input")]
    Input {
        pid: Pid,
        data: Bytes,
        #[serde(default)]
        close: bool,
    },

    /// Gives a frame's registers.
    #[serde(rename = "debug.registers")]
    Registers { frame: Handle },
    /// Lists the regions of a task's memory.
    #[serde(rename = "debug.memory.regions")]
    Regions { pid: Pid },
    /// Reads memory.
    #[serde(rename = "debug.memory.read")]
    ReadMemory { pid: Pid, address: u32, length: usize },
    /// Writes all of the data, or nothing.
    #[serde(rename = "debug.memory.write")]
    WriteMemory { pid: Pid, address: u32, data: Bytes },
    /// Formats items of memory.
    #[serde(rename = "debug.memory.examine")]
    Examine {
        pid: Pid,
        address: u32,
        count: usize,
        width: usize,
        #[serde(default)]
        format: Format,
    },
    /// Decodes instructions.
    #[serde(rename = "debug.disassemble")]
    Disassemble { pid: Pid, address: u32, before: usize, count: usize },
    /// Starts or ends the recording of a task's instructions. Without `enabled` it toggles.
    #[serde(rename = "debug.trace")]
    SetTrace { pid: Pid, enabled: Option<bool> },
    /// Gives the newest of those records, oldest first.
    #[serde(rename = "debug.trace.records")]
    TraceRecords { pid: Pid, limit: Option<usize> },

    /// Describes the mailboxes, with the oldest messages that wait and the last that were sent.
    #[serde(rename = "debug.mailboxes")]
    Mailboxes,
    /// Sends a message.
    #[serde(rename = "debug.send")]
    Send { pid: Pid, target: String, data: Bytes },
    /// Lists the published values.
    #[serde(rename = "debug.values")]
    Values,
    /// Sets a published value.
    #[serde(rename = "debug.value.set")]
    SetValue { oid: Oid, value: f64 },
    /// Lists the published commands.
    #[serde(rename = "debug.commands")]
    Commands,
    /// Runs a command's handler.
    #[serde(rename = "debug.command.call")]
    CallCommand { oid: Oid },
    /// Changes a task's share of the turns.
    #[serde(rename = "debug.schedule")]
    Schedule { pid: Pid, priority: Option<u8>, quantum: Option<u32> },

    /// Tells where in its history the program stands.
    #[serde(rename = "debug.timeline")]
    Timeline,
    /// Names the point where it stands, in place of any other with that name. A return there shows that task.
    #[serde(rename = "debug.bookmark.set")]
    SetBookmark { name: String, pid: Pid },
    /// Removes a bookmark.
    #[serde(rename = "debug.bookmark.remove")]
    RemoveBookmark { name: String },
    /// Begins a job that finds the last `limit` changes of an expression. A local's end at the present stop.
    #[serde(rename = "debug.history")]
    ValueHistory {
        frame: Handle,
        expression: String,
        #[serde(default)]
        format: Format,
        limit: usize,
    },
    /// Begins a job that makes a recording of all of history.
    #[serde(rename = "debug.recording")]
    Recording,
    /// Makes profiles begin here. Lua needs this, and counts lines only with `coverage`.
    #[serde(rename = "debug.profile.start")]
    StartProfile {
        pid: Pid,
        #[serde(default)]
        coverage: bool,
    },
    /// Makes profiles end here. With `forget`, HSX's cover all of history again, and Lua's samples are dropped.
    #[serde(rename = "debug.profile.stop")]
    StopProfile {
        pid: Pid,
        #[serde(default)]
        forget: bool,
    },
    /// Begins a job that makes a profile. With `spans` it also tells when each call and message was.
    #[serde(rename = "debug.profile")]
    Profile {
        pid: Pid,
        #[serde(default)]
        spans: bool,
    },
    /// Works on a job for a few milliseconds, and gives its progress or its result. With `settle`, a profile gives what it has so far.
    #[serde(rename = "debug.work")]
    Work {
        job: u64,
        #[serde(default)]
        settle: bool,
    },

    /// Adds a task, stopped at its entry and attached to the session.
    #[serde(rename = "debug.load")]
    Load { path: String },
    /// Replaces a task's symbols.
    #[serde(rename = "debug.symbols.load")]
    LoadSymbols { pid: Pid, path: String },
    /// Starts the session's tasks afresh from their files. They keep their pids and breakpoints.
    #[serde(rename = "debug.restart")]
    Restart,
    /// Takes up the changes to a source, or to all, in the session's tasks. Lua swaps functions, and HSX rebuilds and restarts. An error changes nothing.
    #[serde(rename = "debug.reload")]
    Reload { file: Option<String> },
    /// Starts or ends reloading at each save, for as long as the session lasts. A notice or a warning reports each.
    #[serde(rename = "debug.reload.watch")]
    WatchSources { enabled: bool },
    /// Brings back the breakpoints, watches and symbols that the store has for the session's
    /// programs, and keeps changes there from now on.
    #[serde(rename = "debug.remember")]
    Remember,
}

impl Request {
    /// Whether it leaves everything as it is, so that repeating it is harmless. Observers may make
    /// these, so a request that is not listed counts as a change.
    pub fn only_reads(&self) -> bool {
        use Request::*;
        matches!(
            self,
            Capabilities
                | Tasks
                | Breakpoints
                | Frames { .. }
                | Scopes { .. }
                | Variables { .. }
                | Evaluate { .. }
                | Look { .. }
                | Locate { .. }
                | Source { .. }
                | Sources { .. }
                | CodeLines { .. }
                | Symbols { .. }
                | Registers { .. }
                | Regions { .. }
                | ReadMemory { .. }
                | Examine { .. }
                | Disassemble { .. }
                | TraceRecords { .. }
                | Mailboxes
                | Values
                | Commands
                | Timeline
                | ValueHistory { .. }
                | Recording
                | Profile { .. }
                | Work { .. }
        )
    }
}

/// Bytes, which travel as hex.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Bytes(
    #[serde(with = "hex")]
    #[schemars(with = "String", pattern("^([0-9a-f]{2})*$"))]
    pub Vec<u8>,
);

/// Declares [`Reply`] with one variant for each type of answer, and the conversions both ways.
macro_rules! replies {
    ($($variant:ident($answer:ty),)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        #[doc(hidden)]
        pub enum Reply { $($variant($answer),)* }

        $(impl From<$answer> for Reply {
            fn from(answer: $answer) -> Self {
                Self::$variant(answer)
            }
        }

        impl TryFrom<Reply> for $answer {
            type Error = Error;

            fn try_from(reply: Reply) -> Result<Self> {
                match reply {
                    Reply::$variant(answer) => Ok(answer),
                    _ => Err(ErrorCode::Disconnected.because("the engine answered another request")),
                }
            }
        })*
    };
}

replies! {
    Done(()),
    Capabilities(Vec<Capability>),
    Task(Task),
    Tasks(Vec<Task>),
    Breakpoint(Breakpoint),
    Breakpoints(Vec<Breakpoint>),
    Backtrace(Backtrace),
    Variable(Variable),
    Variables(Vec<Variable>),
    Places(Vec<Place>),
    Source(SourceText),
    Sources(Vec<SourceFile>),
    Lines(Vec<u32>),
    Symbols(Vec<Symbol>),
    Registers(Vec<Register>),
    Regions(Vec<Region>),
    Data(Bytes),
    Cells(Vec<Cell>),
    Instructions(Vec<Instruction>),
    TraceState(v1::TraceState),
    Trace(v1::Trace),
    Mailboxes(Vec<Mailbox>),
    Values(Vec<PublishedValue>),
    Commands(Vec<PublishedCommand>),
    Outcome(CommandOutcome),
    Timeline(Timeline),
    Work(Work),
    Reload(Reload),
}

/// What has come of calling a published command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub struct CommandOutcome {
    /// What the handler returned; absent if the command has none.
    pub result: Option<u32>,
}
