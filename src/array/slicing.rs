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

fn slice_each_axis(raw: &Strided, f: impl FnMut(AxisDescription) -> Slice) -> Result<Strided> {
    view(raw, |_| raw.layout.slice_each_axis(f))
}

fn diagonal(raw: &Strided) -> Strided {
    raw.with_layout(raw.layout.reindex(&Reindex::diagonal(raw.shape())))
}

/// On `UsmRef` the results borrow `self`. On a view they keep its lifetime, so that calls chain.
macro_rules! axis_views {
    ($a:lifetime) => {
        /// The slice at one position along an axis, which is removed.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.index_axis(Axis(1), 2).to_vec()?, [3, 6]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such axis, or `index` is out of range.
        #[track_caller]
        pub fn index_axis(&self, axis: Axis, index: usize) -> UsmView<$a, T, D::Smaller>
        where
            D: RemoveAxis,
        {
            or_panic(self.try_index_axis(axis, index))
        }

        /// [`index_axis`](Self::index_axis), with an error in place of a panic.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.try_index_axis(Axis(1), 2)?.to_vec()?, [3, 6]);
        /// assert!(a.try_index_axis(Axis(1), 3).is_err());
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::Axis`] if there is no such axis, and [`Error::Index`] if `index` is out of
        /// range.
        pub fn try_index_axis(&self, axis: Axis, index: usize) -> Result<UsmView<$a, T, D::Smaller>>
        where
            D: RemoveAxis,
        {
            index_axis(&self.raw, axis, index).map(UsmView::new)
        }

        /// A part of one axis, and all of the others.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// let part = a.slice_axis(Axis(1), Slice::from(1..));
        /// assert_eq!(part.to_ndarray()?, array![[2, 3], [5, 6]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such axis, a bound is out of range, or the step is 0.
        #[track_caller]
        pub fn slice_axis(&self, axis: Axis, slice: Slice) -> UsmView<$a, T, D> {
            or_panic(self.try_slice_axis(axis, slice))
        }

        /// [`slice_axis`](Self::slice_axis), with an error in place of a panic.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::Slice, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
        /// assert_eq!(a.try_slice_axis(Axis(0), Slice::from(2..))?.to_vec()?, [3, 4]);
        /// assert!(a.try_slice_axis(Axis(0), Slice::from(5..)).is_err());
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::Axis`] if there is no such axis, [`Error::Index`] if a bound is out of range,
        /// and [`Error::InvalidArgument`] if the step is 0.
        pub fn try_slice_axis(&self, axis: Axis, slice: Slice) -> Result<UsmView<$a, T, D>> {
            slice_axis(&self.raw, axis, slice).map(UsmView::new)
        }

        /// Each run of `len` consecutive positions along an axis, along a new last axis.
        ///
        /// The axis becomes `len - 1` shorter, and nothing is copied.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
        /// assert_eq!(a.sliding_windows(Axis(0), 2), array![[1, 2], [2, 3]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such axis, or it is shorter than `len`.
        #[doc(alias = "sliding_window_view", alias = "windows")]
        #[track_caller]
        pub fn sliding_windows(&self, axis: Axis, len: usize) -> UsmView<$a, T, D::Larger> {
            let windows =
                |shape: &[usize]| Reindex::windows("sliding_windows", shape, axis.index(), len);
            UsmView::new(or_panic(view(&self.raw, windows)))
        }

        /// The part of each axis that `f` picks.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// let part = a.slice_each_axis(|axis| Slice::from(..axis.len - 1));
        /// assert_eq!(part.to_ndarray()?, array![[1, 2]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If a part is out of range, or its step is 0.
        #[track_caller]
        pub fn slice_each_axis(
            &self,
            f: impl FnMut(AxisDescription) -> Slice,
        ) -> UsmView<$a, T, D> {
            UsmView::new(or_panic(slice_each_axis(&self.raw, f)))
        }

        /// The elements whose coordinates are all equal. At rank 2 that is NumPy's `diagonal`,
        /// which at a higher rank pairs only two axes and keeps the rest.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.diag().to_vec()?, [1, 5]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        #[doc(alias = "diagonal")]
        pub fn diag(&self) -> UsmView<$a, T, Ix1> {
            UsmView::new(diagonal(&self.raw))
        }
    };
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    axis_views!('_);

    /// The slice at one position along an axis, which is removed, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.index_axis_mut(Axis(1), 2).fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2, 0], [4, 5, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis, or `index` is out of range.
    #[track_caller]
    pub fn index_axis_mut(&mut self, axis: Axis, index: usize) -> UsmViewMut<'_, T, D::Smaller>
    where
        D: RemoveAxis,
    {
        or_panic(self.try_index_axis_mut(axis, index))
    }

    /// [`index_axis_mut`](Self::index_axis_mut), with an error in place of a panic.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.try_index_axis_mut(Axis(1), 2)?.fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2, 0], [4, 5, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis, and [`Error::Index`] if `index` is out of range.
    pub fn try_index_axis_mut(
        &mut self,
        axis: Axis,
        index: usize,
    ) -> Result<UsmViewMut<'_, T, D::Smaller>>
    where
        D: RemoveAxis,
    {
        index_axis(&self.raw, axis, index).map(UsmViewMut::new)
    }

    /// A part of one axis, and all of the others, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.slice_axis_mut(Axis(1), Slice::from(1..)).fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 0, 0], [4, 0, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis, a bound is out of range, or the step is 0.
    #[track_caller]
    pub fn slice_axis_mut(&mut self, axis: Axis, slice: Slice) -> UsmViewMut<'_, T, D> {
        or_panic(self.try_slice_axis_mut(axis, slice))
    }

    /// [`slice_axis_mut`](Self::slice_axis_mut), with an error in place of a panic.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::Slice, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// a.try_slice_axis_mut(Axis(0), Slice::from(2..))?.fill(0)?;
    /// assert_eq!(a.to_vec()?, [1, 2, 0, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis, [`Error::Index`] if a bound is out of range, and
    /// [`Error::InvalidArgument`] if the step is 0.
    pub fn try_slice_axis_mut(&mut self, axis: Axis, slice: Slice) -> Result<UsmViewMut<'_, T, D>> {
        slice_axis(&self.raw, axis, slice).map(UsmViewMut::new)
    }

    /// The part of each axis that `f` picks, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.slice_each_axis_mut(|axis| Slice::from(..axis.len - 1)).fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[0, 0, 3], [4, 5, 6]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a part is out of range, or its step is 0.
    #[track_caller]
    pub fn slice_each_axis_mut(
        &mut self,
        f: impl FnMut(AxisDescription) -> Slice,
    ) -> UsmViewMut<'_, T, D> {
        UsmViewMut::new(or_panic(slice_each_axis(&self.raw, f)))
    }

    /// The elements whose coordinates are all equal, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.diag_mut().fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[0, 2, 3], [4, 0, 6]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn diag_mut(&mut self) -> UsmViewMut<'_, T, Ix1> {
        UsmViewMut::new(diagonal(&self.raw))
    }

    /// Several parts that can be written at the same time, from a tuple of two to six `s![..]`.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let (mut even, odd) = a.multi_slice_mut((s![..;2], s![1..;2]));
    /// even.assign(&odd * 10)?;
    /// assert_eq!(a.to_vec()?, [20, 2, 40, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// Where [`try_multi_slice_mut`](Self::try_multi_slice_mut) returns an error.
    #[track_caller]
    pub fn multi_slice_mut<'a, M: MultiSliceArg<'a, T, D>>(&'a mut self, info: M) -> M::Output {
        or_panic(self.try_multi_slice_mut(info))
    }

    /// [`multi_slice_mut`](Self::multi_slice_mut), with an error in place of a panic.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert!(a.try_multi_slice_mut((s![..2], s![2..])).is_ok());
    /// assert!(a.try_multi_slice_mut((s![..3], s![2..])).is_err());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if two parts share an element. Otherwise those of
    /// [`try_slice`](Self::try_slice).
    pub fn try_multi_slice_mut<'a, M: MultiSliceArg<'a, T, D>>(
        &'a mut self,
        info: M,
    ) -> Result<M::Output> {
        info.split(&self.raw)
    }
}

