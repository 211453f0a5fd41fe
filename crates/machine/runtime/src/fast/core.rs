//! What each operation does.

use std::ops::ControlFlow::{self, Break, Continue};

use hsx_image::isa::Reg;

use super::blocks::Blocks;
use super::bus::{Bus, Undo, Watch};
use super::flags::Flags;
use super::op::{Kind, Op};
use crate::cpu::{Call, Cpu, float};

/// Why the next operation is not the following one.
pub enum Turn {
    /// Go on at this operation, for this much fuel.
    Enter { at: usize, cost: i64 },
    /// This operation has not run, and has changed nothing.
    Decline,
    /// Go on with the following one, unless the monitor is concerned.
    Ask,
    /// Go on at this address, which has no block yet.
    Jump(u32),
}

pub struct Core<'a, W, U> {
    /// Its PC, flags and step count are out of date while a block runs.
    pub cpu: Cpu,
    pub bus: Bus<'a, W, U>,
    pub blocks: &'a Blocks,
    /// A RET is declined at this number of call records or below.
    pub return_floor: usize,
}

#[inline(always)]
fn or_decline<T>(attempt: Option<T>) -> ControlFlow<Turn, T> {
    match attempt {
        Some(value) => Continue(value),
        None => Break(Turn::Decline),
    }
}

#[inline(always)]
fn branch_if(is_taken: bool, branch: &Op) -> ControlFlow<Turn> {
    if is_taken {
        Break(Turn::Enter { at: branch.value as usize, cost: branch.offset.into() })
    } else {
        Continue(())
    }
}

impl<W: Watch, U: Undo> Core<'_, W, U> {
    #[inline(always)]
    pub fn perform<const KIND: usize>(&mut self, op: &Op, flags: &mut Flags) -> ControlFlow<Turn> {
        use Kind::*;
        let (a, b) = (self.cpu.regs[op.a], self.cpu.regs[op.b]);
        let address = (a as u16).wrapping_add(op.offset as u16);
        self.cpu.regs[op.d] = match const { Kind::numbered(KIND) } {
            Set => op.value,
            Move => a,
            Load32 => or_decline(self.bus.load(address, 4))?,
            Load16 => or_decline(self.bus.load(address, 2))?,
            Load8 => or_decline(self.bus.load(address, 1))?,
            Store32 => return or_decline(self.bus.store(address, 4, b)),
            Store16 => return or_decline(self.bus.store(address, 2, b)),
            Store8 => return or_decline(self.bus.store(address, 1, b)),
            Push => return self.push(a),
            Pop => {
                let value = self.top_of_stack()?;
                self.cpu.move_sp(self.cpu.sp + 4);
                value
            }

            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Lsl => a.wrapping_shl(b),
            Lsr => a.wrapping_shr(b),
            Asr => (a as i32).wrapping_shr(b) as u32,
            AddFlags => flags.add(a, b),
            SubFlags => flags.sub(a, b),
            MulFlags => flags.mul(a, b),
            DivFlags => flags.logical(or_decline((a as i32).checked_div(b as i32))? as u32),
            AndFlags => flags.logical(a & b),
            OrFlags => flags.logical(a | b),
            XorFlags => flags.logical(a ^ b),
            NotFlags => flags.logical(!a),
            LslFlags => flags.lsl(a, b),
            LsrFlags => flags.lsr(a, b),
            AsrFlags => flags.asr(a, b),
            AdcFlags => flags.adc(a, b),
            SbcFlags => flags.adc(a, !b),
            Float => float::compute(op.opcode, self.cpu.regs[op.d], a, b),

            kind @ (Compare | IfEqual | IfNotEqual) => {
                flags.sub(a, b);
                return branch_if(kind != Compare && (a == b) == (kind == IfEqual), op);
            }
            kind @ (IfBelow | IfNotBelow) => {
                let sum = flags.below(a, b, self.cpu.regs[op.z]);
                self.cpu.regs[op.d] = sum;
                return branch_if((sum == 0) == (kind == IfBelow), op);
            }
            Goto => return branch_if(true, op),
            IfZero => return branch_if(flags.zero(), op),
            IfNotZero => return branch_if(!flags.zero(), op),

            Call => return self.call(op.value),
            CallRegister => {
                self.call(op.value)?;
                return self.jump(a.wrapping_add_signed(4 * op.offset) & 0xFFFF);
            }
            Return => {
                let target = self.top_of_stack()?;
                or_decline(self.cpu.calls.pop_above(self.return_floor))?;
                self.cpu.move_sp(self.cpu.sp + 4);
                return self.jump(target);
            }
            Mark => return Break(Turn::Ask),
            Decline | Unlinked => return Break(Turn::Decline),
        };
        Continue(())
    }

    #[inline(always)]
    fn push(&mut self, value: u32) -> ControlFlow<Turn> {
        let slot = or_decline(self.bus.push(self.cpu.sp, self.cpu.stack_limit, value))?;
        self.cpu.move_sp(slot);
        Continue(())
    }

    #[inline(always)]
    fn top_of_stack(&self) -> ControlFlow<Turn, u32> {
        or_decline(self.bus.load(self.cpu.sp, 4))
    }

    #[inline(always)]
    fn call(&mut self, site: u32) -> ControlFlow<Turn> {
        let Cpu { regs, sp, stack_limit, calls, .. } = &mut self.cpu;
        or_decline(calls.push_in_room(|| {
            let slot = self.bus.push(*sp, *stack_limit, site + 4)? as u16;
            Some(Call { site: site as u16, slot, frame_pointer: regs[Reg::FRAME] })
        }))?;
        self.cpu.move_sp(self.cpu.sp - 4);
        Continue(())
    }

    #[inline(always)]
    fn jump(&self, pc: u32) -> ControlFlow<Turn> {
        Break(match self.blocks.cached(pc) {
            Some(entry) => Turn::Enter { at: entry.op(), cost: entry.length() },
            None => Turn::Jump(pc),
        })
    }
}
