//! The operations that blocks are made of.

use hsx_image::isa::{Opcode, Reg};

/// `d = a op b`
#[derive(Clone, Copy, Debug)]
pub struct Alu {
    pub d: Reg,
    pub a: Reg,
    pub b: Reg,
}

/// `register` to or from `[base + offset]`
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub register: Reg,
    pub base: Reg,
    pub offset: i16,
}

/// Where a taken branch leads.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(2))]
pub struct Link {
    pub op: u32,
    /// The length of the block entered, less the part of this one that is skipped.
    pub fuel: i16,
}

/// A plain ALU operation leaves the flags alone: they are overwritten before anything can see
/// them. One named `…Flags` computes them.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Set {
        d: Reg,
        value: u32,
    },
    Move {
        d: Reg,
        a: Reg,
    },
    Load32(Transfer),
    Load16(Transfer),
    Load8(Transfer),
    Store32(Transfer),
    Store16(Transfer),
    Store8(Transfer),
    Push(Reg),
    Pop(Reg),

    Add(Alu),
    Sub(Alu),
    Mul(Alu),
    And(Alu),
    Or(Alu),
    Xor(Alu),
    Lsl(Alu),
    Lsr(Alu),
    Asr(Alu),
    AddFlags(Alu),
    SubFlags(Alu),
    MulFlags(Alu),
    DivFlags(Alu),
    AndFlags(Alu),
    OrFlags(Alu),
    XorFlags(Alu),
    NotFlags(Alu),
    LslFlags(Alu),
    LsrFlags(Alu),
    AsrFlags(Alu),
    AdcFlags(Alu),
    SbcFlags(Alu),
    Compare {
        a: Reg,
        b: Reg,
    },
    Float(Opcode, Alu),

    Goto(Link),
    IfZero(Link),
    IfNotZero(Link),
    /// CMP, then JZ.
    IfEqual {
        a: Reg,
        b: Reg,
        to: Link,
    },
    /// CMP, then JNZ.
    IfNotEqual {
        a: Reg,
        b: Reg,
        to: Link,
    },
    /// SUB, then JNZ: the end of a counted loop.
    SubIfNotZero(Alu, Link),
    /// CMP, `ADC d, z, z`, then JZ: with a zero in z, the machine's only "less than".
    IfBelow {
        a: Reg,
        b: Reg,
        d: Reg,
        z: Reg,
        to: Link,
    },
    /// The same with JNZ.
    IfNotBelow {
        a: Reg,
        b: Reg,
        d: Reg,
        z: Reg,
        to: Link,
    },

    /// A direct CALL. The block goes on with the callee.
    Call {
        site: u16,
    },
    CallRegister {
        site: u16,
        base: Reg,
        offset: i16,
    },
    Return,

    /// The next instruction is at a marked address.
    Mark,
    /// The next instruction is not quiet.
    Decline,
    /// Stands in for the destination of the operation `branch` until that is first taken.
    Unlinked {
        branch: u32,
    },
}

impl Op {
    pub fn link_mut(&mut self) -> Option<&mut Link> {
        match self {
            Self::Goto(to)
            | Self::IfZero(to)
            | Self::IfNotZero(to)
            | Self::IfEqual { to, .. }
            | Self::IfNotEqual { to, .. }
            | Self::SubIfNotZero(_, to)
            | Self::IfBelow { to, .. }
            | Self::IfNotBelow { to, .. } => Some(to),
            _ => None,
        }
    }
}
