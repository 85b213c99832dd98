//! Methods that change the shape and strides of an array or view, by value or in place.

use super::slicing::slice_axis;
use super::views::view;
use super::{UsmArray, UsmCow, UsmView, UsmViewMut};
use crate::element::Element;
use crate::error::{Error, Result, or_panic};
use crate::layout::{Reindex, shape};
use crate::runtime::Strided;
use ndarray::{Axis, Dimension, IntoDimension, Ix1, IxDyn, Order, RemoveAxis};
use ndarray::{ShapeArg, Slice, SliceArg};

fn reshaped(raw: &Strided, to: &[usize], order: Option<Order>) -> Result<Strided> {
    let (op, strides) = ("into_shape_with_order", &raw.layout.strides);
    let layout = raw.layout.reshape_in(op, to, order.unwrap_or(Order::RowMajor))?;
    let reason = || format!("strides {strides:?} cannot give shape {to:?}: use `to_shape`");
    layout.map(|layout| raw.with_layout(layout)).ok_or_else(|| Error::invalid(op, reason()))
}

fn collapsed(raw: &Strided, axis: usize, index: usize) -> Result<Strided> {
    let part = view(raw, |shape| Reindex::index_axis("collapse_axis", shape, axis, index))?;
    view(&part, |shape| Reindex::insert_axis(shape, axis))
}

