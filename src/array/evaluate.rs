//! From expressions to arrays.

use super::UsmArray;
use super::host::{download, to_ndarray};
use crate::backend::UsmKind;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::graph::Graph;
use crate::layout::shape;
use crate::plan;
use crate::runtime::Strided;
use ndarray::{Array, Dimension, IntoDimension, Ix0, Order};

/// Calls `f` with the value of a graph in memory.
pub(crate) fn with_value<R>(graph: &Graph, f: impl FnOnce(&Strided) -> Result<R>) -> Result<R> {
    match graph.as_array() {
        Some(array) => f(array),
        None => f(&plan::evaluate_one(graph, Some(UsmKind::Device))?.array),
    }
}

impl<T: Element, D: Dimension> Expr<'_, T, D> {
    /// Computes it into a new array, and returns without waiting for the device.
    ///
    /// The array is in device memory if any operand is, else in shared memory if any is, else in
    /// host memory. It is column-major if all its full-sized operands are, else row-major.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let b = (&a * 10 + 1).eval()?;
    /// assert_eq!(b.to_vec()?, [11, 21, 31, 41]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// - The first error in building the expression, which each method's page names.
    /// - [`Error::MixedQueues`] if its operands are on two queues.
    /// - [`Error::InvalidArgument`] if it has only scalars, and so no queue.
    /// - [`Error::Index`] if a bounds check fails.
    /// - A [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn eval(&self) -> Result<UsmArray<T, D>> {
        plan::evaluate_one(&self.graph, None).map(UsmArray::from_output)
    }

    /// Computes one element, and waits for it.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
    /// assert_eq!((&a * 10).get(1)?, 20);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Index`] if a coordinate is out of range, and [`Error::Rank`] unless there is one
    /// for each axis. Otherwise those of [`eval`](Self::eval).
    pub fn get(&self, index: impl IntoDimension<Dim = D>) -> Result<T> {
        let index = index.into_dimension();
        shape::expect_rank("get", self.shape()?, index.ndim())?;
        let element = (0..index.ndim())
            .rev()
            .fold(self.graph.clone(), |x, axis| x.at("get", axis, index[axis]));
        Expr::<T, Ix0>::new(element).item()
    }

    /// Computes it, and copies the result to the host.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).to_ndarray()?, array![[10, 20], [30, 40]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval).
    pub fn to_ndarray(&self) -> Result<Array<T, D>> {
        with_value(&self.graph, to_ndarray)
    }

    /// Computes it, and copies the result to the host in row-major order.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).t().to_vec()?, [10, 30, 20, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        with_value(&self.graph.in_order(Order::RowMajor), |array| download(array, Order::RowMajor))
    }

    /// Computes its one element, and waits for it.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[30, 10, 20], &queue)?;
    /// assert_eq!(a.max().item()?, 30);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if it has more than one element, or none. Otherwise those of
    /// [`eval`](Self::eval).
    pub fn item(&self) -> Result<T> {
        let shape = self.shape()?;
        if shape.iter().any(|&len| len != 1) {
            return Err(Error::invalid("item", format!("shape {shape:?} is not one element")));
        }
        Ok(self.to_vec()?[0])
    }
}

/// Computes several expressions together, so that what they share is computed once: a tuple of two
/// to eight, an array or a `Vec`. It is sealed.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new()?;
/// let a = UsmArray::from_slice(&[3, 1, 2], &queue)?;
/// let (least, greatest) = (a.min(), a.max()).eval()?; // one pass over `a`
/// assert_eq!((least.item()?, greatest.item()?), (1, 3));
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[expect(private_bounds, reason = "it is sealed")]
pub trait Eval: Sealed {
    /// The same collection, with an array for each expression.
    type Output;

    /// [`Expr::eval`] for all of them at once. See [`Eval`] for an example.
    ///
    /// # Errors
    /// Those of [`Expr::eval`] for any of them, and [`Error::MixedQueues`] if they are on two
    /// queues.
    fn eval(self) -> Result<Self::Output>;
}

pub(crate) trait Sealed: Sized {}

impl<T, D> Sealed for Vec<Expr<'_, T, D>> {}

impl<T: Element, D: Dimension> Eval for Vec<Expr<'_, T, D>> {
    type Output = Vec<UsmArray<T, D>>;

    fn eval(self) -> Result<Self::Output> {
        let outputs = plan::evaluate(&self.iter().map(|it| &it.graph).collect::<Vec<_>>())?;
        Ok(outputs.into_iter().map(UsmArray::from_output).collect())
    }
}

impl<T, D, const N: usize> Sealed for [Expr<'_, T, D>; N] {}

impl<T: Element, D: Dimension, const N: usize> Eval for [Expr<'_, T, D>; N] {
    type Output = [UsmArray<T, D>; N];

    fn eval(self) -> Result<Self::Output> {
        Ok(Vec::from(self).eval()?.try_into().expect("each graph has a result"))
    }
}

macro_rules! tuples {
    ([$($at:tt $t:ident $d:ident)*]) => {};
    ([$($at:tt $t:ident $d:ident)*] $next:tt $next_t:ident $next_d:ident $($rest:tt)*) => {
        tuples!(@impl $($at $t $d)* $next $next_t $next_d);
        tuples!([$($at $t $d)* $next $next_t $next_d] $($rest)*);
    };
    (@impl $($at:tt $t:ident $d:ident)*) => {
        impl<$($t, $d),*> Sealed for ($(Expr<'_, $t, $d>,)*) {}

        impl<$($t: Element, $d: Dimension),*> Eval for ($(Expr<'_, $t, $d>,)*) {
            type Output = ($(UsmArray<$t, $d>,)*);

            fn eval(self) -> Result<Self::Output> {
                let mut outputs = plan::evaluate(&[$(&self.$at.graph),*])?.into_iter();
                let mut next = || outputs.next().expect("each graph has a result");
                Ok(($(UsmArray::<$t, $d>::from_output(next()),)*))
            }
        }
    };
}
tuples!([0 T0 D0] 1 T1 D1 2 T2 D2 3 T3 D3 4 T4 D4 5 T5 D5 6 T6 D6 7 T7 D7);
