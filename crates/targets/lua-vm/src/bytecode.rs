//! Lua's instructions, as far as the debugger reads or writes them.

/// Opcodes. The arithmetic ones and the tests each lie in a row.
pub mod op {
    pub const MOVE: u8 = 0;
    pub const LOADI: u8 = 1;
    pub const LOADF: u8 = 2;
    pub const LOADK: u8 = 3;
    pub const LOADKX: u8 = 4;
    pub const LOADFALSE: u8 = 5;
    pub const LFALSESKIP: u8 = 6;
    pub const LOADTRUE: u8 = 7;
    pub const LOADNIL: u8 = 8;
    pub const GETUPVAL: u8 = 9;
    pub const GETTABUP: u8 = 11;
    pub const GETTABLE: u8 = 12;
    pub const GETI: u8 = 13;
    pub const GETFIELD: u8 = 14;
    pub const NEWTABLE: u8 = 19;
    pub const ADDI: u8 = 21;
    pub const ADDK: u8 = 22;
    pub const BXORK: u8 = 31;
    pub const SHRI: u8 = 32;
    pub const SHLI: u8 = 33;
    pub const ADD: u8 = 34;
    pub const SHR: u8 = 45;
    pub const MMBIN: u8 = 46;
    pub const MMBINK: u8 = 48;
    pub const UNM: u8 = 49;
    pub const BNOT: u8 = 50;
    pub const NOT: u8 = 51;
    pub const LEN: u8 = 52;
    pub const JMP: u8 = 56;
    pub const EQ: u8 = 57;
    pub const LT: u8 = 58;
    pub const LE: u8 = 59;
    pub const EQK: u8 = 60;
    pub const EQI: u8 = 61;
    pub const LTI: u8 = 62;
    pub const LEI: u8 = 63;
    pub const GTI: u8 = 64;
    pub const GEI: u8 = 65;
    pub const TEST: u8 = 66;
    pub const TESTSET: u8 = 67;
    pub const CALL: u8 = 68;
    pub const TAILCALL: u8 = 69;
    pub const RETURN: u8 = 70;
    pub const RETURN1: u8 = 72;
    pub const FORLOOP: u8 = 73;
    pub const FORPREP: u8 = 74;
    pub const TFORPREP: u8 = 75;
    pub const TFORCALL: u8 = 76;
    pub const TFORLOOP: u8 = 77;
    pub const SETLIST: u8 = 78;
    pub const CLOSURE: u8 = 79;
    /// Only the patched Lua has it.
    pub const TRAP: u8 = 83;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Instruction(u32);

const K: u32 = 1 << 15;

impl Instruction {
    /// Of `count` values from the first register on, for a return, or with a function for a call.
    pub fn leaving(opcode: u8, count: u8) -> Self {
        Self(u32::from(opcode) | (u32::from(count) + u32::from(opcode == op::RETURN)) << 16)
    }

    pub fn trap(index: usize) -> Option<Self> {
        (index < 1 << 25).then_some(Self(u32::from(op::TRAP) | (index as u32) << 7))
    }

    pub fn opcode(self) -> u8 {
        self.0 as u8 & 0x7F
    }

    pub fn a(self) -> usize {
        (self.0 >> 7 & 0xFF) as usize
    }

    pub fn b(self) -> usize {
        (self.0 >> 16 & 0xFF) as usize
    }

    pub fn c(self) -> usize {
        (self.0 >> 24) as usize
    }

    pub fn k(self) -> bool {
        self.0 & K != 0
    }

    pub fn with_k(self) -> Self {
        Self(self.0 | K)
    }

    pub fn signed_b(self) -> i64 {
        self.b() as i64 - 127
    }

    pub fn signed_c(self) -> i64 {
        self.c() as i64 - 127
    }

    pub fn bx(self) -> usize {
        (self.0 >> 15) as usize
    }

    pub fn signed_bx(self) -> i64 {
        self.bx() as i64 - 0xFFFF
    }

    pub fn ax(self) -> usize {
        (self.0 >> 7) as usize
    }

    /// Where a jump at `pc` leads.
    pub fn destination(self, pc: usize) -> usize {
        (pc + 1 + self.ax()).wrapping_sub(0xFF_FFFF)
    }
}
