//! Iterators over views of an array.

use super::slicing::index_axis;
use super::{UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
use crate::error::or_panic;
use crate::layout::{Layout, Reindex, shape};
use crate::runtime::Strided;
use ndarray::{Axis, Dimension, Ix1, RemoveAxis};

/// The `count` views that `part` makes from their numbers.
fn numbered<F: Fn(&Strided, usize) -> Strided>(
    raw: &Strided,
    count: usize,
    part: F,
) -> impl ExactSizeIterator<Item = Strided> + DoubleEndedIterator + use<F> {
    let raw = raw.clone();
    (0..count).map(move |number| part(&raw, number))
}

#[track_caller]
fn len_of(op: &'static str, raw: &Strided, axis: Axis) -> usize {
    or_panic(shape::len_of(op, raw.shape(), axis.index()))
}

fn chunk(raw: &Strided, axis: usize, size: usize, number: usize) -> Strided {
    let start = number * size;
    let range = start..start + size.min(raw.shape()[axis] - start);
    raw.with_layout(raw.layout.reindex(&Reindex::range(raw.shape(), axis, range)))
}

#[track_caller]
fn count_lanes(raw: &Strided, axis: Axis) -> usize {
    len_of("lanes", raw, axis);
    shape::count(&raw.shape()[..axis.index()]) * shape::count(&raw.shape()[axis.index() + 1..])
}

/// A 1-D lane along an axis. Lanes are numbered in the row-major order of the other axes.
fn lane(raw: &Strided, axis: usize, mut number: usize) -> Strided {
    let Layout { shape, strides, mut offset } = raw.layout.clone();
    for other in (0..shape.len()).rev().filter(|&other| other != axis && shape[axis] > 0) {
        offset = offset.wrapping_add_signed((number % shape[other]) as isize * strides[other]);
        number /= shape[other];
    }
    let (shape, strides) = (shape[axis..=axis].into(), strides[axis..=axis].into());
    raw.with_layout(Layout { shape, strides, offset })
}

macro_rules! views {
    ($view:ident<$a:lifetime, $rank:ty>) => {
        impl ExactSizeIterator<Item = $view<$a, T, $rank>> + DoubleEndedIterator + use<$a, T, D>
    };
}

/// On `UsmRef` the results borrow `self`. On a view they keep its lifetime, so that calls chain.
macro_rules! iterators {
    ($a:lifetime) => {
        /// The slice at each position along an axis.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// let mut columns = a.axis_iter(Axis(1));
        /// assert_eq!(columns.len(), 3);
        /// assert_eq!(columns.next().unwrap().to_vec()?, [1, 4]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such axis.
        #[doc(alias = "unstack")]
        #[track_caller]
pub fn axis_iter(&self, axis: Axis) -> views!(UsmView<$a, D::Smaller>)
        where
            D: RemoveAxis,
        {
            let part = move |raw: &Strided, index| or_panic(index_axis(raw, axis, index));
            numbered(&self.raw, len_of("axis_iter", &self.raw, axis), part).map(UsmView::new)
        }

        /// The slice at each position along the first axis.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.outer_iter().last().unwrap().to_vec()?, [4, 5, 6]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// At rank 0.
        #[track_caller]
pub fn outer_iter(&self) -> views!(UsmView<$a, D::Smaller>)
        where
            D: RemoveAxis,
        {
            self.axis_iter(Axis(0))
        }

        /// The chunks of `size` positions along an axis, of which the last may be shorter.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
        /// let chunks: Vec<_> = a.axis_chunks_iter(Axis(0), 3).collect();
        /// assert_eq!(chunks[0].to_vec()?, [1, 2, 3]);
        /// assert_eq!(chunks[1].to_vec()?, [4]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such axis, or `size` is 0.
        #[track_caller]
pub fn axis_chunks_iter(&self, axis: Axis, size: usize) -> views!(UsmView<$a, D>) {
            assert!(size > 0, "the size of a chunk is zero in axis_chunks_iter");
            let count = len_of("axis_chunks_iter", &self.raw, axis).div_ceil(size);
            let part = move |raw: &Strided, number| chunk(raw, axis.index(), size, number);
            numbered(&self.raw, count, part).map(UsmView::new)
        }

        /// Each 1-D lane along an axis, in the row-major order of the other axes.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.lanes(Axis(0)).next().unwrap().to_vec()?, [1, 4]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// If there is no such axis.
        #[track_caller]
pub fn lanes(&self, axis: Axis) -> views!(UsmView<$a, Ix1>) {
            let part = move |raw: &Strided, number| lane(raw, axis.index(), number);
            numbered(&self.raw, count_lanes(&self.raw, axis), part).map(UsmView::new)
        }

        /// Each 1-D lane along the last axis.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.rows().last().unwrap().to_vec()?, [4, 5, 6]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// At rank 0.
        #[track_caller]
pub fn rows(&self) -> views!(UsmView<$a, Ix1>)
        where
            D: RemoveAxis,
        {
            self.lanes(Axis(self.ndim().saturating_sub(1)))
        }

        /// Each 1-D lane along the first axis.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.columns().last().unwrap().to_vec()?, [3, 6]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// At rank 0.
        #[track_caller]
pub fn columns(&self) -> views!(UsmView<$a, Ix1>)
        where
            D: RemoveAxis,
        {
            self.lanes(Axis(0))
        }
    };
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    iterators!('_);

    /// The slice at each position along an axis, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.axis_iter_mut(Axis(1)).next().unwrap().fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[0, 2, 3], [0, 5, 6]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn axis_iter_mut(&mut self, axis: Axis) -> views!(UsmViewMut<'_, D::Smaller>)
    where
        D: RemoveAxis,
    {
        let part = move |raw: &Strided, index| or_panic(index_axis(raw, axis, index));
        numbered(&self.raw, len_of("axis_iter", &self.raw, axis), part).map(UsmViewMut::new)
    }

    /// The slice at each position along the first axis, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.outer_iter_mut().last().unwrap().fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2, 3], [0, 0, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// At rank 0.
    #[track_caller]
    pub fn outer_iter_mut(&mut self) -> views!(UsmViewMut<'_, D::Smaller>)
    where
        D: RemoveAxis,
    {
        self.axis_iter_mut(Axis(0))
    }

    /// The chunks of `size` positions along an axis, for writing. The last may be shorter.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// a.axis_chunks_iter_mut(Axis(0), 3).next().unwrap().fill(0)?;
    /// assert_eq!(a.to_vec()?, [0, 0, 0, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis, or `size` is 0.
    #[track_caller]
    pub fn axis_chunks_iter_mut(&mut self, axis: Axis, size: usize) -> views!(UsmViewMut<'_, D>) {
        assert!(size > 0, "the size of a chunk is zero in axis_chunks_iter");
        let count = len_of("axis_chunks_iter", &self.raw, axis).div_ceil(size);
        let part = move |raw: &Strided, number| chunk(raw, axis.index(), size, number);
        numbered(&self.raw, count, part).map(UsmViewMut::new)
    }

    /// Each 1-D lane along an axis, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.lanes_mut(Axis(0)).next().unwrap().fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[0, 2, 3], [0, 5, 6]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn lanes_mut(&mut self, axis: Axis) -> views!(UsmViewMut<'_, Ix1>) {
        let part = move |raw: &Strided, number| lane(raw, axis.index(), number);
        numbered(&self.raw, count_lanes(&self.raw, axis), part).map(UsmViewMut::new)
    }

    /// Each 1-D lane along the last axis, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.rows_mut().last().unwrap().fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2, 3], [0, 0, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// At rank 0.
    #[track_caller]
    pub fn rows_mut(&mut self) -> views!(UsmViewMut<'_, Ix1>)
    where
        D: RemoveAxis,
    {
        self.lanes_mut(Axis(self.ndim().saturating_sub(1)))
    }

    /// Each 1-D lane along the first axis, for writing.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// a.columns_mut().last().unwrap().fill(0)?;
    /// assert_eq!(a.to_ndarray()?, array![[1, 2, 0], [4, 5, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// At rank 0.
    #[track_caller]
    pub fn columns_mut(&mut self) -> views!(UsmViewMut<'_, Ix1>)
    where
        D: RemoveAxis,
    {
        self.lanes_mut(Axis(0))
    }
}

#[cfg(not(doctest))]
impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    iterators!('a);
}
