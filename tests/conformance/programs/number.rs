//! What the reference knows of one element, and the elementwise operations on that.
//!
//! Most results have one right value. The rest, such as a sum that rounds, have a range. Rounding
//! keeps order, so an operation that is monotone takes the ends of a range to the ends of the next.

use super::dtype::{DType, Family};
use super::program::{Binary, Unary};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An integer or a `bool`.
    Int(i128),
    /// A float from the first to the second, where -0 comes before 0.
    Real(f64, f64),
    /// The sign of a zero in either part is not known.
    Complex(f64, f64),
    Unknown,
}
use Number::*;

impl From<f64> for Number {
    fn from(x: f64) -> Self {
        Real(x, x)
    }
}

impl From<bool> for Number {
    fn from(x: bool) -> Self {
        Int(x.into())
    }
}

fn is_alike(x: f64, y: f64) -> bool {
    x == y || x.is_nan() && y.is_nan()
}

impl Number {
    /// A range, with both zeros if it ends at one.
    pub fn between(low: f64, high: f64) -> Self {
        Real(if low == 0.0 { -0.0 } else { low }, if high == 0.0 { 0.0 } else { high })
    }

    pub fn int(self) -> Option<i128> {
        if let Int(n) = self { Some(n) } else { None }
    }

    /// Its value as a float, if no more than the sign of a zero is in doubt.
    pub fn real(self) -> Option<f64> {
        match self {
            Real(low, high) if is_alike(low, high) => Some(high),
            _ => None,
        }
    }

    pub fn is_nan(self) -> bool {
        self.real().is_some_and(f64::is_nan)
    }

    /// Whether [`Self::order`] can place it.
    pub fn has_place(self) -> bool {
        self.int().is_some() || self.real().is_some()
    }

    /// The two zeros are equal, and NaN is equal to all.
    pub fn order(self, other: Self) -> Ordering {
        let reals = self.real().partial_cmp(&other.real()).unwrap_or(Ordering::Equal);
        reals.then(self.int().cmp(&other.int()))
    }

    /// Whether a device may give `actual`.
    pub fn allows(self, actual: Self) -> bool {
        match (self, actual) {
            (Int(n), Int(m)) => n == m,
            (Real(low, _), Real(x, _)) if low.is_nan() || x.is_nan() => is_alike(low, x),
            (Real(low, high), Real(x, _)) => {
                low.total_cmp(&x).is_le() && x.total_cmp(&high).is_le()
            }
            (Complex(a, b), Complex(c, d)) => is_alike(a, c) && is_alike(b, d),
            _ => matches!(self, Unknown),
        }
    }

    fn hull(self, other: Self) -> Self {
        match (self, other) {
            (Real(a, b), Real(c, d)) if a.is_nan() == c.is_nan() => {
                Self::between(a.min(c), b.max(d))
            }
            (Int(_) | Complex(..), _) if self.allows(other) => self,
            _ => Unknown,
        }
    }

    /// `f` of two ranges. It need not be monotone if they hold nothing between their ends.
    fn corners(ends: [f64; 4], is_monotone: bool, f: impl Fn(f64, f64) -> Self) -> Self {
        let [a, b, c, d] = ends;
        if (a.to_bits(), c.to_bits()) == (b.to_bits(), d.to_bits()) {
            f(a, c)
        } else if (a < b || c < d) && !(is_monotone && ends.iter().all(|x| x.is_finite())) {
            Unknown
        } else {
            f(a, c).hull(f(a, d)).hull(f(b, c)).hull(f(b, d))
        }
    }

    pub fn cast(self, to: DType) -> Self {
        let inexact =
            |x: f64| if to.is_complex() { Complex(to.round(x), 0.0) } else { to.round(x).into() };
        let of_real = |x: f64, _| match to {
            DType::Bool => (x != 0.0).into(),
            _ if to.is(Family::Integer) => Int((x as i128).clamp(to.range().0, to.range().1)),
            _ => inexact(x),
        };
        match self {
            Int(n) if to == DType::Bool => (n != 0).into(),
            Int(n) if to.is(Family::Integer) => Int(to.wrap(n)),
            // Round to odd on the way through `f64`, to avoid double rounding.
            Int(n) if n.abs() >> 53 != 0 && to.accumulator() == DType::F32 => {
                inexact((n & !0xfff | i128::from(n & 0xfff != 0) << 11) as f64)
            }
            Int(n) => inexact(n as f64),
            Real(low, high) => Self::corners([low, high, 0.0, 0.0], to != DType::Bool, of_real),
            Complex(re, im) if to == DType::Bool => (re != 0.0 || im != 0.0).into(),
            Complex(re, im) if to.is_complex() => Complex(to.round(re), to.round(im)),
            Complex(re, _) => Self::between(re, re).cast(to),
            Unknown => Unknown,
        }
    }

