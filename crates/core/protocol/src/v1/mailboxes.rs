//! Mailboxes and standard streams.

use std::collections::BTreeMap;

use super::declare::{commands, objects};
use crate::{Bytes, Pid};

commands! {
    /// Describes every mailbox.
    MailboxSnapshot ["mailbox_snapshot"] Read -> SnapshotReply {}
    /// Lists the mailboxes that a task owns.
    ListChannels ["list"] Read -> ChannelsReply {
        pid: Pid,
    }
    /// Takes what waits in the standard output mailbox of a task, or of all. It never waits.
    Listen ["listen"] Shared -> ListenReply {
        pid: Option<Pid>,
        /// Messages from each task: 5 unless given.
        limit: Option<usize>,
        /// Bytes of each: 512 unless given. The rest is lost.
        max_len: Option<usize>,
    }
    /// Sends a message as pid 0. A full mailbox gives `mbx_status` 1.
    SendMessage ["send"] Write -> SendReply {
        pid: Pid,
        data: Option<String>,
        data_hex: Option<Bytes>,
        /// A mailbox's name; the task's standard input unless given.
        channel: Option<String>,
    }
    /// Gives or sets the fan-out of standard streams.
    StdioFanout ["stdio_fanout"] Read -> StdioReply {
        /// A pid, `default` or `all`. A change of the default applies to all.
        pid: Option<String>,
        /// `in`, `out`, `err`, `both` or `all`.
        stream: Option<String>,
        /// `off`, `drop` or `block`. Without it nothing changes.
        mode: Option<String>,
    }
    /// Opens a handle for a task, or for the host.
    MailboxOpen ["mailbox_open"] Write -> OpenReply {
        /// Here and below, 0 is the host and the default.
        pid: Option<Pid>,
        target: String,
    }
    /// Creates or changes a mailbox.
    MailboxBind ["mailbox_bind"] Write -> BindReply {
        pid: Option<Pid>,
        target: String,
        capacity: Option<u16>,
        mode: Option<u16>,
    }
    /// Sends through a handle, or to a target.
    MailboxSend ["mailbox_send"] Write -> SendReply {
        pid: Option<Pid>,
        handle: Option<u16>,
        target: Option<String>,
        data: Option<String>,
        data_hex: Option<Bytes>,
        flags: Option<u16>,
        channel: Option<u16>,
    }
    /// Receives through a handle. It never waits: an empty mailbox gives `mbx_status` 3.
    MailboxReceive ["mailbox_recv"] Write -> ReceiveReply {
        pid: Option<Pid>,
        handle: u16,
        max_len: Option<usize>,
    }
    /// Says what waits behind a handle.
    MailboxPeek ["mailbox_peek"] Read -> PeekReply {
        pid: Option<Pid>,
        handle: u16,
    }
    /// Makes a handle receive copies, and take nothing away.
    MailboxTap ["mailbox_tap"] Write -> StatusReply {
        pid: Option<Pid>,
        handle: u16,
        enable: Option<bool>,
    }
    /// Closes a handle.
    MailboxClose ["mailbox_close"] Write -> StatusReply {
        pid: Option<Pid>,
        handle: u16,
    }
    /// Sets the mode mask of one standard stream for later tasks, and for those there are.
    MailboxConfigStdio ["mailbox_config_stdio"] Shared -> StdioConfiguredReply {
        stream: String,
        mode: u16,
        update_existing: Option<bool>,
    }
    /// Gives the mode masks of standard streams.
    MailboxStdioSummary ["mailbox_stdio_summary"] Read -> StdioSummaryReply {
        pid: Option<Pid>,
        stream: Option<String>,
        default_only: Option<bool>,
    }
}

objects! {
    Descriptor {
        descriptor_id: u32,
        /// 0 is pid, 1 svc, 2 app and 3 shared.
        namespace: u8,
        name: String,
        owner_pid: Option<Pid>,
        capacity: usize,
        /// With 8 bytes of header for each message.
        bytes_used: usize,
        queue_depth: usize,
        head_seq: u64,
        next_seq: u64,
        mode_mask: u16,
        waiters: Vec<Pid>,
        /// The pids that tap it.
        taps: Vec<Pid>,
    }
    MailboxStats {
        max_descriptors: usize,
        active_descriptors: usize,
        free_descriptors: usize,
        total_capacity: usize,
        bytes_used: usize,
        bytes_available: usize,
        queue_depth: usize,
        handles_total: usize,
        handles_per_pid: BTreeMap<String, usize>,
        handle_limit_per_pid: usize,
        tap_rate_limit: Option<u32>,
        descriptor_pool_exhausted: bool,
        tap_count: usize,
        tap_queue_depth: usize,
        waiter_count: usize,
        fanout_descriptors: usize,
    }
    SnapshotReply { descriptors: Vec<Descriptor>, stats: MailboxStats, }
    Channel {
        descriptor_id: u32,
        target: String,
        name: String,
        namespace: u8,
        mode_mask: u16,
        capacity: usize,
        bytes_used: usize,
        queue_depth: usize,
        /// Of a fan-out mailbox.
        subscriber_count: Option<usize>,
    }
    Channels { pid: Pid, channels: Vec<Channel>, }
    ChannelsReply { channels: Channels, }
    Taken {
        /// Empty if it is not UTF-8.
        text: String,
        data_hex: Bytes,
        length: usize,
        flags: u16,
        channel: u16,
        src_pid: Pid,
    }
    Heard {
        target: String,
        #[serde(flatten)]
        message: Taken,
    }
    ListenReply { messages: Vec<Heard>, }
    SendReply { mbx_status: u8, length: usize, descriptor: Option<u32>, target?: Option<String>, }
    StreamMode { stream: String, mode_mask: u16, mode: String, }
    TaskStreams { pid: Pid, streams: Vec<StreamMode>, }
    Applied {
        stream: String,
        mode: u16,
        mbx_status: u8,
        /// If it is one task's mailbox.
        target?: Option<String>,
        updated_descriptors: Vec<u32>,
    }
    StdioConfig {
        /// `default`, `pid` or `all`.
        scope: String,
        pid?: Option<Pid>,
        streams: Vec<StreamMode>,
        default?: Option<Vec<StreamMode>>,
        tasks?: Option<Vec<TaskStreams>>,
        mode?: Option<String>,
        mode_mask?: Option<u16>,
        /// What a change has touched.
        applied?: Option<Vec<Applied>>,
    }
    StdioReply { config: StdioConfig, }
    OpenReply { mbx_status: u8, handle: u16, target: String, pid: Pid, }
    BindReply { mbx_status: u8, descriptor: u32, capacity: u16, mode: u16, }
    ReceiveReply {
        mbx_status: u8,
        #[serde(flatten)]
        message: Taken,
    }
    Waiting { depth: usize, bytes_used: usize, capacity: u16, next_len: usize, head_seq: u64, next_seq: u64, mode_mask: u16, }
    PeekReply { info: Waiting, }
    StatusReply { mbx_status: u8, }
    StdioConfiguredReply { mbx_status: u8, stream: String, mode: u16, updated_descriptors: Vec<u32>, }
    TaskModes { pid: Pid, streams: BTreeMap<String, u16>, }
    StdioSummary {
        streams: Vec<String>,
        default: BTreeMap<String, u16>,
        task?: Option<TaskModes>,
        tasks?: Option<Vec<TaskModes>>,
    }
    StdioSummaryReply { summary: StdioSummary, }
}
