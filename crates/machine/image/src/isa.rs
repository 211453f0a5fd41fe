//! Registers, opcodes and the layout of an instruction word.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One of R0..R15. As an enum it indexes a register file without a bounds check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(u8)]
#[rustfmt::skip]
pub enum Reg { #[default] R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, R13, R14, R15 }

impl Reg {
    pub const ALL: [Self; 16] = {
        use Reg::*;
        [R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, R13, R14, R15]
    };
    /// The frame pointer of the calling convention.
    pub const FRAME: Self = Self::R7;
    /// Receives a copy of SP whenever SP moves.
    pub const SP_COPY: Self = Self::R15;

    /// Reads `R7` or `r7`.
    pub fn from_name(name: &str) -> Option<Self> {
        let digits = name.strip_prefix(['R', 'r']).filter(|digits| !digits.starts_with('+'))?;
        Self::ALL.get(digits.parse::<usize>().ok()?).copied()
    }

    fn from_field(word: u32, shift: u32) -> Self {
        Self::ALL[(word >> shift & 0xF) as usize]
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "R{}", *self as u8)
    }
}

/// Which fields an instruction uses, and so how its operands are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Immediate,
    /// With the value in the next word
    Literal,
    Load,
    Store,
    Unary,
    Binary,
    Compare,
    Source,
    Destination,
    Jump,
    Call,
    Service,
    Break,
    Bare,
}

impl Form {
    /// As they are written.
    pub fn operands(self) -> &'static str {
        match self {
            Self::Immediate => "rd, imm",
            Self::Literal => "rd, value",
            Self::Load => "rd, [rs1+imm]",
            Self::Store => "[rs1+imm], rs2",
            Self::Unary => "rd, rs1",
            Self::Binary => "rd, rs1, rs2",
            Self::Compare => "rs1, rs2",
            Self::Source => "rs1",
            Self::Destination => "rd",
            Self::Jump | Self::Call => "label",
            Self::Service => "number",
            Self::Break => "[code]",
            Self::Bare => "",
        }
    }
}

macro_rules! opcodes {
    ($($byte:literal $name:ident $mnemonic:literal $form:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Opcode { $($name = $byte,)* }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            #[inline]
            pub fn from_byte(byte: u8) -> Option<Self> {
                match byte { $($byte => Some(Self::$name),)* _ => None }
            }

            pub fn mnemonic(self) -> &'static str {
                match self { $(Self::$name => $mnemonic,)* }
            }

            #[inline]
            pub fn form(self) -> Form {
                match self { $(Self::$name => Form::$form,)* }
            }
        }
    };
}

opcodes! {
    0x01 Ldi "LDI" Immediate,
    0x02 Ld "LD" Load,
    0x03 St "ST" Store,
    0x04 Mov "MOV" Unary,
    0x06 Ldb "LDB" Load,
    0x07 Ldh "LDH" Load,
    0x08 Stb "STB" Store,
    0x09 Sth "STH" Store,
    0x10 Add "ADD" Binary,
    0x11 Sub "SUB" Binary,
    0x12 Mul "MUL" Binary,
    0x13 Div "DIV" Binary,
    0x14 And "AND" Binary,
    0x15 Or "OR" Binary,
    0x16 Xor "XOR" Binary,
    0x17 Not "NOT" Unary,
    0x20 Cmp "CMP" Compare,
    0x21 Jmp "JMP" Jump,
    0x22 Jz "JZ" Jump,
    0x23 Jnz "JNZ" Jump,
    0x24 Call "CALL" Call,
    0x25 Ret "RET" Bare,
    0x30 Svc "SVC" Service,
    0x31 Lsl "LSL" Binary,
    0x32 Lsr "LSR" Binary,
    0x33 Asr "ASR" Binary,
    0x34 Adc "ADC" Binary,
    0x35 Sbc "SBC" Binary,
    0x40 Push "PUSH" Source,
    0x41 Pop "POP" Destination,
    0x50 Fadd "FADD" Binary,
    0x51 Fsub "FSUB" Binary,
    0x52 Fmul "FMUL" Binary,
    0x53 Fdiv "FDIV" Binary,
    0x54 I2f "I2F" Unary,
    0x55 F2i "F2I" Unary,
    0x60 Ldi32 "LDI32" Literal,
    0x7F Brk "BRK" Break,
}

