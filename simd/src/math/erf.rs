//! The error function and its complement.

use super::exp::exp_times;
use super::real::{Real, select};

/// `2t / (1 + t²)` of a rational function `t`: one formula for the whole range, with one
/// division and no exponential.
///
/// The map is flat at `t = 1`, so in the tail `t` needs only half the precision and its
/// rounding errors vanish. With the denominator as `2t + (1 - t)²` the result cannot pass 1.
#[inline(always)]
pub(super) fn erf<T: Real, const FMA: bool>(x: T) -> T {
    let a = x.abs().at_most(T::pick(4.0, 6.0));
    let z = a * a;
    let p = z.polynomial::<FMA>(T::ERF_P) * a;
    let q = z.polynomial::<FMA>(T::ERF_Q);
    let gap = p.mla::<FMA>(T::of(-0.5), q);
    let product = p * q;
    (product / gap.mla::<FMA>(gap, product)).flip(x.sign_bit())
}

#[inline(always)]
pub(super) fn erfc<T: Real, const FMA: bool>(x: T) -> T {
    let a = x.abs().at_most(T::pick(10.4, 27.5));
    let ratio = a.polynomial::<FMA>(T::ERFC_P) / a.polynomial::<FMA>(T::ERFC_Q);
    // The exponential magnifies a rounding of a² by a², so the square is kept in two parts.
    let (square, tail) = if FMA {
        (a * a, a.mul_add(-a, a * a))
    } else {
        let high = a.upper_half();
        (high * high, (high - a) * (high + a))
    };
    let value = exp_times::<T, FMA>(-square, tail, ratio);
    select(x < T::zero(), T::of(2.0) - value, value)
}
