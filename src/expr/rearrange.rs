//! Methods that pick, move or repeat elements.

use super::operand::graph;
use super::{Expr, Operand, define_methods};
use crate::algorithms::rearrangement::{self, Pad};
use crate::algorithms::{creation, selection};
use crate::element::Element;
use crate::graph::Graph;
use ndarray::{Axis, Dimension, IntoDimension, Ix1};
use usm_kernels::ops::Op;

/// Calls a macro with the list of methods that rearrange.
macro_rules! rearrange_methods {
    ($with:ident) => {
        $with! {
            /// The slices at some positions along an axis, as NumPy's `take`.
            ///
            /// A negative index counts from the end. One out of range is an error, so evaluation
            /// waits for the indices to be checked.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[10, 20, 30], &queue)?;
            /// let at = UsmArray::from_slice(&[2, 0, -1], &queue)?;
            /// assert_eq!(a.select(Axis(0), &at).to_vec()?, [30, 10, 30]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "take")]
            fn select[](x, axis: Axis, indices: impl Operand<'a, i64, Dim = Ix1>) -> Expr<'a, T, D>
            where [] {
                selection::select(x, axis.index(), &graph(indices))
            }

            /// For each index, the element at that position along an axis, as `argsort` gives them.
            ///
            /// The indices broadcast with the array along its other axes, and are checked as
            /// [`select`](Self::select) checks its own.
            fn take_along_axis[](x, axis: Axis, indices: impl Operand<'a, i64, Dim = D>)
            -> Expr<'a, T, D> where [] {
                selection::take("take_along_axis", x, axis.index(), &graph(indices))
            }

            /// Moved `shift` places along an axis. What falls off one end comes in at the other.
            fn roll[](x, axis: Axis, shift: isize) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::roll(x, axis.index(), shift))
            }

            /// With each slice along an axis repeated `count` times in a row.
            fn repeat[](x, axis: Axis, count: usize) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::repeat(x, axis.index(), count))
            }

            /// The whole of it, repeated so many times along each axis.
            fn tile[](x, counts: impl IntoDimension<Dim = D>) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::tile(x, counts.into_dimension().slice()))
            }

            /// With so many more elements before and after each axis.
            ///
            /// ```
            /// # use usm_ndarray::{Pad, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// assert_eq!(a.pad(&[(2, 1)], Pad::Reflect).to_vec()?, [3, 2, 1, 2, 3, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn pad[](x, widths: &[(usize, usize)], mode: Pad<T>) -> Expr<'a, T, D> where [] {
                Graph::from(rearrangement::pad(x, widths, mode.erased()))
            }

            /// With zeros above diagonal `k` of the last two axes. The main diagonal is 0.
            fn tril[](x, k: isize) -> Expr<'a, T, D> where [] {
                Graph::from(creation::triangle("tril", x, k, Op::LessEqual))
            }

            /// With zeros below diagonal `k` of the last two axes. The main diagonal is 0.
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
    /// # Safety
    /// Whenever the result is evaluated, every index lies in `-len..len`, where `len` is the length
    /// of the axis.
    pub unsafe fn select_unchecked(
        &self,
        axis: Axis,
        indices: impl Operand<'a, i64, Dim = Ix1>,
    ) -> Self {
        // SAFETY: the caller guarantees that every index is in range.
        Expr::new(unsafe {
            selection::select_unchecked(&self.graph, axis.index(), &graph(indices))
        })
    }
}
