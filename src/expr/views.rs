//! Views of an expression. They fuse, so only the elements in view are computed.

use super::Expr;
use crate::element::Element;
use crate::layout::Reindex;
use ndarray::{Axis, Dimension, IntoDimension, Ix1, Order, RemoveAxis, ShapeArg, Slice, SliceArg};

impl<'a, T: Element, D: Dimension> Expr<'a, T, D> {
    /// The part that `s![..]` picks.
    pub fn slice<I: SliceArg<D>>(&self, info: I) -> Expr<'a, T, I::OutDim> {
        Expr::new(self.graph.view(|shape| Reindex::slice("slice", shape, info.as_ref())))
    }

    /// Its axes in reverse order.
    #[doc(alias = "transpose")]
    pub fn t(&self) -> Self {
        Expr::new(self.graph.view(|shape| Ok(Reindex::transpose(shape))))
    }

    /// Its axes in another order: axis `i` of the result is axis `axes[i]`.
    #[doc(alias = "permute_dims")]
    pub fn permuted_axes(&self, axes: impl IntoDimension<Dim = D>) -> Self {
        let axes = axes.into_dimension();
        Expr::new(self.graph.view(|shape| Reindex::permute("permuted_axes", shape, axes.slice())))
    }

    /// With a new axis of length 1.
    #[doc(alias = "expand_dims")]
    pub fn insert_axis(&self, axis: Axis) -> Expr<'a, T, D::Larger> {
        Expr::new(self.graph.view(|shape| Reindex::insert_axis(shape, axis.index())))
    }

    /// Repeated to fill a larger shape.
    #[doc(alias = "broadcast_to")]
    pub fn broadcast<E: IntoDimension>(&self, shape: E) -> Expr<'a, T, E::Dim> {
        Expr::new(self.graph.broadcast("broadcast", shape.into_dimension().slice()))
    }

    /// The same elements under another shape, in row-major order unless it is given as
    /// `(shape, order)`.
    #[doc(alias = "reshape")]
    pub fn to_shape<E: ShapeArg>(&self, shape: E) -> Expr<'a, T, E::Dim> {
        let (mut to, order) = shape.into_shape_and_order();
        let row_major = self.graph.reshape("to_shape", to.slice());
        // An error names the shapes as they were given.
        if order != Some(Order::ColumnMajor) || row_major.node().is_err() {
            return Expr::new(row_major);
        }
        to.slice_mut().reverse();
        Expr::new(self.t().graph.reshape("to_shape", to.slice())).t()
    }

    /// All the elements in row-major order, as a vector.
    pub fn flatten(&self) -> Expr<'a, T, Ix1> {
        Expr::new(self.graph.flatten("flatten"))
    }

    /// The slice at one position along an axis, which is removed.
    pub fn index_axis(&self, axis: Axis, index: usize) -> Expr<'a, T, D::Smaller>
    where
        D: RemoveAxis,
    {
        Expr::new(
            self.graph.view(|shape| Reindex::index_axis("index_axis", shape, axis.index(), index)),
        )
    }

    /// A part of one axis, and all of the others.
    pub fn slice_axis(&self, axis: Axis, slice: Slice) -> Self {
        Expr::new(
            self.graph
                .view(|shape| Reindex::slice_axis("slice_axis", shape, axis.index(), slice.into())),
        )
    }

    /// The elements whose coordinates are all equal.
    pub fn diag(&self) -> Expr<'a, T, Ix1> {
        Expr::new(self.graph.view(|shape| Ok(Reindex::diagonal(shape))))
    }

    /// Without its axes of length 1.
    pub fn squeeze(&self) -> Expr<'a, T, ndarray::IxDyn> {
        Expr::new(self.graph.view(|shape| Ok(Reindex::squeeze(shape, |_| true))))
    }

    /// With a rank that is known only at run time.
    pub fn into_dyn(self) -> Expr<'a, T, ndarray::IxDyn> {
        Expr::new(self.graph)
    }

    /// With the rank `E`, which it must have.
    pub fn into_dimensionality<E: Dimension>(self) -> Expr<'a, T, E> {
        Expr::new(self.graph.and_then(|node| {
            let rank = E::NDIM.unwrap_or(node.shape.len());
            crate::layout::shape::expect_rank("into_dimensionality", &node.shape, rank)?;
            Ok(self.graph.clone())
        }))
    }
}
