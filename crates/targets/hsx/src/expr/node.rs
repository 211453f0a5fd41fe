//! The compiled form of an expression, and its evaluation.

use std::ops::Range;

use hsx_image::isa::Reg;
use hsx_runtime::Register;
use hsx_runtime::cpu::{Cpu, Memory};

use super::types::{Scalar, from_real, to_real};
use crate::frames::RegisterSet;

/// What an expression can see.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub cpu: &'a Cpu,
    pub memory: &'a Memory,
}

impl<'a> From<&'a hsx_runtime::Task> for View<'a> {
    fn from(task: &'a hsx_runtime::Task) -> Self {
        Self { cpu: &task.cpu, memory: &task.memory }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("division by zero")]
    DivisionByZero,
    #[error("the value at {0:#06x} crosses the end of memory")]
    BeyondMemory(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Operator {
    Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight,
    Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Constant(i64),
    /// A general register is signed; the others are not.
    Register(Register),
    Steps,
    /// From an address, of which the low 16 bits count, as in the machine.
    Load(Scalar, Box<Node>),
    /// Takes the low bits of an integer as the stored form of a value.
    Decode(Scalar, Box<Node>),
    Convert(Scalar, Scalar, Box<Node>),
    /// Both operands have the given type.
    Binary(Operator, Scalar, Box<[Node; 2]>),
    /// A condition, then what to give if it is not zero, and if it is.
    Choose(Box<[Node; 3]>),
}

/// What could change an expression's value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dependencies {
    pub memory: Vec<Range<u32>>,
    pub registers: RegisterSet,
    /// The PC, the flags or the step count.
    pub every_instruction: bool,
}

impl Node {
    /// Half of all nodes are leaves, and these cost no call.
    #[inline(always)]
    pub fn evaluate(&self, view: View) -> Result<i64, Unreadable> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Register(Register::General(register)) => {
                Ok((view.cpu.regs[*register] as i32).into())
            }
            _ => self.evaluate_inner(view),
        }
    }

    fn evaluate_inner(&self, view: View) -> Result<i64, Unreadable> {
        let cpu = view.cpu;
        Ok(match self {
            Self::Constant(_) | Self::Register(Register::General(_)) => self.evaluate(view)?,
            Self::Register(Register::Pc) => cpu.pc.into(),
            Self::Register(Register::Sp) => cpu.sp.into(),
            Self::Register(Register::Flags) => cpu.flags.into(),
            Self::Steps => cpu.steps as i64,
            Self::Load(scalar, address) => {
                load(view.memory, address.evaluate(view)? as u16, *scalar)?
            }
            Self::Decode(scalar, bits) => scalar.decode(bits.evaluate(view)? as u64),
            Self::Convert(from, to, value) => from.convert(value.evaluate(view)?, *to),
            Self::Binary(operator, scalar, operands) => {
                operator.apply(*scalar, operands[0].evaluate(view)?, operands[1].evaluate(view)?)?
            }
            Self::Choose(parts) => {
                parts[if parts[0].evaluate(view)? != 0 { 1 } else { 2 }].evaluate(view)?
            }
        })
    }

    /// Adds what it reads with the task as it is now: a pointer that moves changes the answer.
    pub fn add_dependencies(&self, view: View, found: &mut Dependencies) {
        let mut uses =
            |register: Reg| found.registers = found.registers.union(RegisterSet::of([register]));
        let parts: &[Node] = match self {
            Self::Constant(_) => &[],
            Self::Register(Register::General(register)) => return uses(*register),
            Self::Register(Register::Sp) => return uses(Reg::SP_COPY),
            Self::Register(_) | Self::Steps => return found.every_instruction = true,
            Self::Load(scalar, address) => {
                let start = address.evaluate(view).map(|address| u32::from(address as u16));
                found.memory.extend(start.map(|start| start..start + u32::from(scalar.bytes())));
                std::slice::from_ref(address)
            }
            Self::Decode(_, part) | Self::Convert(_, _, part) => std::slice::from_ref(part),
            Self::Binary(_, _, parts) => &parts[..],
            Self::Choose(parts) => &parts[..],
        };
        parts.iter().for_each(|part| part.add_dependencies(view, found));
    }
}

#[inline]
pub fn load(memory: &Memory, address: u16, scalar: Scalar) -> Result<i64, Unreadable> {
    let bits = match scalar.bytes() {
        8 => memory.read(address, 8).try_into().ok().map(u64::from_le_bytes),
        width => memory.load(address.into(), width.into()).map(u64::from),
    };
    bits.map(|bits| scalar.decode(bits)).ok_or(Unreadable::BeyondMemory(address))
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        use Operator::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    #[inline]
    fn apply(self, scalar: Scalar, a: i64, b: i64) -> Result<i64, Unreadable> {
        match scalar {
            Scalar::Float(_) => Ok(self.apply_to_reals(scalar, to_real(a), to_real(b))),
            Scalar::Unsigned(8) => {
                self.apply_to_integers(scalar, (a as u64).into(), (b as u64).into())
            }
            _ => self.apply_to_integers(scalar, a.into(), b.into()),
        }
    }

    /// An `i128` holds every operand's true value, so one set of operations serves both signs.
    #[inline(always)]
    fn apply_to_integers(self, scalar: Scalar, a: i128, b: i128) -> Result<i64, Unreadable> {
        let shift = || b as u32 & (8 * u32::from(scalar.bytes()) - 1);
        let result = match self {
            Self::Equal => return Ok((a == b).into()),
            Self::NotEqual => return Ok((a != b).into()),
            Self::Less => return Ok((a < b).into()),
            Self::LessOrEqual => return Ok((a <= b).into()),
            Self::Greater => return Ok((a > b).into()),
            Self::GreaterOrEqual => return Ok((a >= b).into()),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a.checked_div(b).ok_or(Unreadable::DivisionByZero)?,
            Self::Remainder => a.checked_rem(b).ok_or(Unreadable::DivisionByZero)?,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << shift(),
            Self::ShiftRight => a >> shift(),
        };
        Ok(scalar.decode(result as u64))
    }

    #[inline(never)]
    fn apply_to_reals(self, scalar: Scalar, a: f64, b: f64) -> i64 {
        let exact = match self {
            Self::Equal => return (a == b).into(),
            Self::NotEqual => return (a != b).into(),
            Self::Less => return (a < b).into(),
            Self::LessOrEqual => return (a <= b).into(),
            Self::Greater => return (a > b).into(),
            Self::GreaterOrEqual => return (a >= b).into(),
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            // The compiler refuses the operators that take only integers.
            _ => a + b,
        };
        Scalar::Float(8).convert(from_real(exact), scalar)
    }
}
