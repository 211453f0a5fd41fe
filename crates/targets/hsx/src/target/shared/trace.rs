//! Each task's buffer of its last instructions.

use std::collections::VecDeque;

use hsx_protocol::v1::*;
use hsx_protocol::{ErrorCode, Pid, Result, unix_time};

use super::HsxTarget;

const MAX_RECORDS: usize = 4096;
/// Of the fields that an imported record has beyond the known ones, as JSON.
const MAX_OTHER_BYTES: usize = 1024;

pub struct TraceSettings {
    capacity: usize,
    lists_changed_registers: bool,
    last_seq: u64,
}

impl Default for TraceSettings {
    fn default() -> Self {
        Self { capacity: 256, lists_changed_registers: true, last_seq: 0 }
    }
}

impl TraceSettings {
    /// A node starts with version 1's size, which its clients can change. These cannot.
    pub fn of_launched_programs() -> Self {
        Self { capacity: 1000, ..Self::default() }
    }
}

#[derive(Default)]
pub struct TraceBuffer(VecDeque<Entry>);

enum Entry {
    Ran { seq: u64, ts: f64, step: TraceStep },
    Imported(Box<TraceRecord>),
}

impl TraceBuffer {
    fn cut_to(&mut self, capacity: usize) {
        self.0.drain(..self.0.len().saturating_sub(capacity));
    }
}

impl Entry {
    fn record(&self, pid: Pid) -> TraceRecord {
        match *self {
            Self::Imported(ref record) => TraceRecord { pid, ..(**record).clone() },
            Self::Ran { seq, ts, step } => TraceRecord {
                seq,
                pid,
                pc: step.pc,
                opcode: step.opcode,
                ts: Some(ts),
                next_pc: Some(step.next_pc),
                steps: Some(step.steps),
                flags: Some(step.flags),
                regs: Some(step.regs.into()),
                changed_regs: step.changed_regs.map(|set| set.names().map(String::from).collect()),
                mem_access: step.mem_access,
                others: Default::default(),
            },
        }
    }
}

impl HsxTarget {
    /// Enters a step in its task's buffer, as its event will show it too.
    pub(in crate::target) fn record_step(&mut self, pid: Pid, step: &mut TraceStep) {
        let settings = &mut self.shared.trace;
        settings.last_seq += 1;
        step.changed_regs = step.changed_regs.filter(|_| settings.lists_changed_registers);
        if let Some(debugged) = self.debugged.get_mut(&pid) {
            let buffer = &mut debugged.shared.trace;
            buffer.0.push_back(Entry::Ran { seq: settings.last_seq, ts: unix_time(), step: *step });
            buffer.cut_to(settings.capacity);
        }
    }
}

impl Serve<SetTrace> for HsxTarget {
    fn serve(&mut self, SetTrace { pid, mode }: SetTrace) -> Result<TraceStateReply> {
        let enabled = mode.unwrap_or(!self.task(pid)?.1.probes.is_traced());
        self.debugged
            .get_mut(&pid)
            .into_iter()
            .for_each(|debugged| debugged.probes.set_traced(enabled));
        Ok(TraceStateReply {
            trace: TraceState { pid, enabled, buffer_size: self.shared.trace.capacity },
        })
    }
}

impl Serve<TraceRecords> for HsxTarget {
    fn serve(&mut self, TraceRecords { pid, limit }: TraceRecords) -> Result<TraceReply> {
        let (_, debugged) = self.task(pid)?;
        let entries = &debugged.shared.trace.0;
        let (count, returned) = (
            entries.len(),
            limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX).min(entries.len()),
        );
        let trace = Trace {
            pid,
            capacity: self.shared.trace.capacity,
            count,
            returned,
            enabled: Some(debugged.probes.is_traced()),
            format: TRACE_FORMAT.into(),
            records: entries.iter().skip(count - returned).map(|entry| entry.record(pid)).collect(),
        };
        Ok(TraceReply { trace })
    }
}

impl Serve<ExportTrace> for HsxTarget {
    fn serve(&mut self, ExportTrace { pid, limit }: ExportTrace) -> Result<TraceReply> {
        let TraceReply { trace } = self.serve(TraceRecords { pid, limit })?;
        Ok(TraceReply { trace: Trace { enabled: None, ..trace } })
    }
}

impl Serve<ImportTrace> for HsxTarget {
    fn serve(
        &mut self,
        ImportTrace { pid, records: Records(records), replace }: ImportTrace,
    ) -> Result<TraceReply> {
        self.task(pid)?;
        let capacity = self.shared.trace.capacity;
        if capacity == 0 {
            return Err(ErrorCode::Refused.because("trace buffer disabled"));
        }
        let is_oversized = |record: &TraceRecord| {
            record.regs.as_ref().is_some_and(|regs| regs.len() > 64)
                || serde_json::json!([record.changed_regs, record.others]).to_string().len()
                    > MAX_OTHER_BYTES
        };
        if let Some(index) = records.iter().position(is_oversized) {
            let why = format!(
                "trace record {index} has over 64 registers, or over {MAX_OTHER_BYTES} bytes of further fields"
            );
            return Err(ErrorCode::InvalidArgument.because(why));
        }
        let buffer = &mut self.shared_task(pid).trace;
        if replace.unwrap_or(true) {
            buffer.0.clear();
        }
        let skipped = records.len().saturating_sub(capacity);
        buffer
            .0
            .extend(records.into_iter().skip(skipped).map(|record| Entry::Imported(record.into())));
        buffer.cut_to(capacity);
        self.serve(TraceRecords { pid, limit: None })
    }
}

impl Serve<ConfigureTrace> for HsxTarget {
    fn serve(
        &mut self,
        ConfigureTrace { changed_regs, buffer_size }: ConfigureTrace,
    ) -> Result<TraceConfigReply> {
        if changed_regs.is_none() && buffer_size.is_none() {
            return Err(ErrorCode::InvalidArgument
                .because("trace.config requires 'changed-regs <on|off>' or 'buffer <size>'"));
        }
        let (settings, buffer_size) =
            (&mut self.shared.trace, buffer_size.map(|size| size.min(MAX_RECORDS)));
        settings.lists_changed_registers = changed_regs.unwrap_or(settings.lists_changed_registers);
        settings.capacity = buffer_size.unwrap_or(settings.capacity);
        self.debugged
            .values_mut()
            .for_each(|debugged| debugged.shared.trace.cut_to(settings.capacity));
        Ok(TraceConfigReply { trace: TraceConfig { changed_regs, buffer_size } })
    }
}

impl Serve<LastTraceStep> for HsxTarget {
    fn serve(&mut self, LastTraceStep { pid }: LastTraceStep) -> Result<LastTraceReply> {
        pid.map(|pid| self.task(pid)).transpose()?;
        let meant = self.debugged.iter().filter(|(other, _)| pid.is_none_or(|pid| pid == **other));
        let newest =
            meant.filter_map(|(&pid, debugged)| Some(debugged.shared.trace.0.back()?.record(pid)));
        Ok(LastTraceReply { trace: newest.max_by_key(|record| record.seq) })
    }
}
