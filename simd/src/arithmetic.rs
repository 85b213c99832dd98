//! The binary operators that maps share with reductions, atomics and fused pairs.

use super::lanes::Lane;
use super::map::Op;
use std::marker::PhantomData;

/// A number whose arithmetic wraps or rounds, and never traps.
pub trait Number: Lane + PartialOrd {
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn is_nan(self) -> bool;
}

macro_rules! numbers {
    ($($t:ty)*: $add:path, $sub:path, $mul:path) => {$(
        impl Number for $t {
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                $add(self, other)
            }

            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                $sub(self, other)
            }

            #[inline(always)]
            fn mul(self, other: Self) -> Self {
                $mul(self, other)
            }

            #[inline(always)]
            #[allow(clippy::eq_op)]
            fn is_nan(self) -> bool {
                self != self
            }
        }
    )*};
}
numbers!(i8 i16 i32 i64 u8 u16 u32 u64: Self::wrapping_add, Self::wrapping_sub, Self::wrapping_mul);
numbers!(f32 f64: std::ops::Add::add, std::ops::Sub::sub, std::ops::Mul::mul);

/// A function of two numbers of one type.
pub trait Operator {
    type T: Number;
    fn of(a: Self::T, b: Self::T) -> Self::T;
}

macro_rules! operators {
    ($($name:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        pub struct $name<T>(PhantomData<T>);

        impl<T: Number> Operator for $name<T> {
            type T = T;

            #[inline(always)]
            fn of($a: T, $b: T) -> T {
                $body
            }
        }
    )*};
}

operators! {
    Add |a, b| a.add(b);
    Sub |a, b| a.sub(b);
    Mul |a, b| a.mul(b);
    Min |a, b| if (a < b) | a.is_nan() { a } else { b };
    Max |a, b| if (a > b) | a.is_nan() { a } else { b };
}

impl<O: Operator> Op for O {
    type A = O::T;
    type B = O::T;
    type C = ();
    type Out = O::T;

    #[inline(always)]
    fn apply<const FMA: bool>(a: O::T, b: O::T, (): ()) -> O::T {
        O::of(a, b)
    }
}
