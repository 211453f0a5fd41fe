//! Values as text.

use hsx_image::half;
use hsx_protocol::Format;
use hsx_runtime::cpu::Memory;
use hsx_support::text::quoted;

use super::node::{Unreadable, load};
use super::records::Field;
use super::types::{Scalar, Type, to_real};
use crate::info::ProgramInfo;

/// The rest of a longer array is reached through its children, and of a string by examining memory.
const MAX_ELEMENTS: usize = 64;
/// At all levels together.
const MAX_PARTS: usize = 128;
const MAX_STRING_BYTES: usize = 256;

/// Shows the value of an expression of type `ty`, which for an aggregate is its address.
pub fn show(
    value: i64,
    ty: &Type,
    format: Format,
    memory: &Memory,
    info: &ProgramInfo,
) -> Result<String, Unreadable> {
    Showing { format, memory, info, parts_left: MAX_PARTS }.value(value, ty)
}

struct Showing<'a> {
    format: Format,
    memory: &'a Memory,
    info: &'a ProgramInfo,
    parts_left: usize,
}

impl Showing<'_> {
    /// Each part is its label, its offset, its type, and its bits if it is a bit-field.
    fn parts<'a>(
        &mut self,
        start: u16,
        parts: impl Iterator<Item = (String, u32, &'a Type, Option<Field>)>,
    ) -> Result<String, Unreadable> {
        let mut shown = Vec::new();
        for (label, offset, ty, field) in parts {
            if shown.len() == MAX_ELEMENTS || self.parts_left == 0 {
                shown.push("...".into());
                break;
            }
            self.parts_left -= 1;
            let address = u16::try_from(u32::from(start) + offset)
                .map_err(|_| Unreadable::BeyondMemory(start))?;
            let value = match field {
                _ if ty.is_aggregate() => address.into(),
                Some(field) => field.value_in(load(self.memory, address, field.word)?, ty.scalar()),
                None => load(self.memory, address, ty.scalar())?,
            };
            shown.push(label + &self.value(value, ty)?);
        }
        Ok(format!("{{{}}}", shown.join(", ")))
    }

    fn value(&mut self, value: i64, ty: &Type) -> Result<String, Unreadable> {
        let Self { format, memory, info, .. } = *self;
        let scalar = ty.scalar();
        let bits = scalar.encode(value);
        let with_symbol = |symbol: Option<String>| match symbol {
            Some(symbol) => format!("{bits:#06x} <{symbol}>"),
            None => format!("{bits:#06x}"),
        };
        let is_text = ty.is_text();

        Ok(match (format, ty) {
            (Format::Natural, Type::Array(_, count)) if is_text => {
                string(memory, bits as u16, *count as usize)
            }
            (Format::String, Type::Array(..)) => string(memory, bits as u16, ty.size() as usize),
            (Format::String, _) => string(memory, bits as u16, usize::MAX),
            (Format::Natural | Format::Address, Type::Code) => {
                with_symbol(info.code_symbol(bits as u32))
            }
            (Format::Address, _) => {
                with_symbol(info.data_symbol(bits as u32).or_else(|| info.code_symbol(bits as u32)))
            }
            (_, Type::Array(element, count)) => self.parts(
                bits as u16,
                (0..*count).map(|index| (String::new(), index * element.size(), &**element, None)),
            )?,
            (_, Type::Record(record)) => {
                let members = info.types.members(record).iter();
                self.parts(
                    bits as u16,
                    members.map(|it| (format!("{} = ", it.name), it.offset, &it.ty, it.bits)),
                )?
            }
            (Format::Natural, Type::Enum(enumeration)) => {
                let named = enumeration.values.iter().find(|it| it.value == value);
                named.map_or(value.to_string(), |it| it.name.clone())
            }
            (Format::Natural, Type::Pointer(_)) if is_text && bits != 0 => {
                format!("{bits:#06x} {}", string(memory, bits as u16, usize::MAX))
            }
            (Format::Natural, Type::Pointer(_)) => format!("{bits:#06x}"),
            (Format::Natural, Type::SignedChar) => {
                format!("{value} {}", quoted(&[bits as u8], '\''))
            }
            (Format::Natural, Type::Char) | (Format::Character, _) => {
                format!("{} {}", bits as u8, quoted(&[bits as u8], '\''))
            }
            (Format::Hex, _) => format!("{bits:#x}"),
            (Format::Octal, _) => format!("{bits:#o}"),
            (Format::Binary, _) => format!("{bits:#b}"),
            _ if scalar.is_float() => real(value, scalar),
            (Format::Half, _) => real(Scalar::Float(2).decode(bits), Scalar::Float(2)),
            (Format::Signed, _) => Scalar::Signed(scalar.bytes()).decode(bits).to_string(),
            (Format::Natural, Type::Number(Scalar::Signed(_))) => value.to_string(),
            _ => bits.to_string(),
        })
    }
}

/// With as few digits as tell it apart from its neighbours.
fn real(value: i64, scalar: Scalar) -> String {
    match scalar.bytes() {
        2 => half::to_shortest_f64(scalar.encode(value) as u16).to_string(),
        4 => (to_real(value) as f32).to_string(),
        _ => to_real(value).to_string(),
    }
}

fn string(memory: &Memory, address: u16, room: usize) -> String {
    let text = memory.string(address);
    let text = &text[..text.len().min(room)];
    let shown = quoted(&text[..text.len().min(MAX_STRING_BYTES)], '"');
    if text.len() > MAX_STRING_BYTES { shown + "..." } else { shown }
}
