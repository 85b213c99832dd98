//! Nodes that read or write at computed positions.

use super::Graph;
use super::node::{Indexing, Kind, Scatter};
use crate::layout::{AxisMap, Shape, shape};
use usm_kernels::DType;
use usm_kernels::templates::Combiner;

impl Indexing {
    /// An array of shape `array`, with computed coordinates along `axes`. Any other axis that is
    /// longer than 1 goes along with the same one, counted from the end, of a node of this rank.
    fn new(array: &[usize], axes: Shape, rank: usize) -> Self {
        let free = (0..array.len()).filter(|axis| array[*axis] != 1 && !axes.contains(axis));
        Self {
            map: AxisMap::pairing(array.len(), free.map(|axis| (axis + rank - array.len(), axis))),
            axes,
        }
    }
}

impl Graph {
    /// Each element's coordinate along one of the axes of a shape, on this graph's queue.
    pub(crate) fn coordinate(&self, op: &'static str, shape: &[usize], axis: usize) -> Self {
        self.iota(op, shape, 1 << axis, super::index_dtype(shape[axis]))
    }

    /// The graph of shape `shape` that reads this one at some positions, each along its axis.
    /// `check` runs first.
    ///
    /// # Safety
    /// The positions broadcast to `shape`, and are integers inside their axes unless `check` fails.
    /// Every other axis of this graph has length 1 or that of `shape`, counted from the end.
    pub(crate) unsafe fn gather(
        &self,
        op: &'static str,
        shape: &[usize],
        positions: &[(usize, Self)],
        check: Option<Self>,
    ) -> Self {
        let indices = positions.iter().map(|(_, index)| index.clone());
        Self::join(indices.chain([self.clone()]).chain(check), |inputs| {
            shape::check(op, shape, 1)?;
            let (source, axes) = (&inputs[positions.len()], positions.iter().map(|pair| pair.0));
            let kind =
                Kind::Gather(Indexing::new(&source.shape, axes.collect(), shape.len()).into());
            let (dtype, order) =
                (source.dtype, source.order.filter(|_| source.shape[..] == *shape));
            Self::build((op, kind), (dtype, shape.into()), inputs, (order, false))
        })
    }

    /// [`Self::gather`] along one axis, whose length becomes that of `positions`. Those have the
    /// same rank as this graph, and broadcast with it along the other axes.
    ///
    /// # Safety
    /// The positions are integers inside the axis, unless `check` fails.
    pub(crate) unsafe fn gather_along(
        &self,
        op: &'static str,
        axis: usize,
        positions: &Self,
        check: Option<Self>,
    ) -> Self {
        self.and_then(|node| {
            let shape = shape::broadcast_across(op, &node.shape, positions.shape()?, axis)?;
            // SAFETY: the shapes were just checked, and the positions are the caller's promise.
            Ok(unsafe { self.gather(op, &shape, &[(axis, positions.clone())], check) })
        })
    }

    /// The root of a graph that writes to a target of shape `array`: see `plan::scatter`.
    pub(crate) fn scatter(
        op: &'static str,
        (array, dtype): (&[usize], DType),
        (axis, combiner, copies): (usize, Combiner, usize),
        shape: &[usize],
        operands: [Self; 3],
    ) -> Self {
        Self::join(operands, |inputs| {
            let indexing = Indexing::new(array, Shape::from_elem(axis, 1), shape.len());
            let kind = Kind::Scatter(Scatter { indexing, combiner, copies }.into());
            Self::build((op, kind), (dtype, shape.into()), inputs, (None, false))
        })
    }
}
