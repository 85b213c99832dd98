//! The fields of a float, and the steps that the elementary functions share.

use crate::ir::{Operand, Ty, Val};
use std::f64::consts::FRAC_1_SQRT_2;

/// The table with this name, for the type of a value.
macro_rules! table {
    ($like:expr, $name:ident) => {{
        use $crate::coefficients::Tables;
        match $like.ty() {
            $crate::ir::Ty::F32 => Vec::from_iter(f32::$name.iter().map(|&it| f64::from(it))),
            _ => f64::$name.to_vec(),
        }
    }};
}
pub(super) use table;

impl<'b> Val<'b> {
    /// The first for `f32`, and the second for `f64`.
    pub(super) fn pick<T>(self, single: T, double: T) -> T {
        if self.ty() == Ty::F32 { single } else { double }
    }

    pub(super) fn fraction_bits(self) -> u32 {
        self.pick(23, 52)
    }

    pub(super) fn bias(self) -> u32 {
        self.pick(127, 1023)
    }

    pub(super) fn bits(self) -> Self {
        self.bitcast(self.ty().unsigned())
    }

    pub(super) fn sign_bit(self) -> Self {
        self.bits() & (1i128 << (self.ty().bits() - 1))
    }

    /// Negated if `sign` is the sign bit, and as it is if that is 0.
    pub(super) fn flipped(self, sign: Self) -> Self {
        (self.bits() ^ sign).bitcast(self.ty())
    }

    /// The float of this type whose exponent field is the low bits of an integer.
    pub(super) fn power_of_two(self, biased: Self) -> Self {
        (biased.convert(self.ty().unsigned()) << self.fraction_bits()).bitcast(self.ty())
    }

    /// Times `2^k`, given `k` plus twice the bias. It rounds once.
    pub(super) fn scaled(self, biased: Self) -> Self {
        self * self.power_of_two(biased >> 1) * self.power_of_two(biased - (biased >> 1))
    }

    /// `self * factor` rounded to a whole number, and an integer whose low bits are that plus `offset`.
    pub(super) fn rounded(self, factor: f64, offset: u32) -> (Self, Self) {
        let rounder = 1.5 * 2f64.powi(self.fraction_bits() as i32) + f64::from(offset);
        let sum = self.mul_add(factor, rounder);
        (sum - rounder, sum.bits())
    }

    /// It keeps NaN.
    pub(super) fn limited(self, least: impl Operand<'b>, greatest: impl Operand<'b>) -> Self {
        self.max(least).min(greatest)
    }

    /// The polynomial with these coefficients, lowest degree first.
    pub(super) fn polynomial(self, coefficients: &[f64]) -> Self {
        let terms = coefficients.iter().rev().map(|&it| self.like(it));
        terms.reduce(|sum, term| sum.mul_add(self, term)).expect("there is a coefficient")
    }

    /// `(m, k)` with `self = m 2^k` and `sqrt(1/2) <= m < sqrt(2)`, for a positive, finite number.
    pub(super) fn decomposed(self) -> (Self, Self) {
        let (shift, is_subnormal) =
            (self.fraction_bits(), self.lt(self.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)));
        // The exponent field of a subnormal goes below zero, borrowing from the sign.
        let lifted = (self * 2f64.powi(shift as i32)).bits() - (i128::from(shift) << shift);
        let start = self.like(FRAC_1_SQRT_2).bits();
        let offset = self.bits().unless(is_subnormal, lifted) - start;
        let exponent = (offset.bitcast(self.pick(Ty::I32, Ty::I64)) >> shift).convert(Ty::I32);
        (
            ((offset & ((1i128 << shift) - 1)) + start).bitcast(self.ty()),
            exponent.convert(self.ty()),
        )
    }

    /// The quotient to within an ULP, for a divisor far from overflow and underflow.
    pub(super) fn over(self, divisor: Self) -> Self {
        if self.ty() == Ty::F64 {
            return self / divisor;
        }
        let reciprocal = self.like(1) / divisor;
        let quotient = self * reciprocal;
        (-divisor).mul_add(quotient, self).mul_add(reciprocal, quotient)
    }

    /// This value, or where `is_rare` one that takes more work.
    pub(super) fn or_rarely(self, is_rare: Self, other: impl FnOnce() -> Self) -> Self {
        let value = self.builder().var(self);
        self.builder().when(is_rare, || value.set(other()));
        value.get()
    }
}
