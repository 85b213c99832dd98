//! Views of an expression. They fuse, so only the elements in view are computed.

use super::Expr;
use crate::element::Element;
#[cfg(doc)]
use crate::error::Error;
use crate::layout::Reindex;
use ndarray::{Axis, Dimension, IntoDimension, Ix1, Order, RemoveAxis, ShapeArg, Slice, SliceArg};

impl<'a, T: Element, D: Dimension> Expr<'a, T, D> {
    /// The part that `s![..]` picks.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert_eq!((&a * 10).slice(s![1..;2]).to_vec()?, [20, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Index`] if an index or a bound is out of range,
    /// [`Error::InvalidArgument`] if a step is 0, and [`Error::Rank`] if `info` has another number
    /// of axes.
    pub fn slice<I: SliceArg<D>>(&self, info: I) -> Expr<'a, T, I::OutDim> {
        Expr::new(self.graph.view(|shape| Reindex::slice("slice", shape, info.as_ref())))
    }

    /// Its axes in reverse order.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).t().to_ndarray()?, array![[10, 30], [20, 40]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "transpose")]
    pub fn t(&self) -> Self {
        Expr::new(self.graph.view(|shape| Ok(Reindex::transpose(shape))))
    }

    /// Its axes in another order: axis `i` of the result is axis `axes[i]`.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).permuted_axes([1, 0]).to_ndarray()?, array![[10, 30], [20, 40]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`], [`Error::InvalidArgument`] or [`Error::Rank`] if an
    /// axis is out of range, repeated or left out.
    #[doc(alias = "permute_dims")]
    pub fn permuted_axes(&self, axes: impl IntoDimension<Dim = D>) -> Self {
        let axes = axes.into_dimension();
        Expr::new(self.graph.view(|shape| Reindex::permute("permuted_axes", shape, axes.slice())))
    }

    /// With a new axis of length 1.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
    /// assert_eq!((&a * 10).insert_axis(Axis(1)).to_ndarray()?, array![[10], [20]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if `axis` is past the rank, and [`Error::TooManyAxes`]
    /// if the rank is at its limit.
    #[doc(alias = "expand_dims")]
    pub fn insert_axis(&self, axis: Axis) -> Expr<'a, T, D::Larger> {
        Expr::new(self.graph.view(|shape| Reindex::insert_axis(shape, axis.index())))
    }

    /// Repeated to fill a larger shape.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
    /// assert_eq!((&a * 10).broadcast((2, 2)).to_ndarray()?, array![[10, 20], [10, 20]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::BroadcastTo`] if it does not broadcast to `shape`, and
    /// [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits.
    #[doc(alias = "broadcast_to")]
    pub fn broadcast<E: IntoDimension>(&self, shape: E) -> Expr<'a, T, E::Dim> {
        Expr::new(self.graph.broadcast("broadcast", shape.into_dimension().slice()))
    }

    /// The same elements under another shape, in row-major order unless it is given as
    /// `(shape, order)`.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// assert_eq!((&a * 10).to_shape((2, 2)).to_ndarray()?, array![[10, 20], [30, 40]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Reshape`] if the numbers of elements differ, and
    /// [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits.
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
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).t().flatten().to_vec()?, [10, 30, 20, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn flatten(&self) -> Expr<'a, T, Ix1> {
        Expr::new(self.graph.flatten("flatten"))
    }

    /// The slice at one position along an axis, which is removed.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).index_axis(Axis(1), 0).to_vec()?, [10, 30]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if there is no such axis, and [`Error::Index`] if
    /// `index` is out of range.
    pub fn index_axis(&self, axis: Axis, index: usize) -> Expr<'a, T, D::Smaller>
    where
        D: RemoveAxis,
    {
        Expr::new(
            self.graph.view(|shape| Reindex::index_axis("index_axis", shape, axis.index(), index)),
        )
    }

    /// A part of one axis, and all of the others.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::{Slice, array}, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let right = (&a * 10).slice_axis(Axis(1), Slice::from(1..));
    /// assert_eq!(right.to_ndarray()?, array![[20], [40]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if there is no such axis, [`Error::Index`] if a bound is
    /// out of range, and [`Error::InvalidArgument`] if the step is 0.
    pub fn slice_axis(&self, axis: Axis, slice: Slice) -> Self {
        Expr::new(
            self.graph
                .view(|shape| Reindex::slice_axis("slice_axis", shape, axis.index(), slice.into())),
        )
    }

    /// The elements whose coordinates are all equal.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// assert_eq!((&a * 10).diag().to_vec()?, [10, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn diag(&self) -> Expr<'a, T, Ix1> {
        Expr::new(self.graph.view(|shape| Ok(Reindex::diagonal(shape))))
    }

    /// Without its axes of length 1.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3]], &queue)?;
    /// assert_eq!((&a * 10).squeeze().shape()?, [3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn squeeze(&self) -> Expr<'a, T, ndarray::IxDyn> {
        Expr::new(self.graph.view(|shape| Ok(Reindex::squeeze(shape, |_| true))))
    }

    /// With a rank that is known only at run time.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
    /// let any: Expr<'_, i32, IxDyn> = (&a * 10).into_dyn();
    /// assert_eq!(any.shape()?, [2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn into_dyn(self) -> Expr<'a, T, ndarray::IxDyn> {
        Expr::new(self.graph)
    }

    /// With the rank `E`, which it must have.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArrayD::<i32>::ones(vec![1, 2], &queue)?;
    /// assert_eq!((&a * 10).into_dimensionality::<Ix2>().to_ndarray()?, array![[10, 10]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Rank`] if it has another rank.
    pub fn into_dimensionality<E: Dimension>(self) -> Expr<'a, T, E> {
        Expr::new(self.graph.and_then(|node| {
            let rank = E::NDIM.unwrap_or(node.shape.len());
            crate::layout::shape::expect_rank("into_dimensionality", &node.shape, rank)?;
            Ok(self.graph.clone())
        }))
    }
}
