//! Exponentials and hyperbolic functions, all built on `e^x = 2^k e^r` with a small `r`.

use num_traits::WrappingSub;

use super::real::{Real, select};

/// Cody-Waite range reduction: `(k + offset, r)` with `x = k ln(2) + r` and `|r| <= ln(2) / 2`.
/// Only the low bits of the integer are meaningful.
#[inline(always)]
fn reduce<T: Real, const FMA: bool>(x: T, offset: u32) -> (T::Bits, T) {
    let rounder = T::rounder(offset);
    let rounded = x.mla::<FMA>(T::LOG2_E(), rounder);
    let k = rounded - rounder;
    let r = k.mla::<FMA>(-T::LN_2_PIECES[0], x);
    (rounded.bits(), k.mla::<FMA>(-T::LN_2_PIECES[1], r))
}

/// `2^k` from `k + BIAS`.
#[inline(always)]
fn power_of_two<T: Real>(biased: T::Bits) -> T {
    T::with_bits(biased << T::FRACTION_BITS)
}

/// Two factors of `2^k`, from `k + 2 BIAS`. Together they reach from underflow to overflow,
/// and multiplying by the first is exact.
#[inline(always)]
fn factors<T: Real>(biased: T::Bits) -> (T, T) {
    let half = biased >> 1;
    (power_of_two(half), power_of_two(biased.wrapping_sub(&half)))
}

/// `value 2^k` from `k + 2 BIAS`.
#[inline(always)]
pub(super) fn scale<T: Real>(value: T, biased: T::Bits) -> T {
    let (first, second) = factors(biased);
    value * first * second
}

/// `(1 + r P(r)) 2^k` from `k + 2 BIAS`, one dependent operation shorter than with [`scale`].
#[inline(always)]
fn expand<T: Real, const FMA: bool>(r: T, table: &[T], biased: T::Bits) -> T {
    let (first, second) = factors(biased);
    r.polynomial::<FMA>(table).mla::<FMA>(r * first, first) * second
}

/// Limits `x` to a range at whose ends `e^x` has underflowed and overflowed.
#[inline(always)]
pub(super) fn saturate<T: Real>(x: T) -> T {
    x.at_least(T::pick(-110.0, -760.0)).at_most(T::pick(89.0, 710.0))
}

#[inline(always)]
pub(super) fn exp<T: Real, const FMA: bool>(x: T) -> T {
    let (k, r) = reduce::<T, FMA>(saturate(x), 2 * T::BIAS);
    expand::<T, FMA>(r, T::EXP, k)
}

/// `factor e^(x + tail)` for a small `tail` and an `x` in the range of [`saturate`].
#[inline(always)]
pub(super) fn exp_times<T: Real, const FMA: bool>(x: T, tail: T, factor: T) -> T {
    let rounder = T::rounder(2 * T::BIAS);
    let rounded = (x + tail).mla::<FMA>(T::LOG2_E(), rounder);
    let k = rounded - rounder;
    let r = k.mla::<FMA>(-T::LN_2_PIECES[0], x) + k.mla::<FMA>(-T::LN_2_PIECES[1], tail);
    let value = (r.polynomial::<FMA>(T::EXP) * r).mla::<FMA>(factor, factor);
    scale(value, rounded.bits())
}

#[inline(always)]
pub(super) fn exp2<T: Real, const FMA: bool>(x: T) -> T {
    let x = x.at_least(T::pick(-160.0, -1100.0)).at_most(T::pick(128.0, 1024.0));
    let rounder = T::rounder(2 * T::BIAS);
    let rounded = x + rounder;
    let r = x - (rounded - rounder);
    expand::<T, FMA>(r, T::EXP2, rounded.bits())
}

#[inline(always)]
pub(super) fn exp_m1<T: Real, const FMA: bool>(x: T) -> T {
    let limited = x.at_least(T::of(-40.0)).at_most(T::pick(88.9, 710.0));
    // Half of the result is formed first, because 2^k alone may overflow.
    let (k, r) = reduce::<T, FMA>(limited, T::BIAS - 1);
    let power: T = power_of_two(k);
    let small = r.polynomial::<FMA>(T::EXP_M1).mla::<FMA>(r * r, r);
    let half = small.mla::<FMA>(power, power - T::of(0.5));
    // Halving would lose the last bit of a subnormal, and the sum the sign of zero.
    select(x.abs() < T::of(1e-20), x, half + half)
}

/// Whether `2^(-k-1)` in [`hyperbolic`] would be subnormal. The result is then near overflow.
#[inline(always)]
pub(super) fn hyperbolic_needs_fallback<T: Real>(x: T) -> bool {
    x.abs() > T::pick(86.0, 707.0)
}

/// `(sinh |x|, cosh x)` by the addition theorems at `k ln(2) + r`.
#[inline(always)]
fn hyperbolic<T: Real, const FMA: bool>(x: T) -> (T, T) {
    let (k, r) = reduce::<T, FMA>(x.abs(), T::BIAS - 1);
    let up: T = power_of_two(k);
    let down: T = power_of_two(T::Bits::from(2 * T::BIAS - 2).wrapping_sub(&k));
    let (sinh_k, cosh_k) = (up - down, up + down);
    let z = r * r;
    let sinh_r = z.polynomial::<FMA>(T::SINH).mla::<FMA>(z * r, r);
    let cosh_r_m1 = z.polynomial::<FMA>(T::COSH) * z;
    (
        sinh_k + cosh_k.mla::<FMA>(sinh_r, sinh_k * cosh_r_m1),
        cosh_k + sinh_k.mla::<FMA>(sinh_r, cosh_k * cosh_r_m1),
    )
}

#[inline(always)]
pub(super) fn sinh<T: Real, const FMA: bool>(x: T) -> T {
    hyperbolic::<T, FMA>(x).0.flip(x.sign_bit())
}

#[inline(always)]
pub(super) fn cosh<T: Real, const FMA: bool>(x: T) -> T {
    hyperbolic::<T, FMA>(x).1
}

/// The addition theorem at `k ln(2) / 2 + r`, where `tanh` of the first term is
/// `(2^k - 1) / (2^k + 1)`.
#[inline(always)]
pub(super) fn tanh<T: Real, const FMA: bool>(x: T) -> T {
    let a = x.abs().at_most(T::of(20.0));
    let rounder = T::rounder(T::BIAS);
    let rounded = a.mla::<FMA>(T::LOG2_E() * T::of(2.0), rounder);
    // One term of ln(2) is enough: the slope falls much faster than the error in `r` grows.
    let r = (rounded - rounder).mla::<FMA>(T::LN_2() * T::of(-0.5), a);
    let z = r * r;
    let t = z.polynomial::<FMA>(T::TANH).mla::<FMA>(z * r, r);
    let power: T = power_of_two(rounded.bits());
    let (below, above) = (power - T::one(), power + T::one());
    (above.mla::<FMA>(t, below) / below.mla::<FMA>(t, above)).flip(x.sign_bit())
}