    pub fn unary(self, op: Unary, dtype: DType) -> Self {
        let of_real = |x: f64, _| match op {
            Unary::Neg => (-x).into(),
            Unary::Abs => x.abs().into(),
            Unary::Floor => x.floor().into(),
            Unary::Sqrt => dtype.round(x.sqrt()).into(),
            // OpenCL allows an error of three ULPs, and the reference has an error of its own.
            _ => {
                let [epsilon, least, _] = dtype.accumulator().limits();
                let end = |side: f64| x.exp() * (1.0 + 4.0 * side * epsilon) + side * least;
                Self::between(dtype.round(end(-1.0)), dtype.round(end(1.0)))
            }
        };
        match (self, op) {
            (Int(n), Unary::Neg) => Int(dtype.wrap(-n)),
            (Int(n), Unary::Abs) => Int(dtype.wrap(n.abs())),
            (Int(n), Unary::Not) => Int(dtype.wrap(!n)),
            (Real(low, high), _) => Self::corners([low, high, 0.0, 0.0], op != Unary::Abs, of_real),
            (Complex(re, im), _) => Complex(-re, -im),
            _ => self,
        }
    }

    pub fn binary(self, op: Binary, other: Self, dtype: DType) -> Self {
        match (self, other) {
            (Int(x), Int(y)) => Int(dtype.wrap(of_integers(op, x, y, dtype.bits()))),
            (Real(a, b), Real(c, d)) => {
                let is_monotone = match op {
                    Binary::Div => c > 0.0 || d < 0.0,
                    _ => !matches!(op, Binary::Rem | Binary::Equal),
                };
                Self::corners([a, b, c, d], is_monotone, |x, y| of_reals(op, x, y, dtype))
            }
            (Complex(a, b), Complex(c, d)) => match op {
                Binary::Add => Complex(a + c, b + d).cast(dtype),
                Binary::Sub => Complex(a - c, b - d).cast(dtype),
                Binary::Equal => (a == c && b == d).into(),
                // A quotient is exact if the divisor is 1, -1, i or -i.
                Binary::Div if c.abs() + d.abs() == 1.0 && c * d == 0.0 && (a + b).is_finite() => {
                    Complex(a * c + b * d, b * c - a * d)
                }
                Binary::Div => Unknown,
                // Nothing says how a product rounds, so it is known only where nothing does.
                _ if [a, b, c, d].iter().all(|x| x.fract() == 0.0 && x.abs() < 2048.0) => {
                    Complex(a * c - b * d, a * d + b * c)
                }
                _ => Unknown,
            },
            _ => Unknown,
        }
    }
}

fn of_integers(op: Binary, x: i128, y: i128, bits: u32) -> i128 {
    let shift = if (0..bits.into()).contains(&y) { y } else { 64 };
    match op {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div => x.checked_div(y).unwrap_or(0),
        Binary::Rem => x.checked_rem(y).unwrap_or(0),
        Binary::Minimum => x.min(y),
        Binary::Maximum => x.max(y),
        Binary::And => x & y,
        Binary::Xor => x ^ y,
        Binary::Shl => x << shift,
        Binary::Shr => x >> shift,
        Binary::Less => (x < y).into(),
        Binary::Equal => (x == y).into(),
    }
}

/// `f64` has over twice the digits of each narrower type, so rounding through it changes nothing.
fn of_reals(op: Binary, x: f64, y: f64, dtype: DType) -> Number {
    Number::from(dtype.round(match op {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x * y,
        Binary::Div => x / y,
        Binary::Rem => x % y,
        Binary::Less => return (x < y).into(),
        Binary::Equal => return (x == y).into(),
        _ if x.is_nan() || y.is_nan() => f64::NAN,
        _ if x == y && x.to_bits() != y.to_bits() => return Number::between(x, y),
        Binary::Minimum => x.min(y),
        _ => x.max(y),
    }))
}
