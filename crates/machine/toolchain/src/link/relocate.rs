//! Filling in one reference to a symbol.

use hsx_image::Image;
use hsx_image::isa::{FIELD_MASK, SIGNED_FIELD};
use hsx_image::object::{Part, Place, Relocation, Section};

use super::layout::{Placed, Symbol};

pub fn apply(
    image: &mut Image,
    placed: &Placed,
    relocation: &Relocation,
    symbol: Symbol,
) -> Result<(), String> {
    let value = match relocation.kind {
        Part::Symbol => symbol.address,
        Part::Lo16 => symbol.address & 0xFFFF,
        Part::Hi16 => symbol.address >> 16,
        Part::Off16 => symbol.label.offset & 0xFFFF,
    };
    let object = &placed.unit.object;
    let outside = || format!("a reference to '{}' lies outside its section", relocation.symbol);

    let (index, mask) = match relocation.place {
        Place::Imm32 { index } => (index, u32::MAX),
        Place::Imm12 { index } | Place::Mem { index } | Place::Jump { index } => {
            (index, FIELD_MASK)
        }
        Place::DataWord { offset } | Place::DataHalf { offset } | Place::DataByte { offset } => {
            let width = match relocation.place {
                Place::DataWord { .. } => 4,
                Place::DataHalf { .. } => 2,
                _ => 1,
            };
            let own_data = &mut image.data[placed.data_start..][..object.data.len()];
            let field = own_data.get_mut(offset..).and_then(|rest| rest.get_mut(..width));
            field.ok_or_else(outside)?.copy_from_slice(&value.to_le_bytes()[..width]);
            return Ok(());
        }
    };
    let word = *object.code.get(index).ok_or_else(outside)?;
    let pc = placed.code_start + 4 * index;
    let value =
        if mask == FIELD_MASK { field(relocation, symbol, value.into(), pc)? } else { value };
    image.code[pc..pc + 4].copy_from_slice(&(word & !mask | value & mask).to_be_bytes());
    Ok(())
}

/// The content of a 12-bit field, if `value` fits there.
fn field(relocation: &Relocation, symbol: Symbol, value: i64, pc: usize) -> Result<u32, String> {
    let name = &relocation.symbol;
    let is_transfer = matches!(relocation.place, Place::Jump { .. });
    if is_transfer && symbol.label.section == Section::Data {
        return Err(format!("'{name}' is data, and cannot be run"));
    }
    if relocation.pc_relative {
        let words = (value - pc as i64) / 4;
        return SIGNED_FIELD.contains(&words).then_some(words as u32).ok_or_else(|| {
            format!("'{name}' is {words} words away, and a CALL reaches -2048..2047; call it through a register")
        });
    }
    match is_transfer {
        true if value > FIELD_MASK.into() => {
            Err(format!("'{name}' is at {value:#06x}, and a jump reaches only the first 4 KiB"))
        }
        false if !SIGNED_FIELD.contains(&value) => {
            Err(format!("'{name}' is {value:#06x}, outside -2048..2047; load it with LDI32"))
        }
        _ => Ok(value as u32),
    }
}
