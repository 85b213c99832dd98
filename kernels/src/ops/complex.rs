//! Complex arithmetic and functions. Special values follow Annex G of the C standard, as the
//! Array API standard does, and no step overflows unless the result does.

use super::real;
use crate::ir::{Ty, Unary, Val};
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

/// The rounding error of `LN_2`: the true logarithm less that constant.
const LN_2_LOW: f64 = 2.319_046_813_846_299_6e-17;

/// Integer exponents below this are applied by multiplication, as in NumPy.
const MAX_MULTIPLIED: i32 = 100;

/// Real and imaginary parts.
pub type Complex<'b> = (Val<'b>, Val<'b>);

/// A magnitude whose square is finite, and whose reciprocal is far from subnormal.
pub fn large(x: Val<'_>) -> f64 {
    2f64.powi(if x.ty() == Ty::F32 { 60 } else { 500 })
}

/// A bound below which `exp` is finite.
fn exp_limit(x: Val<'_>) -> f64 {
    if x.ty() == Ty::F32 { 88.0 } else { 709.0 }
}

/// `huge` if the larger part is very large, `tiny` if it is very small, else `usual`.
fn by_size<'b>((x, y): Complex<'b>, huge: f64, usual: f64, tiny: f64) -> Val<'b> {
    let size = x.abs().max(y.abs());
    x.like(usual).unless(size.gt(large(x)), huge).unless(size.lt(1.0 / large(x)), tiny)
}

/// `factor * coefficient * e^x`, even where `e^x` would overflow or `factor * coefficient`
/// underflow.
fn times_exp<'b>(factor: Val<'b>, coefficient: f64, x: Val<'b>) -> Val<'b> {
    let first = x.min(exp_limit(x));
    let second = (x - first).min(exp_limit(x));
    factor * (first.exp() * coefficient) * second.exp() * (x - first - second).exp()
}

pub fn mul<'b>((a, b): Complex<'b>, (c, d): Complex<'b>) -> Complex<'b> {
    (a * c - b * d, a * d + b * c)
}

/// Smith's method, which divides through by the larger part of the divisor.
pub fn div<'b>((a, b): Complex<'b>, (c, d): Complex<'b>) -> Complex<'b> {
    // Multiplying both sides by -i swaps the parts, so that `c` is the larger.
    let swap = c.abs().lt(d.abs());
    let (a, b, c, d) =
        (swap.select(b, a), swap.select(-a, b), swap.select(d, c), swap.select(-c, d));
    // Halving keeps the sums below finite.
    let (over, under) = (by_size((a, b), 0.5, 1.0, 1.0), by_size((c, d), 0.5, 1.0, 1.0));
    let ratio = (d / c).unless(c.eq(0), 0);
    let (x, y) = (a * over, b * over);
    let size = c * under + d * under * ratio;
    let part = |sum: Val<'b>, alone: Val<'b>| {
        (sum / size * (under / over)).unless(c.eq(0), alone / c.abs())
    };
    (part(x + y * ratio, a), part(y - x * ratio, b))
}

/// The remainder of the quotient truncated in each part, as in `num_complex`.
pub fn rem<'b>(z: Complex<'b>, w: Complex<'b>) -> Complex<'b> {
    let (re, im) = div(z, w);
    let whole = mul(w, (re.trunc(), im.trunc()));
    (z.0 - whole.0, z.1 - whole.1)
}

pub fn exp((x, y): Complex<'_>) -> Complex<'_> {
    exponential((x, y), (y.cos(), y.sin()), |factor| times_exp(factor, 1.0, x))
}

/// A real base to the power `x + iy`, given the cosine and sine of the result's angle, and a
/// function that multiplies by its magnitude.
fn exponential<'b>(
    (x, y): Complex<'b>,
    (cos, sin): Complex<'b>,
    scale: impl Fn(Val<'b>) -> Val<'b>,
) -> Complex<'b> {
    let limit = x.max(0);
    let scale = |factor| scale(factor).unless(x.is_infinite(), factor * limit);
    let (re, im) = (scale(cos), scale(sin).unless(y.eq(0), y));
    let no_angle = x.is_infinite() & !y.is_finite();
    (re.unless(no_angle, limit), im.unless(no_angle & x.lt(0), 0))
}

