//! Memory, registers and disassembly.
//!
//! Each task has addresses of its own. With several tasks, a reference has the pid above its low 32
//! bits, so that it is still a number which a client can add to.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hsxdbg::{ErrorCode, Instruction, Page, Pid, Register, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Adapter;
use crate::message::invalid;
use crate::references::FrameRef;

/// What the Python tools' extension gets if it names no count.
const USUAL_INSTRUCTIONS: usize = 32;
const INSTRUCTION_BYTES: i64 = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadMemory {
    memory_reference: String,
    offset: Option<i64>,
    count: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteMemory {
    memory_reference: String,
    offset: Option<i64>,
    allow_partial: Option<bool>,
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disassemble {
    #[serde(
        alias = "instructionPointerReference",
        alias = "instructionReference",
        alias = "address"
    )]
    memory_reference: Option<String>,
    offset: Option<i64>,
    instruction_offset: Option<i32>,
    instruction_count: Option<usize>,
    /// The Python tools' own: the address is to be in the middle.
    around_pc: Option<bool>,
}

impl Adapter {
    pub(crate) fn memory_reference(&self, pid: Pid, address: u32) -> String {
        let is_one_of_several =
            self.debuggee.as_ref().is_some_and(|debuggee| debuggee.pids().len() > 1);
        format!(
            "{:#06x}",
            u64::from(if is_one_of_several { pid } else { 0 }) << 32 | u64::from(address)
        )
    }

    /// The task that a reference names, if any, and an address that may lie outside its memory.
    pub(crate) fn parse_reference(
        reference: &str,
        offset: Option<i64>,
    ) -> Result<(Option<Pid>, i64)> {
        let number = hsx_support::text::integer(reference.trim()).filter(|number| *number >= 0);
        let number =
            number.ok_or_else(|| invalid(format!("'{reference}' is not a memory reference")))?;
        Ok((
            Some((number >> 32) as Pid).filter(|&pid| pid > 0),
            i64::from(number as u32).saturating_add(offset.unwrap_or(0)),
        ))
    }

    fn locate(&self, reference: &str, offset: Option<i64>) -> Result<(Pid, i64)> {
        let (pid, address) = Self::parse_reference(reference, offset)?;
        Ok((self.own_task(pid.unwrap_or(self.debuggee()?.current_pid()))?, address))
    }

