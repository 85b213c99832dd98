//! Views of an expression. They fuse, so only the elements in view are computed.

use super::{Expr, define_methods};
use crate::algorithms::convolution::sliding_windows;
use crate::element::Element;
#[cfg(doc)]
use crate::error::Error;
use crate::layout::{Layout, Reindex};
use ndarray::{
    Axis, AxisDescription, Dimension, IntoDimension, Ix1, Ix2, Order, RemoveAxis, ShapeArg, Slice,
    SliceArg,
};

/// Calls a macro with the list of views. Each body calls only `view`, which a dynamic array has too.
macro_rules! view_methods {
    ($with:ident) => {
        $with! {
            /// The part that `s![..]` picks.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// assert_eq!((&a * 10).slice(s![1..;2]).to_vec()?, [20, 40]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Index`] if an index or a bound is out of range,
            /// [`Error::InvalidArgument`] if a step is 0, and [`Error::Rank`] if `info` has another number
            /// of axes.
            fn slice[I: SliceArg<D>](x, info: I as Slices) -> Expr<'a, T, I::OutDim> where [] {
                x.view(|shape| Reindex::slice("slice", shape, info))
            }

            /// Its axes in reverse order.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).t().to_ndarray()?, array![[10, 30], [20, 40]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "transpose")]
            fn t[](x) -> Self where [] {
                x.view(|shape| Ok(Reindex::transpose(shape)))
            }

            /// Its axes in another order: axis `i` of the result is axis `axes[i]`.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).permuted_axes([1, 0]).to_ndarray()?, array![[10, 30], [20, 40]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`], [`Error::InvalidArgument`] or [`Error::Rank`] if an
            /// axis is out of range, repeated or left out.
            #[doc(alias = "permute_dims")]
            fn permuted_axes[](x, axes: impl IntoDimension<Dim = D> as Shape) -> Self where [] {
                x.view(|shape| Reindex::permute("permuted_axes", shape, axes))
            }

            /// With a new axis of length 1.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
            /// assert_eq!((&a * 10).insert_axis(Axis(1)).to_ndarray()?, array![[10], [20]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if `axis` is past the rank, and [`Error::TooManyAxes`]
            /// if the rank is at its limit.
            #[doc(alias = "expand_dims")]
            fn insert_axis[](x, axis: Axis) -> Expr<'a, T, D::Larger> where [] {
                x.view(|shape| Reindex::insert_axis(shape, axis.index()))
            }

            /// Repeated to fill a larger shape.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
            /// assert_eq!((&a * 10).broadcast((2, 2)).to_ndarray()?, array![[10, 20], [10, 20]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::BroadcastTo`] if it does not broadcast to `to`, and
            /// [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits.
            #[doc(alias = "broadcast_to")]
            fn broadcast[E: IntoDimension](x, to: E as Shape) -> Expr<'a, T, E::Dim> where [] {
                x.view(|shape| Reindex::broadcast("broadcast", shape, to))
            }

            /// The slice at one position along an axis, which is removed.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).index_axis(Axis(1), 0).to_vec()?, [10, 30]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and [`Error::Index`] if
            /// `index` is out of range.
            fn index_axis[](x, axis: Axis, index: usize) -> Expr<'a, T, D::Smaller>
                where [D: RemoveAxis] {
                x.view(|shape| Reindex::index_axis("index_axis", shape, axis.index(), index))
            }

            /// A part of one axis, and all of the others.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// let right = (&a * 10).slice_axis(Axis(1), Slice::from(1..));
            /// assert_eq!(right.to_ndarray()?, array![[20], [40]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, [`Error::Index`] if a bound is
            /// out of range, and [`Error::InvalidArgument`] if the step is 0.
            fn slice_axis[](x, axis: Axis, slice: Slice) -> Self where [] {
                x.view(|shape| Reindex::slice_axis("slice_axis", shape, axis.index(), slice.into()))
            }

            /// The elements whose coordinates are all equal.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).diag().to_vec()?, [10, 40]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn diag[](x) -> Expr<'a, T, Ix1> where [] {
                x.view(|shape| Ok(Reindex::diagonal(shape)))
            }

            /// Without its axes of length 1.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3]], &queue)?;
            /// assert_eq!((&a * 10).squeeze().shape()?, [3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn squeeze[](x) -> Expr<'a, T, ndarray::IxDyn> where [] {
                x.view(|shape| Ok(Reindex::squeeze(shape, |_| true)))
            }

            /// With its axes in reverse order, as [`t`](Expr::t) gives it.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).reversed_axes().to_ndarray()?, array![[10, 30], [20, 40]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn reversed_axes[](x) -> Self where [] {
                x.view(|shape| Ok(Reindex::transpose(shape)))
            }

            /// With two axes exchanged.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).swapped_axes(Axis(0), Axis(1)).to_ndarray()?, array![[10, 30], [20, 40]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if either axis is out of range.
            #[doc(alias = "swapaxes")]
            fn swapped_axes[](x, a: Axis, b: Axis) -> Self where [] {
                x.view(|shape| Reindex::swap_axes("swapped_axes", shape, a.index(), b.index()))
            }

            /// With axis `from` moved to become axis `to`. The others keep their order.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).moveaxis(Axis(0), Axis(1)).to_ndarray()?, array![[10, 30], [20, 40]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if either axis is out of range.
            fn moveaxis[](x, from: Axis, to: Axis) -> Self where [] {
                x.view(|shape| Reindex::move_axis("moveaxis", shape, from.index(), to.index()))
            }

            /// With the elements along an axis in reverse order.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).flip(Axis(1)).to_ndarray()?, array![[20, 10], [40, 30]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis.
            fn flip[](x, axis: Axis) -> Self where [] {
                x.view(|shape| {
                    Reindex::slice_axis("flip", shape, axis.index(), Slice::new(0, None, -1).into())
                })
            }

            /// Without an axis, of which the first position is kept.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!((&a * 10).remove_axis(Axis(0)).to_ndarray()?, array![10, 20]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and [`Error::Index`]
            /// if it is empty.
            fn remove_axis[](x, axis: Axis) -> Expr<'a, T, D::Smaller> where [D: RemoveAxis] {
                x.view(|shape| Reindex::index_axis("remove_axis", shape, axis.index(), 0))
            }
        }
    };
}
pub(crate) use view_methods;
view_methods!(define_methods);

