//! Dispatch from a run-time [`DType`] to a Rust type, and back.

use super::dtype::DType;
use super::number::Number;
use crate::support::samples::Sample;
use fastrand::Rng;
use usm_ndarray::half::{bf16, f16};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::prelude::*;

pub type Dyn<'a, T> = Expr<'a, T, IxDyn>;

pub trait Typed: Sample {
    fn erase(x: Dyn<'_, Self>) -> Untyped<'_>;
    fn restore<'a>(x: &Untyped<'a>) -> Dyn<'a, Self>;
    fn to_number(self) -> Number;
    /// `x` is one of its values.
    fn from_number(x: Number) -> Self;
}

macro_rules! types {
    ($($name:ident $t:ty: $to:expr, $from:pat => $value:expr;)*) => {
        /// An expression of any type.
        #[derive(Clone)]
        pub enum Untyped<'a> { $($name(Dyn<'a, $t>)),* }

        impl Untyped<'_> {
            pub fn dtype(&self) -> DType {
                match self { $(Self::$name(_) => DType::$name),* }
            }
        }

        $(pub type $name = $t;

        impl Typed for $t {
            fn erase(x: Dyn<'_, Self>) -> Untyped<'_> {
                Untyped::$name(x)
            }

            fn restore<'a>(x: &Untyped<'a>) -> Dyn<'a, Self> {
                let Untyped::$name(x) = x else { unreachable!("the reference checks types") };
                x.clone()
            }

            fn to_number(self) -> Number {
                $to(self)
            }

            fn from_number(x: Number) -> Self {
                let $from = x else { unreachable!("inputs and scalars are known") };
                $value
            }
        })*
    };
}

fn int(n: impl Into<i128>) -> Number {
    Number::Int(n.into())
}

fn real(x: impl Into<f64>) -> Number {
    x.into().into()
}

fn complex(z: Complex<impl Into<f64>>) -> Number {
    Number::Complex(z.re.into(), z.im.into())
}

types! {
    Bool bool: int, Number::Int(n) => n != 0;
    I8 i8: int, Number::Int(n) => n as _;
    I16 i16: int, Number::Int(n) => n as _;
    I32 i32: int, Number::Int(n) => n as _;
    I64 i64: int, Number::Int(n) => n as _;
    U8 u8: int, Number::Int(n) => n as _;
    U16 u16: int, Number::Int(n) => n as _;
    U32 u32: int, Number::Int(n) => n as _;
    U64 u64: int, Number::Int(n) => n as _;
    F16 f16: real, Number::Real(x, _) => f16::from_f64(x);
    Bf16 bf16: real, Number::Real(x, _) => bf16::from_f64(x);
    F32 f32: real, Number::Real(x, _) => x as _;
    F64 f64: real, Number::Real(x, _) => x;
    C32 Complex<f32>: complex, Number::Complex(re, im) => Complex::new(re as _, im as _);
    C64 Complex<f64>: complex, Number::Complex(re, im) => Complex::new(re, im);
}

/// Evaluates an expression with `$t` as the Rust type for a dtype of some family.
macro_rules! with_type {
    ($t:ident: Any $($rest:tt)*) => {
        with_type!($t: [Bool I8 I16 I32 I64 U8 U16 U32 U64 F16 Bf16 F32 F64 C32 C64] $($rest)*)
    };
    ($t:ident: Numeric $($rest:tt)*) => {
        with_type!($t: [I8 I16 I32 I64 U8 U16 U32 U64 F16 Bf16 F32 F64 C32 C64] $($rest)*)
    };
    ($t:ident: Ordered $($rest:tt)*) => {
        with_type!($t: [Bool I8 I16 I32 I64 U8 U16 U32 U64 F16 Bf16 F32 F64] $($rest)*)
    };
    ($t:ident: Real $($rest:tt)*) => {
        with_type!($t: [I8 I16 I32 I64 U8 U16 U32 U64 F16 Bf16 F32 F64] $($rest)*)
    };
    ($t:ident: Float $($rest:tt)*) => { with_type!($t: [F16 Bf16 F32 F64] $($rest)*) };
    ($t:ident: Bits $($rest:tt)*) => { with_type!($t: [Bool I8 I16 I32 I64 U8 U16 U32 U64] $($rest)*) };
    ($t:ident: Integer $($rest:tt)*) => { with_type!($t: [I8 I16 I32 I64 U8 U16 U32 U64] $($rest)*) };
    ($t:ident: [$($name:ident)*] = $dtype:expr, $body:expr) => {
        match $dtype {
            $(DType::$name => {
                type $t = $crate::programs::typed::$name;
                $body
            })*
            #[allow(unreachable_patterns, reason = "one family has every type")]
            _ => unreachable!("the reference checks types"),
        }
    };
}
pub(super) use with_type;

/// Any value, and often an extreme one.
pub fn any_value(dtype: DType, rng: &mut Rng) -> Number {
    with_type!(T: Any = dtype, T::any(rng).to_number())
}
