//! The watches of protocol version 1: some bytes of memory or of a local, whose changes are reported.

use std::ops::Range;

use hsx_image::SPACE_BYTES;
use hsx_image::isa::Reg;
use hsx_image::symbols::{Local, Location};
use hsx_protocol::{
    BreakpointId, Bytes, DataAccess, Error, ErrorCode, EventKind, Observation, Place, Result, v1,
};
use hsx_runtime::Task;
use hsx_support::text;

use crate::info::ProgramInfo;

const WORD_BYTES: u32 = 4;
const MAX_BYTES: u32 = 4096;

#[derive(Clone, Debug)]
pub struct ByteWatch {
    id: BreakpointId,
    pub is_enabled: bool,
    /// With its last value.
    pub described: v1::Watch,
    /// It follows whichever frame of this function is innermost, and keeps its value meanwhile.
    local: Option<(Range<u32>, Local)>,
}

fn not_found(why: String) -> Error {
    ErrorCode::NotFound.because(why)
}

/// Where a local is now, if it is live.
fn location_of<'a>(local: &'a Local, task: &Task, info: &ProgramInfo) -> Option<&'a Location> {
    let pc = task.cpu.pc;
    let function = info.function_at(pc).filter(|function| function.name == local.function)?;
    let (location, _) = function.location_of(local, pc)?;
    let is_ready =
        !matches!(location, Location::Stack { .. }) || function.has_frame_at(pc, &task.image.code);
    is_ready.then_some(location)
}

/// Reads `var`, `func::var` or `var@func`.
fn find_local(name: &str, task: &Task, info: &ProgramInfo) -> Result<(Range<u32>, Local)> {
    if info.symbols.is_none() {
        return Err(not_found(
            "symbols not loaded; use symbols.load before watching locals".into(),
        ));
    }
    let here = info.function_at(task.cpu.pc).map_or("?", |function| &function.name);
    let qualified =
        name.split_once("::").or_else(|| name.split_once('@').map(|(name, owner)| (owner, name)));
    let (owner, name) = qualified.map_or((here, name), |(owner, name)| (owner.trim(), name.trim()));
    let function = info
        .functions
        .iter()
        .find(|function| function.name == owner && !function.locals.is_empty());
    let function =
        function.ok_or_else(|| not_found(format!("function '{owner}' has no local metadata")))?;
    let visible =
        function.visible_locals(task.cpu.pc, info.line_at(task.cpu.pc).map(|line| line.number));
    let live = visible
        .into_iter()
        .find(|local| local.name == name && location_of(local, task, info).is_some());
    let dead =
        || not_found(format!("local '{name}' is not live in function '{owner}' at current PC"));
    Ok((function.code.clone(), live.ok_or_else(dead)?.clone()))
}

impl ByteWatch {
    /// `number` is its id in version 1, where watches have a series of their own.
    pub fn new(
        (id, number): (BreakpointId, u32),
        (expression, kind, length): (&str, Option<&str>, Option<u32>),
        task: &Task,
        info: &ProgramInfo,
    ) -> Result<Self> {
        let (pid, name, length) =
            (task.pid, expression.trim(), length.filter(|&length| length > 0));
        let prefixed = name
            .get(..6)
            .filter(|prefix| prefix.eq_ignore_ascii_case("local:"))
            .map(|_| name[6..].trim());
        let number_given = text::integer(name);
        let guess = if prefixed.is_some() {
            "local"
        } else if number_given.is_some() {
            "address"
        } else {
            "symbol"
        };
        let kind = kind.filter(|_| prefixed.is_none()).unwrap_or(guess).to_lowercase();
        let mut described = v1::Watch {
            id: number,
            pid,
            expr: expression.to_owned(),
            mode: "memory".into(),
            length: length.unwrap_or(WORD_BYTES),
            ..Default::default()
        };
        let mut local = None;
        match kind.as_str() {
            "address" => {
                let invalid = || {
                    ErrorCode::InvalidArgument
                        .because(format!("invalid address '{}'", v1::excerpt(name)))
                };
                described.address = Some(number_given.ok_or_else(invalid)? as u16 as u32);
            }
            "symbol" => {
                let missing =
                    || not_found(format!("symbol '{}' not found for pid {pid}", v1::excerpt(name)));
                let label = || info.labels.get(name).map(|addresses| addresses[0]);
                described.address = Some(
                    info.global(name)
                        .map(|global| global.address)
                        .or_else(label)
                        .ok_or_else(missing)?,
                );
                (described.symbol, described.description) = (Some(name.into()), Some(name.into()));
            }
            "local" => {
                let (code, found) = find_local(prefixed.unwrap_or(name), task, info)?;
                if let (None, Some(&Location::Stack { size: Some(size @ 1..), .. })) =
                    (length, location_of(&found, task, info))
                {
                    described.length = size;
                }
                described.description = Some(format!("{}::{}", found.function, found.name));
                (described.mode, local) = ("local".into(), Some((code, found)));
            }
            _ => {
                return Err(ErrorCode::InvalidArgument
                    .because("watch type must be 'address', 'symbol' or 'local'"));
            }
        }
        if !(1..=MAX_BYTES).contains(&described.length) {
            return Err(ErrorCode::InvalidArgument
                .because(format!("watch length must be from 1 to {MAX_BYTES}")));
        }
        described.r#type = kind;
        let mut watch = Self { id, is_enabled: true, described, local };
        let unreadable =
            || not_found("watch read failed: it has no place in memory or in a register".into());
        watch.described.value = Bytes(watch.read(task, info).ok_or_else(unreadable)?);
        Ok(watch)
    }

