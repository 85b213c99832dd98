//! The handler for each primitive of the IR and each type.

use super::arithmetic::{Add, Max, Min, Mul, Sub};
use super::division::{Division, Remainder};
use super::lanes::Lane;
use super::map::Op;
use super::{Handler, Isa};
use crate::math::{self, Function, Function2};
use std::marker::PhantomData;
use usm_kernels::ir::{Binary, Compare, Ty, Unary};

/// How many additions an elementary function takes, going by `ln` and `erf` on AVX2.
const ELEMENTARY: u32 = 12;

struct OfOne<F, T>(PhantomData<(F, T)>);

impl<F: Function<T>, T: Lane> Op for OfOne<F, T> {
    type A = T;
    type B = ();
    type C = ();
    type Out = T;

    const IS_LONG: bool = true;

    #[inline(always)]
    fn apply<const FMA: bool>(x: T, (): (), (): ()) -> T {
        F::fast::<FMA>(x)
    }

    #[inline(always)]
    fn needs_fallback(x: T, (): ()) -> bool {
        F::needs_fallback(x)
    }

    fn fallback(x: T, (): ()) -> T {
        F::fallback(x)
    }
}

struct OfTwo<F, T>(PhantomData<(F, T)>);

impl<F: Function2<T>, T: Lane> Op for OfTwo<F, T> {
    type A = T;
    type B = T;
    type C = ();
    type Out = T;

    const IS_LONG: bool = true;

    #[inline(always)]
    fn apply<const FMA: bool>(x: T, y: T, (): ()) -> T {
        F::fast::<FMA>(x, y)
    }

    #[inline(always)]
    fn needs_fallback(x: T, y: T) -> bool {
        F::needs_fallback(x, y)
    }

    fn fallback(x: T, y: T) -> T {
        F::fallback(x, y)
    }
}

pub fn unary(isa: Isa, op: Unary, ty: Ty) -> Handler {
    macro_rules! each {
        ($types:tt |$x:ident| $body:expr) => {
            with_type!($types ty, T => handler!(isa, |$x: T| -> T { $body }))
        };
    }
    macro_rules! table {
        ($($name:ident)*) => {
            match op {
                Unary::Neg if ty.is_float() => each!(float |x| -x),
                Unary::Neg => each!(bits |x| x.wrapping_neg()),
                Unary::Not if ty == Ty::Bool => handler!(isa, |x: u8| -> u8 { x ^ 1 }),
                Unary::CountOnes => handler!(isa, |x: u32| -> u32 { x.count_ones() }),
                Unary::Not => each!(bits |x| !x),
                Unary::Abs => each!(float |x| x.abs()),
                Unary::Sqrt => each!(float |x| x.sqrt()).slower(5),
                Unary::Floor => each!(float |x| x.floor()),
                Unary::Ceil => each!(float |x| x.ceil()),
                Unary::Trunc => each!(float |x| x.trunc()),
                Unary::Rint => each!(float |x| x.round_ties_even()),
                $(Unary::$name => {
                    with_type!(float ty, T => Handler::of::<OfOne<math::$name, T>>(isa))
                        .slower(ELEMENTARY)
                })*
            }
        };
    }
    table!(Cbrt Exp Exp2 ExpM1 Ln Log2 Log10 Ln1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh
        Acosh Atanh Erf Erfc)
}

pub fn binary(isa: Isa, op: Binary, ty: Ty) -> Handler {
    macro_rules! each {
        ($types:tt |$a:ident, $b:ident| $body:expr) => {
            with_type!($types ty, T => handler!(isa, |$a: T, $b: T| -> T { $body }))
        };
    }
    macro_rules! wrapping {
        ($op:ident) => {
            if ty.is_float() {
                with_type!(float ty, T => Handler::of::<$op<T>>(isa))
            } else {
                with_type!(bits ty, T => Handler::of::<$op<T>>(isa))
            }
        };
    }
    macro_rules! elementary {
        ($name:ident) => {
            with_type!(float ty, T => Handler::of::<OfTwo<math::$name, T>>(isa)).slower(ELEMENTARY)
        };
    }
    match op {
        Binary::Add => wrapping!(Add),
        Binary::Sub => wrapping!(Sub),
        Binary::Mul => wrapping!(Mul),
        Binary::MulHigh => {
            handler!(isa, |a: u32, b: u32| -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 })
        }
        Binary::Div if ty.is_float() => each!(float | a, b | a / b).slower(4),
        Binary::Rem if ty.is_float() => {
            with_type!(float ty, T => Handler::of::<Remainder<T>>(isa)).slower(6)
        }
        Binary::Div => with_type!(int ty, T => Handler::of::<Division<T, false>>(isa)).slower(8),
        Binary::Rem => with_type!(int ty, T => Handler::of::<Division<T, true>>(isa)).slower(8),
        Binary::And => each!(bits | a, b | a & b),
        Binary::Or => each!(bits | a, b | a | b),
        Binary::Xor => each!(bits | a, b | a ^ b),
        Binary::Shl => each!(bits | a, b | a.wrapping_shl(b as _)),
        Binary::Shr => each!(int | a, b | a.wrapping_shr(b as _)),
        Binary::Min => with_type!(number ty, T => Handler::of::<Min<T>>(isa)),
        Binary::Max => with_type!(number ty, T => Handler::of::<Max<T>>(isa)),
        Binary::Pow => elementary!(Pow),
        Binary::Atan2 => elementary!(Atan2),
        Binary::Hypot => elementary!(Hypot),
        Binary::CopySign => each!(float | a, b | a.copysign(b)),
    }
}

/// `ty` is that of the operands.
pub fn compare(isa: Isa, op: Compare, ty: Ty) -> Handler {
    macro_rules! each {
        ($types:tt $op:tt) => {
            with_type!($types ty, T => handler!(isa, |a: T, b: T| -> u8 { u8::from(a $op b) }))
        };
    }
    match op {
        Compare::Eq if ty.is_float() => each!(float ==),
        Compare::Ne if ty.is_float() => each!(float !=),
        Compare::Eq => each!(bits ==),
        Compare::Ne => each!(bits !=),
        Compare::Lt => each!(number <),
        Compare::Le => each!(number <=),
    }
}

pub fn fma(isa: Isa, ty: Ty) -> Handler {
    with_type!(float ty, T => handler!(isa, |a: T, b: T, c: T| -> T { a.mul_add(b, c) }))
}

pub fn select(isa: Isa, ty: Ty) -> Handler {
    with_type!(bits ty, T => handler!(isa, |cond: u8, yes: T, no: T| -> T {
        std::hint::select_unpredictable(cond == 0, no, yes)
    }))
}

/// The function that computes a new mask from the current one and a condition: a lane stays active
/// if its condition equals `wanted`.
pub fn mask_where(isa: Isa, wanted: bool) -> Handler {
    if wanted {
        binary(isa, Binary::And, Ty::Bool)
    } else {
        handler!(isa, |active: u8, cond: u8| -> u8 { active & !cond })
    }
}