impl Opcode {
    pub fn from_mnemonic(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|opcode| opcode.mnemonic().eq_ignore_ascii_case(text))
    }

    /// Bytes that a load or store moves; a word for everything else.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Self::Ldb | Self::Stb => 1,
            Self::Ldh | Self::Sth => 2,
            _ => 4,
        }
    }
}

/// The values that a sign-extended 12-bit field can hold.
pub const SIGNED_FIELD: std::ops::RangeInclusive<i64> = -2048..=2047;
/// The 12-bit field of a word, and the highest address that a jump reaches.
pub const FIELD_MASK: u32 = 0xFFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub rd: Reg,
    pub rs1: Reg,
    pub rs2: Reg,
    /// The 12-bit field, zero-extended.
    pub field: u16,
    /// The second word of an LDI32.
    pub literal: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchError {
    /// The word, or the literal of an LDI32, lies beyond the code.
    OutOfRange,
    Illegal(u32),
}

#[inline]
pub fn word_at(code: &[u8], address: u32) -> Option<u32> {
    code.get(address as usize..)?.first_chunk().copied().map(u32::from_be_bytes)
}

impl Instruction {
    /// An instruction with every field zero.
    pub fn new(opcode: Opcode) -> Self {
        Self { opcode, rd: Reg::R0, rs1: Reg::R0, rs2: Reg::R0, field: 0, literal: 0 }
    }

    #[inline]
    pub fn fetch(code: &[u8], pc: u32) -> Result<Self, FetchError> {
        let word = word_at(code, pc).ok_or(FetchError::OutOfRange)?;
        let opcode = Opcode::from_byte((word >> 24) as u8).ok_or(FetchError::Illegal(word))?;
        let literal = match opcode {
            Opcode::Ldi32 => word_at(code, pc + 4).ok_or(FetchError::OutOfRange)?,
            _ => 0,
        };
        let [rd, rs1, rs2] = [20, 16, 12].map(|shift| Reg::from_field(word, shift));
        Ok(Self { opcode, rd, rs1, rs2, field: (word & FIELD_MASK) as u16, literal })
    }

    /// The one or two words that encode it.
    pub fn words(&self) -> impl Iterator<Item = u32> + use<> {
        let registers = (self.rd as u32) << 20 | (self.rs1 as u32) << 16 | (self.rs2 as u32) << 12;
        let first = (self.opcode as u32) << 24 | registers | u32::from(self.field) & FIELD_MASK;
        [first, self.literal].into_iter().take(self.size() as usize / 4)
    }

    #[inline]
    pub fn size(&self) -> u32 {
        if self.opcode == Opcode::Ldi32 { 8 } else { 4 }
    }

    /// The 12-bit field, sign-extended.
    #[inline]
    pub fn imm(&self) -> i16 {
        (self.field << 4) as i16 >> 4
    }

    /// Where a CALL with the given base goes.
    #[inline]
    pub fn call_target(&self, base: u32) -> u32 {
        base.wrapping_add_signed(4 * i32::from(self.imm())) & 0xFFFF
    }

    /// Where the jump or direct CALL at `pc` goes.
    pub fn target(&self, pc: u32) -> Option<u32> {
        match self.opcode.form() {
            Form::Jump => Some(self.field.into()),
            Form::Call if self.rs1 == Reg::R0 => Some(self.call_target(pc)),
            _ => None,
        }
    }

