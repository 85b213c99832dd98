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
use usm_kernels::ops::{Op, Reducer};

/// Values for positions along an axis, with equal positions side by side in their first order.
struct Sorted {
    /// The target's shape, but with as many places along the axis as there are positions.
    shape: Shape,
    positions: Graph,
    values: Graph,
    is_last: Graph,
}

impl Sorted {
    /// `positions` has the target's rank, and lies within the axis.
    fn new(
        op: &'static str,
        target: &Strided,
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
        Ok(Self { values: values.along(op, axis, &order, None), shape, positions, is_last })
    }
}

/// Indices for an axis of the target, which are checked now.
fn verified(op: &'static str, target: &Strided, axis: usize, indices: &Graph) -> Result<Graph> {
    let indices = beside(op, indices, &Graph::array(target.clone(), None));
    indices.checked(op, axis, shape::len_of(op, target.shape(), axis)?)?.verify()
}

fn put_along(
    op: &'static str,
    target: &Strided,
    axis: usize,
    indices: &Graph,
    values: &Graph,
) -> Result<()> {
    let sorted = Sorted::new(op, target, axis, &verified(op, target, axis, indices)?, values)?;
    plan::scatter(
        op,
        target,
        axis,
        &sorted.shape,
        [sorted.positions, sorted.values, sorted.is_last],
    )
}

/// Adds values at positions along an axis, which have the target's rank and lie within that axis.
pub(super) fn add_along(
    op: &'static str,
    target: &Strided,
    axis: usize,
    positions: &Graph,
    values: &Graph,
) -> Result<()> {
    let Sorted { shape, positions, values, is_last } =
        Sorted::new(op, target, axis, positions, values)?;
    let wide = target.dtype.accumulator();
    let sums = Graph::scan(
        op,
        Reducer::SumOfLast,
        [positions.broadcast(op, &shape), values.cast(wide)],
        axis,
    );
    let old = Graph::array(target.clone(), None).along(op, axis, &positions, None);
    let new = plan::evaluate_one(
        &old.cast(wide).with(Op::Add, &sums).cast(target.dtype),
        Some(UsmKind::Device),
    )?;
    plan::scatter(op, target, axis, &shape, [positions, new.into(), is_last])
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

/// All of these check their indices before they write, so an error leaves the array as it was. A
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
        let indices = line_along("put", &self.expr().graph, axis.index(), &graph(indices));
        put_along("put", &self.raw, axis.index(), &indices, &graph(values))
    }

    /// The reverse of [`take_along_axis`](Self::take_along_axis). The indices broadcast to this
    /// array along its other axes. Where one repeats, the last value wins.
    pub fn put_along_axis<'a>(
        &mut self,
        axis: Axis,
        indices: impl Operand<'a, i64, Dim = D>,
        values: impl Operand<'a, T>,
    ) -> Result<()> {
        put_along("put_along_axis", &self.raw, axis.index(), &graph(indices), &graph(values))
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
        let (op, axis) = ("scatter_add", axis.index());
        let positions = verified(
            op,
            &self.raw,
            axis,
            &line_along(op, &self.expr().graph, axis, &graph(indices)),
        )?;
        add_along(op, &self.raw, axis, &positions, &graph(values))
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
