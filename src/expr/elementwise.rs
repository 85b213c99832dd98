//! The elementwise methods.

use super::examples::example;
use super::operand::graph;
use super::{Axes, Expr, Max, Operand, RightOperand, define_methods};
use crate::algorithms::elementwise::{all_close, is_close, powi, scaled};
use crate::element::{Element, Float, Inexact, Numeric, Ordered, dtype};
#[cfg(doc)]
use crate::error::Error;
use crate::graph::Graph;
use ndarray::{Axis, DimMax, Dimension, Ix0};
use num_complex::Complex;
use usm_kernels::ops::Op;

/// Calls a macro with the list of elementwise methods. Most are one row, which gives the name, the
/// operator, the element type of the result and the bounds on `T`. After the colon comes its
/// example: the elements of each operand, and NumPy's result, exact (`==`) or rounded (`~`).
macro_rules! elementwise_methods {
    ($with:ident) => {
        elementwise_methods! { @unary $with
            /// The absolute value. The minimum of a signed integer type wraps to itself.
            abs Abs T [Numeric + Ordered]: "-2, 3" == "2, 3";
            /// The square root.
            sqrt Sqrt T [Inexact]: "4f32, 9.0" == "2.0, 3.0";
            /// `e` to the power of each element.
            exp Exp T [Inexact]: "0f32, 1.0" ~ "1.0, 2.7183";
            /// The natural logarithm.
            #[doc(alias = "log")]
            ln Ln T [Inexact]: "1f32, 2.0" ~ "0.0, 0.6931";
            /// The sine.
            sin Sin T [Inexact]: "0f32, 1.0" ~ "0.0, 0.8415";
            /// The hyperbolic tangent.
            tanh Tanh T [Inexact]: "0f32, 1.0" ~ "0.0, 0.7616";
            /// The distance from zero, which is the absolute value of a complex number.
            #[doc(alias = "absolute")]
            magnitude Abs T::Real [Inexact]: "Complex::new(3f32, -4.0)" ~ "5.0";
            /// The angle from the positive real axis, from -π to π.
            #[doc(alias = "arg")]
            angle Angle T::Real [Inexact]: "Complex::new(1f32, 1.0)" ~ "0.7854";
            /// The real part.
            #[doc(alias = "real")]
            re Re T::Real [Inexact]: "Complex::new(3f32, -4.0)" == "3.0";
            /// The imaginary part, which is 0 for a float.
            #[doc(alias = "imag")]
            im Im T::Real [Inexact]: "Complex::new(3f32, -4.0)" == "-4.0";
            /// The complex conjugate. A real number is its own.
            conj Conj T [Numeric]: "Complex::new(3f32, -4.0)" == "Complex::new(3.0, 4.0)";
            /// The projection on the Riemann sphere, where all complex infinities are one.
            proj Proj T [Inexact]:
                "Complex::new(1f32, f32::INFINITY)" == "Complex::new(f32::INFINITY, 0.0)";
            /// Each element divided by its magnitude, and 0 for 0.
            sign Sign T [Numeric]: "-2f32, 0.0, 3.0" == "-1.0, 0.0, 1.0";
            /// As Rust's: -1, 0 or 1 for an integer, and -1 or 1 for a float, even for a zero.
            signum Signum T [Numeric + Ordered]: "-2f32, 0.0, 3.0" == "-1.0, 1.0, 1.0";
            /// Whether the sign bit is set, as it is in -0.
            #[doc(alias = "signbit")]
            is_sign_negative IsSignNegative bool [Float]: "-0f32, 0.0" == "true, false";
            /// Rounded down.
            floor Floor T [Numeric + Ordered]: "-1.5f32, 2.5" == "-2.0, 2.0";
            /// Rounded up.
            ceil Ceil T [Numeric + Ordered]: "-1.5f32, 2.5" == "-1.0, 3.0";
            /// Rounded towards zero.
            trunc Trunc T [Numeric + Ordered]: "-1.5f32, 2.5" == "-1.0, 2.0";
            /// Rounded to the nearest integer, with halves away from zero as in Rust.
            round Round T [Float]: "-1.5f32, 2.5" == "-2.0, 3.0";
            /// Rounded to the nearest integer, with halves to the even one as NumPy's `round`.
            #[doc(alias = "rint")]
            round_ties_even RoundTiesEven T [Numeric]: "-1.5f32, 2.5" == "-2.0, 2.0";
            /// The reciprocal of the square root.
            rsqrt Rsqrt T [Float]: "4f32, 16.0" ~ "0.5, 0.25";
            /// The cube root.
            cbrt Cbrt T [Float]: "-8f32, 27.0" ~ "-2.0, 3.0";
            /// 2 to the power of each element.
            exp2 Exp2 T [Inexact]: "-1f32, 3.0" ~ "0.5, 8.0";
            /// `exp(x) - 1`, accurate near 0.
            #[doc(alias = "expm1")]
            exp_m1 ExpM1 T [Inexact]: "0f32, 1.0" ~ "0.0, 1.7183";
            /// `ln(1 + x)`, accurate near 0.
            #[doc(alias = "log1p")]
            ln_1p Ln1p T [Inexact]: "0f32, 1.0" ~ "0.0, 0.6931";
            /// The logarithm to base 2.
            log2 Log2 T [Inexact]: "0.5f32, 8.0" ~ "-1.0, 3.0";
            /// The logarithm to base 10.
            log10 Log10 T [Inexact]: "1f32, 100.0" ~ "0.0, 2.0";
            /// The cosine.
            cos Cos T [Inexact]: "0f32, 1.0" ~ "1.0, 0.5403";
            /// The tangent.
            tan Tan T [Inexact]: "0f32, 1.0" ~ "0.0, 1.5574";
            /// The inverse sine.
            #[doc(alias = "arcsin")]
            asin Asin T [Inexact]: "0f32, 1.0" ~ "0.0, 1.5708";
            /// The inverse cosine.
            #[doc(alias = "arccos")]
            acos Acos T [Inexact]: "0f32, 1.0" ~ "1.5708, 0.0";
            /// The inverse tangent.
            #[doc(alias = "arctan")]
            atan Atan T [Inexact]: "0f32, 1.0" ~ "0.0, 0.7854";
            /// The hyperbolic sine.
            sinh Sinh T [Inexact]: "0f32, 1.0" ~ "0.0, 1.1752";
            /// The hyperbolic cosine.
            cosh Cosh T [Inexact]: "0f32, 1.0" ~ "1.0, 1.5431";
            /// The inverse hyperbolic sine.
            #[doc(alias = "arcsinh")]
            asinh Asinh T [Inexact]: "0f32, 1.0" ~ "0.0, 0.8814";
            /// The inverse hyperbolic cosine.
            #[doc(alias = "arccosh")]
            acosh Acosh T [Inexact]: "1f32, 2.0" ~ "0.0, 1.317";
            /// The inverse hyperbolic tangent.
            #[doc(alias = "arctanh")]
            atanh Atanh T [Inexact]: "0f32, 0.5" ~ "0.0, 0.5493";
            /// `1 - erf(x)`, accurate for large `x`.
            erfc Erfc T [Float]: "0f32, 1.0" ~ "1.0, 0.1573";
            /// The error function.
            erf Erf T [Float]: "0f32, 1.0" ~ "0.0, 0.8427";
            /// The logarithm of the gamma function's magnitude.
            #[doc(alias = "gammaln")]
            lgamma Lgamma T [Float]: "0.5f32, 5.0" ~ "0.5724, 3.1781";
            /// The derivative of [`lgamma`](Self::lgamma).
            #[doc(alias = "psi")]
            digamma Digamma T [Float]: "1f32, 5.0" ~ "-0.5772, 1.5061";
            /// The inverse of the error function.
            erfinv Erfinv T [Float]: "0f32, 0.5" ~ "0.0, 0.4769";
            /// The Bessel function of the first kind and order 0.
            #[doc(alias = "j0")]
            bessel_j0 BesselJ0 T [Float]: "1f32, 2.0" ~ "0.7652, 0.2239";
            /// The Bessel function of the first kind and order 1.
            #[doc(alias = "j1")]
            bessel_j1 BesselJ1 T [Float]: "1f32, 2.0" ~ "0.4401, 0.5767";
            /// The Bessel function of the second kind and order 0.
            #[doc(alias = "y0")]
            bessel_y0 BesselY0 T [Float]: "1f32, 2.0" ~ "0.0883, 0.5104";
            /// The Bessel function of the second kind and order 1.
            #[doc(alias = "y1")]
            bessel_y1 BesselY1 T [Float]: "1f32, 2.0" ~ "-0.7812, -0.107";
            /// The modified Bessel function of the first kind and order 0.
            #[doc(alias = "i0")]
            bessel_i0 BesselI0 T [Float]: "1f32, 2.0" ~ "1.2661, 2.2796";
            /// The modified Bessel function of the first kind and order 1.
            #[doc(alias = "i1")]
            bessel_i1 BesselI1 T [Float]: "1f32, 2.0" ~ "0.5652, 1.5906";
            /// The modified Bessel function of the second kind and order 0.
            #[doc(alias = "k0")]
            bessel_k0 BesselK0 T [Float]: "1f32, 2.0" ~ "0.421, 0.1139";
            /// The modified Bessel function of the second kind and order 1.
            #[doc(alias = "k1")]
            bessel_k1 BesselK1 T [Float]: "1f32, 2.0" ~ "0.6019, 0.1399";
            /// Whether each element is NaN, or has a part that is.
            #[doc(alias = "isnan")]
            is_nan IsNan bool [Inexact]: "1f32, f32::INFINITY, f32::NAN" == "false, false, true";
            /// Whether each element is infinite, or has a part that is.
            #[doc(alias = "isinf")]
            is_infinite IsInfinite bool [Inexact]:
                "1f32, f32::INFINITY, f32::NAN" == "false, true, false";
            /// Whether each element is neither infinite nor NaN.
            #[doc(alias = "isfinite")]
            is_finite IsFinite bool [Inexact]:
                "1f32, f32::INFINITY, f32::NAN" == "true, false, false";
        }
        elementwise_methods! { @binary $with
            /// Division that rounds down, as NumPy's `//`. The operator `/` truncates.
            floor_divide FloorDivide T [Numeric + Ordered]: "7, -7" "2, 2" == "3, -4";
            /// The remainder of `floor_divide`, with the sign of `other` as NumPy's `%`.
            ///
            /// The operator `%` truncates.
            #[doc(alias = "mod")]
            remainder Remainder T [Numeric + Ordered]: "7, -7" "3, 3" == "1, 2";
            /// To the power `other`. A negative power of an integer is its truncated reciprocal.
            #[doc(alias = "power")]
            pow Pow T [Numeric]: "2, 3" "3, 2" == "8, 9";
            /// To the power `other`, under ndarray's name for it.
            powf Pow T [Inexact]: "2f32, 9.0" "3.0, 0.5" ~ "8.0, 3.0";
            /// The angle of the point `(other, self)`.
            #[doc(alias = "arctan2")]
            atan2 Atan2 T [Float]: "1f32, 1.0" "1.0, -1.0" ~ "0.7854, 2.3562";
            /// `sqrt(self² + other²)`, with no intermediate overflow.
            hypot Hypot T [Float]: "3f32, 5.0" "4.0, 12.0" ~ "5.0, 13.0";
            /// With the sign of `other`.
            copysign CopySign T [Float]: "1f32, -2.0" "-3.0, 4.0" == "-1.0, 2.0";
            /// `ln(exp(self) + exp(other))`, with no intermediate overflow.
            logaddexp LogAddExp T [Float]: "0f32, 1.0" "0.0, 2.0" ~ "0.6931, 2.3133";
            /// The next float in the direction of `other`.
            nextafter NextAfter T [Float]: "1f32, 1.0" "2.0, 0.0" == "1.0000001, 0.99999994";
            /// The greater of each pair, or NaN if either is.
            maximum Maximum T [Ordered]: "1, 4" "3, 2" == "3, 4";
            /// The lesser of each pair, or NaN if either is.
            minimum Minimum T [Ordered]: "1, 4" "3, 2" == "1, 2";
            /// `self == other`, for each pair.
            equal Equal bool [Element]: "1, 2, 3" "2, 2, 2" == "false, true, false";
            /// `self != other`, for each pair.
            not_equal NotEqual bool [Element]: "1, 2, 3" "2, 2, 2" == "true, false, true";
            /// `self < other`, for each pair.
            less Less bool [Ordered]: "1, 2, 3" "2, 2, 2" == "true, false, false";
            /// `self <= other`, for each pair.
            less_equal LessEqual bool [Ordered]: "1, 2, 3" "2, 2, 2" == "true, true, false";
            /// `self > other`, for each pair.
            greater Greater bool [Ordered]: "1, 2, 3" "2, 2, 2" == "false, false, true";
            /// `self >= other`, for each pair.
            greater_equal GreaterEqual bool [Ordered]: "1, 2, 3" "2, 2, 2" == "false, true, true";
        }
        $with! {
            /// Each element times itself.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[-2, 3], &queue)?;
            /// assert_eq!(a.pow2().to_vec()?, [4, 9]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "square")]
            fn pow2[](x) -> Expr<'a, T, D> where [T: Numeric] { x.binary(Op::Mul, x) }

            /// To an integer power, by repeated squaring as in Rust.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[2f32, 4.0], &queue)?;
            /// assert_eq!(a.powi(-2).to_vec()?, [0.25, 0.0625]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn powi[](x, n: i32) -> Expr<'a, T, D> where [T: Numeric] { powi(x, n) }

            /// The reciprocal.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[2f32, -4.0], &queue)?;
            /// assert_eq!(a.recip().to_vec()?, [0.5, -0.25]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "reciprocal")]
            fn recip[](x) -> Expr<'a, T, D> where [T: Inexact] {
                x.constant(1.0).binary(Op::Div, x)
            }

            /// From radians to degrees.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[0f32, 1.0], &queue)?;
            /// let result = a.to_degrees().eval()?;
            /// approx::assert_abs_diff_eq!(result, array![0.0, 57.2958], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn to_degrees[](x) -> Expr<'a, T, D> where [T: Float] {
                scaled(x, 1f64.to_degrees())
            }

            /// From degrees to radians.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[0f32, 90.0], &queue)?;
            /// let result = a.to_radians().eval()?;
            /// approx::assert_abs_diff_eq!(result, array![0.0, 1.5708], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn to_radians[](x) -> Expr<'a, T, D> where [T: Float] {
                scaled(x, 1f64.to_radians())
            }

            /// The complex numbers with these real parts and the imaginary parts `im`.
            ///
            /// ```
            /// # use usm_ndarray::{num_complex::Complex, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[3f32], &queue)?;
            /// assert_eq!(a.with_im(-4f32).to_vec()?, [Complex::new(3.0, -4.0)]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together.
            fn with_im[R: Operand<'a, T>](x, im: R as Operand) -> Expr<'a, Complex<T>, Max<D, R::Dim>>
            where [Complex<T>: Element, D: DimMax<R::Dim>] {
                Graph::apply(Op::WithIm, [x.clone(), im])
            }

            /// `self * a + b`, rounded once. No other operation is contracted to an FMA.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_slice(&[1f32, 2.0], &queue)?;
            /// assert_eq!(x.mul_add(3.0, &x).to_vec()?, [4.0, 8.0]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together.
            #[doc(alias = "fma")]
            fn mul_add[A: RightOperand<'a, T>, B: RightOperand<'a, T>]
                (x, a: A as Operand, b: B as Operand)
            -> Expr<'a, T, Max<Max<D, A::Dim>, B::Dim>>
            where [T: Numeric, D: DimMax<A::Dim>, Max<D, A::Dim>: DimMax<B::Dim>] {
                Graph::apply(Op::MulAdd, [x.clone(), a, b])
            }

            /// No less than `min` and then no greater than `max`, or NaN if any of the three is.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[-5, 2, 9], &queue)?;
            /// assert_eq!(a.clamp(0, 3).to_vec()?, [0, 2, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together.
            #[doc(alias = "clip")]
            fn clamp[A: Operand<'a, T>, B: Operand<'a, T>](x, min: A as Operand, max: B as Operand)
            -> Expr<'a, T, Max<Max<D, A::Dim>, B::Dim>>
            where [T: Ordered, D: DimMax<A::Dim>, Max<D, A::Dim>: DimMax<B::Dim>] {
                x.max(min).min(max)
            }

            /// Whether each pair is equal, or finite and within `atol + rtol * |other|`.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1.001f32, 1.1], &queue)?;
            /// assert_eq!(a.is_close(1.0, 0.01, 0.0).to_vec()?, [true, false]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together.
            #[doc(alias = "isclose")]
            fn is_close[R: RightOperand<'a, T>](x, other: R as Operand, rtol: T::Real as Number,
                atol: T::Real as Number)
            -> Expr<'a, bool, Max<D, R::Dim>>
            where [T: Inexact, D: DimMax<R::Dim>] {
                is_close(x, &other, [rtol, atol])
            }

            /// Whether [`is_close`](Self::is_close) holds everywhere.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1.001f32, 0.999], &queue)?;
            /// assert!(a.all_close(1.0, 0.01, 0.0).item()?);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together.
            #[doc(alias = "allclose")]
            fn all_close[](x, other: impl RightOperand<'a, T> as Operand, rtol: T::Real as Number,
                atol: T::Real as Number)
            -> Expr<'a, bool, Ix0>
            where [T: Inexact] {
                all_close(x, &other, [rtol, atol], None, false)
            }

            /// [`all_close`](Self::all_close) along one axis, which is removed.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 1.1], [1.001, 1.0]], &queue)?;
            /// let close = a.all_close_axis(Axis(0), 1.0, 0.01, 0.0);
            /// assert_eq!(close.to_vec()?, [true, false]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together,
            /// and [`Error::Axis`] if there is no such axis.
            fn all_close_axis[R: Operand<'a, T>](
                x, axis: Axis, other: R as Operand, rtol: T::Real as Number,
                atol: T::Real as Number
            ) -> Expr<'a, bool, <Max<D, R::Dim> as Dimension>::Smaller>
            where [T: Inexact, D: DimMax<R::Dim>] {
                all_close(x, &other, [rtol, atol], Some(&[axis]), false)
            }

            /// [`all_close`](Self::all_close) along some axes, which are kept with length 1.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 1.1], [1.001, 1.0]], &queue)?;
            /// let close = a.all_close_keep(Axis(0), 1.0, 0.01, 0.0);
            /// assert_eq!(close.to_ndarray()?, array![[true, false]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together,
            /// [`Error::Axis`] if there is no such axis, and [`Error::InvalidArgument`] if one is
            /// given twice.
            fn all_close_keep[R: Operand<'a, T>](
                x, axes: impl Axes as Axes, other: R as Operand, rtol: T::Real as Number,
                atol: T::Real as Number
            ) -> Expr<'a, bool, Max<D, R::Dim>> where [T: Inexact, D: DimMax<R::Dim>] {
                all_close(x, &other, [rtol, atol], Some(axes), true)
            }
        }
    };
    (@unary $with:ident $(
        $(#[$($meta:tt)*])* $name:ident $op:ident $result:ty [$($bound:tt)*]:
        $a:literal $relation:tt $expected:literal;
    )*) => {
        $with! { $(
            $(#[$($meta)*])*
            ///
            #[doc = example!(
                [a = $a] concat!("a.", stringify!($name), "().eval()?"),
                $relation concat!("array![", $expected, "]")
            )]
            fn $name[](x) -> Expr<'a, $result, D> where [T: $($bound)*] {
                Graph::apply(Op::$op, [x.clone()])
            }
        )* }
    };
    (@binary $with:ident $(
        $(#[$($meta:tt)*])* $name:ident $op:ident $result:ty [$($bound:tt)*]:
        $a:literal $b:literal $relation:tt $expected:literal;
    )*) => {
        $with! { $(
            $(#[$($meta)*])*
            ///
            #[doc = example!(
                [a = $a, b = $b] concat!("a.", stringify!($name), "(&b).eval()?"),
                $relation concat!("array![", $expected, "]")
            )]
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together.
            fn $name[R: RightOperand<'a, T>](x, other: R as Operand)
                -> Expr<'a, $result, Max<D, R::Dim>>
            where [T: $($bound)*, D: DimMax<R::Dim>] {
                Graph::apply(Op::$op, [x.clone(), other])
            }
        )* }
    };
}
pub(crate) use elementwise_methods;

/// Calls a macro with the method that takes a type, for which `dynamic` has its own.
macro_rules! cast_method {
    ($with:ident) => {
        $with! {
            /// Each element converted as by Rust's `as`.
            ///
            /// Integers wrap. A float that becomes an integer is truncated and saturates, and NaN
            /// gives 0. Whatever is not zero becomes `true`, and a complex number becomes real by
            /// losing its imaginary part.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[-1.5f32, 2.5], &queue)?;
            /// assert_eq!(a.cast::<i32>().to_vec()?, [-1, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "astype")]
            fn cast[U: Element](x) -> Expr<'a, U, D> where [] { x.cast(dtype::<U>()) }
        }
    };
}
pub(crate) use cast_method;
cast_method!(define_methods);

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
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Broadcast`] if the shapes do not broadcast together.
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
