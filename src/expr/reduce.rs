//! The reductions, each in three forms: over all axes, with one axis removed, and with some axes
//! kept at length 1.

use super::{Expr, define_methods};
use crate::algorithms::reductions::reduce;
use crate::element::{Element, Float, Inexact, Numeric, Ordered, Scalar};
use ndarray::{Axis, Dimension, Ix0, RemoveAxis};

/// One axis, or an array or a slice of them. It is sealed.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Axes: Sealed {}

pub(crate) trait Sealed: Sized {
    fn as_axes(&self) -> &[Axis];
}

impl Axes for Axis {}
impl Sealed for Axis {
    fn as_axes(&self) -> &[Axis] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> Axes for [Axis; N] {}
impl<const N: usize> Sealed for [Axis; N] {
    fn as_axes(&self) -> &[Axis] {
        self
    }
}

impl Axes for &[Axis] {}
impl Sealed for &[Axis] {
    fn as_axes(&self) -> &[Axis] {
        self
    }
}

/// Calls a macro with the list of reductions. A row gives the names of the three forms, of which
/// the first is also the method of `Reduction` that builds them.
macro_rules! reduce_methods {
    ($with:ident) => {
        reduce_methods! { @rows $with
            /// The sum of all elements. Integers widen to 64 bits, as in NumPy.
            ///
            /// Its rounding error grows as that of a tree of additions does, and `f16` and `bf16`
            /// are added up in `f32`.
            sum sum_axis sum_keep () -> T::Total [Numeric];
            /// The product of all elements. Integers widen to 64 bits, as in NumPy.
            ///
            /// A product of floats overflows or underflows only if its result does.
            #[doc(alias = "prod")]
            product product_axis product_keep () -> T::Total [Numeric];
            /// The variance: the sum of the squared distances from the mean, over `n - ddof`.
            ///
            /// `ddof` is 0 for a population and 1 for a sample. A large mean costs no accuracy.
            var var_axis var_keep (ddof: T) -> T [Float];
            /// The standard deviation, which is the square root of [`var`](Self::var).
            std std_axis std_keep (ddof: T) -> T [Float];
            /// Whether no element is zero or `false`.
            all all_axis all_keep () -> bool [Element];
            /// Whether some element is not zero or `false`.
            any any_axis any_keep () -> bool [Element];
            /// The logarithm of the sum of the exponentials, with no overflow on the way.
            logsumexp logsumexp_axis logsumexp_keep () -> T [Float];
            /// The Euclidean norm, with no overflow or underflow on the way.
            #[doc(alias = "reduce_hypot", alias = "vector_norm")]
            norm norm_axis norm_keep () -> T::Real [Inexact];
            /// The mean of all elements, which is NaN if there are none.
            mean mean_axis mean_keep () -> T [Inexact];
            /// The least element, or NaN if there is one. No elements are an error.
            min min_axis min_keep () -> T [Ordered];
            /// The greatest element, or NaN if there is one. No elements are an error.
            max max_axis max_keep () -> T [Ordered];
            /// The row-major position of the first NaN, else of the first least element.
            argmin argmin_axis argmin_keep () -> i64 [Ordered];
            /// The row-major position of the first NaN, else of the first greatest element.
            argmax argmax_axis argmax_keep () -> i64 [Ordered];
            /// The number of elements that are not zero, or not `false`.
            count_nonzero count_nonzero_axis count_nonzero_keep () -> i64 [Element];
        }
    };
    (@rows $with:ident $(
        $(#[$($meta:tt)*])* $all:ident $one:ident $keep:ident ($($arg:ident: $type:ty),*)
        -> $result:ty [$($bound:tt)*];
    )*) => {
        $with! { $(
            $(#[$($meta)*])*
            fn $all[](x $(, $arg: $type)*) -> Expr<'a, $result, Ix0> where [T: $($bound)*] {
                reduce(stringify!($all), x, None, false, |over| {
                    over.$all(x $(, Scalar::new($arg))*)
                })
            }

            #[doc = concat!(
                "[`", stringify!($all), "`](Self::", stringify!($all), ") along one axis, ",
                "which is removed."
            )]
            fn $one[](x, axis: Axis $(, $arg: $type)*) -> Expr<'a, $result, D::Smaller>
            where [T: $($bound)*, D: RemoveAxis] {
                reduce(stringify!($one), x, Some(&[axis]), false, |over| {
                    over.$all(x $(, Scalar::new($arg))*)
                })
            }

            #[doc = concat!(
                "[`", stringify!($all), "`](Self::", stringify!($all), ") along some axes, ",
                "which are kept with length 1."
            )]
            fn $keep[](x, axes: impl Axes $(, $arg: $type)*) -> Expr<'a, $result, D>
            where [T: $($bound)*] {
                reduce(stringify!($keep), x, Some(axes.as_axes()), true, |over| {
                    over.$all(x $(, Scalar::new($arg))*)
                })
            }
        )* }
    };
}
pub(crate) use reduce_methods;

reduce_methods!(define_methods);
