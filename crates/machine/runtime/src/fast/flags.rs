//! Flags in the form that is cheapest to produce: three host registers, packed only on the way out.

use crate::cpu::flag;

#[derive(Clone, Copy)]
pub struct Flags {
    /// The last result, sign-extended. Z is its low word being zero and N is its sign, which lets
    /// it hold both at once, as a debugger can ask for.
    result: i64,
    carry: bool,
    /// V is its top bit.
    overflow: u32,
}

impl Flags {
    #[inline(always)]
    pub fn unpack(bits: u8) -> Self {
        Self {
            result: i64::from(bits & flag::NEGATIVE != 0) << 63 | i64::from(bits & flag::ZERO == 0),
            carry: bits & flag::CARRY != 0,
            overflow: u32::from(bits & flag::OVERFLOW != 0) << 31,
        }
    }

    #[inline(always)]
    pub fn pack(self) -> u8 {
        (u8::from(self.zero()) * flag::ZERO)
            | (u8::from(self.carry) * flag::CARRY)
            | (u8::from(self.result < 0) * flag::NEGATIVE)
            | ((self.overflow >> 31) as u8 * flag::OVERFLOW)
    }

    #[inline(always)]
    pub fn zero(self) -> bool {
        self.result as u32 == 0
    }

    #[inline(always)]
    fn set(&mut self, result: u32, carry: bool, overflow: u32) -> u32 {
        *self = Self { result: (result as i32).into(), carry, overflow };
        result
    }

    #[inline(always)]
    pub fn logical(&mut self, result: u32) -> u32 {
        self.set(result, false, 0)
    }

    #[inline(always)]
    pub fn add(&mut self, a: u32, b: u32) -> u32 {
        let (sum, carry) = a.overflowing_add(b);
        self.set(sum, carry, (a ^ sum) & (b ^ sum))
    }

    #[inline(always)]
    pub fn sub(&mut self, a: u32, b: u32) -> u32 {
        let difference = a.wrapping_sub(b);
        self.set(difference, a >= b, (a ^ b) & (a ^ difference))
    }

    #[inline(always)]
    pub fn adc(&mut self, a: u32, b: u32) -> u32 {
        let wide = u64::from(a) + u64::from(b) + u64::from(self.carry);
        let sum = wide as u32;
        self.set(sum, wide >> 32 != 0, (a ^ sum) & (b ^ sum))
    }

    #[inline(always)]
    pub fn mul(&mut self, a: u32, b: u32) -> u32 {
        let (product, too_wide) = a.overflowing_mul(b);
        self.set(product, too_wide, u32::from(too_wide) << 31)
    }

    #[inline(always)]
    pub fn lsl(&mut self, a: u32, b: u32) -> u32 {
        self.shifted(a.wrapping_shl(b), b, a.wrapping_shr(b.wrapping_neg()))
    }

    #[inline(always)]
    pub fn lsr(&mut self, a: u32, b: u32) -> u32 {
        self.shifted(a.wrapping_shr(b), b, a.wrapping_shr(b.wrapping_sub(1)))
    }

    #[inline(always)]
    pub fn asr(&mut self, a: u32, b: u32) -> u32 {
        self.shifted((a as i32).wrapping_shr(b) as u32, b, a.wrapping_shr(b.wrapping_sub(1)))
    }

    /// Bit 0 of `last_out` is the last bit shifted out.
    #[inline(always)]
    fn shifted(&mut self, result: u32, count: u32, last_out: u32) -> u32 {
        self.set(result, if count & 31 == 0 { self.carry } else { last_out & 1 != 0 }, 0)
    }
}
