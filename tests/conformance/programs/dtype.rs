//! Element types as run-time values.

use usm_ndarray::half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    C32,
    C64,
}
use DType::*;

/// The types that an operation takes. All but `Any` and `Real` are named after our traits.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Any,
    Numeric,
    Ordered,
    /// Both `Numeric` and `Ordered`.
    Real,
    Float,
    Bits,
    Integer,
}

impl DType {
    pub const ALL: [Self; 15] =
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64, C32, C64];

    pub fn is_complex(self) -> bool {
        matches!(self, C32 | C64)
    }

    pub fn is(self, family: Family) -> bool {
        match family {
            Family::Any => true,
            Family::Numeric => self != Bool,
            Family::Ordered => !self.is_complex(),
            Family::Real => self != Bool && !self.is_complex(),
            Family::Float => matches!(self, F16 | Bf16 | F32 | F64),
            Family::Bits => !self.is(Family::Float) && !self.is_complex(),
            Family::Integer => self != Bool && self.is(Family::Bits),
        }
    }

    /// The width of `bool` or an integer.
    pub fn bits(self) -> u32 {
        match self {
            Bool => 1,
            I8 | U8 => 8,
            I16 | U16 => 16,
            I32 | U32 => 32,
            _ => 64,
        }
    }

    /// The least and the greatest value of `bool` or an integer.
    pub fn range(self) -> (i128, i128) {
        let least = if matches!(self, I8 | I16 | I32 | I64) { -1 << (self.bits() - 1) } else { 0 };
        (least, least + (1 << self.bits()) - 1)
    }

    pub fn wrap(self, n: i128) -> i128 {
        let (least, greatest) = self.range();
        (n.wrapping_sub(least) & (greatest - least)) + least
    }

    /// The real type that sums are kept in.
    pub fn accumulator(self) -> Self {
        match self {
            F16 | Bf16 | C32 => F32,
            C64 => F64,
            _ => self,
        }
    }

    /// The type of a sum or a product.
    pub fn total(self) -> Self {
        match self {
            I8 | I16 | I32 => I64,
            U8 | U16 | U32 => U64,
            _ => self,
        }
    }

    /// The gap above 1, the least normal value and the greatest value of a float or its parts.
    pub fn limits(self) -> [f64; 3] {
        match self {
            F16 => [f16::EPSILON, f16::MIN_POSITIVE, f16::MAX].map(f64::from),
            Bf16 => [bf16::EPSILON, bf16::MIN_POSITIVE, bf16::MAX].map(f64::from),
            F32 | C32 => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
            _ => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
        }
    }

    /// The nearest value of a float or its parts. The `half` crate would round twice.
    pub fn round(self, x: f64) -> f64 {
        match self {
            F16 | Bf16 if x.is_finite() => {
                let [epsilon, least, greatest] = self.limits();
                let step = f64::from_bits(x.to_bits() & 0x7ff << 52).max(least) * epsilon;
                let nearest = (x / step).round_ties_even() * step;
                if nearest.abs() > greatest { nearest * f64::INFINITY } else { nearest }
            }
            F32 | C32 => f64::from(x as f32),
            _ => x,
        }
    }
}
