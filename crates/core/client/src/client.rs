//! One method for each request.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hsx_protocol::*;

use crate::events::{Hub, OWN_QUEUE};
use crate::{Filter, Options, Remote, Subscription};

/// A connection to a debugger engine. Clones share it, so one thread can pause what another waits for.
#[derive(Clone)]
pub struct Client {
    transport: Arc<dyn Transport>,
    events: Arc<Hub>,
    remote: Option<Remote>,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("remote", &self.remote).finish_non_exhaustive()
    }
}

/// Connecting, and events.
impl Client {
    /// For an engine that is reached some other way, such as in this process.
    #[doc(hidden)]
    pub fn new(transport: impl Transport + 'static) -> Self {
        let transport: Arc<dyn Transport> = Arc::new(transport);
        Self { events: Hub::new(transport.clone()).into(), transport, remote: None }
    }

    /// Opens a session with an executive. It tries once, and reconnects only after that.
    pub fn connect(options: Options) -> Result<Self> {
        let remote = Remote::connect(options)?;
        Ok(Self { remote: Some(remote.clone()), ..Self::new(remote) })
    }

    /// The session, if this came from [`Client::connect`]. Otherwise it is [`ErrorCode::Unsupported`].
    pub fn remote(&self) -> Result<&Remote> {
        self.remote.as_ref().ok_or_else(|| {
            ErrorCode::Unsupported.because("this needs a connection to an executive")
        })
    }

    /// The next event of those that a debugger shows, or `None` if none comes within `timeout`: resumes, stops,
    /// input and output, log messages, watches, notices, warnings, the clock, travel, reloads and gaps.
    /// From its first call on, this queue is [lossless](Filter::lossless).
    pub fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        self.events.next(OWN_QUEUE, timeout)
    }

    /// A further reader, with a queue of its own.
    pub fn subscribe(&self, filter: Filter) -> Result<Subscription> {
        self.events.subscribe(filter)
    }

    /// The newest event that any reply so far has come after.
    pub(crate) fn promised_event(&self) -> u64 {
        self.transport.promised_event()
    }

    pub(crate) fn reports_changes(&self, pid: Option<Pid>) -> bool {
        self.transport.reports_changes(pid)
    }

    /// Reads events up to the next stop, and passes the others to `on_event`.
    pub fn wait_for_stop(&self, mut on_event: impl FnMut(Event)) -> Result<Stop> {
        loop {
            match self.next_event(Duration::MAX)? {
                Some(Event { kind: EventKind::Stopped(stop), .. }) => return Ok(stop),
                other => other.into_iter().for_each(&mut on_event),
            }
        }
    }

    /// The optional parts that the target has. Using another gives [`ErrorCode::Unsupported`].
    pub fn capabilities(&self) -> Result<Vec<Capability>> {
        self.call(Request::Capabilities)
    }

    pub(crate) fn call<T: TryFrom<Reply, Error = Error>>(&self, request: Request) -> Result<T> {
        self.transport.call(request)?.try_into()
    }
}

/// Running and stopping.
impl Client {
    /// Every task, those that have ended included.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.call(Request::Tasks)
    }

    /// Lets the program run, and returns at once. Exactly one [`EventKind::Stopped`] follows.
    ///
    /// In a launched program all tasks run, and the stop may be another's. In an executive the stop
    /// is this task's, and to continue starts the clock.
    pub fn resume(&self, pid: Pid, motion: Motion) -> Result<()> {
        self.call(Request::Resume { pid, motion, alone: false })
    }

    /// Like [`Client::resume`], but holds the other tasks. An executive's clock has to be stopped.
    pub fn resume_alone(&self, pid: Pid, motion: Motion) -> Result<()> {
        self.call(Request::Resume { pid, motion, alone: true })
    }

    /// Brings about the stop of the resume that is under way, if there is one.
    pub fn pause(&self, pid: Pid) -> Result<()> {
        self.call(Request::Pause { pid })
    }

    /// Ends a task and releases all that it holds.
    pub fn terminate(&self, pid: Pid) -> Result<()> {
        self.call(Request::Terminate { pid })
    }
}

/// Breakpoints, watchpoints and watch expressions.
impl Client {
    /// Those of the attached tasks, or all if none is attached.
    pub fn breakpoints(&self) -> Result<Vec<Breakpoint>> {
        self.call(Request::Breakpoints)
    }

