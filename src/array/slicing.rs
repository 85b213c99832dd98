//! Views along one axis, and views that split an array into parts.

use super::views::view;
use super::{UsmRef, UsmView, UsmViewMut};
use crate::element::{Element, Float};
use crate::error::{Error, Result, or_panic};
use crate::layout::{Layout, Reindex, shape};
use crate::runtime::Strided;
use ndarray::{Axis, AxisDescription, Dimension, Ix1, Ix2, RemoveAxis, Slice, SliceArg};
use num_complex::Complex;

pub(super) fn index_axis(raw: &Strided, axis: Axis, index: usize) -> Result<Strided> {
    view(raw, |shape| Reindex::index_axis("index_axis", shape, axis.index(), index))
}

pub(super) fn slice_axis(raw: &Strided, axis: Axis, slice: Slice) -> Result<Strided> {
    view(raw, |shape| Reindex::slice_axis("slice_axis", shape, axis.index(), slice.into()))
}

fn slice_each_axis(raw: &Strided, mut f: impl FnMut(AxisDescription) -> Slice) -> Result<Strided> {
    let axes = raw.shape().iter().zip(&raw.layout.strides).enumerate();
    let cut = |(axis, (&len, &stride))| f(AxisDescription { axis: Axis(axis), len, stride }).into();
    let info: Vec<_> = axes.map(cut).collect();
    view(raw, |shape| Reindex::slice("slice_each_axis", shape, &info))
}

fn diagonal(raw: &Strided) -> Strided {
    raw.with_layout(raw.layout.reindex(&Reindex::diagonal(raw.shape())))
}

/// The views that exist both for reading and for writing. A group gives the receiver, the view that
/// results, and the names of the methods.
macro_rules! axis_views {
    ([$($this:tt)*] $self:ident -> $view:ident<$a:lifetime>:
        $index:ident $try_index:ident $slice:ident $try_slice:ident $each:ident $diag:ident) => {
        /// The slice at one position along an axis, which is removed.
        ///
        /// # Panics
        /// If either is out of range.
        #[track_caller]
        pub fn $index($($this)*, axis: Axis, index: usize) -> $view<$a, T, D::Smaller>
        where D: RemoveAxis {
            or_panic($self.$try_index(axis, index))
        }

        /// The slice at one position along an axis, or an error if either is out of range.
        pub fn $try_index($($this)*, axis: Axis, index: usize) -> Result<$view<$a, T, D::Smaller>>
        where D: RemoveAxis {
            index_axis(&$self.raw, axis, index).map($view::new)
        }

        /// A part of one axis, and all of the others.
        ///
        /// # Panics
        /// If either is out of range, or the step is 0.
        #[track_caller]
        pub fn $slice($($this)*, axis: Axis, slice: Slice) -> $view<$a, T, D> {
            or_panic($self.$try_slice(axis, slice))
        }

        /// A part of one axis, or an error if either is out of range.
        pub fn $try_slice($($this)*, axis: Axis, slice: Slice) -> Result<$view<$a, T, D>> {
            slice_axis(&$self.raw, axis, slice).map($view::new)
        }

        /// The part of each axis that `f` picks.
        ///
        /// # Panics
        /// If a part is out of range, or its step is 0.
        #[track_caller]
        pub fn $each($($this)*, f: impl FnMut(AxisDescription) -> Slice) -> $view<$a, T, D> {
            $view::new(or_panic(slice_each_axis(&$self.raw, f)))
        }

        /// The elements whose coordinates are all equal. At rank 2 that is NumPy's `diagonal`,
        /// which at a higher rank pairs only two axes and keeps the rest.
        #[doc(alias = "diagonal")]
        pub fn $diag($($this)*) -> $view<$a, T, Ix1> {
            $view::new(diagonal(&$self.raw))
        }
    };
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    axis_views!([&self] self -> UsmView<'_>:
        index_axis try_index_axis slice_axis try_slice_axis slice_each_axis diag);
    axis_views!([&mut self] self -> UsmViewMut<'_>: index_axis_mut try_index_axis_mut
        slice_axis_mut try_slice_axis_mut slice_each_axis_mut diag_mut);

    /// Several parts that can be written at the same time, from a tuple of two to six `s![..]`.
    ///
    /// # Panics
    /// Where [`try_multi_slice_mut`](Self::try_multi_slice_mut) returns an error.
    #[track_caller]
    pub fn multi_slice_mut<'a, M: MultiSliceArg<'a, T, D>>(&'a mut self, info: M) -> M::Output {
        or_panic(self.try_multi_slice_mut(info))
    }

    /// Several parts that can be written, or an error if one is out of range or two overlap.
    pub fn try_multi_slice_mut<'a, M: MultiSliceArg<'a, T, D>>(
        &'a mut self,
        info: M,
    ) -> Result<M::Output> {
        info.split(&self.raw)
    }
}

impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    axis_views!([&self] self -> UsmView<'a>:
        index_axis try_index_axis slice_axis try_slice_axis slice_each_axis diag);
}

macro_rules! rows_and_columns {
    ([$($this:tt)*] $self:ident -> $view:ty: $row:ident $column:ident $index:ident) => {
        /// One row.
        ///
        /// # Panics
        /// If there is no such row.
        #[track_caller]
        pub fn $row($($this)*, index: usize) -> $view {
            $self.$index(Axis(0), index)
        }

        /// One column.
        ///
        /// # Panics
        /// If there is no such column.
        #[track_caller]
        pub fn $column($($this)*, index: usize) -> $view {
            $self.$index(Axis(1), index)
        }
    };
}

