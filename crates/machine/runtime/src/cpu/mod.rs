//! One task's processor: its state, and what a single instruction does to it.

mod calls;
pub(crate) mod float;
mod memory;
mod step;

use std::ops::{Index, IndexMut};

use hsx_image::isa::Reg;
use serde::{Deserialize, Serialize};

pub use calls::{Call, CallStack};
pub use memory::{Access, AccessKind, Memory};
pub use step::Step;

pub mod flag {
    pub const ZERO: u8 = 1;
    pub const CARRY: u8 = 2;
    pub const NEGATIVE: u8 = 4;
    pub const OVERFLOW: u8 = 8;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registers(pub [u32; 16]);

impl Index<Reg> for Registers {
    type Output = u32;

    #[inline(always)]
    fn index(&self, register: Reg) -> &u32 {
        &self.0[register as usize]
    }
}

impl IndexMut<Reg> for Registers {
    #[inline(always)]
    fn index_mut(&mut self, register: Reg) -> &mut u32 {
        &mut self.0[register as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cpu {
    pub regs: Registers,
    pub pc: u32,
    pub sp: u32,
    pub flags: u8,
    /// Instructions retired.
    pub steps: u64,
    /// The lowest SP.
    pub stack_limit: u32,
    pub calls: CallStack,
}

impl Cpu {
    /// Like `clone_from`, but keeps the room for call records, which the fast path depends on.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        let mut calls = std::mem::take(&mut self.calls);
        calls.copy_from(&other.calls);
        *self = Self { calls, ..*other };
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Fault {
    #[error("stack underflow")]
    StackUnderflow,
    #[error("stack overflow")]
    StackOverflow,
    #[error("memory access beyond 0xffff")]
    Memory,
    #[error("division by zero")]
    DivisionByZero,
    #[error("illegal opcode")]
    IllegalOpcode,
    #[error("execution left the code")]
    PcOutOfRange,
}

impl Fault {
    /// Its name in JSON and in the protocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::StackUnderflow => "stack_underflow",
            Self::StackOverflow => "stack_overflow",
            Self::Memory => "mem_fault",
            Self::DivisionByZero => "div_zero",
            Self::IllegalOpcode => "illegal_opcode",
            Self::PcOutOfRange => "pc_out_of_range",
        }
    }

    /// What it leaves in R0, if it touches R0.
    pub fn code(self) -> Option<u32> {
        match self {
            Self::StackUnderflow => Some(0xFFFF_FF02),
            Self::StackOverflow => Some(0xFFFF_FF03),
            Self::Memory => Some(0xFFFF_FF04),
            Self::DivisionByZero => Some(0xFFFF_FF05),
            Self::IllegalOpcode | Self::PcOutOfRange => None,
        }
    }
}
