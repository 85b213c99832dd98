//! The methods whose result has a shape that depends on the data. They run at once.

use super::forwarding::{forward_fallible_methods, forward_methods};
use super::{Bins, UsmArray, UsmRef, UsmView};
use crate::algorithms::{binning, compaction, histograms, sets};
use crate::element::{Element, Float, Integer, Numeric, Ordered};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::expr::{Expr, Indices, Operand, Typed, define_methods};
use crate::plan::Output;
use ndarray::{Axis, Dimension, Ix1, Ix2};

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
        ///
        /// # Errors
        /// [`Error::BroadcastTo`] if `mask` does not broadcast to this shape. Otherwise those of
        /// [`eval`](Self::eval).
        fn extract['m](x, mask: impl Operand<'m, bool, Dim = D> as Mask)
            -> Result<UsmArray<T, Ix1>> as Result<DynArray>
            where [] {
            compaction::extract(x, &mask)
        }

        /// The slices along an axis where a vector is true, as NumPy's `x[mask]` picks rows.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
        /// assert_eq!(a.compress(Axis(0), a.column(0).greater(1))?, array![[3, 4]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::Axis`] if there is no such axis, and [`Error::ShapeMismatch`] if the mask has
        /// another length. Otherwise those of [`eval`](Self::eval).
        fn compress['m](x, axis: Axis, mask: impl Operand<'m, bool, Dim = Ix1> as Mask)
            -> Result<UsmArray<T, D>> as Result<DynArray> where [] {
            compaction::compress(x, axis.index(), &mask)
        }

        /// How many elements fall into each of some [`Bins`], and their edges. NaN falls into none.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let x = UsmArray::from_slice(&[0.1f32, 0.2, 0.9], &queue)?;
        /// assert_eq!(x.histogram((2, 0.0..=1.0))?.0, array![2, 1]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::InvalidArgument`] if there is no bin, the range is not finite, or the edges do
        /// not ascend. Otherwise those of [`eval`](Self::eval).
        fn histogram['b](
            x,
            bins: impl Into<Bins<'b, T>> as Bins
        ) -> Result<(UsmArray<i64, Ix1>, UsmArray<T, Ix1>)>
            as Result<(DynArray, DynArray)> where [T: Float] {
            let axes = [(x.clone(), bins)];
            binning::histogram("histogram", axes, None)
                .map(|(sums, [edges])| (sums, edges))
        }

        /// How many points `(self, y)` fall into each cell of a grid, and its edges along both axes.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let x = UsmArray::from_slice(&[0.1f32, 0.2, 0.9], &queue)?;
        /// assert_eq!(x.histogram2d(&x, 2, (1, 0.0..=1.0))?.0, array![[2], [1]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::InvalidArgument`] if there is no bin, the range is not finite, or the edges do
        /// not ascend. [`Error::ShapeMismatch`] if `y` has another shape. Otherwise those of
        /// [`eval`](Self::eval).
        fn histogram2d['b](
            x,
            y: impl Operand<'b, T, Dim = D> as Operand,
            x_bins: impl Into<Bins<'b, T>> as Bins,
            y_bins: impl Into<Bins<'b, T>> as Bins
        ) -> Result<(UsmArray<i64, Ix2>, UsmArray<T, Ix1>, UsmArray<T, Ix1>)>
            as Result<(DynArray, DynArray, DynArray)> where [T: Float] {
            let axes = [(x.clone(), x_bins), (y, y_bins)];
            binning::histogram("histogram2d", axes, None)
                .map(|(sums, [across, up])| [sums, across, up])
        }

        /// As [`histogram`](Expr::histogram), but each element adds its weight to its bin.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let x = UsmArray::from_slice(&[0.1f32, 0.2, 0.9], &queue)?;
        /// assert_eq!(x.histogram_weighted((2, 0.0..=1.0), 0.5f32)?.0, array![1.0, 0.5]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::InvalidArgument`] if there is no bin, the range is not finite, or the edges do
        /// not ascend. [`Error::BroadcastTo`] if the weights do not broadcast to this shape.
        /// Otherwise those of [`eval`](Self::eval).
        fn histogram_weighted['b, W: Numeric](
            x,
            bins: impl Into<Bins<'b, T>> as Bins,
            weights: impl Operand<'b, W> as Other
        ) -> Result<(UsmArray<W, Ix1>, UsmArray<T, Ix1>)>
            as Result<(DynArray, DynArray)> where [T: Float] {
            let axes = [(x.clone(), bins)];
            binning::histogram("histogram_weighted", axes, Some(weights))
                .map(|(sums, [edges])| (sums, edges))
        }

        /// As [`histogram2d`](Expr::histogram2d), but each point adds its weight to its cell.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let x = UsmArray::from_slice(&[0.1f32, 0.2, 0.9], &queue)?;
        /// assert_eq!(x.histogram2d_weighted(&x, 2, (1, 0.0..=1.0), 0.5f32)?.0, array![[1.0], [0.5]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::InvalidArgument`] if there is no bin, the range is not finite, or the edges do
        /// not ascend. [`Error::ShapeMismatch`] if `y` has another shape. [`Error::BroadcastTo`] if
        /// the weights do not broadcast to this shape. Otherwise those of [`eval`](Self::eval).
        fn histogram2d_weighted['b, W: Numeric](
            x,
            y: impl Operand<'b, T, Dim = D> as Operand,
            x_bins: impl Into<Bins<'b, T>> as Bins,
            y_bins: impl Into<Bins<'b, T>> as Bins,
            weights: impl Operand<'b, W> as Other
        ) -> Result<(UsmArray<W, Ix2>, UsmArray<T, Ix1>, UsmArray<T, Ix1>)>
            as Result<(DynArray, DynArray, DynArray)> where [T: Float] {
            let axes = [(x.clone(), x_bins), (y, y_bins)];
            binning::histogram("histogram2d_weighted", axes, Some(weights))
                .map(|(sums, [across, up])| [sums, across, up])
        }

        /// For each axis, the coordinates of the elements that are not zero, in row-major order.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[0, 7, 0], [3, 0, 5]], &queue)?;
        /// let at = a.nonzero()?;
        /// assert_eq!(at[0].to_vec()?, [0, 1, 1]);
        /// assert_eq!(at[1].to_vec()?, [1, 0, 2]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::InvalidArgument`] at rank 0. Otherwise those of [`eval`](Self::eval).
        fn nonzero[](x) -> Result<Vec<UsmArray<i64, Ix1>>> as Result<Vec<DynArray>> where [] {
            compaction::nonzero(x)
        }

        /// The distinct values, in ascending order.
        ///
        /// The two zeros are one value, and every NaN is its own, as in NumPy's `unique_values`.
        /// NumPy's `unique` keeps only one NaN.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[7, 5, 7, 9], &queue)?;
        /// assert_eq!(a.unique_values()?.to_vec()?, [5, 7, 9]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Those of [`eval`](Self::eval).
        #[doc(alias = "unique")]
        fn unique_values[](x) -> Result<UsmArray<T, Ix1>> as Result<DynArray>
            where [T: Ordered] {
            sets::unique_values(x)
        }

        /// [`unique_values`](Self::unique_values), and how often each occurs.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[7, 5, 7, 9], &queue)?;
        /// let (values, counts) = a.unique_counts()?;
        /// assert_eq!(values.to_vec()?, [5, 7, 9]);
        /// assert_eq!(counts.to_vec()?, [1, 2, 1]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Those of [`eval`](Self::eval).
        fn unique_counts[](x) -> Result<(UsmArray<T, Ix1>, UsmArray<i64, Ix1>)>
            as Result<(DynArray, DynArray)> where [T: Ordered] {
            sets::unique_counts(x)
        }

        /// [`unique_values`](Self::unique_values), and each element's position among them.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[7, 5, 7, 9], &queue)?;
        /// let (values, inverse) = a.unique_inverse()?;
        /// assert_eq!(values.to_vec()?, [5, 7, 9]);
        /// assert_eq!(inverse.to_vec()?, [1, 0, 1, 2]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Those of [`eval`](Self::eval).
        fn unique_inverse[](x) -> Result<(UsmArray<T, Ix1>, UsmArray<i64, D>)>
            as Result<(DynArray, DynArray)> where [T: Ordered] {
            sets::unique_inverse(x)
        }

        /// [`unique_values`](Self::unique_values), with first positions, inverse and counts.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[7, 5, 7, 9], &queue)?;
        /// let unique = a.unique_all()?;
        /// assert_eq!(unique.values.to_vec()?, [5, 7, 9]);
        /// assert_eq!(unique.indices.to_vec()?, [1, 0, 3]);
        /// assert_eq!(unique.inverse_indices.to_vec()?, [1, 0, 1, 2]);
        /// assert_eq!(unique.counts.to_vec()?, [1, 2, 1]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Those of [`eval`](Self::eval).
        fn unique_all[](x) -> Result<Unique<T, D>> as Result<[DynArray; 4]> where [T: Ordered] {
            sets::unique_all(x)
        }

        /// How often each number from 0 up to the greatest occurs, in at least `min_len` bins.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 3, 1], &queue)?;
        /// assert_eq!(a.bincount(0)?.to_vec()?, [0, 2, 0, 1]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::InvalidArgument`] if an element is negative, and [`Error::TooLarge`] if the
        /// size of the bins overflows `isize`. Otherwise those of [`eval`](Self::eval).
        fn bincount[](x, min_len: usize) -> Result<UsmArray<i64, Ix1>> as Result<DynArray>
            where [T: Integer] {
            histograms::bincount(x, min_len)
        }

        /// As [`bincount`](Self::bincount), but each element adds its weight to its bin.
        ///
        /// The weights broadcast to this shape. The sums have the same bits in every run.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2, 1], &queue)?;
        /// let weights = UsmArray::from_slice(&[0.5f32, 4.0, 1.0], &queue)?;
        /// assert_eq!(a.bincount_weighted(&weights, 0)?.to_vec()?, [0.0, 1.5, 4.0]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::BroadcastTo`] if the weights do not broadcast to this shape. Otherwise those of
        /// [`bincount`](Self::bincount).
        fn bincount_weighted['w, W: Numeric](x, weights: impl Operand<'w, W> as Other, min_len: usize)
        -> Result<UsmArray<W, Ix1>> as Result<DynArray>
            where [T: Integer] {
            histograms::bincount_weighted(x, &weights, min_len)
        }

        /// With each slice along an axis repeated as often as its count.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[10, 20, 30], &queue)?;
        /// let counts = UsmArray::from_slice(&[2, 0, 1], &queue)?;
        /// assert_eq!(a.repeat_each(Axis(0), &counts)?.to_vec()?, [10, 10, 30]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::Axis`] if there is no such axis, [`Error::BroadcastTo`] if the counts do not
        /// broadcast to its length, and [`Error::InvalidArgument`] if one is negative. Otherwise
        /// those of [`eval`](Self::eval).
        fn repeat_each['c, K](x, axis: Axis, counts: impl Indices<'c, K, Dim = Ix1> as Indices)
        -> Result<UsmArray<T, D>> as Result<DynArray>
            where [] {
            histograms::repeat_each(x, axis.index(), &counts)
        }
    } };
}
pub(crate) use data_dependent_methods;
data_dependent_methods!(define_methods);

data_dependent_methods!(forward_fallible_methods);
