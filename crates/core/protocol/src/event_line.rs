//! An event as its line.
//!
//! A trace is an event for each instruction, and serde's time for those would set its pace. So a
//! `trace_step` is written directly, and read directly if it is spelled just so. Serde does the rest.

use serde::Serialize;

use crate::v1::{MemoryAccess, MemoryOp, RegisterSet, TraceStep};
use crate::{Event, EventKind};

impl Event {
    /// Appends its JSON, without a line end.
    #[doc(hidden)]
    pub fn write_line(&self, line: &mut Vec<u8>) {
        match &self.kind {
            EventKind::TraceStep(step) => write_step(self, step, Writer(line)),
            _ => Writer(line).field("", self),
        }
    }

    /// From its JSON.
    #[doc(hidden)]
    pub fn from_line(line: &[u8]) -> serde_json::Result<Self> {
        read_step(Reader(line)).map_or_else(|| serde_json::from_slice(line), Ok)
    }
}

struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    #[inline]
    fn text(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn field(&mut self, before: &str, value: impl Serialize) {
        self.text(before);
        serde_json::to_writer(&mut *self.0, &value).expect("every map has string keys");
    }
}

fn write_step(event: &Event, step: &TraceStep, mut line: Writer) {
    let TraceStep { pc, next_pc, opcode, flags, regs, steps, changed_regs, mem_access } = step;
    line.field(r#"{"seq":"#, event.seq);
    line.field(r#","ts":"#, event.ts);
    line.field(r#","pid":"#, event.pid);
    line.field(r#","type":"trace_step","data":{"pc":"#, pc);
    line.field(r#","next_pc":"#, next_pc);
    line.field(r#","opcode":"#, opcode);
    line.field(r#","flags":"#, flags);
    line.field(r#","regs":["#, regs[0]);
    for &value in &regs[1..] {
        match value {
            0..=9 => line.0.extend_from_slice(&[b',', b'0' + value as u8]),
            _ => line.field(",", value),
        }
    }
    line.field(r#"],"steps":"#, steps);
    changed_regs.iter().for_each(|changed| line.field(r#","changed_regs":"#, changed));
    mem_access.iter().for_each(|access| line.field(r#","mem_access":"#, access));
    line.text("}}");
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    fn text(&mut self, text: &str) -> Option<()> {
        self.0.strip_prefix(text.as_bytes()).map(|rest| self.0 = rest)
    }

    fn up_to(&mut self, end: u8) -> Option<&'a [u8]> {
        self.0.split_off(..self.0.iter().position(|&byte| byte == end)?)
    }

    #[inline]
    fn number<T: TryFrom<u64>>(&mut self, before: &str) -> Option<T> {
        self.text(before)?;
        let (start, mut number) = (self.0, 0u64);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            (number, self.0) = (number.checked_mul(10)?.checked_add((digit - b'0').into())?, rest);
        }
        let digits = start.len() - self.0.len();
        number.try_into().ok().filter(|_| digits == 1 || digits > 1 && start[0] != b'0')
    }

    /// `Some(None)` if the field is not there.
    #[inline]
    fn optional<T>(&mut self, before: &str, read: fn(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.text(before).is_some() { read(self).map(Some) } else { Some(None) }
    }

    fn registers(&mut self) -> Option<RegisterSet> {
        let mut set = RegisterSet(0);
        loop {
            self.text("\"")?;
            set.0 |= RegisterSet::named(self.up_to(b'"')?)?.0;
            if self.text("\",").is_none() {
                return self.text("\"]").map(|()| set);
            }
        }
    }

    fn access(&mut self) -> Option<MemoryAccess> {
        let read = self.text(r#"{"op":"read""#).map(|()| MemoryOp::Read);
        let op = read.or_else(|| self.text(r#"{"op":"write""#).map(|()| MemoryOp::Write))?;
        let (address, width) = (self.number(r#","address":"#)?, self.number(r#","width":"#)?);
        let value = self.optional(r#","value":"#, |line| line.number(""))?;
        self.text("}").map(|()| MemoryAccess { op, address, width, value })
    }
}

fn read_step(mut line: Reader) -> Option<Event> {
    let seq = line.number(r#"{"seq":"#)?;
    line.text(r#","ts":"#)?;
    let ts = serde_json::from_slice(line.up_to(b',')?).ok()?;
    let pid = line.number(r#","pid":"#)?;
    let pc = line.number(r#","type":"trace_step","data":{"pc":"#)?;
    let next_pc = line.number(r#","next_pc":"#)?;
    let opcode = line.number(r#","opcode":"#)?;
    let flags = line.number(r#","flags":"#)?;
    let mut regs = [line.number(r#","regs":["#)?; 16];
    for value in &mut regs[1..] {
        *value = line.number(",")?;
    }
    let steps = line.number(r#"],"steps":"#)?;
    let changed_regs = line.optional(r#","changed_regs":["#, Reader::registers)?;
    let mem_access = line.optional(r#","mem_access":"#, Reader::access)?;
    let step = TraceStep { pc, next_pc, opcode, flags, regs, steps, changed_regs, mem_access };
    (line.0 == b"}}").then(|| Event::new(seq, ts, Some(pid), EventKind::TraceStep(step)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn word() -> impl Strategy<Value = u32> {
        prop_oneof![0..12u32, any::<u32>()]
    }

    prop_compose! {
        fn event()(
            (seq, steps) in any::<(u64, u64)>(),
            ts in 0.0..2e9,
            [pid, pc, next_pc, opcode, flags] in prop::array::uniform5(word()),
            regs in prop::array::uniform16(word()),
            changed_regs in prop::option::of((1..1u32 << 17).prop_map(RegisterSet)),
            access in any::<Option<(bool, u32, u32, Option<u32>)>>(),
        ) -> Event {
            let mem_access = access.map(|(writes, address, width, value)| {
                let op = if writes { MemoryOp::Write } else { MemoryOp::Read };
                MemoryAccess { op, address, width, value }
            });
            let step = TraceStep { pc, next_pc, opcode, flags, regs, steps, changed_regs, mem_access };
            Event::new(seq, ts, Some(pid), EventKind::TraceStep(step))
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_agrees_with_serde(event in event(), at in any::<prop::sample::Index>(), byte in prop::sample::select(&b"019,:-.e\" []{}R"[..])) {
            let mut line = Vec::new();
            event.write_line(&mut line);
            prop_assert_eq!(&line, &serde_json::to_vec(&event).unwrap());
            prop_assert_eq!(read_step(Reader(&line)), Some(serde_json::from_slice(&line).unwrap()));

            *at.get_mut(&mut line) = byte;
            prop_assert_eq!(Event::from_line(&line).ok(), serde_json::from_slice(&line).ok());
        }
    }
}
