//! Operators on `bool`, integers and real floats that take more than one primitive.

use crate::ir::{Binary, Compare, Ty, Unary, Val};

/// `y`, or 1 where dividing by `y` would trap: at 0, and for `MIN / -1`, which wraps to `MIN`.
fn safe_divisor<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let overflows = if x.ty().is_signed() { x.eq(x.ty().range().0) & y.eq(-1) } else { y.eq(0) };
    y.unless(y.eq(0) | overflows, 1)
}

pub fn div<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    if x.ty().is_float() { x / y } else { (x / safe_divisor(x, y)).unless(y.eq(0), 0) }
}

pub fn rem<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    if x.ty().is_float() { x % y } else { x % safe_divisor(x, y) }
}

/// Whether a truncating division by `y` with the remainder `rest` rounded upwards.
fn rounded_up<'b>(rest: Val<'b>, y: Val<'b>) -> Val<'b> {
    rest.ne(0) & (rest.lt(0) ^ y.lt(0))
}

/// For floats it is derived from the exact remainder, as in NumPy: `1.0 // 0.1` is 9, though
/// `1.0 / 0.1` is 10.
pub fn floor_divide<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let rest = rem(x, y);
    let borrow = rounded_up(rest, y).convert(x.ty());
    if !x.ty().is_float() {
        return div(x, y) - borrow;
    }
    let nearly = (x - rest) / y - borrow;
    let whole = nearly.floor() + (nearly - nearly.floor()).gt(0.5).convert(x.ty());
    let plain = x / y;
    whole.copysign(plain).unless(rest.is_nan(), plain)
}

fn is_past_width(amount: Val<'_>) -> Val<'_> {
    amount.bitcast(amount.ty().unsigned()).ge(amount.ty().bits())
}

pub fn shl<'b>(x: Val<'b>, amount: Val<'b>) -> Val<'b> {
    (x << (amount & (x.ty().bits() - 1))).unless(is_past_width(amount), 0)
}

pub fn shr<'b>(x: Val<'b>, amount: Val<'b>) -> Val<'b> {
    let last = x.ty().bits() - 1;
    if x.ty().is_signed() {
        x >> amount.unless(is_past_width(amount), last)
    } else {
        (x >> (amount & last)).unless(is_past_width(amount), 0)
    }
}

pub fn abs(x: Val<'_>) -> Val<'_> {
    match x.ty() {
        ty if ty.is_float() => x.abs(),
        ty if ty.is_signed() => x.max(-x),
        _ => x,
    }
}

/// An ordered comparison, in which `false` is less than `true`.
pub fn order<'b>(op: Compare, x: Val<'b>, y: Val<'b>) -> Val<'b> {
    if x.ty() == Ty::Bool {
        x.convert(Ty::U8).compare(op, y.convert(Ty::U8))
    } else {
        x.compare(op, y)
    }
}

pub fn maximum<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    if x.ty() == Ty::Bool { x | y } else { x.max(y) }
}

pub fn minimum<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    if x.ty() == Ty::Bool { x & y } else { x.min(y) }
}

/// The remainder of [`floor_divide`], which has the sign of the divisor.
pub fn remainder<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let rest = rem(x, y);
    let moved = rest.unless(rounded_up(rest, y), rest + y);
    if x.ty().is_float() { moved.unless(rest.eq(0), rest.copysign(y)) } else { moved }
}

/// Integers use exponentiation by squaring. A negative exponent gives the truncated reciprocal.
pub fn pow<'b>(x: Val<'b>, n: Val<'b>) -> Val<'b> {
    let b = x.builder();
    if x.ty().is_float() {
        // A square is common, far quicker, and correctly rounded.
        let result = b.var(x * x);
        b.when(n.ne(2), || result.set(x.binary(Binary::Pow, n)));
        return result.get();
    }
    let (result, base) = (b.var(x.like(1)), b.var(x));
    let left = b.var(n.unless(n.lt(0), n & 1));
    b.repeat(
        || left.get().ne(0),
        || {
            let (square, bits) = (base.get(), left.get());
            result.set(result.get() * (bits & 1).ne(0).select(square, 1));
            base.set(square * square);
            left.set(bits >> 1);
        },
    );
    result.get().unless(n.lt(0) & abs(x).ne(1), 0)
}

/// Rounds to the nearest integer, with ties away from zero.
pub fn round(x: Val<'_>) -> Val<'_> {
    let whole = x.trunc();
    whole.unless((x - whole).abs().ge(0.5), whole + x.like(1).copysign(x))
}

/// Applies a rounding operation to a float, and leaves an integer unchanged.
pub fn whole(op: Unary, x: Val<'_>) -> Val<'_> {
    if x.ty().is_float() { x.unary(op) } else { x }
}

/// -1, 0 or 1, or NaN.
pub fn sign(x: Val<'_>) -> Val<'_> {
    x.unless(x.eq(0), 0).unless(x.gt(0), 1).unless(x.lt(0), -1)
}

/// Rust's `signum`: a float zero gives 1 or -1 by its sign.
pub fn signum(x: Val<'_>) -> Val<'_> {
    if x.ty().is_float() { x.like(1).copysign(x).unless(x.is_nan(), x) } else { sign(x) }
}

/// `ln(exp(x) + exp(y))`
pub fn log_add_exp<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    x.max(y) + (-(x - y).abs()).unless(x.eq(y), 0).exp().ln_1p()
}

pub fn mul_add<'b>(x: Val<'b>, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    if x.ty().is_float() { x.mul_add(a, b) } else { x * a + b }
}

/// Returns the larger magnitude where the smaller is negligible. A library that is off by one ULP,
/// as CUDA's is, would otherwise take the greatest float to infinity.
pub fn hypot<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let (big, small) = (x.abs().max(y.abs()), x.abs().min(y.abs()));
    let negligible = 2f64.powi(if x.ty() == Ty::F32 { -13 } else { -27 });
    x.hypot(y).unless(small.le(big * negligible), big)
}
