//! Methods that pick, move or repeat elements.

use super::{Expr, Indices, SelectDim, define_methods};
use crate::algorithms::rearrangement::{self, Pad};
use crate::algorithms::{creation, selection};
use crate::element::Element;
#[cfg(doc)]
use crate::error::Error;
use crate::graph::Graph;
use ndarray::{Axis, Dimension, IntoDimension};
use usm_kernels::ops::Op;

/// Calls a macro with the list of methods that rearrange.
macro_rules! rearrange_methods {
    ($with:ident) => {
        $with! {
            /// The slices at some positions along an axis, as NumPy's `take`.
            ///
            /// The axes of the [`Indices`] take the place of the axis, so `lut.select(Axis(0), &image)`
            /// is NumPy's `lut[image]`. A negative index counts from the end. Evaluation waits for
            /// the bounds check, unless no index can be out of range.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[10, 20, 30], &queue)?;
            /// let at = UsmArray::from_slice(&[2, 0, -1], &queue)?;
            /// assert_eq!(a.select(Axis(0), &at).to_vec()?, [30, 10, 30]);
            /// assert_eq!(a.select(Axis(0), &[0, 2]).to_vec()?, [10, 30]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and [`Error::Index`]
            /// if an index is out of range.
            #[doc(alias = "take")]
            fn select[K, X: Indices<'a, K, Dim: SelectDim>](x, axis: Axis, indices: X as Indices)
                -> Expr<'a, T, <X::Dim as SelectDim>::Output<D>> where [] {
                selection::select(x, axis.index(), &indices)
            }

            /// For each index, the element at that position along an axis, as `argsort` gives them.
            ///
            /// The indices broadcast with the array along its other axes, and are checked as
            /// [`select`](Self::select) checks its own.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[30, 10], [20, 40]], &queue)?;
            /// let sorted = a.take_along_axis(Axis(1), a.argsort(Axis(1)));
            /// assert_eq!(sorted.to_ndarray()?, array![[10, 30], [20, 40]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, [`Error::Rank`] or
            /// [`Error::ShapeMismatch`] if the indices do not suit the other axes, and
            /// [`Error::Index`] if one is out of range.
            fn take_along_axis[K](x, axis: Axis, indices: impl Indices<'a, K, Dim = D> as Indices)
            -> Expr<'a, T, D> where [] {
                selection::take("take_along_axis", x, axis.index(), &indices)
            }

            /// Shifted `shift` positions along an axis, wrapping around at its ends.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// assert_eq!(a.roll(Axis(0), 1).to_vec()?, [4, 1, 2, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            fn roll[](x, axis: Axis, shift: isize) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::roll(x, axis.index(), shift))
            }

            /// With each slice along an axis repeated `count` times in a row.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
            /// assert_eq!(a.repeat(Axis(0), 2).to_vec()?, [1, 1, 2, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::TooLarge`] if the size of the result overflows `isize`.
            fn repeat[](x, axis: Axis, count: usize) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::repeat(x, axis.index(), count))
            }

            /// The whole array, repeated `counts[i]` times along each axis `i`.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
            /// assert_eq!(a.tile(2).to_vec()?, [1, 2, 1, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Rank`] unless there is one count for each axis, and
            /// [`Error::TooLarge`] if the size of the result overflows `isize`.
            fn tile[](x, counts: impl IntoDimension<Dim = D> as Shape) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::tile(x, counts))
            }

            /// Padded with `(before, after)` more elements along each axis.
            ///
            /// ```
            /// # use usm_ndarray::{Pad, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// assert_eq!(a.pad(&[(2, 1)], Pad::Reflect).to_vec()?, [3, 2, 1, 2, 3, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Rank`] unless there is one pair for each axis,
            /// [`Error::InvalidArgument`] if a mode other than `Constant` extends an empty axis,
            /// and [`Error::TooLarge`] if the size of the result overflows `isize`.
            fn pad[](x, widths: &[(usize, usize)], mode: Pad<T> as Pad) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::pad(x, widths, mode))
            }

            /// With zeros above diagonal `k` of the last two axes. The main diagonal is 0.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert_eq!(a.tril(0).to_ndarray()?, array![[1, 0, 0], [4, 5, 0]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::InvalidArgument`] if there are fewer than two axes.
            fn tril[](x, k: isize) -> Expr<'a, T, D> where [] {
                Graph::from(creation::triangle("tril", x, k, Op::LessEqual))
            }

            /// With zeros below diagonal `k` of the last two axes. The main diagonal is 0.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert_eq!(a.triu(1).to_ndarray()?, array![[0, 2, 3], [0, 0, 6]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::InvalidArgument`] if there are fewer than two axes.
            fn triu[](x, k: isize) -> Expr<'a, T, D> where [] {
                Graph::from(creation::triangle("triu", x, k, Op::GreaterEqual))
            }
        }
    };
}
pub(crate) use rearrange_methods;

rearrange_methods!(define_methods);

impl<'a, T: Element, D: Dimension> Expr<'a, T, D> {
    /// As [`select`](Self::select), but evaluation neither checks the indices nor waits for them.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[10, 20, 30], &queue)?;
    /// let at = UsmArray::from_slice(&[2, 0, -1], &queue)?;
    /// // SAFETY: the indices lie in `-3..3`.
    /// let picked = unsafe { a.select_unchecked(Axis(0), &at) };
    /// assert_eq!(picked.to_vec()?, [30, 10, 30]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if there is no such axis.
    ///
    /// # Safety
    /// Whenever the result is evaluated, every index lies in `-len..len`, where `len` is the length
    /// of the axis.
    pub unsafe fn select_unchecked<K, X: Indices<'a, K, Dim: SelectDim>>(
        &self,
        axis: Axis,
        indices: X,
    ) -> Expr<'a, T, <X::Dim as SelectDim>::Output<D>> {
        let indices = super::positions::graph(indices, &self.graph);
        // SAFETY: the caller guarantees that every index is in range.
        Expr::new(unsafe { selection::select_unchecked(&self.graph, axis.index(), &indices) })
    }
}
