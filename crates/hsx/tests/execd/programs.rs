//! Addresses in the transcripts' programs, and further programs.

use crate::support::Execd;

/// In `spin`, whose loop of three instructions follows three others.
pub const SPIN_LOOP: u32 = 16;
pub const SPIN_STORE: u32 = 20;
/// `ticks` in `spin`, and `total` in `counter`.
pub const FIRST_GLOBAL: u32 = 0x4000;
/// In `counter`.
pub const CALL_OF_BUMP: u32 = 20;
pub const BUMP: u32 = 40;
pub const BUMP_LDI32: u32 = 52;
/// In `motor`.
pub const RPM: u32 = 0x105;
pub const RESET: u32 = 0x107;

/// Waits 20 ms for input, and returns the status.
pub const IMPATIENT: &str = "LDI R1, 1; LDI32 R2, 0x4000; LDI R3, 8; LDI R4, 20; SVC 0x503; RET";

impl Execd {
    /// Writes a program whose lines are joined by `;`, and gives its path.
    pub fn program(&self, name: &str, lines: &str) -> String {
        self.write(
            &format!("{name}.mvasm"),
            format!(".entry main\nmain:\n{}\n", lines.replace(';', "\n")),
        )
    }
}
