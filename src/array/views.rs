//! Views: the same memory under another layout.

use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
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
        /// # Panics
        /// Where [`try_slice`](Self::try_slice) returns an error.
        #[track_caller]
        pub fn slice<I: SliceArg<D>>(&self, info: I) -> UsmView<$a, T, I::OutDim> {
            or_panic(self.try_slice(info))
        }

        /// The part that `s![..]` picks, or an error if an index is out of range or a step is 0.
        pub fn try_slice<I: SliceArg<D>>(&self, info: I) -> Result<UsmView<$a, T, I::OutDim>> {
            slice("slice", &self.raw, info).map(UsmView::new)
        }

        /// Its axes in reverse order.
        #[doc(alias = "transpose")]
        pub fn t(&self) -> UsmView<$a, T, D> {
            UsmView::new(self.raw.clone()).reversed_axes()
        }

        /// Repeated to fill a larger shape, with no copy.
        #[doc(alias = "broadcast_to")]
        pub fn broadcast<E: IntoDimension>(&self, shape: E) -> Result<UsmView<$a, T, E::Dim>> {
            let to = shape.into_dimension();
            view(&self.raw, |from| Reindex::broadcast("broadcast", from, to.slice()))
                .map(UsmView::new)
        }

        /// The same elements under another shape, in row-major order unless it is given as
        /// `(shape, order)`. It copies only if it must.
        #[doc(alias = "reshape")]
        pub fn to_shape<E: ShapeArg>(&self, shape: E) -> Result<UsmCow<$a, T, E::Dim>> {
            let (to, order) = shape.into_shape_and_order();
            reshape("to_shape", &self.raw, to.slice(), order.unwrap_or(Order::RowMajor))
        }

        /// All the elements in row-major order, as a line. It copies only if it must.
        #[doc(alias = "ravel")]
        pub fn flatten(&self) -> Result<UsmCow<$a, T, Ix1>> {
            self.flatten_with_order(Order::RowMajor)
        }

        /// All the elements in either order, as a line. It copies only if it must.
        pub fn flatten_with_order(&self, order: Order) -> Result<UsmCow<$a, T, Ix1>> {
            reshape("flatten", &self.raw, &[self.len()], order)
        }

        /// Row-major with no gaps. It copies only if it must.
        #[doc(alias = "ascontiguousarray")]
        pub fn as_standard_layout(&self) -> Result<UsmCow<$a, T, D>> {
            match self.is_standard_layout() {
                true => Ok(UsmCow::new(self.raw.clone(), None)),
                false => copy("as_standard_layout", &self.raw, self.shape(), Order::RowMajor),
            }
        }

        /// The array as an expression.
        pub fn expr(&self) -> Expr<$a, T, D> {
            Expr::new(Graph::array(self.raw.clone()))
        }
    };
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    reading_views!('_);

    /// A view of all of it.
    pub fn view(&self) -> UsmView<'_, T, D> {
        UsmView::new(self.raw.clone())
    }

    /// A view of all of it that can write.
    pub fn view_mut(&mut self) -> UsmViewMut<'_, T, D> {
        UsmViewMut::new(self.raw.clone())
    }

    /// The part that `s![..]` picks, for writing.
    ///
    /// # Panics
    /// Where [`try_slice_mut`](Self::try_slice_mut) returns an error.
    #[track_caller]
    pub fn slice_mut<I: SliceArg<D>>(&mut self, info: I) -> UsmViewMut<'_, T, I::OutDim> {
        or_panic(self.try_slice_mut(info))
    }

    /// The part that `s![..]` picks, for writing, or an error if an index is out of range.
    pub fn try_slice_mut<I: SliceArg<D>>(
        &mut self,
        info: I,
    ) -> Result<UsmViewMut<'_, T, I::OutDim>> {
        self.view_mut().try_slice_move(info)
    }
}

impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    reading_views!('a);
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// An expression that owns the array, and so borrows nothing.
    pub fn into_expr(self) -> Expr<'static, T, D> {
        Expr::new(Output { array: self.raw, block: self.block }.into())
    }
}
