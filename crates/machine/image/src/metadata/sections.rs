//! Declarations as the sections of a version 2 image.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{CommandDecl, MailboxDecl, Metadata, ValueDecl};
use crate::hxe::{ImageError, slice, u16_at, u32_at};

const VALUES: u32 = 1;
const COMMANDS: u32 = 2;
const MAILBOXES: u32 = 3;
const TABLE_ENTRY_BYTES: usize = 16;
const VALUE_BYTES: usize = 20;
const COMMAND_BYTES: usize = 16;
const OLD_MAILBOX_BYTES: usize = 16;

// Sections may overlap and records may share a string, so without these a small file could
// describe gigabytes.
const MAX_SECTIONS: u32 = 64;
const MAX_RECORDS: usize = 1024;
const MAX_STRING_BYTES: usize = 4096;
const MAX_JSON_BYTES: usize = 1 << 20;

struct Section<'a> {
    bytes: &'a [u8],
    count: usize,
}

impl<'a> Section<'a> {
    fn records<T>(
        &self,
        size: usize,
        read: impl Fn(&'a [u8]) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        check_count(self.count)?;
        let records = self.bytes.get(..self.count * size);
        records.ok_or("its records do not fit in it")?.chunks(size).map(read).collect()
    }

    fn string(&self, offset: impl Into<u32>) -> Result<Option<String>, String> {
        let offset = offset.into() as usize;
        if offset == 0 {
            return Ok(None);
        }
        let rest = self.bytes.get(offset..).unwrap_or_default();
        let length = rest.iter().take(MAX_STRING_BYTES + 1).position(|&byte| byte == 0);
        let length = length.ok_or_else(|| format!("the string at {offset} has no end"))?;
        let text = str::from_utf8(&rest[..length]);
        Ok(Some(text.map_err(|_| format!("the string at {offset} is not UTF-8"))?.to_owned()))
    }

    fn values(&self) -> Result<Vec<ValueDecl>, String> {
        self.records(VALUE_BYTES, |record| {
            Ok(ValueDecl {
                oid: u16_at(record, 0),
                flags: record[2],
                auth: record[3],
                init: u16_at(record, 4),
                name: self.string(u16_at(record, 6))?,
                unit: self.string(u16_at(record, 8))?,
                epsilon: u16_at(record, 10),
                min: u16_at(record, 12),
                max: u16_at(record, 14),
                persist_key: u16_at(record, 16),
                group_name: self.string(u16_at(record, 18))?,
            })
        })
    }

    fn commands(&self) -> Result<Vec<CommandDecl>, String> {
        self.records(COMMAND_BYTES, |record| {
            Ok(CommandDecl {
                oid: u16_at(record, 0),
                flags: record[2],
                auth: record[3],
                handler: u32_at(record, 4),
                handler_label: None,
                name: self.string(u16_at(record, 8))?,
                help: self.string(u16_at(record, 10))?,
                group_name: self.string(u16_at(record, 14))?,
            })
        })
    }

    fn mailboxes(&self) -> Result<Vec<MailboxDecl>, String> {
        if !matches!(self.bytes.trim_ascii_start().first(), Some(b'{' | b'[')) {
            return self.records(OLD_MAILBOX_BYTES, |record| {
                let target = self.string(u32_at(record, 0))?;
                let (capacity, mode) = (u16_at(record, 4), u16_at(record, 6));
                MailboxDecl::from_json(
                    &json!({"target": target, "capacity": capacity, "mode": mode}),
                )
            });
        }
        check_json_size(self.bytes)?;
        let end = self.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let json: Value = serde_json::from_slice(&self.bytes[..end]).map_err(|e| e.to_string())?;
        if let Some(version) = json.get("version").filter(|&version| version != 1) {
            return Err(format!("it has version {version}, and hsx reads 1"));
        }
        let list = json.get("mailboxes").or(json.get("entries")).unwrap_or(&json);
        let list = list.as_array().ok_or("it holds no list of mailboxes")?;
        check_count(list.len())?;
        list.iter().map(MailboxDecl::from_json).collect()
    }
}

fn check_count(count: usize) -> Result<(), String> {
    let complaint = || format!("{count} records exceed the limit of {MAX_RECORDS}");
    if count <= MAX_RECORDS { Ok(()) } else { Err(complaint()) }
}

fn check_json_size(json: &[u8]) -> Result<(), String> {
    if json.len() <= MAX_JSON_BYTES { Ok(()) } else { Err("it exceeds 1 MiB".to_owned()) }
}

fn in_section(kind: u32) -> impl Fn(String) -> ImageError {
    let name = ["value", "command", "mailbox"][kind as usize - 1];
    move |cause| ImageError::Metadata(format!("in the {name} section, {cause}"))
}

/// Builds a section of fixed-size records followed by their strings, each stored once.
struct SectionWriter<'a> {
    records: Vec<u8>,
    strings: Vec<u8>,
    strings_start: usize,
    offsets: HashMap<&'a str, u16>,
}

impl<'a> SectionWriter<'a> {
    fn new(count: usize, record_bytes: usize) -> Result<Self, String> {
        check_count(count)?;
        let strings_start = count * record_bytes;
        Ok(Self { records: vec![], strings: vec![], strings_start, offsets: HashMap::new() })
    }

