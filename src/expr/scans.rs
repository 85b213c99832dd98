//! Scans (running totals) and differences.

use super::{Expr, define_methods};
use crate::algorithms::scans;
use crate::element::{Element, Float, Numeric};
use crate::graph::Graph;
use ndarray::{Axis, Dimension};

/// Calls a macro with the list of scans.
macro_rules! scan_methods {
    ($with:ident) => {
        $with! {
            /// The running sum along an axis. Integers widen to 64 bits, as in NumPy.
            ///
            /// Whatever the rounding, it never falls at a positive element, never rises at a
            /// negative one, and is level at a zero.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// assert_eq!(a.cumsum(Axis(0)).to_vec()?, [1, 3, 6]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "cumulative_sum")]
            fn cumsum[](x, axis: Axis) -> Expr<'a, T::Total, D> where [T: Numeric] {
                scans::cumsum(x, axis.index())
            }

            /// The running product along an axis. Integers widen to 64 bits, as in NumPy.
            #[doc(alias = "cumulative_prod")]
            fn cumprod[](x, axis: Axis) -> Expr<'a, T::Total, D> where [T: Numeric] {
                scans::cumprod(x, axis.index())
            }

            /// The running [`logsumexp`](Self::logsumexp) along an axis. It never falls.
            fn cumulative_logsumexp[](x, axis: Axis) -> Expr<'a, T, D> where [T: Float] {
                scans::cumulative_logsumexp(x, axis.index())
            }

            /// The differences between neighbours along an axis, taken `n` times over.
            ///
            /// The axis becomes shorter by `n`, or empty.
            fn diff[](x, n: usize, axis: Axis) -> Expr<'a, T, D> where [T: Numeric] {
                Graph::from(scans::diff(x, n, axis.index()))
            }
        }
    };
}
pub(crate) use scan_methods;

scan_methods!(define_methods);