    /// It stops short at the end of memory.
    fn bytes_at(&self, pid: Pid, address: u32, length: u64) -> Result<Vec<u8>> {
        match self.client()?.read_memory(pid, address, length.min(u32::MAX.into()) as usize) {
            Err(error) if error.code == ErrorCode::InvalidArgument => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    pub(crate) fn read_memory(&mut self, asked: ReadMemory) -> Result<Value> {
        let (pid, start) = self.locate(&asked.memory_reference, asked.offset)?;
        let address = start.clamp(0, u32::MAX.into()) as u32;
        let bytes = self.bytes_at(pid, address, if start < 0 { 0 } else { asked.count })?;
        let unreadable = if start < 0 {
            asked.count.min(start.unsigned_abs())
        } else {
            asked.count - bytes.len() as u64
        };
        Ok(json!({
            "address": self.memory_reference(pid, address),
            "data": BASE64_STANDARD.encode(bytes),
            "unreadableBytes": Some(unreadable).filter(|&count| count > 0),
        }))
    }

    pub(crate) fn write_memory(&mut self, asked: WriteMemory) -> Result<Value> {
        let (pid, start) = self.locate(&asked.memory_reference, asked.offset)?;
        let address =
            u32::try_from(start).map_err(|_| invalid(format!("{start} is not an address")))?;
        let mut data = BASE64_STANDARD
            .decode(asked.data)
            .map_err(|why| invalid(format!("the data is not base64: {why}")))?;
        if asked.allow_partial == Some(true) {
            data.truncate(self.bytes_at(pid, address, data.len() as u64)?.len());
        }
        self.client()?.write_memory(pid, address, &data)?;
        self.invalidate("variables");
        Ok(json!({"bytesWritten": data.len()}))
    }

    /// With the names and the form that the Python tools have.
    pub(crate) fn registers(&self, frame: FrameRef) -> Result<Vec<Value>> {
        let describe = |Register { name, value, .. }| {
            let name = match name.strip_prefix('r').and_then(|number| number.parse::<u8>().ok()) {
                Some(number) => format!("R{number:02}"),
                None if name == "flags" => "PSW".into(),
                None => name.to_uppercase(),
            };
            Some(
                json!({"name": name, "value": format!("0x{:08X}", value?), "type": "register", "variablesReference": 0}),
            )
        };
        Ok(self.client()?.registers(frame.handle)?.into_iter().filter_map(describe).collect())
    }

    /// Exactly as many as were asked for, with fillers where there is no code.
    pub(crate) fn disassemble(&mut self, asked: Disassemble) -> Result<Value> {
        let count = asked.instruction_count.unwrap_or(USUAL_INSTRUCTIONS);
        let centring = if asked.around_pc == Some(true) { count as i64 / 2 } else { 0 };
        let first = i64::from(asked.instruction_offset.unwrap_or(0)) - centring;
        if count > Page::MAX_COUNT {
            return Err(invalid(format!("the limit is {} instructions", Page::MAX_COUNT)));
        }
        let (pid, base) = match &asked.memory_reference {
            Some(reference) => self.locate(reference, asked.offset)?,
            None => (
                self.debuggee()?.current_pid(),
                self.debuggee()?.halt().and_then(|halt| halt.place.address).unwrap_or(0).into(),
            ),
        };
        // An address before the code counts as so many instructions before its start.
        let (first, base) = (
            first + base.min(0).div_euclid(INSTRUCTION_BYTES),
            base.clamp(0, i32::MAX.into()) as u32,
        );
        let before = (-first).max(0) as usize;
        let found = match self.client()?.disassemble(
            pid,
            base,
            before,
            before + (first + count as i64).max(0) as usize,
        ) {
            Err(error) if error.code == ErrorCode::NotFound => Vec::new(),
            outcome => outcome?,
        };
        let end = found
            .last()
            .map_or(0, |last| last.place.address.unwrap_or(0) + last.bytes.len() as u32);
        // The index that the instruction at `base` has in `found`, or would have if the code went on.
        let origin = found.partition_point(|it| it.place.address < Some(base)) as i64
            + i64::from(base.saturating_sub(end)) / INSTRUCTION_BYTES;
        let listed = (origin + first..).take(count).map(|index| {
            match usize::try_from(index).map(|index| found.get(index)) {
                Ok(Some(instruction)) => self.instruction(pid, instruction),
                Ok(None) => {
                    let address = i64::from(end) + (index - found.len() as i64) * INSTRUCTION_BYTES;
                    filler(self.memory_reference(pid, address.min(u32::MAX.into()) as u32))
                }
                // VS Code leaves those with this address out.
                Err(_) => filler("-1".into()),
            }
        });
        let listed =
            Vec::from_iter(listed.filter(|it| centring == 0 || it["presentationHint"].is_null()));
        Ok(Value::from_iter([("instructions", listed)]))
    }

    fn instruction(
        &mut self,
        pid: Pid,
        Instruction { place, bytes, text, label, note, .. }: &Instruction,
    ) -> Value {
        let (source, line) = self.position(Some(pid), place);
        json!({
            "address": self.memory_reference(pid, place.address.unwrap_or(0)),
            "instructionBytes": Vec::from_iter(bytes.chunks(INSTRUCTION_BYTES as usize).map(hex::encode)).join(" "),
            "instruction": note.as_ref().map_or(text.clone(), |note| format!("{text:<22}; {note}")),
            "symbol": label,
            "location": source,
            "line": line,
        })
    }
}

fn filler(address: String) -> Value {
    json!({"address": address, "instruction": "(no code)", "presentationHint": "invalid"})
}
