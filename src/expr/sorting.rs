//! Sorting and searching.

use super::{Expr, Operand, define_methods};
use crate::algorithms::searching::search;
use crate::algorithms::sets;
use crate::algorithms::sorting::{Direction, argsort, sort};
use crate::algorithms::top_k::first_k;
use crate::element::{Element, Ordered};
#[cfg(doc)]
use crate::error::Error;
use crate::graph::Graph;
use ndarray::{Axis, Dimension};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// Calls a macro with the list of methods that sort or search.
macro_rules! sorting_methods {
    ($with:ident) => {
        $with! {
            /// The elements along an axis in ascending order, with NaN last.
            ///
            /// The sort is stable, and takes the two zeros as equal.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[30, 10, 20], &queue)?;
            /// assert_eq!(a.sort(Axis(0)).to_vec()?, [10, 20, 30]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            fn sort[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                sort("sort", x, axis.index(), Direction::Ascending)
            }

            /// The elements along an axis in descending order, with NaN last. It is stable.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[30, 10, 20], &queue)?;
            /// assert_eq!(a.sort_descending(Axis(0)).to_vec()?, [30, 20, 10]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            fn sort_descending[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                sort("sort_descending", x, axis.index(), Direction::Descending)
            }

            /// The indices along an axis that would [`sort`](Self::sort) it.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[30, 10, 20], &queue)?;
            /// assert_eq!(a.argsort(Axis(0)).to_vec()?, [1, 2, 0]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            fn argsort[](x, axis: Axis) -> Expr<'a, i64, D> where [T: Ordered] {
                argsort("argsort", x, axis.index(), Direction::Ascending)
            }

            /// The indices along an axis that would sort it in descending order.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[30, 10, 20], &queue)?;
            /// assert_eq!(a.argsort_descending(Axis(0)).to_vec()?, [0, 2, 1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            fn argsort_descending[](x, axis: Axis) -> Expr<'a, i64, D> where [T: Ordered] {
                argsort("argsort_descending", x, axis.index(), Direction::Descending)
            }

            /// The `k` greatest elements along an axis, greatest first, and their positions.
            ///
            /// NaN counts as the greatest, and of equal elements the first comes first. Evaluate
            /// the pair together, so that it is searched once.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[30, 10, 20], &queue)?;
            /// let (values, positions) = a.top_k(2, Axis(0)).eval()?;
            /// assert_eq!(values.to_vec()?, [30, 20]);
            /// assert_eq!(positions.to_vec()?, [0, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating either gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::InvalidArgument`] if it is shorter than `k`.
            fn top_k[](x, k: usize, axis: Axis) -> (Expr<'a, T, D>, Expr<'a, i64, D>)
                as (DynExpr, DynExpr)
            where [T: Ordered] {
                first_k("top_k", x, k, axis.index(), Direction::GreatestFirst)
            }

            /// The `k` least elements along an axis, least first, and their positions.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[30, 10, 20], &queue)?;
            /// let (values, positions) = a.bottom_k(2, Axis(0)).eval()?;
            /// assert_eq!(values.to_vec()?, [10, 20]);
            /// assert_eq!(positions.to_vec()?, [1, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating either gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::InvalidArgument`] if it is shorter than `k`.
            fn bottom_k[](x, k: usize, axis: Axis) -> (Expr<'a, T, D>, Expr<'a, i64, D>)
                as (DynExpr, DynExpr)
            where [T: Ordered] {
                first_k("bottom_k", x, k, axis.index(), Direction::Ascending)
            }

            /// For each of `values`, its leftmost insertion point in this sorted vector.
            ///
            /// If the vector is not in the order of [`sort`](Self::sort), the result is some
            /// position from 0 to its length.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[10, 20, 20, 30], &queue)?;
            /// let values = UsmArray::from_slice(&[20, 25], &queue)?;
            /// assert_eq!(a.searchsorted(&values).to_vec()?, [1, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Rank`] unless `self` has one axis.
            fn searchsorted[R: Operand<'a, T>](x, values: R as Operand) -> Expr<'a, i64, R::Dim>
            where [T: Ordered] {
                Graph::from(search("searchsorted", x, &values, Op::Less)).cast(DType::I64)
            }

            /// As [`searchsorted`](Self::searchsorted), but the rightmost insertion point.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[10, 20, 20, 30], &queue)?;
            /// let values = UsmArray::from_slice(&[20, 25], &queue)?;
            /// assert_eq!(a.searchsorted_right(&values).to_vec()?, [3, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Rank`] unless `self` has one axis.
            fn searchsorted_right[R: Operand<'a, T>](x, values: R as Operand) -> Expr<'a, i64, R::Dim>
            where [T: Ordered] {
                let positions = search("searchsorted_right", x, &values, Op::LessEqual);
                Graph::from(positions).cast(DType::I64)
            }

            /// Whether each element is equal to any of `candidates`.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// let b = UsmArray::from_slice(&[3, 1], &queue)?;
            /// assert_eq!(a.isin(&b).to_vec()?, [true, false, true]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn isin[](x, candidates: impl Operand<'a, T> as Operand) -> Expr<'a, bool, D> where [T: Ordered] {
                Graph::from(sets::isin(x, &candidates))
            }
        }
    };
}
pub(crate) use sorting_methods;

sorting_methods!(define_methods);
