//! The reductions, each in three forms: over all axes, with some axes removed, and with some axes
//! kept at length 1.

use super::examples::example;
use super::{Axes, Expr, Operand, RemoveAxes, define_methods};
use crate::algorithms::reductions::reduce;
use crate::element::{Element, Float, Inexact, Numeric, Ordered};
#[cfg(doc)]
use crate::error::Error;
use ndarray::{Dimension, Ix0, RemoveAxis};

/// Calls a macro with the list of reductions. A row gives the names of the three forms, of which
/// the first is also the method of `Reduction` that builds them. `else` names the error for an
/// empty operand. After the colon comes the example: a matrix, and NumPy's results over all axes
/// and along axis 0, exact (`==`) or rounded (`~`).
macro_rules! reduce_methods {
    ($with:ident) => {
        reduce_methods! { @rows $with
            /// The sum of all elements. Integers widen to 64 bits, as in NumPy.
            ///
            /// Its rounding error grows as that of pairwise summation does, and `f16` and `bf16`
            /// accumulate in `f32`.
            sum sum_axis sum_keep () -> T::Total [Numeric]:
                "[1i32, 2, 3], [4, 5, 6]" == "21" "5, 7, 9";
            /// The product of all elements. Integers widen to 64 bits, as in NumPy.
            ///
            /// A product of floats overflows or underflows only if its result does.
            #[doc(alias = "prod")]
            product product_axis product_keep () -> T::Total [Numeric]:
                "[1i32, 2, 3], [4, 5, 6]" == "720" "4, 10, 18";
            /// The variance: the summed squared deviations from the mean, divided by `n - ddof`.
            ///
            /// `ddof` is 0 for a population and 1 for a sample. A large mean costs no accuracy.
            var var_axis var_keep (ddof: T as Number = "0.0") -> T [Float]:
                "[1f32, 2.0], [3.0, 6.0]" == "3.5" "1.0, 4.0";
            /// The standard deviation, which is the square root of [`var`](Self::var).
            std std_axis std_keep (ddof: T as Number = "0.0") -> T [Float]:
                "[1f32, 2.0], [3.0, 6.0]" ~ "1.8708" "1.0, 2.0";
            /// Whether no element is zero or `false`.
            all all_axis all_keep () -> bool [Element]:
                "[true, true], [true, false]" == "false" "true, false";
            /// Whether some element is not zero or `false`.
            any any_axis any_keep () -> bool [Element]:
                "[false, true], [false, false]" == "true" "false, true";
            /// The logarithm of the sum of the exponentials, with no intermediate overflow.
            logsumexp logsumexp_axis logsumexp_keep () -> T [Float]:
                "[1f32, 2.0], [3.0, 6.0]" ~ "6.0722" "3.1269, 6.0181";
            /// The Euclidean norm, with no intermediate overflow or underflow.
            #[doc(alias = "reduce_hypot", alias = "norm_l2")]
            norm norm_axis norm_keep () -> T::Real [Inexact]:
                "[3f32, 5.0], [4.0, 12.0]" ~ "13.9284" "5.0, 13.0";
            /// The `p`-norm of all elements, as NumPy's. `p` may be 0, negative or infinite.
            #[doc(alias = "norm_l1", alias = "norm_max")]
            vector_norm vector_norm_axis vector_norm_keep (p: f64 as Number = "1.0") -> T::Real [Inexact]:
                "[3f32, -5.0], [4.0, 12.0]" == "24.0" "7.0, 17.0";
            /// The mean of all elements, which is NaN if there are none.
            mean mean_axis mean_keep () -> T [Inexact]:
                "[1f32, 2.0], [3.0, 6.0]" == "3.0" "2.0, 4.0";
            /// The least element, or NaN if there is one.
            min min_axis min_keep () -> T [Ordered] else EmptyReduction:
                "[4, 1, 5], [2, 6, 3]" == "1" "2, 1, 3";
            /// The greatest element, or NaN if there is one.
            max max_axis max_keep () -> T [Ordered] else EmptyReduction:
                "[4, 1, 5], [2, 6, 3]" == "6" "4, 6, 5";
            /// The row-major position of the first NaN, else of the first least element.
            argmin argmin_axis argmin_keep () -> i64 [Ordered] else EmptyReduction:
                "[4, 1, 5], [2, 6, 3]" == "1" "1, 0, 1";
            /// The row-major position of the first NaN, else of the first greatest element.
            argmax argmax_axis argmax_keep () -> i64 [Ordered] else EmptyReduction:
                "[4, 1, 5], [2, 6, 3]" == "4" "0, 1, 0";
            /// The number of elements that are not zero, or not `false`.
            count_nonzero count_nonzero_axis count_nonzero_keep () -> i64 [Element]:
                "[0, 7, 0], [3, 5, 0]" == "3" "1, 2, 0";
            /// The middle element, or the mean of the two. It is NaN if any is, or there are none.
            median median_axis median_keep
                () -> T [Float]:
                "[1f32, 2.0], [3.0, 6.0]" == "2.5" "2.0, 4.0";
            /// The value that a share `q` of the elements lies below, from 0 to 1.
            ///
            /// It is interpolated linearly, as NumPy's is by default, and found by selection.
            #[doc(alias = "percentile")]
            quantile quantile_axis quantile_keep
                (q: f64 as Number = "0.25") -> T [Float]:
                "[1f32, 2.0], [3.0, 6.0]" == "1.75" "1.5, 3.0";
            /// The sum of the elements times their weights, over the sum of the weights.
            ///
            /// The weights broadcast to this shape, or are a vector along the one axis that is reduced.
            #[doc(alias = "average")]
            weighted_mean weighted_mean_axis weighted_mean_keep
                (weights: impl Operand<'a, T> as Operand = "&a") -> T [Inexact]:
                "[1f32, 2.0], [3.0, 6.0]" ~ "4.1667" "2.5, 5.0";
            /// The sum of the elements that are not NaN.
            nansum nansum_axis nansum_keep
                () -> T [Inexact]:
                "[1f32, f32::NAN], [3.0, 6.0]" == "10.0" "4.0, 6.0";
            /// The product of the elements that are not NaN.
            #[doc(alias = "nanprod")]
            nanproduct nanproduct_axis nanproduct_keep
                () -> T [Inexact]:
                "[1f32, f32::NAN], [3.0, 6.0]" == "18.0" "3.0, 6.0";
            /// The mean of the elements that are not NaN, or NaN if there are none.
            nanmean nanmean_axis nanmean_keep
                () -> T [Inexact]:
                "[1f32, f32::NAN], [3.0, 6.0]" ~ "3.3333" "2.0, 6.0";
            /// The variance of the elements that are not NaN, or NaN unless there are over `ddof`.
            nanvar nanvar_axis nanvar_keep
                (ddof: T as Number = "0.0") -> T [Float]:
                "[1f32, f32::NAN], [3.0, 6.0]" ~ "4.2222" "1.0, 0.0";
            /// The square root of [`nanvar`](Self::nanvar).
            nanstd nanstd_axis nanstd_keep
                (ddof: T as Number = "0.0") -> T [Float]:
                "[1f32, f32::NAN], [3.0, 6.0]" ~ "2.0548" "1.0, 0.0";
            /// The least element that is not NaN, or NaN if all are.
            #[doc(alias = "min_skipnan")]
            nanmin nanmin_axis nanmin_keep
                () -> T [Float] else EmptyReduction:
                "[1f32, f32::NAN], [3.0, 6.0]" == "1.0" "1.0, 6.0";
            /// The greatest element that is not NaN, or NaN if all are.
            #[doc(alias = "max_skipnan")]
            nanmax nanmax_axis nanmax_keep
                () -> T [Float] else EmptyReduction:
                "[1f32, f32::NAN], [3.0, 6.0]" == "6.0" "3.0, 6.0";
            /// The position of the first least element that is not NaN. It is an error if all are.
            #[doc(alias = "argmin_skipnan")]
            nanargmin nanargmin_axis nanargmin_keep
                () -> i64 [Float] else EmptyReduction:
                "[1f32, f32::NAN], [3.0, 6.0]" == "0" "0, 1";
            /// The position of the first greatest element that is not NaN. It is an error if all are.
            #[doc(alias = "argmax_skipnan")]
            nanargmax nanargmax_axis nanargmax_keep
                () -> i64 [Float] else EmptyReduction:
                "[1f32, f32::NAN], [3.0, 6.0]" == "3" "1, 1";
            /// The median of the elements that are not NaN.
            nanmedian nanmedian_axis nanmedian_keep
                () -> T [Float]:
                "[1f32, f32::NAN], [3.0, 6.0]" == "3.0" "2.0, 6.0";
            /// A [`quantile`](Self::quantile) of the elements that are not NaN.
            #[doc(alias = "nanpercentile")]
            nanquantile nanquantile_axis nanquantile_keep
                (q: f64 as Number = "0.25") -> T [Float]:
                "[1f32, f32::NAN], [3.0, 6.0]" == "2.0" "1.5, 6.0";
        }
    };
    (@argument Operand $arg:ident) => { &$arg };
    (@argument Number $arg:ident) => { $arg };
    (@rows $with:ident $(
        $(#[$($meta:tt)*])* $all:ident $one:ident $keep:ident
        ($($arg:ident: $type:ty as $kind:ident = $value:literal),*) -> $result:ty [$($bound:tt)*]
        $(else $empty:ident)?: $a:literal $relation:tt $of_all:literal $of_axis:literal;
    )*) => {
        $with! { $(
            $(#[$($meta)*])*
            ///
            #[doc = example!(
                [a = $a]
                concat!("a.", stringify!($all), "(", $($value,)* ").item()?"),
                $relation $of_all
            )]
            $(
                ///
                /// # Errors
                #[doc = concat!(
                    "Evaluating it gives [`Error::", stringify!($empty), "`] for no elements."
                )]
            )?
            fn $all[](x $(, $arg: $type as $kind)*) -> Expr<'a, $result, Ix0> where [T: $($bound)*] {
                reduce(stringify!($all), x, None, false, |over| {
                    over.$all(x $(, reduce_methods!(@argument $kind $arg))*)
                })
            }

            #[doc = concat!(
                "[`", stringify!($all), "`](Self::", stringify!($all), ") along one axis ",
                "or several, which are removed."
            )]
            ///
            #[doc = example!(
                [a = $a]
                concat!("a.", stringify!($one), "(Axis(0)", $(", ", $value,)* ").eval()?"),
                $relation concat!("array![", $of_axis, "]")
            )]
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::InvalidArgument`] if one is given twice.
            $(#[doc = concat!(
                "It gives [`Error::", stringify!($empty), "`] if an axis that it reduces is empty."
            )])?
            fn $one[A: RemoveAxes](x, axes: A as Axes $(, $arg: $type as $kind)*)
                -> Expr<'a, $result, A::Output<D>>
            where [T: $($bound)*, D: RemoveAxis] {
                reduce(stringify!($one), x, Some(axes), false, |over| {
                    over.$all(x $(, reduce_methods!(@argument $kind $arg))*)
                })
            }

            #[doc = concat!(
                "[`", stringify!($all), "`](Self::", stringify!($all), ") along some axes, ",
                "which are kept with length 1."
            )]
            ///
            #[doc = example!(
                [a = $a]
                concat!("a.", stringify!($keep), "(Axis(0)", $(", ", $value,)* ").eval()?"),
                $relation concat!("array![[", $of_axis, "]]")
            )]
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::InvalidArgument`] if one is given twice.
            $(#[doc = concat!(
                "It gives [`Error::", stringify!($empty), "`] if an axis that it reduces is empty."
            )])?
            fn $keep[](x, axes: impl Axes as Axes $(, $arg: $type as $kind)*) -> Expr<'a, $result, D>
            where [T: $($bound)*] {
                reduce(stringify!($keep), x, Some(axes), true, |over| {
                    over.$all(x $(, reduce_methods!(@argument $kind $arg))*)
                })
            }
        )* }
    };
}
pub(crate) use reduce_methods;

reduce_methods!(define_methods);
