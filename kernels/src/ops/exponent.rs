//! Floats with a separate 64-bit exponent, whose products neither overflow nor underflow.
//!
//! The value is `significand * 2^exponent`. A normalised significand has a magnitude in `[2, 4)`,
//! or for a complex number its larger part has; zeros, infinities and NaN stay as they are. That
//! range makes the factor that normalises any float a normal float itself.

use super::Elem;
use crate::DType;
use crate::ir::{Binary, Ty, Val};
use std::f64::consts::SQRT_2;

/// A significand and its exponent, an `i64`.
pub type Extended<'b> = [Elem<'b>; 2];

/// The most normalised significands whose product is in range in any type.
pub const MAX_FACTORS: usize = 32;

/// The most work-items that [`group_product`] takes: `sqrt(2)` to this power fits in an `f64`.
pub const MAX_GROUP_FACTORS: usize = 1024;

/// The number of fraction bits, and the exponent's bias.
pub fn format(ty: Ty) -> (usize, i32) {
    if ty == Ty::F32 { (23, 127) } else { (52, 1023) }
}

/// The power of two with this biased exponent.
pub fn power_of_two(ty: Ty, biased: Val<'_>) -> Val<'_> {
    (biased.convert(ty.unsigned()) << format(ty).0).bitcast(ty)
}

/// The number 1, normalised, with a significand of the type of `like`.
pub fn one(like: Elem<'_>) -> Extended<'_> {
    let b = like.re.builder();
    [Elem::literal(b, like.dtype, 2), Elem::literal(b, DType::I64, -1)]
}

/// Splits a float into a normalised significand and an exponent, as C's `frexp` does for
/// `[0.5, 1)`.
pub fn frexp(x: Elem<'_>) -> Extended<'_> {
    // A subnormal number takes two steps.
    normalize(normalize([x, Elem::literal(x.re.builder(), DType::I64, 0)]))
}

/// Scales a normal significand into `[2, 4)`, and adjusts the exponent.
pub fn normalize([x, exponent]: Extended<'_>) -> Extended<'_> {
    let (ty, (fraction, bias)) = (x.re.ty(), format(x.re.ty()));
    let size = x.im.map_or(x.re.abs(), |im| x.re.abs().max(im.abs()));
    let biased = (size.bitcast(ty.unsigned()) >> fraction).max(1).min(2 * bias);
    let factor = power_of_two(ty, biased ^ (2 * bias + 1));
    [x.map(|part| part * factor), exponent.map(|e| e + biased.convert(Ty::I64) - (bias + 1))]
}

/// C's `ldexp`, for a normalised number. It rounds once.
pub fn ldexp([x, exponent]: Extended<'_>) -> Elem<'_> {
    let (ty, bias) = (x.re.ty(), format(x.re.ty()).1);
    let whole = exponent.re.max(2 - 2 * bias).min(2 * bias);
    let [first, second] = [whole >> 1, whole - (whole >> 1)].map(|e| power_of_two(ty, e + bias));
    x.map(|part| part * first * second)
}

/// Whether one real number has the smaller magnitude. Both are normalised, finite and not zero.
pub fn is_smaller<'b>([x, e]: Extended<'b>, [y, f]: Extended<'b>) -> Val<'b> {
    e.re.lt(f.re) | e.re.eq(f.re) & x.re.abs().lt(y.re.abs())
}

/// The product of a real number over the active work-items of a lockstep work-group.
pub fn group_product([x, exponent]: Extended<'_>) -> Extended<'_> {
    // Significands around 1 keep any product of some of them in range.
    let is_high = x.re.abs().gt(2.0 * SQRT_2);
    let centred = (x.re * is_high.select(x.re.like(0.25), 0.5)).convert(Ty::F64);
    let exponent = exponent.map(|e| (e + is_high.select(e.like(2), 1)).group_reduce(Binary::Add));
    let product = Elem::new(DType::F64, centred.group_reduce(Binary::Mul));
    let [product, exponent] = normalize([product, exponent]);
    [Elem::new(x.dtype, product.re.convert(x.re.ty())), exponent]
}
