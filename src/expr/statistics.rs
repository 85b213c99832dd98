//! Statistics that are not one value for each slice.

use super::{Expr, Operand, define_methods};
use crate::algorithms::reductions::reduce;
use crate::algorithms::{binning, statistics};
use crate::element::{Element, Float, Inexact, Ordered};
#[cfg(doc)]
use crate::error::Error;
use crate::graph::Graph;
use ndarray::{Axis, Dimension, Ix1, Ix2};
use usm_kernels::ops::Op;

/// Calls a macro with the list of these methods.
macro_rules! statistics_methods {
    ($with:ident) => {
        $with! {
            /// Several [`quantile`](Expr::quantile)s of all the elements.
            ///
            /// A GPU sorts for more than four, which is then quicker than selection.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[4f32, 1.0, 2.0], &queue)?;
            /// assert_eq!(a.quantiles(&[0.0, 0.75]).to_vec()?, [1.0, 3.0]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::InvalidArgument`] unless each is from 0 to 1.
            fn quantiles[](x, qs: &[f64]) -> Expr<'a, T, Ix1> where [T: Float] {
                reduce("quantiles", x, None, false, |over| over.quantiles(x, qs, false))
            }

            /// Several quantiles along an axis, which then has a position for each.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 10.0], [3.0, 30.0]], &queue)?;
            /// let found = a.quantiles_axis(Axis(0), &[0.0, 0.5]);
            /// assert_eq!(found.to_ndarray()?, array![[1.0, 10.0], [2.0, 20.0]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::InvalidArgument`] unless each is from 0 to 1, and
            /// [`Error::Axis`] if there is no such axis.
            fn quantiles_axis[](x, axis: Axis, qs: &[f64]) -> Expr<'a, T, D> where [T: Float] {
                reduce("quantiles_axis", x, Some(&[axis]), false, |over| {
                    let last = over.shape.len() - 1;
                    Ok(over.quantiles(x, qs, false)?.move_axis(over.op, last, axis.index()))
                })
            }

            /// The covariance of each pair of rows, with the observations in the columns.
            ///
            /// The sums are divided by `n - ddof`. NumPy's default is a `ddof` of 1.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 2.0, 3.0], [6.0, 4.0, 2.0]], &queue)?;
            /// assert_eq!(a.cov(1.0).to_ndarray()?, array![[1.0, -2.0], [-2.0, 4.0]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Rank`] unless it is a matrix.
            fn cov[](x, ddof: T::Real as Number) -> Expr<'a, T, Ix2> where [T: Inexact] {
                Graph::from(statistics::cov(x, ddof))
            }

            /// Pearson's correlation coefficient of each pair of rows.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 2.0, 3.0], [6.0, 4.0, 2.0]], &queue)?;
            /// let found = a.corrcoef().eval()?;
            /// approx::assert_abs_diff_eq!(found, array![[1.0, -1.0], [-1.0, 1.0]], epsilon = 1e-6);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Rank`] unless it is a matrix.
            #[doc(alias = "pearson_correlation")]
            fn corrcoef[](x) -> Expr<'a, T, Ix2> where [T: Float] {
                Graph::from(statistics::corrcoef(x))
            }

            /// The bin of each element, where bin `i` is from `edges[i - 1]` up to but without `edges[i]`.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[0, 10, 15], &queue)?;
            /// let edges = UsmArray::from_slice(&[10, 20], &queue)?;
            /// assert_eq!(a.digitize(&edges).to_vec()?, [0, 1, 1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::InvalidArgument`] unless the edges ascend or descend.
            /// It waits for that check.
            fn digitize[](x, edges: impl Operand<'a, T, Dim = Ix1> as Operand) -> Expr<'a, i64, D>
                where [T: Ordered] {
                Graph::from(binning::digitize("digitize", x, &edges, Op::LessEqual))
            }

            /// As [`digitize`](Expr::digitize), but a bin includes its greater edge and not its lesser.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[0, 10, 15], &queue)?;
            /// let edges = UsmArray::from_slice(&[10, 20], &queue)?;
            /// assert_eq!(a.digitize_right(&edges).to_vec()?, [0, 0, 1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::InvalidArgument`] unless the edges ascend or descend.
            /// It waits for that check.
            fn digitize_right[](x, edges: impl Operand<'a, T, Dim = Ix1> as Operand) -> Expr<'a, i64, D>
                where [T: Ordered] {
                Graph::from(binning::digitize("digitize_right", x, &edges, Op::Less))
            }
        }
    };
}
pub(crate) use statistics_methods;
statistics_methods!(define_methods);
