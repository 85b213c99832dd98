//! Correctly rounded quotients and square roots from approximate ones, by Markstein's corrections, and
//! exact remainders.

use crate::ir::{Ty, Val};

/// For numbers so moderate that no step overflows or underflows.
fn moderate_quotient<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let refine = |y: Val<'b>| y.mul_add((-b).mul_add(y, 1), y);
    let y = refine(b.like(1) / b);
    let correct = |q: Val<'b>| (-b).mul_add(q, a).mul_add(y, q);
    correct(correct(a * y))
}

/// Vulkan promises no more of `f64` than of `f32`, but drivers give IEEE's, and the probe checks that.
pub fn div<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    if a.ty() == Ty::F64 {
        return a / b;
    }
    let is_moderate = |x: Val<'b>| x.abs().gt(2f64.powi(-60)) & x.abs().lt(2f64.powi(60));
    moderate_quotient(a, b).or_rarely(!(is_moderate(a) & is_moderate(b)), || {
        let [(x, i), (y, j)] = [a, b].map(|x| x.abs().decomposed());
        let exponent = ((i - j).limited(-200, 200) + 2 * a.bias()).convert(Ty::U32);
        let (is_zero, is_infinite) = (a.eq(0) | b.is_infinite(), a.is_infinite() | b.eq(0));
        let size = moderate_quotient(x, y)
            .scaled(exponent)
            .unless(is_zero, 0)
            .unless(is_infinite, f64::INFINITY);
        size.unless(is_zero & is_infinite | a.is_nan() | b.is_nan(), f64::NAN)
            .flipped(a.sign_bit() ^ b.sign_bit())
    })
}

pub fn sqrt(x: Val<'_>) -> Val<'_> {
    if x.ty() == Ty::F64 {
        return x.sqrt().unless(x.lt(0), f64::NAN);
    }
    let (is_small, is_regular) = (x.lt(2f64.powi(-60)), x.gt(0) & x.is_finite());
    let y = x.unless(is_small, x * 2f64.powi(96));
    let half = y.like(0.5) / y.sqrt();
    let root = (0..2).fold(y.sqrt(), |root, _| (-root).mul_add(root, y).mul_add(half, root));
    is_regular.select(root.unless(is_small, root * 2f64.powi(-48)), x.unless(x.lt(0), f64::NAN))
}

/// Long division of the significands, several bits at a time.
pub fn rem<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let (builder, shift) = (a.builder(), a.fraction_bits());
    let [(x, high), (y, low)] = [a, b].map(|x| {
        let bits = (x.bits() ^ x.sign_bit()).convert(Ty::U64);
        let exponent = (bits >> shift).max(1);
        (bits - ((exponent - 1) << shift), exponent)
    });
    let is_undefined = !a.is_finite() | b.is_nan() | y.eq(0);
    a.unless(is_undefined, f64::NAN).or_rarely(!is_undefined & b.is_finite() & high.ge(low), || {
        let (rest, left) = (builder.var(x % y), builder.var(high - low));
        builder.repeat(
            || left.get().gt(0),
            || {
                let step = left.get().min(63 - shift);
                rest.set((rest.get() << step) % y);
                left.set(left.get() - step);
            },
        );
        rest.get().convert(a.ty()).scaled(low + (a.bias() - shift)).flipped(a.sign_bit())
    })
}
