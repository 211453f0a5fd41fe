//! The chain of records in data memory that describes a value or command registered at run time.

use std::collections::HashSet;

use crate::cpu::Memory;
use crate::registry::{Command, Failure, Value};

const GROUP: u8 = 1;
const NAME: u8 = 2;
const UNIT: u8 = 3;
const RANGE: u8 = 4;
const PERSIST: u8 = 5;
const COMMAND: u8 = 0x10;
/// Type, one more byte and the address of the next record.
const HEADER_BYTES: usize = 4;

struct Record<'a> {
    kind: u8,
    memory: &'a Memory,
    fields: &'a [u8],
}

impl Record<'_> {
    fn short(&self, offset: usize) -> Result<u16, Failure> {
        let bytes = self.fields.get(offset..).and_then(|rest| rest.first_chunk());
        bytes.copied().map(u16::from_le_bytes).ok_or(Failure::Invalid)
    }

    fn text(&self, offset: usize) -> Result<Option<String>, Failure> {
        Ok(pointer(self.short(offset)?).and_then(|address| text(self.memory.string(address))))
    }
}

fn pointer(address: u16) -> Option<u16> {
    (address != 0 && address != 0xFFFF).then_some(address)
}

fn text(bytes: &[u8]) -> Option<String> {
    let bytes = bytes.split(|&byte| byte == 0).next()?;
    (!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into_owned())
}

fn records(memory: &Memory, head: u16) -> Result<Vec<Record<'_>>, Failure> {
    let (mut records, mut seen) = (Vec::new(), HashSet::new());
    let mut next = pointer(head);
    while let Some(address) = next {
        let split = memory.read(address, usize::MAX).split_first_chunk::<HEADER_BYTES>();
        let (&[kind, _, low, high], fields) = split.ok_or(Failure::Invalid)?;
        if !seen.insert(address) {
            return Err(Failure::Invalid);
        }
        records.push(Record { kind, memory, fields });
        next = pointer(u16::from_le_bytes([low, high]));
    }
    Ok(records)
}

pub fn describe_value(value: &mut Value, memory: &Memory, head: u16) -> Result<(), Failure> {
    let declared = &mut value.declared;
    for record in records(memory, head)? {
        match record.kind {
            GROUP => declared.group_name = record.text(0)?,
            NAME => declared.name = record.text(0)?,
            UNIT => {
                (declared.epsilon, value.rate_ms) = (record.short(4)?, record.short(6)?);
                declared.unit = text(&record.fields[..4]);
            }
            RANGE => (declared.min, declared.max) = (record.short(0)?, record.short(2)?),
            PERSIST => {
                (declared.persist_key, value.debounce_ms) = (record.short(0)?, record.short(2)?)
            }
            _ => return Err(Failure::Invalid),
        }
    }
    Ok(())
}

pub fn describe_command(command: &mut Command, memory: &Memory, head: u16) -> Result<(), Failure> {
    let declared = &mut command.declared;
    for record in records(memory, head)? {
        match record.kind {
            GROUP => declared.group_name = record.text(0)?,
            COMMAND => {
                (declared.name, declared.help) =
                    (record.text(0)?, Some(record.text(2)?.unwrap_or_default()))
            }
            _ => return Err(Failure::Invalid),
        }
    }
    Ok(())
}