macro_rules! restriding_methods {
    ($($array:ident $(<$a:lifetime>)? [$($rest:ident)?]),*) => { $(
        impl<$($a,)? T: Element, D: Dimension> $array<$($a,)? T, D> {
            fn reindex<E>(
                self,
                select: impl FnOnce(&[usize]) -> Result<Reindex>,
            ) -> Result<$array<$($a,)? T, E>> {
                Ok($array::new(view(&self.raw, select)? $(, self.$rest)?))
            }

            /// Only the part that `s![..]` picks.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// assert_eq!(a.slice_move(s![1..;2]).to_vec()?, [2, 4]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// Where [`try_slice_move`](Self::try_slice_move) returns an error.
            #[track_caller]
            pub fn slice_move<I: SliceArg<D>>(self, info: I) -> $array<$($a,)? T, I::OutDim> {
                or_panic(self.try_slice_move(info))
            }

            /// [`slice_move`](Self::slice_move), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// assert!(a.view().try_slice_move(s![5..]).is_err());
            /// assert_eq!(a.try_slice_move(s![2..])?.to_vec()?, [3, 4]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Index`] if an index or a bound is out of range, [`Error::InvalidArgument`]
            /// if a step is 0, [`Error::Rank`] if `info` has another number of axes, and
            /// [`Error::TooManyAxes`] if it adds too many.
            pub fn try_slice_move<I: SliceArg<D>>(self, info: I)
            -> Result<$array<$($a,)? T, I::OutDim>> {
                self.reindex(|shape| Reindex::slice("slice", shape, info.as_ref()))
            }

            /// With its axes in reverse order.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert_eq!(a.reversed_axes().to_ndarray()?, array![[1, 3], [2, 4]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            pub fn reversed_axes(self) -> Self {
                or_panic(self.reindex(|shape| Ok(Reindex::transpose(shape))))
            }

            /// With its axes in another order: axis `i` of the result is axis `axes[i]`.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::<f32, _>::zeros((2, 3, 4), &queue)?;
            /// assert_eq!(a.permuted_axes([2, 0, 1]).shape(), [4, 2, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// Where [`try_permuted_axes`](Self::try_permuted_axes) returns an error.
            #[doc(alias = "permute_dims")]
            #[track_caller]
            pub fn permuted_axes(self, axes: impl IntoDimension<Dim = D>) -> Self {
                or_panic(self.try_permuted_axes(axes))
            }

            /// [`permuted_axes`](Self::permuted_axes), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert!(a.view().try_permuted_axes([0, 0]).is_err());
            /// assert_eq!(a.try_permuted_axes([1, 0])?.shape(), [3, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`], [`Error::InvalidArgument`] or [`Error::Rank`] if an axis is out of
            /// range, repeated or left out.
            pub fn try_permuted_axes(self, axes: impl IntoDimension<Dim = D>) -> Result<Self> {
                let axes = axes.into_dimension();
                self.reindex(|shape| Reindex::permute("permuted_axes", shape, axes.slice()))
            }

            /// With a new axis of length 1.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
            /// assert_eq!(a.insert_axis(Axis(1)).to_ndarray()?, array![[1], [2]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// Where [`try_insert_axis`](Self::try_insert_axis) returns an error.
            #[doc(alias = "expand_dims")]
            #[track_caller]
            pub fn insert_axis(self, axis: Axis) -> $array<$($a,)? T, D::Larger> {
                or_panic(self.try_insert_axis(axis))
            }

            /// [`insert_axis`](Self::insert_axis), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
            /// assert!(a.view().try_insert_axis(Axis(2)).is_err());
            /// assert_eq!(a.try_insert_axis(Axis(0))?.to_ndarray()?, array![[1, 2]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if `axis` is past the rank, and [`Error::TooManyAxes`] if the rank
            /// is at its limit.
            pub fn try_insert_axis(self, axis: Axis) -> Result<$array<$($a,)? T, D::Larger>> {
                self.reindex(|shape| Reindex::insert_axis(shape, axis.index()))
            }

            /// With a rank that is known only at run time.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// let any: UsmArrayD<i32> = a.into_dyn();
            /// assert_eq!(any.shape(), [2, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            pub fn into_dyn(self) -> $array<$($a,)? T, IxDyn> {
                $array::new(self.raw $(, self.$rest)?)
            }

            /// With the rank `E`, which it must have.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArrayD::<f32>::zeros(vec![2, 3], &queue)?;
            /// assert_eq!(a.into_dimensionality::<Ix2>()?.dim(), (2, 3));
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Rank`] if it has another rank.
            pub fn into_dimensionality<E: Dimension>(self) -> Result<$array<$($a,)? T, E>> {
                let rank = E::NDIM.unwrap_or(self.ndim());
                shape::expect_rank("into_dimensionality", self.shape(), rank)?;
                Ok($array::new(self.raw $(, self.$rest)?))
            }

            /// Only the slice at one position along an axis, which is removed.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert_eq!(a.index_axis_move(Axis(1), 2).to_vec()?, [3, 6]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// If there is no such axis, or `index` is out of range.
            #[track_caller]
            pub fn index_axis_move(self, axis: Axis, index: usize) -> $array<$($a,)? T, D::Smaller>
            where D: RemoveAxis {
                or_panic(self.try_index_axis_move(axis, index))
            }

            /// [`index_axis_move`](Self::index_axis_move), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert!(a.view().try_index_axis_move(Axis(1), 3).is_err());
            /// assert_eq!(a.try_index_axis_move(Axis(1), 2)?.to_vec()?, [3, 6]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if there is no such axis, and [`Error::Index`] if `index` is out of
            /// range.
            pub fn try_index_axis_move(self, axis: Axis, index: usize)
            -> Result<$array<$($a,)? T, D::Smaller>> where D: RemoveAxis {
                let (op, axis) = ("index_axis_move", axis.index());
                self.reindex(|shape| Reindex::index_axis(op, shape, axis, index))
            }

            /// Without an axis, of which the first position is kept.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert_eq!(a.remove_axis(Axis(0)).to_vec()?, [1, 2, 3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// If there is no such axis, or it is empty.
            #[track_caller]
            pub fn remove_axis(self, axis: Axis) -> $array<$($a,)? T, D::Smaller>
            where D: RemoveAxis {
                self.index_axis_move(axis, 0)
            }

            /// Only a part of one axis, and all of the others.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// let part = a.slice_axis_move(Axis(1), Slice::from(1..));
            /// assert_eq!(part.to_ndarray()?, array![[2, 3], [5, 6]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// If there is no such axis, a bound is out of range, or the step is 0.
            #[track_caller]
            pub fn slice_axis_move(mut self, axis: Axis, slice: Slice) -> Self {
                self.slice_axis_inplace(axis, slice);
                self
            }

            /// Keeps only a part of one axis.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// a.slice_axis_inplace(Axis(1), Slice::from(1..));
            /// assert_eq!(a.to_ndarray()?, array![[2, 3], [5, 6]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// If there is no such axis, a bound is out of range, or the step is 0.
            #[track_caller]
            pub fn slice_axis_inplace(&mut self, axis: Axis, slice: Slice) {
                or_panic(self.try_slice_axis_inplace(axis, slice));
            }

            /// [`slice_axis_inplace`](Self::slice_axis_inplace), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::Slice, prelude::*};
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// assert!(a.try_slice_axis_inplace(Axis(0), Slice::from(5..)).is_err());
            /// a.try_slice_axis_inplace(Axis(0), Slice::from(2..))?;
            /// assert_eq!(a.to_vec()?, [3, 4]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if there is no such axis, [`Error::Index`] if a bound is out of
            /// range, and [`Error::InvalidArgument`] if the step is 0.
            pub fn try_slice_axis_inplace(&mut self, axis: Axis, slice: Slice) -> Result<()> {
                self.raw = slice_axis(&self.raw, axis, slice)?;
                Ok(())
            }

            /// Keeps only one position of an axis, which then has length 1.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// a.collapse_axis(Axis(0), 1);
            /// assert_eq!(a.to_ndarray()?, array![[4, 5, 6]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// If there is no such axis, or `index` is out of range.
            #[track_caller]
            pub fn collapse_axis(&mut self, axis: Axis, index: usize) {
                or_panic(self.try_collapse_axis(axis, index));
            }

            /// [`collapse_axis`](Self::collapse_axis), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert!(a.try_collapse_axis(Axis(0), 2).is_err());
            /// a.try_collapse_axis(Axis(0), 1)?;
            /// assert_eq!(a.to_ndarray()?, array![[4, 5, 6]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if there is no such axis, and [`Error::Index`] if `index` is out of
            /// range.
            pub fn try_collapse_axis(&mut self, axis: Axis, index: usize) -> Result<()> {
                self.raw = collapsed(&self.raw, axis.index(), index)?;
                Ok(())
            }

            /// Without its axes of length 1. As in NumPy, a single element has no axis left.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::<f32, _>::zeros((1, 3, 1), &queue)?;
            /// assert_eq!(a.squeeze().shape(), [3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            pub fn squeeze(self) -> $array<$($a,)? T, IxDyn> {
                or_panic(self.reindex(|shape| Ok(Reindex::squeeze(shape, |_| true))))
            }

            /// Only the elements whose coordinates are all equal.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// assert_eq!(a.into_diag().to_vec()?, [1, 5]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            pub fn into_diag(self) -> $array<$($a,)? T, Ix1> {
                or_panic(self.reindex(|shape| Ok(Reindex::diagonal(shape))))
            }

            /// The same elements under another shape, given alone or as `(shape, order)`. It never
            /// copies.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::{Order, array}, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// let b = a.into_shape_with_order(((2, 2), Order::ColumnMajor))?;
            /// assert_eq!(b.to_ndarray()?, array![[1, 3], [2, 4]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::InvalidArgument`] where [`to_shape`](super::UsmRef::to_shape) would have to
            /// copy, [`Error::Reshape`] if the numbers of elements differ, and
            /// [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits.
            pub fn into_shape_with_order<E: ShapeArg>(mut self, shape: E)
            -> Result<$array<$($a,)? T, E::Dim>> {
                let (to, order) = shape.into_shape_and_order();
                self.raw = reshaped(&self.raw, to.slice(), order)?;
                self.into_dimensionality()
            }

            /// Exchanges two axes.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// a.swap_axes(0, 1);
            /// assert_eq!(a.to_ndarray()?, array![[1, 3], [2, 4]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// Where [`try_swap_axes`](Self::try_swap_axes) returns an error.
            #[doc(alias = "swapaxes", alias = "matrix_transpose")]
            #[track_caller]
            pub fn swap_axes(&mut self, a: usize, b: usize) {
                or_panic(self.try_swap_axes(a, b));
            }

            /// [`swap_axes`](Self::swap_axes), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
            /// assert!(a.try_swap_axes(0, 2).is_err());
            /// a.try_swap_axes(0, 1)?;
            /// assert_eq!(a.to_ndarray()?, array![[1, 3], [2, 4]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if either axis is out of range.
            pub fn try_swap_axes(&mut self, a: usize, b: usize) -> Result<()> {
                self.raw = view(&self.raw, |shape| Reindex::swap_axes("swap_axes", shape, a, b))?;
                Ok(())
            }

            /// Reverses the order of the elements along an axis.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, prelude::*};
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
            /// a.invert_axis(Axis(1));
            /// assert_eq!(a.to_ndarray()?, array![[3, 2, 1], [6, 5, 4]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// Where [`try_invert_axis`](Self::try_invert_axis) returns an error.
            #[doc(alias = "flip")]
            #[track_caller]
            pub fn invert_axis(&mut self, axis: Axis) {
                or_panic(self.try_invert_axis(axis));
            }

            /// [`invert_axis`](Self::invert_axis), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// assert!(a.try_invert_axis(Axis(1)).is_err());
            /// a.try_invert_axis(Axis(0))?;
            /// assert_eq!(a.to_vec()?, [4, 3, 2, 1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if there is no such axis.
            pub fn try_invert_axis(&mut self, axis: Axis) -> Result<()> {
                self.try_slice_axis_inplace(axis, Slice::new(0, None, -1))
            }

            /// With axis `from` moved to become axis `to`. The others keep their order.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::<f32, _>::zeros((2, 3, 4), &queue)?;
            /// assert_eq!(a.moveaxis(Axis(0), Axis(2)).shape(), [3, 4, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// If either axis is out of range.
            #[track_caller]
            pub fn moveaxis(self, from: Axis, to: Axis) -> Self {
                or_panic(self.try_moveaxis(from, to))
            }

            /// [`moveaxis`](Self::moveaxis), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::<f32, _>::zeros((2, 3, 4), &queue)?;
            /// assert!(a.view().try_moveaxis(Axis(0), Axis(3)).is_err());
            /// assert_eq!(a.try_moveaxis(Axis(0), Axis(2))?.shape(), [3, 4, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if either axis is out of range.
            pub fn try_moveaxis(self, from: Axis, to: Axis) -> Result<Self> {
                let (from, to) = (from.index(), to.index());
                self.reindex(|shape| Reindex::move_axis("moveaxis", shape, from, to))
            }
        }
    )* };
}
restriding_methods!(UsmArray[block]);
#[cfg(not(doctest))]
restriding_methods!(UsmView<'a>[], UsmViewMut<'a>[], UsmCow<'a>[block]);