    fn string(&mut self, text: &'a Option<String>) -> Result<u16, String> {
        let Some(text) = text.as_deref() else { return Ok(0) };
        if let Some(&offset) = self.offsets.get(text) {
            return Ok(offset);
        }
        if text.len() > MAX_STRING_BYTES {
            return Err(format!("a string exceeds {MAX_STRING_BYTES} bytes"));
        }
        let offset = u16::try_from(self.strings_start + self.strings.len())
            .map_err(|_| "the strings exceed 64 KiB")?;
        self.strings.extend(text.bytes().chain([0]));
        self.offsets.insert(text, offset);
        Ok(offset)
    }

    fn record(&mut self, fields: &[u16]) {
        self.records.extend(fields.iter().flat_map(|field| field.to_be_bytes()));
    }

    fn finish(self) -> Vec<u8> {
        [self.records, self.strings].concat()
    }
}

fn value_section(values: &[ValueDecl]) -> Result<Vec<u8>, String> {
    let mut out = SectionWriter::new(values.len(), VALUE_BYTES)?;
    for value in values {
        let (name, unit) = (out.string(&value.name)?, out.string(&value.unit)?);
        let group_name = out.string(&value.group_name)?;
        out.record(&[value.oid, u16::from_be_bytes([value.flags, value.auth]), value.init, name]);
        out.record(&[unit, value.epsilon, value.min, value.max, value.persist_key, group_name]);
    }
    Ok(out.finish())
}

fn command_section(commands: &[CommandDecl]) -> Result<Vec<u8>, String> {
    let mut out = SectionWriter::new(commands.len(), COMMAND_BYTES)?;
    for command in commands {
        let (name, help) = (out.string(&command.name)?, out.string(&command.help)?);
        let group_name = out.string(&command.group_name)?;
        out.record(&[command.oid, u16::from_be_bytes([command.flags, command.auth])]);
        out.record(&[(command.handler >> 16) as u16, command.handler as u16]);
        out.record(&[name, help, 0, group_name]);
    }
    Ok(out.finish())
}

fn mailbox_section(mailboxes: &[MailboxDecl]) -> Result<Vec<u8>, String> {
    check_count(mailboxes.len())?;
    let list: Vec<Value> = mailboxes.iter().map(MailboxDecl::to_json).collect();
    let mut section = json!({"mailboxes": list, "version": 1});
    section.sort_all_objects();
    // In ASCII, as the Python linker writes it.
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte < 0x7F => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let bytes = section.to_string().encode_utf16().map(escape).collect::<String>().into_bytes();
    check_json_size(&bytes).map(|()| bytes)
}

impl Metadata {
    pub(crate) fn parse_sections(
        file: &[u8],
        table: u32,
        count: u32,
        header_len: usize,
    ) -> Result<Self, ImageError> {
        if count > MAX_SECTIONS {
            let cause = format!("{count} sections exceed the limit of {MAX_SECTIONS}");
            return Err(ImageError::Metadata(cause));
        }
        let length = u64::from(count) * TABLE_ENTRY_BYTES as u64;
        let mut metadata = Self::default();
        for entry in slice(file, "section table", table.into(), length)?.chunks(TABLE_ENTRY_BYTES) {
            let [kind, start, size, count] = [0, 4, 8, 12].map(|at| u32_at(entry, at));
            if (start as usize) < header_len {
                return Err(ImageError::Metadata("a section starts inside the header".into()));
            }
            let bytes = slice(file, "metadata", start.into(), size.into())?;
            let section = Section { bytes, count: count as usize };
            match kind {
                VALUES => section.values().map(|all| metadata.values.extend(all)),
                COMMANDS => section.commands().map(|all| metadata.commands.extend(all)),
                MAILBOXES => section.mailboxes().map(|all| metadata.mailboxes.extend(all)),
                _ => continue,
            }
            .and_then(|()| {
                let Self { values, commands, mailboxes } = &metadata;
                check_count(values.len().max(commands.len()).max(mailboxes.len()))
            })
            .map_err(in_section(kind))?;
        }
        Ok(metadata)
    }

    /// Appends the section table and the sections, and gives their number.
    pub(crate) fn append_sections(&self, file: &mut Vec<u8>) -> Result<u32, ImageError> {
        let mut sections = vec![
            (VALUES, self.values.len(), value_section(&self.values)),
            (COMMANDS, self.commands.len(), command_section(&self.commands)),
            (MAILBOXES, self.mailboxes.len(), mailbox_section(&self.mailboxes)),
        ];
        sections.retain(|&(_, count, _)| count > 0);
        let count = sections.len();
        let first = file.len() + count * TABLE_ENTRY_BYTES;
        let mut bodies = Vec::new();
        for (kind, records, body) in sections {
            let body = body.map_err(in_section(kind))?;
            let entry = [kind as usize, first + bodies.len(), body.len(), records];
            file.extend(entry.into_iter().flat_map(|field| (field as u32).to_be_bytes()));
            bodies.extend(body);
        }
        file.extend(bodies);
        Ok(count as u32)
    }
}
