//! The cube root and the hypotenuse.

use super::real::{Real, select};

#[inline(always)]
pub(super) fn cbrt<T: Real, const FMA: bool>(x: T) -> T {
    let a = x.abs();
    let (m, k) = a.decompose();
    // k = 3q + rest with rest in -1..=1, which leaves the root of w = m 2^rest to find.
    let rounder = T::rounder(T::BIAS);
    let rounded = k.mla::<FMA>(T::of(1.0 / 3.0), rounder);
    let rest = (rounded - rounder).mla::<FMA>(T::of(-3.0), k);
    let w = m * T::with_bits((rest + rounder).bits() << T::FRACTION_BITS);
    let guess =
        (m - T::one()).polynomial::<FMA>(T::CBRT_GUESS) * rest.polynomial::<FMA>(T::CBRT_OF_TWO);

    // Rounded to a third of the precision, the guess has an exact cube. The residual is then
    // exact too, so the result is all but correctly rounded and perfect cubes come out whole.
    let coarse = T::pick(98_304.0, 103_079_215_104.0);
    let guess = (guess + coarse) - coarse;
    let cube = guess * guess * guess;
    let residual = (w - cube) / cube;
    let root = residual.polynomial::<FMA>(T::CBRT).mla::<FMA>(residual * guess, guess);

    let root = root * T::with_bits(rounded.bits() << T::FRACTION_BITS);
    select((a > T::zero()) & (a < T::infinity()), root.flip(x.sign_bit()), x)
}

/// For each type: the magnitudes outside of which squares overflow or lose bits to underflow, and
/// the exponent of a scale that brings them inside.
pub const HYPOT_RANGES: [(f64, f64, i32); 2] = [(1e-17, 1e19, 96), (1e-150, 1e153, 768)];

/// `compile` expands the same operations for `jit`.
#[inline(always)]
pub(super) fn hypot<T: Real, const FMA: bool>(x: T, y: T) -> T {
    let (tiny, huge, exponent) = HYPOT_RANGES[size_of::<T>() / 8];
    let power = |exponent: i32| T::of(f64::from_bits(((1023 + exponent) as u64) << 52));
    let (x, y) = (x.abs(), y.abs());
    let (is_huge, is_tiny) = (x + y > T::of(huge), x + y < T::of(tiny));
    let [scale, inverse] = [exponent, -exponent]
        .map(|n| select(is_huge, power(-n), select(is_tiny, power(n), T::one())));
    let root = (x * scale).mla::<FMA>(x * scale, (y * scale) * (y * scale)).sqrt() * inverse;
    select((x == T::infinity()) | (y == T::infinity()), T::infinity(), root)
}
