//! Shared code for what the machine has no instruction for. It comes first in an image, where jumps reach it.

use crate::{BuildError, Unit};

/// The PUSHes or POPs in one pass of a loop. Entering partway gives any count.
pub const RUNGS: u32 = 8;
/// Of a run without an executive.
pub const FIRST_SP: u32 = 0x8000;
pub const HIGHEST_SP: u32 = 0xFFFC;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stub {
    /// At address 0, so that no function is there, and a call through a null pointer faults.
    Null,
    /// Jumped to, it goes on at R14. Only a RET can go anywhere, and the CALL keeps the depth right.
    Jump,
    /// Called with R7 at SP, it returns with R13 bytes between them.
    Grow,
    /// Jumped to, it takes the frame down and returns.
    Leave,
    /// The entry of a program that would not fit below the first SP of a run without an executive.
    Start { main: u32 },
}

impl Stub {
    fn name(self) -> &'static str {
        match self {
            Self::Null => "__hsx_null",
            Self::Jump => "__hsx_jump",
            Self::Grow => "__hsx_grow",
            Self::Leave => "__hsx_leave",
            Self::Start { .. } => "_start",
        }
    }

    pub fn assemble(self) -> Result<Unit, BuildError> {
        let (name, rungs) = (self.name(), |line: &str| line.repeat(RUNGS as usize));
        let code = match self {
            Self::Null => "RET".into(),
            Self::Jump => "CALL 1\n ST [R15], R14\n RET".into(),
            Self::Grow => {
                rungs("PUSH R12\n")
                    + &format!(
                        "SUB R14, R7, R15\n CMP R14, R13\n JNZ {name}\n LD R14, [R7-4]\n PUSH R14\n RET"
                    )
            }
            Self::Leave => rungs("POP R12\n") + &format!("CMP R15, R7\n JNZ {name}\n POP R7\n RET"),
            // POP is the only way to raise SP, and the data may be too close for a PUSH to tell where that is.
            Self::Start { main } => format!(
                "POP R12\n LDI32 R13, {}\n CMP R15, R13\n JZ .alone\n PUSH R12\n JMP .run
                .alone: LDI32 R13, {HIGHEST_SP}
                .raise: POP R12\n CMP R15, R13\n JNZ .raise
                .run: LDI32 R14, {main}\n CALL R14\n RET",
                FIRST_SP + 4
            ),
        };
        let mut unit =
            Unit::assemble(name.as_ref(), format!(".export {name}\n{name}:\n{code}\n").as_bytes())?;
        if self == Self::Null {
            // No instruction has this opcode.
            unit.object.code = vec![0];
        }
        // Steps pass through code that has no lines.
        unit.debug = Default::default();
        Ok(unit)
    }
}
