//! Flags in the form that is cheapest to produce: two host registers, decoded only when asked for.

use crate::cpu::flag;

#[derive(Clone, Copy)]
pub struct Flags {
    /// The last result, which gives Z and N, with C in bit 32. Higher bits mean nothing.
    wide: u64,
    /// For an addition, its operands XORed: with the result, bit 31 then gives the carry into the
    /// sign, and V is that carry differing from C. Other operations choose it to suit their V.
    operands: u32,
}

const CARRY: u64 = 1 << 32;

impl Flags {
    /// `None` for Z and N at once, which no result gives and only a debugger can set.
    #[inline(always)]
    pub fn unpack(bits: u8) -> Option<Self> {
        let is = |flag: u8| bits & flag != 0;
        let mut flags = Self { wide: 0, operands: 0 };
        let result = u32::from(is(flag::NEGATIVE)) << 31 | u32::from(!is(flag::ZERO));
        flags.set(result, is(flag::CARRY), is(flag::OVERFLOW));
        (flags.zero() == is(flag::ZERO)).then_some(flags)
    }

    #[inline(always)]
    pub fn pack(self) -> u8 {
        let carry_into_sign = (self.operands ^ self.wide as u32) >> 31 != 0;
        (u8::from(self.zero()) * flag::ZERO)
            | (u8::from(self.carry()) * flag::CARRY)
            | (u8::from((self.wide as i32) < 0) * flag::NEGATIVE)
            | (u8::from(carry_into_sign != self.carry()) * flag::OVERFLOW)
    }

    #[inline(always)]
    pub fn zero(self) -> bool {
        self.wide as u32 == 0
    }

    #[inline(always)]
    fn carry(self) -> bool {
        self.wide & CARRY != 0
    }

    #[inline(always)]
    fn set(&mut self, result: u32, carry: bool, overflow: bool) -> u32 {
        self.wide = u64::from(result) | u64::from(carry) << 32;
        self.operands = result ^ u32::from(carry != overflow) << 31;
        result
    }

    #[inline(always)]
    fn sum(&mut self, a: u32, b: u32, carry: bool) -> u32 {
        (self.wide, self.operands) = (u64::from(a) + u64::from(b) + u64::from(carry), a ^ b);
        self.wide as u32
    }

    #[inline(always)]
    pub fn logical(&mut self, result: u32) -> u32 {
        self.set(result, false, false)
    }

    #[inline(always)]
    pub fn add(&mut self, a: u32, b: u32) -> u32 {
        self.sum(a, b, false)
    }

    #[inline(always)]
    pub fn sub(&mut self, a: u32, b: u32) -> u32 {
        self.sum(a, !b, true)
    }

    #[inline(always)]
    pub fn adc(&mut self, a: u32, b: u32) -> u32 {
        self.sum(a, b, self.carry())
    }

    /// CMP a, b and then ADC of z to itself.
    #[inline(always)]
    pub fn below(&mut self, a: u32, b: u32, z: u32) -> u32 {
        self.sum(z, z, a >= b)
    }

    #[inline(always)]
    pub fn mul(&mut self, a: u32, b: u32) -> u32 {
        let (product, too_wide) = a.overflowing_mul(b);
        self.set(product, too_wide, too_wide)
    }

    #[inline(always)]
    pub fn lsl(&mut self, a: u32, b: u32) -> u32 {
        self.shift(a, b, |but_one| {
            let almost = a << but_one;
            (almost << 1, almost >> 31 != 0)
        })
    }

    #[inline(always)]
    pub fn lsr(&mut self, a: u32, b: u32) -> u32 {
        self.shift(a, b, |but_one| (a >> but_one >> 1, a >> but_one & 1 != 0))
    }

    #[inline(always)]
    pub fn asr(&mut self, a: u32, b: u32) -> u32 {
        self.shift(a, b, |but_one| ((a as i32 >> but_one >> 1) as u32, a >> but_one & 1 != 0))
    }

    /// `shift` takes the count less one, and gives the result and the last bit shifted out.
    #[inline(always)]
    fn shift(&mut self, a: u32, count: u32, shift: impl FnOnce(u32) -> (u32, bool)) -> u32 {
        let (result, carry) = match (count & 31).checked_sub(1) {
            Some(but_one) => shift(but_one),
            None => {
                std::hint::cold_path();
                (a, self.carry())
            }
        };
        self.set(result, carry, false)
    }
}
