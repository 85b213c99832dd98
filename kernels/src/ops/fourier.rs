//! Roots of unity, and discrete Fourier transforms that are short enough for registers.

use super::custom::Internal;
use super::{Custom, Elem};
use crate::DType;
use crate::ir::{Ty, Unary, Val};
use std::f64::consts::{FRAC_PI_2, TAU};

/// `exp(-2πi k / n)` for integers `0 <= k <= n`. A third operand gives the complex type.
pub static ROOT_OF_UNITY: Custom = Custom({
    static CODE: Internal = Internal {
        name: "root of unity",
        cost: 40,
        apply: |operands| root_of_unity(operands[0].re, operands[1].re, operands[2].dtype),
    };
    &CODE
});

/// Quarter turns are taken off in integers, which is exact, and Taylor's series do the rest.
pub(crate) fn root_of_unity<'b>(k: Val<'b>, n: Val<'b>, dtype: DType) -> Elem<'b> {
    let ty = dtype.storage();
    let step = k.builder().literal(ty, 1) / n.convert(ty);
    let quarters = (k.convert(ty) * step * 4.0).unary(Unary::Rint).convert(k.ty());
    let x = (k * 4 - quarters * n).convert(ty) * (step * FRAC_PI_2);
    let series = |first: u32| {
        let coefficient = |term: u32| {
            let factorial: f64 = (1..=2 * term + first).map(f64::from).product();
            x.like(if term.is_multiple_of(2) { 1.0 } else { -1.0 } / factorial)
        };
        let terms = (0..if ty == Ty::F32 { 6 - first } else { 9 }).rev().map(coefficient);
        terms.reduce(|sum, term| sum.mul_add(x * x, term)).expect("there are terms")
    };
    let (cos, sin, is_odd) = (series(0), series(1) * x, (quarters & 1).ne(0));
    let (re, im) = (is_odd.select(-sin, cos), is_odd.select(-cos, -sin));
    Elem { dtype, re, im: Some(im) }.map(|part| part.unless((quarters & 2).ne(0), -part))
}

fn times_minus_i(z: Elem<'_>) -> Elem<'_> {
    Elem { re: z.im.expect("it is complex"), im: Some(-z.re), ..z }
}

/// The forward transform: by Cooley and Tukey's halving, and for an odd length by its definition.
pub(crate) fn butterfly<'b>(x: &[Elem<'b>]) -> Vec<Elem<'b>> {
    let (n, mut y) = (x.len(), x.to_vec());
    let turn = |k: usize| (TAU * (k % n) as f64 / n as f64).sin_cos();
    if n.is_multiple_of(2) {
        let [even, odd] =
            [0, 1].map(|first| butterfly(&Vec::from_iter(x[first..].iter().step_by(2).copied())));
        for (k, (even, odd)) in even.into_iter().zip(odd).enumerate() {
            let (sin, cos) = turn(k);
            let odd = match 4 * k {
                0 => odd,
                quarter if quarter == n => times_minus_i(odd),
                _ => odd.zip(times_minus_i(odd), |a, b| a.mul_add(cos, b * sin)),
            };
            (y[k], y[k + n / 2]) = (even + odd, even - odd);
        }
        return y;
    }
    y[0] = (1..=n / 2).fold(x[0], |sum, j| sum + (x[j] + x[n - j]));
    for k in 1..=n / 2 {
        let (mut cosines, mut sines) = (x[0], x[0].map(|part| part.like(0)));
        for j in 1..=n / 2 {
            let (sin, cos) = turn(j * k);
            cosines = (x[j] + x[n - j]).zip(cosines, |term, sum| term.mul_add(cos, sum));
            sines = (x[j] - x[n - j]).zip(sines, |term, sum| term.mul_add(sin, sum));
        }
        (y[k], y[n - k]) = (cosines + times_minus_i(sines), cosines - times_minus_i(sines));
    }
    y
}
