//! IEEE 754 binary16, the machine's only floating-point type.
//!
//! The `half` crate rounds an `f64` twice, by way of `f32`; HSX results are rounded once.

/// The one NaN that the machine produces.
pub const NAN: u16 = 0x7E00;

const INFINITY: u16 = 0x7C00;
const SIGN: u16 = 0x8000;
const MIN_EXPONENT: i32 = -14;
const FRACTION_BITS: i32 = 10;

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

pub fn to_f64(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3FF);
    let magnitude = match i32::from(bits >> FRACTION_BITS & 0x1F) {
        0 => fraction * power_of_two(MIN_EXPONENT - FRACTION_BITS),
        0x1F if fraction == 0.0 => f64::INFINITY,
        0x1F => f64::NAN,
        biased => (1024.0 + fraction) * power_of_two(biased - 15 - FRACTION_BITS),
    };
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}

/// Rounds to nearest, ties to even.
pub fn from_f64(value: f64) -> u16 {
    if value.is_nan() {
        return NAN;
    }
    let sign = if value.is_sign_negative() { SIGN } else { 0 };
    let magnitude = value.abs();
    if magnitude >= 65520.0 {
        return sign | INFINITY;
    }
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(MIN_EXPONENT);
    let units = (magnitude * power_of_two(FRACTION_BITS - exponent)).round_ties_even() as u16;
    // The leading one of a normal number carries into the exponent field, as does rounding up.
    sign | ((((exponent - MIN_EXPONENT) as u16) << FRACTION_BITS) + units)
}

/// The shortest decimal that reads back as `bits`: 0.1 rather than 0.0999755859375.
pub fn to_shortest_f64(bits: u16) -> f64 {
    let exact = to_f64(bits);
    (0..=8)
        .map(|places| 10f64.powi(places))
        .map(|scale| (exact * scale).round() / scale)
        .find(|&rounded| from_f64(rounded) == bits)
        .unwrap_or(exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip() {
        for bits in 0..=u16::MAX {
            let expected = if to_f64(bits).is_nan() { NAN } else { bits };
            assert_eq!(from_f64(to_f64(bits)), expected);
            assert_eq!(from_f64(to_shortest_f64(bits)), expected);
        }
    }

    #[test]
    fn every_midpoint_goes_to_the_even_neighbour() {
        for low in 0..INFINITY - 1 {
            let midpoint = (to_f64(low) + to_f64(low + 1)) / 2.0;
            assert_eq!(from_f64(midpoint), low + (low & 1));
            assert_eq!(from_f64(midpoint.next_down()), low);
            assert_eq!(from_f64(midpoint.next_up()), low + 1);
        }
    }

    #[test]
    fn overflow_starts_at_65520() {
        assert_eq!(from_f64(65519.99), 0x7BFF);
        assert_eq!(from_f64(-65520.0), SIGN | INFINITY);
    }

    #[test]
    fn decimals_are_short() {
        assert_eq!(to_shortest_f64(from_f64(0.1)), 0.1);
        assert_eq!(to_shortest_f64(0x7BFF), 65504.0);
    }
}
