//! One client's session, and the way from a request to its handler.

use std::sync::Arc;

use hsx_debuggee::{Debuggee, Launcher};
use hsxdbg::{Client, ErrorCode, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::breakpoints::Breakpoints;
use crate::capabilities::Peer;
use crate::far_sources::FarSources;
use crate::journal::Journal;
use crate::lifecycle::Stage;
use crate::message::{Outbox, decode};
use crate::references::References;
use crate::sources::Sources;
use crate::{Defaults, Request};

/// Dropping it ends a program that it has launched, and leaves one that it has attached to.
pub struct Adapter {
    pub(crate) launcher: Launcher,
    pub(crate) defaults: Defaults,
    pub(crate) ring: Arc<dyn Fn() + Send + Sync>,
    pub(crate) outbox: Outbox,
    pub(crate) journal: Journal,
    pub(crate) peer: Peer,
    pub(crate) stage: Stage,
    /// It stays after its end, for what can still be said of it.
    pub(crate) debuggee: Option<Debuggee>,
    pub(crate) breakpoints: Breakpoints,
    pub(crate) references: References,
    pub(crate) sources: Sources,
    pub(crate) far_sources: FarSources,
}

pub fn not_launched() -> hsxdbg::Error {
    ErrorCode::Refused.because("there is no program yet; send launch or attach first")
}

impl Adapter {
    /// Any thread may call `ring`, which asks for a call of [`Adapter::attend`].
    pub fn new(
        launcher: Launcher,
        defaults: Defaults,
        ring: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let (outbox, journal, peer, stage, breakpoints, references, sources) = Default::default();
        Self {
            launcher,
            defaults,
            ring: Arc::new(ring),
            outbox,
            journal,
            peer,
            stage,
            debuggee: None,
            breakpoints,
            references,
            sources,
            far_sources: FarSources::default(),
        }
    }

    /// Gives it exactly one response. The events that it causes follow that.
    pub fn handle(&mut self, mut request: Request) {
        self.attend();
        self.outbox.release_events();
        let arguments = std::mem::replace(&mut request.arguments, Ok(Value::Null));
        let asked = arguments
            .as_ref()
            .ok()
            .filter(|_| self.journal.is_tracing() || self.debuggee.is_none());
        let asked = json!({"seq": request.seq, "command": request.command, "arguments": asked});
        let outcome = match arguments {
            _ if request.is_cancelled => {
                Err(ErrorCode::Refused.because("the request was cancelled"))
            }
            arguments => arguments.and_then(|arguments| self.dispatch(&request.command, arguments)),
        };
        // Only now, as it may have switched the log on.
        self.journal.note("<-", &asked);
        if request.command == "evaluate" {
            // What it has printed belongs above its result.
            self.attend();
            self.outbox.release_events();
        }
        self.outbox.respond(&request, outcome);
        self.attend();
    }

    /// What is to be sent, in order.
    pub fn take_messages(&mut self) -> Vec<Value> {
        let messages = self.outbox.take();
        messages.iter().for_each(|message| self.journal.note("->", message));
        messages
    }

    fn dispatch(&mut self, command: &str, arguments: Value) -> Result<Value> {
        fn with<A: DeserializeOwned>(
            handler: fn(&mut Adapter, A) -> Result<Value>,
        ) -> impl FnOnce(&mut Adapter, Value) -> Result<Value> {
            move |adapter, arguments| handler(adapter, decode(arguments)?)
        }
        macro_rules! handlers {
            ($($name:literal => $handler:ident,)*) => {
                match command {
                    $($name => with(Self::$handler)(self, arguments),)*
                    _ => Err(ErrorCode::UnknownCommand.because(format!("there is no request '{command}'"))),
                }
            };
        }
        self.stage.admit(command)?;
        handlers! {
            "initialize" => initialize,
            "launch" => launch,
            "attach" => attach,
            "configurationDone" => configuration_done,
            "restart" => restart,
            "terminate" => terminate,
            "disconnect" => disconnect,

            "setBreakpoints" => set_source_breakpoints,
            "setFunctionBreakpoints" => set_function_breakpoints,
            "setInstructionBreakpoints" => set_instruction_breakpoints,
            "setExceptionBreakpoints" => set_exception_breakpoints,
            "setDataBreakpoints" => set_data_breakpoints,
            "dataBreakpointInfo" => data_breakpoint_info,
            "breakpointLocations" => breakpoint_locations,

            "continue" => resume,
            "next" => step_over,
            "stepIn" => step_in,
            "stepOut" => step_out,
            "stepBack" => step_back,
            "reverseContinue" => reverse_continue,
            "pause" => pause,
            "cancel" => cancel,
            "terminateThreads" => terminate_threads,

            "restartFrame" => restart_frame,
            "gotoTargets" => goto_targets,
            "goto" => goto,
            "forceReturn" => force_return,
            "reload" => reload,

            "threads" => threads,
            "stackTrace" => stack_trace,
            "exceptionInfo" => exception_info,
            "scopes" => scopes,
            "variables" => variables,
            "setVariable" => set_variable,
            "setExpression" => set_expression,
            "evaluate" => evaluate,
            "completions" => completions,
            "source" => source,
            "loadedSources" => loaded_sources,
            "readMemory" => read_memory,
            "writeMemory" => write_memory,
            "disassemble" => disassemble,

            "stepInstruction" => step_instruction,
            "readRegisters" => read_registers,
            "traceControl" => trace_control,
            "traceRecords" => trace_records,
            "clearAllBreakpoints" => clear_all_breakpoints,
            "executiveOverview" => executive_overview,
        }
    }

    /// While it has not ended.
    pub(crate) fn debuggee(&self) -> Result<&Debuggee> {
        let debuggee = self.debuggee.as_ref().ok_or_else(not_launched)?;
        Some(debuggee)
            .filter(|it| !it.has_ended())
            .ok_or_else(|| ErrorCode::Ended.because("the program has ended"))
    }

    pub(crate) fn debuggee_mut(&mut self) -> Result<&mut Debuggee> {
        self.debuggee()?;
        self.debuggee.as_mut().ok_or_else(not_launched)
    }

    pub(crate) fn client(&self) -> Result<&Client> {
        self.debuggee().map(Debuggee::client)
    }
}
