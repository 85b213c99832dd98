//! The methods that write at computed positions.

use super::UsmRef;
use crate::algorithms::compaction;
use crate::algorithms::scatter::Updates;
use crate::element::{Element, Numeric, Ordered};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::expr::operand::graph;
use crate::expr::{Indices, Operand, RightOperand, positions};
use crate::graph::Graph;
use ndarray::{Axis, Dimension};

/// Indices are checked before anything is written, so an error leaves the array as it was. A
/// negative index counts from the end.
impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// Writes the slices at some positions along an axis: the reverse of [`select`](Self::select).
    /// `values` broadcasts to the shape that `select` would give. Where an index repeats, the last
    /// value wins.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::zeros(4, &queue)?;
    /// a.put(Axis(0), UsmArray::from_slice(&[1, -1], &queue)?, 7)?;
    /// assert_eq!(a.to_vec()?, [0, 7, 0, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis, [`Error::Index`] if an index is out of range,
    /// [`Error::BroadcastTo`] if `values` does not broadcast, and [`Error::MixedQueues`] if an
    /// operand is on another queue. Otherwise those of [`Expr::eval`](crate::Expr::eval).
    pub fn put<'a, K>(
        &mut self,
        axis: Axis,
        indices: impl Indices<'a, K>,
        values: impl RightOperand<'a, T>,
    ) -> Result<()> {
        let operands = self.operands(indices, values);
        Updates::of_slices("put", self.target(), axis.index(), operands)?.put()
    }

    /// As [`put`](Self::put), but it neither checks the indices nor waits for the device.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let at = UsmArray::from_slice(&[1, -1], &queue)?;
    /// // SAFETY: the indices lie in `-4..4`.
    /// unsafe { a.put_unchecked(Axis(0), &at, 0)? };
    /// assert_eq!(a.to_vec()?, [1, 0, 3, 0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`put`](Self::put), except for [`Error::Index`].
    ///
    /// # Safety
    /// Every index lies in `-len..len`, where `len` is the length of the axis.
    pub unsafe fn put_unchecked<'a, K>(
        &mut self,
        axis: Axis,
        indices: impl Indices<'a, K>,
        values: impl RightOperand<'a, T>,
    ) -> Result<()> {
        let operands = self.operands(indices, values);
        // SAFETY: the caller guarantees that every index is in range.
        unsafe {
            Updates::of_slices_unchecked("put_unchecked", self.target(), axis.index(), operands)
        }?
        .put()
    }

    /// The reverse of [`take_along_axis`](Self::take_along_axis). The indices broadcast to this
    /// array along its other axes. Where one repeats, the last value wins.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_ndarray(&array![[4, 1, 5], [2, 6, 3]], &queue)?;
    /// let greatest = a.argmax_keep(Axis(1)).eval()?;
    /// a.put_along_axis(Axis(1), &greatest, 0)?;
    /// assert_eq!(a.to_ndarray()?, array![[4, 1, 0], [2, 0, 3]]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Rank`] or [`Error::BroadcastTo`] if the indices do not suit the other axes.
    /// Otherwise those of [`put`](Self::put).
    pub fn put_along_axis<'a, K>(
        &mut self,
        axis: Axis,
        indices: impl Indices<'a, K, Dim = D>,
        values: impl RightOperand<'a, T>,
    ) -> Result<()> {
        let operands = self.operands(indices, values);
        Updates::along_axis("put_along_axis", self.target(), axis.index(), operands)?.put()
    }

    /// As [`put`](Self::put), but each value is added, however often its index repeats. The sums
    /// have the same bits in every run.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[0, 0, 0], &queue)?;
    /// let at = UsmArray::from_slice(&[2, 0, 2], &queue)?;
    /// a.scatter_add(Axis(0), &at, 5)?;
    /// assert_eq!(a.to_vec()?, [5, 0, 10]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`put`](Self::put).
    #[doc(alias = "add.at", alias = "index_add")]
    pub fn scatter_add<'a, K>(
        &mut self,
        axis: Axis,
        indices: impl Indices<'a, K>,
        values: impl RightOperand<'a, T>,
    ) -> Result<()>
    where
        T: Numeric,
    {
        let operands = self.operands(indices, values);
        Updates::of_slices("scatter_add", self.target(), axis.index(), operands)?.add()
    }

    /// As [`put`](Self::put), but each element keeps the least of itself and its values, or NaN.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[5, 5], &queue)?;
    /// let values = UsmArray::from_slice(&[3, 9, 7], &queue)?;
    /// a.scatter_min(Axis(0), &[0, 0, 1], &values)?;
    /// assert_eq!(a.to_vec()?, [3, 5]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`put`](Self::put).
    #[doc(alias = "minimum.at")]
    pub fn scatter_min<'a, K>(
        &mut self,
        axis: Axis,
        indices: impl Indices<'a, K>,
        values: impl Operand<'a, T>,
    ) -> Result<()>
    where
        T: Ordered,
    {
        let operands = self.operands(indices, values);
        Updates::of_slices("scatter_min", self.target(), axis.index(), operands)?.extreme(true)
    }

    /// As [`put`](Self::put), but each element keeps the greatest of itself and its values, or NaN.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[5, 5], &queue)?;
    /// let values = UsmArray::from_slice(&[3, 9, 7], &queue)?;
    /// a.scatter_max(Axis(0), &[0, 0, 1], &values)?;
    /// assert_eq!(a.to_vec()?, [9, 7]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`put`](Self::put).
    #[doc(alias = "maximum.at")]
    pub fn scatter_max<'a, K>(
        &mut self,
        axis: Axis,
        indices: impl Indices<'a, K>,
        values: impl Operand<'a, T>,
    ) -> Result<()>
    where
        T: Ordered,
    {
        let operands = self.operands(indices, values);
        Updates::of_slices("scatter_max", self.target(), axis.index(), operands)?.extreme(false)
    }

    /// Writes a scalar, or successive `values`, where `mask` is true, in row-major order: the reverse of
    /// [`extract`](Self::extract). If they run out, they start again.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut a = UsmArray::from_slice(&[1, 2, 3, 4], &queue)?;
    /// let values = UsmArray::from_slice(&[8, 9], &queue)?;
    /// let mask = a.greater(1).eval()?;
    /// a.place(&mask, &values)?;
    /// assert_eq!(a.to_vec()?, [1, 8, 9, 8]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::BroadcastTo`] if `mask` does not broadcast to this shape,
    /// [`Error::InvalidArgument`] if it has a true element and `values` is empty, and
    /// [`Error::MixedQueues`] if an operand is on another queue. Otherwise those of
    /// [`Expr::eval`](crate::Expr::eval).
    pub fn place<'a>(
        &mut self,
        mask: impl Operand<'a, bool, Dim = D>,
        values: impl RightOperand<'a, T>,
    ) -> Result<()> {
        compaction::place(self.target(), &graph(mask), &graph(values))
    }

    fn operands<'a, K>(
        &self,
        at: impl Indices<'a, K>,
        values: impl RightOperand<'a, T>,
    ) -> [Graph; 2] {
        [positions::graph(at, &self.expr().graph), graph(values)]
    }
}
