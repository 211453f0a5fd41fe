//! Debugging through an executive that has only version 1: each request is made of its commands,
//! or is refused with what is missing.

mod breakpoints;
mod inspection;
mod running;
mod sharing;

use std::collections::{BTreeMap, HashMap, HashSet};

use hsx_protocol::*;

use crate::lock;
use crate::remote::Inner;

/// What version 1 does not keep for a client.
#[derive(Default)]
pub(crate) struct Fallback {
    breakpoints: BTreeMap<BreakpointId, breakpoints::Planted>,
    last_breakpoint: BreakpointId,
    /// Each one's task and index.
    frames: HashMap<Handle, (Pid, usize)>,
    last_handle: u64,
    /// The tasks whose stop has been told, as the Python executive reports some twice.
    stopped: HashSet<Pid>,
    /// Those whose next pause is the end of a step.
    stepping: HashSet<Pid>,
    /// Those that this client has set running.
    continued: HashSet<Pid>,
    /// A task has been continued since the clock was held.
    wants_clock: bool,
    /// Those that have had a `bp` request.
    listed: HashSet<Pid>,
}

fn lacks(what: &str) -> Error {
    ErrorCode::Unsupported
        .because(format!("this executive has only protocol version 1, which lacks {what}"))
}

impl Inner {
    pub(crate) fn translate(&self, request: Request) -> Result<Reply> {
        Ok(match request {
            Request::Capabilities => vec![Capability::Machine, Capability::Node].into(),
            Request::Tasks => self.tasks()?.into(),
            Request::Resume { pid, motion: Motion::Continue, alone: false } => {
                self.continue_task(pid)?.into()
            }
            Request::Resume { pid, motion: Motion::Instruction, .. } => {
                self.step_instruction(pid)?.into()
            }
            Request::Resume { motion: Motion::Travel(_), .. }
            | Request::Timeline
            | Request::Recording
            | Request::Profile { .. } => {
                return Err(lacks("history"));
            }
            Request::Resume { motion: Motion::Edit(_), .. } => {
                return Err(lacks("edits of frames"));
            }
            Request::Resume { .. } => {
                return Err(lacks(
                    "steps by line or over calls; it can continue, and step one instruction",
                ));
            }
            Request::Pause { pid } => self.pause_if_alive(pid)?.into(),
            Request::Terminate { pid } => {
                self.request(v1::Kill { pid })?;
                self.note_attachment(pid, false);
                ().into()
            }
            Request::Load { path } => self.load(path)?.into(),
            Request::LoadSymbols { pid, path } => self.load_symbols(pid, path)?.into(),

            Request::Breakpoints => self.breakpoints()?.into(),
            Request::AddBreakpoint { spec, .. } => self.add_breakpoint(spec)?.into(),
            Request::ChangeBreakpoint { breakpoint, spec } => {
                self.change_breakpoint(breakpoint, spec)?.into()
            }
            Request::RemoveBreakpoint { breakpoint } => self.remove_breakpoint(breakpoint)?.into(),

            Request::Frames { pid, page } => self.backtrace(pid, page)?.into(),
            Request::Registers { frame } => self.registers(frame)?.into(),
            Request::Regions { pid } => self.regions(pid)?.into(),
            Request::ReadMemory { pid, address: addr, length } => {
                self.request(v1::Peek { pid, addr, length: Some(length) })?.data.into()
            }
            Request::WriteMemory { pid, address: addr, data } => {
                self.request(v1::Poke { pid, addr, data }).map(drop)?.into()
            }
            Request::Examine { pid, address, count, width, format } => {
                self.examine(pid, address, (count, width), format)?.into()
            }
            Request::Disassemble { pid, address, before, count } => {
                self.disassemble(pid, address, before, count)?.into()
            }
            Request::SetTrace { pid, enabled: mode } => {
                self.request(v1::SetTrace { pid, mode })?.trace.into()
            }
            Request::TraceRecords { pid, limit } => {
                self.request(v1::TraceRecords { pid, limit })?.trace.into()
            }
            Request::Locate { pid, location } => {
                vec![self.place(pid, self.address_of(pid, &location)?)?].into()
            }
            Request::Symbols { pid, prefix } => self.symbols(pid, &prefix)?.into(),

            Request::Mailboxes => self.mailboxes()?.into(),
            Request::Values => self.values()?.into(),

            Request::Source { .. } | Request::Sources { .. } | Request::CodeLines { .. } => {
                return Err(lacks("sources"));
            }
            Request::Restart | Request::Reload { .. } | Request::WatchSources { .. } => {
                return Err(lacks("restarts that keep breakpoints"));
            }
            Request::Remember => return Err(lacks("a store")),
            Request::Scopes { .. }
            | Request::Variables { .. }
            | Request::Evaluate { .. }
            | Request::Look { .. }
            | Request::Assign { .. } => {
                return Err(lacks("variables and expressions"));
            }
            _ => return Err(lacks("this form of the request; the shell's commands work")),
        })
    }

    fn expire_frames(&self, pid: Pid) {
        lock(&self.fallback).frames.retain(|_, (owner, _)| *owner != pid);
    }
}
