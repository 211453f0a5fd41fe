//! Arithmetic. A float is its bits, and what takes more than a few instructions is the library's.

use hsx_image::isa::Opcode::{self, *};
use wasmparser::Operator;

use super::{Lowered, Lowering, Words, malformed};
use crate::cc::ir::Kind;
use crate::cc::ir::Relation::{self, *};
use crate::cc::ir::Value::{self, Const};

const SIGN: u32 = 1 << 31;

fn wide(bits: u64) -> Words {
    vec![Const(bits as u32), Const((bits >> 32) as u32)]
}

impl Lowering<'_> {
    pub(super) fn calculate(&mut self, operator: Operator) -> Lowered {
        use Operator::*;
        match operator {
            I32Const { value } => self
                .reference()
                .map(|found| self.push_word(found.unwrap_or(Const(value as u32))))?,
            F32Const { value } => self.push_word(Const(value.bits())),
            I64Const { value } => self.stack.push(wide(value as u64)),
            F64Const { value } => self.stack.push(wide(value.bits())),
            I32ReinterpretF32 | F32ReinterpretI32 | I64ReinterpretF64 | F64ReinterpretI64 => {}
            I32WrapI64 => self.pop_word().map(|low| self.push_word(low))?,
            I64ExtendI32S => self.widen(true)?,
            I64ExtendI32U => self.widen(false)?,

            I32Add => self.wordwise(Add)?,
            I32Sub => self.wordwise(Sub)?,
            I32Mul => self.wordwise(Mul)?,
            I32DivS => self.wordwise(Div)?,
            I32And | I64And => self.wordwise(And)?,
            I32Or | I64Or => self.wordwise(Or)?,
            I32Xor | I64Xor => self.wordwise(Xor)?,
            I32Shl => self.wordwise(Lsl)?,
            I32ShrU => self.wordwise(Lsr)?,
            I32ShrS => self.wordwise(Asr)?,
            I32DivU => self.divide_unsigned()?,
            I32RemS => self.remainder(|it| it.wordwise(Div))?,
            I32RemU => self.remainder(Self::divide_unsigned)?,
            I32Rotl => self.rotate(Lsl, Lsr)?,
            I32Rotr => self.rotate(Lsr, Lsl)?,
            I64Add => self.wide_sum(Add, Adc)?,
            I64Sub => self.wide_sum(Sub, Sbc)?,
            I64Shl => self.wide_shift(Lsl, "i64_shl")?,
            I64ShrU => self.wide_shift(Lsr, "i64_shr_u")?,
            I64ShrS => self.wide_shift(Asr, "i64_shr_s")?,

            I32Eqz | I64Eqz => {
                let zero = self.stack.last().map(|words| vec![Const(0); words.len()]);
                self.stack.extend(zero);
                self.compare(Equal, false)?
            }
            I32Eq | I64Eq => self.compare(Equal, false)?,
            I32Ne | I64Ne => self.compare(NotEqual, false)?,
            I32LtS | I64LtS => self.compare(Less, false)?,
            I32GtS | I64GtS => self.compare(Less, true)?,
            I32GeS | I64GeS => self.compare(NotLess, false)?,
            I32LeS | I64LeS => self.compare(NotLess, true)?,
            I32LtU | I64LtU => self.compare(Below, false)?,
            I32GtU | I64GtU => self.compare(Below, true)?,
            I32GeU | I64GeU => self.compare(NotBelow, false)?,
            I32LeU | I64LeU => self.compare(NotBelow, true)?,

            F32Abs | F64Abs => self.change_sign(And, !SIGN)?,
            F32Neg | F64Neg => self.change_sign(Xor, SIGN)?,
            F32Copysign | F64Copysign => {
                let top = *self.pop()?.last().unwrap_or(&Const(0));
                let sign = self.code.binary(And, top, Const(SIGN));
                self.change_sign(And, !SIGN)?;
                self.change_top(|it, top| it.code.binary(Or, top, sign))?
            }
            F32ConvertI32S | F64ConvertI32S | F32ConvertI32U | F64ConvertI32U => {
                self.widen(matches!(operator, F32ConvertI32S | F64ConvertI32S))?;
                self.by_helper(if matches!(operator, F32ConvertI32S | F32ConvertI32U) {
                    "f32_convert_i64_s"
                } else {
                    "f64_convert_i64_s"
                })?
            }
            // The helper has the operator's name: that of `F64Add` is `__hsx_f64_add`.
            _ => {
                let (spelled, mut name) = (format!("{operator:?}"), String::new());
                for letter in spelled.chars().take_while(char::is_ascii_alphanumeric) {
                    name.extend((letter.is_ascii_uppercase() && !name.is_empty()).then_some('_'));
                    name.push(letter.to_ascii_lowercase());
                }
                if !self.around.named.contains_key(&*format!("__hsx_{name}")) {
                    return Err(format!(
                        "this needs WebAssembly's {name}, which the machine has nothing for"
                    ));
                }
                self.by_helper(&name)?
            }
        }
        Ok(())
    }

    fn by_helper(&mut self, name: &str) -> Lowered {
        let (module, id) = (self.around.module, self.around.named.get(&*format!("__hsx_{name}")));
        let count = id.map_or(0, |&id| {
            module.signatures[module.functions[id].signature as usize].params().len()
        });
        let arguments = self.stack.split_off(self.stack.len().saturating_sub(count)).concat();
        self.call_helper(name, arguments)
    }

    pub(super) fn widen(&mut self, is_signed: bool) -> Lowered {
        let low = self.pop_word()?;
        let high = if is_signed { self.code.binary(Asr, low, Const(31)) } else { Const(0) };
        self.stack.push(vec![low, high]);
        Ok(())
    }

    fn pop_two(&mut self) -> Lowered<(Words, Words)> {
        let (right, left) = (self.pop()?, self.pop()?);
        if left.len() == right.len() {
            Ok((left, right))
        } else {
            Err(malformed("the operands differ"))
        }
    }

    fn wordwise(&mut self, opcode: Opcode) -> Lowered {
        let (left, right) = self.pop_two()?;
        let result: Words =
            left.iter().zip(right).map(|(&a, b)| self.code.binary(opcode, a, b)).collect();
        self.note_frame(opcode, left[0], result[0])?;
        self.stack.push(result);
        Ok(())
    }

    fn divide_unsigned(&mut self) -> Lowered {
        match self.stack.last_mut().map(|words| &mut words[0]) {
            Some(Const(divisor)) if divisor.is_power_of_two() => {
                *divisor = divisor.ilog2();
                self.wordwise(Lsr)
            }
            _ => self.by_helper("i32_div_u"),
        }
    }

    fn remainder(&mut self, divide: fn(&mut Self) -> Lowered) -> Lowered {
        let (dividend, divisor) = self.pop_two()?;
        self.stack.extend([dividend.clone(), divisor.clone()]);
        let quotient = divide(self).and_then(|()| self.pop_word())?;
        let whole = self.code.binary(Mul, quotient, divisor[0]);
        let rest = self.code.binary(Sub, dividend[0], whole);
        self.push_word(rest);
        Ok(())
    }

    /// Shifts count modulo 32, so by 0 both halves are the whole.
    fn rotate(&mut self, forth: Opcode, back: Opcode) -> Lowered {
        let (count, word) = (self.pop_word()?, self.pop_word()?);
        let rest = self.code.binary(Sub, Const(32), count);
        let (most, wrapped) =
            (self.code.binary(forth, word, count), self.code.binary(back, word, rest));
        let rotated = self.code.binary(Or, most, wrapped);
        self.push_word(rotated);
        Ok(())
    }

    /// In the order of [`Kind::Carrying`]. Nothing may touch the flags between the two words, as an address in the frame would.
    fn low_then_high(&mut self, left: &Words, right: &Words) -> Words {
        let settled = |word| {
            if let Value::Frame(_) = word {
                self.code.compute(Kind::Move, vec![word])
            } else {
                word
            }
        };
        [left[0], right[0], left[1], right[1]].map(settled).into()
    }

    fn wide_sum(&mut self, plain: Opcode, carrying: Opcode) -> Lowered {
        let (left, right) = self.pop_two()?;
        let operands = self.low_then_high(&left, &right);
        let high = match right[0] {
            Const(0) => self.code.binary(plain, left[1], right[1]),
            _ => self.code.compute(Kind::Carrying(carrying), operands),
        };
        let low = self.code.binary(plain, left[0], right[0]);
        self.stack.push(vec![low, high]);
        Ok(())
    }

    fn wide_shift(&mut self, opcode: Opcode, helper: &str) -> Lowered {
        let (count, words) = (self.pop_word()?, self.pop()?);
        let (Const(count), &[low, high]) = (count, &words[..]) else {
            return self.call_helper(helper, [words, vec![count]].concat());
        };
        // Bits leave the one word, and enter the other.
        let (giver, taker, keep, cross) =
            if opcode == Lsl { (low, high, Lsl, Lsr) } else { (high, low, Lsr, Lsl) };
        let code = &mut self.code;
        let (giver, taker) = match count % 64 {
            0 => (giver, taker),
            count @ ..32 => {
                let (kept, crossed) = (
                    code.binary(keep, taker, Const(count)),
                    code.binary(cross, giver, Const(32 - count)),
                );
                (code.binary(opcode, giver, Const(count)), code.binary(Or, kept, crossed))
            }
            count => {
                let emptied =
                    if opcode == Asr { code.binary(Asr, giver, Const(31)) } else { Const(0) };
                (emptied, code.binary(opcode, giver, Const(count - 32)))
            }
        };
        self.stack.push(if opcode == Lsl { vec![giver, taker] } else { vec![taker, giver] });
        Ok(())
    }

    fn compare(&mut self, relation: Relation, is_swapped: bool) -> Lowered {
        let (mut left, mut right) = self.pop_two()?;
        if is_swapped {
            std::mem::swap(&mut left, &mut right);
        }
        let outcome = match relation {
            _ if left.len() == 1 => self.code.test(relation, left[0], right[0]),
            Equal | NotEqual => {
                let [low, high] = [0, 1].map(|half| self.code.binary(Xor, left[half], right[half]));
                let difference = self.code.binary(Or, low, high);
                self.code.test(relation, difference, Const(0))
            }
            _ if right[0] == Const(0) => self.code.test(relation, left[1], right[1]),
            _ => {
                for words in [&mut left, &mut right]
                    .into_iter()
                    .filter(|_| matches!(relation, Less | NotLess))
                {
                    words[1] = self.code.binary(Xor, words[1], Const(SIGN));
                }
                let operands = self.low_then_high(&left, &right);
                self.code.compute(
                    Kind::Test(if matches!(relation, Less | Below) { Below } else { NotBelow }),
                    operands,
                )
            }
        };
        self.push_word(outcome);
        Ok(())
    }

    fn change_sign(&mut self, opcode: Opcode, mask: u32) -> Lowered {
        self.change_top(|it, top| it.code.binary(opcode, top, Const(mask)))
    }

    fn change_top(&mut self, change: impl FnOnce(&mut Self, Value) -> Value) -> Lowered {
        let mut words = self.pop()?;
        let top = words.pop().map(|top| change(self, top));
        words.extend(top);
        self.stack.push(words);
        Ok(())
    }
}