    /// The register that the rd field names, if the instruction writes it.
    pub fn destination(&self) -> Option<Reg> {
        use Form::*;
        matches!(self.opcode.form(), Immediate | Literal | Load | Unary | Binary | Destination)
            .then_some(self.rd)
    }
}

/// Assembly that gives the same instruction again.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { opcode, rd, rs1, rs2, field, literal } = *self;
        let (name, imm) = (opcode.mnemonic(), self.imm());
        match opcode.form() {
            Form::Immediate => write!(f, "{name} {rd}, {imm}"),
            Form::Literal => write!(f, "{name} {rd}, {literal:#x}"),
            Form::Load => write!(f, "{name} {rd}, [{rs1}{imm:+}]"),
            Form::Store => write!(f, "{name} [{rs1}{imm:+}], {rs2}"),
            Form::Unary => write!(f, "{name} {rd}, {rs1}"),
            Form::Binary => write!(f, "{name} {rd}, {rs1}, {rs2}"),
            Form::Compare => write!(f, "{name} {rs1}, {rs2}"),
            Form::Source => write!(f, "{name} {rs1}"),
            Form::Destination => write!(f, "{name} {rd}"),
            Form::Jump => write!(f, "{name} {field:#06x}"),
            Form::Call if rs1 == Reg::R0 => write!(f, "{name} {imm:+}"),
            Form::Call if imm == 0 => write!(f, "{name} {rs1}"),
            Form::Call => write!(f, "{name} {rs1}{:+}", imm * 4),
            Form::Service => write!(f, "{name} {field:#05x}"),
            Form::Break => write!(f, "{name} {}", field & 0xFF),
            Form::Bare => f.write_str(name),
        }
    }
}

/// The address of each instruction from `start` to the end of the code. A word that is no
/// instruction counts as one.
pub fn boundaries(code: &[u8], start: u32) -> impl Iterator<Item = u32> {
    let after = |&pc: &u32| pc.checked_add(Instruction::fetch(code, pc).map_or(4, |i| i.size()));
    std::iter::successors(Some(start), after).take_while(|&pc| word_at(code, pc).is_some())
}

/// Whether the word at `pc` is an SVC.
#[inline]
pub fn is_service_at(code: &[u8], pc: u32) -> bool {
    word_at(code, pc).is_some_and(|word| (word >> 24) as u8 == Opcode::Svc as u8)
}

/// The registers that an SVC with this field can write: a bit for each, from R0.
pub fn written_by_service(number: u16) -> u16 {
    match number {
        // A command's handler is any code.
        0x802 | 0x803 => u16::MAX,
        0x500..0x900 => 0b11111,
        _ => 0b1,
    }
}

/// The name of the service that an SVC with this field calls.
pub fn service_name(number: u16) -> Option<&'static str> {
    Some(match number {
        0x000 => "steps",
        0x100 => "exit",
        0x101 => "console write",
        0x200 => "CAN send",
        0x400 => "file open",
        0x401 => "file read",
        0x402 => "file write",
        0x403 => "file close",
        0x40A => "file list",
        0x40B => "file delete",
        0x40C => "file rename",
        0x40D => "mkdir",
        0x500 => "mailbox open",
        0x501 => "mailbox bind",
        0x502 => "mailbox send",
        0x503 => "mailbox receive",
        0x504 => "mailbox peek",
        0x505 => "mailbox tap",
        0x506 => "mailbox close",
        0x600 => "sleep",
        0x700 => "value register",
        0x701 => "value lookup",
        0x702 => "value get",
        0x703 => "value set",
        0x704 => "value list",
        0x705 => "value subscribe",
        0x706 => "value persist",
        0x800 => "command register",
        0x801 => "command lookup",
        0x802 => "command call",
        0x803 => "command call async",
        0x804 => "command help",
        0xE00 => "sin",
        0xE01 => "cos",
        0xE02 => "exp",
        _ => return None,
    })
}
