//! The elementwise methods.

use super::operand::graph;
use super::{Axes, Expr, Max, Operand, define_methods};
use crate::algorithms::elementwise::{all_close, is_close, powi, scaled};
use crate::element::{Element, Float, Inexact, Numeric, Ordered, Scalar, dtype};
use crate::graph::Graph;
use ndarray::{Axis, DimMax, Dimension, Ix0};
use num_complex::Complex;
use usm_kernels::ops::Op;

/// Calls a macro with the list of elementwise methods. Most are one row, which gives the name, the
/// operator, the element type of the result and the bounds on `T`.
macro_rules! elementwise_methods {
    ($with:ident) => {
        elementwise_methods! { @unary $with
            /// The absolute value. The least signed integer stays as it is.
            abs Abs T [Numeric + Ordered];
            /// The square root.
            sqrt Sqrt T [Inexact];
            /// `e` to the power of each element.
            exp Exp T [Inexact];
            /// The natural logarithm.
            #[doc(alias = "log")]
            ln Ln T [Inexact];
            /// The sine.
            sin Sin T [Inexact];
            /// The hyperbolic tangent.
            tanh Tanh T [Inexact];
            /// The distance from zero, which is the absolute value of a complex number.
            #[doc(alias = "absolute")]
            magnitude Abs T::Real [Inexact];
            /// The angle from the positive real axis, from -π to π.
            #[doc(alias = "arg")]
            angle Angle T::Real [Inexact];
            /// The real part.
            #[doc(alias = "real")]
            re Re T::Real [Inexact];
            /// The imaginary part, which is 0 for a float.
            #[doc(alias = "imag")]
            im Im T::Real [Inexact];
            /// The complex conjugate. A real number is its own.
            conj Conj T [Numeric];
            /// The projection on the Riemann sphere, where all complex infinities are one.
            proj Proj T [Inexact];
            /// Each element over its magnitude, and 0 for 0.
            sign Sign T [Numeric];
            /// As Rust's: -1, 0 or 1 for an integer, and -1 or 1 for a float, even for a zero.
            signum Signum T [Numeric + Ordered];
            /// Whether the sign bit is set, as it is in -0.
            #[doc(alias = "signbit")]
            is_sign_negative IsSignNegative bool [Float];
            /// Rounded down.
            floor Floor T [Numeric + Ordered];
            /// Rounded up.
            ceil Ceil T [Numeric + Ordered];
            /// Rounded towards zero.
            trunc Trunc T [Numeric + Ordered];
            /// Rounded to the nearest integer, with halves away from zero as in Rust.
            round Round T [Float];
            /// Rounded to the nearest integer, with halves to the even one as NumPy's `round`.
            #[doc(alias = "rint")]
            round_ties_even RoundTiesEven T [Numeric];
            /// The reciprocal of the square root.
            rsqrt Rsqrt T [Float];
            /// The cube root.
            cbrt Cbrt T [Float];
            /// 2 to the power of each element.
            exp2 Exp2 T [Inexact];
            /// `exp(x) - 1`, accurate near 0.
            #[doc(alias = "expm1")]
            exp_m1 ExpM1 T [Inexact];
            /// `ln(1 + x)`, accurate near 0.
            #[doc(alias = "log1p")]
            ln_1p Ln1p T [Inexact];
            /// The logarithm to base 2.
            log2 Log2 T [Inexact];
            /// The logarithm to base 10.
            log10 Log10 T [Inexact];
            /// The cosine.
            cos Cos T [Inexact];
            /// The tangent.
            tan Tan T [Inexact];
            /// The inverse sine.
            #[doc(alias = "arcsin")]
            asin Asin T [Inexact];
            /// The inverse cosine.
            #[doc(alias = "arccos")]
            acos Acos T [Inexact];
            /// The inverse tangent.
            #[doc(alias = "arctan")]
            atan Atan T [Inexact];
            /// The hyperbolic sine.
            sinh Sinh T [Inexact];
            /// The hyperbolic cosine.
            cosh Cosh T [Inexact];
            /// The inverse hyperbolic sine.
            #[doc(alias = "arcsinh")]
            asinh Asinh T [Inexact];
            /// The inverse hyperbolic cosine.
            #[doc(alias = "arccosh")]
            acosh Acosh T [Inexact];
            /// The inverse hyperbolic tangent.
            #[doc(alias = "arctanh")]
            atanh Atanh T [Inexact];
            /// `1 - erf(x)`, accurate for large `x`.
            erfc Erfc T [Float];
            /// The error function.
            erf Erf T [Float];
            /// Whether each element is NaN, or has a part that is.
            #[doc(alias = "isnan")]
            is_nan IsNan bool [Inexact];
            /// Whether each element is infinite, or has a part that is.
            #[doc(alias = "isinf")]
            is_infinite IsInfinite bool [Inexact];
            /// Whether each element is neither infinite nor NaN.
            #[doc(alias = "isfinite")]
            is_finite IsFinite bool [Inexact];
        }
        elementwise_methods! { @binary $with
            /// Division that rounds down, as NumPy's `//`. The operator `/` truncates.
            floor_divide FloorDivide T [Numeric + Ordered];
            /// What `floor_divide` leaves, with the sign of `other` as NumPy's `%`.
            ///
            /// The operator `%` truncates.
            #[doc(alias = "mod")]
            remainder Remainder T [Numeric + Ordered];
            /// To the power `other`. A negative power of an integer is its truncated reciprocal.
            #[doc(alias = "power")]
            pow Pow T [Numeric];
            /// To the power `other`, under ndarray's name for it.
            powf Pow T [Inexact];
            /// The angle of the point `(other, self)`.
            #[doc(alias = "arctan2")]
            atan2 Atan2 T [Float];
            /// `sqrt(self² + other²)`, with no overflow on the way.
            hypot Hypot T [Float];
            /// With the sign of `other`.
            copysign CopySign T [Float];
            /// `ln(exp(self) + exp(other))`, with no overflow on the way.
            logaddexp LogAddExp T [Float];
            /// The neighbouring float on the side of `other`.
            nextafter NextAfter T [Float];
            /// The greater of each pair, or NaN if either is.
            maximum Maximum T [Ordered];
            /// The lesser of each pair, or NaN if either is.
            minimum Minimum T [Ordered];
            /// `self == other`, for each pair.
            equal Equal bool [Element];
            /// `self != other`, for each pair.
            not_equal NotEqual bool [Element];
            /// `self < other`, for each pair.
            less Less bool [Ordered];
            /// `self <= other`, for each pair.
            less_equal LessEqual bool [Ordered];
            /// `self > other`, for each pair.
            greater Greater bool [Ordered];
            /// `self >= other`, for each pair.
            greater_equal GreaterEqual bool [Ordered];
        }
        $with! {
            /// Each element converted as by Rust's `as`.
            ///
            /// Integers wrap. A float that becomes an integer is truncated and saturates, and NaN
            /// gives 0. Whatever is not zero becomes `true`, and a complex number becomes real by
            /// losing its imaginary part.
            #[doc(alias = "astype")]
            fn cast[U: Element](x) -> Expr<'a, U, D> where [] { x.cast(dtype::<U>()) }

            /// Each element times itself.
            #[doc(alias = "square")]
            fn pow2[](x) -> Expr<'a, T, D> where [T: Numeric] { x.binary(Op::Mul, x) }

            /// To a whole power, by repeated squaring as in Rust. Each exponent is its own kernel.
            fn powi[](x, n: i32) -> Expr<'a, T, D> where [T: Numeric] { powi(x, n) }

            /// One over each element.
            #[doc(alias = "reciprocal")]
            fn recip[](x) -> Expr<'a, T, D> where [T: Inexact] { x.constant(1.0).binary(Op::Div, x) }

            /// From radians to degrees.
            fn to_degrees[](x) -> Expr<'a, T, D> where [T: Float] {
                scaled(x, 1f64.to_degrees())
            }

            /// From degrees to radians.
            fn to_radians[](x) -> Expr<'a, T, D> where [T: Float] {
                scaled(x, 1f64.to_radians())
            }

            /// The complex numbers with these real parts and those imaginary parts.
            fn with_im[R: Operand<'a, T>](x, im: R) -> Expr<'a, Complex<T>, Max<D, R::Dim>>
            where [Complex<T>: Element, D: DimMax<R::Dim>] {
                Graph::op(Op::WithIm, Some(dtype::<Complex<T>>()), [x.clone(), graph(im)])
            }

            /// `self * a + b`, rounded once. Nothing else fuses a product with a sum.
            #[doc(alias = "fma")]
            fn mul_add[A: Operand<'a, T>, B: Operand<'a, T>](x, a: A, b: B)
            -> Expr<'a, T, Max<Max<D, A::Dim>, B::Dim>>
            where [T: Numeric, D: DimMax<A::Dim>, Max<D, A::Dim>: DimMax<B::Dim>] {
                Graph::op(Op::MulAdd, Some(dtype::<T>()), [x.clone(), graph(a), graph(b)])
            }

            /// No less than `min` and then no greater than `max`, or NaN if any of the three is.
            #[doc(alias = "clip")]
            fn clamp[A: Operand<'a, T>, B: Operand<'a, T>](x, min: A, max: B)
            -> Expr<'a, T, Max<Max<D, A::Dim>, B::Dim>>
            where [T: Ordered, D: DimMax<A::Dim>, Max<D, A::Dim>: DimMax<B::Dim>] {
                x.binary(Op::Maximum, &graph(min)).binary(Op::Minimum, &graph(max))
            }

            /// Whether each pair is equal, or finite and within `atol + rtol * |other|`.
            #[doc(alias = "isclose")]
            fn is_close[R: Operand<'a, T>](x, other: R, rtol: T::Real, atol: T::Real)
            -> Expr<'a, bool, Max<D, R::Dim>>
            where [T: Inexact, D: DimMax<R::Dim>] {
                is_close(x, &graph(other), [rtol, atol].map(Scalar::new))
            }

            /// Whether [`is_close`](Self::is_close) holds everywhere.
            #[doc(alias = "allclose")]
            fn all_close[](x, other: impl Operand<'a, T>, rtol: T::Real, atol: T::Real)
            -> Expr<'a, bool, Ix0>
            where [T: Inexact] {
                all_close(x, &graph(other), [rtol, atol].map(Scalar::new), None, false)
            }

            /// [`all_close`](Self::all_close) along one axis, which is removed.
            fn all_close_axis[R: Operand<'a, T>](
                x, axis: Axis, other: R, rtol: T::Real, atol: T::Real
            ) -> Expr<'a, bool, <Max<D, R::Dim> as Dimension>::Smaller>
            where [T: Inexact, D: DimMax<R::Dim>] {
                all_close(x, &graph(other), [rtol, atol].map(Scalar::new), Some(&[axis]), false)
            }

            /// [`all_close`](Self::all_close) along some axes, which are kept with length 1.
            fn all_close_keep[R: Operand<'a, T>](
                x, axes: impl Axes, other: R, rtol: T::Real, atol: T::Real
            ) -> Expr<'a, bool, Max<D, R::Dim>> where [T: Inexact, D: DimMax<R::Dim>] {
                let tolerances = [rtol, atol].map(Scalar::new);
                all_close(x, &graph(other), tolerances, Some(axes.as_axes()), true)
            }
        }
    };
    (@unary $with:ident $(
        $(#[$($meta:tt)*])* $name:ident $op:ident $result:ty [$($bound:tt)*];
    )*) => {
        $with! { $(
            $(#[$($meta)*])*
            fn $name[](x) -> Expr<'a, $result, D> where [T: $($bound)*] {
                Graph::op(Op::$op, Some(dtype::<$result>()), [x.clone()])
            }
        )* }
    };
    (@binary $with:ident $(
        $(#[$($meta:tt)*])* $name:ident $op:ident $result:ty [$($bound:tt)*];
    )*) => {
        $with! { $(
            $(#[$($meta)*])*
            fn $name[R: Operand<'a, T>](x, other: R) -> Expr<'a, $result, Max<D, R::Dim>>
            where [T: $($bound)*, D: DimMax<R::Dim>] {
                Graph::op(Op::$op, Some(dtype::<$result>()), [x.clone(), graph(other)])
            }
        )* }
    };
}
pub(crate) use elementwise_methods;

elementwise_methods!(define_methods);

impl<'a, D: Dimension> Expr<'a, bool, D> {
    /// `x` where this is true, and `y` elsewhere. Both are computed everywhere.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[-2, 3], &queue)?;
    /// assert_eq!(a.greater(0).if_else(&a, 0).to_vec()?, [0, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "where")]
    #[allow(clippy::type_complexity, reason = "three ranks broadcast")]
    pub fn if_else<T: Element, X: Operand<'a, T>, Y: Operand<'a, T>>(
        &self,
        x: X,
        y: Y,
    ) -> Expr<'a, T, Max<Max<D, X::Dim>, Y::Dim>>
    where
        D: DimMax<X::Dim>,
        Max<D, X::Dim>: DimMax<Y::Dim>,
    {
        Expr::new(Graph::op(
            Op::IfElse,
            Some(dtype::<T>()),
            [self.graph.clone(), graph(x), graph(y)],
        ))
    }
}