impl<'a, T: Element, D: Dimension> Expr<'a, T, D> {
    /// Each run of `len` consecutive positions along an axis, along a new last axis.
    ///
    /// The axis becomes `len - 1` shorter. An expression that computes is stored first.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1i32, 2, 4], &queue)?;
    /// assert_eq!((&a * 10).sliding_windows(Axis(0), 2).sum_axis(Axis(1)).to_vec()?, [30, 60]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if there is no such axis, and [`Error::InvalidArgument`]
    /// if it is shorter than `len`.
    #[doc(alias = "sliding_window_view", alias = "windows")]
    pub fn sliding_windows(&self, axis: Axis, len: usize) -> Expr<'a, T, D::Larger> {
        Expr::new(sliding_windows(&self.graph, axis.index(), len))
    }

    /// The parts before and from a position along an axis.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
    /// assert_eq!((&a * 10).split_at(Axis(0), 1).1.to_vec()?, [20, 30]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating them gives [`Error::Axis`] if there is no such axis, and [`Error::Index`] if
    /// `index` is past its length.
    pub fn split_at(&self, axis: Axis, index: usize) -> (Self, Self) {
        let index = isize::try_from(index).unwrap_or(isize::MAX);
        (self.slice_axis(axis, (..index).into()), self.slice_axis(axis, (index..).into()))
    }

    /// The part of each axis that `f` picks. The strides that it is told are those of a row-major array.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let reversed = (&a * 10).slice_each_axis(|_| Slice::new(0, None, -1));
    /// assert_eq!(reversed.to_vec()?, [40, 30, 20, 10]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`slice`](Self::slice).
    pub fn slice_each_axis(&self, f: impl FnMut(AxisDescription) -> Slice) -> Self {
        Expr::new(
            self.graph.view(|shape| Layout::contiguous(shape, Order::RowMajor).slice_each_axis(f)),
        )
    }

    /// Exchanges two axes.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let mut e = &a * 10;
    /// e.swap_axes(0, 1);
    /// assert_eq!(e.to_ndarray()?, array![[10, 30], [20, 40]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if either axis is out of range.
    pub fn swap_axes(&mut self, a: usize, b: usize) {
        *self = self.swapped_axes(Axis(a), Axis(b));
    }

    /// Reverses the order of the elements along an axis.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let mut e = &a * 10;
    /// e.invert_axis(Axis(1));
    /// assert_eq!(e.to_ndarray()?, array![[20, 10], [40, 30]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if there is no such axis.
    pub fn invert_axis(&mut self, axis: Axis) {
        *self = self.flip(axis);
    }

    /// The same elements under another shape, in row-major order unless it is given as
    /// `(shape, order)`.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert_eq!((&a * 10).to_shape((2, 2)).to_ndarray()?, array![[10, 20], [30, 40]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Reshape`] if the numbers of elements differ, and
    /// [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits.
    #[doc(alias = "reshape")]
    pub fn to_shape<E: ShapeArg>(&self, shape: E) -> Expr<'a, T, E::Dim> {
        let (mut to, order) = shape.into_shape_and_order();
        let row_major = self.graph.reshape("to_shape", to.slice());
        // An error names the shapes as they were given.
        if order != Some(Order::ColumnMajor) || row_major.node().is_err() {
            return Expr::new(row_major);
        }
        to.slice_mut().reverse();
        Expr::new(self.t().graph.reshape("to_shape", to.slice())).t()
    }

    /// All the elements in row-major order, as a vector.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).t().flatten().to_vec()?, [10, 30, 20, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn flatten(&self) -> Expr<'a, T, Ix1> {
        Expr::new(self.graph.flatten("flatten"))
    }

    /// With a rank that is known only at run time.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// let any: Expr<'_, i32, IxDyn> = (&a * 10).into_dyn();
    /// assert_eq!(any.shape()?, [2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn into_dyn(self) -> Expr<'a, T, ndarray::IxDyn> {
        Expr::new(self.graph)
    }

    /// With the rank `E`, which it must have.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArrayD::<i32>::ones(vec![1, 2], &queue)?;
    /// assert_eq!((&a * 10).into_dimensionality::<Ix2>().to_ndarray()?, array![[10, 10]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Rank`] if it has another rank.
    pub fn into_dimensionality<E: Dimension>(self) -> Expr<'a, T, E> {
        Expr::new(self.graph.and_then(|node| {
            let rank = E::NDIM.unwrap_or(node.shape.len());
            crate::layout::shape::expect_rank("into_dimensionality", &node.shape, rank)?;
            Ok(self.graph.clone())
        }))
    }
}

impl<'a, T: Element> Expr<'a, T, Ix2> {
    /// One row.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).row(1).to_vec()?, [30, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Index`] if there is no such row.
    pub fn row(&self, index: usize) -> Expr<'a, T, Ix1> {
        self.index_axis(Axis(0), index)
    }

    /// One column.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).column(1).to_vec()?, [20, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Index`] if there is no such column.
    pub fn column(&self, index: usize) -> Expr<'a, T, Ix1> {
        self.index_axis(Axis(1), index)
    }
}