    /// A data trigger's names are looked up in `frame`, and it lasts as long as the locals it uses.
    pub fn add_breakpoint(
        &self,
        spec: BreakpointSpec,
        frame: Option<Handle>,
    ) -> Result<Breakpoint> {
        self.call(Request::AddBreakpoint { spec, frame })
    }

    /// Changes anything but its trigger and its task, and keeps its hit count.
    pub fn change_breakpoint(&self, id: BreakpointId, spec: BreakpointSpec) -> Result<Breakpoint> {
        self.call(Request::ChangeBreakpoint { breakpoint: id, spec })
    }

    /// Removes one of any kind.
    pub fn remove_breakpoint(&self, id: BreakpointId) -> Result<()> {
        self.call(Request::RemoveBreakpoint { breakpoint: id })
    }
}

/// Looking at a stopped program.
impl Client {
    /// A page of a task's frames, innermost first.
    pub fn backtrace(&self, pid: Pid, page: Page) -> Result<Backtrace> {
        self.call(Request::Frames { pid, page })
    }

    /// One frame; 0 is the innermost.
    pub fn frame(&self, pid: Pid, index: usize) -> Result<Frame> {
        let Backtrace { mut frames, total, .. } =
            self.backtrace(pid, Page { start: index, count: 1 })?;
        let last = total.saturating_sub(1);
        let missing = || {
            ErrorCode::NotFound
                .because(format!("there is no frame {index}; the outermost is {last}"))
        };
        frames.pop().ok_or_else(missing)
    }

    /// The groups of variables that a frame sees, such as `Locals` and `Globals`.
    pub fn scopes(&self, frame: Handle) -> Result<Vec<Variable>> {
        self.call(Request::Scopes { frame })
    }

    /// The children of a scope or a value.
    pub fn variables(&self, parent: Handle, page: Page, format: Format) -> Result<Vec<Variable>> {
        self.call(Request::Variables { parent, page, format })
    }

    /// Evaluates an expression in the target's language.
    pub fn evaluate(&self, frame: Handle, expression: &str, format: Format) -> Result<Variable> {
        self.call(Request::Evaluate { frame, expression: expression.into(), format })
    }

    /// Like [`Client::evaluate`], but it fails where that would call any code, and so changes nothing.
    pub fn look(&self, frame: Handle, expression: &str, format: Format) -> Result<Variable> {
        self.call(Request::Look { frame, expression: expression.into(), format })
    }

    /// Stores the expression `value` in the variable, register or memory that `target` names.
    pub fn assign(
        &self,
        frame: Handle,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<Variable> {
        self.call(Request::Assign { frame, target: target.into(), value: value.into(), format })
    }

    /// Where a location starts in a task's program.
    pub fn locate(&self, pid: Pid, location: Location) -> Result<Vec<Place>> {
        self.call(Request::Locate { pid, location })
    }

    /// Lines of one of a program's sources. The page counts from 0.
    pub fn source(&self, pid: Pid, file: &str, page: Page) -> Result<SourceText> {
        self.call(Request::Source { pid, file: file.into(), page })
    }

    /// The sources that a task's program has loaded.
    pub fn sources(&self, pid: Pid) -> Result<Vec<SourceFile>> {
        self.call(Request::Sources { pid })
    }

    /// The lines of a source that a breakpoint can lie on, in order.
    pub fn code_lines(&self, pid: Pid, file: &str) -> Result<Vec<u32>> {
        self.call(Request::CodeLines { pid, file: file.into() })
    }

    /// The functions, labels, globals and files of a task's program that start with `prefix`.
    pub fn symbols(&self, pid: Pid, prefix: &str) -> Result<Vec<Symbol>> {
        self.call(Request::Symbols { pid, prefix: prefix.into() })
    }
}

/// With [`Capability::Input`].
impl Client {
    /// Adds to the program's standard input. [`EventKind::InputWanted`] tells when it waits for more.
    pub fn input(&self, pid: Pid, data: &[u8]) -> Result<()> {
        self.call(Request::Input { pid, data: Bytes(data.into()), close: false })
    }

    /// The program reads the end of its input, once it has read the rest.
    pub fn close_input(&self, pid: Pid) -> Result<()> {
        self.call(Request::Input { pid, data: Bytes::default(), close: true })
    }
}

/// With [`Capability::Machine`].
impl Client {
    /// The registers as they are in one frame.
    pub fn registers(&self, frame: Handle) -> Result<Vec<Register>> {
        self.call(Request::Registers { frame })
    }

