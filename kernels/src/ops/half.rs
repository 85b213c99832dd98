//! Conversions between `f32` and the bits of the two 16-bit floats. All round to nearest even.

use crate::ir::{Rvalue, Ty, Val};

/// What to add to the exponent field of an `f16` to get that of an `f32`.
const REBIAS: u32 = (127 - 15) << 23;

pub fn from_bf16(bits: Val<'_>) -> Val<'_> {
    (bits.convert(Ty::U32) << 16).bitcast(Ty::F32)
}

pub fn to_bf16(x: Val<'_>) -> Val<'_> {
    let bits = x.bitcast(Ty::U32);
    drop_bits(bits, 16).unless(x.is_nan(), (bits >> 16) | 0x40).convert(Ty::U16)
}

pub fn from_f16(bits: Val<'_>) -> Val<'_> {
    let b = bits.builder();
    if b.has_half_conversions() {
        return b.define(Ty::F32, Rvalue::FromHalf(bits.value()));
    }
    let bits = bits.convert(Ty::U32);
    let magnitude = bits & 0x7fff;
    let moved = magnitude << 13;
    let subnormal = (magnitude.convert(Ty::F32) * 2f64.powi(-24)).bitcast(Ty::U32);
    let wide = (moved + REBIAS)
        .unless(magnitude.ge(0x7c00), moved | 0x7f80_0000)
        .unless(magnitude.lt(0x400), subnormal);
    (wide | ((bits & 0x8000) << 16)).bitcast(Ty::F32)
}

pub fn to_f16(x: Val<'_>) -> Val<'_> {
    let b = x.builder();
    if b.has_half_conversions() {
        return b.define(Ty::U16, Rvalue::ToHalf(x.value()));
    }
    let size = x.abs();
    let normal = drop_bits(size.bitcast(Ty::U32) - REBIAS, 13).min(0x7c00);
    // The ULP of 0.5 is that of a subnormal `f16`, so the addition does the rounding.
    let subnormal = (size + 0.5).bitcast(Ty::U32) - 0.5f32.to_bits();
    let magnitude = normal.unless(size.lt(2f64.powi(-14)), subnormal).unless(x.is_nan(), 0x7e00);
    (magnitude | ((x.bitcast(Ty::U32) >> 16) & 0x8000)).convert(Ty::U16)
}

/// Shifts right, rounding to nearest even.
fn drop_bits(bits: Val<'_>, count: u32) -> Val<'_> {
    (bits + ((1u32 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count
}
