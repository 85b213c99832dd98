//! Double-double arithmetic on the host, after Dekker: about 32 significant digits.

use std::ops::{Add, Div, Mul, Sub};

/// The unevaluated sum of two `f64`s, of which `high` is the nearest to the whole.
#[derive(Clone, Copy)]
pub(super) struct DoubleDouble {
    pub high: f64,
    pub low: f64,
}

const LN_2: DoubleDouble =
    DoubleDouble { high: std::f64::consts::LN_2, low: 2.319_046_813_846_299_6e-17 };

/// The Taylor series of `exp` needs so many terms for 106 bits, up to `ln(2) / 2`.
const EXP_TERMS: u32 = 22;

/// Knuth's TwoSum, which is exact.
fn two_sum(a: f64, b: f64) -> DoubleDouble {
    let high = a + b;
    let from_b = high - a;
    DoubleDouble { high, low: (a - (high - from_b)) + (b - from_b) }
}

impl DoubleDouble {
    /// The natural logarithm, by a step of Newton's method from that in `f64`.
    pub fn ln(x: f64) -> Self {
        let (mantissa, exponent) = libm::frexp(x);
        let guess = libm::log(mantissa);
        let (inverse, shift) = Self::from(-guess).exp();
        let error = inverse.scaled(shift) * mantissa.into() - 1.0.into();
        LN_2 * f64::from(exponent).into() + guess.into() + error
    }

    /// `e` to this power, as a mantissa near 1 and an exponent of 2.
    pub fn exp(self) -> (Self, i32) {
        let exponent = (self.high / LN_2.high).round();
        let (rest, one) = (self - LN_2 * exponent.into(), Self::from(1.0));
        let series = (1..=EXP_TERMS).rev().fold(one, |sum, n| one + sum * rest / f64::from(n));
        (series, exponent as i32)
    }

    /// Times 2 to a power.
    pub fn scaled(self, exponent: i32) -> Self {
        Self { high: libm::ldexp(self.high, exponent), low: libm::ldexp(self.low, exponent) }
    }
}

impl From<f64> for DoubleDouble {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for DoubleDouble {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let (highs, lows) = (two_sum(self.high, other.high), two_sum(self.low, other.low));
        let sum = two_sum(highs.high, highs.low + lows.high);
        two_sum(sum.high, sum.low + lows.low)
    }
}

impl Sub for DoubleDouble {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(Self { high: -other.high, low: -other.low })
    }
}

impl Mul for DoubleDouble {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let cross = self.high * other.low + self.low * other.high;
        two_sum(high, self.high.mul_add(other.high, -high) + cross)
    }
}

impl Div<f64> for DoubleDouble {
    type Output = Self;
    fn div(self, divisor: f64) -> Self {
        let high = self.high / divisor;
        two_sum(high, (high.mul_add(-divisor, self.high) + self.low) / divisor)
    }
}