pub fn ln(z: Complex<'_>) -> Complex<'_> {
    logarithm(z, Unary::Ln, 1.0)
}

pub fn log2(z: Complex<'_>) -> Complex<'_> {
    logarithm(z, Unary::Log2, LOG2_E)
}

pub fn log10(z: Complex<'_>) -> Complex<'_> {
    logarithm(z, Unary::Log10, LOG10_E)
}

/// `log` is the real logarithm to the same base, which keeps the powers of that base exact.
fn logarithm(z: Complex<'_>, log: Unary, log_of_e: f64) -> Complex<'_> {
    let (x, y) = z;
    let (big, small) = (x.abs().max(y.abs()), x.abs().min(y.abs()));
    // A number on an axis has an exact magnitude, and is not scaled.
    let scale = by_size(z, 2f64.powi(-56), 1.0, 2f64.powi(56)).unless(small.eq(0), 1);
    let shift = 56.0 * LN_2 * log_of_e;
    let shift = by_size(z, shift, 0.0, -shift).unless(small.eq(0), 0);
    let far = real::hypot(x * scale, y * scale).unary(log) + shift;
    // Near the unit circle the logarithm is small, so |z|^2 - 1 is formed with its rounding errors.
    let (first, second) = (big * big, small * small);
    let errors = big.mul_add(big, -first) + small.mul_add(small, -second);
    let near = ((first - 1.0) + second + errors).ln_1p() * (0.5 * log_of_e);
    (far.unless(big.gt(0.7) & big.lt(1.4), near), y.atan2(x) * log_of_e)
}

pub fn sqrt(z: Complex<'_>) -> Complex<'_> {
    let (x, y) = z;
    let scale = by_size(z, 2f64.powi(-56), 1.0, 2f64.powi(56));
    let mean = ((x * scale).abs() + (x * scale).hypot(y * scale)) * 0.5;
    let big = mean.sqrt() * by_size(z, 2f64.powi(28), 1.0, 2f64.powi(-28));
    let small =
        (y.abs() / (big + big)).unless(big.eq(0), 0).unless(x.is_infinite() & y.is_finite(), 0);
    let (re, im) = (x.lt(0).select(small, big), x.lt(0).select(big, small).copysign(y));
    (re.unless(y.is_infinite(), f64::INFINITY), im.unless(y.is_infinite(), y))
}

pub fn sinh<'b>((x, y): Complex<'b>) -> Complex<'b> {
    let is_far = x.is_finite() & x.abs().gt(exp_limit(x));
    let far = |factor: Val<'b>| times_exp(factor, 0.5, x.abs());
    let re = (x.sinh() * y.cos()).unless(is_far, far(y.cos()) * x.like(1).copysign(x));
    let im = (x.cosh() * y.sin()).unless(is_far, far(y.sin()));
    (re.unless(!y.is_finite() & (x.eq(0) | x.is_infinite()), x), im.unless(y.eq(0), y))
}

/// `-i sinh(iz)`
pub fn sin((x, y): Complex<'_>) -> Complex<'_> {
    let (re, im) = sinh((-y, x));
    (im, -re)
}

/// Kahan's formula in `tan y` and `sinh x`, which has no cancellation.
pub fn tanh((x, y): Complex<'_>) -> Complex<'_> {
    let (t, s) = (y.tan(), x.sinh());
    let secant = t * t + 1.0;
    let below = secant * s * s + 1.0;
    let is_far = x.abs().gt(if x.ty() == Ty::F32 { 10.0 } else { 20.0 });
    let fading = (y.sin() * y.cos() * 4.0 * (x.abs() * -2.0).exp())
        .unless(x.is_infinite() & !y.is_finite(), 0);
    let re = (secant * x.cosh() * s / below)
        .unless(is_far & (y.is_finite() | x.is_infinite()), x.like(1).copysign(x));
    (re.unless(x.eq(0), x), (t / below).unless(is_far, fading).unless(y.eq(0), y))
}

/// `-i tanh(iz)`
pub fn tan((x, y): Complex<'_>) -> Complex<'_> {
    let (re, im) = tanh((-y, x));
    (im, -re)
}

pub fn cosh<'b>((x, y): Complex<'b>) -> Complex<'b> {
    let is_far = x.is_finite() & x.abs().gt(exp_limit(x));
    let far = |factor: Val<'b>| times_exp(factor, 0.5, x.abs());
    let sign = x.like(1).copysign(x);
    let re = (x.cosh() * y.cos()).unless(is_far, far(y.cos()));
    let im = (x.sinh() * y.sin()).unless(is_far, far(y.sin()) * sign);
    let no_angle = !y.is_finite();
    (
        re.unless(no_angle & x.is_infinite(), x.abs()),
        im.unless(y.eq(0), y * sign).unless(no_angle & x.eq(0), 0),
    )
}

/// `cosh(iz)`
pub fn cos((x, y): Complex<'_>) -> Complex<'_> {
    cosh((-y, x))
}

/// The angle `y ln 2` is kept as the sum of two floats, so that its error does not grow with `y`.
pub fn exp2<'b>((x, y): Complex<'b>) -> Complex<'b> {
    let (ln_2, greatest) =
        if x.ty() == Ty::F32 { (f64::from(LN_2 as f32), 126) } else { (LN_2, 1022) };
    let angle = y * ln_2;
    let rest = y.mul_add(LN_2 - ln_2 + LN_2_LOW, y.mul_add(ln_2, -angle));
    let direction = mul((angle.cos(), angle.sin()), (rest.cos(), rest.sin()));
    // The magnitude comes in three factors, since it may overflow where its parts do not.
    let third = (x / 3.0).trunc().min(greatest).max(-greatest);
    let scale = |factor: Val<'b>| factor * third.exp2() * third.exp2() * (x - third * 2.0).exp2();
    exponential((x, y), direction, scale)
}

pub fn exp_m1(z: Complex<'_>) -> Complex<'_> {
    let ((x, y), (re, im)) = (z, exp(z));
    let half = (y * 0.5).sin();
    let near = (-(half * half * 2.0 - x.exp_m1() * y.cos())).unless(x.eq(0) & y.eq(0), 0);
    ((re - 1.0).unless(x.abs().lt(1), near), im)
}

pub fn ln_1p((x, y): Complex<'_>) -> Complex<'_> {
    let (re, im) = ln((x + 1.0, y));
    let near = y.mul_add(y, x * (x + 2.0)).ln_1p() * 0.5;
    (re.unless(x.abs().lt(0.5) & y.abs().lt(0.5), near), im)
}

/// `if cond { yes } else { no }`
fn select<'b>(cond: Val<'b>, yes: Complex<'b>, no: Complex<'b>) -> Complex<'b> {
    (cond.select(yes.0, no.0), cond.select(yes.1, no.1))
}

/// `z` to the power of a `u32`, by repeated squaring.
fn integer_power<'b>(z: Complex<'b>, n: Val<'b>) -> Complex<'b> {
    let b = n.builder();
    let [product, square] = [(z.0.like(1), z.0.like(0)), z].map(|(re, im)| (b.var(re), b.var(im)));
    // The first factor is not multiplied by 1, which would make NaN of an infinite part.
    let (left, is_first) = (b.var(n), b.var(b.literal(Ty::Bool, true)));
    b.repeat(
        || left.get().ne(0),
        || {
            let [so_far, factor] = [product, square].map(|(re, im)| (re.get(), im.get()));
            let (bits, was_first) = (left.get(), is_first.get());
            let is_odd = (bits & 1).ne(0);
            let next = select(is_odd, select(was_first, factor, mul(so_far, factor)), so_far);
            for (var, (re, im)) in [(product, next), (square, mul(factor, factor))] {
                var.0.set(re);
                var.1.set(im);
            }
            is_first.set(was_first & !is_odd);
            left.set(bits >> 1);
        },
    );
    (product.0.get(), product.1.get())
}

/// `exp(w ln z)`, with NumPy's special cases. A small integer exponent is applied by
/// multiplication, which is exact where the products are. `0^w` is 0 if the real part of `w` is
/// positive, 1 if `w` is 0, and otherwise NaN.
pub fn pow<'b>(z: Complex<'b>, w: Complex<'b>) -> Complex<'b> {
    let (zero, nan) = (z.0.like(0), z.0.like(f64::NAN));
    // The powers of 1, -1, i and -i repeat after four, so no exponent is too large for them.
    let is_unit = (z.0.eq(0) | z.1.eq(0)) & (z.0 + z.1).abs().eq(1);
    let n = w.0.unless(is_unit, w.0 - (w.0 * 0.25).trunc() * 4.0);
    let is_integer = w.1.eq(0) & n.eq(n.trunc()) & n.abs().lt(MAX_MULTIPLIED);
    let power = integer_power(z, is_integer.select(n.abs(), 0).convert(Ty::U32));
    let size = power.0.abs().max(power.1.abs());
    let least = if size.ty() == Ty::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    // Where the products overflow or underflow, the logarithm still gives the answer.
    let is_in_range = size.is_finite() & size.ge(least) | n.ge(0) & !size.is_nan();
    let multiplied = select(n.lt(0), div((zero.like(1), zero), power), power);
    let general = select(is_integer & is_in_range, multiplied, exp(mul(w, ln(z))));
    let of_zero = w.0.gt(0).select(zero, nan);
    select(z.0.eq(0) & z.1.eq(0) & (w.0.ne(0) | w.1.ne(0)), (of_zero, of_zero), general)
}

/// `z / |z|`, and 0 for 0.
pub fn sign<'b>(z: Complex<'b>) -> Complex<'b> {
    let scale = by_size(z, 0.5, 1.0, 2f64.powi(56));
    let (x, y) = (z.0 * scale, z.1 * scale);
    let size = x.hypot(y);
    let part =
        |x: Val<'b>| (x / size).unless(size.eq(0), 0).unless(z.0.is_nan() | z.1.is_nan(), f64::NAN);
    (part(x), part(y))
}

/// C's `cproj`: the projection onto the Riemann sphere, which maps every infinity to +∞.
pub fn proj((x, y): Complex<'_>) -> Complex<'_> {
    let is_infinite = x.is_infinite() | y.is_infinite();
    (x.unless(is_infinite, f64::INFINITY), y.unless(is_infinite, y.like(0).copysign(y)))
}