impl<T: Element> UsmRef<T, Ix2> {
    rows_and_columns!([&self] self -> UsmView<'_, T, Ix1>: row column index_axis);
    rows_and_columns!([&mut self] self -> UsmViewMut<'_, T, Ix1>:
        row_mut column_mut index_axis_mut);
}

impl<'a, T: Element> UsmView<'a, T, Ix2> {
    rows_and_columns!([&self] self -> UsmView<'a, T, Ix1>: row column index_axis);
}

/// A tuple of `s![..]`, for [`UsmRef::multi_slice_mut`]. It is sealed.
#[expect(private_bounds, reason = "it is sealed")]
pub trait MultiSliceArg<'a, T, D>: Sealed<T, D, Self::Output> {
    /// A tuple with a view for each.
    type Output;
}

pub(crate) trait Sealed<T, D, Views> {
    /// The caller ties the views to a unique borrow of `whole`.
    fn split(self, whole: &Strided) -> Result<Views>;
}

/// The slices, unless two share an element.
fn disjoint(raw: &Strided, infos: &[&[ndarray::SliceInfoElem]]) -> Result<Vec<Strided>> {
    let op = "multi_slice_mut";
    let views = infos
        .iter()
        .map(|info| Reindex::slice(op, raw.shape(), info))
        .collect::<Result<Vec<_>>>()?;
    for (later, view) in views.iter().enumerate() {
        if let Some(earlier) = views[..later].iter().position(|other| other.meets(view)) {
            return Err(Error::invalid(
                op,
                format!("parts {earlier} and {later} share an element"),
            ));
        }
    }
    Ok(views.iter().map(|view| raw.with_layout(raw.layout.reindex(view))).collect())
}

macro_rules! tuples {
    ($(($($at:tt $info:ident),*))*) => { $(
        impl<'a, T: Element, D: Dimension, $($info: SliceArg<D>),*> MultiSliceArg<'a, T, D>
            for ($($info,)*)
        {
            type Output = ($(UsmViewMut<'a, T, $info::OutDim>,)*);
        }

        impl<'a, T: Element, D: Dimension, $($info: SliceArg<D>),*>
            Sealed<T, D, ($(UsmViewMut<'a, T, $info::OutDim>,)*)> for ($($info,)*)
        {
            fn split(self, whole: &Strided) -> Result<($(UsmViewMut<'a, T, $info::OutDim>,)*)> {
                let parts = disjoint(whole, &[$(self.$at.as_ref()),*])?;
                Ok(($(UsmViewMut::new(parts[$at].clone()),)*))
            }
        }
    )* };
}
tuples! {
    (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 E) (0 A, 1 B, 2 C, 3 E, 4 F)
    (0 A, 1 B, 2 C, 3 E, 4 F, 5 G)
}

fn split_at(raw: &Strided, axis: usize, index: usize) -> Result<[Strided; 2]> {
    let op = "split_at";
    let len = shape::len_of(op, raw.shape(), axis)?;
    if index > len {
        return Err(Error::Index { op, index: index as i128, len, axis });
    }
    Ok([0..index, index..len].map(|range| {
        raw.with_layout(raw.layout.reindex(&Reindex::range(raw.shape(), axis, range)))
    }))
}

fn split_complex(raw: &Strided) -> [Strided; 2] {
    let Layout { shape, strides, offset } = &raw.layout;
    [0, usize::from(!raw.layout.is_empty())].map(|part| {
        let strides = strides.iter().map(|stride| stride.wrapping_mul(2)).collect();
        let layout = Layout { shape: shape.clone(), strides, offset: 2 * offset + part };
        Strided { dtype: raw.dtype.real(), ..raw.with_layout(layout) }
    })
}

macro_rules! splitting_views {
    ($($view:ident),*) => { $(
        impl<T: Element, D: Dimension> $view<'_, T, D> {
            /// The parts before and from a position along an axis.
            ///
            /// # Panics
            /// Where [`try_split_at`](Self::try_split_at) returns an error.
            #[track_caller]
            pub fn split_at(self, axis: Axis, index: usize) -> (Self, Self) {
                or_panic(self.try_split_at(axis, index))
            }

            /// The parts before and from a position along an axis, or an error past its end.
            pub fn try_split_at(self, axis: Axis, index: usize) -> Result<(Self, Self)> {
                Ok(split_at(&self.raw, axis.index(), index)?.map(Self::new).into())
            }
        }

        impl<'a, T: Float, D: Dimension> $view<'a, Complex<T>, D> where Complex<T>: Element {
            /// Views of the real and of the imaginary parts.
            #[doc(alias = "real", alias = "imag")]
            pub fn split_complex(self) -> Complex<$view<'a, T, D>> {
                let [re, im] = split_complex(&self.raw).map($view::new);
                Complex { re, im }
            }
        }
    )* };
}
splitting_views!(UsmView, UsmViewMut);

/// The one element at some coordinates.
pub(super) fn element(op: &'static str, raw: &Strided, index: &[usize]) -> Result<Strided> {
    shape::expect_rank(op, raw.shape(), index.len())?;
    let at = |part: Strided, axis: usize| {
        view(&part, |shape| Reindex::index_axis(op, shape, axis, index[axis]))
    };
    (0..index.len()).rev().try_fold(raw.clone(), at)
}
