//! Logarithms and inverse hyperbolic functions, on `ln(m 2^k) = k ln(2) + ln(m)`.

use super::float::table;
use crate::ir::Val;
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

/// `(s, c)` with `ln(1 + f) = f + s c`, for `1 + f` between `sqrt(1/2)` and `sqrt(2)`.
fn series(f: Val<'_>) -> (Val<'_>, Val<'_>) {
    let s = f.over(f + 2);
    (s, (s * s).polynomial(&table!(f, LN)).mul_add(s * s, -f))
}

/// `value` where `x` is positive and finite, and the logarithm of `x` elsewhere.
pub(super) fn with_special_cases<'b>(x: Val<'b>, value: Val<'b>) -> Val<'b> {
    x.lt(f64::INFINITY)
        .select(value, x)
        .unless(x.eq(0), f64::NEG_INFINITY)
        .unless(x.lt(0), f64::NAN)
}

/// A logarithm, from `k`, `f`, `s` and `c`.
fn logarithm<'b>(x: Val<'b>, finish: impl FnOnce([Val<'b>; 4]) -> Val<'b>) -> Val<'b> {
    let (m, k) = x.decomposed();
    let (s, c) = series(m - 1);
    with_special_cases(x, finish([k, m - 1, s, c]))
}

pub fn ln(x: Val<'_>) -> Val<'_> {
    logarithm(x, |[k, f, s, c]| k.mul_add(LN_2, s.mul_add(c, f)))
}

pub fn log2(x: Val<'_>) -> Val<'_> {
    logarithm(x, |[k, f, s, c]| k + f.mul_add(LOG2_E, s * LOG2_E * c))
}

/// With everything small summed first, powers of ten round to their exponents.
pub fn log10(x: Val<'_>) -> Val<'_> {
    let pieces = table!(x, LOG10_2_PIECES);
    logarithm(x, |[k, f, s, c]| {
        k.mul_add(pieces[0], f.mul_add(LOG10_E, (s * LOG10_E).mul_add(c, k * pieces[1])))
    })
}

pub fn ln_1p(x: Val<'_>) -> Val<'_> {
    let ((m, k), pieces) = ((x + 1).decomposed(), table!(x, LN_2_PIECES));
    // `m - 1` taken from `x` itself has the bits that the sum lost. For a huge `x` they do not matter.
    let inverse = (x.like(1).bits() - ((x + 1).bits() - m.bits())).bitcast(x.ty());
    let f =
        x.lt(2f64.powi(x.fraction_bits() as i32)).select(x.mul_add(inverse, inverse - 1), m - 1);
    let (s, c) = series(f);
    let value = with_special_cases(x + 1, k.mul_add(pieces[0], f + s.mul_add(c, k * pieces[1])));
    value.unless(x.abs().lt(1e-20), x)
}

/// `ln(1 + near)`, or `ln(2 a)` where the square of `a` would come near overflow.
fn area<'b>(a: Val<'b>, near: Val<'b>) -> Val<'b> {
    let is_far = a.gt(1e15);
    ln_1p(near.unless(is_far, a - 1)) + a.like(0).unless(is_far, LN_2)
}

pub fn asinh(x: Val<'_>) -> Val<'_> {
    area(x.abs(), x.abs() + x * x / ((x * x + 1).sqrt() + 1)).flipped(x.sign_bit())
}

pub fn acosh(x: Val<'_>) -> Val<'_> {
    let t = x - 1;
    x.ge(1).select(area(x, t + t.mul_add(t, t + t).sqrt()), f64::NAN)
}

pub fn atanh(x: Val<'_>) -> Val<'_> {
    let a = x.abs();
    (ln_1p((a + a) / (-a + 1)) * 0.5).unless(a.gt(1), f64::NAN).flipped(x.sign_bit())
}
