//! Integer division and the remainder of floats, for which no CPU has vector instructions. Both go
//! through float division where that is exact.

use super::convert::Truncate;
use super::map::Op;
use std::marker::PhantomData;

/// Truncating division, or with `REST` its remainder. It gives anything where the IR leaves it
/// undefined.
pub struct Division<T, const REST: bool>(PhantomData<T>);

/// A float that holds both operands exactly cannot round their quotient up to the next integer.
macro_rules! divisions {
    ($($t:ty: $float:ty),*) => {$(
        impl<const REST: bool> Op for Division<$t, REST> {
            type A = $t;
            type B = $t;
            type C = ();
            type Out = $t;

            #[inline(always)]
            fn apply<const FMA: bool>(a: $t, b: $t, (): ()) -> $t {
                let quotient: $t = (a as $float / b as $float).truncate();
                if REST { a.wrapping_sub(quotient.wrapping_mul(b)) } else { quotient }
            }

            #[inline(always)]
            fn needs_fallback(a: $t, b: $t) -> bool {
                let is_inexact = |x: $t| (x as f64).abs() >= 1.0 / f64::EPSILON;
                size_of::<$t>() == 8 && (is_inexact(a) | is_inexact(b))
            }

            fn fallback(a: $t, b: $t) -> $t {
                if REST { a.checked_rem(b) } else { a.checked_div(b) }.unwrap_or(0)
            }
        }
    )*};
}
divisions!(i8: f32, u8: f32, i16: f32, u16: f32, i32: f64, u32: f64, i64: f64, u64: f64);

/// C's `fmod`.
pub struct Remainder<T>(PhantomData<T>);

macro_rules! remainders {
    ($($t:ty),*) => {$(
        impl Op for Remainder<$t> {
            type A = $t;
            type B = $t;
            type C = ();
            type Out = $t;

            /// The remainder is representable, so a fused multiply-add gives it exactly. The
            /// quotient may have been rounded up to the next integer.
            #[inline(always)]
            fn apply<const FMA: bool>(a: $t, b: $t, (): ()) -> $t {
                if !FMA {
                    return a % b;
                }
                let (x, y) = (a.abs(), b.abs());
                let quotient = (x / y).trunc();
                let [rest, more] = [quotient, quotient - 1.0].map(|q| (-q).mul_add(y, x));
                if rest < 0.0 { more } else { rest }.copysign(a)
            }

            #[inline(always)]
            fn needs_fallback(a: $t, b: $t) -> bool {
                !((a.abs() * <$t>::EPSILON < b.abs()) & b.is_finite())
            }

            fn fallback(a: $t, b: $t) -> $t {
                a % b
            }
        }
    )*};
}
remainders!(f32, f64);
