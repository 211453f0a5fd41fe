//! Loading, listing, pausing and killing tasks.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::declare::{commands, objects};
use super::{Clock, Registers, SymbolStatus};
use crate::Pid;

commands! {
    /// Describes the whole executive, and one task's registers.
    Info ["info"] Read -> InfoReply {
        pid: Option<Pid>,
    }
    /// Sets `attached`, and nothing else.
    Attach ["attach"] Shared -> InfoReply {}
    /// Clears `attached`, and stops the clock.
    Detach ["detach"] Shared -> InfoReply {}
    /// Lists the tasks.
    Ps ["ps"] Read -> PsReply {}
    /// Makes a runnable task of an image, or of assembly, on the executive's machine.
    Load ["load|exec"] Shared -> LoadReply {
        path: String,
        /// Instead of the `.sym` beside the image. It is relative to the image.
        symbols: Option<String>,
    }
    /// Kills a task and loads its file as a new one. If that fails, the old task stays.
    Reload ["reload"] Write -> ReloadReply {
        pid: Pid,
    }
    /// Removes a task with its mailboxes, values, commands and breakpoints.
    Kill ["kill"] Write -> TaskReply {
        pid: Pid,
    }
    /// Holds a task. A wait that it is in can still end.
    Pause ["pause"] Write -> TaskReply {
        pid: Pid,
    }
    /// Makes a task runnable and ends its debug state. It does not start the clock.
    Resume ["resume|continue"] Write -> TaskReply {
        pid: Pid,
    }
    /// In debug state a task is paused, and its steps pass breakpoints.
    SetDebugState ["debug.state|step.mode"] Write -> DebugStateReply {
        pid: Pid,
        mode: bool { missing: "debug.state requires 'mode'", invalid: "debug.state mode must be boolean-compatible" },
    }
    /// Changes a task's share of the turns.
    Schedule ["sched"] Write -> TaskReply {
        pid: Pid,
        /// From 0 to 255. A lower number gets more turns.
        priority: Option<i64>,
        /// Instructions in a turn.
        quantum: Option<i64>,
    }
    /// Gives the scheduler's counters and its last 32 decisions. A `sched` without a pid means this too.
    SchedulerStats ["sched stats"] Read -> SchedulerReply {
        limit: Option<usize>,
    }
}

/// A task's state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// It can run. Other executives also say `ready` for this.
    #[default]
    #[serde(alias = "ready")]
    Running,
    /// By a request, a breakpoint, a BRK or a fault.
    Paused,
    WaitingMbx,
    Sleeping,
    Returned,
    Terminated,
    /// A state of a later version.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl State {
    /// As it travels.
    pub fn name(self) -> &'static str {
        ["running", "paused", "waiting_mbx", "sleeping", "returned", "terminated", "other"]
            [self as usize]
    }
}