#[cfg(not(doctest))]
impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    axis_views!('a);
}

macro_rules! rows_and_columns {
    ($a:lifetime) => {
        /// One row.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.row(1).to_vec()?, [4, 5, 6]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such row.
        #[track_caller]
        pub fn row(&self, index: usize) -> UsmView<$a, T, Ix1> {
            self.index_axis(Axis(0), index)
        }

        /// One column.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.column(1).to_vec()?, [2, 5]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such column.
        #[track_caller]
        pub fn column(&self, index: usize) -> UsmView<$a, T, Ix1> {
            self.index_axis(Axis(1), index)
        }
    };
}

impl<T: Element> UsmRef<T, Ix2> {
    rows_and_columns!('_);

    /// One row, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.row_mut(1).fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2, 3], [0, 0, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such row.
    #[track_caller]
    pub fn row_mut(&mut self, index: usize) -> UsmViewMut<'_, T, Ix1> {
        self.index_axis_mut(Axis(0), index)
    }

    /// One column, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.column_mut(1).fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 0, 3], [4, 0, 6]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such column.
    #[track_caller]
    pub fn column_mut(&mut self, index: usize) -> UsmViewMut<'_, T, Ix1> {
        self.index_axis_mut(Axis(1), index)
    }
}

#[cfg(not(doctest))]
impl<'a, T: Element> UsmView<'a, T, Ix2> {
    rows_and_columns!('a);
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
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// let (head, tail) = a.view().split_at(Axis(0), 1);
            /// assert_eq!(head.to_vec()?, [1]);
            /// assert_eq!(tail.to_vec()?, [2, 3, 4]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Panics
            /// Where [`try_split_at`](Self::try_split_at) returns an error.
            #[track_caller]
            pub fn split_at(self, axis: Axis, index: usize) -> (Self, Self) {
                or_panic(self.try_split_at(axis, index))
            }

            /// [`split_at`](Self::split_at), with an error in place of a panic.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
            /// assert_eq!(a.view().try_split_at(Axis(0), 1)?.1.to_vec()?, [2, 3, 4]);
            /// assert!(a.view().try_split_at(Axis(0), 5).is_err());
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::Axis`] if there is no such axis, and [`Error::Index`] if `index` is past
            /// its length.
            pub fn try_split_at(self, axis: Axis, index: usize) -> Result<(Self, Self)> {
                Ok(split_at(&self.raw, axis.index(), index)?.map(Self::new).into())
            }
        }

        impl<'a, T: Float, D: Dimension> $view<'a, Complex<T>, D> where Complex<T>: Element {
            /// Views of the real and of the imaginary parts.
            ///
            /// ```
            /// # use usm_ndarray::{num_complex::Complex, prelude::*};
            /// # let queue = Queue::new()?;
            /// let z = UsmArray::from_slice(&[Complex::new(3f32, -4.0)], &queue)?;
            /// let parts = z.view().split_complex();
            /// assert_eq!(parts.re.to_vec()?, [3.0]);
            /// assert_eq!(parts.im.to_vec()?, [-4.0]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "real", alias = "imag")]
            pub fn split_complex(self) -> Complex<$view<'a, T, D>> {
                let [re, im] = split_complex(&self.raw).map($view::new);
                Complex { re, im }
            }
        }
    )* };
}
splitting_views!(UsmView);
#[cfg(not(doctest))]
splitting_views!(UsmViewMut);

/// The one element at some coordinates.
pub(super) fn element(op: &'static str, raw: &Strided, index: &[usize]) -> Result<Strided> {
    shape::expect_rank(op, raw.shape(), index.len())?;
    let at = |part: Strided, axis: usize| {
        view(&part, |shape| Reindex::index_axis(op, shape, axis, index[axis]))
    };
    (0..index.len()).rev().try_fold(raw.clone(), at)
}
