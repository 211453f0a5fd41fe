//! Requests and their replies.

use serde::{Deserialize, Serialize};

use crate::*;

/// `hsxdbg::Client` has a documented method for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cmd")]
pub enum Request {
    #[serde(rename = "debug.capabilities")]
    Capabilities,
    #[serde(rename = "debug.tasks")]
    Tasks,
    #[serde(rename = "debug.resume")]
    Resume { pid: Pid, motion: Motion, alone: bool },
    #[serde(rename = "debug.pause")]
    Pause { pid: Pid },
    #[serde(rename = "debug.terminate")]
    Terminate { pid: Pid },

    #[serde(rename = "debug.breakpoints")]
    Breakpoints,
    #[serde(rename = "debug.breakpoint.add")]
    AddBreakpoint { spec: BreakpointSpec, frame: Option<Handle> },
    #[serde(rename = "debug.breakpoint.change")]
    ChangeBreakpoint { breakpoint: BreakpointId, spec: BreakpointSpec },
    #[serde(rename = "debug.breakpoint.remove")]
    RemoveBreakpoint { breakpoint: BreakpointId },

    #[serde(rename = "debug.frames")]
    Frames { pid: Pid, page: Page },
    #[serde(rename = "debug.scopes")]
    Scopes { frame: Handle },
    #[serde(rename = "debug.variables")]
    Variables { parent: Handle, page: Page, format: Format },
    #[serde(rename = "debug.evaluate")]
    Evaluate { frame: Handle, expression: String, format: Format },
    #[serde(rename = "debug.assign")]
    Assign { frame: Handle, target: String, value: String, format: Format },
    #[serde(rename = "debug.locate")]
    Locate { pid: Pid, location: Location },
    #[serde(rename = "debug.source")]
    Source { pid: Pid, file: String, page: Page },
    #[serde(rename = "debug.symbols")]
    Symbols { pid: Pid, prefix: String },

    #[serde(rename = "debug.registers")]
    Registers { frame: Handle },
    #[serde(rename = "debug.memory.regions")]
    Regions { pid: Pid },
    #[serde(rename = "debug.memory.read")]
    ReadMemory { pid: Pid, address: u32, length: usize },
    #[serde(rename = "debug.memory.write")]
    WriteMemory { pid: Pid, address: u32, data: Bytes },
    #[serde(rename = "debug.memory.examine")]
    Examine { pid: Pid, address: u32, count: usize, width: usize, format: Format },
    #[serde(rename = "debug.disassemble")]
    Disassemble { pid: Pid, address: u32, before: usize, count: usize },

    #[serde(rename = "debug.mailboxes")]
    Mailboxes,
    #[serde(rename = "debug.send")]
    Send { pid: Pid, target: String, data: Bytes },
    #[serde(rename = "debug.values")]
    Values,
    #[serde(rename = "debug.value.set")]
    SetValue { oid: Oid, value: f64 },
    #[serde(rename = "debug.commands")]
    Commands,
    #[serde(rename = "debug.command.call")]
    CallCommand { oid: Oid },
    #[serde(rename = "debug.schedule")]
    Schedule { pid: Pid, priority: Option<u8>, quantum: Option<u32> },

    #[serde(rename = "debug.load")]
    Load { path: String },
    #[serde(rename = "debug.symbols.load")]
    LoadSymbols { pid: Pid, path: String },
    #[serde(rename = "debug.restart")]
    Restart,
}

/// Bytes, which travel as hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bytes(#[serde(with = "hex")] pub Vec<u8>);

/// Declares [`Reply`] with one variant for each type of answer, and the conversions both ways.
macro_rules! replies {
    ($($variant:ident($answer:ty),)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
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
    Symbols(Vec<Symbol>),
    Registers(Vec<Register>),
    Regions(Vec<Region>),
    Data(Bytes),
    Cells(Vec<Cell>),
    Instructions(Vec<Instruction>),
    Mailboxes(Vec<Mailbox>),
    Values(Vec<PublishedValue>),
    Commands(Vec<PublishedCommand>),
    Outcome(CommandOutcome),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandOutcome {
    /// What the handler returned; absent if the command has none.
    pub result: Option<u32>,
}
