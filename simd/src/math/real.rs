//! What the algorithms need from `f32` and `f64`.
//!
//! Everything here lowers to instructions that baseline SSE2 has in vector form. That rules
//! out `round` and casts to integers, and `min` and `max` with their NaN handling.

use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};

use num_traits::{Float, FloatConst, WrappingAdd, WrappingSub};

use usm_kernels::coefficients::Tables;

pub(super) trait Real: Float + FloatConst + Tables {
    type Bits: Copy
        + Eq
        + From<u32>
        + WrappingAdd
        + WrappingSub
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Shl<u32, Output = Self::Bits>
        + Shr<u32, Output = Self::Bits>;

    const WIDTH: u32;
    const FRACTION_BITS: u32;
    const BIAS: u32;

    fn of(value: f64) -> Self;
    fn widen(self) -> f64;
    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;

    /// The sign and exponent fields of `bits`, read as one two's complement integer.
    fn signed_exponent(bits: Self::Bits) -> Self;

    /// The first value in `f32` and the second in `f64`.
    #[inline(always)]
    fn pick(single: f64, double: f64) -> Self {
        Self::of(if Self::WIDTH == 32 { single } else { double })
    }

    /// `2^FRACTION_BITS`, from which on every value is an integer.
    #[inline(always)]
    fn integers_from() -> Self {
        Self::of((1u64 << Self::FRACTION_BITS) as f64)
    }

    /// The magic number that rounds a small value to an integer when added to it. The low bits of
    /// the sum are that integer plus `offset`.
    #[inline(always)]
    fn rounder(offset: u32) -> Self {
        Self::integers_from() * Self::of(1.5) + Self::of(f64::from(offset))
    }

    /// `self * a + b`, fused if `FMA`.
    #[inline(always)]
    fn mla<const FMA: bool>(self, a: Self, b: Self) -> Self {
        if FMA { self.mul_add(a, b) } else { self * a + b }
    }

    /// The polynomial with these coefficients, lowest degree first, at `self`.
    #[inline(always)]
    fn polynomial<const FMA: bool>(self, coefficients: &[Self]) -> Self {
        let count = coefficients.len();
        if count < 8 {
            return horner::<Self, FMA>(self, coefficients);
        }
        // One level of Estrin's scheme halves the dependency chain of Horner's. The constant term
        // is still added last, so that only one rounding happens at the magnitude of the result.
        let square = self * self;
        let mut index = count - 1 - count % 2;
        let mut sum = coefficients[count - 1];
        if count % 2 == 1 {
            sum = sum.mla::<FMA>(self, coefficients[index]);
        }
        while index > 1 {
            index -= 2;
            let pair = coefficients[index + 1].mla::<FMA>(self, coefficients[index]);
            sum = sum.mla::<FMA>(square, pair);
        }
        sum.mla::<FMA>(self, coefficients[0])
    }

    /// The smaller of the two; a NaN in `self` is kept.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        select(limit < self, limit, self)
    }

    /// The larger of the two; a NaN in `self` is kept.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        select(limit > self, limit, self)
    }

    #[inline(always)]
    fn sign_bit(self) -> Self::Bits {
        self.bits() & Self::neg_zero().bits()
    }

    /// Negates `self` if `sign` is the sign bit, and leaves it alone if `sign` is 0.
    #[inline(always)]
    fn flip(self, sign: Self::Bits) -> Self {
        Self::with_bits(self.bits() ^ sign)
    }

    /// `self` with the lower half of its significand cleared, so that its square is exact.
    #[inline(always)]
    fn upper_half(self) -> Self {
        let dropped = Self::FRACTION_BITS / 2 + 1;
        Self::with_bits(self.bits() >> dropped << dropped)
    }

    /// `(m, k)` with `self = m 2^k` and `sqrt(1/2) <= m < sqrt(2)`, for positive finite `self`.
    #[inline(always)]
    fn decompose(self) -> (Self, Self) {
        let lift = Self::Bits::from(Self::FRACTION_BITS) << Self::FRACTION_BITS;
        // The exponent field of a subnormal goes below zero, borrowing from the sign.
        let lifted = (self * Self::integers_from()).bits().wrapping_sub(&lift);
        let subnormal = self < Self::min_positive_value();
        Self::decompose_normal(select(subnormal, lifted, self.bits()))
    }

    /// [`Real::decompose`] for the bits of a value that is not subnormal.
    #[inline(always)]
    fn decompose_normal(bits: Self::Bits) -> (Self, Self) {
        let start = Self::FRAC_1_SQRT_2().bits();
        let offset = bits.wrapping_sub(&start);
        let fraction = Self::min_positive_value().bits().wrapping_sub(&1.into());
        let m = Self::with_bits((offset & fraction).wrapping_add(&start));
        (m, Self::signed_exponent(offset))
    }
}

/// Both values are computed beforehand, so this becomes a blend rather than a branch.
#[inline(always)]
pub(super) fn select<T>(condition: bool, yes: T, no: T) -> T {
    if condition { yes } else { no }
}

#[inline(always)]
fn horner<T: Real, const FMA: bool>(x: T, coefficients: &[T]) -> T {
    let last = coefficients.len() - 1;
    let mut sum = coefficients[last];
    for &coefficient in coefficients[..last].iter().rev() {
        sum = sum.mla::<FMA>(x, coefficient);
    }
    sum
}

impl Real for f32 {
    type Bits = u32;

    const WIDTH: u32 = 32;
    const FRACTION_BITS: u32 = 23;
    const BIAS: u32 = 127;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        f64::from(self)
    }

    #[inline(always)]
    fn bits(self) -> u32 {
        self.to_bits()
    }

    #[inline(always)]
    fn with_bits(bits: u32) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    fn signed_exponent(bits: u32) -> Self {
        (bits as i32 >> Self::FRACTION_BITS) as f32
    }
}

impl Real for f64 {
    type Bits = u64;

    const WIDTH: u32 = 64;
    const FRACTION_BITS: u32 = 52;
    const BIAS: u32 = 1023;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    fn signed_exponent(bits: u64) -> Self {
        // x86 has no signed shift or conversion of 64-bit lanes before AVX-512. Flipping the
        // top bit of the 12 adds 2048 to their value.
        let rounder = Self::rounder(2048);
        Self::from_bits((bits >> Self::FRACTION_BITS) ^ rounder.to_bits()) - rounder
    }
}