    /// The memory whose writes it has to see.
    pub fn memory(&self) -> Option<Range<u32>> {
        let start = self.described.address.filter(|_| self.local.is_none())?;
        Some(start..(start + self.described.length).min(SPACE_BYTES as u32))
    }

    /// The code whose every instruction it has to see.
    pub fn code(&self) -> Range<u32> {
        self.local.as_ref().map_or(0..0, |(code, _)| code.clone())
    }

    /// Also notes where a local is now.
    fn read(&mut self, task: &Task, info: &ProgramInfo) -> Option<Vec<u8>> {
        let (length, described) = (self.described.length as usize, &mut self.described);
        if let Some((_, local)) = &self.local {
            let word = |value: u32| {
                value.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(length).collect()
            };
            let (address, location, value) = match location_of(local, task, info)? {
                Location::Stack { offset, .. } => {
                    let sign = if *offset < 0 { '-' } else { '+' };
                    let address = task.cpu.regs[Reg::FRAME].wrapping_add_signed(*offset);
                    (Some(address & 0xFFFF), format!("fp{sign}{:#x}", offset.unsigned_abs()), None)
                }
                Location::Frame { below, alignment, offset } => {
                    let top =
                        task.cpu.regs[Reg::FRAME].wrapping_sub(*below) & alignment.wrapping_neg();
                    (Some(top.wrapping_add_signed(*offset) & 0xFFFF), "frame".to_owned(), None)
                }
                Location::Memory { address } => (Some(*address), "static".to_owned(), None),
                Location::Global { symbol, offset } => (
                    Some(info.global(symbol)?.address.wrapping_add_signed(*offset)),
                    symbol.clone(),
                    None,
                ),
                Location::Register { name } => {
                    (None, name.to_uppercase(), Some(task.cpu.regs[Reg::from_name(name)?]))
                }
                Location::Const { value } => {
                    (None, "const".to_owned(), Some(value.as_i64()? as u32))
                }
                Location::Indirect { .. } | Location::Unknown => return None,
            };
            (described.address, described.location) = (address, Some(location));
            if let Some(value) = value {
                return Some(word(value));
            }
        }
        Some(task.memory.read(described.address? as u16, length).to_vec())
    }

    /// Looks at it again, and gives the events for a change.
    pub fn check(
        &mut self,
        task: &Task,
        info: &ProgramInfo,
        by: impl FnOnce() -> Option<Place>,
    ) -> Option<[EventKind; 2]> {
        let new = Bytes(self.read(task, info).filter(|new| *new != self.described.value.0)?);
        let old = std::mem::replace(&mut self.described.value, new.clone());
        let v1::Watch { id: watch_id, expr, r#type, address, length, symbol, location, .. } =
            self.described.clone();
        let seen = Observation {
            id: self.id,
            expression: expr.clone(),
            access: DataAccess::Change,
            old: hex::encode(&old.0),
            new: hex::encode(&new.0),
            by: by(),
        };
        let update =
            v1::WatchUpdate { watch_id, expr, r#type, address, length, old, new, symbol, location };
        self.is_enabled.then(|| [EventKind::WatchUpdate(update.into()), EventKind::Watch(seen)])
    }
}
