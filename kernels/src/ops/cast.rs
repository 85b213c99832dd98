//! Rust's `as`, extended to every pair of element types.

use super::Elem;
use crate::DType;
use crate::ir::{Ty, Val};

/// Whatever is not zero becomes `true`, and a complex number becomes real by losing its
/// imaginary part.
pub fn cast(x: Elem<'_>, to: DType) -> Elem<'_> {
    if x.dtype == to {
        return x;
    }
    let (value, ty) = (x.widen(), to.storage());
    if to == DType::Bool {
        return Elem::new(to, x.im.map_or(value.ne(0), |im| value.ne(0) | im.ne(0)));
    }
    if to.is_half() {
        return Elem::narrow(to, round_to_odd(value));
    }
    let re =
        if value.ty().is_float() && ty.is_int() { saturate(value, ty) } else { value.convert(ty) };
    let im = to.is_complex().then(|| x.im.map_or(re.like(0), |im| im.convert(ty)));
    Elem { dtype: to, re, im }
}

/// A saturating conversion of a float to an integer. NaN gives 0.
fn saturate(x: Val<'_>, ty: Ty) -> Val<'_> {
    let (least, greatest) = ty.range();
    // Both ends are zero or a power of two, so they are exact in either float type.
    let (above_least, below_end) = (x.gt(least), x.lt(greatest + 1));
    let inside = (above_least & below_end).select(x, 0).convert(ty);
    inside.unless(x.le(least), least).unless(x.ge(greatest + 1), greatest)
}

/// An `f32` that rounds to the same 16-bit float as `x` does. Rounding to odd, which keeps a sticky
/// bit, avoids the error of rounding to nearest twice.
fn round_to_odd(x: Val<'_>) -> Val<'_> {
    let nearest = x.convert(Ty::F32);
    match x.ty() {
        Ty::F64 => {
            let back = nearest.convert(Ty::F64);
            let toward_zero = nearest.bitcast(Ty::U32) - back.abs().gt(x.abs()).convert(Ty::U32);
            (toward_zero | back.ne(x).convert(Ty::U32)).bitcast(Ty::F32)
        }
        Ty::I32 | Ty::U32 | Ty::I64 | Ty::U64 => {
            let exponent = (nearest.abs().bitcast(Ty::I32) >> 23) - 127;
            let step = x.like(1) << (exponent - 20).max(0).convert(x.ty());
            let lost = x & (step - 1);
            ((x - lost) | lost.ne(0).select(step, 0)).convert(Ty::F32)
        }
        _ => nearest,
    }
}
