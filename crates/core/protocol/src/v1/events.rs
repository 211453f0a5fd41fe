//! The `data` of version 1's events.

use super::State;
use super::declare::objects;
use crate::{Bytes, Pid};

objects! {
    /// Each field is there if it applies to the reason.
    StateDetails {
        pc?: Option<u32>,
        phase?: Option<String>,
        exit_status?: Option<u32>,
        sleep_pending?: Option<bool>,
        sleep_ms?: Option<u32>,
        descriptor?: Option<u32>,
        handle?: Option<u16>,
        timeout?: Option<u16>,
        deadline?: Option<f64>,
        status?: Option<u8>,
        length?: Option<usize>,
        flags?: Option<u16>,
        channel?: Option<u16>,
        src_pid?: Option<Pid>,
    }
    StateChange {
        /// Null at a load.
        prev_state: Option<State>,
        new_state: State,
        /// `loaded`, `user_pause`, `resume`, `step`, `debug_break`, `brk`, `vm_error`, `mailbox_wait`,
        /// `mailbox_wake`, `timeout`, `sleep`, `sleep_wake`, `returned` or `killed`.
        reason?: Option<String>,
        details?: Option<StateDetails>,
    }
    DebugBreak {
        pc: u32,
        /// `breakpoint`, `watchpoint`, `brk`, or a fault's name.
        reason: String,
        phase: String,
    }
    DebugStop {
        /// These two are there where it stands outside an event.
        r#type?: Option<String>,
        pid?: Option<Pid>,
        /// `breakpoint`, `watchpoint`, `brk` or `vm_error`.
        reason: String,
        pc: u32,
        next_pc: u32,
        steps: u64,
        cycles: u64,
        opcode?: Option<u32>,
        code?: Option<u8>,
        error?: Option<String>,
        code_len?: Option<usize>,
    }
    VmError { error: String, pc: u32, code_len: usize, }
    WatchUpdate {
        watch_id: u32,
        expr: String,
        r#type: String,
        address: Option<u32>,
        length: u32,
        old: Bytes,
        new: Bytes,
        symbol?: Option<String>,
        location?: Option<String>,
    }
    Switch {
        /// Always `switch`.
        state: String,
        prev_pid: Option<Pid>,
        next_pid: Option<Pid>,
        /// `quantum_expired`, `sleep`, `wait_mbx`, `paused` or `killed`.
        reason: String,
        /// `auto` or `manual`.
        source?: Option<String>,
    }
    Transfer {
        descriptor: u32,
        handle: u16,
        length: usize,
        flags: u16,
        channel: u16,
        src_pid: Pid,
        /// When it ends a wait.
        status?: Option<u8>,
    }
    MailboxWait {
        descriptor: u32,
        handle: u16,
        /// In milliseconds; 65535 is for ever.
        timeout: u16,
        deadline: Option<f64>,
    }
    MailboxError { r#fn: u8, error: String, status?: Option<u8>, }
    Backpressure {
        descriptor: u32,
        /// `single`, `fanout_block` or `tap_rate_limit`.
        policy: String,
        capacity?: Option<u16>,
        bytes_used?: Option<usize>,
        requested?: Option<usize>,
        tap_pid?: Option<Pid>,
        tap_handle?: Option<u16>,
        limit?: Option<u32>,
    }
    Overrun {
        descriptor: u32,
        dropped_seq: u64,
        dropped_length: usize,
        dropped_flags: u16,
        channel: u16,
        reason: String,
        queue_depth: usize,
    }
    Exhaustion {
        /// `descriptor_pool_full` or `handle_limit`.
        reason: String,
        namespace?: Option<u8>,
        name?: Option<String>,
        owner?: Option<Pid>,
        max_descriptors?: Option<usize>,
        handle_limit?: Option<usize>,
        handles?: Option<usize>,
    }
    Sleep { ms: u32, deadline: f64, }
    /// What happened to a value or a command. Each field is there if it applies.
    RegistryChange {
        oid: u16,
        group_id: u8,
        value_id?: Option<u8>,
        cmd_id?: Option<u8>,
        caller_pid: Pid,
        owner_pid: Pid,
        flags: u8,
        auth_level: u8,
        /// At a registration: where its descriptors are, or 65535 if the image has declared it.
        desc_head?: Option<u16>,
        old_value?: Option<f64>,
        new_value?: Option<f64>,
        old_f16?: Option<u16>,
        new_f16?: Option<u16>,
        status?: Option<u32>,
        result: Option<u32>,
    }
    /// A client has written to a task's memory.
    MemoryChange { address: u32, length: usize, data: Bytes, }
    ClockChange { running: bool, rate_hz: f64, }
    SessionEnd {
        /// Its id, or its number where that id could still be used.
        session: String,
        client: String,
        /// `closed`, `expired`, `admin_close`, `restart`, `shutdown`, or `detached` for one lock.
        reason: String,
    }
    /// About the delivery of events to this subscriber.
    DeliveryWarning {
        subscription: String,
        /// `event_dropped` marks a gap, and has the seq of its last event. `slow_consumer` asks for
        /// acks, and after `slow_consumer_drop` the stream is closed. So it is after `vm_lost`, which
        /// says that the VM's process has ended, and with it every task and session.
        reason: String,
        /// The first event of the gap.
        dropped_seq?: Option<u64>,
        /// How many events the gap holds, if that is known.
        count?: Option<u64>,
        /// In all gaps so far.
        drops: u64,
        pending?: Option<u64>,
        high_water?: Option<u64>,
    }
}

impl DeliveryWarning {
    /// The `reason` of a gap.
    pub const GAP: &str = "event_dropped";
    /// The `reason` when the VM's process has ended.
    pub const VM_LOST: &str = "vm_lost";
}
