//! Scans (running totals) and differences.

use super::{Expr, define_methods};
use crate::algorithms::scans;
use crate::element::{Element, Float, Numeric, Ordered};
#[cfg(doc)]
use crate::error::Error;
use crate::graph::Graph;
use ndarray::{Axis, Dimension};
use usm_kernels::ops::Reducer;

/// Calls a macro with the list of scans.
macro_rules! scan_methods {
    ($with:ident) => {
        $with! {
            /// The running sum (inclusive scan) along an axis. Integers widen to 64 bits.
            ///
            /// Whatever the rounding, it never falls at a positive element, never rises at a
            /// negative one, and is unchanged at a zero.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1i32, 2, 3], &queue)?;
            /// assert_eq!(a.cumsum(Axis(0)).to_vec()?, [1, 3, 6]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            #[doc(alias = "cumulative_sum")]
            fn cumsum[](x, axis: Axis) -> Expr<'a, T::Total, D> where [T: Numeric] {
                scans::cumsum(x, axis.index())
            }

            /// The running product along an axis. Integers widen to 64 bits, as in NumPy.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[2i32, 3, 4], &queue)?;
            /// assert_eq!(a.cumprod(Axis(0)).to_vec()?, [2, 6, 24]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            #[doc(alias = "cumulative_prod")]
            fn cumprod[](x, axis: Axis) -> Expr<'a, T::Total, D> where [T: Numeric] {
                scans::cumprod(x, axis.index())
            }

            /// The running minimum along an axis. From a NaN on, it is NaN.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[2, 1, 3], &queue)?;
            /// assert_eq!(a.cummin(Axis(0)).to_vec()?, [2, 1, 1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            #[doc(alias = "minimum.accumulate")]
            fn cummin[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                scans::running_extreme("cummin", Reducer::Min, x, axis.index())
            }

            /// The running maximum along an axis. From a NaN on, it is NaN.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[2, 1, 3], &queue)?;
            /// assert_eq!(a.cummax(Axis(0)).to_vec()?, [2, 2, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            #[doc(alias = "maximum.accumulate")]
            fn cummax[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                scans::running_extreme("cummax", Reducer::Max, x, axis.index())
            }

            /// The running [`logsumexp`](Self::logsumexp) along an axis. It never falls.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[0f32, 1.0], &queue)?;
            /// let result = a.cumulative_logsumexp(Axis(0)).eval()?;
            /// approx::assert_abs_diff_eq!(result, array![0.0, 1.3133], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            fn cumulative_logsumexp[](x, axis: Axis) -> Expr<'a, T, D> where [T: Float] {
                scans::cumulative_logsumexp(x, axis.index())
            }

            /// The `n`-th discrete difference along an axis.
            ///
            /// The axis becomes shorter by `n`, or empty.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 4, 9, 16], &queue)?;
            /// assert_eq!(a.diff(1, Axis(0)).to_vec()?, [3, 5, 7]);
            /// assert_eq!(a.diff(2, Axis(0)).to_vec()?, [2, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::InvalidArgument`] if `n` is over 65,536 and the result is not empty.
            fn diff[](x, n: usize, axis: Axis) -> Expr<'a, T, D> where [T: Numeric] {
                Graph::from(scans::diff(x, n, axis.index()))
            }
        }
    };
}
pub(crate) use scan_methods;

scan_methods!(define_methods);
