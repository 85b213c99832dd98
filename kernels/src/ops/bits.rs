//! Operators that work on the bit pattern of a number.

use super::custom::Internal;
use super::{Custom, Elem};
use crate::ir::{Ty, Val};

/// The bits of a real element, as an unsigned integer.
pub fn bits(x: Elem<'_>) -> Val<'_> {
    x.stored()[0].bitcast(x.dtype.storage().unsigned())
}

/// The mask of the top bit in this value's type.
pub fn sign_bit(bits: Val<'_>) -> i128 {
    1 << (bits.ty().bits() - 1)
}

/// Whether the sign bit of a float is set.
pub fn has_sign(x: Val<'_>) -> Val<'_> {
    let bits = x.bitcast(x.ty().unsigned());
    bits.ge(sign_bit(bits))
}

/// `x * a + b` rounded to odd, for widened 16-bit floats, whose product is exact. Knuth's TwoSum
/// gives the error of the sum. Narrowing the result then suffers no double rounding.
pub fn mul_add_to_odd<'b>(x: Val<'b>, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let (product, sum) = (x * a, x.mul_add(a, b));
    let part = sum - product;
    let lost = (product - (sum - part)) + (b - part);
    let toward_zero = sum.bitcast(Ty::U32) - (lost.lt(0) ^ sum.lt(0)).convert(Ty::U32);
    sum.unless(lost.is_finite() & lost.ne(0), (toward_zero | 1).bitcast(Ty::F32))
}

/// The next float after `x` in the direction of `y`.
pub fn next_after<'b>(x: Elem<'b>, y: Elem<'b>) -> Elem<'b> {
    let (from, to, own) = (x.widen(), y.widen(), bits(x));
    let stepped = (from.lt(to) ^ from.lt(0)).select(own + 1, own - 1);
    let next = stepped.unless(from.eq(0), bits(y) & sign_bit(own) | 1);
    let next = next.unless(from.eq(to) | to.is_nan(), bits(y)).unless(from.is_nan(), own);
    Elem::new(x.dtype, next.bitcast(x.dtype.storage()))
}

/// An unsigned integer that sorts as a real element does, with -0 equal to +0. `flip` is 0 for
/// ascending order and all ones for descending. Every NaN gets the key `nan`.
pub fn sort_key<'b>(x: Elem<'b>, flip: Val<'b>, nan: Val<'b>) -> Val<'b> {
    let own = bits(x);
    let sign = sign_bit(own);
    if !x.dtype.is_float() {
        return own ^ if x.dtype.storage().is_signed() { sign } else { 0 } ^ flip;
    }
    let size = own & (sign - 1);
    let key = own.eq(size).select(size + sign, -size + sign);
    let infinity = bits(Elem::narrow(x.dtype, x.widen().like(f64::INFINITY)));
    (key ^ flip).unless(size.gt(infinity), nan)
}

/// [`sort_key`] as an operator of its three arguments.
pub static SORT_KEY: Custom = Custom(&SORT_KEY_CODE);
static SORT_KEY_CODE: Internal = Internal {
    name: "sort_key",
    cost: 6,
    apply: |x| Elem::new(x[1].dtype, sort_key(x[0], x[1].re, x[2].re)),
};

/// The element with a key of the ascending order. Its second operand only gives the type.
pub static FROM_SORT_KEY: Custom = Custom(&FROM_SORT_KEY_CODE);
static FROM_SORT_KEY_CODE: Internal =
    Internal { name: "from_sort_key", cost: 4, apply: from_sort_key };

fn from_sort_key<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let (key, dtype) = (operands[0].re, operands[1].dtype);
    let sign = sign_bit(key);
    let own = match dtype.is_float() {
        true => key.ge(sign).select(key ^ sign, -key | sign).unless(key.eq(0), sign - 1),
        false => key ^ if dtype.storage().is_signed() { sign } else { 0 },
    };
    Elem::from_stored(dtype, &[own.bitcast(dtype.storage())])
}
