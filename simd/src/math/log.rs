//! Logarithms and inverse hyperbolic functions, all built on `ln(m 2^k) = k ln(2) + ln(m)`.

use num_traits::WrappingSub;

use super::real::{Real, select};

/// `(s, c)` with `ln(1 + f) = f + s c`, for `1 + f` between `sqrt(1/2)` and `sqrt(2)`.
///
/// This is the series of `2 atanh(s)` in `s = f / (2 + f)`. Writing its first term `2s` as
/// `f - s f` keeps the rounding of the quotient out of the leading term.
#[inline(always)]
fn series<T: Real, const FMA: bool>(f: T) -> (T, T) {
    let s = f / (f + T::of(2.0));
    let z = s * s;
    (s, z.polynomial::<FMA>(T::LN).mla::<FMA>(z, -f))
}

/// `value` where `x` is positive and finite, and the logarithm of `x` elsewhere.
#[inline(always)]
pub(super) fn with_special_cases<T: Real>(x: T, value: T) -> T {
    // ORing masks is cheaper than blending: all ones is a NaN.
    let ones = T::Bits::from(0).wrapping_sub(&1.into());
    let negative = select(x < T::zero(), ones, 0.into());
    let value = select(x < T::infinity(), value, x);
    let value = select(x == T::zero(), T::neg_infinity(), value);
    T::with_bits(value.bits() | negative)
}

#[inline(always)]
pub(super) fn ln<T: Real, const FMA: bool>(x: T) -> T {
    let (m, k) = x.decompose();
    let f = m - T::one();
    let (s, c) = series::<T, FMA>(f);
    with_special_cases(x, k.mla::<FMA>(T::LN_2(), s.mla::<FMA>(c, f)))
}

#[inline(always)]
pub(super) fn log2<T: Real, const FMA: bool>(x: T) -> T {
    let (m, k) = x.decompose();
    let f = m - T::one();
    let (s, c) = series::<T, FMA>(f);
    with_special_cases(x, k + f.mla::<FMA>(T::LOG2_E(), s * T::LOG2_E() * c))
}

#[inline(always)]
pub(super) fn log10<T: Real, const FMA: bool>(x: T) -> T {
    let (m, k) = x.decompose();
    let f = m - T::one();
    let (s, c) = series::<T, FMA>(f);
    // With everything small summed first, powers of ten round to their exponents.
    let small = (s * T::LOG10_E()).mla::<FMA>(c, k * T::LOG10_2_PIECES[1]);
    let small = f.mla::<FMA>(T::LOG10_E(), small);
    with_special_cases(x, k.mla::<FMA>(T::LOG10_2_PIECES[0], small))
}

/// `ln(1 + x)` for finite `x > -1`.
#[inline(always)]
fn ln_1p_finite<T: Real, const FMA: bool>(x: T) -> T {
    let sum = (x + T::one()).bits();
    let (m, k) = T::decompose_normal(sum);
    // `m - 1` taken from `x` itself has the bits that the sum lost. For a huge `x` they do
    // not matter and 2^-k may not exist.
    let inverse = T::with_bits(T::one().bits().wrapping_sub(&sum.wrapping_sub(&m.bits())));
    let exact = x.mla::<FMA>(inverse, inverse - T::one());
    let f = select(x < T::integers_from(), exact, m - T::one());
    let (s, c) = series::<T, FMA>(f);
    let small = f + s.mla::<FMA>(c, k * T::LN_2_PIECES[1]);
    k.mla::<FMA>(T::LN_2_PIECES[0], small)
}

#[inline(always)]
pub(super) fn ln_1p<T: Real, const FMA: bool>(x: T) -> T {
    with_special_cases(x + T::one(), ln_1p_finite::<T, FMA>(x)).copysign(x)
}

/// Whether `x` is positive with a square that comes near overflow.
#[inline(always)]
pub(super) fn acosh_needs_fallback<T: Real>(x: T) -> bool {
    x > T::pick(1e18, 1e150)
}

#[inline(always)]
pub(super) fn asinh_needs_fallback<T: Real>(x: T) -> bool {
    acosh_needs_fallback(x.abs())
}

#[inline(always)]
pub(super) fn asinh<T: Real, const FMA: bool>(x: T) -> T {
    let square = x * x;
    let excess = square / (T::one() + (square + T::one()).sqrt());
    let value = ln_1p_finite::<T, FMA>(x.abs() + excess);
    select(x.is_nan(), x, value.copysign(x))
}

#[inline(always)]
pub(super) fn acosh<T: Real, const FMA: bool>(x: T) -> T {
    let t = x - T::one();
    let value = ln_1p_finite::<T, FMA>(t + t.mla::<FMA>(t, t + t).sqrt());
    select(x >= T::one(), value, T::nan())
}

#[inline(always)]
pub(super) fn atanh<T: Real, const FMA: bool>(x: T) -> T {
    let a = x.abs();
    let value = ln_1p_finite::<T, FMA>((a + a) / (T::one() - a)) * T::of(0.5);
    let limit = select(a == T::one(), T::infinity(), T::nan());
    select(a < T::one(), value, limit).flip(x.sign_bit())
}
