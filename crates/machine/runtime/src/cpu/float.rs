//! The half-precision instructions.

use hsx_image::half;
use hsx_image::isa::Opcode;

/// Replaces the low half of `register`, as every half-precision result does.
pub fn with_half(register: u32, value: f64) -> u32 {
    register & 0xFFFF_0000 | u32::from(half::from_f64(value))
}

/// The new value of rd, which held `old`, for one of FADD..F2I.
#[inline(never)]
pub fn compute(opcode: Opcode, old: u32, a: u32, b: u32) -> u32 {
    let (x, y) = (half::to_f64(a as u16), half::to_f64(b as u16));
    match opcode {
        Opcode::Fadd => with_half(old, x + y),
        Opcode::Fsub => with_half(old, x - y),
        Opcode::Fmul => with_half(old, x * y),
        Opcode::Fdiv => with_half(old, x / y),
        Opcode::I2f => with_half(old, f64::from(a as i32)),
        // Rust's cast saturates and turns NaN into 0, as F2I does.
        _ => x as i32 as u32,
    }
}
