//! Whether the standard streams' mailboxes fan out.

use hsx_image::metadata::mailbox_mode::{FANOUT, FANOUT_BLOCK, FANOUT_DROP, READ_WRITE};
use hsx_protocol::v1::*;
use hsx_protocol::{ErrorCode, Pid, Result};
use hsx_runtime::mailbox::STDIO;
use hsx_runtime::{Input, MailboxCall};
use hsx_support::text;

use super::HsxTarget;
use super::mailboxes::HOST;

const NAMES: [&str; 3] = ["in", "out", "err"];

/// As indices into [`NAMES`].
fn streams_named(name: &str) -> Result<&'static [usize]> {
    Ok(match name.to_lowercase().trim_start_matches("std") {
        "in" => &[0],
        "out" => &[1],
        "err" => &[2],
        "both" => &[1, 2],
        "all" | "*" => &[0, 1, 2],
        _ => {
            return Err(ErrorCode::InvalidArgument
                .because(format!("unknown stdio stream '{}'", excerpt(name))));
        }
    })
}

fn mask_named(name: &str) -> Result<u16> {
    Ok(match name.to_lowercase().as_str() {
        "off" | "none" | "default" => READ_WRITE,
        "drop" | "fanout" | "fanout_drop" => READ_WRITE | FANOUT | FANOUT_DROP,
        "block" | "fanout_block" => READ_WRITE | FANOUT | FANOUT_BLOCK,
        _ => {
            return Err(ErrorCode::InvalidArgument
                .because(format!("unknown fan-out mode '{}'", excerpt(name))));
        }
    })
}

fn describe(modes: [u16; 3], streams: &[usize]) -> Vec<StreamMode> {
    let describe = |&stream: &usize| {
        let mode_mask = modes[stream];
        let mode = match (mode_mask & FANOUT, mode_mask & FANOUT_BLOCK) {
            (0, _) => "off",
            (_, 0) => "fanout",
            _ => "fanout_block",
        };
        StreamMode { stream: NAMES[stream].into(), mode_mask, mode: mode.into() }
    };
    streams.iter().map(describe).collect()
}

impl HsxTarget {
    /// A task that exists, or every task.
    pub(super) fn one_or_all(&self, pid: Option<Pid>) -> Result<Vec<Pid>> {
        pid.map_or(Ok(self.debugged.keys().copied().collect()), |pid| {
            self.task(pid).map(|_| vec![pid])
        })
    }

    fn modes_of(&self, pid: Pid) -> [u16; 3] {
        STDIO.map(|name| self.mailbox_named(name, pid).map_or(READ_WRITE, |mailbox| mailbox.mode))
    }

    /// Changes these tasks' streams and, if asked, those of later ones. Gives the mailboxes changed.
    fn set_modes(
        &mut self,
        pids: &[Pid],
        is_default: bool,
        streams: &[usize],
        mode: u16,
    ) -> Result<Vec<u32>> {
        let mut changed = Vec::new();
        for &stream in streams {
            if is_default {
                self.apply(Input::Mailbox(HOST, MailboxCall::SetStdioDefault { stream, mode }))?;
            }
            for &pid in pids {
                self.apply(Input::Mailbox(
                    pid,
                    MailboxCall::Bind { target: STDIO[stream].into(), capacity: 0, mode },
                ))?;
                changed.extend(self.mailbox_named(STDIO[stream], pid).map(|mailbox| mailbox.id));
            }
        }
        Ok(changed)
    }
}

impl Serve<StdioFanout> for HsxTarget {
    fn serve(&mut self, StdioFanout { pid, stream, mode }: StdioFanout) -> Result<StdioReply> {
        let streams =
            streams_named(stream.as_deref().unwrap_or(if mode.is_some() { "out" } else { "all" }))?;
        let mode_mask = mode.as_deref().map(mask_named).transpose()?;
        let (scope, pid) = match pid.map(|word| word.trim().to_lowercase()).as_deref() {
            Some("default" | "global") if mode.is_none() => ("default", None),
            None | Some("all" | "*" | "default" | "global") => ("all", None),
            Some(word) => {
                let invalid = || {
                    ErrorCode::InvalidArgument
                        .because("stdio_fanout pid must be an integer, 'default' or 'all'")
                };
                (
                    "pid",
                    Some(
                        text::integer(word)
                            .and_then(|pid| Pid::try_from(pid).ok())
                            .ok_or_else(invalid)?,
                    ),
                )
            }
        };
        let pids = if scope == "default" { Vec::new() } else { self.one_or_all(pid)? };
        let mut apply = |stream: usize, mode: u16| {
            let (target, updated_descriptors) = (
                pid.map(|pid| format!("svc:{}@{pid}", STDIO[stream])),
                self.set_modes(&pids, pid.is_none(), &[stream], mode)?,
            );
            Ok(Applied {
                stream: NAMES[stream].into(),
                mode,
                mbx_status: 0,
                target,
                updated_descriptors,
            })
        };
        let applied = mode_mask
            .map(|mask| streams.iter().map(|&stream| apply(stream, mask)).collect::<Result<_>>())
            .transpose()?;

        let defaults = describe(self.executive.mailboxes().stdio_defaults(), streams);
        let of_task =
            |&pid: &Pid| TaskStreams { pid, streams: describe(self.modes_of(pid), streams) };
        let (streams, default, tasks) = match (scope, pid) {
            ("default", _) => (defaults, None, None),
            (_, Some(pid)) => (of_task(&pid).streams, Some(defaults), None),
            _ => (Vec::new(), Some(defaults), Some(pids.iter().map(of_task).collect())),
        };
        Ok(StdioReply {
            config: StdioConfig {
                scope: scope.into(),
                pid,
                streams,
                default,
                tasks,
                mode,
                mode_mask,
                applied,
            },
        })
    }
}

impl Serve<MailboxConfigStdio> for HsxTarget {
    fn serve(
        &mut self,
        MailboxConfigStdio { stream, mode, update_existing }: MailboxConfigStdio,
    ) -> Result<StdioConfiguredReply> {
        let pids =
            if update_existing.unwrap_or(true) { self.one_or_all(None)? } else { Vec::new() };
        let updated_descriptors = self.set_modes(&pids, true, streams_named(&stream)?, mode)?;
        Ok(StdioConfiguredReply { mbx_status: 0, stream, mode, updated_descriptors })
    }
}

impl Serve<MailboxStdioSummary> for HsxTarget {
    fn serve(
        &mut self,
        MailboxStdioSummary { pid, stream, default_only }: MailboxStdioSummary,
    ) -> Result<StdioSummaryReply> {
        let streams = streams_named(stream.as_deref().unwrap_or("all"))?;
        let by_name = |modes: [u16; 3]| {
            streams.iter().map(|&stream| (NAMES[stream].to_owned(), modes[stream])).collect()
        };
        let mut summary = StdioSummary {
            streams: streams.iter().map(|&stream| NAMES[stream].into()).collect(),
            default: by_name(self.executive.mailboxes().stdio_defaults()),
            ..Default::default()
        };
        let mut tasks = self
            .one_or_all(pid)?
            .into_iter()
            .map(|pid| TaskModes { pid, streams: by_name(self.modes_of(pid)) });
        match (default_only, pid) {
            (Some(true), _) => {}
            (_, Some(_)) => summary.task = tasks.next(),
            (_, None) => summary.tasks = Some(tasks.collect()),
        }
        Ok(StdioSummaryReply { summary })
    }
}
