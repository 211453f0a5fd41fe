//! Tasks, frames, registers, code and symbols, from version 1's forms of them.

use hsx_protocol::v1::State;
use hsx_protocol::*;
use serde_json::{Value, json};

use super::lacks;
use crate::remote::Inner;
use crate::{build, lock};

/// The most frames, and the most instructions, that one request gives.
const MAX_COUNT: usize = 64;

fn place_of(address: u32, symbol: Option<&v1::Symbol>, line: Option<&v1::Line>) -> Value {
    let (file, line) = line.map(|line| (&line.file, line.line)).unzip();
    json!({"address": address, "function": symbol.map(|symbol| &symbol.name), "file": file, "line": line})
}

impl Inner {
    pub(super) fn place(&self, pid: Pid, address: u32) -> Result<Place> {
        let symbol = self.request(v1::SymbolByAddress { pid, address })?.symbol;
        build(place_of(
            address,
            symbol.as_ref(),
            self.request(v1::LineByAddress { pid, address })?.line.as_ref(),
        ))
    }

    pub(super) fn tasks(&self) -> Result<Vec<Task>> {
        let describe = |task: v1::Task| {
            let mut fields = json!(self.place(task.pid, task.pc)?);
            let own = json!({
                "pid": task.pid,
                "name": task.app_name,
                "program": task.program,
                "state": match task.state {
                    State::WaitingMbx | State::Sleeping | State::Returned => task.state.name(),
                    _ => "ready",
                },
                "mailbox": format!("mailbox {}", task.wait_mailbox.unwrap_or(0)),
                "remaining_ms": (task.state == State::Sleeping).then_some(task.sleep_pending_ms.unwrap_or(0)),
                "exit_code": task.exit_status.unwrap_or(0),
                "is_stopped": matches!(task.state, State::Paused | State::Returned),
                "steps": task.accounted_steps,
                "priority": task.priority.min(u8::MAX.into()),
                "quantum": task.quantum,
            });
            own.as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| fields[key] = value.clone());
            build(fields)
        };
        self.request(v1::Ps {})?.tasks.tasks.into_iter().map(describe).collect()
    }

    pub(super) fn backtrace(&self, pid: Pid, page: Page) -> Result<Backtrace> {
        let found = self.request(v1::Unwind { pid, max: Some(MAX_COUNT as i64) })?.stack.frames;
        let describe = |index: usize| {
            let frame = &found[index];
            // A caller is shown at its call, and version 1 gives the address after that.
            let mut fields = match index {
                0 => place_of(frame.pc, frame.symbol.as_ref(), frame.line.as_ref()),
                _ => json!(self.place(pid, frame.pc.saturating_sub(4))?),
            };
            (fields["index"], fields["handle"]) =
                (index.into(), json!(self.handle_for(pid, index)));
            Ok(fields)
        };
        let frames = page.within(found.len()).map(describe).collect::<Result<Vec<_>>>()?;
        build(json!({"frames": frames, "total": found.len()}))
    }

    fn handle_for(&self, pid: Pid, index: usize) -> Handle {
        let mut fallback = lock(&self.fallback);
        let known = fallback
            .frames
            .iter()
            .find(|(_, frame)| **frame == (pid, index))
            .map(|(&handle, _)| handle);
        known.unwrap_or_else(|| {
            fallback.last_handle += 1;
            let handle = Handle(fallback.last_handle);
            fallback.frames.insert(handle, (pid, index));
            handle
        })
    }

    pub(super) fn registers(&self, frame: Handle) -> Result<Vec<Register>> {
        let stale = || {
            ErrorCode::StaleHandle
                .because(format!("handle {} is not from the current stop", frame.0))
        };
        let (pid, 0) = lock(&self.fallback).frames.get(&frame).copied().ok_or_else(stale)? else {
            return Err(lacks("a caller's registers"));
        };
        let v1::Registers { regs, pc, sp, flags, .. } =
            self.request(v1::DumpRegisters { pid })?.registers;
        let general = (0..).zip(regs).map(|(number, value)| (format!("r{number}"), value));
        let all = general.chain(
            [("pc", pc), ("sp", sp), ("flags", flags)]
                .map(|(name, value)| (name.to_owned(), value)),
        );
        build(all.map(|(name, value)| json!({"name": name, "value": value})).collect())
    }

    pub(super) fn regions(&self, pid: Pid) -> Result<Vec<Region>> {
        build(json!(self.request(v1::ListRegions { pid })?.memory.regions))
    }

    pub(super) fn examine(
        &self,
        pid: Pid,
        addr: u32,
        (count, width): (usize, usize),
        format: Format,
    ) -> Result<Vec<Cell>> {
        if ![1, 2, 4, 8].contains(&width) {
            return Err(ErrorCode::InvalidArgument.because("an item is 1, 2, 4 or 8 bytes wide"));
        }
        let length = Some(count.min(Page::MAX_COUNT) * width);
        let Bytes(bytes) = self.request(v1::Peek { pid, addr, length })?.data;
        let describe = |(item, address): (&[u8], u32)| {
            let bits = item.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let spare = 64 - 8 * width;
            let value = match format {
                Format::Hex => format!("{bits:#0digits$x}", digits = 2 + 2 * width),
                Format::Unsigned => bits.to_string(),
                Format::Natural | Format::Signed => ((bits << spare) as i64 >> spare).to_string(),
                _ => return Err(lacks("formats other than hex and decimal")),
            };
            build(json!({"address": address, "value": value}))
        };
        bytes.chunks_exact(width).zip((addr & 0xFFFF..).step_by(width)).map(describe).collect()
    }

    pub(super) fn disassemble(
        &self,
        pid: Pid,
        address: u32,
        before: usize,
        count: usize,
    ) -> Result<Vec<Instruction>> {
        // Nothing says where earlier instructions begin, so those before are found from the function's start.
        let function =
            self.request(v1::SymbolByAddress { pid, address })?.symbol.filter(|_| before > 0);
        let mut next = function.map_or(address, |symbol| symbol.address);
        let mut found: Vec<v1::Decoded> = Vec::new();
        while found.iter().filter(|decoded| decoded.pc >= address).count()
            < count.min(Page::MAX_COUNT)
        {
            let request = v1::Disassemble {
                pid,
                addr: Some(next),
                count: Some(MAX_COUNT as i64),
                ..Default::default()
            };
            // The Python executive takes address 0 for the pc.
            let request = if next == 0 {
                v1::Disassemble { addr: Some(4), view: Some("around_pc".into()), ..request }
            } else {
                request
            };
            let more = self.request(request)?.disasm;
            let Some(last) = more.instructions.last().filter(|last| last.pc >= next) else { break };
            next = last.pc + last.size;
            for decoded in more.instructions {
                // Address 4, which stands in for 0, may lie within the first instruction.
                if found.last().is_none_or(|last| decoded.pc >= last.pc + last.size) {
                    found.push(decoded);
                }
            }
            if more.truncated || next > u16::MAX.into() {
                break;
            }
        }
        let first = found.partition_point(|decoded| decoded.pc < address).saturating_sub(before);
        let describe = |decoded: &v1::Decoded| {
            let mut fields = place_of(decoded.pc, decoded.symbol.as_ref(), decoded.line.as_ref());
            (fields["bytes"], fields["label"]) = (json!(decoded.bytes), json!(decoded.label));
            fields["text"] = format!("{} {}", decoded.mnemonic, decoded.operands).trim_end().into();
            fields
        };
        build(found.iter().skip(first).take(count).map(describe).collect())
    }

    pub(super) fn symbols(&self, pid: Pid, prefix: &str) -> Result<Vec<Symbol>> {
        let all = self.request(v1::ListSymbols { pid, ..Default::default() })?.symbols.symbols;
        let wanted = all.iter().filter(|symbol| {
            symbol.name.starts_with(prefix) && ["function", "variable"].contains(&&*symbol.r#type)
        });
        build(wanted.map(|symbol| json!({"name": symbol.name, "kind": symbol.r#type, "address": symbol.address})).collect())
    }
}
