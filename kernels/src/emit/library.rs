//! The float primitives that are library functions, by their names in C and in `OpenCL.std`.

use crate::ir::{Binary, Unary};
use spirv::OpenclStd100Op as Std;

pub type Function = (&'static str, Std);

pub const FMA: Function = ("fma", Std::fma);
pub const MUL_HIGH: Function = ("mul_hi", Std::u_mul_hi);

macro_rules! library {
    ($name:ident($kind:ident): $($op:ident $function:ident),*) => {
        pub fn $name(op: $kind) -> Option<Function> {
            match op {
                $($kind::$op => Some((stringify!($function), Std::$function)),)*
                _ => None,
            }
        }
    };
}

library!(unary(Unary): Abs fabs, Sqrt sqrt, Cbrt cbrt, Floor floor, Ceil ceil, Trunc trunc,
    Rint rint, Exp exp, Exp2 exp2, ExpM1 expm1, Ln log, Log2 log2, Log10 log10, Ln1p log1p,
    Sin sin, Cos cos, Tan tan, Asin asin, Acos acos, Atan atan, Sinh sinh, Cosh cosh, Tanh tanh,
    Asinh asinh, Acosh acosh, Atanh atanh, Erf erf, Erfc erfc);
library!(binary(Binary): Rem fmod, Pow pow, Atan2 atan2, Hypot hypot, CopySign copysign);
