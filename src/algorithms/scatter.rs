//! Writing at computed positions.
//!
//! Of several values for one position the last wins, and their sum has the same bits in every run.
//! Time and memory follow the number of values: if the target is much longer, the last value of
//! each position stands in for its bin.

use super::bins::{Bins, MAX_TERMS};
use super::hashing::{MAX_KEYS, last_equal};
use super::selection::{Indices, selected_shape, vector_along};
use crate::backend::UsmKind;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Graph, index_dtype};
use crate::layout::{Shape, shape};
use crate::plan::{self, Target};
use usm_kernels::ops::Op;
use usm_kernels::templates::Combiner;
use usm_kernels::{DType, Style};

/// A target with up to so many elements gets a bin for each, however few values there are.
const SMALL_TARGET: usize = 1 << 14;

/// Values for positions along an axis of a target.
#[derive(Clone)]
pub(crate) struct Updates<'t> {
    op: &'static str,
    target: Target<'t>,
    axis: usize,
    /// The target's shape, but with the number of positions along the axis.
    shape: Shape,
    /// They are the same each time that they are computed.
    positions: Graph,
    values: Graph,
}

/// Indices of any rank as a vector along an axis of the target, and their values likewise.
fn flattened(
    op: &'static str,
    target: Target<'_>,
    axis: usize,
    [indices, values]: [Graph; 2],
) -> Result<[Graph; 2]> {
    let shape = |indices| selected_shape(op, target.array().shape(), axis, indices);
    let (len, own) = ([indices.node()?.len()], indices.shape()?);
    let is_flat = own.len() == 1 || values.shape()?.is_empty();
    let values = if is_flat {
        values
    } else {
        values.broadcast(op, &shape(own)?).reshape(op, &shape(&len)?)
    };
    Ok([vector_along(op, &target.graph(), axis, &indices), values])
}

