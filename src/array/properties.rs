//! An array's shape, strides and placement. Nothing here reads an element.

use super::{UsmRef, dimension};
use crate::backend::UsmKind;
use crate::element::Element;
use crate::error::or_panic;
use crate::layout::shape;
use crate::runtime::Queue;
use ndarray::{Axis, Dimension, Ix2, Order};

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The shape as a pattern, such as a tuple.
    pub fn dim(&self) -> D::Pattern {
        self.raw_dim().into_pattern()
    }

    /// The shape as a value of the rank's type.
    pub fn raw_dim(&self) -> D {
        dimension(self.shape().iter().copied())
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.raw.layout.len()
    }

    /// The length of one axis.
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn len_of(&self, axis: Axis) -> usize {
        or_panic(shape::len_of("len_of", self.shape(), axis.index()))
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.raw.layout.is_empty()
    }

    /// For each axis, how many elements apart its neighbours lie.
    pub fn strides(&self) -> &[isize] {
        &self.raw.layout.strides
    }

    /// Elements from the start of the allocation to the first element.
    pub fn offset(&self) -> usize {
        self.raw.layout.offset
    }

    /// Whether it is row-major with no gaps.
    #[doc(alias = "c_contiguous")]
    pub fn is_standard_layout(&self) -> bool {
        self.raw.layout.is_contiguous(Order::RowMajor)
    }

    /// The kind of memory that it is in.
    #[doc(alias = "usm_type")]
    pub fn kind(&self) -> UsmKind {
        self.raw.region.kind
    }

    /// The queue that computes on it.
    #[doc(alias = "sycl_queue")]
    pub fn queue(&self) -> &Queue {
        self.raw.queue()
    }

    /// The address of the first element. The host may follow it only in shared or host memory, and
    /// only after [`Queue::wait`].
    pub fn as_ptr(&self) -> *const T {
        self.raw.first().as_ptr().cast()
    }

    /// The address of the first element, for writing, under the rules of [`as_ptr`](Self::as_ptr).
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.raw.first().as_ptr().cast()
    }
}

impl<T: Element> UsmRef<T, Ix2> {
    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.shape()[0]
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.shape()[1]
    }
}
