//! Special functions, from Chebyshev series that `scripts/fit_series.py` writes to `series`.

use super::series::{self, Series};
use crate::ir::{Ty, Unary, Val};
use std::f64::consts::{FRAC_2_PI, LN_2, PI, TAU};

/// Clenshaw's recurrence, without the terms that are below the type's precision. A variable outside
/// the range is clamped to it, since its result is not used.
fn sum<'b>(Series { range: [low, high], terms }: &Series, x: Val<'b>) -> Val<'b> {
    let least = terms[0].abs() * if x.ty() == Ty::F32 { 1e-8 } else { 0.0 };
    let terms = &terms[..=terms.iter().rposition(|term| term.abs() > least).unwrap_or(0)];
    let t = x.max(*low).min(*high).mul_add(2.0 / (high - low), (low + high) / (low - high));
    let step = |(last, before): (Val<'b>, Val<'b>), term: &f64| {
        ((t + t).mul_add(last, -before + *term), last)
    };
    let (last, before) = terms[1..].iter().rev().fold((x.like(0), x.like(0)), step);
    t.mul_add(last, -before) + terms[0]
}

fn recip(x: Val<'_>) -> Val<'_> {
    x.like(1) / x
}

/// `lgamma(x) - ((x - 1/2) ln x - x + ln(2π) / 2)`, from 3 up.
pub fn stirling_remainder(x: Val<'_>) -> Val<'_> {
    sum(&series::STIRLING, recip(x)) / x
}

/// `π` times the distance from the nearest integer, with its sign.
fn reduced(x: Val<'_>) -> Val<'_> {
    (x - x.unary(Unary::Rint)) * PI
}

pub fn lgamma(x: Val<'_>) -> Val<'_> {
    let a = x.abs();
    // The zeros at 1 and 2 are factors. Below 1, Γ(a) is Γ(a + 1) / a.
    let is_small = a.lt(1);
    let factors = ((a - 1.0) * (a - 2.0)).unless(is_small, a * (a - 1.0));
    let near =
        factors * sum(&series::LGAMMA, a.unless(is_small, a + 1.0)) - a.ln().unless(!is_small, 0);
    let far = (a - 0.5) * (a.ln() - 1.0) + (stirling_remainder(a) + (TAU.ln() / 2.0 - 0.5));
    let positive = near.unless(a.ge(3), far);
    let reflected = -(reduced(x).sin().abs() / PI).ln() - a.ln() - positive;
    positive.unless(x.lt(0), reflected).unless(x.eq(0) | x.is_infinite(), f64::INFINITY)
}

pub fn digamma(x: Val<'_>) -> Val<'_> {
    /// The positive zero, as a number that an `f32` holds and the rest.
    const ZERO: [f64; 2] = [1.461_632_132_530_212_4, 1.243_814_993_891_889_2e-8];
    let a = x.unless(x.lt(0), -x + 1.0);
    let shifted = a.unless(a.lt(1), a + 1.0);
    let near = (shifted - ZERO[0] - ZERO[1]) * sum(&series::DIGAMMA, shifted)
        - recip(a).unless(a.ge(1), 0);
    let positive = near.unless(a.ge(3), a.ln() + sum(&series::DIGAMMA_FAR, recip(a)) / a);
    let reflected = (positive - x.like(PI) / reduced(x).tan()).unless(x.eq(x.floor()), f64::NAN);
    positive.unless(x.lt(0), reflected)
}

/// In the variable of Giles's approximation.
pub fn erfinv(x: Val<'_>) -> Val<'_> {
    let w = -((-x + 1.0) * (x + 1.0)).ln();
    let factor = sum(&series::ERFINV, w).unless(w.gt(6.25), sum(&series::ERFINV_TAIL, w.sqrt()));
    x * factor.unless(w.is_infinite(), w)
}

/// The Bessel functions of the first and the second kind, of order 0 or 1. The second is for `|x|`.
fn bessel(x: Val<'_>, order: usize) -> [Val<'_>; 2] {
    let (a, square) = (x.abs(), x * x);
    let times = |value| if order == 0 { value } else { a * value };
    let first = times(sum(&series::J[order], square));
    let pole = if order == 0 { a.like(0) } else { recip(a) };
    let second = ((a.ln() * first).unless(first.eq(0), 0) - pole) * FRAC_2_PI
        + times(sum(&series::Y[order], square));
    // Hankel's form. The phase is off by an odd multiple of π/4, which a sum and a difference give.
    let (p, q) = (sum(&series::P[order], recip(square)), sum(&series::Q[order], recip(square)) / a);
    let (plus, minus) = (a.sin() + a.cos(), a.sin() - a.cos());
    let (cos, sin) = if order == 0 { (plus, minus) } else { (minus, -plus) };
    let far = [p * cos - q * sin, p * sin + q * cos]
        .map(|it| (it / (a.sqrt() * PI.sqrt())).unless(a.is_infinite(), 0));
    [first.unless(a.gt(4), far[0]), second.unless(a.gt(4), far[1])]
}

/// Makes a function of `|x|` even or odd, as its order is.
fn with_parity<'b>(value: Val<'b>, x: Val<'b>, order: usize) -> Val<'b> {
    if order == 0 { value } else { value * x.like(1).copysign(x) }
}

pub fn bessel_j(x: Val<'_>, order: usize) -> Val<'_> {
    with_parity(bessel(x, order)[0], x, order)
}

pub fn bessel_y(x: Val<'_>, order: usize) -> Val<'_> {
    bessel(x, order)[1].unless(x.lt(0), f64::NAN)
}

/// `I(a) / a^order`, up to 2.
fn small_i(a: Val<'_>, order: usize) -> Val<'_> {
    sum(&series::I[order], a * a)
}

pub fn bessel_i(x: Val<'_>, order: usize) -> Val<'_> {
    let (a, half) = (x.abs(), (x.abs() * 0.5).exp());
    let scaled = sum(&series::I_MIDDLE[order], a)
        .unless(a.gt(8), sum(&series::I_FAR[order], recip(a)))
        / a.sqrt();
    let small = if order == 0 { small_i(a, 0) } else { a * small_i(a, 1) };
    with_parity(small.unless(a.gt(2), (scaled * half * half).unless(a.is_infinite(), a)), x, order)
}

pub fn bessel_k(x: Val<'_>, order: usize) -> Val<'_> {
    let (log, rest) = ((x.ln() - LN_2) * small_i(x, order), sum(&series::K[order], x * x));
    let small = if order == 0 { rest - log } else { (x * log).unless(x.eq(0), 0) + rest / x.abs() };
    small.unless(x.gt(2), sum(&series::K_FAR[order], recip(x)) / x.sqrt() * (-x).exp())
}
