//! The methods whose result has a shape that depends on the data. They run at once.

use super::forwarding::forward_methods;
use super::{UsmArray, UsmRef, UsmView};
use crate::algorithms::{compaction, histograms, sets};
use crate::element::{Element, Integer, Numeric, Ordered};
use crate::error::Result;
use crate::expr::operand::graph;
use crate::expr::{Expr, Operand, Typed, define_methods};
use crate::plan::Output;
use ndarray::{Axis, Dimension, Ix1};

/// What [`Expr::unique_all`] finds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T: Element, D: Dimension> {
    /// Each value once, from the least up.
    pub values: UsmArray<T, Ix1>,
    /// The row-major position where each first occurs.
    pub indices: UsmArray<i64, Ix1>,
    /// For each element of the operand, its position in `values`.
    pub inverse_indices: UsmArray<i64, D>,
    /// How often each occurs.
    pub counts: UsmArray<i64, Ix1>,
}

impl<T, D> Typed<UsmArray<T, D>> for Output {
    fn typed(self) -> UsmArray<T, D> {
        UsmArray::from_output(self)
    }
}

impl<T: Element, D: Dimension> Typed<Unique<T, D>> for [Output; 4] {
    fn typed(self) -> Unique<T, D> {
        let [values, indices, inverse, counts] = self;
        Unique {
            values: values.typed(),
            indices: indices.typed(),
            inverse_indices: inverse.typed(),
            counts: counts.typed(),
        }
    }
}

macro_rules! data_dependent_methods {
    ($with:ident) => { $with! {
        /// The elements where `mask`, which broadcasts to this shape, is true, in row-major order.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[3, -1, 4], &queue)?;
        /// assert_eq!(a.extract(a.greater(0))?.to_vec()?, [3, 4]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        fn extract['m](x, mask: impl Operand<'m, bool, Dim = D>) -> Result<UsmArray<T, Ix1>>
        where [] {
            compaction::extract(x, &graph(mask))
        }

        /// For each axis, the coordinates of the elements that are not zero, in row-major order.
        fn nonzero[](x) -> Result<Vec<UsmArray<i64, Ix1>>> where [] { compaction::nonzero(x) }

        /// Each value once, from the least up. The two zeros are one value, and every NaN its own,
        /// as in NumPy's `unique_values`. NumPy's `unique` keeps only one NaN.
        #[doc(alias = "unique")]
        fn unique_values[](x) -> Result<UsmArray<T, Ix1>> where [T: Ordered] {
            sets::unique_values(x)
        }

        /// [`unique_values`](Self::unique_values), and how often each occurs.
        fn unique_counts[](x) -> Result<(UsmArray<T, Ix1>, UsmArray<i64, Ix1>)> where [T: Ordered] {
            sets::unique_counts(x)
        }

        /// [`unique_values`](Self::unique_values), and each element's position among them.
        fn unique_inverse[](x) -> Result<(UsmArray<T, Ix1>, UsmArray<i64, D>)> where [T: Ordered] {
            sets::unique_inverse(x)
        }

        /// [`unique_values`](Self::unique_values), with first positions, inverse and counts.
        fn unique_all[](x) -> Result<Unique<T, D>> where [T: Ordered] {
            sets::unique_all(x)
        }

        /// How often each number from 0 up to the greatest occurs, in at least `min_len` bins.
        ///
        /// A negative element is an error.
        fn bincount[](x, min_len: usize) -> Result<UsmArray<i64, Ix1>> where [T: Integer] {
            histograms::bincount(x, min_len)
        }

        /// As [`bincount`](Self::bincount), but each element adds its weight to its bin.
        ///
        /// The weights broadcast to this shape. The sums have the same bits in every run.
        fn bincount_weighted['w, W: Numeric](x, weights: impl Operand<'w, W>, min_len: usize)
        -> Result<UsmArray<W, Ix1>>
        where [T: Integer] {
            histograms::bincount_weighted(x, &graph(weights), min_len)
        }

        /// With each slice along an axis repeated as often as its count, which is not negative.
        fn repeat_each['c](x, axis: Axis, counts: impl Operand<'c, i64, Dim = Ix1>)
        -> Result<UsmArray<T, D>> where [] {
            histograms::repeat_each(x, axis.index(), &graph(counts))
        }
    } };
}
data_dependent_methods!(define_methods);
data_dependent_methods!(forward_methods);
