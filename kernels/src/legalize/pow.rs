//! Powers and roots. A power is `e^(y ln x)` in double words, since the exponential turns an absolute
//! error in the product into a relative one.

use super::exp::saturate;
use super::float::table;
use super::log::with_special_cases;
use crate::coefficients::{POW_F64_LN, TWO_THIRDS};
use crate::ir::{Ty, Unary, Val};
use std::f64::consts::LOG2_E;

/// Dekker's Fast2Sum, if `large` is zero or no smaller than `small`.
fn two_sum<'b>(large: Val<'b>, small: Val<'b>) -> (Val<'b>, Val<'b>) {
    (large + small, small - (large + small - large))
}

fn two_product<'b>(a: Val<'b>, b: Val<'b>) -> (Val<'b>, Val<'b>) {
    (a * b, a.mul_add(b, -(a * b)))
}

/// `ln(a)` to about ten more bits than the type has, for positive, finite `a`.
fn extended_ln(a: Val<'_>) -> (Val<'_>, Val<'_>) {
    let ((m, k), pieces) = (a.decomposed(), table!(a, LN_2_PIECES));
    let (divisor, divisor_tail) = two_sum(a.like(2), m - 1);
    let inverse = a.like(1) / divisor;
    let s = (m - 1) * inverse;
    let (back, back_tail) = two_product(s, divisor);
    let s_tail = s.mul_add(-divisor_tail, m - 1 - back - back_tail) * inverse;
    // ln(m) = 2s + s³ (2/3 + s² P(s²)), and the second term is up to 1% of the first.
    let (z, z_tail) = two_product(s, s);
    let (cube, cube_tail) = two_product(z, s);
    let rest = a.pick(TWO_THIRDS[0] - f64::from(TWO_THIRDS[0] as f32), TWO_THIRDS[1]);
    let (factor, factor_tail) =
        two_sum(a.like(TWO_THIRDS[0]), z.polynomial(POW_F64_LN).mul_add(z, rest));
    let (term, tail) = two_product(cube, factor);
    let tail = cube.mul_add(factor_tail, z_tail.mul_add(s, cube_tail).mul_add(factor, tail));
    let tail = (s_tail + s_tail).mul_add(z.mul_add(z, z) + 1, tail);
    let (ln_m, first) = two_sum(s + s, term);
    let (ln, second) = two_sum(k * pieces[0], ln_m);
    two_sum(ln, tail + k.mul_add(pieces[1], first + second))
}

pub fn pow<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let ((ln, ln_tail), pieces) = (extended_ln(x.abs()), table!(x, LN_2_PIECES));
    let (exponent, error) = two_product(y, with_special_cases(x.abs(), ln));
    let limited = saturate(exponent);
    let (tail, (k, bits)) = (
        limited.eq(exponent).select(y.mul_add(ln_tail, error), 0),
        limited.rounded(LOG2_E, 2 * x.bias()),
    );
    let (r, r_tail) = two_sum(k.mul_add(-pieces[0], limited), k.mul_add(-pieces[1], tail));
    let (head, head_tail) = two_sum(x.like(1), r);
    let size = (head
        + r.polynomial(&table!(x, EXP_M1)).mul_add(r * r, r_tail.mul_add(head, head_tail)))
    .scaled(bits);
    let size = size.unless(x.abs().eq(1) | y.eq(0), 1);
    let is_whole = y.unary(Unary::Trunc).eq(y);
    let is_odd = is_whole & (y * 0.5).unary(Unary::Trunc).ne(y * 0.5);
    size.flipped(is_odd.select(x.sign_bit(), 0))
        .unless(!is_whole & x.lt(0) & x.is_finite(), f64::NAN)
}

pub fn cbrt(x: Val<'_>) -> Val<'_> {
    let (m, k) = x.abs().decomposed();
    // k = 3q + rest with rest in -1..=1, which leaves the root of w = m 2^rest to find.
    let (q, bits) = k.rounded(1.0 / 3.0, x.bias());
    let rest = q.mul_add(-3, k);
    let w = m * x.power_of_two((rest + x.bias()).convert(Ty::U32));
    let guess =
        (m - 1).polynomial(&table!(x, CBRT_GUESS)) * rest.polynomial(&table!(x, CBRT_OF_TWO));
    // Rounded to a third of the precision, the guess has an exact cube.
    let coarse = x.pick(98_304.0, 103_079_215_104.0);
    let guess = guess + coarse - coarse;
    let residual = (w - guess * guess * guess) / (guess * guess * guess);
    let root = residual.polynomial(&table!(x, CBRT)).mul_add(residual * guess, guess)
        * x.power_of_two(bits);
    (x.ne(0) & x.is_finite()).select(root.flipped(x.sign_bit()), x)
}

pub fn hypot<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let ((tiny, huge, exponent), sum) =
        (x.pick((1e-15, 1e19, 80), (1e-140, 1e153, 600)), x.abs() + y.abs());
    let factor =
        |n: i32| x.like(1).unless(sum.gt(huge), 2f64.powi(-n)).unless(sum.lt(tiny), 2f64.powi(n));
    let (a, b) = (x * factor(exponent), y * factor(exponent));
    (a.mul_add(a, b * b).sqrt() * factor(-exponent))
        .unless(x.is_infinite() | y.is_infinite(), f64::INFINITY)
}
