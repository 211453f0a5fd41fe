//! Each task's record of its last instructions.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use super::declare::{commands, objects};
use super::{Done, Field, Fields, Problem, Rule};
use crate::Pid;

/// Names the form of exported records.
pub const TRACE_FORMAT: &str = "hsx.trace/1";
const NO_PID: &str = "trace {op} requires 'pid'";
const NO_RECORDS: &str = "trace import requires 'records' list";

commands! {
    /// Switches a task's trace on or off.
    SetTrace ["trace"] Write -> TraceStateReply {
        pid: Pid,
        /// Without it, the trace is toggled.
        mode: Option<bool> { invalid: "trace mode must be 'on' or 'off'" },
    }
    /// Gives a task's trace buffer, oldest first.
    TraceRecords ["trace records|history"] Read -> TraceReply {
        pid: Pid { missing: NO_PID },
        /// Only the newest so many.
        limit: Option<usize>,
    }
    /// The same, without `enabled`.
    ExportTrace ["trace export"] Read -> TraceReply {
        pid: Pid { missing: NO_PID },
        limit: Option<usize>,
    }
    /// Fills a task's trace buffer. It needs a session.
    ImportTrace ["trace import"] Write -> TraceReply {
        pid: Pid { missing: NO_PID },
        records: Records { missing: NO_RECORDS, invalid: NO_RECORDS },
        /// False appends.
        replace: Option<bool>,
    }
    /// Changes how all tasks are traced.
    ConfigureTrace ["trace config"] Shared -> TraceConfigReply {
        changed_regs: Option<bool> { invalid: "trace.config changed_regs must be 'on' or 'off'" },
        /// Records for each task: 256 at first, and up to 4,096.
        buffer_size: Option<usize> { negative: "trace buffer size must be non-negative" },
    }
    /// Gives the newest record of a task, or of any.
    LastTraceStep ["vm_trace_last"] Read -> LastTraceReply {
        pid: Option<Pid>,
    }
    /// Keeps a task's trace buffer in the store, in place of any of that name.
    SaveTrace ["trace save"] Shared -> SavedTraceReply {
        pid: Pid { missing: NO_PID },
        name: String,
    }
    /// Gives a saved trace's records, which `trace import` takes.
    LoadTrace ["trace load"] Read -> TraceReply {
        name: String,
    }
    /// Lists the saved traces.
    ListSavedTraces ["trace saved"] Read -> SavedTraceList {}
    /// Removes a saved trace.
    DeleteSavedTrace ["trace delete"] Shared -> Done {
        name: String,
    }
}

/// A set of registers, which travels as their names. Bit 16 is the flags, `PSW`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(pub u32);

impl RegisterSet {
    const NAMES: [&str; 17] = [
        "R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13",
        "R14", "R15", "PSW",
    ];

    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Self::NAMES.iter().position(|known| known.as_bytes() == name).map(|bit| Self(1 << bit))
    }

    /// From `R0` up, and then `PSW`.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..).zip(Self::NAMES).filter(move |(bit, _)| self.0 >> bit & 1 != 0).map(|(_, name)| name)
    }
}

impl Serialize for RegisterSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.names())
    }
}

impl<'de> Deserialize<'de> for RegisterSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(deserializer)?.iter().try_fold(Self(0), |set, name| {
            let unknown = || de::Error::custom(format!("no register is named {name}"));
            Ok(Self(set.0 | Self::named(name.as_bytes()).ok_or_else(unknown)?.0))
        })
    }
}

impl JsonSchema for RegisterSet {
    fn schema_name() -> Cow<'static, str> {
        "RegisterSet".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "array", "items": {"enum": Self::NAMES}})
    }
}

/// Records to import. One without a `pid` gets that of the task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Records(pub Vec<TraceRecord>);

impl Field for Records {
    fn read(value: &Value) -> Result<Self, Problem> {
        let records = value.as_array().ok_or(Problem::IsNot("a list"))?;
        records.iter().map(TraceRecord::read).collect::<Result<_, _>>().map(Self)
    }
}

