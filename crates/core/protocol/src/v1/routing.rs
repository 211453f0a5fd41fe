//! From a request's `cmd` and `op` to its type, and from that to whoever answers it.

use std::collections::HashMap;
use std::sync::LazyLock;

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Map, Value};

use super::declare::group;
use super::*;
use crate::{ErrorCode, Result};

/// Answers one command.
#[doc(hidden)]
pub trait Serve<C: Command> {
    fn serve(&mut self, command: C) -> Result<C::Reply>;
}

/// A reply's own fields, as the text of a JSON object.
#[doc(hidden)]
pub struct Body(pub Vec<u8>);

impl Body {
    pub fn of(reply: &impl Serialize) -> Self {
        let mut text = Vec::with_capacity(1024);
        serde_json::to_writer(&mut text, reply).expect("every map has string keys");
        Self(text)
    }
}

group! {
    /// What the server answers from its sessions, its log, its store and the breakpoint table.
    ServerRequest, ServesServer:
    Ping OpenSession KeepAlive CloseSession CurrentSession ListSessions TerminateSession
    AttachSession DetachSession Settings
    Subscribe Refilter Acknowledge Unsubscribe Poll
    ListBreakpoints SetBreakpoint ClearBreakpoint ClearBreakpoints AddWatch RemoveWatch
    SaveTrace LoadTrace ListSavedTraces DeleteSavedTrace
    ReadLog ClearLog Restart Shutdown Greet Upload Tether
}

group! {
    /// What the machine answers by itself.
    NodeRequest, ServesNode:
    Info Attach Detach Ps Load Reload Kill Pause Resume SetDebugState Schedule SchedulerStats
    ClockStatus StartClock StopClock SetClockRate
    DumpRegisters GetRegister SetRegister Peek Poke ListRegions ReadItems DumpMemory Unwind
    SymbolInfo LoadSymbols SymbolByName SymbolByAddress LineByAddress ListSymbols Disassemble ListWatches
    SetTrace TraceRecords ExportTrace ImportTrace ConfigureTrace LastTraceStep
    MailboxSnapshot ListChannels Listen SendMessage StdioFanout
    MailboxOpen MailboxBind MailboxSend MailboxReceive MailboxPeek MailboxTap MailboxClose
    MailboxConfigStdio MailboxStdioSummary
    ListValues GetValue SetValue ValueStats ListCommands CallCommand CommandStats
}

group! {
    /// What may run the machine, and is answered when that is over.
    RunRequest: Step ClockStep Dbg
}

#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub enum AnyRequest {
    Server(ServerRequest),
    Node(NodeRequest),
    Run(RunRequest),
}

macro_rules! from_groups {
    ($($variant:ident($group:ty))*) => {$(
        impl From<$group> for AnyRequest {
            fn from(request: $group) -> Self {
                Self::$variant(request)
            }
        }
    )*};
}

from_groups!(Server(ServerRequest) Node(NodeRequest) Run(RunRequest));

/// One row of the protocol's table.
#[doc(hidden)]
pub struct Entry {
    pub about: About,
    read: fn(&Fields) -> Result<AnyRequest>,
    pub request_schema: fn(&mut SchemaGenerator) -> Schema,
    pub reply_schema: fn(&mut SchemaGenerator) -> Schema,
}

#[doc(hidden)]
pub fn entries() -> impl Iterator<Item = &'static Entry> {
    [ServerRequest::ENTRIES, RunRequest::ENTRIES, NodeRequest::ENTRIES].into_iter().flatten()
}

/// By `cmd`: each `op`, with its entry.
static ROUTES: LazyLock<HashMap<&str, Vec<(&str, &Entry)>>> = LazyLock::new(|| {
    let mut routes: HashMap<_, Vec<_>> = HashMap::new();
    for entry in entries() {
        for (cmd, op) in entry.about.spellings() {
            routes.entry(cmd).or_default().push((op, entry));
        }
    }
    routes
});

/// A request whose command is known, and whose fields have yet to be read.
#[doc(hidden)]
pub struct Routed<'a> {
    pub entry: &'static Entry,
    fields: Fields<'a>,
}

impl Routed<'_> {
    pub fn access(&self) -> Access {
        let has = |key: &str| {
            self.fields.object.get(key).is_some_and(|value| !value.is_null() && value != "")
        };
        // Whether these change anything depends on their fields.
        match self.fields.cmd {
            "stdio_fanout" if has("mode") => Access::Shared,
            "session.settings" if has("set") => Access::Shared,
            "events.poll" if !has("since_seq") && !has("newest") => Access::Session,
            _ => self.entry.about.access,
        }
    }

    /// Whether its reply waits for the machine to run.
    pub fn runs(&self) -> bool {
        RunRequest::ENTRIES.iter().any(|entry| entry.about.name == self.entry.about.name)
    }

    pub fn read(&self) -> Result<AnyRequest> {
        (self.entry.read)(&self.fields)
    }
}

/// In lower case; empty if it is missing.
#[doc(hidden)]
pub fn word(object: &Map<String, Value>, key: &str) -> String {
    match object.get(key) {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => excerpt(text.trim()).to_lowercase(),
        Some(other) => excerpt(&other.to_string()),
    }
}

/// `cmd` is the request's own, as [`word`] gives it.
#[doc(hidden)]
pub fn route<'a>(cmd: &str, object: &'a Map<String, Value>) -> Result<Routed<'a>> {
    let unknown = || ErrorCode::UnknownCommand.because(format!("unknown_cmd:{cmd}"));
    let (&cmd, ops) = ROUTES.get_key_value(cmd).ok_or_else(unknown)?;
    let mut op = String::new();
    if ops.iter().any(|(op, _)| !op.is_empty()) {
        op = word(object, if object.contains_key("op") { "op" } else { "action" });
    }
    // These two are told apart by their fields alone.
    if cmd == "sched" && op.is_empty() && object.get("pid").is_none_or(Value::is_null) {
        op.push_str("stats");
    }
    let unknown = || ErrorCode::InvalidArgument.because(format!("unknown {cmd} op '{op}'"));
    let &(op, entry) = ops.iter().find(|(known, _)| *known == op).ok_or_else(unknown)?;
    // Errors name an op by its usual spelling, except that `trace` repeats the client's.
    let op = if op.is_empty() || cmd == "trace" { op } else { entry.about.spelling().1 };
    Ok(Routed { entry, fields: Fields { object, cmd, op } })
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_commands_share_a_spelling() {
        let all: Vec<_> = super::entries().flat_map(|entry| entry.about.spellings()).collect();
        assert_eq!(all.iter().collect::<std::collections::HashSet<_>>().len(), all.len());
    }
}
