//! The operands of an instruction.

use hsx_image::isa::{FIELD_MASK, Form, Instruction, Opcode, Reg, SIGNED_FIELD};
use hsx_image::object::Place;

use super::Assembler;
use super::cursor::{Cursor, Operand, Parsed};

impl Assembler {
    pub(super) fn instruction(&mut self, opcode: Opcode, line: &mut Cursor) -> Parsed<Instruction> {
        let mut it = Instruction::new(opcode);
        let index = self.object.code.len();
        let mut field = 0;
        match opcode.form() {
            Form::Immediate => {
                it.rd = line.register()?;
                let value = self.value(line.next_operand(), Place::Imm12 { index })?;
                field = line.check(value, SIGNED_FIELD, "; LDI32 takes any number")?;
            }
            Form::Literal => {
                it.rd = line.register()?;
                it.literal =
                    self.value(line.next_operand(), Place::Imm32 { index: index + 1 })? as u32;
            }
            Form::Load => {
                it.rd = line.register()?;
                (it.rs1, field) = self.memory(line.next_operand())?;
            }
            Form::Store => {
                (it.rs1, field) = self.memory(line)?;
                it.rs2 = line.next_operand().register()?;
            }
            Form::Unary => [it.rd, it.rs1] = registers(line)?,
            Form::Binary => [it.rd, it.rs1, it.rs2] = registers(line)?,
            Form::Compare => [it.rs1, it.rs2] = registers(line)?,
            Form::Source => it.rs1 = line.register()?,
            Form::Destination => it.rd = line.register()?,
            Form::Jump => {
                let target = self.value(line, Place::Jump { index })?;
                field = line.check(target, *SIGNED_FIELD.start()..=FIELD_MASK.into(), "")?;
            }
            Form::Call => (it.rs1, field) = self.call_target(line)?,
            Form::Service => field = service_number(line)?,
            Form::Break if !line.at_end() => field = line.number_in(0..=255)?,
            Form::Break | Form::Bare => {}
        }
        it.field = field as u16 & FIELD_MASK as u16;
        Ok(it)
    }

    /// A number, or 0 with a relocation at `place`.
    pub(super) fn value(&mut self, line: &mut Cursor, place: Place) -> Parsed<i64> {
        Ok(match line.operand()? {
            Operand::Number(number) => number,
            Operand::Symbol { name, part } => {
                self.relocate(place, name, part, line.site());
                0
            }
        })
    }

    /// `[R2]`, `[R2+4]`, `[R2-4]`, `[R2+-4]` or `[R2+label]`.
    fn memory(&mut self, line: &mut Cursor) -> Parsed<(Reg, i64)> {
        line.expect("[")?;
        let base = line.register()?;
        let offset = if line.eat("+") {
            self.value(line, Place::Mem { index: self.object.code.len() })?
        } else if line.eat("-") {
            -line.number()?
        } else {
            0
        };
        line.check(offset, SIGNED_FIELD, "")?;
        line.expect("]").map(|()| (base, offset))
    }

    /// A label, a number of words, or a register with any number of bytes: `R3`, `R3+8`, `[R3]`.
    fn call_target(&mut self, line: &mut Cursor) -> Parsed<(Reg, i64)> {
        let is_bracketed = line.eat("[");
        let base = if is_bracketed { Some(line.register()?) } else { line.maybe_register() };
        let Some(base) = base else {
            let relocations = self.object.relocations.len();
            let words = self.value(line, Place::Jump { index: self.object.code.len() })?;
            self.object.relocations[relocations..].iter_mut().for_each(|r| r.pc_relative = true);
            return Ok((Reg::R0, line.check(words, SIGNED_FIELD, "")?));
        };
        if base == Reg::R0 {
            return Err(line.error("a CALL cannot go through R0, whose field means \"relative\""));
        }
        self.register_calls.push(line.site());
        let sign = if line.eat("-") { -1 } else { i64::from(line.eat("+")) };
        let bytes = if sign == 0 { 0 } else { sign * line.number()? };
        line.check(bytes, 4 * SIGNED_FIELD.start()..=4 * SIGNED_FIELD.end(), "")?;
        if bytes % 4 != 0 {
            return Err(line.error("the offset counts bytes, and must be a multiple of 4"));
        }
        if is_bracketed {
            line.expect("]")?;
        }
        Ok((base, bytes / 4))
    }
}

fn registers<const N: usize>(line: &mut Cursor) -> Parsed<[Reg; N]> {
    let mut registers = [Reg::R0; N];
    for register in &mut registers {
        *register = line.register()?;
        line.next_operand();
    }
    Ok(registers)
}

/// `0x503`, or `MOD=5, FN=3`.
fn service_number(line: &mut Cursor) -> Parsed<i64> {
    let (mut module, mut function) = (None, None);
    while let Some(key) = line.maybe_name() {
        let (part, highest) = match key.to_ascii_uppercase().as_str() {
            "MOD" if module.is_none() => (&mut module, 0xF),
            "FN" if function.is_none() => (&mut function, 0xFF),
            _ => return Err(line.error("expected a number, or MOD=module, FN=function")),
        };
        line.expect("=")?;
        *part = Some(line.number_in(0..=highest)?);
        line.next_operand();
    }
    if module.or(function).is_some() {
        return Ok(module.unwrap_or(0) << 8 | function.unwrap_or(0));
    }
    let number = line.number_in(0..=FIELD_MASK.into())?;
    if !line.next_operand().at_end() {
        return Err(line.expected("one number, as in SVC 0x102, or else SVC MOD=1, FN=2"));
    }
    Ok(number)
}
