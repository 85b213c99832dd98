//! Trigonometric functions and their inverses.

use super::real::{Real, select};
use usm_kernels::coefficients::HALF_PI_SHORT_PIECES;

/// Whether `x` is too large for Cody-Waite reduction. The fallback, `libm`, uses Payne-Hanek.
#[inline(always)]
pub(super) fn reduction_needs_fallback<T: Real>(x: T) -> bool {
    x.abs() > T::of(1_048_576.0)
}

/// Cody-Waite range reduction: `(k, r)` with `x = k π/2 + r` and `|r|` at most a little over π/4.
/// Only the low bits of `k` are meaningful.
#[inline(always)]
fn reduce<T: Real, const FMA: bool>(x: T) -> (T::Bits, T) {
    let rounded = x.mla::<FMA>(T::FRAC_2_PI(), T::rounder(0));
    let k = rounded - T::rounder(0);
    let r = if FMA {
        subtract_multiple::<T, FMA>(x, k, T::HALF_PI_PIECES)
    } else {
        // Unfused products are exact only for short pieces, and in f32 those would be too
        // short to be of use.
        let pieces = &HALF_PI_SHORT_PIECES[..if T::WIDTH == 32 { 3 } else { 4 }];
        T::of(subtract_multiple::<f64, FMA>(x.widen(), k.widen(), pieces))
    };
    (rounded.bits(), r)
}

#[inline(always)]
fn subtract_multiple<T: Real, const FMA: bool>(mut x: T, k: T, pieces: &[T]) -> T {
    for &piece in pieces {
        x = k.mla::<FMA>(-piece, x);
    }
    x
}

/// `(k, sin r, cos r)` for `|x| = k π/2 + r`.
#[inline(always)]
fn quadrant<T: Real, const FMA: bool>(x: T) -> (T::Bits, T, T) {
    let (k, r) = reduce::<T, FMA>(x.abs());
    let z = r * r;
    let sin = z.polynomial::<FMA>(T::SIN).mla::<FMA>(z * r, r);
    let cos = z.polynomial::<FMA>(T::COS).mla::<FMA>(z, T::one());
    (k, sin, cos)
}

#[inline(always)]
fn is_odd<T: Real>(k: T::Bits) -> bool {
    k & 1.into() != 0.into()
}

/// The sign bit if `k` is 2 or 3 modulo 4.
#[inline(always)]
fn half_turn<T: Real>(k: T::Bits) -> T::Bits {
    T::with_bits(k << (T::WIDTH - 2)).sign_bit()
}

#[inline(always)]
pub(super) fn sin<T: Real, const FMA: bool>(x: T) -> T {
    let (k, sin, cos) = quadrant::<T, FMA>(x);
    select(is_odd::<T>(k), cos, sin).flip(half_turn::<T>(k) ^ x.sign_bit())
}

#[inline(always)]
pub(super) fn cos<T: Real, const FMA: bool>(x: T) -> T {
    let (k, sin, cos) = quadrant::<T, FMA>(x);
    select(is_odd::<T>(k), -sin, cos).flip(half_turn::<T>(k))
}

#[inline(always)]
pub(super) fn tan<T: Real, const FMA: bool>(x: T) -> T {
    let (k, sin, cos) = quadrant::<T, FMA>(x);
    let odd = is_odd::<T>(k);
    (select(odd, -cos, sin) / select(odd, sin, cos)).flip(x.sign_bit())
}

/// `(false, asin a)` for `a <= 1/2`, and `(true, acos(a) / 2)` above.
#[inline(always)]
fn arc<T: Real, const FMA: bool>(a: T) -> (bool, T) {
    let outer = a > T::of(0.5);
    let z = select(outer, a.mla::<FMA>(T::of(-0.5), T::of(0.5)), a * a);
    let s = select(outer, z.sqrt(), a);
    (outer, z.polynomial::<FMA>(T::ASIN).mla::<FMA>(z * s, s))
}

#[inline(always)]
pub(super) fn asin<T: Real, const FMA: bool>(x: T) -> T {
    let (outer, angle) = arc::<T, FMA>(x.abs());
    let complement = angle.mla::<FMA>(T::of(-2.0), T::FRAC_PI_2());
    select(outer, complement, angle).flip(x.sign_bit())
}

#[inline(always)]
pub(super) fn acos<T: Real, const FMA: bool>(x: T) -> T {
    let (outer, angle) = arc::<T, FMA>(x.abs());
    let angle = angle.flip(x.sign_bit());
    let start = select(x < T::zero(), T::PI(), T::zero());
    select(outer, angle.mla::<FMA>(T::of(2.0), start), T::FRAC_PI_2() - angle)
}

/// The angle of the point `(x, y)` in the first quadrant.
#[inline(always)]
fn angle<T: Real, const FMA: bool>(y: T, x: T) -> T {
    let steep = y > x;
    let t = select(steep, x, y) / select(steep, y, x);
    let z = t * t;
    let angle = z.polynomial::<FMA>(T::ATAN).mla::<FMA>(z * t, t);
    // Selecting π/4 makes the diagonal exact, and covers the case of two infinities.
    select(x == y, T::FRAC_PI_4(), select(steep, T::FRAC_PI_2() - angle, angle))
}

#[inline(always)]
pub(super) fn atan<T: Real, const FMA: bool>(x: T) -> T {
    angle::<T, FMA>(x.abs(), T::one()).flip(x.sign_bit())
}

#[inline(always)]
pub(super) fn atan2<T: Real, const FMA: bool>(y: T, x: T) -> T {
    let origin = x.abs() + y.abs() == T::zero();
    let angle = select(origin, T::zero(), angle::<T, FMA>(y.abs(), x.abs()));
    select(x.sign_bit() == 0.into(), angle, T::PI() - angle).flip(y.sign_bit())
}
