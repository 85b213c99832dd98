//! The reductions, each in three forms: over all axes, with one axis removed, and with some axes
//! kept at length 1.

use super::create::index_dtype;
use super::{Expr, define_methods};
use crate::element::{Element, Float, Inexact, Numeric, Ordered, Scalar};
use crate::error::{Error, Result};
use crate::layout::{AxisSet, members, shape};
use crate::plan::Graph;
use ndarray::{Axis, Dimension, Ix0, RemoveAxis};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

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
/// the first is also the method of [`Over`] that builds them.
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

/// The reduction that `build` makes over some axes of `x`, or over all of them.
pub(super) fn reduce(
    op: &'static str,
    x: &Graph,
    axes: Option<&[Axis]>,
    keep: bool,
    build: impl FnOnce(Over<'_>) -> Result<Graph>,
) -> Graph {
    x.and_then(|node| {
        let axes = match axes {
            Some(axes) => shape::axis_set(op, &node.shape, axes.iter().map(|axis| axis.index()))?,
            None => (1 << node.shape.len()) - 1,
        };
        build(Over { op, shape: &node.shape, dtype: node.dtype, axes, keep })
    })
}

/// What a reduction is over: the shape and type of its operand, and the axes that go.
#[derive(Clone, Copy)]
pub(super) struct Over<'s> {
    pub op: &'static str,
    pub shape: &'s [usize],
    pub dtype: DType,
    pub axes: AxisSet,
    pub keep: bool,
}

impl Over<'_> {
    /// How many elements go into each result.
    pub fn len(self) -> usize {
        members(self.axes).map(|axis| self.shape[axis]).product()
    }

    /// Combines operands of the full shape. No elements give `identity`, if there is one.
    pub fn combine(
        self,
        reducer: Reducer,
        operands: &[Graph],
        identity: Option<f64>,
    ) -> Result<Graph> {
        match identity {
            _ if self.len() > 0 => {
                Ok(Graph::reduce(reducer, operands.iter().cloned(), self.axes, self.keep))
            }
            Some(value) => {
                let shape = Graph::reduced_shape(self.shape, self.axes, self.keep);
                Ok(Graph::fill(
                    self.op,
                    [operands[0].clone()],
                    &shape,
                    Scalar::nearest(operands[0].node()?.dtype, value),
                ))
            }
            None => Err(Error::EmptyReduction { op: self.op, shape: self.shape.to_vec() }),
        }
    }

    pub fn widen(self, x: &Graph) -> Graph {
        x.cast(self.dtype.accumulator())
    }

    /// The sum, in the type that it has.
    pub fn total(self, x: Graph) -> Result<Graph> {
        self.combine(x.summation(), &[x], Some(0.0))
    }

    /// Likewise for terms that are known not to overflow in one order of addition alone.
    pub fn plain_total(self, x: Graph) -> Result<Graph> {
        self.combine(Reducer::Sum, &[x], Some(0.0))
    }

    fn sum(self, x: &Graph) -> Result<Graph> {
        // Narrow lanes are quicker, where no sum of so many elements can leave them.
        let wide = match self.dtype {
            DType::I8 | DType::U8 if self.len() < 1 << 23 => DType::I32,
            DType::I16 | DType::U16 if self.len() < 1 << 15 => DType::I32,
            dtype => dtype.total().accumulator(),
        };
        Ok(self.total(x.cast(wide))?.cast(self.dtype.total()))
    }

    fn product(self, x: &Graph) -> Result<Graph> {
        let (result, wide) = (self.dtype.total(), self.dtype.total().accumulator());
        Ok(self.combine(Reducer::Product, &[x.cast(wide)], Some(1.0))?.cast(result))
    }

    pub fn all(self, x: &Graph) -> Result<Graph> {
        self.combine(Reducer::Min, &[x.cast(DType::Bool)], Some(1.0))
    }

    fn any(self, x: &Graph) -> Result<Graph> {
        self.combine(Reducer::Max, &[x.cast(DType::Bool)], Some(0.0))
    }

    fn mean(self, x: &Graph) -> Result<Graph> {
        let len = Graph::scalar(Scalar::nearest(self.dtype.accumulator(), self.len() as f64));
        Ok(Graph::binary(Op::DivReal, self.total(self.widen(x))?, len).cast(self.dtype))
    }

    fn min(self, x: &Graph) -> Result<Graph> {
        Ok(self.combine(Reducer::Min, &[self.widen(x)], None)?.cast(self.dtype))
    }

    fn max(self, x: &Graph) -> Result<Graph> {
        Ok(self.combine(Reducer::Max, &[self.widen(x)], None)?.cast(self.dtype))
    }

    fn position(self, reducer: Reducer, x: &Graph) -> Result<Graph> {
        let index = x.count(self.op, self.shape, self.axes, index_dtype(self.len()));
        Ok(self.combine(reducer, &[self.widen(x), index], None)?.cast(DType::I64))
    }

    fn argmin(self, x: &Graph) -> Result<Graph> {
        self.position(Reducer::ArgMin, x)
    }

    fn argmax(self, x: &Graph) -> Result<Graph> {
        self.position(Reducer::ArgMax, x)
    }

    fn count_nonzero(self, x: &Graph) -> Result<Graph> {
        Ok(self.total(x.cast(DType::Bool).cast(index_dtype(self.len())))?.cast(DType::I64))
    }
}
