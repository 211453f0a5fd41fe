//! The values and commands that tasks publish. A number that JSON cannot hold is null.

use super::declare::{commands, objects};
use crate::Pid;

const NO_OID: &str = "{cmd} oid must be numeric";

commands! {
    /// Lists the values that pass the filters.
    ListValues ["val.list|val_list"] LockedRead -> ValuesReply {
        pid: Option<Pid>,
        group: Option<u32>,
        oid: Option<u32> { invalid: NO_OID },
        name: Option<String>,
    }
    /// Gives a value.
    GetValue ["val.get|val_get"] LockedRead -> ValueReply {
        /// The group times 256, plus the id.
        oid: u32 { invalid: NO_OID },
        /// Who asks; the owner unless given.
        pid: Option<Pid>,
    }
    /// Sets a value within its declared range. It honours the owner's lock.
    SetValue ["val.set|val_set"] Write -> ValueReply {
        oid: u32 { invalid: NO_OID },
        value: f64,
        pid: Option<Pid>,
    }
    /// Says how much room is left for values.
    ValueStats ["val.stats|val_stats"] Read -> StatsReply {}
    /// Lists the commands that pass the filters.
    ListCommands ["cmd.list|cmd_list"] LockedRead -> CommandsReply {
        pid: Option<Pid>,
        group: Option<u32>,
        oid: Option<u32> { invalid: NO_OID },
        name: Option<String>,
    }
    /// Runs a command's handler at once, and puts its task's registers back. It honours the owner's lock.
    CallCommand ["cmd.call|cmd_call"] Write -> CallReply {
        oid: u32 { invalid: NO_OID },
        pid: Option<Pid>,
        /// The command has to allow it. The reply has the result either way.
        r#async: Option<bool>,
    }
    /// Says how much room is left for commands.
    CommandStats ["cmd.stats|cmd_stats"] Read -> StatsReply {}
}

objects! {
    ValueEntry {
        oid: u16,
        group_id: u8,
        value_id: u8,
        flags: u8,
        auth_level: u8,
        owner_pid: Pid,
        last_value: Option<f64>,
        last_f16: u16,
        persist_key: u16,
        persist_debounce_ms: u16,
        name?: Option<String>,
        group_name?: Option<String>,
        unit?: Option<String>,
        epsilon?: Option<f64>,
        epsilon_f16?: Option<u16>,
        rate_ms?: Option<u16>,
        min?: Option<f64>,
        max?: Option<f64>,
        min_f16?: Option<u16>,
        max_f16?: Option<u16>,
    }
    ValuesReply { values: Vec<ValueEntry>, }
    ValueOutcome {
        /// 0 is ok, 1 no such oid, 2 not permitted, 4 out of range and 6 rate-limited.
        status: u32,
        /// What the status means, unless it is 0.
        message?: Option<String>,
        value?: Option<f64>,
        f16?: Option<u16>,
        pid?: Option<Pid>,
    }
    ValueReply { value: ValueOutcome, }
    CommandEntry {
        oid: u16,
        group_id: u8,
        cmd_id: u8,
        flags: u8,
        auth_level: u8,
        owner_pid: Pid,
        handler_ref: u32,
        name?: Option<String>,
        group_name?: Option<String>,
        help?: Option<String>,
    }
    CommandsReply { commands: Vec<CommandEntry>, }
    CallOutcome {
        /// 0 is ok, 1 no such oid, 2 not permitted, 6 not asynchronous and 7 failed.
        status: u32,
        message?: Option<String>,
        /// The handler's R0.
        result: Option<u32>,
        pid?: Option<Pid>,
    }
    CallReply { command: CallOutcome, }
    EntryUsage { count: usize, capacity: usize, usage_pct: f64, high_water: usize, high_water_pct: f64, warning: bool, }
    StringUsage { used_bytes: usize, total_bytes: usize, usage_pct: f64, high_water_bytes: usize, high_water_pct: f64, warning: bool, }
    Stats { values?: Option<EntryUsage>, commands?: Option<EntryUsage>, strings: StringUsage, }
    StatsReply { stats: Stats, }
}
