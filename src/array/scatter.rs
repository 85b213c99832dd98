//! The methods that write at computed positions.

use super::UsmRef;
use crate::algorithms::compaction;
use crate::algorithms::scatter::Updates;
use crate::element::{Element, Numeric};
use crate::error::Result;
use crate::expr::Operand;
use crate::expr::operand::graph;
use ndarray::{Axis, Dimension, Ix1};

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
    pub fn put<'a>(
        &mut self,
        axis: Axis,
        indices: impl Operand<'a, i64, Dim = Ix1>,
        values: impl Operand<'a, T>,
    ) -> Result<()> {
        Updates::of_slices("put", self.target(), axis.index(), [graph(indices), graph(values)])?
            .put()
    }

    /// As [`put`](Self::put), but it neither checks the indices nor waits for the device.
    ///
    /// # Safety
    /// Every index lies in `-len..len`, where `len` is the length of the axis.
    pub unsafe fn put_unchecked<'a>(
        &mut self,
        axis: Axis,
        indices: impl Operand<'a, i64, Dim = Ix1>,
        values: impl Operand<'a, T>,
    ) -> Result<()> {
        let operands = [graph(indices), graph(values)];
        // SAFETY: the caller guarantees that every index is in range.
        unsafe {
            Updates::of_slices_unchecked("put_unchecked", self.target(), axis.index(), operands)
        }?
        .put()
    }

    /// The reverse of [`take_along_axis`](Self::take_along_axis). The indices broadcast to this
    /// array along its other axes. Where one repeats, the last value wins.
    pub fn put_along_axis<'a>(
        &mut self,
        axis: Axis,
        indices: impl Operand<'a, i64, Dim = D>,
        values: impl Operand<'a, T>,
    ) -> Result<()> {
        let operands = [graph(indices), graph(values)];
        Updates::along_axis("put_along_axis", self.target(), axis.index(), operands)?.put()
    }

    /// As [`put`](Self::put), but each value is added, however often its index repeats. The sums
    /// have the same bits in every run.
    #[doc(alias = "add.at", alias = "index_add")]
    pub fn scatter_add<'a>(
        &mut self,
        axis: Axis,
        indices: impl Operand<'a, i64, Dim = Ix1>,
        values: impl Operand<'a, T>,
    ) -> Result<()>
    where
        T: Numeric,
    {
        Updates::of_slices(
            "scatter_add",
            self.target(),
            axis.index(),
            [graph(indices), graph(values)],
        )?
        .add()
    }

    /// Writes `values` in turn where `mask` is true, in row-major order: the reverse of
    /// [`extract`](Self::extract). If they run out, they start again.
    pub fn place<'a>(
        &mut self,
        mask: impl Operand<'a, bool, Dim = D>,
        values: impl Operand<'a, T, Dim = Ix1>,
    ) -> Result<()> {
        compaction::place(self.target(), &graph(mask), &graph(values))
    }
}
