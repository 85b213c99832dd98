//! Powers, as `e^(y ln x)` at more than the working precision: the exponential turns an
//! absolute error in the product into a relative one.

use super::exp::{saturate, scale};
use super::log::with_special_cases;
use super::real::{Real, select};
use usm_kernels::coefficients::{POW_F32_EXP2, POW_F32_LN, POW_F64_LN, TWO_THIRDS, Tables};

#[inline(always)]
pub(super) fn pow<T: Real, const FMA: bool>(x: T, y: T) -> T {
    let a = x.abs();
    let magnitude = T::of(if T::WIDTH == 32 {
        single::<FMA>(a.widen(), y.widen())
    } else {
        double::<FMA>(a.widen(), y.widen())
    });
    let magnitude = select((a == T::one()) | (y == T::zero()), T::one(), magnitude);

    // Shifts the units bit of `y` to the lowest bit, to test whether `y` is an odd integer.
    let n = y.abs();
    let shift = select(n < T::integers_from(), T::integers_from(), T::zero());
    let rounded = n + shift;
    let whole = rounded - shift == n;
    let may_be_odd = whole & (n < T::integers_from() * T::of(2.0));
    let odd = select(may_be_odd, rounded.bits() << (T::WIDTH - 1), 0.into());

    let undefined = !whole & (x < T::zero()) & (x > T::neg_infinity());
    select(undefined, T::nan(), magnitude.flip(odd & x.bits()))
}

/// `a^y` to about 30 bits, for `f32` values with `a` not negative.
#[inline(always)]
fn single<const FMA: bool>(a: f64, y: f64) -> f64 {
    let (m, k) = f64::decompose_normal(a.to_bits());
    let s = (m - 1.0) / (m + 1.0);
    let z = s * s;
    let ln = z.polynomial::<FMA>(POW_F32_LN).mla::<FMA>(z, 2.0);
    let log2 = ln.mla::<FMA>(s * std::f64::consts::LOG2_E, k);

    let exponent = (y * with_special_cases(a, log2)).at_least(-160.0).at_most(130.0);
    let rounder = f64::rounder(f64::BIAS);
    let rounded = exponent + rounder;
    let r = exponent - (rounded - rounder);
    let power = f64::from_bits(rounded.to_bits() << f64::FRACTION_BITS);
    r.polynomial::<FMA>(POW_F32_EXP2).mla::<FMA>(r, 1.0) * power
}

/// `a^y` for `a` not negative. The error before the last rounding is small enough for a
/// representable result to be exact.
#[inline(always)]
fn double<const FMA: bool>(a: f64, y: f64) -> f64 {
    let (ln, ln_tail) = extended_ln::<FMA>(a);
    let (exponent, error) = two_product::<FMA>(y, with_special_cases(a, ln));
    let limited = saturate(exponent);
    let tail = select(limited == exponent, y.mla::<FMA>(ln_tail, error), 0.0);

    let rounder = f64::rounder(2 * f64::BIAS);
    let rounded = limited.mla::<FMA>(std::f64::consts::LOG2_E, rounder);
    let k = rounded - rounder;
    let (r, r_tail) = fast_two_sum(
        k.mla::<FMA>(-f64::LN_2_PIECES[0], limited),
        k.mla::<FMA>(-f64::LN_2_PIECES[1], tail),
    );
    let (head, head_tail) = fast_two_sum(1.0, r);
    let small = r_tail.mla::<FMA>(head, head_tail);
    let value = head + r.polynomial::<FMA>(f64::EXP_M1).mla::<FMA>(r * r, small);
    scale(value, rounded.to_bits())
}

/// `ln(a)` to about 63 bits as a double-double, for positive finite `a`.
#[inline(always)]
fn extended_ln<const FMA: bool>(a: f64) -> (f64, f64) {
    let (m, k) = a.decompose();
    let f = m - 1.0;
    let (divisor, divisor_tail) = fast_two_sum(2.0, f);
    let inverse = 1.0 / divisor;
    let s = f * inverse;
    let (back, back_tail) = two_product::<FMA>(s, divisor);
    let s_tail = s.mla::<FMA>(-divisor_tail, (f - back) - back_tail) * inverse;

    // ln(m) = 2s + s³ (2/3 + s² P(s²)), and the second term is up to 1% of the first.
    let (z, z_tail) = two_product::<FMA>(s, s);
    let (cube, cube_tail) = two_product::<FMA>(z, s);
    let rest = z.polynomial::<FMA>(POW_F64_LN).mla::<FMA>(z, TWO_THIRDS[1]);
    let (factor, factor_tail) = fast_two_sum(TWO_THIRDS[0], rest);
    let (term, tail) = two_product::<FMA>(cube, factor);
    let tail = z_tail.mla::<FMA>(s, cube_tail).mla::<FMA>(factor, tail);
    let tail = cube.mla::<FMA>(factor_tail, tail);
    // The derivative of the series, 2 / (1 - s²), carries the tail of `s` through.
    let tail = (s_tail + s_tail).mla::<FMA>(z.mla::<FMA>(z, z) + 1.0, tail);

    let (ln_m, first_error) = fast_two_sum(s + s, term);
    let (ln, second_error) = fast_two_sum(k * f64::LN_2_PIECES[0], ln_m);
    let errors = k.mla::<FMA>(f64::LN_2_PIECES[1], first_error + second_error);
    (ln, tail + errors)
}

/// Dekker's Fast2Sum: the rounded sum and its error, if `large` is zero or no smaller than `small`.
#[inline(always)]
fn fast_two_sum(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, small - (sum - large))
}

/// The rounded product and its error: exact with FMA, and otherwise to about 25 bits, by splitting
/// the operands as in Dekker's product.
#[inline(always)]
fn two_product<const FMA: bool>(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    if FMA {
        return (product, a.mul_add(b, -product));
    }
    let (a_high, b_high) = (a.upper_half(), b.upper_half());
    let error = (a_high * b_high - product) + a_high * (b - b_high);
    (product, error + (a - a_high) * b)
}