impl<'t> Updates<'t> {
    /// # Safety
    /// `positions` lies within the axis and is the same each time, or else the result is not used.
    pub(super) unsafe fn new(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        positions: &Graph,
        values: &Graph,
    ) -> Result<Self> {
        let mut shape = Shape::from_slice(target.array().shape());
        shape::expect_rank(op, positions.shape()?, shape.len())?;
        shape[axis] = positions.shape()?[axis];
        shape::check(op, &shape, size_of::<i64>())?;
        positions.broadcast(op, &shape).node()?;
        let values = values.broadcast(op, &shape);
        Graph::space_of(op, &[&target.graph(), positions, &values])?;
        Ok(Self { op, target, axis, shape, positions: positions.clone(), values })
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
        let indices = indices.on_queue_of(op, &target.graph());
        // SAFETY: it only checks the shapes.
        unsafe { Self::new(op, target, axis, &indices, &values) }?;
        let indices = Indices::new(op, &plan::materialize(&indices)?, axis, len)?;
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

    /// From indices along an axis, and values for what `select` would give.
    pub fn of_slices(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        operands: [Graph; 2],
    ) -> Result<Self> {
        Self::along_axis(op, target, axis, flattened(op, target, axis, operands)?)
    }

    /// # Safety
    /// Every index is in range.
    pub unsafe fn of_slices_unchecked(
        op: &'static str,
        target: Target<'t>,
        axis: usize,
        operands: [Graph; 2],
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::with_check(op, target, axis, flattened(op, target, axis, operands)?) }?.0)
    }

    /// Writes the last value for each position.
    pub fn put(self) -> Result<()> {
        if self.target.array().queue().device().profile().style != Style::Gpu {
            return self.write(Combiner::Last, Graph::scalar(Scalar::new(true)));
        }
        self.in_pieces(|piece| piece.write(Combiner::Unique, piece.is_own(&piece.last_writers()?)?))
    }

    /// Adds all the values for each position.
    pub fn add(self) -> Result<()> {
        self.combine(|bins, old, values| bins.added_to(old, values))
    }

    /// Keeps the least or the greatest of each element and its values.
    pub fn extreme(self, is_least: bool) -> Result<()> {
        self.combine(|bins, old, values| bins.extremes(old, values, is_least))
    }

    /// `join` gives the new element of each bin from its old one and all the values.
    fn combine(self, join: impl Fn(&Bins<'_>, &Graph, &Graph) -> Result<Graph>) -> Result<()> {
        self.in_pieces(|piece| {
            let Self { op, target, axis, ref shape, ref positions, ref values } = *piece;
            let (old, place) = (target.graph(), (op, target.array().queue()));
            if piece.is_dense() {
                // SAFETY: the positions are in range, and the piece is short enough.
                let bins =
                    unsafe { Bins::new(place, shape, (axis, old.shape()?[axis]), positions) };
                return plan::assign(op, target, &join(&bins, &old, values)?);
            }
            let last = piece.last_writers()?;
            // SAFETY: the positions are in range, and each last writer is a coordinate of the
            // piece.
            let (old, bins) = unsafe {
                (
                    old.gather_along(op, axis, positions, None),
                    Bins::new(place, shape, (axis, shape[axis]), &last),
                )
            };
            let values =
                plan::evaluate_one(&join(&bins, &old, values)?, Some(UsmKind::Device))?.into();
            Self { values, ..piece.clone() }.write(Combiner::Unique, piece.is_own(&last)?)
        })
    }

    /// Calls `f` on consecutive ranges of the axis that are short enough for 32-bit counts.
    fn in_pieces(self, f: impl Fn(&Self) -> Result<()>) -> Result<()> {
        let Self { axis, ref shape, .. } = self;
        if shape.contains(&0) || self.target.array().layout.is_empty() {
            return self.write(Combiner::Unique, Graph::scalar(Scalar::new(false)));
        }
        let step = (MAX_TERMS.min(MAX_KEYS) / (self.positions.node()?.len() / shape[axis])).max(1);
        if step >= shape[axis] {
            return f(&self);
        }
        // A failed check of an operand must leave the target unchanged, even by the first piece.
        let has_check = self.values.node()?.has_check;
        let values = if has_check { plan::materialize(&self.values)? } else { self.values.clone() };
        (0..shape[axis]).step_by(step).try_for_each(|start| {
            let range = start..shape[axis].min(start + step);
            let part = |x: &Graph| x.part(axis, range.clone());
            let (positions, values) = (part(&self.positions), part(&values));
            f(&Self { shape: values.shape()?.into(), positions, values, ..self.clone() })
        })
    }

    /// Whether a bin for each element of the target costs about as little as one for each value.
    fn is_dense(&self) -> bool {
        self.target.array().layout.len() / 2 <= shape::count(&self.shape).max(SMALL_TARGET)
    }

    /// For each position, the coordinate along the axis of the last one that equals it.
    fn last_writers(&self) -> Result<Graph> {
        let Self { op, axis, ref positions, .. } = *self;
        let (shape, array) = (positions.shape()?, self.target.array());
        let (at, len) = (positions.coordinate(op, shape, axis), array.shape()[axis]);
        let last = if shape[axis] == 1 {
            at
        } else if self.is_dense() {
            // SAFETY: the positions are in range, and the piece is short enough.
            let bins = unsafe { Bins::new((op, array.queue()), shape, (axis, len), positions) };
            bins.look_up(&bins.maxima(&at.cast(DType::U32))?).cast(DType::I32)
        } else {
            let (others, inner) =
                (shape::count(shape) / shape[axis], shape::count(&shape[axis + 1..]));
            let (dtype, across) = (index_dtype(len * others), (1 << shape.len()) - 1 - (1 << axis));
            let line = positions.iota(op, shape, across, dtype);
            let keys =
                positions.cast(dtype).binary(Op::Mul, &line.integer(others)).binary(Op::Add, &line);
            let flat = last_equal(op, &keys, &keys);
            flat.binary(Op::Div, &flat.integer(inner)).binary(Op::Rem, &flat.integer(shape[axis]))
        };
        if self.is_dense() { Ok(last) } else { plan::materialize(&last) }
    }

    /// Whether each position is its own last writer.
    fn is_own(&self, last: &Graph) -> Result<Graph> {
        Ok(last.compare(Op::Equal, &last.coordinate(self.op, last.shape()?, self.axis)))
    }

    /// With [`Combiner::Unique`], `is_wanted` picks at most one value for each position.
    fn write(&self, combiner: Combiner, is_wanted: Graph) -> Result<()> {
        let operands = [self.positions.clone(), self.values.clone(), is_wanted];
        // SAFETY: the positions are in range. The target is borrowed uniquely, so no operand reads
        // it.
        unsafe {
            plan::scatter(self.op, self.target, (self.axis, combiner, 1), &self.shape, operands)
        }
    }
}
