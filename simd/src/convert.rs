//! Conversions between the number types, and to and from `f16`.

use super::{Handler, Isa};
use half::f16;
use usm_kernels::ir::Ty;

/// Truncates a float, and gives 0 if the result is out of range. Unlike `as`, it vectorises.
pub(super) trait Truncate<T> {
    fn truncate(self) -> T;
}

macro_rules! truncations {
    ($float:ty: $($int:ty)*) => {$(
        impl Truncate<$int> for $float {
            #[inline(always)]
            fn truncate(self) -> $int {
                const LEAST: $float = <$int>::MIN as $float;
                const END: $float = (<$int>::MAX as u128 + 1) as $float;
                let above = if LEAST - 1.0 == LEAST { self >= LEAST } else { self > LEAST - 1.0 };
                let inside = if above & (self < END) { self } else { 0.0 };
                // SAFETY: it is finite, and its whole part is in range.
                unsafe { inside.to_int_unchecked() }
            }
        }
    )*};
}
truncations!(f32: i8 i16 i32 i64 u8 u16 u32 u64);
truncations!(f64: i8 i16 i32 i64 u8 u16 u32 u64);

pub fn convert(isa: Isa, from: Ty, to: Ty) -> Handler {
    let from = if from == Ty::Bool { Ty::U8 } else { from };
    macro_rules! each {
        ($from:tt, $to:tt, |$x:ident| $body:expr) => {
            with_type!($from from, A => with_type!($to to, B => {
                handler!(isa, |$x: A| -> B { $body })
            }))
        };
    }
    if to.is_float() {
        each!(number, float, |x| x as _)
    } else if from.is_float() {
        each!(float, int, |x| x.truncate())
    } else if from.is_signed() && to.size() > from.size() {
        each!([I8 i8, I16 i16, I32 i32], bits, |x| x as _)
    } else {
        each!(bits, bits, |x| x as _)
    }
}

pub fn from_half(isa: Isa) -> Handler {
    let handler = handler!(isa, |bits: u16| -> f32 { f16::from_bits(bits).to_f32() });
    #[cfg(target_arch = "x86_64")]
    if isa.level() != super::isa::Level::Baseline {
        return Handler { vector: f16c::from_half, ..handler };
    }
    handler
}

pub fn to_half(isa: Isa) -> Handler {
    let handler = handler!(isa, |x: f32| -> u16 { f16::from_f32(x).to_bits() });
    #[cfg(target_arch = "x86_64")]
    if isa.level() != super::isa::Level::Baseline {
        return Handler { vector: f16c::to_half, ..handler };
    }
    handler
}

/// Stable Rust has no `f16` for the vectoriser to see. Both functions are a `MapFn`.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use crate::MapArgs;
    use crate::lanes::{CHUNK, for_chunks};
    use std::arch::x86_64::*;
    use std::mem::MaybeUninit;

    #[target_feature(enable = "avx2,f16c")]
    pub unsafe fn from_half(out: &mut [MaybeUninit<u8>], args: &MapArgs) {
        let (end, out, from) = (out.len() / 4, out.as_mut_ptr().cast::<f32>(), args.operands[0]);
        for_chunks!(at in args.start, end => {
            for i in [0, 8, 16, 24] {
                // SAFETY: these eight lanes are within the chunk, which ends at or before `end`.
                unsafe {
                    let halves = _mm_loadu_si128(from.chunk::<u16>(at).as_ptr().add(i).cast());
                    _mm256_storeu_ps(out.add(at + i), _mm256_cvtph_ps(halves));
                }
            }
        });
    }

    #[target_feature(enable = "avx2,f16c")]
    pub unsafe fn to_half(out: &mut [MaybeUninit<u8>], args: &MapArgs) {
        let (end, out, from) = (out.len() / 2, out.as_mut_ptr().cast::<u16>(), args.operands[0]);
        for_chunks!(at in args.start, end => {
            for i in [0, 8, 16, 24] {
                // SAFETY: these eight lanes are within the chunk, which ends at or before `end`.
                unsafe {
                    let floats = _mm256_loadu_ps(from.chunk::<f32>(at).as_ptr().add(i));
                    let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats);
                    _mm_storeu_si128(out.add(at + i).cast(), halves);
                }
            }
        });
    }
}
