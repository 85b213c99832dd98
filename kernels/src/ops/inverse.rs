//! The inverse circular and hyperbolic functions of a complex number. They follow Kahan's formulas
//! in square roots, which avoid cancellation and let the sign of zero choose the side of a branch
//! cut.

use super::complex::{Complex, large, sqrt};
use crate::ir::Val;
use std::f64::consts::{FRAC_PI_2, LN_2};

/// Whether `z` is so large, or infinite, that 1 is negligible beside its square.
fn is_far<'b>((x, y): Complex<'b>) -> Val<'b> {
    x.abs().gt(large(x)) | y.abs().gt(large(x))
}

/// `ln |2z|`, with no overflow.
fn ln_of_double<'b>((x, y): Complex<'b>) -> Val<'b> {
    (x * 0.5).hypot(y * 0.5).ln() + 2.0 * LN_2
}

/// Applies `f` with the real and imaginary parts of its operand and of its result swapped. That
/// turns an odd hyperbolic function into the circular one.
fn with_parts_swapped<'b>(f: fn(Complex<'b>) -> Complex<'b>, (x, y): Complex<'b>) -> Complex<'b> {
    let (re, im) = f((y, x));
    (im, re)
}

pub fn acos(z: Complex<'_>) -> Complex<'_> {
    let (x, y) = z;
    let (below, above) = (sqrt((-x + 1.0, -y)), sqrt((x + 1.0, y)));
    let re = (below.0.atan2(above.0) * 2.0).unless(is_far(z), y.abs().atan2(x));
    let im = (above.0 * below.1 - above.1 * below.0).asinh();
    (re.unless(x.eq(0), FRAC_PI_2), im.unless(is_far(z), ln_of_double(z).copysign(-y)))
}

pub fn acosh(z: Complex<'_>) -> Complex<'_> {
    let (re, im) = acos(z);
    (im.abs(), re.copysign(z.1))
}

pub fn asinh(z: Complex<'_>) -> Complex<'_> {
    let (x, y) = z;
    let (above, below) = (sqrt((y + 1.0, -x)), sqrt((-y + 1.0, x)));
    let re = (above.0 * below.1 - below.0 * above.1).asinh();
    let across = (above.0 * below.0 - above.1 * below.1).unless(is_far(z), x.abs());
    (re.unless(is_far(z), ln_of_double(z).copysign(x)), y.atan2(across).unless(y.eq(0), y))
}

pub fn asin(z: Complex<'_>) -> Complex<'_> {
    with_parts_swapped(asinh, z)
}

pub fn atanh(z: Complex<'_>) -> Complex<'_> {
    let (x, y) = (z.0.abs(), z.1.abs());
    let gap = -x + 1.0;
    let re = (x * 4.0 / (gap * gap + y * y)).ln_1p() * 0.25;
    let im = (y * 2.0).atan2(gap * (x + 1.0) - y * y) * 0.5;
    // Near the pole at 1, the square of `y` would underflow.
    let re = re.unless(gap.eq(0) & y.lt(1.0 / large(x)), (-y.ln() + LN_2) * 0.5);
    let half = (x * 0.5).hypot(y * 0.5);
    let re = re.unless(is_far(z), (x * 0.25 / half / half).unless(half.is_infinite(), 0));
    let im = im
        .unless(is_far(z) & !y.is_nan() & (!x.is_nan() | y.is_infinite()), FRAC_PI_2)
        .unless(y.eq(0) & x.le(1), 0);
    (re.unless(x.eq(0), 0).copysign(z.0), im.copysign(z.1))
}

pub fn atan(z: Complex<'_>) -> Complex<'_> {
    with_parts_swapped(atanh, z)
}
