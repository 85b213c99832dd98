//! Between the dynamic types and the typed ones, and printing.

use super::batch::{self, Part};
use super::dtype::with_type;
use super::{DType, DynArray, DynExpr};
use crate::array::{UsmArray, UsmView, host};
use crate::element::{Element, dtype};
use crate::error::{Error, Result};
use crate::expr::{Expr, Typed};
use crate::layout::shape;
use crate::plan::Output;
use ndarray::{Dimension, IxDyn};
use std::fmt;

/// It takes the array's memory.
impl<T: Element, D: Dimension> From<UsmArray<T, D>> for DynArray {
    fn from(array: UsmArray<T, D>) -> Self {
        Output { array: array.raw, block: array.block }.typed()
    }
}

/// An expression that borrows nothing, such as a draw of [`Rng`](crate::Rng).
impl<T: Element, D: Dimension> From<Expr<'static, T, D>> for DynExpr {
    fn from(expr: Expr<'static, T, D>) -> Self {
        expr.graph.typed()
    }
}

/// Rejects another element type or rank than `T` and `D`.
fn expect<T: Element, D: Dimension>(
    op: &'static str,
    own: usm_kernels::DType,
    shape: &[usize],
) -> Result<()> {
    if own != dtype::<T>() {
        return Err(Error::wrong_type(op, own));
    }
    shape::expect_rank(op, shape, D::NDIM.unwrap_or(shape.len()))
}

impl DynExpr {
    /// The typed expression, if it has this element type and rank. Nothing is copied.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!((&a * 10).typed::<i32, Ix1>().to_vec()?, [10, 20]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::ElementType`] or [`Error::Rank`] if it has another.
    pub fn typed<T: Element, D: Dimension>(&self) -> Expr<'static, T, D> {
        let graph = self.graph();
        Expr::new(graph.and_then(|node| {
            expect::<T, D>("typed", node.dtype, &node.shape).map(|()| graph.clone())
        }))
    }
}

impl DynArray {
    /// The typed array, if it has this element type and rank.
    ///
    /// It takes the memory, unless a clone, a view or an expression shares that: then it is a copy.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// assert_eq!(a.into_typed::<i32, Ix1>()?.to_vec()?, [1, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::ElementType`] or [`Error::Rank`] if it has another. Otherwise a [device
    /// error](Error#device-errors).
    pub fn into_typed<T: Element, D: Dimension>(self) -> Result<UsmArray<T, D>> {
        expect::<T, D>("into_typed", self.dtype, self.shape())?;
        self.read(|_| Ok(()))?;
        let own = match self.is_writable {
            true => {
                let _batch = batch::lock();
                self.storage.into_block(&self.layout, self.dtype)
            }
            false => Err(self.storage),
        };
        let (layout, dtype) = (&self.layout, self.dtype);
        let copy = |storage| {
            batch::lock().read(Part { storage: &storage, layout, dtype }, |array| {
                host::copy(array, &array.region.space())
            })
        };
        own.or_else(copy).map(UsmArray::from_output)
    }
}

/// As a typed array prints.
impl fmt::Display for DynArray {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.read(|array| {
            Ok(with_type!(self.dtype(), T => UsmView::<T, IxDyn>::new(array.clone()).fmt(f)))
        });
        shown.unwrap_or_else(|error| write!(f, "<{error}>"))
    }
}

/// The elements as for `Display`, then the dtype and the shape.
impl fmt::Debug for DynArray {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)?;
        write!(f, ", dtype={}, shape={:?}", self.dtype(), self.shape())
    }
}

/// Computes it, and prints it as an array. An error is shown in place of the elements.
impl fmt::Display for DynExpr {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.eval() {
            Ok(array) => array.fmt(f),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

impl fmt::Debug for DynExpr {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Expr::<(), ()>::new(self.graph()).fmt(f)
    }
}
