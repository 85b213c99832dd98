//! Graphs that read or write at computed positions.

use super::cache;
use super::graph::Graph;
use super::linear::Line;
use super::node::{Indexing, Kind, Node};
use super::run::Plan;
use crate::backend::UsmKind;
use crate::error::Result;
use crate::layout::{AxisMap, Shape};
use crate::runtime::Strided;

impl Indexing {
    /// An array of shape `array`, with computed coordinates along `axes`. Any other axis that is
    /// longer than 1 goes along with the same one, counted from the end, of a node of this rank.
    fn new(array: &[usize], axes: Shape, rank: usize) -> Box<Self> {
        let free = (0..array.len()).filter(|axis| array[*axis] != 1 && !axes.contains(axis));
        Box::new(Self {
            map: AxisMap::pairing(array.len(), free.map(|axis| (axis + rank - array.len(), axis))),
            axes,
        })
    }
}

impl Graph {
    /// The graph of shape `shape` that reads this one at some positions, each along its axis. They
    /// are integers inside that axis, and broadcast to `shape`. Every other axis of this graph has
    /// length 1 or that of `shape`, counted from the end. `check` runs first.
    pub(crate) fn gather(
        &self,
        op: &'static str,
        shape: &[usize],
        positions: &[(usize, Self)],
        check: Option<Self>,
    ) -> Self {
        let indices = positions.iter().map(|(_, index)| index.clone());
        Self::join(indices.chain([self.clone()]).chain(check), |inputs| {
            crate::layout::shape::check(op, shape, 1)?;
            let source = &inputs[positions.len()];
            let indexing = Indexing::new(
                &source.shape,
                positions.iter().map(|pair| pair.0).collect(),
                shape.len(),
            );
            let (dtype, grain) =
                (source.dtype, source.grain.filter(|_| source.shape[..] == *shape));
            Ok(Self::finish(
                Node::new(op, Kind::Gather(indexing), dtype, shape.into(), inputs),
                grain,
                false,
            ))
        })
    }

    /// [`Self::gather`] along one axis, whose length becomes that of `positions`. Those have the
    /// same rank as this graph, and broadcast with it along the other axes.
    pub(crate) fn along(
        &self,
        op: &'static str,
        axis: usize,
        positions: &Self,
        check: Option<Self>,
    ) -> Self {
        self.and_then(|node| {
            let shape =
                crate::layout::shape::broadcast_across(op, &node.shape, positions.shape()?, axis)?;
            Ok(self.gather(op, &shape, &[(axis, positions.clone())], check))
        })
    }
}

/// For each point of `shape` where `is_wanted`, writes `value` to `target` at `positions` along
/// `axis`. All three broadcast to `shape`, which is the target's along its other axes.
///
/// The caller has the right to write `target`, which none of them reads. The wanted positions are
/// inside the axis, and no two reach one element.
pub(crate) fn scatter(
    op: &'static str,
    target: &Strided,
    axis: usize,
    shape: &[usize],
    [positions, value, is_wanted]: [Graph; 3],
) -> Result<()> {
    let root = Graph::join([positions, value, is_wanted], |inputs| {
        let kind =
            Kind::Scatter(Indexing::new(target.shape(), Shape::from_elem(axis, 1), shape.len()));
        Ok(Graph::finish(Node::new(op, kind, target.dtype, shape.into(), inputs), None, false))
    });
    let line = Line::new(op, &[root.node()?], Some(target))?;
    let plan = cache::plan(&line)?;
    let Plan::Direct(stages) = &*plan else { unreachable!("a scatter does not read its target") };
    stages.run(&line, UsmKind::Device).map(drop)
}
