//! New arrays that hold one value, or a diagonal.

use super::UsmArray;
use crate::algorithms::creation;
use crate::element::{Element, Scalar, dtype};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::expr::Operand;
use crate::expr::operand::graph;
use crate::graph::Graph;
use crate::layout::{Layout, shape};
use crate::plan;
use crate::runtime::{MemorySpace, Placement};
use ndarray::{ArrayView, Dimension, Ix1, Ix2, Order, ShapeBuilder};

/// The shape that a builder holds, and its order.
fn shape_and_order<D: Dimension>(
    op: &'static str,
    shape: impl ShapeBuilder<Dim = D>,
) -> Result<(D, Order)> {
    let shape = shape.into_shape_with_order();
    let dim = shape.raw_dim().clone();
    shape::check(op, dim.slice(), 1)?;
    // ndarray shows the order only through strides, which a view of zero-sized elements has too.
    let view =
        ArrayView::from_shape(shape, &[(); usize::MAX][..dim.size()]).expect("it was checked");
    let is_row_major = *view.strides() == *Layout::contiguous(dim.slice(), Order::RowMajor).strides;
    Ok((dim, Order::row_major(is_row_major)))
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    fn filled(
        op: &'static str,
        shape: impl ShapeBuilder<Dim = D>,
        value: Scalar,
        at: impl Placement,
    ) -> Result<Self> {
        let (shape, order) = shape_and_order(op, shape)?;
        plan::evaluate_as(op, (shape.slice(), order), &MemorySpace::of(at), &Graph::scalar(value))
            .map(Self::from_output)
    }

    /// An array of zeros. `shape.f()` makes it column-major.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::<i32, _>::zeros((2, 3), &queue)?;
    /// assert_eq!(a.to_ndarray()?, array![[0, 0, 0], [0, 0, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits. Otherwise
    /// a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn zeros(shape: impl ShapeBuilder<Dim = D>, at: impl Placement) -> Result<Self> {
        Self::filled("zeros", shape, Scalar::nearest(dtype::<T>(), 0.0), at)
    }

    /// An array of ones.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmArray::<f32, _>::ones(3, &queue)?.to_vec()?, [1.0, 1.0, 1.0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`zeros`](Self::zeros).
    pub fn ones(shape: impl ShapeBuilder<Dim = D>, at: impl Placement) -> Result<Self> {
        Self::filled("ones", shape, Scalar::nearest(dtype::<T>(), 1.0), at)
    }

    /// An array that holds `value` everywhere.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmArray::from_elem(3, 7, &queue)?.to_vec()?, [7, 7, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`zeros`](Self::zeros).
    #[doc(alias = "full")]
    pub fn from_elem(
        shape: impl ShapeBuilder<Dim = D>,
        value: T,
        at: impl Placement,
    ) -> Result<Self> {
        Self::filled("from_elem", shape, Scalar::new(value), at)
    }
}

/// Each of these has the shape, the order, the queue and the kind of memory of another array.
impl<T: Element, D: Dimension> UsmArray<T, D> {
    fn like(op: &'static str, other: Graph, value: Scalar) -> Result<Self> {
        plan::evaluate_one(&Graph::fill(op, [other.clone()], other.shape()?, value), None)
            .map(Self::from_output)
    }

    /// Zeros, like another array.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!(UsmArray::zeros_like(&a)?.to_ndarray()?, array![[0, 0], [0, 0]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn zeros_like<'a>(other: impl Operand<'a, T, Dim = D>) -> Result<Self> {
        Self::like("zeros_like", graph(other), Scalar::nearest(dtype::<T>(), 0.0))
    }

    /// Ones, like another array.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!(UsmArray::ones_like(&a)?.to_ndarray()?, array![[1, 1], [1, 1]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn ones_like<'a>(other: impl Operand<'a, T, Dim = D>) -> Result<Self> {
        Self::like("ones_like", graph(other), Scalar::nearest(dtype::<T>(), 1.0))
    }

    /// `value` everywhere, like another array.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!(UsmArray::from_elem_like(&a, 7)?.to_ndarray()?, array![[7, 7], [7, 7]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    #[doc(alias = "full_like")]
    pub fn from_elem_like<'a>(other: impl Operand<'a, T, Dim = D>, value: T) -> Result<Self> {
        Self::like("from_elem_like", graph(other), Scalar::new(value))
    }
}

impl<T: Element> UsmArray<T, Ix2> {
    /// The identity matrix with `n` rows.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// assert_eq!(UsmArray::<i32, _>::eye(2, &queue)?.to_ndarray()?, array![[1, 0], [0, 1]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`zeros`](Self::zeros).
    #[doc(alias = "identity")]
    pub fn eye(n: usize, at: impl Placement) -> Result<Self> {
        Self::eye_with_offset((n, n), 0, at)
    }

    /// Ones on diagonal `k`, which is above the main one if it is positive, and zeros elsewhere.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::<i32, _>::eye_with_offset((2, 3), 1, &queue)?;
    /// assert_eq!(a.to_ndarray()?, array![[0, 1, 0], [0, 0, 1]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`zeros`](Self::zeros).
    pub fn eye_with_offset(
        shape: impl ShapeBuilder<Dim = Ix2>,
        k: isize,
        at: impl Placement,
    ) -> Result<Self> {
        let ((shape, order), space) = (shape_and_order("eye", shape)?, MemorySpace::of(at));
        let ones = creation::eye(shape.slice(), k, dtype::<T>(), &space);
        plan::evaluate_as("eye", (shape.slice(), order), &space, &ones).map(Self::from_output)
    }

    /// The square matrix with this diagonal, and zeros elsewhere.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
    /// assert_eq!(UsmArray::from_diag(&a)?.to_ndarray()?, array![[1, 0], [0, 2]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`zeros`](Self::zeros).
    pub fn from_diag<'a>(diagonal: impl Operand<'a, T, Dim = Ix1>) -> Result<Self> {
        plan::evaluate_one(&creation::from_diagonal(&graph(diagonal))?, None).map(Self::from_output)
    }
}
