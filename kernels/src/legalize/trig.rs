//! Trigonometric functions and their inverses.

use super::float::table;
use crate::coefficients::TWO_OVER_PI;
use crate::ir::{Ty, Val};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI};

/// Up to here, Cody and Waite's reduction is exact enough.
const MAX_NEAR: f64 = 1_048_576.0;

/// Payne and Hanek's reduction: the significand times the 192 bits of `2/π` that matter, modulo 4.
fn reduce_far(a: Val<'_>) -> (Val<'_>, Val<'_>) {
    let (b, shift, bits) = (a.builder(), a.fraction_bits(), a.bits().convert(Ty::U64));
    let known = &TWO_OVER_PI[..a.pick(6, TWO_OVER_PI.len())];
    let words = b.private(Ty::U64, known.len());
    known
        .iter()
        .enumerate()
        .for_each(|(at, &word)| words.store(b.literal(Ty::I32, at), bits.like(i128::from(word))));
    let (significand, first) =
        (bits & ((1i128 << shift) - 1) | 1i128 << shift, (bits >> shift) + 62 - (a.bias() + shift));
    let word = |at: usize| words.load((first >> 6).convert(Ty::I32) + at);
    let [high, middle, low] =
        [0, 1, 2].map(|at| word(at) << (first & 63) | word(at + 1) >> 1 >> (!first & 63));
    let second = significand * middle + significand.mul_high(low);
    let top = significand * high
        + significand.mul_high(middle)
        + second.lt(significand * middle).convert(Ty::U64);
    // The fraction is taken from the nearer whole number.
    let is_above = (top >> 61) & 1;
    let [upper, lower] =
        [top << 2 | second >> 62, second << 2].map(|word| (word ^ -is_above).convert(a.ty()));
    let size = lower.mul_add(2f64.powi(-64), upper) * (FRAC_PI_2 * 2f64.powi(-64));
    (((top >> 62) + is_above).convert(a.ty().unsigned()), size.unless(is_above.ne(0), -size))
}

/// `(k, sin r, cos r)` for `|x| = k π/2 + r`. Only the low bits of `k` are meaningful.
fn quadrant(x: Val<'_>) -> [Val<'_>; 3] {
    let (b, (whole, bits)) = (x.builder(), x.abs().rounded(FRAC_2_PI, 0));
    let (k, r) = (
        b.var(bits),
        b.var(
            table!(x, HALF_PI_PIECES)
                .iter()
                .fold(x.abs(), |rest, piece| whole.mul_add(-piece, rest)),
        ),
    );
    b.when(x.abs().gt(MAX_NEAR) & x.is_finite(), || {
        let far = reduce_far(x.abs());
        k.set(far.0);
        r.set(far.1);
    });
    let r = r.get();
    [
        k.get(),
        (r * r).polynomial(&table!(x, SIN)).mul_add(r * r * r, r),
        (r * r).polynomial(&table!(x, COS)).mul_add(r * r, 1),
    ]
}

/// The sign bit if `k` is 2 or 3 modulo 4.
fn half_turn(k: Val<'_>) -> Val<'_> {
    (k & 2) << (k.ty().bits() - 2)
}

pub fn sin(x: Val<'_>) -> Val<'_> {
    let [k, sin, cos] = quadrant(x);
    sin.unless((k & 1).ne(0), cos).flipped(half_turn(k) ^ x.sign_bit())
}

pub fn cos(x: Val<'_>) -> Val<'_> {
    let [k, sin, cos] = quadrant(x);
    cos.unless((k & 1).ne(0), -sin).flipped(half_turn(k))
}

pub fn tan(x: Val<'_>) -> Val<'_> {
    let [k, sin, cos] = quadrant(x);
    (sin.unless((k & 1).ne(0), -cos) / cos.unless((k & 1).ne(0), sin)).flipped(x.sign_bit())
}

/// `(false, asin a)` for `a <= 1/2`, and `(true, acos(a) / 2)` above.
fn arc(a: Val<'_>) -> (Val<'_>, Val<'_>) {
    let is_outer = a.gt(0.5);
    let z = is_outer.select(a.mul_add(-0.5, 0.5), a * a);
    let s = is_outer.select(z.sqrt(), a);
    (is_outer, z.polynomial(&table!(a, ASIN)).mul_add(z * s, s))
}

pub fn asin(x: Val<'_>) -> Val<'_> {
    let (is_outer, angle) = arc(x.abs());
    angle.unless(is_outer, angle.mul_add(-2, FRAC_PI_2)).flipped(x.sign_bit())
}

pub fn acos(x: Val<'_>) -> Val<'_> {
    let (is_outer, angle) = arc(x.abs());
    let angle = angle.flipped(x.sign_bit());
    is_outer.select(angle.mul_add(2, x.like(0).unless(x.lt(0), PI)), -angle + FRAC_PI_2)
}

pub fn atan2<'b>(y: Val<'b>, x: Val<'b>) -> Val<'b> {
    let (up, across) = (y.abs(), x.abs());
    let is_steep = up.gt(across);
    let t = is_steep.select(across, up) / is_steep.select(up, across);
    let angle = (t * t).polynomial(&table!(x, ATAN)).mul_add(t * t * t, t);
    // Selecting π/4 makes the diagonal exact, and covers the case of two infinities.
    let angle = angle
        .unless(is_steep, -angle + FRAC_PI_2)
        .unless(up.eq(across), FRAC_PI_4)
        .unless((up + across).eq(0), 0);
    angle.unless(x.sign_bit().ne(0), -angle + PI).flipped(y.sign_bit())
}
