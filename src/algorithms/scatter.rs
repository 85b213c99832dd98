//! Writing at computed positions.
//!
//! The positions are sorted first, so that each element is written by one work-item. That makes
//! the last of several values win, and gives a sum the same bits in every run.

use super::selection::{Indices, vector_along};
use super::sorting::{Direction, argsort};
use crate::backend::UsmKind;
use crate::error::Result;
use crate::graph::{Graph, index_dtype};
use crate::layout::{Shape, shape};
use crate::plan::{self, Target};
use usm_kernels::ops::{Op, Reducer, SUM_SCALE};

/// Values for positions along an axis of a target, with equal positions side by side in their first
/// order.
pub(crate) struct Updates<'t> {
    op: &'static str,
    target: Target<'t>,
    axis: usize,
    /// The target's shape, but with the number of positions along the axis.
    shape: Shape,
    positions: Graph,
    values: Graph,
    /// Whether no later value has the same position.
    is_last: Graph,
}

impl<'t> Updates<'t> {
    /// # Safety
    /// `positions` lies within the axis, or else the result is not used.
    pub(super) unsafe fn new(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        positions: &Graph,
        values: &Graph,
    ) -> Result<Self> {
        let mut shape = Shape::from_slice(target.array().shape());
        shape::expect_rank(op, positions.shape()?, shape.len())?;
        let dtype = index_dtype(std::mem::replace(&mut shape[axis], positions.shape()?[axis]));
        positions.broadcast(op, &shape).node()?;
        let values = values.broadcast(op, &shape);
        Graph::space_of(op, &[&target.graph(), positions, &values])?;

        // SAFETY: it is given positions from a sort along this axis, or neighbours inside it.
        let gather = |x: &Graph, at: &Graph| unsafe { x.gather_along(op, axis, at, None) };
        let positions = plan::materialize(&positions.cast(dtype))?;
        let order = plan::materialize(&argsort(op, &positions, axis, Direction::Ascending))?;
        let positions = plan::materialize(&gather(&positions, &order))?;
        let at = positions.coordinate(op, positions.shape()?, axis);
        let next = at.binary(Op::Add, &at.integer(1));
        let is_end = next.compare(Op::Equal, &at.integer(shape[axis]));
        let after = gather(&positions, &is_end.if_else(&at, &next));
        let is_last = is_end.binary(Op::BitOr, &positions.compare(Op::NotEqual, &after));
        Ok(Self { op, target, axis, shape, positions, values: gather(&values, &order), is_last })
    }

    /// From a user's indices, which have the target's rank, and the check that they need.
    ///
    /// # Safety
    /// The updates are not used unless the check would pass.
    unsafe fn with_check(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        [indices, values]: [Graph; 2],
    ) -> Result<(Self, Option<Graph>)> {
        let len = shape::len_of(op, target.array().shape(), axis)?;
        let indices = Indices::new(op, &indices.on_queue_of(op, &target.graph()), axis, len)?;
        // SAFETY: the caller's promise.
        Ok((unsafe { Self::new(op, target, axis, &indices.positions, &values) }?, indices.check))
    }

    /// From values and their indices along an axis, which have the target's rank.
    pub fn along_axis(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        operands: [Graph; 2],
    ) -> Result<Self> {
        // SAFETY: the check is run here. It comes last, so that a shape which is wrong or too large
        // is refused at once.
        let (updates, check) = unsafe { Self::with_check(op, target, axis, operands) }?;
        check.map_or(Ok(()), |check| plan::check(&check)).map(|()| updates)
    }

    /// From a vector of indices along an axis, and the slices for them.
    pub fn of_slices(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        [indices, values]: [Graph; 2],
    ) -> Result<Self> {
        Self::along_axis(
            op,
            target,
            axis,
            [vector_along(op, &target.graph(), axis, &indices), values],
        )
    }

    /// # Safety
    /// Every index is in range.
    pub unsafe fn of_slices_unchecked(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        [indices, values]: [Graph; 2],
    ) -> Result<Self> {
        let operands = [vector_along(op, &target.graph(), axis, &indices), values];
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::with_check(op, target, axis, operands) }?.0)
    }

    /// Writes the last value for each position.
    pub fn put(self) -> Result<()> {
        let Self { op, target, axis, shape, positions, values, is_last } = self;
        // SAFETY: the positions are in range, and only the last of each is written. The target is
        // borrowed uniquely, so the operands do not read it.
        unsafe { plan::scatter(op, target, axis, &shape, [positions, values, is_last]) }
    }

    /// Adds all the values for each position, by a segmented scan.
    pub fn add(self) -> Result<()> {
        let Self { op, target, axis, .. } = self;
        let (dtype, wide) = (target.array().dtype, target.array().dtype.accumulator());
        // SAFETY: the positions are in range.
        let old = unsafe { target.graph().gather_along(op, axis, &self.positions, None) };
        let (old, values) = (old.cast(wide), self.values.cast(wide));
        let updated = |old: &Graph, values: Graph| {
            let terms = [self.positions.broadcast(op, &self.shape), values];
            old.binary(Op::Add, &Graph::scan(op, Reducer::SumOfLast, terms, axis))
        };
        let mut new = updated(&old, values.clone());
        if wide.is_inexact() {
            // Large values that cancel may overflow in the scan's order, and not in their own.
            let [scale, unscale] =
                [1.0 / SUM_SCALE, SUM_SCALE].map(|divisor| old.constant(divisor));
            let scaled =
                updated(&old.binary(Op::DivReal, &scale), values.binary(Op::DivReal, &scale));
            new = finite_or(&new, &scaled.binary(Op::DivReal, &unscale));
        }
        let values = plan::evaluate_one(&new.cast(dtype), Some(UsmKind::Device))?.into();
        Self { values, ..self }.put()
    }
}

/// `x` where it is finite, and `other` elsewhere. The parts of a complex number choose apart.
fn finite_or(x: &Graph, other: &Graph) -> Graph {
    x.and_then(|node| {
        if !node.dtype.is_complex() {
            return Ok(x.predicate(Op::IsFinite).if_else(x, other));
        }
        let part = |op, z: &Graph| Graph::op(op, Some(node.dtype.real()), [z.clone()]);
        let parts = [Op::Re, Op::Im].map(|op| finite_or(&part(op, x), &part(op, other)));
        Ok(Graph::op(Op::WithIm, Some(node.dtype), parts))
    })
}