    /// The named parts of a task's memory.
    pub fn regions(&self, pid: Pid) -> Result<Vec<Region>> {
        self.call(Request::Regions { pid })
    }

    /// Stops short at the end of memory.
    pub fn read_memory(&self, pid: Pid, address: u32, length: usize) -> Result<Vec<u8>> {
        self.call(Request::ReadMemory { pid, address, length }).map(|Bytes(bytes)| bytes)
    }

    /// Writes all of `data`, or nothing.
    pub fn write_memory(&self, pid: Pid, address: u32, data: &[u8]) -> Result<()> {
        self.call(Request::WriteMemory { pid, address, data: Bytes(data.into()) })
    }

    /// Formats `count` items of `width` bytes, or `count` strings.
    pub fn examine(
        &self,
        pid: Pid,
        address: u32,
        count: usize,
        width: usize,
        format: Format,
    ) -> Result<Vec<Cell>> {
        self.call(Request::Examine { pid, address, count, width, format })
    }

    /// `count` instructions, starting up to `before` instructions ahead of `address`.
    pub fn disassemble(
        &self,
        pid: Pid,
        address: u32,
        before: usize,
        count: usize,
    ) -> Result<Vec<Instruction>> {
        self.call(Request::Disassemble { pid, address, before, count })
    }

    /// Starts or ends the recording of a task's instructions. `None` toggles it.
    pub fn set_trace(&self, pid: Pid, enabled: Option<bool>) -> Result<v1::TraceState> {
        self.call(Request::SetTrace { pid, enabled })
    }

    /// The newest `limit` of those records, oldest first.
    pub fn trace_records(&self, pid: Pid, limit: Option<usize>) -> Result<v1::Trace> {
        self.call(Request::TraceRecords { pid, limit })
    }
}

/// With [`Capability::Executive`].
impl Client {
    /// Looking takes no message away.
    pub fn mailboxes(&self) -> Result<Vec<Mailbox>> {
        self.call(Request::Mailboxes)
    }

    /// Sends a message to the mailbox that task `pid` knows as `target`.
    pub fn send(&self, pid: Pid, target: &str, data: &[u8]) -> Result<()> {
        self.call(Request::Send { pid, target: target.into(), data: Bytes(data.into()) })
    }

    /// The values that tasks have published.
    pub fn values(&self) -> Result<Vec<PublishedValue>> {
        self.call(Request::Values)
    }

    /// Sets a published value, within its declared range.
    pub fn set_value(&self, oid: Oid, value: f64) -> Result<()> {
        self.call(Request::SetValue { oid, value })
    }

    /// The commands that tasks have published.
    pub fn commands(&self) -> Result<Vec<PublishedCommand>> {
        self.call(Request::Commands)
    }

    /// Runs a command's handler at once. Its task's registers are put back afterwards.
    pub fn call_command(&self, oid: Oid) -> Result<CommandOutcome> {
        self.call(Request::CallCommand { oid })
    }

    /// Changes what is given, and leaves the rest.
    pub fn schedule(&self, pid: Pid, priority: Option<u8>, quantum: Option<u32>) -> Result<Task> {
        self.call(Request::Schedule { pid, priority, quantum })
    }
}

/// With [`Capability::Loader`]. Paths are those of the target's machine.
impl Client {
    /// In an executive, the task is attached and stopped at its entry.
    pub fn load(&self, path: &str) -> Result<Task> {
        self.call(Request::Load { path: path.into() })
    }

    /// Replaces a task's symbols with those of a `.sym` file.
    pub fn load_symbols(&self, pid: Pid, path: &str) -> Result<()> {
        self.call(Request::LoadSymbols { pid, path: path.into() })
    }

    /// Reads every program again and starts afresh, keeping the breakpoints. A stop at entry follows.
    /// In an executive it is the attached tasks that start afresh, each with its pid and a stop.
    pub fn restart(&self) -> Result<()> {
        self.call(Request::Restart)
    }

    /// Brings back the breakpoints and watches that the store has for this client's programs, now and
    /// at each attachment, and keeps changes there. Gives the breakpoints that there are then.
    pub fn remember(&self) -> Result<Vec<Breakpoint>> {
        self.call(Request::Remember)
    }
}
