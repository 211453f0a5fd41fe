//! The operations that blocks are made of.

use hsx_image::isa::{Opcode, Reg};
use seq_macro::seq;

macro_rules! kinds {
    (common: $($(#[$common_doc:meta])* $common:ident),*; rare: $($(#[$rare_doc:meta])* $rare:ident),*;) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($(#[$common_doc])* $common,)* $($(#[$rare_doc])* $rare,)* }

        const COMMON: &[Kind] = &[$(Kind::$common),*];
        const ALL: &[Kind] = &[$(Kind::$common,)* $(Kind::$rare),*];
    };
}

// An ALU operation is `d = a op b`. A plain one leaves the flags alone, as they are overwritten
// before anything can see them; one named `…Flags` computes them.
kinds! {
    common:
        /// `d = value`
        Set,
        Move,
        /// `d = [a + offset]`
        Load32,
        Load8,
        /// `[a + offset] = b`
        Store32,
        Store8,
        Push,
        Pop,
        Add,
        Sub,
        Mul,
        Xor,
        Lsl,
        Lsr,
        AddFlags,
        SubFlags,
        LsrFlags,
        /// CMP, then JZ.
        IfEqual,
        /// CMP, then JNZ.
        IfNotEqual,
        /// CMP, `ADC d, z, z`, then JNZ: with a zero in z, the machine's only test of order.
        IfNotBelow,
        IfZero,
        IfNotZero,
        /// A direct CALL at address `value`. The block goes on with the callee.
        Call,
        Return;
    rare:
        Load16,
        Store16,
        And,
        Or,
        Asr,
        MulFlags,
        DivFlags,
        AndFlags,
        OrFlags,
        XorFlags,
        NotFlags,
        LslFlags,
        AsrFlags,
        AdcFlags,
        SbcFlags,
        Compare,
        Float,
        Goto,
        /// Like `IfNotBelow`, with JZ.
        IfBelow,
        CallRegister,
        /// The next instruction is at a marked address.
        Mark,
        /// The next instruction is not quiet.
        Decline,
        /// Stands in for the destination of the branch at index `value` until that is first taken.
        Unlinked;
}

// The macro needs `Routine::COUNT` as a literal; the array's type checks it.
seq!(N in 0..623 {
    /// What the loop dispatches on: one operation, or any two common ones in a row.
    ///
    /// Dispatch costs as much as a typical operation, so pairs save about a quarter of the time.
    /// As an enum, a routine needs no range check before its jump.
    #[derive(Clone, Copy, Debug)]
    pub enum Routine { #(R~N,)* }

    const ROUTINES: [Routine; Routine::COUNT] = [#(Routine::R~N,)*];
});

impl Routine {
    pub const COUNT: usize = ALL.len() + COMMON.len() * COMMON.len();

    pub fn single(kind: Kind) -> Self {
        ROUTINES[kind as usize]
    }

    pub fn pair(first: Kind, second: Kind) -> Option<Self> {
        let (first, second) = (first as usize, second as usize);
        (first.max(second) < COMMON.len())
            .then(|| ROUTINES[ALL.len() + first * COMMON.len() + second])
    }

    /// How many operations it runs.
    pub const fn length(routine: usize) -> usize {
        if routine < ALL.len() { 1 } else { 2 }
    }

    /// The number, for [`Kind::numbered`], of a routine's first or second operation.
    pub const fn part(routine: usize, is_second: bool) -> usize {
        match routine.checked_sub(ALL.len()) {
            None => routine,
            Some(pair) if is_second => pair % COMMON.len(),
            Some(pair) => pair / COMMON.len(),
        }
    }
}

impl Kind {
    /// A const parameter cannot be an enum, so kinds travel there as numbers.
    pub const fn numbered(number: usize) -> Self {
        ALL[number]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub routine: Routine,
    pub kind: Kind,
    pub opcode: Opcode,
    pub d: Reg,
    pub a: Reg,
    pub b: Reg,
    pub z: Reg,
    /// For a branch: the index of the operation that it leads to.
    pub value: u32,
    /// For a branch: the length of the block that it enters, less the part of its own that it skips.
    pub offset: i32,
}

impl Op {
    pub fn new(kind: Kind) -> Self {
        let [d, a, b, z] = [Reg::R0; 4];
        Self {
            routine: Routine::single(kind),
            kind,
            opcode: Opcode::Mov,
            d,
            a,
            b,
            z,
            value: 0,
            offset: 0,
        }
    }
}
