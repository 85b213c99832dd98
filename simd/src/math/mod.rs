//! Elementary functions for `f32` and `f64`, as branch-free scalar code that the loop vectoriser
//! turns into SIMD. Imports nothing else from this crate.
//!
//! A caller runs `fast` over a block, then `fallback` on the rare elements for which
//! `needs_fallback` holds. Together they meet OpenCL's full-profile error bounds and give the
//! special values of C99 Annex F. `FMA` says whether the calling code is compiled with fused
//! multiply-add.
//!
//! Most functions are a range reduction, a fitted polynomial and a reconstruction. The coefficients
//! are in `usm_kernels`. Read `real` (the shared steps) first, then `exp`, `log`, `trig` and `root`,
//! then `pow` and `erf`. A file imports only from those before it.

mod erf;
mod exp;
mod log;
mod pow;
mod real;
mod root;
#[cfg(test)]
mod tests;
mod trig;

pub use root::HYPOT_RANGES;

/// A function of one argument.
pub(crate) trait Function<T> {
    /// The result, or an arbitrary value where [`Self::needs_fallback`] holds.
    fn fast<const FMA: bool>(x: T) -> T;

    /// Whether `x` needs [`Self::fallback`].
    #[inline(always)]
    fn needs_fallback(_x: T) -> bool {
        false
    }

    /// The result for any argument, in scalar code.
    fn fallback(x: T) -> T;
}

/// A function of two arguments.
pub(crate) trait Function2<T> {
    /// The result, or an arbitrary value where [`Self::needs_fallback`] holds.
    fn fast<const FMA: bool>(x: T, y: T) -> T;

    /// Whether the pair needs [`Self::fallback`].
    #[inline(always)]
    fn needs_fallback(_x: T, _y: T) -> bool {
        false
    }

    /// The result for any arguments, in scalar code.
    fn fallback(x: T, y: T) -> T;
}

/// Declares each `Name: fast form, libm name[, test for the fallback];` for both types.
macro_rules! functions {
    ($trait:ident $args:tt: $($name:ident: $fast:path, $fallback:ident $(, $needs_fallback:path)?;)*) => {$(
        pub(crate) struct $name;
        functions!(@impl f32, $trait $args, $name, $fast, $fallback $(, $needs_fallback)?);
        functions!(@impl f64, $trait $args, $name, $fast, $fallback $(, $needs_fallback)?);
    )*};
    (@impl $t:ty, $trait:ident ($($x:ident),*), $name:ident, $fast:path, $fallback:ident $(, $needs_fallback:path)?) => {
        impl $trait<$t> for $name {
            #[inline(always)]
            fn fast<const FMA: bool>($($x: $t),*) -> $t {
                use $fast as fast;
                fast::<$t, FMA>($($x),*)
            }

            functions!(@needs_fallback $t, ($($x),*) $(, $needs_fallback)?);

            fn fallback($($x: $t),*) -> $t {
                libm::Libm::<$t>::$fallback($($x),*)
            }
        }
    };
    (@needs_fallback $t:ty, $args:tt) => {};
    (@needs_fallback $t:ty, ($($x:ident),*), $needs_fallback:path) => {
        #[inline(always)]
        fn needs_fallback($($x: $t),*) -> bool {
            $needs_fallback($($x),*)
        }
    };
}

functions! {
    Function(x):
    Exp: exp::exp, exp;
    Exp2: exp::exp2, exp2;
    ExpM1: exp::exp_m1, expm1;
    Ln: log::ln, log;
    Log2: log::log2, log2;
    Log10: log::log10, log10;
    Ln1p: log::ln_1p, log1p;
    Sin: trig::sin, sin, trig::reduction_needs_fallback;
    Cos: trig::cos, cos, trig::reduction_needs_fallback;
    Tan: trig::tan, tan, trig::reduction_needs_fallback;
    Asin: trig::asin, asin;
    Acos: trig::acos, acos;
    Atan: trig::atan, atan;
    Sinh: exp::sinh, sinh, exp::hyperbolic_needs_fallback;
    Cosh: exp::cosh, cosh, exp::hyperbolic_needs_fallback;
    Tanh: exp::tanh, tanh;
    Asinh: log::asinh, asinh, log::asinh_needs_fallback;
    Acosh: log::acosh, acosh, log::acosh_needs_fallback;
    Atanh: log::atanh, atanh;
    Erf: erf::erf, erf;
    Erfc: erf::erfc, erfc;
    Cbrt: root::cbrt, cbrt;
}

functions! {
    Function2(x, y):
    Pow: pow::pow, pow;
    Atan2: trig::atan2, atan2;
    Hypot: root::hypot, hypot;
}
