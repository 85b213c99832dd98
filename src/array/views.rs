//! Views: the same memory under another layout.

use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, or_panic};
use crate::expr::Expr;
use crate::graph::Graph;
use crate::layout::{Layout, Reindex};
use crate::plan::{self, Output};
use crate::runtime::Strided;
use ndarray::{Dimension, IntoDimension, Ix1, Order, ShapeArg, SliceArg};

/// The view of an array that `select` picks, given its shape.
pub(super) fn view(
    raw: &Strided,
    select: impl FnOnce(&[usize]) -> Result<Reindex>,
) -> Result<Strided> {
    Ok(raw.with_layout(raw.layout.reindex(&select(raw.shape())?)))
}

fn slice<D: Dimension>(op: &'static str, raw: &Strided, info: impl SliceArg<D>) -> Result<Strided> {
    view(raw, |shape| Reindex::slice(op, shape, info.as_ref()))
}

fn reshape<'a, T, D>(
    op: &'static str,
    raw: &Strided,
    to: &[usize],
    order: Order,
) -> Result<UsmCow<'a, T, D>> {
    if let Some(layout) = raw.layout.reshape_in(op, to, order)? {
        return Ok(UsmCow::new(raw.with_layout(layout), None));
    }
    copy(op, raw, to, order)
}

/// A copy in this order, under a shape with as many elements.
fn copy<'a, T, D>(
    op: &'static str,
    raw: &Strided,
    to: &[usize],
    order: Order,
) -> Result<UsmCow<'a, T, D>> {
    let copy = plan::evaluate_one(&Graph::array(raw.clone()).copy(op, Some(order)), None)?;
    Ok(UsmCow::new(copy.array.with_layout(Layout::contiguous(to, order)), Some(copy.block)))
}

