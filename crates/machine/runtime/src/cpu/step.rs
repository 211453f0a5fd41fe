//! The reference interpreter: one instruction, written to be read beside `docs/machine.md`.
//!
//! It runs every instruction that the fast path declines, and the tests hold the fast path to it.

use hsx_image::SPACE_BYTES;
use hsx_image::isa::{FetchError, Instruction, Opcode, Reg};

use super::{Access, AccessKind, Call, Cpu, Fault, Memory, flag, float};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Retired(Option<Access>),
    /// An SVC has retired; its service is for the executive to perform.
    Service(u16),
    /// A BRK has retired.
    Break(u8),
    /// A RET at depth 0: the task has ended.
    Finished,
    Faulted(Fault),
}

impl Cpu {
    pub fn step(&mut self, code: &[u8], memory: &mut Memory) -> Step {
        let outcome = match Instruction::fetch(code, self.pc) {
            Ok(instruction) => self.execute(instruction, memory),
            Err(FetchError::OutOfRange) => Err(Fault::PcOutOfRange),
            Err(FetchError::Illegal(_)) => {
                self.pc += 4;
                self.steps += 1;
                Err(Fault::IllegalOpcode)
            }
        };
        outcome.unwrap_or_else(|fault| {
            self.regs[Reg::R0] = fault.code().unwrap_or(self.regs[Reg::R0]);
            Step::Faulted(fault)
        })
    }

    /// Changes nothing if it faults.
    #[inline(always)]
    pub(crate) fn execute(
        &mut self,
        instruction: Instruction,
        memory: &mut Memory,
    ) -> Result<Step, Fault> {
        use Opcode::*;
        let Instruction { opcode, rd, rs1, rs2, field, literal } = instruction;
        let (a, b) = (self.regs[rs1], self.regs[rs2]);
        let address = (a as u16).wrapping_add_signed(instruction.imm());
        let (pc, width) = (self.pc, opcode.width());
        let touched = |kind, address| Step::Retired(Some(Access::new(kind, address, width, pc)));
        let (zero, carry) = (self.flags & flag::ZERO != 0, self.flags & flag::CARRY != 0);
        let mut next = pc + instruction.size();
        let mut step = Step::Retired(None);

        match opcode {
            Ldi => self.regs[rd] = instruction.imm() as u32,
            Ldi32 => self.regs[rd] = literal,
            Mov => self.regs[rd] = a,
            Ld | Ldh | Ldb => {
                self.regs[rd] = memory.load(address.into(), width).ok_or(Fault::Memory)?;
                step = touched(AccessKind::Read, address);
            }
            St | Sth | Stb => {
                memory.store(address.into(), width, b).ok_or(Fault::Memory)?;
                step = touched(AccessKind::Write, address);
            }
            Add => self.regs[rd] = self.add(a, b, false),
            Adc => self.regs[rd] = self.add(a, b, carry),
            Sub => self.regs[rd] = self.add(a, !b, true),
            Sbc => self.regs[rd] = self.add(a, !b, carry),
            Cmp => _ = self.add(a, !b, true),
            Mul => {
                let (product, too_wide) = a.overflowing_mul(b);
                self.regs[rd] = self.set_flags(product, too_wide, too_wide);
            }
            Div if b == 0 => return Err(Fault::DivisionByZero),
            Div => self.regs[rd] = self.logical((a as i32).wrapping_div(b as i32) as u32),
            And => self.regs[rd] = self.logical(a & b),
            Or => self.regs[rd] = self.logical(a | b),
            Xor => self.regs[rd] = self.logical(a ^ b),
            Not => self.regs[rd] = self.logical(!a),
            Lsl | Lsr | Asr => {
                let (result, shifted_out) = match (opcode, b & 31) {
                    (_, 0) => (a, carry),
                    (Lsl, count) => (a << count, a >> (32 - count) & 1 != 0),
                    (Lsr, count) => (a >> count, a >> (count - 1) & 1 != 0),
                    (_, count) => ((a as i32 >> count) as u32, a >> (count - 1) & 1 != 0),
                };
                self.regs[rd] = self.set_flags(result, shifted_out, false);
            }
            Fadd | Fsub | Fmul | Fdiv | I2f | F2i => {
                self.regs[rd] = float::compute(opcode, self.regs[rd], a, b);
            }
            Jz if !zero => {}
            Jnz if zero => {}
            Jmp | Jz | Jnz => next = field.into(),
            Call => {
                step = touched(AccessKind::Write, self.push_call(pc, memory)?);
                next = instruction.call_target(if rs1 == Reg::R0 { pc } else { a });
            }
            Ret if self.calls.depth() == 0 => return Ok(Step::Finished),
            Ret => {
                step = touched(AccessKind::Read, self.sp as u16);
                next = self.pop(memory)?;
                self.calls.pop();
            }
            Push => step = touched(AccessKind::Write, self.push(a, memory)?),
            Pop => {
                step = touched(AccessKind::Read, self.sp as u16);
                self.regs[rd] = self.pop(memory)?;
            }
            Svc => step = Step::Service(field),
            Brk => step = Step::Break(field as u8),
        }
        self.pc = next;
        self.steps += 1;
        Ok(step)
    }

    fn set_flags(&mut self, result: u32, carry: bool, overflow: bool) -> u32 {
        let bit = |set: bool, flag: u8| if set { flag } else { 0 };
        self.flags = bit(result == 0, flag::ZERO)
            | bit(carry, flag::CARRY)
            | bit((result as i32) < 0, flag::NEGATIVE)
            | bit(overflow, flag::OVERFLOW);
        result
    }

    fn logical(&mut self, result: u32) -> u32 {
        self.set_flags(result, false, false)
    }

    /// Subtraction is addition of the complement, which makes C mean "no borrow".
    fn add(&mut self, a: u32, b: u32, carry: bool) -> u32 {
        let unsigned = u64::from(a) + u64::from(b) + u64::from(carry);
        let signed = i64::from(a as i32) + i64::from(b as i32) + i64::from(carry);
        self.set_flags(unsigned as u32, unsigned >> 32 != 0, i32::try_from(signed).is_err())
    }

    /// Gives the slot that it wrote.
    fn push(&mut self, value: u32, memory: &mut Memory) -> Result<u16, Fault> {
        let sp = self.sp.checked_sub(4).filter(|&sp| sp >= self.stack_limit);
        let slot = u16::try_from(sp.ok_or(Fault::StackOverflow)?).map_err(|_| Fault::Memory)?;
        memory.store(slot.into(), 4, value).ok_or(Fault::Memory)?;
        self.move_sp(slot.into());
        Ok(slot)
    }

    fn pop(&mut self, memory: &Memory) -> Result<u32, Fault> {
        if self.sp as usize >= SPACE_BYTES {
            return Err(Fault::StackUnderflow);
        }
        let value = memory.load(self.sp, 4).ok_or(Fault::Memory)?;
        self.move_sp(self.sp + 4);
        Ok(value)
    }

    /// What a CALL at `site` does before it jumps. Gives the return address's slot.
    pub(crate) fn push_call(&mut self, site: u32, memory: &mut Memory) -> Result<u16, Fault> {
        let slot = self.push(site + 4, memory)?;
        self.calls.push(Call { site: site as u16, slot, frame_pointer: self.regs[Reg::FRAME] });
        Ok(slot)
    }

    #[inline(always)]
    pub(crate) fn move_sp(&mut self, sp: u32) {
        self.sp = sp;
        self.regs[Reg::SP_COPY] = sp;
    }
}