impl Field for TraceRecord {
    fn read(value: &Value) -> Result<Self, Problem> {
        const NAME: &str = "trace record";
        const KNOWN: [&str; 11] = [
            "seq",
            "pid",
            "pc",
            "opcode",
            "ts",
            "next_pc",
            "steps",
            "flags",
            "regs",
            "changed_regs",
            "mem_access",
        ];
        let fields = Fields::within(value, NAME)
            .map_err(|_| Problem::Because(format!("a {NAME} must be an object")))?;
        if let Some(key) = ["seq", "pc", "opcode"].into_iter().find(|key| value[key].is_null()) {
            return Err(Problem::Because(format!("{NAME} missing required field '{key}'")));
        }
        let rule = Rule::of::<u64>;
        let changed: Option<Vec<String>> = fields.inner(rule("changed_regs"))?;
        let others = fields.object.iter().filter(|(key, _)| !KNOWN.contains(&key.as_str()));
        Ok(Self {
            seq: fields.inner(rule("seq"))?,
            pid: fields.inner::<Option<Pid>>(rule("pid"))?.unwrap_or(0),
            pc: fields.inner(rule("pc"))?,
            opcode: fields.inner(rule("opcode"))?,
            ts: fields.inner(rule("ts"))?,
            next_pc: fields.inner(rule("next_pc"))?,
            steps: fields.inner(rule("steps"))?,
            flags: fields.inner(rule("flags"))?,
            regs: fields.inner(rule("regs"))?,
            changed_regs: changed
                .map(|names| names.iter().map(|name| name.to_uppercase()).collect()),
            mem_access: fields.inner(rule("mem_access"))?,
            others: others.map(|(key, value)| (key.clone(), value.clone())).collect(),
        })
    }
}

/// What an instruction did to memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub enum MemoryOp {
    #[default]
    Read,
    Write,
}

impl Field for MemoryAccess {
    fn read(value: &Value) -> Result<Self, Problem> {
        let (fields, rule) = (Fields::within(value, "mem_access")?, Rule::of::<u64>);
        let is_write = fields.inner::<String>(rule("op"))?.eq_ignore_ascii_case("write");
        Ok(Self {
            op: if is_write { MemoryOp::Write } else { MemoryOp::Read },
            address: fields.inner(rule("address"))?,
            width: fields.inner::<Option<u32>>(rule("width"))?.unwrap_or(4),
            value: fields.inner(rule("value"))?,
        })
    }
}

objects! {
    #[derive(Copy)]
    MemoryAccess { op: MemoryOp, address: u32, width: u32, value?: Option<u32>, }
    /// One instruction, and the registers after it.
    #[derive(Copy)]
    TraceStep {
        pc: u32,
        next_pc: u32,
        /// The whole word.
        opcode: u32,
        flags: u32,
        regs: [u32; 16],
        /// The task's total.
        steps: u64,
        /// Since the task's last record.
        changed_regs?: Option<RegisterSet>,
        mem_access?: Option<MemoryAccess>,
    }
    TraceRecord {
        /// Records have a counter of their own.
        seq: u64,
        pid: Pid,
        pc: u32,
        opcode: u32,
        ts?: Option<f64>,
        next_pc?: Option<u32>,
        steps?: Option<u64>,
        flags?: Option<u32>,
        regs?: Option<Vec<u32>>,
        changed_regs?: Option<Vec<String>>,
        mem_access?: Option<MemoryAccess>,
        /// Whatever else an imported record had.
        #[serde(flatten)]
        others: Map<String, Value>,
    }
    TraceState { pid: Pid, enabled: bool, buffer_size: usize, }
    TraceStateReply { trace: TraceState, }
    Trace {
        pid: Pid,
        capacity: usize,
        count: usize,
        returned: usize,
        enabled?: Option<bool>,
        format: String,
        records: Vec<TraceRecord>,
    }
    TraceReply { trace: Trace, }
    TraceConfig { changed_regs?: Option<bool>, buffer_size?: Option<usize>, }
    TraceConfigReply { trace: TraceConfig, }
    LastTraceReply { trace: Option<TraceRecord>, }
    SavedTrace { name: String, program: String, count: usize, saved_at: f64, }
    SavedTraceReply { saved: SavedTrace, }
    SavedTraceList { saved: Vec<SavedTrace>, }
}