/// On `UsmRef` the results borrow `self`. On a view they keep its lifetime, so that calls chain.
macro_rules! reading_views {
    ($a:lifetime) => {
        /// The part that `s![..]` picks, by ndarray's rules.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.slice(s![.., ..;2]).to_ndarray()?, array![[1, 3], [4, 6]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Panics
        /// Where [`try_slice`](Self::try_slice) returns an error.
        #[track_caller]
        pub fn slice<I: SliceArg<D>>(&self, info: I) -> UsmView<$a, T, I::OutDim> {
            or_panic(self.try_slice(info))
        }

        /// [`slice`](Self::slice), with an error in place of a panic.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
        /// assert_eq!(a.try_slice(s![2..])?.to_vec()?, [3, 4]);
        /// assert!(a.try_slice(s![5..]).is_err());
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::Index`] if an index or a bound is out of range, [`Error::InvalidArgument`] if a
        /// step is 0, [`Error::Rank`] if `info` has another number of axes, and
        /// [`Error::TooManyAxes`] if it adds too many.
        pub fn try_slice<I: SliceArg<D>>(&self, info: I) -> Result<UsmView<$a, T, I::OutDim>> {
            slice("slice", &self.raw, info).map(UsmView::new)
        }

        /// Its axes in reverse order.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.t().to_ndarray()?, array![[1, 4], [2, 5], [3, 6]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        #[doc(alias = "transpose")]
        pub fn t(&self) -> UsmView<$a, T, D> {
            UsmView::new(self.raw.clone()).reversed_axes()
        }

        /// Repeated to fill a larger shape, with no copy.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
        /// assert_eq!(a.broadcast((2, 2))?.to_ndarray()?, array![[1, 2], [1, 2]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::BroadcastTo`] if it does not broadcast to `shape`, and [`Error::TooManyAxes`]
        /// or [`Error::TooLarge`] if the shape is past the limits.
        #[doc(alias = "broadcast_to")]
        pub fn broadcast<E: IntoDimension>(&self, shape: E) -> Result<UsmView<$a, T, E::Dim>> {
            let to = shape.into_dimension();
            view(&self.raw, |from| Reindex::broadcast("broadcast", from, to.slice()))
                .map(UsmView::new)
        }

        /// The same elements under another shape, in row-major order unless it is given as
        /// `(shape, order)`. It copies only if it must.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
        /// assert_eq!(a.to_shape((2, 2))?.to_ndarray()?, array![[1, 2], [3, 4]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// [`Error::Reshape`] if the numbers of elements differ, and [`Error::TooManyAxes`] or
        /// [`Error::TooLarge`] if the shape is past the limits. A copy can give
        /// a [device error](Error#device-errors).
        #[doc(alias = "reshape")]
        pub fn to_shape<E: ShapeArg>(&self, shape: E) -> Result<UsmCow<$a, T, E::Dim>> {
            let (to, order) = shape.into_shape_and_order();
            reshape("to_shape", &self.raw, to.slice(), order.unwrap_or(Order::RowMajor))
        }

        /// All the elements in row-major order, as a 1-D array. It copies only if it must.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
        /// assert_eq!(a.t().flatten()?.to_vec()?, [1, 3, 2, 4]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// A copy can give a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
        #[doc(alias = "ravel")]
        pub fn flatten(&self) -> Result<UsmCow<$a, T, Ix1>> {
            self.flatten_with_order(Order::RowMajor)
        }

        /// All the elements in either order, as a 1-D array. It copies only if it must.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::{Order, array}, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
        /// assert_eq!(a.flatten_with_order(Order::ColumnMajor)?.to_vec()?, [1, 3, 2, 4]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// A copy can give a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
        pub fn flatten_with_order(&self, order: Order) -> Result<UsmCow<$a, T, Ix1>> {
            reshape("flatten", &self.raw, &[self.len()], order)
        }

        /// Contiguous in row-major order. It copies only if it must.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// assert_eq!(a.t().strides(), [1, 3]);
        /// assert_eq!(a.t().as_standard_layout()?.strides(), [2, 1]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// A copy can give a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
        #[doc(alias = "ascontiguousarray")]
        pub fn as_standard_layout(&self) -> Result<UsmCow<$a, T, D>> {
            match self.is_standard_layout() {
                true => Ok(UsmCow::new(self.raw.clone(), None)),
                false => copy("as_standard_layout", &self.raw, self.shape(), Order::RowMajor),
            }
        }

        /// The array as an expression.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
        /// let doubled = |x: Expr<'_, i32, Ix1>| (x * 2).to_vec();
        /// assert_eq!(doubled(a.expr())?, [2, 4, 6, 8]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        pub fn expr(&self) -> Expr<$a, T, D> {
            Expr::new(Graph::array(self.raw.clone()))
        }
    };
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    reading_views!('_);

    /// A view of all of it.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let view = a.view();
    /// assert_eq!(view.as_ptr(), a.as_ptr());
    /// assert_eq!(view.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn view(&self) -> UsmView<'_, T, D> {
        UsmView::new(self.raw.clone())
    }

    /// A mutable view of all of it.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2], &queue)?;
    /// a.view_mut().fill(7)?;
    /// assert_eq!(a.to_vec()?, [7, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn view_mut(&mut self) -> UsmViewMut<'_, T, D> {
        UsmViewMut::new(self.raw.clone())
    }

    /// The part that `s![..]` picks, for writing.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// a.slice_mut(s![..;2]).fill(0)?;
    /// assert_eq!(a.to_vec()?, [0, 2, 0, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Panics
    /// Where [`try_slice_mut`](Self::try_slice_mut) returns an error.
    #[track_caller]
    pub fn slice_mut<I: SliceArg<D>>(&mut self, info: I) -> UsmViewMut<'_, T, I::OutDim> {
        or_panic(self.try_slice_mut(info))
    }

    /// [`slice_mut`](Self::slice_mut), with an error in place of a panic.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert!(a.try_slice_mut(s![5..]).is_err());
    /// a.try_slice_mut(s![2..])?.fill(0)?;
    /// assert_eq!(a.to_vec()?, [1, 2, 0, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`try_slice`](Self::try_slice).
    pub fn try_slice_mut<I: SliceArg<D>>(
        &mut self,
        info: I,
    ) -> Result<UsmViewMut<'_, T, I::OutDim>> {
        self.view_mut().try_slice_move(info)
    }
}

#[cfg(not(doctest))]
impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    reading_views!('a);
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// An expression that owns the array, and so borrows nothing.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let doubled: Expr<'static, i32, Ix1> = a.into_expr() * 2;
    /// assert_eq!(doubled.to_vec()?, [2, 4, 6, 8]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn into_expr(self) -> Expr<'static, T, D> {
        Expr::new(Output { array: self.raw, block: self.block }.into())
    }
}
