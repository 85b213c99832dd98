//! Sums of `f32` or `f64` that do not depend on the order of their terms, after Demmel and Nguyen's
//! reproducible summation.
//!
//! A first pass finds the greatest [`EXPONENT`] among a sum's terms. A second rounds each to a
//! multiple of 2^-62 of that power of two, and adds those integers exactly. That keeps ten bits
//! more of each term than an `f64` addition to the greatest would. [`WORDS`] words hold 2^31 terms.
//!
//! If a term is not finite, the sum counts instead: `+inf` in its first word, `-inf` in its second,
//! and NaN in both.

use super::bits::{bits, has_sign, sign_bit};
use super::custom::Internal;
use super::exponent::{format, power_of_two};
use super::{Custom, Elem};
use crate::DType;
use crate::ir::{Ty, Val};

/// The `u32` words of a sum.
pub const WORDS: usize = 3;

/// The position of a term's leading bit, if it has the greatest exponent.
const POINT: usize = 62;

/// A term's biased exponent as a `u32`, which is at least 1. For -0, which changes no sum, it is 0.
pub static EXPONENT: Custom = Custom(&EXPONENT_CODE);
static EXPONENT_CODE: Internal = Internal { name: "exponent", cost: 4, apply: exponent };

/// A term as an `i64`, given the greatest exponent.
pub static ENCODE: Custom = Custom(&ENCODE_CODE);
static ENCODE_CODE: Internal = Internal { name: "to_fixed_point", cost: 24, apply: encode };

/// A sum as a float, given its words, the greatest exponent, and a power of two to scale it by.
pub static DECODE: Custom = Custom(&DECODE_CODE);
static DECODE_CODE: Internal = Internal { name: "from_fixed_point", cost: 32, apply: decode };

fn biased(x: Elem<'_>) -> Val<'_> {
    let (fraction, bias) = format(x.re.ty());
    (bits(x) >> fraction).convert(Ty::U32) & (2 * bias + 1)
}

fn exponent<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let own = bits(operands[0]);
    Elem::new(DType::U32, biased(operands[0]).max(1).unless(own.eq(sign_bit(own)), 0))
}

fn encode<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let (x, greatest) = (operands[0], operands[1].re);
    let ((fraction, bias), own) = (format(x.re.ty()), biased(x));
    let leading = own.ne(0).convert(Ty::U64) << fraction;
    let significand = bits(x).convert(Ty::U64) & ((1i128 << fraction) - 1) | leading;
    // One more bit than is kept rounds it to the nearest.
    let shift = greatest.max(1) - own.max(1);
    let doubled = significand << (POINT + 1 - fraction) >> shift.min(63).convert(Ty::U64);
    let size = ((doubled + 1) >> 1).unless(shift.gt(63), 0).convert(Ty::I64);
    let count = |is_other: Val<'b>| (!x.re.is_finite() & !is_other).convert(Ty::I64);
    let counts = count(x.re.lt(0)) | count(x.re.gt(0)) << 32;
    let term = size.unless(has_sign(x.re), -size);
    Elem::new(DType::I64, term.unless(greatest.eq(2 * bias + 1), counts))
}

fn decode<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let [low, middle, high, greatest, scale] = std::array::from_fn(|at| operands[at].re);
    let (ty, bias) = (scale.ty(), format(scale.ty()).1);
    let top = (high.convert(Ty::U64) << 32 | middle.convert(Ty::U64)).convert(Ty::I64);
    let is_negative = top.lt(0);
    let top = top.unless(is_negative, -top - low.ne(0).convert(Ty::I64));
    let size = top.convert(ty) * 2f64.powi(32) + low.unless(is_negative, -low).convert(ty);
    let size = size * 0.5f64.powi(POINT as i32) * scale * power_of_two(ty, greatest.min(2 * bias));
    let sum = size.unless(is_negative | greatest.eq(0), -size);
    let infinity = |count: Val<'b>| count.ne(0).select(scale.like(f64::INFINITY), 0);
    let sum = sum.unless(greatest.eq(2 * bias + 1), infinity(low) - infinity(middle));
    Elem::new(operands[4].dtype, sum)
}
