//! Writing at computed positions.
//!
//! The positions are sorted first, so that each element is written by one work-item. That makes
//! the last of several values win, and gives a sum the same bits in every run.

use super::UsmRef;
use crate::backend::UsmKind;
use crate::element::{Element, Numeric};
use crate::error::{Error, Result};
use crate::expr::create::{index, index_dtype};
use crate::expr::operand::{beside, graph};
use crate::expr::rearrange::line_along;
use crate::expr::{Expr, Operand};
use crate::layout::{Shape, shape};
use crate::plan::{self, Direction, Graph};
use crate::runtime::Strided;
use ndarray::{Axis, Dimension, Ix1};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer, SUM_SCALE};

/// Values for positions along an axis of a target, with equal positions side by side in their first
/// order.
pub(super) struct Sorted<'t> {
    op: &'static str,
    target: &'t Strided,
    axis: usize,
    /// The target's shape, but with as many places along the axis as there are positions.
    shape: Shape,
    positions: Graph,
    values: Graph,
    is_last: Graph,
}

impl<'t> Sorted<'t> {
    /// `positions` lies within the axis by the time that anything is written.
    pub fn new(
        op: &'static str,
        target: &'t Strided,
        axis: usize,
        positions: &Graph,
        values: &Graph,
    ) -> Result<Self> {
        let mut shape = Shape::from_slice(target.shape());
        shape::expect_rank(op, positions.shape()?, shape.len())?;
        shape[axis] = positions.shape()?[axis];
        positions.broadcast(op, &shape).node()?;
        let values = values.broadcast(op, &shape);
        plan::place_of(op, &[&Graph::array(target.clone(), None), positions, &values])?;

        let positions = plan::settled(&positions.cast(index_dtype(target.shape()[axis])))?;
        let order = plan::settled(&positions.sort(op, axis, Direction::Ascending, true))?;
        let positions = plan::settled(&positions.along(op, axis, &order, None))?;
        let at = index(op, &positions, positions.shape()?, axis);
        let next = at.with(Op::Add, &at.int(1));
        let is_end = next.test(Op::Equal, &at.int(shape[axis]));
        let after = positions.along(op, axis, &is_end.choose(&at, &next), None);
        let is_last = is_end.with(Op::BitOr, &positions.test(Op::NotEqual, &after));
        let values = values.along(op, axis, &order, None);
        Ok(Self { op, target, axis, shape, positions, values, is_last })
    }

    /// From a user's indices. Unless `is_checked`, the caller promises that they are in range.
    fn of_indices(
        op: &'static str,
        target: &'t Strided,
        axis: usize,
        [indices, values]: [Graph; 2],
        is_checked: bool,
    ) -> Result<Self> {
        let indices = beside(op, &indices, &Graph::array(target.clone(), None));
        let checked = indices.checked(op, axis, shape::len_of(op, target.shape(), axis)?)?;
        // The check comes last, so that a shape which is wrong or too large is refused at once.
        let sorted = Self::new(op, target, axis, &checked.positions, &values)?;
        if is_checked {
            checked.verify()?;
        }
        Ok(sorted)
    }

    /// Writes the last value for each position.
    fn put(self) -> Result<()> {
        let Self { op, target, axis, shape, positions, values, is_last } = self;
        plan::scatter(op, target, axis, &shape, [positions, values, is_last])
    }

    /// Adds all the values for each position.
    pub fn add(self) -> Result<()> {
        let Self { op, target, axis, .. } = self;
        let wide = target.dtype.accumulator();
        let old = Graph::array(target.clone(), None).along(op, axis, &self.positions, None);
        let (old, values) = (old.cast(wide), self.values.cast(wide));
        let updated = |old: &Graph, values: Graph| {
            let terms = [self.positions.broadcast(op, &self.shape), values];
            old.with(Op::Add, &Graph::scan(op, Reducer::SumOfLast, terms, axis))
        };
        let mut new = updated(&old, values.clone());
        if wide.is_inexact() {
            // Large values that cancel may overflow in the scan's order, and not in their own.
            let [scale, unscale] = [1.0 / SUM_SCALE, SUM_SCALE].map(|divisor| old.like(divisor));
            let scaled = updated(&old.with(Op::DivReal, &scale), values.with(Op::DivReal, &scale));
            new = new.is(Op::IsFinite).choose(&new, &scaled.with(Op::DivReal, &unscale));
        }
        let new = new.cast(target.dtype);
        Self { values: plan::evaluate_one(&new, Some(UsmKind::Device))?.into(), ..self }.put()
    }
}

/// [`Sorted::of_indices`] for a line of indices.
fn sorted_line<'t>(
    op: &'static str,
    target: &'t Strided,
    axis: Axis,
    [line, values]: [Graph; 2],
    is_checked: bool,
) -> Result<Sorted<'t>> {
    let indices = line_along(op, &Graph::array(target.clone(), None), axis.index(), &line);
    Sorted::of_indices(op, target, axis.index(), [indices, values], is_checked)
}

fn place(target: &Strided, mask: &Graph, values: &Graph) -> Result<()> {
    let (op, shape, len) = ("place", target.shape(), values.node()?.len());
    let old = Graph::array(target.clone(), None);
    let mask = plan::settled(&beside(op, mask, &old))?.broadcast(op, shape);
    if len == 0 {
        let is_needed = Expr::<bool, ndarray::IxDyn>::new(mask).any().item()?;
        return if is_needed {
            Err(Error::invalid(op, "there are no values to place"))
        } else {
            Ok(())
        };
    }
    let before = mask.flatten(op).cast(DType::I64).sum_before(op).reshape(op, shape);
    let chosen = values.gather(op, shape, &[(0, before.with(Op::Rem, &before.int(len)))], None);
    plan::assign(op, target, &mask.choose(&chosen, &old))
}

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
        sorted_line("put", &self.raw, axis, [graph(indices), graph(values)], true)?.put()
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
        sorted_line("put_unchecked", &self.raw, axis, [graph(indices), graph(values)], false)?.put()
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
        Sorted::of_indices("put_along_axis", &self.raw, axis.index(), operands, true)?.put()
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
        sorted_line("scatter_add", &self.raw, axis, [graph(indices), graph(values)], true)?.add()
    }

    /// Writes `values` in turn where `mask` is true, in row-major order: the reverse of
    /// [`extract`](Self::extract). If they run out, they start again.
    pub fn place<'a>(
        &mut self,
        mask: impl Operand<'a, bool, Dim = D>,
        values: impl Operand<'a, T, Dim = Ix1>,
    ) -> Result<()> {
        place(&self.raw, &graph(mask), &graph(values))
    }
}