objects! {
    /// Where an existing node keeps a task.
    Layout {
        reg_base: u32,
        stack_base: u32,
        stack_limit: u32,
        stack_size: u32,
    }
    MetadataCounts { sections: usize, values: usize, commands: usize, mailboxes: usize, }
    TaskSymbols { path: Option<String>, count: usize, }
    #[schemars(rename = "TaskEntry")]
    Task {
        pid: Pid,
        program: String,
        state: State,
        app_name: String,
        app_name_base: String,
        pc: u32,
        priority: u32,
        quantum: u32,
        accounted_steps: u64,
        accounted_cycles: u64,
        sleep_pending: bool,
        sleep_pending_ms: Option<u64>,
        sleep_deadline: Option<f64>,
        exit_status: Option<u32>,
        trace: bool,
        metadata: MetadataCounts,
        #[serde(flatten)]
        layout: Layout,
        debug_state: bool,
        single_step: bool,
        /// Why it cannot go on, although it shows as paused.
        fault?: Option<String>,
        breakpoints?: Option<Vec<u32>>,
        symbols?: Option<TaskSymbols>,
        wait_mailbox?: Option<u32>,
        wait_handle?: Option<u16>,
        wait_timeout?: Option<u16>,
        wait_deadline?: Option<f64>,
    }
    TaskReply { task: Task, }
    TaskList { tasks: Vec<Task>, current_pid: Option<Pid>, }
    PsReply { tasks: TaskList, }
    SchedulerEntry {
        /// `step`, `rotate`, `block`, `wake` or `timeout`.
        event: String,
        ts: f64,
        pid: Option<Pid>,
    }
    Scheduler {
        /// By pid, then by event.
        counters: BTreeMap<String, BTreeMap<String, u64>>,
        trace: Vec<SchedulerEntry>,
        mailbox_counters?: Option<BTreeMap<String, BTreeMap<String, u64>>>,
    }
    SchedulerReply { scheduler: Scheduler, }
    MailboxProfile { name: String, config: Map<String, Value>, }
    Executive {
        loaded: bool,
        program: Option<String>,
        running: bool,
        pc: Option<u32>,
        attached: bool,
        paused: bool,
        sleep_pending: bool,
        current_pid: Option<Pid>,
        active_context: Option<super::Context>,
        tasks: Vec<Task>,
        scheduler: Scheduler,
        mailbox_profile: MailboxProfile,
        auto?: Option<bool>,
        clock?: Option<Clock>,
        selected_pid?: Option<Pid>,
        selected_registers?: Option<Registers>,
        selected_error?: Option<String>,
    }
    InfoReply { info: Executive, }
    DeclaredValue {
        oid: u16,
        group_id: u8,
        value_id: u8,
        flags: u8,
        auth_level: u8,
        name: Option<String>,
        group_name: Option<String>,
        unit: Option<String>,
        init_value: Option<f64>,
        init_raw: u16,
        epsilon: Option<f64>,
        epsilon_raw: u16,
        min: Option<f64>,
        min_raw: u16,
        max: Option<f64>,
        max_raw: u16,
        persist_key: u16,
    }
    DeclaredCommand {
        oid: u16,
        group_id: u8,
        cmd_id: u8,
        flags: u8,
        auth_level: u8,
        handler_offset: u32,
        name: Option<String>,
        group_name: Option<String>,
        help: Option<String>,
        reserved: u16,
    }
    DeclaredMailbox {
        target: String,
        capacity: Option<u16>,
        mode_mask: u16,
        owner_pid: Option<Pid>,
        bindings: Vec<Value>,
        descriptor: Option<u32>,
    }
    Section { r#type: u32, offset: u32, size: u32, entry_count: u32, entries: Vec<Value>, }
    ImageMetadata {
        sections: Vec<Section>,
        values: Vec<DeclaredValue>,
        commands: Vec<DeclaredCommand>,
        mailboxes: Vec<DeclaredMailbox>,
    }
    MailboxCreation {
        target: String,
        /// `ok`, or why not.
        status: String,
        descriptor: Option<u32>,
        capacity: Option<u16>,
        mode_mask: Option<u16>,
        owner_pid: Option<Pid>,
    }
    Image {
        pid: Pid,
        entry: u32,
        code_len: usize,
        ro_len: usize,
        bss: u32,
        version: u16,
        flags: u16,
        req_caps: u32,
        app_name: String,
        app_name_base: String,
        allow_multiple_instances: bool,
        manifest_present: bool,
        meta_count: usize,
        metadata: ImageMetadata,
        mailbox_creation: Vec<MailboxCreation>,
        symbols: SymbolStatus,
        warnings?: Option<Vec<String>>,
    }
    LoadReply { image: Image, }
    Reloaded { old_pid: Pid, new_pid: Pid, program: String, image: Image, task: Task, }
    ReloadReply { reload: Reloaded, }
    DebugState { pid: Pid, debug_state: bool, step_mode: bool, }
    DebugStateReply { debug_state: DebugState, step_mode: DebugState, }
}
