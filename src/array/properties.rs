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
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.shape(), [2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The shape as a pattern, such as a tuple.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.dim(), (2, 3));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn dim(&self) -> D::Pattern {
        self.raw_dim().into_pattern()
    }

    /// The shape as a value of the rank's type.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.raw_dim(), Ix2(2, 3));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn raw_dim(&self) -> D {
        dimension(self.shape().iter().copied())
    }

    /// The number of axes.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.ndim(), 2);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.len(), 6);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.raw.layout.len()
    }

    /// The length of one axis.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.len_of(Axis(1)), 3);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn len_of(&self, axis: Axis) -> usize {
        or_panic(shape::len_of("len_of", self.shape(), axis.index()))
    }

    /// Whether it has no elements.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// assert!(UsmArray::<f32, _>::zeros((2, 0), &queue)?.is_empty());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.raw.layout.is_empty()
    }

    /// The stride of each axis, in elements.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.strides(), [3, 1]);
    /// assert_eq!(a.t().strides(), [1, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn strides(&self) -> &[isize] {
        &self.raw.layout.strides
    }

    /// Elements from the start of the allocation to the first element.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.row(1).offset(), 3);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn offset(&self) -> usize {
        self.raw.layout.offset
    }

    /// Whether it is contiguous in row-major order.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert!(a.is_standard_layout() && !a.t().is_standard_layout());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "c_contiguous")]
    pub fn is_standard_layout(&self) -> bool {
        self.raw.layout.is_contiguous(Order::RowMajor)
    }

    /// The kind of memory that it is in.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2], (&queue, UsmKind::Shared))?;
    /// assert_eq!(a.kind(), UsmKind::Shared);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "usm_type")]
    pub fn kind(&self) -> UsmKind {
        self.raw.region.kind
    }

    /// The queue that computes on it.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert_eq!(a.queue(), &queue);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "sycl_queue")]
    pub fn queue(&self) -> &Queue {
        self.raw.queue()
    }

    /// The address of the first element. The host may dereference it only in shared or host memory,
    /// and only after [`Queue::wait`].
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_elem(2, 7, (&queue, UsmKind::Shared))?;
    /// queue.wait()?;
    /// // SAFETY: the memory is shared, and the queue is idle.
    /// assert_eq!(unsafe { *a.as_ptr() }, 7);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn as_ptr(&self) -> *const T {
        self.raw.first().as_ptr().cast()
    }

    /// The address of the first element, for writing, under the rules of [`as_ptr`](Self::as_ptr).
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::<i32, _>::zeros(2, (&queue, UsmKind::Shared))?;
    /// queue.wait()?;
    /// // SAFETY: the memory is shared, and the queue is idle.
    /// unsafe { *a.as_mut_ptr() = 7 };
    /// assert_eq!(a.to_vec()?, [7, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.raw.first().as_ptr().cast()
    }
}

impl<T: Element> UsmRef<T, Ix2> {
    /// The number of rows.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.nrows(), 2);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn nrows(&self) -> usize {
        self.shape()[0]
    }

    /// The number of columns.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// assert_eq!(a.ncols(), 3);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn ncols(&self) -> usize {
        self.shape()[1]
    }
}
