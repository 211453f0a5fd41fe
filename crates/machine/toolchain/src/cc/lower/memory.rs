//! Loads and stores.

use hsx_image::isa::Opcode::{self, *};
use wasmparser::{MemArg, Operator};

use super::{Lowered, Lowering};
use crate::cc::ir::Value::{self, Const};

impl Lowering<'_> {
    /// Tells whether the operator is one.
    pub(super) fn access(&mut self, operator: &Operator) -> Lowered<bool> {
        use Operator::*;
        match *operator {
            I32Load { memarg } | F32Load { memarg } => self.load(memarg, Ld, false),
            I32Load8U { memarg } => self.load(memarg, Ldb, false),
            I32Load8S { memarg } => self.load(memarg, Ldb, true),
            I32Load16U { memarg } => self.load(memarg, Ldh, false),
            I32Load16S { memarg } => self.load(memarg, Ldh, true),
            I64Load8U { memarg } => self.load_widened(memarg, Ldb, false),
            I64Load8S { memarg } => self.load_widened(memarg, Ldb, true),
            I64Load16U { memarg } => self.load_widened(memarg, Ldh, false),
            I64Load16S { memarg } => self.load_widened(memarg, Ldh, true),
            I64Load32U { memarg } => self.load_widened(memarg, Ld, false),
            I64Load32S { memarg } => self.load_widened(memarg, Ld, true),
            I64Load { memarg } | F64Load { memarg } => {
                let (base, offset) = self.pop_address(memarg)?;
                let words =
                    [0, 4].map(|further| self.code.load(Ld, base, offset.wrapping_add(further)));
                self.stack.push(words.into());
                Ok(())
            }
            I32Store8 { memarg } | I64Store8 { memarg } => self.store(memarg, Stb, 1),
            I32Store16 { memarg } | I64Store16 { memarg } => self.store(memarg, Sth, 1),
            I32Store { memarg } | F32Store { memarg } | I64Store32 { memarg } => {
                self.store(memarg, St, 1)
            }
            I64Store { memarg } | F64Store { memarg } => self.store(memarg, St, 2),
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    fn pop_address(&mut self, memarg: MemArg) -> Lowered<(Value, u32)> {
        let offset = match self.reference()? {
            Some(Const(address)) => address,
            _ => memarg.offset as u32,
        };
        Ok((self.pop_word()?, offset))
    }

    fn load(&mut self, memarg: MemArg, opcode: Opcode, is_signed: bool) -> Lowered {
        let (base, offset) = self.pop_address(memarg)?;
        let loaded = self.code.load(opcode, base, offset);
        let word = if is_signed {
            self.code.sign_extended(loaded, 8 * opcode.width() as u32)
        } else {
            loaded
        };
        self.push_word(word);
        Ok(())
    }

    fn load_widened(&mut self, memarg: MemArg, opcode: Opcode, is_signed: bool) -> Lowered {
        self.load(memarg, opcode, is_signed).and_then(|()| self.widen(is_signed))
    }

    fn store(&mut self, memarg: MemArg, opcode: Opcode, count: usize) -> Lowered {
        let (words, (base, offset)) = (self.pop()?, self.pop_address(memarg)?);
        for (further, word) in [0, 4].into_iter().zip(words).take(count) {
            self.code.store(opcode, base, offset.wrapping_add(further), word);
        }
        Ok(())
    }
}
