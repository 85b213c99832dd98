//! Exponentials, hyperbolic functions and the error function, on `e^x = 2^k e^r` with a small `r`.

use super::float::table;
use crate::ir::Val;
use std::f64::consts::{LN_2, LOG2_E};

/// Cody and Waite's reduction: `k + offset` in the low bits, and `r`, for `x + tail`.
pub(super) fn reduce<'b>(x: Val<'b>, tail: Option<Val<'b>>, offset: u32) -> (Val<'b>, Val<'b>) {
    let ((k, bits), pieces) =
        (tail.map_or(x, |tail| x + tail).rounded(LOG2_E, offset), table!(x, LN_2_PIECES));
    let r = k.mul_add(-pieces[0], x);
    (bits, tail.map_or_else(|| k.mul_add(-pieces[1], r), |tail| r + k.mul_add(-pieces[1], tail)))
}

/// Limits `x` to a range at whose ends half of `e^x` has underflowed and overflowed.
pub(super) fn saturate(x: Val<'_>) -> Val<'_> {
    x.limited(x.pick(-110.0, -760.0), x.pick(90.0, 711.0))
}

/// `factor e^(x + tail)`.
fn exp_times<'b>(x: Val<'b>, tail: Option<Val<'b>>, factor: Val<'b>) -> Val<'b> {
    let (k, r) = reduce(saturate(x), tail, 2 * x.bias());
    r.polynomial(&table!(x, EXP)).mul_add(r * factor, factor).scaled(k)
}

pub fn exp(x: Val<'_>) -> Val<'_> {
    exp_times(x, None, x.like(1))
}

pub fn exp2(x: Val<'_>) -> Val<'_> {
    let x = x.limited(x.pick(-160.0, -1100.0), x.pick(128.0, 1024.0));
    let (k, bits) = x.rounded(1.0, 2 * x.bias());
    (x - k).polynomial(&table!(x, EXP2)).mul_add(x - k, 1).scaled(bits)
}

pub fn exp_m1(x: Val<'_>) -> Val<'_> {
    // Half of the result is formed first, because 2^k alone may overflow.
    let (k, r) = reduce(x.limited(-40, x.pick(88.9, 710.0)), None, x.bias() - 1);
    let (power, small) = (x.power_of_two(k), r.polynomial(&table!(x, EXP_M1)).mul_add(r * r, r));
    (small.mul_add(power, power - 0.5) * 2).unless(x.abs().lt(1e-20), x)
}

/// `sinh` and `cosh`, by the addition theorems at `k ln(2) + r`.
pub fn hyperbolic(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let (k, r) = reduce(x.abs(), None, x.bias() - 1);
    let (up, down) = (x.power_of_two(k), x.power_of_two(k.like(2 * x.bias() - 2) - k));
    let (sinh_k, cosh_k, z) = (up - down, up + down, r * r);
    let (sinh_r, cosh_r_m1) =
        (z.polynomial(&table!(x, SINH)).mul_add(z * r, r), z.polynomial(&table!(x, COSH)) * z);
    let (is_far, far) = (x.abs().gt(40), exp_times(x.abs(), None, x.like(0.5)));
    let sinh = (sinh_k + cosh_k.mul_add(sinh_r, sinh_k * cosh_r_m1)).unless(is_far, far);
    (
        sinh.flipped(x.sign_bit()),
        (cosh_k + sinh_k.mul_add(sinh_r, cosh_k * cosh_r_m1)).unless(is_far, far),
    )
}

/// The addition theorem at `k ln(2) / 2 + r`.
pub fn tanh(x: Val<'_>) -> Val<'_> {
    let a = x.abs().min(20);
    let (k, bits) = a.rounded(2.0 * LOG2_E, x.bias());
    let (r, power) = (k.mul_add(-0.5 * LN_2, a), x.power_of_two(bits));
    let (t, below, above) =
        ((r * r).polynomial(&table!(x, TANH)).mul_add(r * r * r, r), power - 1, power + 1);
    above.mul_add(t, below).over(below.mul_add(t, above)).flipped(x.sign_bit())
}

/// `2t / (1 + t²)` of a rational function `t`.
pub fn erf(x: Val<'_>) -> Val<'_> {
    let a = x.abs().min(x.pick(4.0, 6.0));
    let (p, q) = ((a * a).polynomial(&table!(x, ERF_P)) * a, (a * a).polynomial(&table!(x, ERF_Q)));
    let gap = p.mul_add(-0.5, q);
    (p * q).over(gap.mul_add(gap, p * q)).flipped(x.sign_bit())
}

pub fn erfc(x: Val<'_>) -> Val<'_> {
    let a = x.abs().min(x.pick(10.4, 27.5));
    let ratio = a.polynomial(&table!(x, ERFC_P)) / a.polynomial(&table!(x, ERFC_Q));
    // The exponential magnifies a rounding of the square, so that is kept in two parts.
    let value = exp_times(-(a * a), Some(a.mul_add(-a, a * a)), ratio);
    value.unless(x.lt(0), -value + 2)
}
