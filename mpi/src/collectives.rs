//! Moves a whole array: to every rank, or to another split axis. Operands that disagree go through these.

use crate::cluster::Cluster;
use crate::error::Result;
use crate::graph::{Block, Graph};
use crate::messages::{Exchange, all_gather};
use crate::partition::{Split, with_len};
use std::hash::Hash;
use usm_ndarray::dynamic::{DType, DynExpr};
use usm_ndarray::ndarray::Axis;

impl Graph {
    /// The same value, all of it on every rank.
    pub fn gathered(&self) -> Self {
        self.and_then(|node| {
            let Some(Split { axis, partition }) = node.split.clone() else {
                return Ok(self.clone());
            };
            let description = (node.shape.clone(), node.dtype, None);
            Ok(Self::collective("gather", vec![self.clone()], description, move |cluster, x| {
                let block = x[0].local(&partition)?;
                let whole = match cluster.size() {
                    1 => block,
                    _ => all_gather(
                        cluster,
                        &block.moveaxis(Axis(axis), Axis(0)),
                        &partition,
                        x[0].node()?.signature,
                    )?
                    .expr()
                    .moveaxis(Axis(0), Axis(axis)),
                };
                Ok(Block { local: whole, split: None })
            }))
        })
    }

    /// The same value, split evenly along an axis unless it is split along that already. From another
    /// axis, that is an all-to-all exchange.
    pub fn split_along(&self, axis: usize) -> Self {
        self.and_then(|node| {
            let new = self.even(axis, node.len_of("resplit", axis)?);
            let old = match node.split.clone() {
                None => {
                    return Ok(Self::map(
                        "split",
                        vec![(self.clone(), Some(axis))],
                        Some(new),
                        |x| x[0].clone(),
                    ));
                }
                Some(old) if old.axis == axis => return Ok(self.clone()),
                Some(old) => old,
            };
            let description = (node.shape.clone(), node.dtype, Some(new.clone()));
            Ok(Self::collective("resplit", vec![self.clone()], description, move |cluster, x| {
                let (node, rank, mut exchange) =
                    (x[0].node()?, cluster.rank(), Exchange::new(cluster));
                let (block, mut parts) = (x[0].local_in_memory(&old.partition)?, Vec::new());
                let own = with_len(&node.shape, axis, new.partition.range(rank).len());
                for (other, (theirs, held)) in
                    new.partition.ranges().zip(old.partition.ranges()).enumerate()
                {
                    let sent = block.slice_axis(Axis(axis), theirs.into());
                    parts.push(match other == rank {
                        true => sent,
                        false => exchange.send(other, &sent).and_then(|()| {
                            exchange.receive(
                                other,
                                &with_len(&own, old.axis, held.len()),
                                node.dtype,
                            )
                        })?,
                    });
                }
                drop(exchange.start("resplit", (node.signature, axis))?);
                Ok(Block {
                    local: DynExpr::concatenate(Axis(old.axis), parts).eval()?.expr(),
                    split: Some(new.clone()),
                })
            }))
        })
    }

    /// The same value, whose blocks are even if it is evaluated.
    pub fn balanced(&self) -> Self {
        self.and_then(|node| {
            let Some(axis) = node.axis() else { return Ok(self.clone()) };
            Ok(Self::map(
                "balance",
                vec![(self.clone(), Some(axis))],
                Some(self.even(axis, node.shape[axis])),
                |x| x[0].clone(),
            ))
        })
    }

    /// A function of operands that broadcast together. The first that is split, and is not itself
    /// broadcast along that axis, decides the split of the result.
    pub fn elementwise(
        what: impl Hash,
        operands: Vec<Self>,
        f: impl Fn(&[DynExpr]) -> DynExpr + 'static,
    ) -> Self {
        let cluster = operands.iter().find_map(|operand| operand.cluster.clone());
        let aligned = || {
            let models = operands.iter().map(Self::model).collect::<Result<Vec<_>>>()?;
            let shape = f(&models).shape()?.to_vec();
            // An operand's axis that runs along one of the result's.
            let along = |own: &[usize], axis: usize| {
                (axis + own.len()).checked_sub(shape.len()).filter(|&at| own[at] == shape[axis])
            };
            let nodes = operands.iter().map(Self::node).collect::<Result<Vec<_>>>()?;
            let split = nodes.iter().find_map(|node| {
                let split = node.split.clone()?;
                let axis = split.axis + shape.len() - node.shape.len();
                along(&node.shape, axis).map(|_| Split { axis, ..split })
            });
            let inputs = operands.iter().zip(nodes).map(|(operand, node)| {
                match split.as_ref().and_then(|it| along(&node.shape, it.axis)) {
                    Some(axis) if node.split.is_some() => (operand.split_along(axis), Some(axis)),
                    axis => (operand.gathered(), axis),
                }
            });
            Ok((inputs.collect(), split))
        };
        match aligned() {
            Ok((inputs, split)) => Self::map(what, inputs, split, f),
            Err(error) => Self::failed(cluster, error),
        }
    }

    /// The same value, broadcast to a shape and split along an axis of that.
    pub fn aligned(&self, cluster: &Cluster, shape: &[usize], axis: Option<usize>) -> Self {
        let target = Self::replicated(
            Some(cluster),
            DynExpr::full(shape, false, DType::Bool, cluster.queue()),
        );
        let (target, own) = axis.map_or_else(
            || (target.clone(), self.gathered()),
            |axis| (target.split_along(axis), self.clone()),
        );
        let broadcast = |x: &[DynExpr]| {
            x[0].shape().map_or_else(|_| x[0].clone(), |shape| x[1].broadcast(shape))
        };
        Self::elementwise("broadcast", vec![target, own], broadcast)
    }
}
