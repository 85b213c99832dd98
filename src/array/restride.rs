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
            /// # Panics
            /// Where [`try_slice_move`](Self::try_slice_move) returns an error.
            #[track_caller]
            pub fn slice_move<I: SliceArg<D>>(self, info: I) -> $array<$($a,)? T, I::OutDim> {
                or_panic(self.try_slice_move(info))
            }

            /// Only the part that `s![..]` picks, or an error if an index is out of range.
            pub fn try_slice_move<I: SliceArg<D>>(self, info: I)
            -> Result<$array<$($a,)? T, I::OutDim>> {
                self.reindex(|shape| Reindex::slice("slice", shape, info.as_ref()))
            }

            /// With its axes in reverse order.
            pub fn reversed_axes(self) -> Self {
                or_panic(self.reindex(|shape| Ok(Reindex::transpose(shape))))
            }

            /// With its axes in another order: axis `i` of the result is axis `axes[i]`.
            ///
            /// # Panics
            /// Where [`try_permuted_axes`](Self::try_permuted_axes) returns an error.
            #[doc(alias = "permute_dims")]
            #[track_caller]
            pub fn permuted_axes(self, axes: impl IntoDimension<Dim = D>) -> Self {
                or_panic(self.try_permuted_axes(axes))
            }

            /// With its axes in another order, or an error unless each is given once.
            pub fn try_permuted_axes(self, axes: impl IntoDimension<Dim = D>) -> Result<Self> {
                let axes = axes.into_dimension();
                self.reindex(|shape| Reindex::permute("permuted_axes", shape, axes.slice()))
            }

            /// With a new axis of length 1.
            ///
            /// # Panics
            /// Where [`try_insert_axis`](Self::try_insert_axis) returns an error.
            #[doc(alias = "expand_dims")]
            #[track_caller]
            pub fn insert_axis(self, axis: Axis) -> $array<$($a,)? T, D::Larger> {
                or_panic(self.try_insert_axis(axis))
            }

            /// With a new axis of length 1, or an error if `axis` is past the rank.
            pub fn try_insert_axis(self, axis: Axis) -> Result<$array<$($a,)? T, D::Larger>> {
                self.reindex(|shape| Reindex::insert_axis(shape, axis.index()))
            }

            /// With a rank that is known only at run time.
            pub fn into_dyn(self) -> $array<$($a,)? T, IxDyn> {
                $array::new(self.raw $(, self.$rest)?)
            }

            /// With the rank `E`, or an error if it has another.
            pub fn into_dimensionality<E: Dimension>(self) -> Result<$array<$($a,)? T, E>> {
                let rank = E::NDIM.unwrap_or(self.ndim());
                shape::expect_rank("into_dimensionality", self.shape(), rank)?;
                Ok($array::new(self.raw $(, self.$rest)?))
            }

            /// Only the slice at one position along an axis, which is removed.
            ///
            /// # Panics
            /// If either is out of range.
            #[track_caller]
            pub fn index_axis_move(self, axis: Axis, index: usize) -> $array<$($a,)? T, D::Smaller>
            where D: RemoveAxis {
                or_panic(self.try_index_axis_move(axis, index))
            }

            /// Only the slice at one position along an axis, or an error if either is out of range.
            pub fn try_index_axis_move(self, axis: Axis, index: usize)
            -> Result<$array<$($a,)? T, D::Smaller>> where D: RemoveAxis {
                let (op, axis) = ("index_axis_move", axis.index());
                self.reindex(|shape| Reindex::index_axis(op, shape, axis, index))
            }

            /// Without an axis, of which the first position is kept.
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
            /// # Panics
            /// If either is out of range, or the step is 0.
            #[track_caller]
            pub fn slice_axis_move(mut self, axis: Axis, slice: Slice) -> Self {
                self.slice_axis_inplace(axis, slice);
                self
            }

            /// Keeps only a part of one axis.
            ///
            /// # Panics
            /// If either is out of range, or the step is 0.
            #[track_caller]
            pub fn slice_axis_inplace(&mut self, axis: Axis, slice: Slice) {
                or_panic(self.try_slice_axis_inplace(axis, slice));
            }

            /// Keeps only a part of one axis, or gives an error if either is out of range.
            pub fn try_slice_axis_inplace(&mut self, axis: Axis, slice: Slice) -> Result<()> {
                self.raw = slice_axis(&self.raw, axis, slice)?;
                Ok(())
            }

            /// Keeps only one position of an axis, which then has length 1.
            ///
            /// # Panics
            /// If either is out of range.
            #[track_caller]
            pub fn collapse_axis(&mut self, axis: Axis, index: usize) {
                or_panic(self.try_collapse_axis(axis, index));
            }

            /// Keeps only one position of an axis, or gives an error if either is out of range.
            pub fn try_collapse_axis(&mut self, axis: Axis, index: usize) -> Result<()> {
                self.raw = collapsed(&self.raw, axis.index(), index)?;
                Ok(())
            }

            /// Without its axes of length 1. As in NumPy, a single element has no axis left.
            pub fn squeeze(self) -> $array<$($a,)? T, IxDyn> {
                or_panic(self.reindex(|shape| Ok(Reindex::squeeze(shape, |_| true))))
            }

            /// Only the elements whose coordinates are all equal.
            pub fn into_diag(self) -> $array<$($a,)? T, Ix1> {
                or_panic(self.reindex(|shape| Ok(Reindex::diagonal(shape))))
            }

            /// The same elements under another shape, given alone or as `(shape, order)`. It never
            /// copies, and is an error where [`to_shape`](super::UsmRef::to_shape) would have to.
            pub fn into_shape_with_order<E: ShapeArg>(mut self, shape: E)
            -> Result<$array<$($a,)? T, E::Dim>> {
                let (to, order) = shape.into_shape_and_order();
                self.raw = reshaped(&self.raw, to.slice(), order)?;
                self.into_dimensionality()
            }

            /// Exchanges two axes.
            ///
            /// # Panics
            /// Where [`try_swap_axes`](Self::try_swap_axes) returns an error.
            #[doc(alias = "swapaxes", alias = "matrix_transpose")]
            #[track_caller]
            pub fn swap_axes(&mut self, a: usize, b: usize) {
                or_panic(self.try_swap_axes(a, b));
            }

            /// Exchanges two axes, or gives an error if one is out of range.
            pub fn try_swap_axes(&mut self, a: usize, b: usize) -> Result<()> {
                self.raw = view(&self.raw, |shape| Reindex::swap_axes("swap_axes", shape, a, b))?;
                Ok(())
            }

            /// Reverses the order of the elements along an axis.
            ///
            /// # Panics
            /// Where [`try_invert_axis`](Self::try_invert_axis) returns an error.
            #[doc(alias = "flip")]
            #[track_caller]
            pub fn invert_axis(&mut self, axis: Axis) {
                or_panic(self.try_invert_axis(axis));
            }

            /// Reverses an axis, or gives an error if it is out of range.
            pub fn try_invert_axis(&mut self, axis: Axis) -> Result<()> {
                self.try_slice_axis_inplace(axis, Slice::new(0, None, -1))
            }

            /// With one axis taken out and put in again, so that it becomes axis `to`.
            ///
            /// # Panics
            /// If either is out of range.
            #[track_caller]
            pub fn moveaxis(self, from: Axis, to: Axis) -> Self {
                or_panic(self.try_moveaxis(from, to))
            }

            /// With one axis moved to become axis `to`, or an error if either is out of range.
            pub fn try_moveaxis(self, from: Axis, to: Axis) -> Result<Self> {
                let (from, to) = (from.index(), to.index());
                self.reindex(|shape| Reindex::move_axis("moveaxis", shape, from, to))
            }
        }
    )* };
}
restriding_methods!(UsmArray[block], UsmView<'a>[], UsmViewMut<'a>[], UsmCow<'a>[block]);
